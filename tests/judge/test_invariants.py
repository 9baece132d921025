"""What must hold for any snapshot near a healthy one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.constructed import consistency
from tests.constructed.clusters import BUILDERS, DOMAIN_CONTROLLER, healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import manifest

REMOVED = object()
DAMAGE = (REMOVED, None, "garbage", -7, True, ["garbage"], {"garbage": 1})
ANNOTATION = "machineconfiguration.openshift.io/"
#: The fields that are proof, by the kind that holds them. `0` is the first item of a list.
PROOF = {
    "Node": [
        ("status", "conditions", 0, "status"),
        *(("metadata", "annotations", ANNOTATION + k) for k in ("currentConfig", "desiredConfig")),
    ],
    "Pod": [
        ("spec", "nodeName"),
        ("status", "phase"),
        ("status", "conditions", 0, "status"),
        ("metadata", "ownerReferences", 0, "uid"),
        ("metadata", "labels"),
    ],
    "DaemonSet": [("status", "observedGeneration"), ("metadata", "uid")],
    "NodeModulesConfig": [
        *((half, "modules", 0, "config", "containerImage") for half in ("spec", "status")),
        ("status", "modules", 0, "bootId"),
        ("status", "modules", 0, "config", "kernelVersion"),
        ("status", "modules", 0, "config", "modprobe", "moduleName"),
    ],
    "ModuleImagesConfig": [("status", "imagesStates", 0, key) for key in ("image", "status")],
    "Subscription": [("status", "installedCSV")],
    "ClusterServiceVersion": [("status", "phase")],
    "DeviceConfig": [("status", "observedGeneration"), ("metadata", "uid")],
    "ClusterPolicy": [("status", "state"), ("metadata", "uid")],
    "NVIDIADriver": [("status", "state")],
    "NicClusterPolicy": [("status", "state")],
    "MacvlanNetwork": [("status", "state")],
    "NetworkAttachmentDefinition": [],
    "KubeletConfig": [("status", "observedGeneration"), ("metadata", "uid")],
    "SriovNetworkPoolConfig": [],
    "NetworkConfig": [("metadata", "uid")],
    "ResourceSlice": [("spec", "devices"), ("spec", "pool", "resourceSliceCount")],
    "IPPool": [("status", "allocations")],
    "SriovNetworkNodeState": [
        ("status", "syncStatus"),
        ("status", "interfaces", 0, "numVfs"),
        ("spec", "interfaces", 0, "vfGroups"),
    ],
    "HyperConverged": [
        ("spec", "permittedHostDevices", "pciHostDevices", 0, "resourceName"),
        ("status", "conditions", 0, "status"),
    ],
}
#: Objects of those kinds that gpu-1 works without.
NOT_PROOF = (
    "gpu-0",
    "cpu-0",
    "nfd-worker",
    "labeller",
    "exporter",
    "gpu-feature-discovery",
    "mig-manager",
    "config-manager",
)
UNUSED_OPERATOR = {"amd_dra", "amd_inbox", "amd_partitions", "amd_pf"}


def proof_objects(world, cluster):
    for index, obj in enumerate(world.live):
        name = obj["metadata"]["name"]
        is_spare = any(word in name for word in NOT_PROOF)
        is_spare |= cluster in UNUSED_OPERATOR and "kernel-module" in name
        if obj["kind"] in PROOF and not is_spare:
            yield index, obj


def damage(obj, path, value):
    for step in path[:-1]:
        obj = obj[step]
    if value is REMOVED:
        del obj[path[-1]]
    else:
        obj[path[-1]] = value


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from paths_in(child, (*path, key))


def is_ready(world):
    return any(node.name == "gpu-1" and node.state == "Ready" for node in world.verdict().nodes)


@pytest.mark.parametrize("cluster", BUILDERS)
def test_no_object_of_proof_can_be_missing_or_unread(cluster):
    for index, obj in proof_objects(healthy(cluster), cluster):
        world = healthy(cluster)
        world.allow(consistency.missing_owner, consistency.pod_without_node)
        del world.live[index]
        assert not is_ready(world), obj["metadata"]["uid"]
        world = healthy(cluster)
        world.unread.add(obj["kind"])
        assert not is_ready(world), f"{obj['kind']} unread"


@st.composite
def damaged_proof(draw):
    cluster = draw(st.sampled_from(sorted(BUILDERS)))
    world = healthy(cluster)
    pieces = [(o, path) for _, o in proof_objects(world, cluster) for path in PROOF[o["kind"]]]
    # It serves every node from any one, so only its status is proof.
    pieces = [
        (o, path)
        for o, path in pieces
        if o["metadata"]["name"] != DOMAIN_CONTROLLER or path[0] == "status"
    ]
    node = world.get("Node", "gpu-1")
    # Under DRA the devices are in slices, and not on the node.
    counted = [r for r in world.group.get("resources", ()) if r in node["status"]["allocatable"]]
    pieces += [(node, ("status", "allocatable", resource)) for resource in counted]
    if "MachineConfig" in world.unserved:
        pieces = [(o, path) for o, path in pieces if "machineconfiguration" not in str(path)]
    obj, path = draw(st.sampled_from(pieces))
    world.allow(*consistency.RULES)
    damage(obj, path, draw(st.sampled_from(DAMAGE)))
    return world


@settings(max_examples=200)
@given(damaged_proof())
def test_no_field_of_proof_can_be_removed_or_corrupted(world):
    assert not is_ready(world)


@settings(max_examples=250)
@given(st.sampled_from(SCENARIOS), st.data())
def test_no_damage_to_a_live_field_crashes_the_judge(scenario, data):
    world = healthy(scenario.cluster)
    scenario.change(world)
    obj = data.draw(st.sampled_from(world.live))
    # The sources refuse an object that has no identity, so the judge never meets one.
    identity = {("kind",), ("apiVersion",), ("metadata",), ("metadata", "name")}
    identity |= {("metadata", "namespace"), ("metadata", "labels")}
    path = data.draw(st.sampled_from([p for p in paths_in(obj) if p not in identity]))
    world.allow(*consistency.RULES)
    damage(obj, path, data.draw(st.sampled_from(DAMAGE)))
    assert world.verdict().model_dump_json()


@settings(max_examples=50)
@given(st.sampled_from(SCENARIOS), st.randoms())
def test_order_and_unrelated_objects_change_nothing(scenario, random):
    world = healthy(scenario.cluster)
    scenario.change(world)
    before = world.verdict()
    # Some scenarios delete gpu-1.
    world.allow(consistency.pod_without_node)
    for namespace in ("openshift-amd-gpu", "nvidia-gpu-operator", "elsewhere"):
        world.store(manifest("Pod", "job", namespace, spec={"nodeName": "gpu-1"}))
        world.store(manifest("DaemonSet", "agent", namespace, spec={}))
    world.store(manifest("Subscription", "logging", "elsewhere", spec={"name": "logging"}))
    world.store(manifest("MachineConfig", "99-other", labels={"role": "other"}, spec={}))
    random.shuffle(world.live)
    random.shuffle(world.git)
    assert world.verdict() == before
