"""Removals that leave something behind or stuck, unless `state: absent` is merged first."""

from gitops.catalog import marks, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, labels_of
from gitops.plan.comparison import Comparison
from gitops.plan.model import NoteReason
from gitops.plan.olm import VIA_ABSENT
from gitops.stack.desired import operator_of
from gitops.stack.known_components import BY_OPERATOR, MODULE_OWNERS
from gitops.stack.kubevirt import host_devices
from gitops.stack.pools import pools_of, read_pools

#: The kinds that only a running operator lets go of.
_FINALIZED = {operator: c.finalized_kinds for operator, c in BY_OPERATOR.items()} | {
    operators.KMM: MODULE_OWNERS
}


def forecast(change: Comparison) -> None:
    for obj in change.edits.removed.values():
        if problem := _left_behind(change, obj):
            change.forecast.note(NoteReason.ABSENT_FIRST, f"{problem}. {VIA_ABSENT}")
    if kept := sorted(str(key_of(obj)) for obj in change.kept):
        message = f"protected from pruning, so these stay until deleted by hand: {', '.join(kept)}"
        change.forecast.note(NoteReason.NOT_PRUNED, message)
    for subscription in (obj for obj in change.pruned if key_of(obj).is_a(kinds.SUBSCRIPTION)):
        operator = operator_of(subscription)
        if not (operator and change.after.desired.subscription(operator)):
            message = (
                f"{key_of(subscription)} goes, and its operator stays until its CSV is deleted"
            )
            change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
    _changed_providers(change)


def _left_behind(change: Comparison, obj: Obj) -> str:
    key = key_of(obj)
    pruned = [key_of(other) for other in change.pruned]
    if key.is_a(kinds.MACHINE_CONFIG_POOL) and _has_nodes(change, key.name):
        fate = "go Degraded" if key in pruned else "stay in it"
        return f"{key} leaves Git while it has nodes, which {fate}"
    if key.is_a(kinds.HYPER_CONVERGED) and (devices := host_devices(obj)):
        names = ", ".join(sorted({device.resource for device in devices}))
        return f"{key} is shared and leaves Git, so its entries for {names} stay on it"
    if key.is_a(kinds.SUBSCRIPTION) and (operator := operator_of(obj)) in _FINALIZED:
        held = [other for other in pruned if operator and other.is_a(*_FINALIZED[operator])]
        if held and key in pruned:
            return f"{key} goes with {held[0]}, whose finalizer needs that operator"
    if key.is_a(kinds.SERVICE_ACCOUNT) and marks.STAGE_LABEL in labels_of(obj):
        modules = (other for other in pruned if other.is_a(kinds.MODULE))
        if module := next((m for m in modules if m[2:] == key[2:]), None):
            return f"{key} goes with {module}, which KMM unloads as that account"
    return ""


def _has_nodes(change: Comparison, name: str) -> bool:
    pools = read_pools(change.before.pool_manifests.values())
    members = (pools_of(node.before, pools.values()) for node in change.nodes)
    return pools[name].is_custom and any(pools[name] in found for found in members)


def _changed_providers(change: Comparison) -> None:
    was = {device.resource: device.external for device in change.before.host_devices}
    for device in change.after.host_devices:
        if was.get(device.resource, device.external) != device.external:
            message = f"{device.resource} gets another device plugin. {VIA_ABSENT}"
            change.forecast.note(NoteReason.ABSENT_FIRST, message)
