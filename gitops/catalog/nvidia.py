"""The NVIDIA GPU operator's labels, operands and resource names."""

import re

from gitops.catalog import nfd

VENDOR_ID = "10de"
RESOURCE_PREFIX = "nvidia.com/"
GPU_RESOURCE = RESOURCE_PREFIX + "gpu"
MIG_RESOURCE_PREFIX = RESOURCE_PREFIX + "mig-"
#: Added to a time-sliced resource's name under `renameByDefault`.
SHARED_SUFFIX = ".shared"
#: VGA and 3D controllers, which leaves out the cards' audio functions and NVSwitches.
PCI_CLASSES = ("0300", "0302")
DRIVER_MODULE = "nvidia"
PEERMEM_MODULE = "nvidia_peermem"
INBOX_MODULE = "nouveau"
#: Every operand tolerates it, until a ClusterPolicy gives tolerations of its own.
DEFAULT_TAINT = GPU_RESOURCE + ":NoSchedule"
#: The only NFD labels by which the operator recognises a GPU node.
NFD_LABELS = tuple(nfd.pci_label(prefix + VENDOR_ID) for prefix in ("", "0302_", "0300_"))

PRESENT_LABEL = "nvidia.com/gpu.present"
DEPLOY_LABEL_PREFIX = "nvidia.com/gpu.deploy."
OPERANDS_LABEL = DEPLOY_LABEL_PREFIX + "operands"
UPGRADE_STATE_LABEL = "nvidia.com/gpu-driver-upgrade-state"
#: The name of the NVIDIADriver that may run on the node.
DRIVER_OWNER_LABEL = "nvidia.com/gpu-operator.driver.owner"
PLUGIN_CONFIG_LABEL = "nvidia.com/device-plugin.config"
MIG_CAPABLE_LABEL = "nvidia.com/mig.capable"
MIG_CONFIG_LABEL = "nvidia.com/mig.config"
MIG_STATE_LABEL = MIG_CONFIG_LABEL + ".state"
#: The ConfigMap that the operator makes itself.
STOCK_MIG_LAYOUTS = "default-mig-parted-config"
MIG_DISABLED = "all-disabled"
PRODUCT_LABEL = "nvidia.com/gpu.product"
DRIVER_VERSION_LABEL = "nvidia.com/cuda.driver-version.full"
COUNT_LABEL = "nvidia.com/gpu.count"
REPLICAS_LABEL = "nvidia.com/gpu.replicas"
#: Feature discovery sets it where the plugin's config says MPS. The control daemon selects on it.
MPS_LABEL = "nvidia.com/mps.capable"
#: The keys under `sharing` in the plugin's config, which are also a group's words for them.
TIME_SLICING, MPS = "timeSlicing", "mps"

WORKLOAD_LABEL = "nvidia.com/gpu.workload.config"
CONTAINER = "container"
VM_PASSTHROUGH = "vm-passthrough"
VM_VGPU = "vm-vgpu"
VGPU_CONFIG_LABEL = "nvidia.com/vgpu.config"
VGPU_STATE_LABEL = VGPU_CONFIG_LABEL + ".state"
#: The ConfigMap that the operator makes itself.
STOCK_VGPU_CONFIGS = "default-vgpu-devices-config"
#: The `driverType` of an NVIDIADriver that runs the vGPU manager.
VGPU_DRIVER_TYPE = "vgpu-host-manager"
VGPU_MODULE = "nvidia_vgpu_vfio"
VGPU_MANAGER_COMPONENT = {"app.kubernetes.io/component": "nvidia-vgpu-host-manager"}
VGPU_MANAGER_CONTAINER = "nvidia-vgpu-manager-ctr"

DRIVER_COMPONENT = {"app.kubernetes.io/component": "nvidia-driver"}
DRIVER_CONTAINER = "nvidia-driver-ctr"
PEERMEM_CONTAINER = "nvidia-peermem-ctr"
GDS_CONTAINER = "nvidia-fs-ctr"
GDRCOPY_CONTAINER = "nvidia-gdrcopy-ctr"

#: Keys of a ClusterPolicy's spec. These are on unless it says otherwise.
CONTAINER_OPERANDS = ("toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager")
#: These are off by default, and run only with `sandboxWorkloads`.
SANDBOX_OPERANDS = (
    "vfioManager",
    "sandboxDevicePlugin",
    "kataSandboxDevicePlugin",
    "vgpuManager",
    "vgpuDeviceManager",
)
#: The key of a ConfigMap from which the driver reads its module's parameters.
PARAMETERS_KEY = "nvidia.conf"
#: The key from which the MIG manager and the vGPU device manager each read their layouts.
LAYOUTS_KEY = "config.yaml"
#: Where the MIG manager's document holds them, by name.
MIG_LAYOUTS = "mig-configs"

TOOLKIT = "nvidia-container-toolkit-daemonset"
DEVICE_PLUGIN = "nvidia-device-plugin-daemonset"
MPS_DAEMON = "nvidia-device-plugin-mps-control-daemon"
VALIDATOR = "nvidia-operator-validator"
FEATURE_DISCOVERY = "gpu-feature-discovery"
DCGM = "nvidia-dcgm"
DCGM_EXPORTER = "nvidia-dcgm-exporter"
MIG_MANAGER = "nvidia-mig-manager"
VFIO_MANAGER = "nvidia-vfio-manager"
SANDBOX_VALIDATOR = "nvidia-sandbox-validator"
SANDBOX_PLUGIN = "nvidia-sandbox-device-plugin-daemonset"
VGPU_DEVICE_MANAGER = "nvidia-vgpu-device-manager"
KATA_PLUGIN = "nvidia-kata-sandbox-device-plugin-daemonset"
#: The only name that a GPUCluster may have.
GPU_CLUSTER_NAME = "gpu-cluster"
DRA_DRIVER = "gpu.nvidia.com"
COMPUTE_DOMAIN_DRIVER = "compute-domain.nvidia.com"
DRA_PLUGIN = "nvidia-dra-driver-kubelet-plugin"
DRA_CONTROLLER = "nvidia-dra-driver-controller"
DRA_VALIDATOR = "nvidia-dra-validator"
DRA_DCGM = "nvidia-dcgm-dra"
DRA_DCGM_EXPORTER = "nvidia-dcgm-exporter-dra"
DRA_CLIENTS = (DRA_VALIDATOR, DRA_DCGM, DRA_DCGM_EXPORTER)
DRA_PLUGIN_LABEL = DEPLOY_LABEL_PREFIX + "dra-driver"
#: Those of the operands that hold a claim, which cannot end without the plugin.
DRA_CLIENT_LABELS = tuple(
    DEPLOY_LABEL_PREFIX + name for name in ("dra-validator", "dcgm-dra", "dcgm-exporter-dra")
)
DRA_LEAST_BRANCH = 580
#: The feature gate under which the plugin taints a GPU that fails.
DRA_HEALTH_GATE = "NVMLDeviceHealthCheck"
#: The plugin does not start with both of a pair.
DRA_RIVAL_GATES = (
    *(("DynamicMIG", other) for other in ("PassthroughSupport", DRA_HEALTH_GATE, "MPSSupport")),
    ("PassthroughSupport", DRA_HEALTH_GATE),
)
#: Nor with the first of a pair, and not the second.
DRA_DEPENDENT_GATES = (
    ("ComputeDomainCliques", "IMEXDaemonsWithDNSNames"),
    ("DeviceMetadata", "PassthroughSupport"),
)
DRA_DEFAULT_GATES = ("ComputeDomainCliques", "IMEXDaemonsWithDNSNames")
KUBELET_ROOT = "/var/lib/kubelet"
MULTI_NODE_NVLINK_CARDS = ("GB200", "GB300")

# NVIDIA's network operator advertises NICs under the same prefix, by names that the site chooses.
_NIC_NAME = re.compile(r"rdma|roce|host_?dev|sriov|ml[n]?x|mellanox|nic|rail|net|(\b|_)(ib|sf|vf)")
DRIVER_LABEL = DEPLOY_LABEL_PREFIX + "driver"
#: The driver's own pod gives that label this value and leaves, if it finds a driver on the host.
PREINSTALLED = "pre-installed"


def split_product(product: str) -> tuple[str, str]:
    """The card and the MIG profile in a product label, such as `A100-MIG-1g.5gb-SHARED`."""
    card, _, profile = product.removesuffix("-SHARED").partition("-MIG-")
    return card, profile


def mig_resource(profile: str) -> str:
    return MIG_RESOURCE_PREFIX + profile.replace("+", ".")


def is_gpu_resource(resource: str) -> bool:
    return resource.startswith(RESOURCE_PREFIX) and not _NIC_NAME.search(resource)


def is_container_resource(resource: str) -> bool:
    is_whole = resource.removesuffix(SHARED_SUFFIX) == GPU_RESOURCE
    return is_whole or resource.startswith(MIG_RESOURCE_PREFIX)


def is_for_pods(resource: str) -> bool:
    return resource == DRA_DRIVER or is_container_resource(resource)
