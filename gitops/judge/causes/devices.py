"""Why a node's cards are not there, not free for their driver, or not fit to be passed through."""

from gitops.catalog.vendors import GPU_VENDORS, VendorNames
from gitops.contracts.reasons import devices, symptoms
from gitops.contracts.reasons.symptoms import NO_MODULE, NOT_BOUND, POD_FAILS, WRONG_COUNT
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, logs
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.kube.quoting import some

rule = Table()
_LSPCI = "oc debug node/{node} -- chroot /host lspci -nnk -d "


def vendor_of(case: Case) -> VendorNames | None:
    """The maker of the GPUs that the link is about."""
    if resource := case.subject.resource:
        return next((vendor for vendor in GPU_VENDORS if vendor.is_gpu_resource(resource)), None)
    loaded = {module for each in case.placements for module in each.loads(case.context.stack)}
    return next((v for v in GPU_VENDORS if loaded.intersection(v.kernel_modules)), None)


def is_for_vms(case: Case) -> bool:
    resources = {device.resource for device in case.context.stack.host_devices}
    is_passed = any(each.bound_ids() is not None for each in case.placements)
    return is_passed or case.link == "Vfio" or case.subject.resource in resources


def gpu_count(case: Case, vendor: VendorNames) -> int:
    """How many of a vendor's PCI functions are GPUs. Zero where that cannot be told."""
    known = {f"{vendor.pci_id}:{d}" for c in case.cards(vendor.pci_id) for d in (*c.ids, c.vf_id)}
    return case.seen.count(
        pci_id
        for pci_id in case.seen.of_vendor(vendor.pci_id)
        if pci_id in known or case.seen.classes.get(pci_id) in vendor.pci_classes
    )


@rule(
    "CardsHeldByVfio",
    POD_FAILS.at("Driver", "Module", "Plugin", "Validator", "Toolkit") | NO_MODULE | WRONG_COUNT,
    "The node boots with its cards on vfio-pci, so their driver finds none.",
    sources.KUBEVIRT_DEVICES,
    late=True,
)
def held_by_vfio(case: Case) -> Diagnosis | None:
    vendor = vendor_of(case)
    if not vendor or is_for_vms(case):
        return None
    if not (held := sorted(case.booted.vfio_ids.intersection(case.seen.of_vendor(vendor.pci_id)))):
        return None
    return Diagnosis(
        f"the node's machine config gives {', '.join(held)} to vfio-pci",
        "Take that id out of the MachineConfig for vfio-pci, or the node out of its pool. That "
        "reboots it",
    )


@rule(
    "DriverKeepsCards",
    NOT_BOUND | (NO_MODULE | POD_FAILS).at("Vfio") | symptoms.of(devices.NOT_ADVERTISED),
    "The cards are for VMs, and their own driver is loaded where vfio-pci is not.",
    "ROCm/gpu-operator#417",
    late=True,
)
def driver_keeps_cards(case: Case) -> Diagnosis | None:
    modules, stack = case.seen.modules, case.context.stack
    wanted = {
        module for each in case.placements if each.bound_ids() for module in each.loads(stack)
    }
    present = (vendor for vendor in GPU_VENDORS if case.seen.of_vendor(vendor.pci_id))
    loaded = sorted(modules & {m for vendor in present for m in vendor.kernel_modules} - wanted)
    if not (is_for_vms(case) and loaded) or "vfio_pci" in modules:
        return None
    evidence = (
        f"NFD sees {', '.join(loaded)} loaded, and no vfio_pci, so nothing has rebound the cards"
    )
    if case.booted.blacklisted_modules.issuperset(loaded):
        step = "Bind the ids at boot, by vfio-pci.ids in a MachineConfig. That reboots the pool"
        return Diagnosis(evidence, step)
    return Diagnosis(evidence, case.blacklisting(loaded))


@rule(
    "IommuOff",
    NOT_BOUND | POD_FAILS.at("Vfio", "Validator") | WRONG_COUNT,
    "No PCI device is in an IOMMU group, though the kernel is told to use the IOMMU.",
    sources.KUBEVIRT_DEVICES,
    late=True,
)
def iommu_off(case: Case) -> Diagnosis | None:
    seen = case.seen
    if not (is_for_vms(case) and seen.classes and case.booted.enables_iommu) or seen.has_iommu:
        return None
    return Diagnosis(
        "the kernel arguments turn the IOMMU on, and NFD sees no device in an IOMMU group",
        "Enable VT-d or AMD-Vi in the server's BIOS, and check that the argument is for its CPU",
    )


@rule(
    "NoDeviceIsGpu",
    POD_FAILS.at("Driver", "Module") | NO_MODULE | symptoms.of(devices.NOT_ADVERTISED),
    "The node has PCI devices of the vendor, such as a chipset or bridges, and none is a GPU.",
    "NVIDIA/gpu-operator#1274",
    late=True,
)
def no_device_is_gpu(case: Case) -> Diagnosis | None:
    vendor = vendor_of(case)
    has = case.seen.of_vendor(vendor.pci_id) if vendor else []
    classes = [case.seen.classes.get(pci_id, "") for pci_id in has]
    if not (vendor and has and all(classes)) or gpu_count(case, vendor):
        return None
    # Displays and accelerators of any subclass.
    if any(name.startswith(("03", "0b40", "12")) for name in classes):
        return None
    return Diagnosis(
        f"the node has only {some(has, 4)}, of the PCI class {some(sorted(set(classes)), 4)}, "
        "which is no GPU's",
        case.fill(
            "If it has no card, take that class out of NFD's deviceClassWhitelist. If it has, "
            f"power-cycle it and look again: {_LSPCI}{vendor.pci_id}:"
        ),
    )


@rule(
    "CardMissingFromBus",
    WRONG_COUNT,
    "The node has fewer GPUs on its PCI bus than expected, and advertises all that it has.",
    sources.NVIDIA_TROUBLESHOOTING,
)
def missing_from_bus(case: Case) -> Diagnosis | None:
    vendor, wanted = vendor_of(case), case.subject.count or 0
    if not vendor or case.subject.resource != vendor.gpu_resource or _is_divided(case, vendor):
        return None
    seen = gpu_count(case, vendor)
    if (
        not 0 < seen == case.node.capacity.get(vendor.gpu_resource, 0) < wanted
        or wanted % seen == 0
    ):
        return None
    return Diagnosis(
        f"NFD sees only {seen} GPUs on the PCI bus, and {wanted} are expected",
        case.fill(
            f"Power-cycle the node, and have the card reseated if it stays away: "
            f"{_LSPCI}{vendor.pci_id}:"
        ),
    )


def _is_divided(case: Case, vendor: VendorNames) -> bool:
    chosen = (case.node.meant_labels.get(label, "") for label in vendor.layout_labels)
    return any(value and not str(value).endswith("disabled") for value in chosen)


@rule(
    "DriverMissesCard",
    WRONG_COUNT,
    "All GPUs are on the PCI bus, and the driver has brought up only some.",
    sources.NVIDIA_TROUBLESHOOTING,
)
def driver_misses_card(case: Case) -> Diagnosis | None:
    vendor = vendor_of(case)
    if not vendor or case.subject.resource != vendor.gpu_resource or _is_divided(case, vendor):
        return None
    seen, offered = gpu_count(case, vendor), case.node.capacity.get(vendor.gpu_resource, 0)
    if is_for_vms(case) or not 0 < offered < seen == case.subject.count:
        return None
    look = logs(case.pod) if case.pod else case.fill("oc describe node {node}")
    return Diagnosis(
        f"NFD sees all {seen} GPUs on the PCI bus, and the plugin was given {offered}",
        f"See which card the plugin lacks, then look that up in the node's dmesg: {look}",
    )
