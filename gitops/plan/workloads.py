"""The GPU pods and virtual machines that each disruption stops."""

from gitops.catalog import kubevirt
from gitops.catalog.vendors import GPU_VENDORS
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import labels_of, name_of, namespace_of, owner_of
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.kube.units import parse_quantity
from gitops.plan.claims import has_ended
from gitops.plan.comparison import Comparison
from gitops.plan.model import Action, Disruption, NoteReason, Workload
from gitops.stack.known_components import NIC_RESOURCE_PREFIXES

_DEVICES = (*(vendor.resource_prefix for vendor in GPU_VENDORS), *NIC_RESOURCE_PREFIXES)
_EMPTY_THE_NODE = (Action.REBOOT, Action.DRAIN)


def held_by(pod: Obj) -> set[str]:
    """The resources that a pod requests, unless it has ended."""
    if has_ended(pod):
        return set()
    return {
        name
        for container in items(pod, "spec", "containers") + items(pod, "spec", "initContainers")
        for part in ("limits", "requests")
        for name, amount in mapping(container, "resources", part).items()
        if parse_quantity(amount)
    }


def _is_vm(pod: Obj) -> bool:
    return has_labels(kubevirt.LAUNCHER_LABELS, labels_of(pod))


def _is_stopped(
    pod: Obj, claimed: set[str], disruption: Disruption, host_devices: set[str]
) -> bool:
    if has_ended(pod):
        return False
    requested = held_by(pod)
    if disruption.resource:
        return disruption.resource in requested | claimed
    has_device = any(name.startswith(_DEVICES) or name in host_devices for name in requested)
    if has_device or claimed:
        return disruption.action in (*_EMPTY_THE_NODE, Action.DRIVER_RELOAD)
    return _is_vm(pod) and disruption.action in _EMPTY_THE_NODE


def _workload(pod: Obj, node: str) -> Workload:
    if _is_vm(pod):
        name = text(owner_of(pod), "name") or name_of(pod)
        return Workload(kind="VirtualMachine", namespace=namespace_of(pod), name=name, node=node)
    return Workload(kind="Pod", namespace=namespace_of(pod), name=name_of(pod), node=node)


def with_evictions(
    disruptions: list[Disruption], snapshot: Snapshot, change: Comparison
) -> list[Disruption]:
    host_devices = {device.resource for device in change.before.host_devices}
    needed = [kinds.POD, kinds.MACHINE_CONFIG_POOL] if disruptions else []
    edited = (*change.edits.added, *change.edits.modified, *change.edits.removed)
    if any(key.is_a(kinds.SRIOV_OPERATOR_CONFIG) for key in edited):
        needed.append(kinds.SRIOV_NODE_POLICY)
    for kind in needed:
        try:
            snapshot.require(kind)
        except UnreadError as error:
            change.forecast.note(NoteReason.NOT_READ, f"{error}. The plan may leave some out")

    def evicted(disruption: Disruption) -> list[Workload]:
        return [
            _workload(pod, node)
            for node in disruption.nodes
            for pod in snapshot.pods_on(node)
            if _is_stopped(pod, change.claims.held_by(pod), disruption, host_devices)
        ]

    return [d.model_copy(update={"evicts": evicted(d)}) for d in disruptions]
