"""The AMD chains, and plain kernel modules."""

from tests.constructed import changes as c
from tests.constructed.clusters import (
    AMD,
    AMD_LABEL,
    AMD_READY,
    AMD_VERSION,
    BLACKLIST,
    amd_image,
)
from tests.constructed.parts import KERNEL, host_spec
from tests.constructed.table import BOTH, On
from tests.constructed.world import JUST_NOW, manifest

on = On("amd_containers")
inbox, split, module = On("amd_inbox"), On("amd_partitions"), On("kernel_module")
CONFIG, PLUGIN = ("DeviceConfig", "cards"), "cards-device-plugin"
SPLIT_STATE = "dcm.amd.com/gpu-config-profile-state"
BEHIND = (
    c.loaded({"config": {"containerImage": amd_image("6.4")}}, "spec", "status"),
    c.label(AMD_VERSION, "6.4"),
)
AUTOMATIC = c.commit(*CONFIG, "spec.driver.upgradePolicy.enable", True)
NO_PLUGIN_STATED = c.commit(*CONFIG, "spec.devicePlugin", None)
FAILED_BUILD = {
    "images": [{"image": amd_image("7.0"), "action": "BuildImage", "status": "Failure"}]
}
ONLY_ON_NEW_KERNEL = c.put("Node", "gpu-1", "status.nodeInfo.kernelVersion", "6.12.0-1.el10.x86_64")


def _image_state(state):
    return c.put(
        "ModuleImagesConfig",
        "",
        "status.imagesStates",
        [{"image": amd_image("7.0"), "status": state}],
    )


def _upgrade(state):
    return c.put(*CONFIG, "status.nodeModuleStatus", {"gpu-1": {"status": state}})


def _foreign_module(world):
    world.store(manifest("Module", "lustre", "storage", spec={"selector": {}}))
    world.label("kmm.node.kubernetes.io/storage.lustre.ready", "")
    world.get("NodeModulesConfig", "gpu-1")["spec"]["modules"].append(
        {"name": "lustre", "namespace": "storage"}
    )


DRIVERS = [
    on.fault(
        "The node has lost its NFD label", "LabelMissing", c.label(AMD_LABEL, None), says=AMD_LABEL
    ),
    on.fault(
        "A card has fallen off the bus",
        "DevicesDiffer",
        c.group(devices={"1002:74a1": 4}),
        c.pci_devices(lambda d: d[1:]),
    ),
    on.fault(
        "A second DeviceConfig selects the node",
        "SelectorConflict",
        c.twin("DeviceConfig", "rival", selector={"a": "b"}),
        c.label("a", "b"),
    ),
    on.fault("The DeviceConfig was deleted", "NotApplied", c.delete(*CONFIG), nodes=BOTH),
    on.fault(
        "The operator refuses the DeviceConfig",
        "Rejected",
        c.status(*CONFIG, Ready=True, Error=(True, "ValidationError", "no Secret")),
        nodes=BOTH,
        says="no Secret",
    ),
    on.fault(
        "The operator runs and makes nothing",
        "NotReconciled",
        c.put(*CONFIG, "status", None),
        c.delete("Module"),
        c.delete("DaemonSet", PLUGIN),
        nodes=BOTH,
    ),
    on.wait(
        "Ready is from before the last edit",
        "NotReconciled",
        c.put(*CONFIG, "metadata.generation", 2),
        c.touch(*CONFIG),
        nodes=BOTH,
    ),
    on.fault(
        "Git has a new driver that was never synced",
        "NotApplied",
        c.edit_git(*CONFIG, "spec.driver.version", "7.1"),
        nodes=BOTH,
    ),
    on.fault(
        "The driver does not build",
        "BuildFailed",
        _image_state("NeedsBuilding"),
        c.store(manifest("ModuleBuildSignConfig", "cards", AMD, status=FAILED_BUILD)),
        nodes=BOTH,
        says=KERNEL,
    ),
    on.wait(
        "The driver is being built",
        "ImageBuilding",
        _image_state("NeedsBuilding"),
        c.touch("ModuleImagesConfig"),
        nodes=BOTH,
    ),
    on.fault(
        "The prebuilt image is not there", "ImageMissing", _image_state("DoesNotExist"), nodes=BOTH
    ),
    on.fault(
        "The operator has no image for the node's new kernel", "NotReconciled", ONLY_ON_NEW_KERNEL
    ),
    on.fault(
        "KMM missed a reboot, and its label stays",
        "ModuleNotLoaded",
        c.rebooted(),
        says="earlier boot",
    ),
    on.wait(
        "The node has just rebooted",
        "ModuleNotLoaded",
        c.rebooted(JUST_NOW),
        c.advertise("amd.com/gpu", 0),
    ),
    on.unknown("KMM is too old to record a boot", "BootUnproved", c.loaded({"bootId": None})),
    on.fault(
        "The load fails, and the old entry stays",
        "PodCrashing",
        c.rebooted(JUST_NOW),
        c.worker("kmm-worker-gpu-1-cards", AMD, "CrashLoopBackOff"),
    ),
    on.fault(
        "The module was removed by hand",
        "ModuleNotInKernel",
        c.kernel_modules(amdgpu=False, amdkcl=False),
    ),
    on.unknown(
        "The inbox amdgpu loaded first", "InboxDriverSuspected", c.kernel_modules(amdkcl=False)
    ),
    on.wait(
        "A new node has the inbox amdgpu until it reboots into the blacklist",
        "ConfigUpdating",
        c.booted(host_spec((), {})),
        c.annotate(desiredConfig="rendered-gpu-1", state="Working"),
        c.cordon(JUST_NOW),
        c.kernel_modules(amdkcl=False),
    ),
    on.fault(
        "The module lacks Git's parameters",
        "ModuleNotLoaded",
        c.commit(*CONFIG, "spec.driver.kernelModuleConfig.parameters", ["a=1"]),
        nodes=BOTH,
    ),
    on.fault(
        "The module has a parameter that Git has dropped",
        "ModuleNotLoaded",
        c.loaded({"config": {"modprobe": {"parameters": ["a=1"]}}}, "spec", "status"),
        says="a=1",
    ),
    on.fine(
        "The operator gives amdgpu a parameter of its own on a guest",
        c.loaded(
            {"config": {"modprobe": {"parameters": ["ip_block_mask=0x7f"]}}}, "spec", "status"
        ),
    ),
    on.fault(
        "A new version never reaches the node",
        "DriverOutdated",
        *BEHIND,
        says="oc label node gpu-1",
    ),
    on.wait(
        "The node waits its turn for a new driver",
        "DriverUpgrading",
        *BEHIND,
        AUTOMATIC,
        c.touch("NodeModulesConfig", "gpu-0"),
    ),
    on.wait(
        "The operator drains the node for a driver",
        "OperatorAtWork",
        *BEHIND,
        AUTOMATIC,
        c.touch(*CONFIG),
        c.taint("amd-gpu-driver-upgrade"),
    ),
    on.fault("The driver upgrade timed out", "UpgradeFailed", _upgrade("Upgrade-Timed-Out")),
    on.fault(
        "A taint takes KMM's label, and the plugin with it",
        "TaintNotTolerated",
        c.taint("team"),
        c.label(AMD_READY, None),
        c.delete("Pod", f"{PLUGIN}-gpu-1"),
        cause="TolerationMissing",
    ),
    on.fault(
        "The exporter marks a GPU unhealthy",
        "GpuUnhealthy",
        c.label("metricsexporter.amd.com.gpu.2.state", "unhealthy"),
    ),
    inbox.fault(
        "The inbox driver is blacklisted", "HostSettingWrong", c.booted(host_spec((), BLACKLIST))
    ),
    inbox.fault(
        "The inbox driver is not loaded",
        "ModuleNotInKernel",
        c.kernel_modules(amdgpu=False),
        cause="AmdDriverNotInstalled",
    ),
    split.fault(
        "Nobody has tainted the node for partitioning",
        "PartitionNeedsTaint",
        c.label(SPLIT_STATE, None),
    ),
    split.wait(
        "The node is being partitioned",
        "LayoutPending",
        c.label(SPLIT_STATE, None),
        c.taint("amd-dcm", "NoExecute", timeAdded=JUST_NOW),
    ),
    split.fault("Partitioning failed", "LayoutFailed", c.label(SPLIT_STATE, "failure")),
    split.fault(
        "The partition taint was left on", "PartitionTaintLeft", c.taint("amd-dcm", "NoExecute")
    ),
    split.fault(
        "Success belongs to the previous partition",
        "CountMismatch",
        c.advertise("amd.com/gpu", 1),
        cause="PluginCountsOldPartition",
    ),
    module.fault("A plain Module was loaded in an earlier boot", "ModuleNotLoaded", c.rebooted()),
    module.fault(
        "The Module has no mapping for a new kernel", "NoKernelMapping", ONLY_ON_NEW_KERNEL
    ),
    module.fault(
        "The node has lost the Module's label", "LabelMissing", c.label("example.com/kmod", None)
    ),
    module.fault(
        "The node runs the Module's previous image",
        "ModuleNotLoaded",
        c.loaded({"config": {"containerImage": "quay.io/a/old:1"}}),
    ),
    module.fault(
        "A versioned Module has no version label",
        "DriverOutdated",
        c.commit("Module", "", "spec.moduleLoader.container.version", "2"),
        c.put("NodeModulesConfig", "gpu-1", "spec.modules", []),
        c.put("NodeModulesConfig", "gpu-1", "status.modules", []),
    ),
    module.fault(
        "The worker cannot pull the image",
        "ImagePullFailed",
        c.put("NodeModulesConfig", "gpu-1", "status.modules", []),
        c.worker("kmm-worker-gpu-1-simple", "drivers", "ErrImagePull"),
    ),
    module.fault(
        "KMM unloads the module under a taint",
        "TaintNotTolerated",
        c.taint("team"),
        c.delete("NodeModulesConfig", "gpu-1"),
        cause="TolerationMissing",
    ),
    on.fine(
        "A manual rollout leaves a node on the previous driver",
        *BEHIND,
        c.group(rollout="manual"),
        warning="PreviousDriver",
        says="oc label node gpu-1",
    ),
    on.fine("An upgrade status reads Not-Started", _upgrade("Upgrade-Not-Started")),
    on.fine("Another team has a Module on the node", _foreign_module),
    on.fine(
        "The labeller has set no labels",
        c.label("amd.com/gpu.device-id", None),
        warning="LabellerLabelsMissing",
    ),
    on.fine("The labeller is down", c.unready("cards-node-labeller"), warning="SideOperandDown"),
    on.fine(
        "NFD's worker is down, and its last report is stale",
        c.unready("nfd-worker"),
        c.kernel_modules(amdgpu=False),
        warning="DiscoveryDown",
    ),
    module.fault(
        "The module was loaded without Git's firmware",
        "ModuleNotLoaded",
        c.commit("Module", "", "spec.moduleLoader.container.modprobe.firmwarePath", "/firmware"),
        nodes=BOTH,
    ),
    on.wait(
        "KMM's worker is loading the module",
        "ModuleNotLoaded",
        c.put("NodeModulesConfig", "gpu-1", "status.modules", []),
        c.store(manifest("Pod", "kmm-worker-gpu-1-cards", AMD), at=JUST_NOW),
    ),
    inbox.fault(
        "The DeviceConfig omits its plugin, and the operator runs none",
        "PluginNotConfigured",
        NO_PLUGIN_STATED,
        c.delete("DaemonSet", PLUGIN),
        nodes=BOTH,
    ),
    inbox.fine(
        "The DeviceConfig omits its plugin, and an older operator runs one", NO_PLUGIN_STATED
    ),
    inbox.fine(
        "Another team's Module is in KMM's namespace, and was not collected",
        c.label("kmm.node.kubernetes.io/openshift-kmm.lustre.ready", ""),
        c.uncollected("Module"),
    ),
]
