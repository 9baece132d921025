"""Golden files of what an upgrade of the tool must never change.

A difference here would reboot, prune or reload a fleet. Add an edition of defaults instead of
updating a snapshot, unless the difference is an addition.
"""

import subprocess

import pytest

from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import read_documents
from gitops.workflows.render import compiling
from tests.lab.tools import CHECKOUT
from tests.support.rendering import Rendered, groups

EXAMPLES = ("amd-containers", "amd-vf", "kernel-module", "mixed", "nvidia-rdma", "t4-passthrough")
# Text that YAML, a URL, a shell or Flux would take for something else.
AWKWARD = r"""
nodeGroups:
  "1e3":
    nodes: ["010", "no", "1.0"]
    cpu: amd
    tolerateTaints: ["on=0x10:NoSchedule"]
    host:
      kernelArguments: [hugepagesz=1G, hugepages=8, hugepagesz=2M, hugepages=8, "a=#b:*c", "null"]
      blacklistModules: [irdma]
      loadModules: [ib_umad]
      files:
        /etc/empty: {content: ""}
        /etc/script: {content: "#!/bin/sh\r\n\techo \"$1\" 'é' 100% +&?\n---\n\n", mode: 755}
      machineConfigs:
        50-kept: {kernelArguments: ["4.20", "y"], config: {ignition: {version: 3.2.0}}}
    gpu:
      vendor: amd
      deviceIds: [74e1, 0200]
      mode: pf-passthrough
      devicePlugin: {enabled: false}
    hostDevices:
      example.com/card: {id: "1137:0043"}
    kernelModules:
      m:
        modules: [m-main, m_base]
        parameters: ["a=$(b)", "true"]
        build: {git: "https://git.example.com/~a/m.git", ref: 1.10, makeArguments: ["A=$(b);'c'"]}
maintenance:
  "no": {reason: "a: b # c\n- d", until: 2030-01-01}
"""


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_examples_names(name, snapshot):
    manifests = compiling.compile_cluster(CHECKOUT, name).rendering.manifests
    assert sorted(f"{key}: {key_of(m.obj)}" for key, m in manifests.items()) == snapshot


@pytest.mark.parametrize("name", sorted(set(EXAMPLES) - {"kernel-module"}))
def test_an_examples_hosts(name, snapshot):
    files = compiling.compile_cluster(CHECKOUT, name).files
    assert "".join(text for path, text in files.items() if "/machineconfig" in path) == snapshot


def test_quoting_and_ignitions_encoding(snapshot):
    files = Rendered(AWKWARD).compiled.files
    awkward = ("host/", "deviceconfig", "module-1e3", "configmap", "nodefeaturerule")
    assert "".join(text for p, text in files.items() if any(a in p for a in awkward)) == snapshot


def test_kustomize_reads_awkward_text_as_it_was_meant(tmp_path):
    compiled = Rendered(AWKWARD).compiled
    for path, text in compiled.files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text, "utf-8")
    built = subprocess.check_output(["kustomize", "build", tmp_path], encoding="utf-8")
    objects = [document.value for document in read_documents(built)]
    assert sorted(objects, key=key_of) == sorted(compiled.rendering.objects, key=key_of)


def defaults(openshift):
    body = groups(
        a="gpu: {model: L4, gpuDirect: [rdma, storage, gdrcopy]}",
        b="gpu: {model: V100S}",
        c="gpu: {model: MI210}",
        d="cpu: amd, gpu: {model: V710, mode: vf-passthrough, devicePlugin: {image: 'a.b/c:1'}}",
    )
    out = Rendered(body, f"{{version: {openshift}}}")
    nvidia = out.spec("NVIDIADriver/a")
    versions = {
        "nvidia": nvidia,
        "gds": nvidia["gds"],
        "gdrcopy": nvidia["gdrcopy"],
        "volta": out.spec("NVIDIADriver/b"),
        "doca": out.spec("NicClusterPolicy/nic-cluster-policy")["ofedDriver"],
        "amdgpu": out.spec("DeviceConfig/c")["driver"],
        "gim": out.spec("DeviceConfig/d")["driver"],
    }
    channels = {
        key: out.spec(f"Subscription/{key}")["channel"] for key in out.of_kind("Subscription")
    }
    return [
        " ".join(f"{key}={value}" for key, value in channels.items()),
        " ".join(f"{key}={block['version']}" for key, block in versions.items()),
    ]


def test_the_channels_and_drivers_of_edition_1(snapshot):
    assert {f"4.{minor}": defaults(f"4.{minor}") for minor in range(14, 23)} == snapshot
