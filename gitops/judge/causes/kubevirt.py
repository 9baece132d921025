"""Why KubeVirt advertises another number of devices than is expected."""

from collections.abc import Iterator

from gitops.catalog import cards
from gitops.catalog.operators import VIRTUALIZATION
from gitops.catalog.vendors import BY_PCI_ID
from gitops.contracts.reasons import devices, symptoms
from gitops.contracts.reasons.symptoms import NOT_BOUND, WRONG_COUNT
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, look_at, restart, setting
from gitops.judge.causes.operators import trouble
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands.virt_handler import HANDLER, HANDLER_LABEL, handler_on
from gitops.kube import kinds
from gitops.kube.quoting import some

rule = Table()


def permitted_ids(case: Case) -> list[str]:
    """The ids that KubeVirt itself advertises under the link's resource, or else on this node."""
    named = {case.subject.resource} if case.subject.resource else case.node.group.resources
    served = (d for d in case.context.stack.host_devices if d.pci_id and not d.external)
    return sorted({device.pci_id for device in served if not named or device.resource in named})


def _restart(case: Case) -> str:
    if pod := handler_on(case.context, case.node):
        return restart(pod)
    return case.fill(
        f"oc -n {VIRTUALIZATION.namespace} delete pod -l {HANDLER_LABEL}={HANDLER} "
        "--field-selector spec.nodeName={node}"
    )


@rule(
    "VirtHandlerFails",
    WRONG_COUNT | symptoms.of(devices.VIRTUALIZATION_DOWN),
    "The node's virt-handler fails.",
    "kubevirt/kubevirt#9458",
)
def handler_fails(case: Case) -> Diagnosis | None:
    pod = handler_on(case.context, case.node)
    if not (pod and trouble(pod)) or (case.subject.resource and not permitted_ids(case)):
        return None
    return Diagnosis(trouble(pod), look_at(pod))


@rule(
    "PermittedIdNotOnNode",
    NOT_BOUND | WRONG_COUNT,
    "KubeVirt's allowlist names a PCI id that the node does not have.",
    sources.KUBEVIRT_DEVICES,
    late=True,
)
def id_not_on_node(case: Case) -> Diagnosis | None:
    permitted = permitted_ids(case)
    has = [other for p in permitted[:1] for other in case.seen.of_vendor(p.partition(":")[0])]
    if not has or case.seen.count(permitted):
        return None
    holder = case.context.desired.of(kinds.HYPER_CONVERGED, kinds.KUBEVIRT)[0]
    return Diagnosis(
        f"the allowlist has {some(permitted, 4)}, and the node has {some(has, 4)}",
        f"Correct the id in {setting(holder, 'permittedHostDevices', 'gpu.model or hostDevices')}",
    )


@rule(
    "VirtHandlerKeepsOldCount",
    symptoms.of(devices.COUNT_MISMATCH),
    "virt-handler does not count again when the ids under a name change, until it restarts.",
    "kubevirt/kubevirt#7084",
)
def keeps_old_count(case: Case) -> Diagnosis | None:
    permitted, offered = permitted_ids(case), case.node.capacity.get(case.subject.resource, 0)
    if not 0 < (present := case.seen.count(permitted)) < offered:
        return None
    return Diagnosis(
        f"the node has {present} of the permitted {some(permitted, 4)}, and {HANDLER} still "
        f"advertises {offered}",
        _restart(case),
    )


@rule(
    "VirtHandlerSkipsDevices",
    symptoms.of(devices.COUNT_MISMATCH),
    "virt-handler takes only devices on vfio-pci, and only one of each IOMMU group.",
    "kubevirt/kubevirt#14423",
)
def skips_devices(case: Case) -> Diagnosis | None:
    permitted, offered = permitted_ids(case), case.node.capacity.get(case.subject.resource, 0)
    if not 0 < offered < (present := case.seen.count(permitted)) == case.subject.count:
        return None
    return Diagnosis(
        f"the node has {present} of {some(permitted, 4)}, and {HANDLER} takes {offered}: those on "
        "vfio-pci, one for each IOMMU group",
        case.fill(
            "Compare their drivers and groups: oc debug node/{node} -- chroot /host lspci -nnkv"
        ),
    )


@rule(
    "DeviceNotOnVfio",
    NOT_BOUND | WRONG_COUNT | symptoms.NO_MODULE.at("Vfio"),
    "KubeVirt takes only devices on vfio-pci, and nothing puts these there.",
    sources.KUBEVIRT_DEVICES,
    late=True,
)
def not_on_vfio(case: Case) -> Diagnosis | None:
    present = [pci_id for pci_id in permitted_ids(case) if case.seen.count([pci_id])]
    if not present or case.node.allocatable.get(case.subject.resource):
        return None
    # A virtual function needs its card's driver.
    vendor_id, _, device = present[0].partition(":")
    if any(card.vf_id == device for card in cards.with_device(vendor_id, device)):
        return None
    vendor, modules = BY_PCI_ID.get(vendor_id), case.seen.modules
    rivals = sorted(modules & set(vendor.kernel_modules)) if vendor else []
    is_given = case.booted.vfio_ids.issuperset(present)
    if rivals:
        return Diagnosis(
            f"NFD sees {', '.join(rivals)} loaded, which takes {some(present, 4)} ahead of "
            f"vfio-pci",
            case.blacklisting(rivals),
        )
    if is_given or not modules or "vfio_pci" in modules:
        return None
    return Diagnosis(
        f"the node has {some(present, 4)}, and its machine config gives vfio-pci no such id",
        f"Add a MachineConfig that loads vfio-pci with ids={','.join(present)}. That reboots the "
        f"pool",
    )


def ids_asked(case: Case) -> Iterator[str]:
    """What the allowlist has under the link's resource, beside what the node has of it."""
    permitted = case.context.stack.host_devices
    entries = [d for d in permitted if d.pci_id and d.resource == case.subject.resource]
    for device in entries[:2]:
        has = f", of which the node has {case.seen.count([device.pci_id])}"
        provider = f"externalResourceProvider {str(device.external).lower()}"
        yield f"permittedHostDevices has {device.pci_id} with {provider}" + has * bool(
            case.seen.devices
        )
