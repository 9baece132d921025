"""The Resource links: the exact count under the right name, and no name that is undeclared."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from gitops.catalog.operators import VIRTUALIZATION
from gitops.catalog.vendors import is_gpu_resource
from gitops.contracts.reasons import common
from gitops.contracts.reasons import devices as reasons
from gitops.judge import timestamps
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components import kubevirt
from gitops.judge.components.kmm.modules import load_time
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import pod_names
from gitops.judge.operands.virt_handler import HANDLER, handler_on
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.stack.known_components import NIC_RESOURCE_PREFIXES

_VIRT_HANDLER = {
    "namespace": VIRTUALIZATION.namespace,
    "pod": f"daemonset/{HANDLER}",
    "container": HANDLER,
}


def _kubevirt_clock(context: Context, node: JudgedNode, resource: str) -> datetime | None:
    """When virt-handler was last given something new to advertise."""
    if resource in node.capacity:
        return kubevirt.last_edit(context)
    return timestamps.latest(
        *map(timestamps.changed, kubevirt.allowlists(context)), load_time(context, node)
    )


def _count(
    context: Context, node: JudgedNode, resource: str, wanted: int | None, track: Track
) -> LinkResult:
    allocatable, capacity = node.allocatable.get(resource, 0), node.capacity.get(resource, 0)
    if wanted is None and (least := track.at_least(resource)) > capacity:
        wanted = least
    # With no number to go by, a device that has turned unhealthy still shows against capacity.
    if allocatable == (capacity if wanted is None else wanted) >= capacity and allocatable > 0:
        context.cannot_see(common.WORKLOAD_NOT_RUN)
        return proved(f"{resource}: {allocatable} allocatable")
    expected = (capacity or "some") if wanted is None else wanted
    message = f"{resource}: {allocatable} allocatable, {expected} expected"
    if capacity > allocatable > 0:
        message += f" ({capacity - allocatable} of {capacity} unhealthy)"
    instead = [n for n in node.advertised_gpus if track.provides(n) and not node.expects([n])]
    if instead and not allocatable:
        message += f"; it has {', '.join(instead)}"
    pod = track.plugin_pod()
    names = pod_names(pod) if pod else {}
    if not pod and track.role is Role.VM_DEVICE:
        handler = handler_on(context, node)
        names = pod_names(handler) if handler else _VIRT_HANDLER
    if not names:
        return found(reasons.NO_PLUGIN_POD, message)
    if pod and capacity == allocatable and (cause := track.explain_count(pod)):
        return replace(cause, message=f"{message}: {cause.message}")
    if allocatable:
        return found(reasons.COUNT_MISMATCH, message, None, **names)
    began = timestamps.transition(pod, "Ready") if pod else _kubevirt_clock(context, node, resource)
    return found(track.empty_reason, message, timestamps.latest(began, node.since), **names)


def _unprovided(
    context: Context, node: JudgedNode, resource: str, wanted: int | None
) -> LinkResult:
    # For any other name, the plugin is not ours to find, and the count is all there is to check.
    if not (is_gpu_resource(resource) or resource.startswith(NIC_RESOURCE_PREFIXES)):
        return _count(context, node, resource, wanted, Track(Role.LEFTOVERS, []))
    count = node.allocatable.get(resource, 0)
    message = f"{resource}: {count} allocatable, and no object in Git provides it here"
    return found(reasons.NOTHING_PROVIDES, message)


def _of_resource(resource: str, wanted: int | None, link: Callable[[], LinkResult]) -> LinkResult:
    finding = link()
    return finding if finding.is_proof else finding.about(Subject(resource=resource, count=wanted))


def _undeclared(
    context: Context, node: JudgedNode, tracks: list[Track], wanted: set[str]
) -> LinkResult | None:
    at_zero = [name for name, count in node.group.resources.items() if count == 0]
    extra = sorted({*node.advertised_gpus, *filter(node.allocatable.get, at_zero)} - wanted)
    if not extra:
        return None
    message = ", ".join(f"{name}: {node.allocatable[name]} allocatable" for name in extra)
    if any(track.provides(name) for track in tracks for name in extra):
        return found(reasons.UNDECLARED_RESOURCE, f"{message}, none expected")
    return found(
        reasons.STALE_RESOURCE, f"{message}, none expected", kubevirt.last_withdrawal(context)
    )


def _nothing_offered(node: JudgedNode) -> LinkResult | None:
    is_said = any(map(is_gpu_resource, node.group.resources))
    if is_said or not node.gpu_vendors or node.advertised_gpus:
        return None
    return found(reasons.NOTHING_ADVERTISED, "has GPUs, and advertises none")


def add_counts(context: Context, node: JudgedNode, tracks: list[Track]) -> list[Link]:
    """Ends each track with the counts of its resources. Returns the links that belong to none."""
    counts_gpus = all(track.is_counted for track in tracks)
    wanted = {name: count for name, count in node.group.resources.items() if count != 0}
    if not node.group.resources:
        wanted = dict.fromkeys(name for track in tracks for name in track.implied)
    by_dra = {track.dra_driver for track in tracks} - {""}
    for name in (name for track in tracks if track.is_always_counted for name in track.implied):
        if name not in node.group.resources:
            wanted[name] = None
    unowned: list[Link] = []
    for resource, count in sorted(wanted.items()):
        if resource in by_dra or (is_gpu_resource(resource) and not counts_gpus):
            continue
        owners = [track for track in tracks if resource in track.implied]
        # Modules come first in a chain, and their plugins may advertise any name.
        owners += [track for track in reversed(tracks) if track.provides(resource)]
        if owners:
            link = partial(_count, context, node, resource, count, owners[0])
            owners[0].counts.append(("Resource", partial(_of_resource, resource, count, link)))
        else:
            link = partial(_unprovided, context, node, resource, count)
            unowned.append(("Resource", partial(_of_resource, resource, count, link)))
    if node.group_name and counts_gpus:
        unowned.append(("Resource", partial(_undeclared, context, node, tracks, set(wanted))))
    is_for_vms = any(track.role is Role.VM_DEVICE for track in tracks)
    if counts_gpus and not (is_for_vms or by_dra or any(map(is_gpu_resource, wanted))):
        unowned.append(("Resource", partial(_nothing_offered, node)))
    return unowned
