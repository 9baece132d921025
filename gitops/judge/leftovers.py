"""What is still on a node after Git has stopped asking for it."""

from datetime import datetime

from gitops.catalog import cards, openshift, operators
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import devices as reasons
from gitops.judge import dra, nfd, timestamps
from gitops.judge.components import CHECKS
from gitops.judge.components.host import node_pools, pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import holds_driver
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text, text_map
from gitops.kube.objects import annotation, key_of, name_of
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import UnreadError
from gitops.stack.known_components import COMPONENTS, GPU_COMPONENTS, MODULE_OWNERS

#: The vendors' operators that make a KMM Module for each group's driver, in their own namespace.
_MODULE_MAKERS = [
    c.operator
    for c in GPU_COMPONENTS
    if c.loads_through_kmm and c.operator not in (None, operators.KMM)
]


def _our_namespaces(context: Context) -> set[str]:
    keys = context.desired.by_key
    return {key.name if key.is_a(kinds.NAMESPACE) else key.namespace for key in keys} - {""}


def _were_listed(context: Context, namespace: str) -> bool:
    """Whether a namespace's Modules were read. If not, a leftover may have an unread owner."""
    try:
        context.snapshot.require(kinds.MODULE, namespace)
    except UnreadError as error:
        if error.has_failed:
            raise
        return False
    return True


def _is_retired(context: Context, node: JudgedNode, namespace: str, name: str) -> bool:
    """Whether a Module of this name, or what made one, was ours, and should have left the node."""
    if in_git := next(
        filter(None, (context.desired.get(k, name, namespace) for k in MODULE_OWNERS)), None
    ):
        return not has_labels(text_map(in_git, "spec", "selector"), node.meant_labels)
    live = next(
        filter(None, (context.snapshot.peek(k, name, namespace) for k in MODULE_OWNERS)), None
    )
    if live is None:
        homes = (context.stack.namespace_of(operator) for operator in _MODULE_MAKERS if operator)
        is_groups_driver = node.group_name and namespace in homes
        is_gone = (
            is_groups_driver or node.group.state == "absent" or _were_listed(context, namespace)
        )
        return bool(is_gone) and namespace in context.once(_our_namespaces)
    is_unwanted_driver = node.group.state == "absent" and not key_of(live).is_a(kinds.MODULE)
    return is_unwanted_driver or key_of(live) in context.orphans


def _modules(context: Context, node: JudgedNode) -> list[str]:
    config = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    entries = items(config, "spec", "modules") + items(config, "status", "modules")
    names = sorted({(text(entry, "namespace"), text(entry, "name")) for entry in entries})
    return [f"Module {'/'.join(name)}" for name in names if _is_retired(context, node, *name)]


def _labels(context: Context, node: JudgedNode) -> list[str]:
    """The leftover labels that claim readiness. Those that state an intent are never taken off."""
    ready = sorted(key for key in node.labels if key.endswith(".ready"))
    owners = ((key, c.ready_label_owner(key)) for key in ready for c in COMPONENTS)
    return [f"label {key}" for key, owner in owners if owner and _is_retired(context, node, *owner)]


def _retired_objects(context: Context, node: JudgedNode) -> list[Obj]:
    """The live objects that have left Git, and still give the node a driver."""
    # An operator that runs the driver in pods of its own keeps to the nodes with its cards.
    present = {vendor.operator for vendor in GPU_VENDORS if vendor.is_labelled(node.labels)}
    return [
        obj
        for component in COMPONENTS
        if (kind := component.driver_kind)
        if component.loads_through_kmm or component.operator in present
        for obj in context.snapshot.known(kind)
        if context.orphans
        and key_of(obj) in context.orphans
        and (placement := component.readers[kind](obj))
        and placement.reaches(node.name, node.labels)
    ]


def _virtual_functions(context: Context, node: JudgedNode) -> list[str]:
    """A guest sees virtual functions alone, and they are not its to remove."""
    seen = nfd.features(context, node)
    pairs = {
        f"{card.vendor_id}:{card.vf_id}": [f"{card.vendor_id}:{device}" for device in card.ids]
        for card in cards.CARDS
        if card.vf_id
    }
    return [
        f"{seen.devices[vf]} VFs {vf}"
        for vf, pfs in pairs.items()
        if seen.devices[vf] and seen.count(pfs)
    ]


def _since(context: Context, objects: list[Obj]) -> datetime | None:
    return timestamps.latest(
        timestamps.changed(context.live_expectations), *map(timestamps.deleted, objects)
    )


def check_leftovers(context: Context, node: JudgedNode) -> LinkResult | None:
    objects = _retired_objects(context, node)
    kept = (checks.left_behind(context, node) for checks in CHECKS)
    if problem := _stuck_removal(context, node, objects) or next(filter(None, kept), None):
        return problem
    left = list(
        dict.fromkeys(
            [*(str(key_of(o)) for o in objects), *_modules(context, node), *_labels(context, node)]
        )
    )
    if not left:
        return None
    return found(reasons.LEFTOVERS, f"still has {', '.join(left)}", _since(context, objects))


def _pool(context: Context, node: JudgedNode) -> list[str]:
    pool, groups = node.group.pool, context.expectations.node_groups.values()
    in_use = {*openshift.BUILT_IN_POOLS, *(g.pool for g in groups if g.state == "present")}
    current = annotation(node.obj, openshift.CURRENT_CONFIG)
    is_still_in = current.rpartition("-")[0] == f"rendered-{pool}"
    is_ours = pool and pool not in in_use and context.desired.get(kinds.MACHINE_CONFIG_POOL, pool)
    return [f"the config of pool {pool}"] if is_ours and is_still_in else []


def _shared_settings(context: Context, node: JudgedNode) -> list[str]:
    """A node that stays in its pool has the group's host settings until that pool reboots."""
    if context.expectations.is_hosted:
        return node_pools.left_behind(context, node)
    for pool in pools.membership(context, node.labels):
        taken = pool.takes(context.snapshot.known(kinds.MACHINE_CONFIG))
        if leaving := [key for key in map(key_of, taken) if key in context.orphans]:
            return list(map(str, leaving))
        booted = pools.running_config(context, node)
        target = context.once(pools.rendered, pools.target_of(context, pool.name))
        if (booted and target) and (
            booted.blacklisted_modules - target.blacklisted_modules
            or booted.vfio_ids - target.vfio_ids
            or set(booted.kernel_arguments) - set(target.kernel_arguments)
        ):
            return [f"host settings that pool {pool.name} has dropped"]
    return []


def check_removal(context: Context, node: JudgedNode) -> LinkResult:
    """Whether nothing is left on a node of a group whose state is absent."""
    try:
        context.snapshot.require(kinds.NODE_MODULES_CONFIG)
    except UnreadError as error:
        if error.has_failed:
            raise
        context.cannot_see(reasons.MODULES_NOT_SEEN)
    devices = sorted({*node.advertised_gpus, *filter(node.allocatable.get, node.group.resources)})
    pods = context.snapshot.pods_on(node.name)
    objects = _retired_objects(context, node)
    if problem := _stuck_removal(context, node, objects):
        return problem
    left = [
        *(str(key_of(obj)) for obj in objects),
        *_modules(context, node),
        *_labels(context, node),
        *(f"pod {name_of(p)}" for p in pods if holds_driver(p, GPU_COMPONENTS)),
        *_virtual_functions(context, node),
        *(f"{node.allocatable[name]} {name}" for name in devices),
        *dra.still_published(context, node),
        *(_pool(context, node) or _shared_settings(context, node)),
    ]
    if not left:
        return proved("nothing is left")
    return found(
        reasons.LEFTOVERS, f"still has {', '.join(dict.fromkeys(left))}", _since(context, objects)
    )


def _stuck_removal(context: Context, node: JudgedNode, retired: list[Obj]) -> LinkResult | None:
    return next(filter(None, (c.stuck_removal(context, node, retired) for c in CHECKS)), None)
