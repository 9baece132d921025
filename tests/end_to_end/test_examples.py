"""Every example goes from its manifests to Ready, and a wrong manifest does not."""

import json

import pytest
import yaml

from tests import reference
from tests.end_to_end.overlay import EXAMPLES, Overlay, check, on
from tests.lab import dumps, syncer
from tests.lab.objects import name
from tests.lab.sites import site
from tests.lab.syncer import identity

pytestmark = pytest.mark.lab

RDMA = {"rdma/rdma_shared_device_ib": "63", "rdma/rdma_shared_device_eth": "63"}
# For each node: what it advertises, and how often it rebooted on the way.
OUTCOMES = {
    "amd-containers": dict.fromkeys(("gpu-0", "gpu-1"), ({"amd.com/gpu": "4"}, 1)),
    "amd-vf": {"sno-0": ({"amd.com/gpu_vf": "8"}, 1)},
    "kernel-module": {f"worker-{n}": ({}, 0) for n in range(3)},
    "nvidia-rdma": dict.fromkeys(("gpu-0", "gpu-1"), ({"nvidia.com/gpu": "1"} | RDMA, 1)),
    "t4-passthrough": {"gpu-0": ({"nvidia.com/TU104GL_Tesla_T4": "1"}, 1)},
    "mixed": {
        **{f"mi300x-{n}": ({"amd.com/gpu": "64"}, 1) for n in range(4)},
        # The second reboot sets the number of VFs in the NIC's firmware.
        **{f"h100-{n}": ({"nvidia.com/gpu": "4", "openshift.io/roce0": "8"}, 2) for n in range(2)},
        "a100-0": ({"nvidia.com/gpu": "28"}, 0),
        **{f"v100-{n}": ({"nvidia.com/gpu": "4"}, 0) for n in range(2)},
    },
}


def saved(objects, folder):
    manifests = folder / "manifests.json"
    manifests.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return manifests


def advertised(lab, node):
    allocatable = lab.api.get("Node", node)["status"]["allocatable"]
    return {key: count for key, count in allocatable.items() if "/" in key and count != "0"}


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, marks=[on(example), *[pytest.mark.extended] * (example == "mixed")])
        for example in OUTCOMES
    ],
)
def test_an_example_converges_to_ready_with_no_drift(converged, example):
    lab = converged(example)
    verdict = check(lab, EXAMPLES / example)
    verdict.assert_fine()
    assert verdict.warnings == []
    found = {node: (advertised(lab, node), lab.reboots()[node]) for node in verdict.nodes}
    assert found == OUTCOMES[example]
    assert lab.reboots().get("master-0", 0) == 0


@pytest.mark.parametrize("example", OUTCOMES)
def test_an_example_is_the_reference_spec(example):
    wanted = yaml.safe_load((reference.SPECS / f"{example}.yaml").read_text())
    assert yaml.safe_load((EXAMPLES / example / "cluster.yaml").read_text()) == wanted


@pytest.mark.extended
@pytest.mark.parametrize(
    ("example", "using"),
    [("amd-vf", syncer.ARGO_CD_CLIENT_SIDE), ("kernel-module", syncer.FLUX_CD)],
)
def test_another_way_of_applying_is_no_drift(lab, example, using):
    lab.start(site(example)).converge(syncer.build(EXAMPLES / example), using)
    check(lab, EXAMPLES / example).assert_fine()


def test_the_wrong_card_in_a_spec_is_not_ready(lab, tmp_path):
    overlay = Overlay(tmp_path, "t4-passthrough")
    overlay.groups["t4"]["gpu"]["model"] = "A10"
    lab.start(site("t4-passthrough")).converge(overlay.build())
    # With no NFD in this cluster, only the count shows it.
    assert check(lab, overlay.path).broken == {"gpu-0": "Progressing NotAdvertised"}


def test_a_wrong_pci_id_in_a_manifest_is_not_ready(lab, tmp_path):
    objects = syncer.build(EXAMPLES / "amd-vf")
    (config,) = (obj for obj in objects if obj["kind"] == "DeviceConfig")
    config["spec"]["driver"]["vfioConfig"]["deviceIDs"] = ["74b9"]
    lab.start(site("amd-vf")).converge(objects)
    verdict = check(lab, saved(objects, tmp_path))
    assert (list(verdict.broken), verdict.drift, verdict.code) == (["sno-0"], [], 1)


@pytest.mark.extended
@on("mixed")
def test_a_gpu_node_that_no_driver_selects_is_named(converged, tmp_path):
    lab = converged("mixed")
    gone = min(lab.api.list("NVIDIADriver"), key=name)
    with lab.acting() as cluster:
        cluster.delete(gone)
    objects = [o for o in syncer.build(EXAMPLES / "mixed") if identity(o) != identity(gone)]
    verdict = check(lab, saved(objects, tmp_path))
    assert verdict.broken == {"a100-0": "NotReady NoDriverSelectsNode"}


# tests/cli/test_collect.py checks the same clusters live.
@pytest.mark.extended
@pytest.mark.parametrize("cluster", ["amd-vf", "nvidia-rdma"])
def test_a_reference_cluster_in_an_api_server_is_ready(control_plane, cluster):
    folder = reference.CLUSTERS / cluster
    dumps.load(control_plane.api, dumps.parse((folder / "cluster.yaml").read_text()))
    check(control_plane, folder / "git").assert_fine()
