"""The commands that read a cluster, on a dump of one. The goal is how their cost grows."""

import json
import re

from benchmarks.cluster import NAME, OVERLAY
from benchmarks.dumps import DUMP, dumped, of_groups, of_nodes
from benchmarks.growth_rows import commit, preflight_of
from benchmarks.measuring import PROGRAM, figures_of, run


def check_groups(folder, groups):
    root = dumped(folder, of_groups, groups)
    done = run([PROGRAM, "check", "overlays/site", "--dump", DUMP], root)
    assert f"{groups} of {groups} nodes Ready, no drift".encode() in done.output
    return figures_of(done.cost)


def preflight(folder, nodes):
    done, rebooted = preflight_of(dumped(folder, of_nodes, nodes), OVERLAY, "--dump", DUMP)
    assert len(rebooted - {"master-0"}) == nodes
    return figures_of(done.cost)


def collect(folder, nodes):
    done = run([PROGRAM, "collect", OVERLAY, "--dump", DUMP], dumped(folder, of_nodes, nodes))
    assert len(re.findall(rb"(?m)^  kind: Node$", done.output)) == nodes + 1
    return figures_of(done.cost)


def init(folder, nodes):
    dumped(folder, of_nodes, nodes)
    (root := folder / "first").mkdir()
    done = run([PROGRAM, "init", "--name", NAME, "--dump", DUMP], root)
    spec = (root / OVERLAY / "cluster.yaml").read_text()
    assert len(set(re.findall(r"(?:h100|mi300x)-\d{4}", spec))) == nodes
    return figures_of(done.cost)


def plan(folder, nodes):
    """A new driver for both groups, and so for every node."""
    commit(root := dumped(folder, of_nodes, nodes))
    spec = root / OVERLAY / "cluster.yaml"
    spec.write_text(spec.read_text().replace("580.126.20", "580.105.08").replace("30.20.1", "7.0"))
    run([PROGRAM, "render"], root)
    done = run([PROGRAM, "plan", "--base", "HEAD", "--dump", DUMP, "-o", "json"], root)
    (cluster,) = json.loads(done.output)["clusters"]
    assert len({node for each in cluster["disruptions"] for node in each["nodes"]}) == nodes
    return figures_of(done.cost)
