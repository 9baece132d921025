"""Healthy clusters with no machine config operator."""

from tests.constructed.parts import NODES, host_spec, mark
from tests.constructed.training_clusters import PAGES

MARK = "gpu-gitops/host-settings"
MARK_FILE = {"/etc/kubernetes/node-feature-discovery/features.d/gpu-gitops": f"{MARK}=h1\n"}
MACHINE_CONFIG_KINDS = {"MachineConfig", "MachineConfigPool"}


def show_mark(world, value, node="gpu-1"):
    world.label(MARK, value, node)
    world.set("NodeFeature", node, "spec.labels", {MARK: value})


def without_machine_configs(world):
    world.forget(*MACHINE_CONFIG_KINDS)
    world.live = [obj for obj in world.live if obj["kind"] not in MACHINE_CONFIG_KINDS]
    world.unserved |= MACHINE_CONFIG_KINDS
    world.delete("ClusterOperator", "machine-config")
    world.group.pop("pool", None)
    for node in (obj for obj in world.live if obj["kind"] == "Node"):
        node["metadata"]["annotations"] = {}
    return world


def hosted(world, files):
    without_machine_configs(world)
    config = host_spec(PAGES, files | MARK_FILE)
    world.expect |= {"topology": "hosted", "nodePools": {"gpu": {"machineConfigs": {"99": config}}}}
    world.group["nodePool"] = "gpu"
    mark(world, {"hypershift.openshift.io/nodePool": "gpus"})
    for node in NODES:
        show_mark(world, "h1", node)
        world.advertise("hugepages-1Gi", "64Gi", node=node)
    return world
