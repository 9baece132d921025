"""The makers of GPUs, each with the names by which nodes and manifests show its cards."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gitops.catalog import amd, marks, nfd, nvidia, operators
from gitops.catalog.dra import DraDriver
from gitops.catalog.modes import Mode
from gitops.catalog.operators import Operator
from gitops.kube.selectors import Labels


@dataclass(frozen=True, eq=False)
class VendorNames:
    #: As `gpu.vendor` and a card's row give it.
    name: str
    title: str
    pci_id: str
    pci_classes: tuple[str, ...]
    #: The operator that loads its driver.
    operator: Operator
    #: What its device plugin calls a whole GPU.
    gpu_resource: str
    #: The kernel modules that drive its cards.
    kernel_modules: tuple[str, ...]
    #: Those of NFD's labels by which its operator finds a node. The first is the usual one.
    nfd_labels: tuple[str, ...]
    #: Whether its device plugin gives a name. With none, it gives only `gpu_resource`.
    plugin_names: Callable[[str], bool] | None = None
    #: Whether another name stands for one of its GPUs, as one that VMs request does.
    other_names: Callable[[str], bool] | None = None
    #: Its names for devices that go to VMs, where the mode alone decides them.
    passthrough_resources: Mapping[Mode, str] = field(default_factory=dict)
    #: Labels that its operator sets: on every node that it finds, to a card's id, and to its name.
    present_label: str = ""
    device_id_labels: tuple[str, ...] = ()
    product_label: str = ""
    #: The card's name in that label's value, which may also tell how the card is split or shared.
    card_in_product: Callable[[str], str] = str
    #: Labels by which an admin splits or shares a node's cards.
    layout_labels: tuple[str, ...] = ()
    #: An admin's other labels under its prefix. The rest come and go with its operator's pods.
    admin_labels: tuple[str, ...] = ()
    #: Words in the names and images of its device plugin.
    plugin_words: tuple[str, ...] = ()
    #: Words beside its name that mark a card as its own.
    brands: tuple[str, ...] = ()
    dra: DraDriver | None = None

    @property
    def resource_prefix(self) -> str:
        return self.gpu_resource.partition("/")[0] + "/"

    @property
    def worker_labels(self) -> dict[str, str]:
        """What NFD's worker gives a node with such a card, if its operator goes by that."""
        label = nfd.pci_label(self.pci_id)
        return {label: "true"} if label in self.nfd_labels else {}

    def is_plugin_resource(self, resource: str) -> bool:
        return self.plugin_names(resource) if self.plugin_names else resource == self.gpu_resource

    def is_gpu_resource(self, resource: str) -> bool:
        is_other = self.other_names and self.other_names(resource)
        return bool(is_other) or self.is_plugin_resource(resource)

    def is_discovered(self, labels: Labels) -> bool:
        """Whether NFD's labels show one of its cards."""
        return any(labels.get(label) == "true" for label in self.nfd_labels)

    def is_labelled(self, labels: Labels) -> bool:
        """Whether NFD's labels or its operator's show one of its cards."""
        is_marked = labels.get(self.present_label) == "true"
        has_id = any(label in labels for label in self.device_id_labels)
        return is_marked or has_id or self.is_discovered(labels)


AMD = VendorNames(
    name="amd",
    title="AMD",
    brands=("instinct", "radeon"),
    pci_id=amd.VENDOR_ID,
    pci_classes=amd.PCI_CLASSES,
    operator=operators.AMD_GPU,
    gpu_resource=amd.GPU_RESOURCE,
    kernel_modules=tuple(amd.DRIVER_MODULES.values()),
    nfd_labels=(amd.GPU_LABEL, amd.VF_LABEL),
    plugin_names=amd.is_gpu_resource,
    passthrough_resources={mode: amd.resource_name(mode) for mode in Mode if mode.binds_vfio},
    device_id_labels=amd.DEVICE_ID_LABELS,
    layout_labels=(amd.PARTITION_LABEL,),
    plugin_words=("amdgpu", "amd-gpu", "rocm"),
    dra=DraDriver(amd.DRA_DRIVER, (1, 5), "amdgpu"),
)
NVIDIA = VendorNames(
    name="nvidia",
    title="NVIDIA",
    brands=("geforce", "quadro", "tesla"),
    pci_id=nvidia.VENDOR_ID,
    pci_classes=nvidia.PCI_CLASSES,
    operator=operators.NVIDIA_GPU,
    gpu_resource=nvidia.GPU_RESOURCE,
    kernel_modules=(nvidia.DRIVER_MODULE,),
    nfd_labels=nvidia.NFD_LABELS,
    plugin_names=nvidia.is_container_resource,
    other_names=nvidia.is_gpu_resource,
    present_label=nvidia.PRESENT_LABEL,
    product_label=nvidia.PRODUCT_LABEL,
    card_in_product=lambda product: nvidia.split_product(product)[0],
    layout_labels=(nvidia.MIG_CONFIG_LABEL, nvidia.PLUGIN_CONFIG_LABEL),
    admin_labels=(nvidia.WORKLOAD_LABEL, nvidia.OPERANDS_LABEL, nvidia.VGPU_CONFIG_LABEL),
    plugin_words=("nvidia", "nvcr.io"),
    dra=DraDriver(nvidia.DRA_DRIVER, (26, 7), "gpu", ("vfio",)),
)

GPU_VENDORS = (AMD, NVIDIA)
BY_NAME = {vendor.name: vendor for vendor in GPU_VENDORS}
BY_PCI_ID = {vendor.pci_id: vendor for vendor in GPU_VENDORS}
#: By the name of the driver, under which expectations and plans count its devices.
DRA_DRIVERS = {vendor.dra.name: vendor for vendor in GPU_VENDORS if vendor.dra}


def is_gpu_resource(resource: str) -> bool:
    return resource in DRA_DRIVERS or any(
        vendor.is_gpu_resource(resource) for vendor in GPU_VENDORS
    )


def plugin_vendor(resource: str) -> VendorNames | None:
    """The vendor whose device plugin gives this name by itself."""
    return next((v for v in GPU_VENDORS if v.is_plugin_resource(resource)), None)


def is_transient_label(key: str) -> bool:
    """Whether NFD or an operator sets it and takes it away again, so that no pool may go by it."""
    is_operators = any(
        key.removeprefix("beta.").startswith(vendor.resource_prefix)
        and key not in (*vendor.layout_labels, *vendor.admin_labels)
        for vendor in GPU_VENDORS
    )
    return is_operators or nfd.LABEL_PREFIX in key or key == marks.RDMA_LABEL


#: In the kind or API group of an object that concerns devices.
DEVICE_KIND_WORDS = re.compile(
    r"gpu|device|accelerat|fpga|rdma|sriov|nvidia|mellanox|amd\.com|intel\.com|habana|neuron"
    r"|kmm\.|resource\.k8s\.io|performanceprofile|machineosconfig"
)


#: In the name or content of a MachineConfig for devices, which has no kind of its own to go by.
HOST_DEVICE_WORDS = (
    *("gpu", "nvidia", "nouveau", "vfio", "iommu", "passthrough", "pci="),
    *("rdma", "roce", "mlx", "mellanox", "infiniband", "sriov"),
)
