"""Healthy clusters with no machine config operator."""

import json
import re

from tests.constructed.parts import NODES, REGISTRY, host_spec, mark
from tests.constructed.training_clusters import PAGES
from tests.constructed.world import conditions
from tests.support import charts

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


def from_charts(world):
    """Git holds the operators' Deployments, but not NFD. KMM is the old one of AMD's chart."""
    without_machine_configs(world)
    gone = {"ClusterVersion", "ClusterOperator", "Config", "NodeFeatureDiscovery"}
    gone |= {"Subscription", "OperatorGroup", "ClusterServiceVersion", "InstallPlan"}
    gone |= {"ModuleImagesConfig", "ModuleBuildSignConfig"}
    world.forget(*gone)
    world.unserved |= gone
    live = (json.dumps(obj) for obj in world.live if obj["kind"] not in gone)
    renamed = {
        "openshift-nfd": "nfd",
        "nfd-worker": "release-nfd-worker",
        REGISTRY: "image-registry:5000",
    }
    pattern = re.compile("|".join(map(re.escape, renamed)))
    world.live = [json.loads(pattern.sub(lambda m: renamed[m[0]], obj)) for obj in live]
    for metadata in (obj["metadata"] for obj in world.live):
        if metadata["name"].startswith("release-nfd-worker"):
            metadata.setdefault("labels", {}).update(charts.NFD, role="worker")
    world.get("DaemonSet", "nfd-worker")["metadata"].pop("ownerReferences", None)
    status = dict.fromkeys(
        ("observedGeneration", "replicas", "updatedReplicas", "availableReplicas"), 1
    )
    status["conditions"] = conditions(Available=True, Progressing=True)
    for which in ("amd", "kmm"):
        deployment = charts.operator(which, world.get("DeviceConfig")["metadata"]["namespace"])
        deployment["metadata"]["name"] = f"release-{which}"
        world.sync(deployment, status=status)
    return world
