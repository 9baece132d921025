"""The commands on one large site. They have no peer: the goal is how their cost grows."""

import json
import re

from benchmarks.large_sites import (
    MIXED,
    NODES_IN_A_GROUP,
    clashing,
    device_config,
    write_groups,
    write_objects,
)
from benchmarks.measuring import PROGRAM, figures_of, run
from tests.support.git import git

IMPORT = ("import", "../objects", "--name", "site", "--openshift", "4.20")


def _rendered(root, groups):
    write_groups(root, groups)
    return run([PROGRAM, "render"], root)


def render(root, groups):
    return figures_of(_rendered(root, groups).cost)


def commit(root):
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=Add the site")


def plan(root, groups):
    _rendered(root, groups)
    commit(root)
    write_groups(root, groups, "pci=realloc=on")
    run([PROGRAM, "render"], root)
    done = run([PROGRAM, "plan", "--base", "HEAD", "-o", "json"], root)
    (cluster,) = json.loads(done.output)["clusters"]
    assert [disruption["action"] for disruption in cluster["disruptions"]] == ["Reboot"]
    return figures_of(done.cost)


def _plan_all(root, groups, nodes):
    """Every group has a kernel argument, which changes."""
    for argument in ("pci=realloc=off", "pci=realloc=on"):
        if (root / "generated").exists():
            commit(root)
        write_groups(root, groups, argument, nodes, with_argument=groups)
        run([PROGRAM, "render"], root)
    done = run([PROGRAM, "plan", "--base", "HEAD", "-o", "json"], root)
    (cluster,) = json.loads(done.output)["clusters"]
    assert len(_rebooted(cluster["disruptions"])) == groups * nodes
    return figures_of(done.cost)


def plan_every_group(root, groups):
    return _plan_all(root, groups, NODES_IN_A_GROUP)


def plan_one_group(root, nodes):
    return _plan_all(root, 1, nodes)


def _rebooted(disruptions):
    return {node for each in disruptions if each["action"] == "Reboot" for node in each["nodes"]}


def preflight_of(root, *arguments):
    """Gives the run, and the nodes that it says will reboot."""
    done = run([PROGRAM, "preflight", *arguments, "--to", "4.21", "-o", "json"], root)
    steps = json.loads(done.output)["steps"]
    return done, _rebooted(each for step in steps for each in step["disruptions"])


def preflight(root, groups):
    _rendered(root, groups)
    done, rebooted = preflight_of(root, "overlays/site")
    assert len(rebooted) == groups * NODES_IN_A_GROUP
    return figures_of(done.cost)


def images(root, groups):
    _rendered(root, groups)
    done = run([PROGRAM, "images"], root)
    assert b"amdgpu-driver" in done.output
    return figures_of(done.cost)


def lint(folder, objects, **shape):
    write_objects(folder / "objects", objects, **shape)
    done = run([PROGRAM, "lint", "objects"], folder)
    assert f"No findings in {objects:,} objects".encode() in done.output
    return figures_of(done.cost)


def lint_mixed(folder, objects):
    """In turn: a MachineConfig, a DeviceConfig, a ConfigMap, a Module and an SR-IOV policy."""
    return lint(folder, objects, makers=MIXED)


def lint_clashes(folder, objects):
    write_objects(folder / "objects", objects, [clashing])
    done = run([PROGRAM, "lint", "objects", "-o", "json"], folder, exit_code=1)
    blamed = {finding["file"] for finding in json.loads(done.output)["findings"]}
    # A pair is reported at one of the two.
    assert len(blamed) == objects - 3
    return figures_of(done.cost)


def _imported(folder, objects, **shape):
    write_objects(folder / "objects", objects, **shape)
    (folder / "repository").mkdir()
    done = run([PROGRAM, *IMPORT], folder / "repository")
    assert sum(map(int, re.findall(rb"(\d+)  from the spec", done.output))) == objects
    return done


def import_mixed(folder, objects):
    """The objects of `lint-mixed`. Each DeviceConfig and Module becomes a group."""
    return figures_of(_imported(folder, objects, makers=MIXED).cost)


def tidy_groups(folder, groups):
    """An imported DeviceConfig for each host, and so defaults to drop in every group."""
    _imported(folder, groups, makers=[device_config])
    done = run([PROGRAM, "tidy"], folder / "repository")
    assert b"the spec now says" in done.output and b"not kept" not in done.output
    return figures_of(done.cost)


def import_(folder, objects):
    return figures_of(_imported(folder, objects).cost)


def tidy(folder, objects):
    _imported(folder, objects)
    done = run([PROGRAM, "tidy"], folder / "repository")
    assert done.output.count(b"is now text") == (objects + 1) // 2
    return figures_of(done.cost)
