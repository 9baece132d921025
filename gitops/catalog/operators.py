"""The operators of the stack, as OLM knows them."""

from dataclasses import dataclass

CATALOG_NAMESPACE = "openshift-marketplace"
#: It comes with an OperatorGroup, and a second one there breaks every operator in it.
SHARED_NAMESPACE = "openshift-operators"
#: By catalog. The tag is OpenShift's version, such as `v4.20`.
INDEX_IMAGES = {
    f"{name}-operators": f"registry.redhat.io/redhat/{name}-operator-index"
    for name in ("redhat", "certified", "community")
}


@dataclass(frozen=True)
class Operator:
    #: Its name under `operators:` in a spec and in the expectations.
    key: str
    title: str
    package: str
    catalog: str
    namespace: str
    #: Whether its OperatorGroup may watch every namespace, and whether it may name one.
    all_namespaces: bool = False
    own_namespace: bool = True
    #: Frozen: another default needs an edition. `{release}` is the release that is rendered for.
    channel: str = "stable"


NFD = Operator("nfd", "Node Feature Discovery", "nfd", "redhat-operators", "openshift-nfd")
KMM = Operator(
    "kmm",
    "Kernel Module Management",
    "kernel-module-management",
    "redhat-operators",
    "openshift-kmm",
    all_namespaces=True,
    own_namespace=False,
)
AMD_GPU = Operator(
    "amdGpu",
    "AMD GPU operator",
    "amd-gpu-operator",
    "certified-operators",
    "openshift-amd-gpu",
    all_namespaces=True,
    own_namespace=False,
    channel="alpha",
)
NVIDIA_GPU = Operator(
    "nvidiaGpu",
    "NVIDIA GPU operator",
    "gpu-operator-certified",
    "certified-operators",
    "nvidia-gpu-operator",
    channel="v{release}",
)
NVIDIA_NETWORK = Operator(
    "nvidiaNetwork",
    "NVIDIA network operator",
    "nvidia-network-operator",
    "certified-operators",
    "nvidia-network-operator",
    channel="v{release}",
)
SRIOV = Operator(
    "sriov",
    "SR-IOV network operator",
    "sriov-network-operator",
    "redhat-operators",
    "openshift-sriov-network-operator",
)
VIRTUALIZATION = Operator(
    "virtualization",
    "OpenShift Virtualization",
    "kubevirt-hyperconverged",
    "redhat-operators",
    "openshift-cnv",
)

OPERATORS = (NFD, KMM, AMD_GPU, NVIDIA_GPU, NVIDIA_NETWORK, SRIOV, VIRTUALIZATION)
#: Those whose own pod selects a control plane node.
ON_CONTROL_PLANE = (SRIOV,)
BY_KEY = {operator.key: operator for operator in OPERATORS}
BY_PACKAGE = {operator.package: operator for operator in OPERATORS}
