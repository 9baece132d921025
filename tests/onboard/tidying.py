"""A repository of imported clusters, as a user would tidy and then edit it."""

import shutil
from pathlib import Path

import yaml

from gitops.kube.yaml.editing import set_value
from gitops.plan import plan
from tests.lab import syncer
from tests.support.cli import run

SITE = Path(__file__).with_name("site")


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def run(self, line, *arguments):
        outcome = run(line, *arguments, cwd=self.root)
        assert outcome.code == 0, outcome.stderr
        return outcome

    def add(self, name, source=None, openshift="4.19"):
        """`source` is a path, or the text of manifests."""
        if isinstance(source, str):
            (file := self.root.parent / f"{name}.yaml").write_text(source)
            source = file
        self.run(f"import --name {name} --openshift {openshift}", source or SITE / name)
        return self

    def copy(self, root):
        return Repository(shutil.copytree(self.root, root))

    def tidy(self, *arguments):
        """What it prints, on one line."""
        return " ".join(self.run("tidy", *arguments).stdout.split())

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def text(self, path):
        return (self.root / path).read_text()

    def spec(self, name):
        return yaml.safe_load(self.text(f"overlays/{name}/cluster.yaml"))

    def build(self, name):
        return syncer.build(self.root / "overlays" / name)

    def edit(self, name, path, value):
        """One edit of a cluster's spec, which `render` must take with no warning."""
        file = self.root / "overlays" / name / "cluster.yaml"
        file.write_text(set_value(file.read_text(), path, value))
        warnings = self.run("render").stderr
        assert not warnings, warnings

    def plan_of(self, name, path, value):
        before = self.build(name)
        self.edit(name, path, value)
        return plan(before, self.build(name))


def find(objects, kind, name=""):
    (found,) = (o for o in objects if o["kind"] == kind and name in ("", o["metadata"]["name"]))
    return found
