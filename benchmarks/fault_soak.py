"""A reconciler meets every fault in a seeded order, while nodes break and mend."""

import json
import os
import random
import sys
import time
from math import inf
from statistics import median

from benchmarks.faults import FAULTS
from benchmarks.measuring import Figure
from gitops.contracts.verdict import Verdict
from gitops.publish import documents
from gitops.sources.git.store import Author
from tests.lab import tools
from tests.lab.control_plane import ControlPlane
from tests.lab.gitea import Gitea
from tests.lab.lab import Lab
from tests.lab.sites import site
from tests.lab.syncer import build
from tests.reconciler.rig import BRANCH, EXAMPLE, FILE, NODE, OTHER_NODE, PAGE, Rig, set_gpus

POLL, GRACE, DEBOUNCE = 4, 6, 1
#: A commit may lag a node by the debounce, and by the time that it takes to judge and commit.
LAG = DEBOUNCE + 3


class Soak(Rig):
    watch_timeout = 4

    def __init__(self, lab, gitea, folder, seed):
        super().__init__(lab, gitea, folder)
        self.random = random.Random(seed)
        self.broken_since = dict.fromkeys((NODE, OTHER_NODE))
        self._mended = []
        #: Whether each commit of the product's says Ready of a broken node.
        self.is_false = {}

    def start_replica(self, *options, elect=True):
        timings = {"poll": POLL, "grace": GRACE, "debounce": DEBOUNCE, "flap-window": 0}
        timings |= {"watch-timeout": self.watch_timeout, "lease-duration": 20}
        flags = (f"--{name}={seconds}s" for name, seconds in timings.items())
        return self.start(*flags, *options, elect=elect)

    def restart(self):
        """As a container does in its pod, with the same identity."""
        identity = [word for word in self.process.popen.args if word.startswith("--identity")]
        process = self.start_replica(identity[-1])
        process.wait_for(lambda: process.events("started"), "it to start")

    def flip(self):
        """Breaks or mends one node."""
        node = self.random.choice(list(self.broken_since))
        if since := self.broken_since[node]:
            self._mended.append((node, since, time.time()))
        set_gpus(self.api, 4 if since else 3, node)
        self.broken_since[node] = None if since else time.time()

    def linger(self):
        """A fault may end within the grace period, or after it."""
        time.sleep(self.random.uniform(0, 2 * GRACE))

    def agrees(self):
        """Whether Git has each node's true state and a true page, and the tip has been built."""
        document = self.published()
        if not isinstance(document, dict) or "nodes" not in document:
            return False
        wanted = {n: "NotReady" if since else "Ready" for n, since in self.broken_since.items()}
        verdict, built = Verdict(**document), self.process.events("built")
        return (
            {node.name: node.state for node in verdict.nodes} == wanted
            and verdict.state == min(wanted.values())
            and documents.is_page_of(verdict, self._file(PAGE, BRANCH).content)
            and [event["revision"] for event in built[-1:]] == [self.origin.branches()["main"]]
        )

    def audit(self):
        """Call after each fault, since the next may delete the branch."""
        ours = self.origin.git("log", f"--author={Author.email}", "--format=%H %ct", BRANCH, "--")
        spans = [*self._mended, *((n, s, inf) for n, s in self.broken_since.items() if s)]
        for commit, second in map(str.split, ours.splitlines()):
            if commit not in self.is_false:
                nodes = json.loads(self._file(FILE, commit).text)["nodes"]
                ready = {node["name"] for node in nodes if node["state"] == "Ready"}
                # Git rounds a commit's time down, so one may seem to come before the repair.
                broken = {n for n, start, end in spans if start + LAG < int(second) < end - 1}
                self.is_false[commit] = bool(ready & broken)
                if ready & broken:
                    _tell(f"false: {self.origin.git('log', '-1', '--format=%s', commit)}")

    def _file(self, path, ref):
        return self.forge("GET", f"/raw/{path}", params={"ref": ref})


def _tell(line):
    print(f"  {line}", file=sys.stderr, flush=True)


def fault_soak(folder, count):
    """Takes the first `count` of the shuffled faults. $SEED picks the order and the changes."""
    seed, delays = int(os.environ.get("SEED", "1")), []
    with ControlPlane() as plane, Gitea() as gitea:
        lab = Lab(plane).start(site(EXAMPLE))
        lab.converge(build(tools.CHECKOUT / "overlays" / EXAMPLE))
        with Soak(lab, gitea, folder, seed) as soak:
            soak.start_replica().wait_for(soak.agrees, "the first verdict")
            for fault in soak.random.sample(FAULTS, count):
                fault(soak)
                lifted_at = time.monotonic()
                soak.process.wait_for(soak.agrees, f"Git to agree after {fault.__name__}")
                delays.append(time.monotonic() - lifted_at)
                soak.audit()
                _tell(f"{fault.__name__}: {delays[-1]:.1f} s")
            soak.audit()
            soak.assert_harmless()
            soak.process.stop()
            left = len(list(soak.process.temporary.iterdir()))
    yield Figure("seed", seed)
    yield Figure("from a fault's end to Git, median", median(delays), "s")
    yield Figure("from a fault's end to Git, worst", max(delays), "s", POLL + GRACE + DEBOUNCE)
    yield Figure("commits", len(soak.is_false))
    yield Figure("commits that call a broken node Ready", sum(soak.is_false.values()), goal=0)
    yield Figure("temporary files left", left, goal=0)
