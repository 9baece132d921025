"""Dumps of healthy clusters. The lab makes each once in a run, and the rows work on copies."""

import shutil
import tempfile
from functools import cache
from itertools import cycle
from pathlib import Path

import orjson

from benchmarks.cluster import large_cluster
from benchmarks.large_sites import write_groups
from benchmarks.measuring import PROGRAM, run
from benchmarks.must_gather import gathered
from tests.lab.control_plane import ControlPlane
from tests.lab.hardware import Machine
from tests.lab.lab import Lab
from tests.lab.sites import H100_SXM, L4, MASTER, MI300X, T4, Site
from tests.lab.syncer import build

#: As seen from the repository.
DUMP = "../dump.json"
#: Of `large_sites.GROUPS`.
_CARDS = ([MI300X] * 8, [H100_SXM] * 8, [L4] * 2, [T4] * 2)


def write_dump(root, objects):
    (root / DUMP).write_bytes(orjson.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def of_nodes(folder, count):
    """The cluster of `check-all`: two groups, and nodes and pods of real size."""
    with large_cluster(folder, count) as cluster:
        write_dump(cluster.root, gathered(cluster.plane.api))


def of_groups(folder, count):
    """The site of `render-groups`, with one node in each group."""
    write_groups(root := folder / "repository", count, nodes=1)
    run([PROGRAM, "render"], root)
    machines = [Machine(f"g{n}-0", cards) for n, cards in zip(range(count), cycle(_CARDS))]
    with ControlPlane() as plane:
        site = Site("4.20.4", [MASTER, *machines], has_virtualization=True)
        Lab(plane).start(site).converge(build(root / "overlays/site"))
        write_dump(root, gathered(plane.api))


@cache
def _made(make, size):
    # The cache holds on to the folder, which goes as the interpreter exits.
    kept = tempfile.TemporaryDirectory(prefix="gpu-gitops-bench-")
    make(Path(kept.name), size)
    return kept


def dumped(folder, make, size):
    """Gives a repository in the folder, with the dump of its cluster beside it."""
    shutil.copytree(_made(make, size).name, folder, dirs_exist_ok=True)
    return folder / "repository"
