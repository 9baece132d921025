import json

import pytest

from gitops.stack.desired import Desired
from gitops.stack.known_components import read_stack
from tests.constructed.world import manifest

NVIDIA_NODE = {"nvidia.com/gpu.present": "true"}
MIG, SLICING = "nvidia.com/mig.config", "nvidia.com/device-plugin.config"
SHARING = {"renameByDefault": True, "resources": [{"name": "nvidia.com/gpu", "replicas": 2}]}
PROFILE = {"profiles": [{"computePartition": "CPX", "memoryPartition": "NPS4"}]}
LAYOUT = [{"devices": "all", "mig-enabled": True, "mig-devices": {"1g.5gb": 2, "2g.10gb": 1}}]
DOCUMENTS = {
    "config.json": {"gpu-config-profiles": {"split": PROFILE}},
    "config.yaml": {"mig-configs": {"own": LAYOUT}},
    "renamed": {"sharing": {"timeSlicing": SHARING}},
    "plain": {},
}
FROM_GIT = {"config": {"name": "maps"}}
MIXED_AMD = {
    "devicePlugin": {"devicePluginArguments": {"resource_naming_strategy": "mixed"}},
    "configManager": {"enable": True, **FROM_GIT},
}
MIXED_MIG = {"mig": {"strategy": "mixed"}, "migManager": FROM_GIT}


def stack_of(kind, spec):
    data = {key: json.dumps(document) for key, document in DOCUMENTS.items()}
    return read_stack(
        Desired([manifest(kind, "a", spec=spec), manifest("ConfigMap", "maps", data=data)])
    )


@pytest.mark.parametrize(
    ("kind", "spec", "labels", "names", "is_settled"),
    [
        ("DeviceConfig", {"devicePlugin": {}}, {}, "gpu", True),
        ("DeviceConfig", {"devicePlugin": {"enableDevicePlugin": False}}, {}, "", True),
        ("DeviceConfig", MIXED_AMD, {"dcm.amd.com/gpu-config-profile": "split"}, "cpx_nps4", True),
        ("DeviceConfig", MIXED_AMD, {"amd.com/gpu.device-id": "74a1"}, "spx_nps1", False),
        ("DeviceConfig", MIXED_AMD, {"amd.com/gpu.device-id": "740f"}, "gpu", False),
        ("ClusterPolicy", {}, {MIG: "all-1g.5gb"}, "gpu", True),
        ("ClusterPolicy", {"devicePlugin": {"enabled": False}}, {}, "", True),
        ("ClusterPolicy", MIXED_MIG, {MIG: "all-1g.5gb"}, "mig-1g.5gb", True),
        ("ClusterPolicy", MIXED_MIG, {MIG: "own"}, "mig-1g.5gb mig-2g.10gb", True),
        ("ClusterPolicy", MIXED_MIG, {MIG: "all-balanced"}, "", False),
        ("ClusterPolicy", {"devicePlugin": FROM_GIT}, {SLICING: "renamed"}, "gpu.shared", True),
        ("ClusterPolicy", {"devicePlugin": FROM_GIT}, {SLICING: "plain"}, "gpu", True),
        ("ClusterPolicy", {"devicePlugin": {"config": {"name": "other"}}}, {}, "gpu", False),
    ],
)
def test_what_a_node_advertises(kind, spec, labels, names, is_settled):
    stack = stack_of(kind, spec)
    (offer,) = stack.offers_on("gpu-0", NVIDIA_NODE | labels)
    assert sorted(name.partition("/")[2] for name in offer.names) == names.split()
    assert (offer.alternative is None) == is_settled
    for name in offer.names:
        assert any(anywhere.allows(name) for anywhere in stack.offers_anywhere())


def test_a_nic_of_amds_is_no_partition():
    offers = stack_of("DeviceConfig", MIXED_AMD).offers_anywhere()
    assert not any(offer.allows("amd.com/nic") for offer in offers)
