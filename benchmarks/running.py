"""A reconciler at work on a large cluster, and what /proc says of it."""

import json
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import GPUS, NAME, OVERLAY, plugin_pod, set_gpus, set_ready
from gitops.catalog import reconciler
from tests.lab.process import wait_for
from tests.reconciler.process import Process
from tests.support.git import Origin

BRANCH = f"status/{NAME}"


class Usage(NamedTuple):
    mebibytes: float
    descriptors: int
    threads: int
    children: int


class Running(ExitStack):
    """It has the rights of its rendered ServiceAccount, and pushes to a local repository."""

    def __init__(self, folder, cluster, debounce):
        super().__init__()
        self._cluster, self._debounce, self._is_broken = cluster, debounce, False
        self.origin = Origin(folder)
        files = (path for path in cluster.root.rglob("*") if path.is_file())
        self.origin.commit({str(p.relative_to(cluster.root)): p.read_text() for p in files})
        login = cluster.plane.account_kubeconfig("gpu-gitops", reconciler.NAME)
        arguments = ["reconcile", f"--repo={self.origin.url}", f"--path={OVERLAY}"]
        # Breaking and mending one node again and again would otherwise count as flapping.
        arguments += [f"--kubeconfig={login}", f"--debounce={debounce}s", "--flap-window=0"]
        # The image sets this variable.
        self._process = Process(
            folder / "reconciler", [*arguments, "--leader-elect"], {"MALLOC_ARENA_MAX": "2"}
        )
        self.callback(self._process.stop)
        self._proc = Path("/proc", str(self._process.popen.pid))

    def await_first_verdict(self):
        self._process.wait_for(self._tip, "the first verdict")
        self._assert_published()

    def published(self, file):
        return self.origin.read(BRANCH, f"{BRANCH}/{file}")

    def time_to_git(self, by_pod=False):
        """Breaks or mends a node after a quiet spell. Gives the seconds until the branch moves."""
        api, node = self._cluster.plane.api, self._cluster.members[-1]
        pod = plugin_pod(api, node) if by_pod else None
        time.sleep(self._debounce + 1)
        before, started = self._tip(), time.monotonic()
        self._is_broken = not self._is_broken
        if by_pod:
            set_ready(api, pod, not self._is_broken)
        else:
            set_gpus(api, node, GPUS - self._is_broken)
        wait_for(lambda: self._tip() != before, "the commit")
        seconds = time.monotonic() - started
        self._assert_published()
        return seconds

    def cpu_seconds(self):
        """Its own, and those of the Git commands that have ended."""
        fields = (self._proc / "stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def peak_mebibytes(self):
        return self._status("VmHWM") / 1024

    def usage(self):
        """The least of several looks, so that a Git command under way does not count."""
        looks = []
        for _ in range(10):
            with suppress(FileNotFoundError, ProcessLookupError):
                children = "".join(p.read_text() for p in self._proc.glob("task/*/children"))
                descriptors = len(list((self._proc / "fd").iterdir()))
                resident, threads = self._status("VmRSS") / 1024, self._status("Threads")
                looks.append((resident, descriptors, threads, len(children.split())))
            time.sleep(0.1)
        return Usage(*map(min, zip(*looks, strict=True)))

    def _status(self, name):
        return int(re.search(rf"{name}:\s*(\d+)", (self._proc / "status").read_text())[1])

    def _tip(self):
        reference = self.origin.path / "refs" / "heads" / BRANCH
        return reference.exists() and reference.read_text()

    def _assert_published(self):
        members, verdict = self._cluster.members, json.loads(self.published("verdict.json"))
        wanted = dict.fromkeys(members, "Ready")
        wanted[members[-1]] = "NotReady" if self._is_broken else "Ready"
        assert {node["name"]: node["state"] for node in verdict["nodes"]} == wanted
        assert verdict["state"] == wanted[members[-1]], verdict["checks"]
