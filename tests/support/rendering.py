"""Renders the few lines of a spec that a test is about."""

import json
from textwrap import dedent

import pytest

from gitops.errors import BadInputError
from gitops.kube import ignition
from gitops.kube.yaml.reader import read_value
from gitops.spec.loading.loader import parse_spec
from gitops.workflows.render.compiling import compile_spec


def spec_text(body="", openshift="{version: 4.20}", name="sample"):
    """`body` starts on line 5."""
    head = f"apiVersion: gpu-gitops/v1\nkind: Cluster\nname: {name}\nopenshift: {openshift}\n"
    return head + dedent(body).lstrip("\n")


def groups(**bodies):
    """Each body is the inside of a flow mapping. A group with no members lists one node."""
    lines = ["nodeGroups:"]
    for name, body in bodies.items():
        members = "" if "nodes:" in body or "selector:" in body else f"nodes: [{name}-0], "
        lines.append(f"  {name}: {{{members}{body}}}")
    return "\n".join(lines) + "\n"


class Rendered:
    def __init__(self, body="", openshift="{version: 4.20}"):
        self.compiled = compile_spec(parse_spec(spec_text(body, openshift)))
        self.manifests = self.compiled.rendering.manifests
        self.warnings = "\n".join(map(str, self.compiled.warnings))

    def __getitem__(self, key):
        return self.manifests[key].obj

    def spec(self, key):
        return self[key]["spec"]

    def of_kind(self, kind):
        return sorted(key.partition("/")[2] for key in self.manifests if key.startswith(f"{kind}/"))

    def data(self, config_map, key):
        return read_value(self[f"ConfigMap/{config_map}"]["data"][key])

    @property
    def expectations(self):
        return self.data("gpu-gitops-expectations", "expectations.yaml")

    def expected(self, group):
        return self.expectations["nodeGroups"][group]

    def host(self, pool):
        """The kernel arguments and the files' texts of a pool's MachineConfig."""
        spec = self.spec(f"MachineConfig/{pool}")
        files = map(ignition.decode_file, spec["config"].get("storage", {}).get("files", []))
        return spec.get("kernelArguments", []), {f.path: f.content.decode() for f in files}

    def permitted(self):
        devices = self.spec("HyperConverged/kubevirt-hyperconverged")["permittedHostDevices"]
        return [tuple(device.values()) for device in devices["pciHostDevices"]]

    def plugin_config(self, component):
        return json.loads(self.spec("NicClusterPolicy/nic-cluster-policy")[component]["config"])


def refusals(body, openshift="{version: 4.20}"):
    with pytest.raises(BadInputError) as caught:
        Rendered(body, openshift)
    return [str(problem) for problem in caught.value.problems]
