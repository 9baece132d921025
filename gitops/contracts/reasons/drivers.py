"""Reasons about driver images, kernel modules and upgrades."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import blind_spot, failure, symptom, unknown, wait, warning

_NODE_MODULES = "oc get nodemodulesconfig {node} -o yaml"

NO_KERNEL_MAPPING = failure(
    "NoKernelMapping",
    "The Module names no image for the kernel that the node runs.",
    "Add a kernel mapping for this kernel to the Module in Git",
)
IMAGE_BUILDING = wait(
    "ImageBuilding",
    "KMM is looking for, building or signing the driver image for the node's kernel.",
    "oc -n {namespace} get builds,pods",
    Step.BUILD,
    "the last change of KMM's list of images, or the node becoming Ready",
)
BUILD_FAILED = failure(
    "BuildFailed",
    "The driver image could not be built or signed. The cause is in the build's log.",
    "oc -n {namespace} get builds",
)
IMAGE_WRITTEN_OFF = failure(
    "ImageWrittenOff",
    "When one build fails, KMM marks every image of that kernel as failed, and loads none of them "
    "again. A revert does not clear that.",
    "oc -n {namespace} delete moduleimagesconfig {name} && for mark in retry=1 retry-; do "
    "oc -n {namespace} annotate modules.kmm.sigs.x-k8s.io {name} $mark; done",
)
IMAGE_MISSING = failure(
    "ImageMissing",
    "The driver image for the node's kernel is not in its registry, and nothing builds it.",
    "oc image info {image}",
)
MODULE_NOT_LOADED = wait(
    "ModuleNotLoaded",
    "KMM has not loaded the module in this boot, whatever its ready label says.",
    _NODE_MODULES,
    Step.POD,
    "the node becoming Ready, its worker pod, or, for a new load, KMM's last order for the node",
)
MODULE_GONE = wait(
    "ModuleNotInKernel",
    "NFD does not list a module that should be loaded: it was removed, or never came up.",
    "oc debug node/{node} -- chroot /host lsmod",
    Step.SETTLE,
    "the load that KMM recorded, or the driver's pod or the node becoming Ready",
)
BOOT_UNPROVED = unknown(
    "BootUnproved",
    "KMM before 2.4 does not record the boot in which it loaded a module.",
    "Upgrade Kernel Module Management to 2.4 or later",
)
INBOX_DRIVER_SUSPECTED = unknown(
    "InboxDriverSuspected",
    "amdgpu is loaded without amdkcl, so it may be the kernel's own and not the one from Git.",
    "oc debug node/{node} -- chroot /host cat /sys/module/amdgpu/version",
)
DRIVER_UPGRADING = wait(
    "DriverUpgrading",
    "The node is in a driver upgrade, or waits its turn in one.",
    "oc -n {namespace} get pods -o wide",
    Step.REBOOT,
    "the change of driver, or the last node to finish",
)
DRIVER_OUTDATED = failure(
    "DriverOutdated",
    "The node runs another driver than Git's, and no upgrade policy will replace it.",
    "Drain the node, then run the command in the message",
    "Drain the node, then run the command in the message; or set gpu.driver.rollout in the spec",
)
UPGRADE_FAILED = failure(
    "UpgradeFailed",
    "The operator gave up on the node's driver upgrade, and tries again only when told to. "
    "NVIDIA's gives up on a GPU pod with an emptyDir, unless deleteEmptyDir is set.",
    "Mend the cause in the node's events, then: oc label node {node} --overwrite {retry}",
)
REBOOT_BLOCKED = failure(
    "RebootBlocked",
    "The pod with which AMD's operator reboots a node tolerates none of its other taints. After "
    "ten minutes the operator calls the upgrade complete, with no reboot.",
    "Drain and reboot the node yourself",
)
PARAMETERS_NOT_LOADED = failure(
    "ParametersNotLoaded",
    "The ConfigMap of the driver's parameters was written after the driver was loaded. NVIDIA's "
    "operator notices only a new name, and keeps the module when its pod is deleted.",
    "Drain and reboot the node; or give the ConfigMap a new name",
    "Drain and reboot the node; or give the ConfigMap a new name, as defaults: 2 does",
)
DRIVER_UNOWNED = wait(
    "DriverOwnerMissing",
    "The operator has not labelled the node with its NVIDIADriver. From 26.7 it does not look "
    "again at a node that had none, until it restarts.",
    "oc -n {namespace} delete pod -l app=gpu-operator",
    Step.SETTLE,
    "the node becoming Ready, or the last change of NFD's rules or of the NVIDIADriver",
)
UPGRADE_QUEUED = warning(
    "UpgradeQueued",
    "The node runs Git's driver, and is still in the queue of an upgrade that was reverted. The "
    "operator cordons it when its turn comes.",
    "oc label node {node} --overwrite {done}",
)
IMAGE_OUTDATED = failure(
    "ImageOutdated",
    "The driver image was built with another Dockerfile or signing key than Git's, and KMM builds "
    "only an image that is missing.",
    "Give the image another name in Git, or the driver another version",
)
UNLOAD_PENDING = warning(
    "UnloadPending",
    "KMM still tries to unload a module that is in use, and will once the workload ends.",
    "oc -n {namespace} delete pod {pod}",
)
NO_DRIVER_SELECTS = symptom(
    "NoDriverSelectsNode",
    "Drivers come from NVIDIADriver objects, and none selects this GPU node.",
    "oc get nvidiadrivers.nvidia.com -o yaml",
)
PREVIOUS_DRIVER = warning(
    "PreviousDriver",
    "Under a manual rollout, a working node still runs the previous driver.",
    "Drain the node, then run the command in the message",
)
IMAGE_RECORD = blind_spot(
    "ImageRecord",
    "KMM remembers that an image exists. A registry wiped since then shows only at the next boot.",
    "Give the internal registry persistent storage",
)
HOST_DRIVER = blind_spot(
    "HostDriver",
    "The driver comes with the host, and the API does not show its version.",
    "Run modinfo on the node",
)
