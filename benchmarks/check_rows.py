"""`check` on a large live cluster, and on a must-gather."""

import json
import sys
from functools import partial

from benchmarks.cluster import OVERLAY, large_cluster, lost_gpu
from benchmarks.measuring import PROGRAM, Figure, compare, run
from benchmarks.must_gather import write_must_gather
from gitops.kube.limits import MIB

READ_EVERY_YAML_FILE = """
import pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    yaml.load(path.read_bytes(), yaml.CSafeLoader)
"""


def _check(cluster, *source, broken=()):
    """Fails unless exactly the groups' nodes are judged, and all but the broken ones are Ready."""
    done = run([PROGRAM, "check", OVERLAY, *source, "-o", "json"], cluster.root, int(bool(broken)))
    states = {node["name"]: node["state"] for node in json.loads(done.output)["nodes"]}
    assert states == dict.fromkeys(cluster.members, "Ready") | dict.fromkeys(broken, "NotReady")
    return done


def _live(folder, nodes, peer_gets, goals, **shape):
    with large_cluster(folder, nodes, **shape) as cluster:
        api, login = cluster.plane.api, f"--kubeconfig={cluster.plane.kubeconfig}"
        # This run also warms the API server, which sets each custom kind up on first use.
        with lost_gpu(api, last := cluster.members[-1]):
            _check(cluster, login, broken=[last])
        yield Figure("pods", len(api.list("Pod")))
        get = ["kubectl", login, f"--cache-dir={folder}", "get"]
        # No reader of every node can be faster than the server sends them.
        raw = run([*get, "--raw=/api/v1/nodes"], folder)
        yield Figure("wall, the nodes unparsed", raw.cost.wall, "s")
        kubectl = [*get, peer_gets, "-A", "-o", "json"]
        yield from compare(
            partial(_check, cluster, login), partial(run, kubectl, folder), rounds=3, **goals
        )


_two = partial(_live, peer_gets="nodes", all_in_groups=False)
_all = partial(_live, goals={"wall": 0.3, "memory": 0.5})
two_in_groups = partial(_two, goals={"wall": 0.15, "memory": 0.15}, nfd_everywhere=False)
two_in_groups_nfd = partial(_two, goals={"wall": 0.35, "memory": 0.5})
all_in_groups = partial(_all, peer_gets="nodes,pods")
all_by_dra = partial(_all, peer_gets="nodes,pods,resourceslices", by_dra=True)


def dump(folder, mebibytes):
    tree = folder / "must-gather"
    with large_cluster(folder, workers=mebibytes // 10) as cluster:
        write_must_gather(tree, cluster.plane.api, mebibytes * MIB)
    for name, pattern in (("YAML", "*.yaml"), ("logs", "*.log")):
        yield Figure(name, sum(path.stat().st_size for path in tree.rglob(pattern)) / MIB, "MiB")
    yield from compare(
        partial(_check, cluster, "--dump", tree),
        partial(run, [sys.executable, "-c", READ_EVERY_YAML_FILE, tree], folder),
        rounds=3,
        wall=0.25,
    )
