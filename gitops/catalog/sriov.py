"""The SR-IOV network operator's labels, operands and resource names."""

RESOURCE_PREFIX = "openshift.io/"
CONFIG_NAME = "default"
#: The webhook refuses more.
MAX_MELLANOX_VFS = 128
CONFIG_DAEMON = "sriov-network-config-daemon"
DEVICE_PLUGIN = "sriov-device-plugin"

CURRENT_STATE = "sriovnetwork.openshift.io/current-state"
DESIRED_STATE = "sriovnetwork.openshift.io/desired-state"
#: On a NetworkAttachmentDefinition: the resource that its pods are given.
RESOURCE_ANNOTATION = "k8s.v1.cni.cncf.io/resourceName"
#: Moves a VF's RDMA device into its pod. Exclusive mode needs it, and in shared mode it fails.
RDMA_CNI = "rdma"
#: By a pool config's `rdmaMode`, which is the one way to keep them on a node with the daemon.
RDMA_ARGUMENTS = {"shared": "ib_core.netns_mode=1", "exclusive": "ib_core.netns_mode=0"}


def strips(kernel_argument: str) -> bool:
    """Whether the daemon removes it from a node, which it then reboots."""
    return kernel_argument in RDMA_ARGUMENTS.values()


#: What a node state says of a port with no carrier. Its daemon looks twice a minute.
NO_LINK_SPEED = "-1 Mb/s"
