"""A user's overlay of an example: edit its spec, render, build and check."""

import json

import pytest
import yaml

from tests.lab import syncer
from tests.lab.tools import CHECKOUT
from tests.support.cli import run

EXAMPLES = CHECKOUT / "overlays"


def on(example):
    """Keeps the tests of one example in one process, which then converges it only once."""
    return pytest.mark.xdist_group(f"lab-{example}")


class Overlay:
    def __init__(self, root, example):
        self.root = root
        self.path = root / "overlays" / example
        self.path.mkdir(parents=True)
        # Through JSON, so that what YAML anchors share can be edited apart.
        self.spec = json.loads(
            json.dumps(yaml.safe_load((EXAMPLES / example / "cluster.yaml").read_text()))
        )
        self.groups = self.spec["nodeGroups"]

    def build(self):
        (self.path / "cluster.yaml").write_text(yaml.safe_dump(self.spec))
        rendered = run("render", cwd=self.root)
        assert rendered.code == 0, rendered.stderr
        return syncer.build(self.path)

    def patch(self, specs):
        """Builds it with these patches alone: by kind, a function from an object to its spec."""
        file = self.path / "kustomization.yaml"
        file.unlink()
        patches = [
            {
                "target": {"kind": obj["kind"], "name": obj["metadata"]["name"]},
                "patch": json.dumps([{"op": "replace", "path": "/spec", "value": spec(obj)}]),
            }
            for obj in self.build()
            if (spec := specs.get(obj["kind"]))
        ]
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"patches": patches}))
        return syncer.build(self.path)


class Verdict:
    def __init__(self, path, *source):
        outcome = run("check -o json", path, *source)
        assert outcome.code in (0, 1), outcome.stderr
        self.code, self.json = outcome.code, outcome.json
        self.state, self.drift = self.json["state"], self.json["drift"]
        self.nodes = {node["name"]: node for node in self.json["nodes"]}
        self.warnings = self.json["warnings"]

    def warned(self, reason):
        return sorted(n for w in self.warnings if w["reason"] == reason for n in w["nodes"])

    @property
    def broken(self):
        """Each node that is not Ready, as `State Reason` of its first broken link."""
        return {
            name: f"{node['state']} {_causes(node['checks'])[0]}"
            for name, node in self.nodes.items()
            if node["state"] != "Ready"
        }

    @property
    def cluster_causes(self):
        return _causes(self.json["checks"])

    def assert_fine(self):
        assert (self.broken, self.cluster_causes, self.drift) == ({}, [], [])
        assert (self.state, self.code) == ("Ready", 0)


def check(lab, path):
    return Verdict(path, "--kubeconfig", lab.kubeconfig)


def _causes(checks):
    return [c["reason"] for c in checks if c["state"] != "Ready" and not c.get("causedBy")]
