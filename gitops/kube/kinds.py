"""The kinds that we render or read, with fixed plurals so that none needs discovery."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    group: str
    version: str
    name: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def is_built_in(self) -> bool:
        """Whether its group is one of Kubernetes' own."""
        return "." not in self.group or self.group.endswith(".k8s.io")

    @property
    def resource(self) -> str:
        """The unambiguous name that kubectl takes, such as `daemonsets.apps`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


KNOWN: dict[tuple[str, str], Kind] = {}


def split_api_version(api_version: str) -> tuple[str, str]:
    group, _, version = api_version.rpartition("/")
    return group, version


def conventional_plural(name: str) -> str:
    word = name.lower()
    if word.endswith(("s", "x", "ch", "sh")):
        return word + "es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + "s"


def _known(api_version: str, name: str, *, namespaced: bool = True, plural: str = "") -> Kind:
    group, version = split_api_version(api_version)
    kind = Kind(group, version, name, plural or conventional_plural(name), namespaced)
    KNOWN[group, name] = kind
    return kind


def _global(api_version: str, name: str, plural: str = "") -> Kind:
    return _known(api_version, name, namespaced=False, plural=plural)


CONFIG_MAP = _known("v1", "ConfigMap")
ENDPOINTS = _known("v1", "Endpoints", plural="endpoints")
EVENT = _known("v1", "Event")
NAMESPACE = _global("v1", "Namespace")
NODE = _global("v1", "Node")
POD = _known("v1", "Pod")
SECRET = _known("v1", "Secret")
SERVICE = _known("v1", "Service")
SERVICE_ACCOUNT = _known("v1", "ServiceAccount")

CONTROLLER_REVISION = _known("apps/v1", "ControllerRevision")
DAEMON_SET = _known("apps/v1", "DaemonSet")
DEPLOYMENT = _known("apps/v1", "Deployment")
LEASE = _known("coordination.k8s.io/v1", "Lease")
CUSTOM_RESOURCE_DEFINITION = _global("apiextensions.k8s.io/v1", "CustomResourceDefinition")

DEVICE_CLASS = _global("resource.k8s.io/v1", "DeviceClass")
DEVICE_TAINT_RULE = _global("resource.k8s.io/v1alpha3", "DeviceTaintRule")
RESOURCE_CLAIM = _known("resource.k8s.io/v1", "ResourceClaim")
RESOURCE_SLICE = _global("resource.k8s.io/v1", "ResourceSlice")

_RBAC = "rbac.authorization.k8s.io/v1"
CLUSTER_ROLE = _global(_RBAC, "ClusterRole")
CLUSTER_ROLE_BINDING = _global(_RBAC, "ClusterRoleBinding")
ROLE = _known(_RBAC, "Role")
ROLE_BINDING = _known(_RBAC, "RoleBinding")

BUILD = _known("build.openshift.io/v1", "Build")
BUILD_CONFIG = _known("build.openshift.io/v1", "BuildConfig")
IMAGE_STREAM = _known("image.openshift.io/v1", "ImageStream")
CLUSTER_OPERATOR = _global("config.openshift.io/v1", "ClusterOperator")
CLUSTER_VERSION = _global("config.openshift.io/v1", "ClusterVersion")
CONTAINER_RUNTIME_CONFIG = _global("machineconfiguration.openshift.io/v1", "ContainerRuntimeConfig")
KUBELET_CONFIG = _global("machineconfiguration.openshift.io/v1", "KubeletConfig")
MACHINE_CONFIGURATION = _global("operator.openshift.io/v1", "MachineConfiguration")
PERFORMANCE_PROFILE = _global("performance.openshift.io/v2", "PerformanceProfile")
MACHINE_CONFIG = _global("machineconfiguration.openshift.io/v1", "MachineConfig")
MACHINE_CONFIG_POOL = _global("machineconfiguration.openshift.io/v1", "MachineConfigPool")
MACHINE_OS_CONFIG = _global("machineconfiguration.openshift.io/v1", "MachineOSConfig")
REGISTRY_CONFIG = _global("imageregistry.operator.openshift.io/v1", "Config")
SCC = _global(
    "security.openshift.io/v1", "SecurityContextConstraints", "securitycontextconstraints"
)

CATALOG_SOURCE = _known("operators.coreos.com/v1alpha1", "CatalogSource")
CSV = _known("operators.coreos.com/v1alpha1", "ClusterServiceVersion")
INSTALL_PLAN = _known("operators.coreos.com/v1alpha1", "InstallPlan")
OPERATOR_GROUP = _known("operators.coreos.com/v1", "OperatorGroup")
SUBSCRIPTION = _known("operators.coreos.com/v1alpha1", "Subscription")

NODE_FEATURE_DISCOVERY = _known("nfd.openshift.io/v1", "NodeFeatureDiscovery")
NODE_FEATURE = _known("nfd.openshift.io/v1alpha1", "NodeFeature")
NODE_FEATURE_RULE = _known("nfd.openshift.io/v1alpha1", "NodeFeatureRule")
UPSTREAM_NODE_FEATURE = _known("nfd.k8s-sigs.io/v1alpha1", "NodeFeature")
UPSTREAM_NODE_FEATURE_RULE = _known("nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule")

_KMM = "kmm.sigs.x-k8s.io/v1beta1"
MODULE = _known(_KMM, "Module")
MODULE_BUILD_SIGN_CONFIG = _known(_KMM, "ModuleBuildSignConfig")
MODULE_IMAGES_CONFIG = _known(_KMM, "ModuleImagesConfig")
NODE_MODULES_CONFIG = _global(_KMM, "NodeModulesConfig")

DEVICE_CONFIG = _known("amd.com/v1alpha1", "DeviceConfig")
NETWORK_CONFIG = _known("amd.com/v1alpha1", "NetworkConfig")
CLUSTER_POLICY = _global("nvidia.com/v1", "ClusterPolicy")
COMPUTE_DOMAIN = _known("resource.nvidia.com/v1beta1", "ComputeDomain")
GPU_CLUSTER = _global("nvidia.com/v1alpha1", "GPUCluster")
NVIDIA_DRIVER = _global("nvidia.com/v1alpha1", "NVIDIADriver")

NIC_CLUSTER_POLICY = _global("mellanox.com/v1alpha1", "NicClusterPolicy")
HOST_DEVICE_NETWORK = _global("mellanox.com/v1alpha1", "HostDeviceNetwork")
IPOIB_NETWORK = _global("mellanox.com/v1alpha1", "IPoIBNetwork")
MACVLAN_NETWORK = _global("mellanox.com/v1alpha1", "MacvlanNetwork")
IP_POOL = _known("nv-ipam.nvidia.com/v1alpha1", "IPPool")
NETWORK_ATTACHMENT = _known(
    "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", plural="network-attachment-definitions"
)

_SRIOV = "sriovnetwork.openshift.io/v1"
SRIOV_IB_NETWORK = _known(_SRIOV, "SriovIBNetwork")
SRIOV_NETWORK = _known(_SRIOV, "SriovNetwork")
SRIOV_NODE_POLICY = _known(_SRIOV, "SriovNetworkNodePolicy")
SRIOV_NODE_STATE = _known(_SRIOV, "SriovNetworkNodeState")
SRIOV_OPERATOR_CONFIG = _known(_SRIOV, "SriovOperatorConfig")
SRIOV_POOL_CONFIG = _known(_SRIOV, "SriovNetworkPoolConfig")

HYPER_CONVERGED = _known("hco.kubevirt.io/v1beta1", "HyperConverged")
KUBEVIRT = _known("kubevirt.io/v1", "KubeVirt")

PROMETHEUS_RULE = _known("monitoring.coreos.com/v1", "PrometheusRule")
SERVICE_MONITOR = _known("monitoring.coreos.com/v1", "ServiceMonitor")
