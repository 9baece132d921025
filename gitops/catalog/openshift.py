"""Names that OpenShift itself defines: machine configs, node roles and the internal registry."""

import re

_MCO = "machineconfiguration.openshift.io/"
ROLE_LABEL = _MCO + "role"
CURRENT_CONFIG = _MCO + "currentConfig"
DESIRED_CONFIG = _MCO + "desiredConfig"
CURRENT_IMAGE = _MCO + "currentImage"
DESIRED_IMAGE = _MCO + "desiredImage"
#: On a MachineOSConfig.
REBUILD = _MCO + "rebuild"
CONFIG_STATE = _MCO + "state"
CONFIG_REASON = _MCO + "reason"

MASTER_POOL = "master"
WORKER_POOL = "worker"
BUILT_IN_POOLS = (MASTER_POOL, WORKER_POOL)
NODE_ROLE_PREFIX = "node-role.kubernetes.io/"
WORKER_LABEL = NODE_ROLE_PREFIX + WORKER_POOL
#: A node with one of these stays in `master`, whatever pool selects it.
CONTROL_PLANE_LABELS = (NODE_ROLE_PREFIX + MASTER_POOL, NODE_ROLE_PREFIX + "control-plane")
MAX_LABEL_VALUE = 63
HOSTNAME_LABEL = "kubernetes.io/hostname"
ARCHITECTURE_LABEL = "kubernetes.io/arch"
X86, ARM = "amd64", "arm64"
#: An Arm kernel has some of these, by the size of its ordinary pages.
HUGE_PAGE_SIZES = {X86: ("2M", "1G"), ARM: ("64K", "2M", "32M", "512M", "1G", "16G")}
#: Only the Arm kernel with pages of 64 KiB has these, and it is not the default.
SIZES_OF_64K_KERNEL = ("512M", "16G")

#: With a pool's name, the label by which a KubeletConfig is meant to choose it.
POOL_LABEL_PREFIX = "pools.operator." + _MCO
BUILT_IN_POOL_LABELS = {
    WORKER_POOL: {POOL_LABEL_PREFIX + WORKER_POOL: "", _MCO + "mco-built-in": ""},
    MASTER_POOL: {POOL_LABEL_PREFIX + MASTER_POOL: "", _MCO + "mco-built-in": ""}
    | {f"operator.{_MCO}required-for-upgrade": ""},
}
#: How the labels start by which a KubeletConfig or a PerformanceProfile usually chooses a pool.
POOL_CHOOSING_LABELS = (POOL_LABEL_PREFIX, ROLE_LABEL, "custom-kubelet")
#: Each KubeletConfig writes it whole, so on a node only one of them counts.
KUBELET_FILE = "/etc/kubernetes/kubelet.conf"

#: A change of it drains a node, unless the operator judges the edit safe.
REGISTRIES_FILE = "/etc/containers/registries.conf"
#: A change of any other file reboots a node.
FILES_WITHOUT_REBOOT = (
    REGISTRIES_FILE,
    "/etc/containers/policy.json",
    "/var/lib/kubelet/config.json",
)

READ_ONLY_PATH = re.compile(r"/(?:usr(?!/local/)|s?bin|lib|lib64|proc|sys)/")

#: By the CPU's vendor, not the GPU's.
IOMMU_ARGUMENTS = {"intel": "intel_iommu=on", "amd": "amd_iommu=on"}

INTERNAL_REGISTRY = "image-registry.openshift-image-registry.svc:5000"
REGISTRY_CONFIG_NAME = "cluster"

#: The annotations of a CSV that list its properties: as OLM writes them, and as its author did.
OPERATOR_PROPERTIES = ("operatorframework.io/properties", "olm.properties")
#: While an operator with this property is installed, OLM refuses any later minor version.
MAX_VERSION_PROPERTY = "olm.maxOpenShiftVersion"

#: The ImageStream with a tag for each CoreOS version, in which drivers are compiled.
DRIVER_TOOLKIT = "driver-toolkit"
#: The namespace of that ImageStream.
SHARED_IMAGES = "openshift"
