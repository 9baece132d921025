"""Objects in Git that reach no node. Operators report such objects as ready."""

from collections.abc import Iterator
from functools import partial

from gitops.contracts.reasons import common, host
from gitops.contracts.verdict import NodeVerdict
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.results import LinkResult, Subject, found
from gitops.judge.selection import are_groups_filled
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, labels_of, name_of
from gitops.kube.selectors import describe, has_labels
from gitops.stack.components import Placement, Scope


def _unreached(context: Context, placement: Placement) -> LinkResult | None:
    for node in context.snapshot.all(kinds.NODE):
        labels = labels_of(node)
        # A part is judged by its own selector, whether or not its whole finds the node.
        if placement.reaches(name_of(node), labels) or (
            placement.scope is Scope.PART and has_labels(placement.selector, labels)
        ):
            return None
    wanted = {**placement.hardware_labels, **placement.selector}
    message = f"{key_of(placement.manifest)} selects no node"
    message += f": it asks for {describe(wanted)}" if wanted else ""
    subject = Subject(manifest=placement.manifest, labels=wanted)
    return found(common.NO_NODES_SELECTED, message).about(subject)


def _untaken(context: Context, manifest: Obj) -> LinkResult | None:
    if not context.snapshot.serves(kinds.MACHINE_CONFIG):
        context.cannot_see(host.NO_MACHINE_CONFIG_API)
        return unapplied(context, manifest)
    takers = [
        pool.name for pool in context.once(pools.all_pools).values() if pool.takes([manifest])
    ]
    if not takers:
        context.snapshot.require(kinds.MACHINE_CONFIG_POOL)
        return found(common.NO_NODES_SELECTED, f"no pool takes {key_of(manifest)}")
    if context.expectations.lists_every_node or any(
        pool in context.once(pools.members) for pool in takers
    ):
        return None
    context.snapshot.require(kinds.NODE)
    return found(common.NO_NODES_SELECTED, f"no node is in the pool of {key_of(manifest)}")


def _no_devices(context: Context, names: list[str]) -> LinkResult:
    context.snapshot.require(kinds.NODE)
    return found(common.NO_NODES_SELECTED, f"no node is set up to advertise {', '.join(names)}")


def unused_placements(context: Context) -> Iterator[Link]:
    """Groups say for themselves how many nodes are enough, and that may be none."""
    placements = context.stack.operated if are_groups_filled(context) else []
    for placement in sorted(placements, key=lambda p: p.scope is Scope.ONE_A_CLUSTER):
        # Beside groups, an operator's one policy may be configured ahead of its nodes.
        if not (placement.scope is Scope.ONE_A_CLUSTER and context.expectations.lists_every_node):
            yield "Selection", partial(_unreached, context, placement)


def unused_settings(context: Context, nodes: list[NodeVerdict]) -> Iterator[Link]:
    for manifest in context.stack.machine_configs:
        yield "Selection", partial(_untaken, context, manifest)
    # An entry that leaves the device to another plugin implies no node.
    names = sorted(
        {device.resource for device in context.stack.host_devices if not device.external}
    )
    is_served = any(check.check == "KubeVirt" for node in nodes for check in node.checks)
    if names and not (is_served or context.expectations.lists_every_node):
        yield "Selection", partial(_no_devices, context, names)
