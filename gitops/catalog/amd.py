"""The AMD GPU operator's labels, operands and resource names."""

import re

from gitops.catalog import nfd
from gitops.catalog.modes import Mode

VENDOR_ID = "1002"
RESOURCE_PREFIX = "amd.com/"
GPU_RESOURCE = RESOURCE_PREFIX + "gpu"
DRA_DRIVER = "gpu.amd.com"
#: VGA and other display controllers, and accelerators.
PCI_CLASSES = ("0300", "0380", "1200")
GPU_LABEL = nfd.LABEL_PREFIX + "amd-gpu"
VF_LABEL = nfd.LABEL_PREFIX + "amd-vgpu"

#: The kernel module that the operator's own Module loads, by driver type.
DRIVER_MODULES: dict[str, str] = {Mode.CONTAINER: "amdgpu", Mode.VF_PASSTHROUGH: "gim"}
#: Comes with the out-of-tree amdgpu and never with the inbox one.
OUT_OF_TREE_MODULE = "amdkcl"
#: Ends each of GIM's versions, such as 8.1.0.K, and none of amdgpu's.
GIM_VERSION_SUFFIX = ".K"
#: What the operator loads when a DeviceConfig gives no version, even for GIM.
FALLBACK_DRIVER_VERSION = "6.2.2"
#: Older operators take this file for their own, and delete it.
RESERVED_BLACKLIST_PATH = "/etc/modprobe.d/blacklist-amdgpu.conf"

# Each DaemonSet is named after its DeviceConfig, with one of these suffixes.
DEVICE_PLUGIN = "device-plugin"
NODE_LABELLER = "node-labeller"
DRA_PLUGIN = "dra-driver"
METRICS_EXPORTER = "metrics-exporter"
CONFIG_MANAGER = "device-config-manager"

NAMING_ARGUMENT = "resource_naming_strategy"
DEVICE_ID_LABELS = ("amd.com/gpu.device-id", "beta.amd.com/gpu.device-id")
PARTITION_LABEL = "dcm.amd.com/gpu-config-profile"
PARTITION_STATE_LABEL = PARTITION_LABEL + "-state"
PARTITION_TAINT = {"key": "amd-dcm", "value": "up", "effect": "NoExecute"}
PARTITION_CONFIG_KEY = "config.json"
#: Where that document holds the profiles, by name.
PARTITION_PROFILES = "gpu-config-profiles"
UPGRADE_TAINT_KEY = "amd-gpu-driver-upgrade"
HEALTH_LABEL_PREFIX = "metricsexporter.amd.com.gpu."
OPERATOR_LABEL_PREFIX = "gpu.operator.amd.com/"
VFIO_READY_SUFFIX = ".vfio.ready"
#: The driver for containers, which is also the kernel's own.
GPU_MODULE = DRIVER_MODULES[Mode.CONTAINER]
# AMD's network operator advertises `amd.com/nic` and `amd.com/vnic` beside these.
_GPU_RESOURCES = re.compile(re.escape(RESOURCE_PREFIX) + r"(gpu.*|[a-z]px_nps\d+)")


def driver_type_label(namespace: str, config: str) -> str:
    return f"{OPERATOR_LABEL_PREFIX}{namespace}.{config}.driver"


def vfio_ready_label(namespace: str, config: str) -> str:
    return f"{OPERATOR_LABEL_PREFIX}{namespace}.{config}{VFIO_READY_SUFFIX}"


def owner_of_label(label: str) -> tuple[str, str] | None:
    """The namespace and name of the DeviceConfig that a vfio ready label speaks of."""
    if not (label.startswith(OPERATOR_LABEL_PREFIX) and label.endswith(VFIO_READY_SUFFIX)):
        return None
    owner = label.removeprefix(OPERATOR_LABEL_PREFIX).removesuffix(VFIO_READY_SUFFIX)
    namespace, _, name = owner.partition(".")
    return namespace, name


def vfio_worker_pod(config: str, node: str) -> str:
    return f"worker-{config}-{node}"


def resource_name(driver_type: str, naming: str = "", partition: str = "") -> str:
    """What the device plugin advertises. `partition` is such as `cpx-nps4`."""
    if (naming or ("single" if driver_type == Mode.CONTAINER else "mixed")) == "single":
        return GPU_RESOURCE
    if driver_type == Mode.CONTAINER:
        return RESOURCE_PREFIX + partition.lower().replace("-", "_") if partition else GPU_RESOURCE
    return GPU_RESOURCE + ("_vf" if driver_type == Mode.VF_PASSTHROUGH else "_pf")


# The accounts that the operator's bundle makes, in its own namespace only.
LOADER_ACCOUNT = "amd-gpu-operator-kmm-module-loader"
PLUGIN_ACCOUNT = "amd-gpu-operator-kmm-device-plugin"
LABELLER_ACCOUNT = "amd-gpu-operator-node-labeller"

#: What a build of amdgpu from source pulls.
SOURCE_IMAGE = "docker.io/rocm/amdgpu-driver"
#: GIM's parameter for the virtual functions of each card.
VF_COUNT_PARAMETER = "vf_num"
#: What the vfio worker loads vfio-pci with, unless it finds the devices bound.
VFIO_OPTION = "disable_idle_d3=1"
#: The vfio worker waits for one of these to appear, whatever `deviceIDs` says.
AWAITED_VF_IDS = ("7410", "74b5", "74b9", "7461", "73ae")


def source_tag(rhel: str, version: str) -> str:
    return f"coreos-{rhel}-{version}"


def is_gpu_resource(resource: str) -> bool:
    return _GPU_RESOURCES.fullmatch(resource) is not None
