"""`render` and `plan` on a fleet's repository."""

import json
import re
import shutil
import sys

from benchmarks.fleet import write_fleet
from benchmarks.measuring import PROGRAM, compare, run
from tests.support.git import git

BUILD_EACH = 'for overlay in overlays/*; do kustomize build "$overlay" || exit 9; done'


def _render_from_nothing(root, *names):
    shutil.rmtree(root / "generated", ignore_errors=True)
    for kustomization in root.glob("overlays/*/kustomization.yaml"):
        kustomization.unlink()
    return run([PROGRAM, "render", *names], root)


def _first_mixed(names):
    """The largest of the examples: both vendors, four groups, seven operators."""
    return next(name for name in names if name.startswith("mixed"))


def render_fleet(root, clusters):
    names = write_fleet(root, clusters)
    yield from compare(
        lambda: _render_from_nothing(root),
        lambda: run(["sh", "-c", BUILD_EACH], root),
        rounds=3,
        wall=0.15,
    )
    assert sorted(path.name for path in (root / "generated").iterdir()) == sorted(names)


def render_one(root, clusters):
    name = _first_mixed(write_fleet(root, clusters))
    imports = "from pydantic import BaseModel; import click, ruamel.yaml"
    # pydantic puts off much of its import until a model is defined.
    peer = f"{imports}\nclass Model(BaseModel): name: str"
    yield from compare(
        lambda: _render_from_nothing(root, name),
        lambda: run([sys.executable, "-c", peer], root),
        rounds=15,
        wall=1.4,
    )


def plan(folder, clusters):
    """The peer is given the old tree ready-made. `plan` has to get it from Git."""
    root = folder / "new"
    name = _first_mixed(write_fleet(root, clusters))
    run([PROGRAM, "render"], root)
    shutil.copytree(root, folder / "old")
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=Add the fleet")
    spec = root / "overlays" / name / "cluster.yaml"
    spec.write_text(re.sub("pci=realloc=off", "pci=realloc=on", spec.read_text()))
    run([PROGRAM, "render", name], root)
    git(root, "commit", "--quiet", "--all", "--message=Change a kernel argument")

    def ours():
        done = run([PROGRAM, "plan", "--base", "HEAD~", "-o", "json"], root)
        changed = [c for c in json.loads(done.output)["clusters"] if c["changes"]]
        assert [(c["name"], bool(c["disruptions"])) for c in changed] == [(name, True)]
        return done

    both = f"for tree in old new; do (cd $tree; {BUILD_EACH}) >$tree.yaml || exit 9; done"
    script = f"{both}; diff old.yaml new.yaml"
    yield from compare(ours, lambda: run(["sh", "-c", script], folder, 1), rounds=3, wall=0.10)
