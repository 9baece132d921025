"""The labels, modules and resource names of AMD's network operator."""

from gitops.catalog import nfd

#: The plugin's names for whole NICs, and for the VFs that a VM is given.
NIC, VIRTUAL_NIC = "amd.com/nic", "amd.com/vnic"
MODULES = ("ionic_rdma", "ionic")
NIC_LABEL = nfd.LABEL_PREFIX + "amd-nic"
VIRTUAL_LABEL = nfd.LABEL_PREFIX + "amd-vnic"
NFD_LABELS = {NIC_LABEL, VIRTUAL_LABEL}
