"""The NVIDIA network operator's labels, operands and resource names."""

import re

from gitops.catalog import nfd

VENDOR_ID = "15b3"
NFD_LABEL = nfd.pci_label(VENDOR_ID)
#: Ethernet and InfiniBand controllers.
PCI_CLASSES = ("0200", "0207")
#: Intel's RDMA driver holds ib_core, so that DOCA cannot replace it.
CONFLICTING_MODULE = "irdma"
#: Only the out-of-tree drivers bring this module.
DOCA_MODULE = "mlx_compat"
#: The operator ignores a NicClusterPolicy of any other name.
POLICY_NAME = "nic-cluster-policy"

SHARED_PREFIX = "rdma"
HOST_DEVICE_PREFIX = "nvidia.com"
DRIVER_WAIT_LABEL = "network.nvidia.com/operator.mofed.wait"
UPGRADE_STATE_LABEL = "nvidia.com/ofed-driver-upgrade-state"

DRIVER_COMPONENT = {"nvidia.com/ofed-driver": ""}
DRIVER_CONTAINER = "mofed-container"
SHARED_PLUGIN = "rdma-shared-dp-ds"
HOST_DEVICE_PLUGIN = "network-operator-sriov-device-plugin"
IPOIB_CNI = "kube-ipoib-cni-ds"
IPAM_NODE = "nv-ipam-node"


def drops_ethernet_ports(shared_plugin_tag: str) -> bool:
    """Before v1.5.2 the plugin wants an `issm` device, which kernels no longer give Ethernet."""
    match = re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})", shared_plugin_tag)
    return match is not None and tuple(map(int, match.groups())) < (1, 5, 2)
