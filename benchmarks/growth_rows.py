"""The commands on one large site. They have no peer: the goal is how their cost grows."""

import json

from benchmarks.large_sites import write_groups, write_objects
from benchmarks.measuring import PROGRAM, figures_of, run
from tests.support.git import git

IMPORT = ("import", "../objects", "--name", "site", "--openshift", "4.20")


def _rendered(root, groups):
    write_groups(root, groups)
    return run([PROGRAM, "render"], root)


def render(root, groups):
    return figures_of(_rendered(root, groups).cost)


def plan(root, groups):
    _rendered(root, groups)
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=Add the site")
    write_groups(root, groups, "pci=realloc=on")
    run([PROGRAM, "render"], root)
    done = run([PROGRAM, "plan", "--base", "HEAD", "-o", "json"], root)
    (cluster,) = json.loads(done.output)["clusters"]
    assert [disruption["action"] for disruption in cluster["disruptions"]] == ["Reboot"]
    return figures_of(done.cost)


def images(root, groups):
    _rendered(root, groups)
    return figures_of(run([PROGRAM, "images"], root).cost)


def lint(folder, objects):
    write_objects(folder / "objects", objects)
    done = run([PROGRAM, "lint", "objects"], folder)
    assert f"No findings in {objects:,} objects".encode() in done.output
    return figures_of(done.cost)


def _imported(folder, objects):
    write_objects(folder / "objects", objects)
    (folder / "repository").mkdir()
    done = run([PROGRAM, *IMPORT], folder / "repository")
    assert f"{objects}  from the spec alone".encode() in done.output
    return done


def import_(folder, objects):
    return figures_of(_imported(folder, objects).cost)


def tidy(folder, objects):
    _imported(folder, objects)
    return figures_of(run([PROGRAM, "tidy"], folder / "repository").cost)
