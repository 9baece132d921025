"""KubeVirt's permission for a device, and the chain of a device that KubeVirt advertises itself."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from gitops.catalog import operators
from gitops.contracts.reasons import devices as reasons
from gitops.judge import nfd, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.host import pools
from gitops.judge.components.host.settings import check_host_settings
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.missing_pods import blocking_taint
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import condition, holds, key_of
from gitops.stack.known_components import BY_OPERATOR
from gitops.stack.kubevirt import PermittedDevice, host_devices

_KINDS = (kinds.HYPER_CONVERGED, kinds.KUBEVIRT)
_SCHEDULABLE_LABEL = "kubevirt.io/schedulable"


def allowlists(context: Context) -> list[Obj]:
    """The live HyperConverged, and the KubeVirt object that it writes and virt-handler obeys."""
    return [obj for kind in _KINDS for obj in context.snapshot.known(kind)]


def last_edit(context: Context) -> datetime | None:
    return timestamps.latest(*map(timestamps.edited, allowlists(context)))


def last_withdrawal(context: Context) -> datetime | None:
    """When a device can last have lost its permission, or its place in the expectations."""
    return timestamps.latest(last_edit(context), timestamps.edited(context.live_expectations))


def _entry_problem(
    obj: Obj, resource: str, pci_ids: Sequence[str], external: bool
) -> LinkResult | None:
    entries = [device for device in host_devices(obj) if device.resource == resource]
    if not entries:
        return found(reasons.NOT_PERMITTED, f"{key_of(obj)} does not permit {resource}")
    if pci_ids and not any(device.pci_id in pci_ids for device in entries):
        listed = ", ".join(device.pci_id for device in entries)
        message = f"{key_of(obj)} gives {resource} the id {listed}, not {', '.join(pci_ids)}"
        return found(reasons.NOT_PERMITTED, message)
    if external and not all(device.external for device in entries):
        return found(
            reasons.TWO_PROVIDERS, f"KubeVirt and the vendor's plugin both serve {resource}"
        )
    if not external and all(device.external for device in entries):
        return found(reasons.NOT_PERMITTED, f"{key_of(obj)} leaves {resource} to another plugin")
    return None


def _other_mdev(context: Context, obj: Obj, resource: str) -> LinkResult | None:
    """virt-handler goes by the type's name, with an underscore for each space."""
    in_git, live = (
        {d.mdev_name.replace(" ", "_") for d in devices if d.resource == resource}
        for devices in (context.stack.host_devices, host_devices(obj))
    )
    if missing := sorted(in_git - live - {""}):
        message = f"{key_of(obj)} does not give {resource} the mediated type {', '.join(missing)}"
        return found(reasons.NOT_PERMITTED, message)
    return None


def _unavailable(obj: Obj) -> LinkResult | None:
    if holds(obj, "Available"):
        return None
    message = f"{key_of(obj)} is not Available: {text(condition(obj, 'Available'), 'message')}"
    return found(reasons.VIRTUALIZATION_DOWN, message.removesuffix(": "))


def _kept_off(node: JudgedNode, live: list[Obj]) -> LinkResult | None:
    """virt-handler labels each node that it runs on, and another plugin advertises without it."""
    if _SCHEDULABLE_LABEL in node.labels:
        return None
    places = (("workloads", "nodePlacement"), ("deployment", "nodePlacements", "workload"))
    tolerations = [
        toleration
        for obj in live
        for place in places
        for toleration in items(obj, "spec", *place, "tolerations")
    ]
    always = {"key": "CriticalAddonsOnly", "operator": "Exists"}
    return blocking_taint(node, [always, *tolerations], "virt-handler", reasons.HANDLER_KEPT_OFF)


def check_permission(
    context: Context, node: JudgedNode, resource: str, pci_ids: Sequence[str], *, external: bool
) -> LinkResult | None:
    """A count can outlive its entry, so an allocatable device proves no permission."""
    context.cannot_see(reasons.GUEST)
    in_git = context.desired.of(*_KINDS)
    for manifest in in_git:
        if problem := unapplied(context, manifest):
            return problem
    pci_ids = pci_ids or [d.pci_id for d in context.stack.host_devices if d.resource == resource]
    live = allowlists(context)
    if not live:
        context.cannot_see(reasons.PERMISSION_NOT_SEEN)
        return None
    for obj in live:
        problem = _entry_problem(obj, resource, pci_ids, external)
        if problem := problem or _other_mdev(context, obj, resource) or _unavailable(obj):
            return problem
    if node.labels.get(_SCHEDULABLE_LABEL) == "false":
        return found(reasons.VIRTUALIZATION_DOWN, "virt-handler marks the node unschedulable")
    return _kept_off(node, live) or proved(f"{resource} is permitted")


def _is_meant(
    context: Context, node: JudgedNode, device: PermittedDevice, others: list[Track]
) -> bool:
    if node.group.resources:
        return node.expects([device.resource])
    if device.resource in node.capacity or any(device.pci_id in t.vfio_ids for t in others):
        return True
    # A pool may be wider than the hardware, above all if it is the worker pool.
    binding = [
        pool
        for pool in pools.membership(context, node.labels)
        if device.pci_id in context.once(pools.wanted_by, pool.name).vfio_ids
    ]
    if not binding:
        return False
    seen = nfd.features(context, node)
    return seen.count([device.pci_id]) > 0 if seen.devices else binding[0].is_custom


def _vfio(context: Context, node: JudgedNode, pci_ids: list[str]) -> LinkResult | None:
    unseen = nfd.missing_devices(context, node, pci_ids, node.since)
    modules = ["vfio_pci"] if pci_ids else []
    return unseen or nfd.missing_modules(context, node, modules, node.since)


def _track(
    context: Context, node: JudgedNode, resource: str, pci_ids: list[str], is_bound: bool
) -> Track:
    links: list[Link] = []
    if not is_bound:
        # Some sites bind by a unit or a script. Where Git binds by id, the id must be right.
        wanted = (
            context.once(pools.wanted_by, p.name) for p in pools.membership(context, node.labels)
        )
        by_id = set().union(*(config.vfio_ids for config in wanted))
        unbound = pci_ids if by_id and by_id.isdisjoint(pci_ids) else []
        settings = partial(check_host_settings, context, node, iommu=True, vfio_ids=unbound)
        links += [("HostSettings", settings), ("Vfio", partial(_vfio, context, node, pci_ids))]
    # Permission comes before the count here: without it KubeVirt advertises nothing.
    links.append(
        ("KubeVirt", partial(check_permission, context, node, resource, pci_ids, external=False))
    )
    return Track(
        Role.VM_DEVICE,
        links,
        (operators.VIRTUALIZATION,),
        name=resource,
        after=(Role.GPU,),
        provides=resource.__eq__,
        implied=[resource],
    )


class KubeVirtChecks(ComponentChecks):
    component = BY_OPERATOR[operators.VIRTUALIZATION]

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        """A name that a vendor's plugin serves too is that vendor's track to judge."""
        by_resource: dict[str, list[str]] = {}
        for device in context.stack.host_devices:
            if not device.external and _is_meant(context, node, device, earlier):
                by_resource.setdefault(device.resource, []).extend(filter(None, [device.pci_id]))
        has_vfio_link = any(name == "Vfio" for track in earlier for name, _ in track.links)
        result = []
        for resource, pci_ids in by_resource.items():
            rival = next((t for t in earlier if t.role is Role.GPU and resource in t.implied), None)
            if rival is None:
                result.append(_track(context, node, resource, pci_ids, has_vfio_link))
            elif not rival.closing:
                permit = partial(check_permission, context, node, resource, pci_ids, external=True)
                rival.closing.append(("KubeVirt", permit))
        return result
