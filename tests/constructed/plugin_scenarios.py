"""Plugins that Git holds itself, the operands that devices depend on, and what is no GPU."""

import json

from tests.constructed import changes as c
from tests.constructed import parts
from tests.constructed.clusters import AMD
from tests.constructed.table import BOTH, On
from tests.constructed.world import manifest

on, mig = On("nvidia_rdma"), On("nvidia_mig")
cards, split, ports = On("amd_containers"), On("amd_partitions"), On("sriov")
POLICY = ("ClusterPolicy", "policy")
NO_PLUGIN = c.commit(*POLICY, "spec.devicePlugin.enabled", False)
PROFILES = {"cpx": {"profiles": [{"computePartition": "CPX", "memoryPartition": "NPS4"}]}}


def _own_plugin(world):
    world.delete("DaemonSet", "nvidia-device-plugin-daemonset")
    images = {"main": "nvcr.io/nvidia/k8s-device-plugin:v0.17.4"}
    parts.add_operand(world, "own-plugin", "kube-system", None, images)
    spec = world.get("DaemonSet", "own-plugin")["spec"]
    world.git.append(manifest("DaemonSet", "own-plugin", "kube-system", spec=spec))


def _named_by_partition(world):
    data = {"config.json": json.dumps({"gpu-config-profiles": PROFILES})}
    world.sync(manifest("ConfigMap", "partitions", AMD, data=data))
    world.commit("DeviceConfig", "", "spec.configManager.config.name", "partitions")
    naming = {"resource_naming_strategy": "mixed"}
    world.commit("DeviceConfig", "", "spec.devicePlugin.devicePluginArguments", naming)
    for node, name in (("gpu-0", "cpx_nps4"), ("gpu-1", "spx_nps1")):
        world.advertise("amd.com/gpu", 0, node=node)
        world.advertise(f"amd.com/{name}", 8, node=node)


def _firmware(sync_status):
    port = {"name": "eno5", "pciAddress": "0000:01:00.0", "vendor": "15b3"}
    status = {"syncStatus": sync_status, "interfaces": [port]}
    return c.put("SriovNetworkNodeState", "gpu-1", "status", status)


PLUGINS = [
    on.fine("Git holds the plugin's DaemonSet itself", NO_PLUGIN, _own_plugin),
    on.fault(
        "Git's own plugin crashes, and there are no expectations",
        "PodCrashing",
        NO_PLUGIN,
        _own_plugin,
        c.without_expectations,
        c.failing("own-plugin", "CrashLoopBackOff"),
    ),
    on.fault(
        "Git's own plugin finds no GPU",
        "NotAdvertised",
        NO_PLUGIN,
        _own_plugin,
        c.without_expectations,
        c.advertise("nvidia.com/gpu", 0),
    ),
    on.fine(
        "Git holds no plugin, and a node advertises nothing",
        NO_PLUGIN,
        c.without_expectations,
        c.advertise("nvidia.com/gpu", 0),
        warning="NoGpuAdvertised",
    ),
    mig.fault(
        "The MIG manager crashes under a label that says success",
        "PodCrashing",
        c.failing("nvidia-mig-manager", "CrashLoopBackOff"),
    ),
    split.fault(
        "The config manager crashes under a label that says success",
        "PodCrashing",
        c.failing("config-manager", "CrashLoopBackOff"),
    ),
    split.fault(
        "The plugin outlives a change of partition, with no expectations",
        "NotAdvertised",
        _named_by_partition,
        c.without_expectations,
        says="it has amd.com/spx_nps1",
    ),
    on.fault(
        "The operator has not given the plugin Git's MIG strategy",
        "NotReconciled",
        c.commit(*POLICY, "spec.mig.strategy", "single"),
        c.operand_template("device-plugin-daemonset", env=[{"name": "MIG_STRATEGY", "value": "x"}]),
        nodes=BOTH,
        says="MIG_STRATEGY",
    ),
    cards.fine("AMD's network operator advertises a NIC", c.advertise("amd.com/nic", 8)),
    on.fine("Another team advertises a NIC under nvidia.com", c.advertise("nvidia.com/roce_a", 8)),
    ports.wait(
        "The operator is about to turn SR-IOV on in a ConnectX's firmware",
        "SriovSyncing",
        _firmware("InProgress"),
        c.touch("SriovNetworkNodePolicy"),
    ),
    ports.fault(
        "The operator is done, and the ConnectX has no SR-IOV",
        "SriovOffInFirmware",
        _firmware("Succeeded"),
    ),
]
