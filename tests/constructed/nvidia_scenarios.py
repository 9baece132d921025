"""NVIDIA GPUs in containers."""

from tests.constructed import changes as c
from tests.constructed.clusters import NVIDIA
from tests.constructed.parts import FEATURE
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import JUST_NOW, manifest

on, mig = On("nvidia_rdma"), On("nvidia_mig")
POLICY = ("ClusterPolicy", "policy")
UPGRADE, MIG_STATE = "nvidia.com/gpu-driver-upgrade-state", "nvidia.com/mig.config.state"
NOT_READY = c.put(*POLICY, "status.state", "notReady")
NEW_IMAGE = "nvcr.io/nvidia/driver:580.2-rhel9"
NEW_VERSION = c.commit(*POLICY, "spec.driver.version", "580.2")
AUTOMATIC = c.commit(*POLICY, "spec.driver.upgradePolicy.autoUpgrade", True)


SLICED = (
    c.synced(manifest("ConfigMap", "slices", NVIDIA, data={"any": "replicas: 2"})),
    c.commit(*POLICY, "spec.devicePlugin.config.name", "slices"),
    c.group(resources={"nvidia.com/gpu": 8}),
    c.advertise("nvidia.com/gpu", 8, node="gpu-0"),
)


def _without_peermem(world):
    world.get("Pod", "nvidia-driver-gpu-1")["spec"]["containers"].pop()


GPUS = [
    on.fault(
        "An NFD edit renamed the vendor label",
        "LabelMissing",
        c.label(f"{FEATURE}pci-10de.present", None),
        c.label(f"{FEATURE}pci-10de_20b5.present", "true"),
        says="pci-10de_20b5.present",
    ),
    on.fault(
        "NFD kept the previous OS version",
        "OsLabelStale",
        c.put("Node", "gpu-1", "status.nodeInfo.osImage", "CoreOS 9.6.20251104-0"),
        says="9.6.20251104-0",
    ),
    on.fault(
        "A label keeps the operator off the node",
        "LabelMissing",
        c.label("nvidia.com/gpu.deploy.operands", "false"),
    ),
    on.fault(
        "The policy says ready, having found no GPU node",
        "NotReconciled",
        c.status(*POLICY, Ready=(True, "NoGPUNodes")),
        nodes=BOTH,
        says="NoGPUNodes",
    ),
    on.fault(
        "An older ClusterPolicy wins",
        "Rejected",
        c.twin("ClusterPolicy", "first", at="2020-01-01T00:00:00Z"),
        nodes=BOTH,
    ),
    on.fault(
        "The operator cannot reconcile the policy",
        "Rejected",
        NOT_READY,
        c.status(*POLICY, Error=(True, "ReconcileFailed")),
        nodes=BOTH,
    ),
    on.fault(
        "The policy says notReady for one node, and the other works",
        "PodCrashing",
        NOT_READY,
        c.failing("nvidia-driver", "CrashLoopBackOff"),
        says="logs",
    ),
    on.fault(
        "The policy says notReady for a node in no group", "PolicyNotReady", NOT_READY, nodes=NONE
    ),
    on.wait(
        "The driver is compiling",
        "DriverStarting",
        NOT_READY,
        c.unready("nvidia-driver", JUST_NOW),
        c.unready("nvidia-operator-validator"),
        c.advertise("nvidia.com/gpu", 0),
    ),
    on.fault(
        "OnDelete keeps the old driver, and the policy says ready",
        "DriverOutdated",
        NEW_VERSION,
        c.new_revision("nvidia-driver", NEW_IMAGE),
        says="delete pod",
    ),
    on.wait(
        "The node waits its turn for the new driver",
        "DriverUpgrading",
        NEW_VERSION,
        AUTOMATIC,
        c.new_revision("nvidia-driver", NEW_IMAGE),
        c.status("Pod", "nvidia-driver-gpu-0", JUST_NOW, Ready=True),
        c.label(UPGRADE, "upgrade-required"),
    ),
    on.wait(
        "The operator has cordoned the node",
        "OperatorAtWork",
        c.label(UPGRADE, "pod-restart-required"),
        c.cordon(JUST_NOW),
    ),
    on.fault(
        "The driver upgrade failed, and left the cordon",
        "UpgradeFailed",
        c.label(UPGRADE, "upgrade-failed"),
        c.cordon(),
    ),
    on.fault(
        "The new version is in the policy, and in no DaemonSet",
        "NotReconciled",
        NEW_VERSION,
        nodes=BOTH,
    ),
    on.fault(
        "Git has another kernel module type",
        "NotApplied",
        c.edit_git(*POLICY, "spec.driver.kernelModuleType", "open"),
        nodes=BOTH,
    ),
    on.fault(
        "The driver pod has no nvidia-peermem",
        "DriverOutdated",
        _without_peermem,
        says="nvidia-peermem-ctr",
    ),
    on.fault(
        "The toolkit is not Ready", "PodNotReady", c.unready("nvidia-container-toolkit-daemonset")
    ),
    on.fault("The validator is not Ready", "PodNotReady", c.unready("nvidia-operator-validator")),
    on.fault(
        "The plugin has no pod",
        "PodMissing",
        c.delete("Pod", "nvidia-device-plugin-daemonset-gpu-1"),
    ),
    on.fault(
        "An Xid error has marked a GPU unhealthy",
        "CountMismatch",
        c.advertise("nvidia.com/gpu", 3, 4),
        says="1 of 4 unhealthy",
        cause="GpuMarkedUnhealthy",
    ),
    on.fault(
        "MIG devices appear beside the whole GPUs",
        "UndeclaredResource",
        c.advertise("nvidia.com/mig-1g.10gb", 7),
    ),
    mig.fault(
        "No NVIDIADriver selects the node",
        "NoDriverSelectsNode",
        c.label("example.com/driver", None),
    ),
    mig.fault(
        "Two NVIDIADrivers select the node",
        "SelectorConflict",
        c.twin("NVIDIADriver", "rival", nodeSelector={"a": "b"}),
        c.label("a", "b"),
    ),
    mig.wait(
        "The MIG layout is pending",
        "LayoutPending",
        c.label(MIG_STATE, "pending"),
        c.touch("NodeFeatureDiscovery"),
    ),
    mig.fault("The MIG layout failed", "LayoutFailed", c.label(MIG_STATE, "failed")),
    mig.fault(
        "The node is labelled for the previous layout",
        "LabelMissing",
        c.label("nvidia.com/mig.config", "all-disabled"),
        says="all-disabled",
    ),
    mig.fault(
        "Success belongs to a previous layout of the same count",
        "LayoutPending",
        c.label("nvidia.com/gpu.product", "A100-MIG-1g.5gb"),
        says="1g.5gb",
    ),
    on.fine(
        "A canary runs the new driver, and the policy says notReady",
        NEW_VERSION,
        c.new_revision("nvidia-driver", NEW_IMAGE),
        c.group(rollout="manual"),
        NOT_READY,
        warning="ExplainedByExcusedNode",
    ),
    on.fine(
        "The metrics exporter is down", c.unready("nvidia-dcgm-exporter"), warning="SideOperandDown"
    ),
    on.fine(
        "The live policy has drifted, and the node still runs Git's driver",
        c.put(*POLICY, "spec.driver.version", "570.0"),
    ),
    on.fault(
        "The driver's module has left the kernel, and its pod is Ready",
        "ModuleNotInKernel",
        c.kernel_modules(nvidia=False),
    ),
    on.fault(
        "nvidia-peermem has left the kernel",
        "ModuleNotInKernel",
        c.kernel_modules(nvidia_peermem=False),
    ),
    on.fault(
        "The toolkit runs another version than Git's",
        "NotApplied",
        c.edit_git(*POLICY, "spec.toolkit.version", "v2"),
        nodes=BOTH,
    ),
    on.fault(
        "Time slicing was edited, and the plugin has not restarted",
        "PluginConfigStale",
        *SLICED,
        c.touch("ConfigMap", "slices"),
        says="delete pod",
    ),
    on.fault(
        "An edit of time slicing has not been synced",
        "NotApplied",
        *SLICED,
        c.edit_git("ConfigMap", "slices", "data.any", "replicas: 4"),
    ),
    mig.fault(
        "Success belongs to a previous layout, whose devices are advertised",
        "LayoutPending",
        c.advertise("nvidia.com/mig-3g.40gb", 8),
        says="3g.40gb",
    ),
    mig.fault(
        "The layout does not suit the single strategy",
        "LayoutFailed",
        c.label("nvidia.com/gpu.product", "A100-MIG-INVALID"),
    ),
]
