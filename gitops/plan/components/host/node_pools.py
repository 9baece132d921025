"""Under a hosted control plane, any change of a NodePool's settings replaces or reboots its nodes.

HyperShift hashes the whole text, so no file is spared as the machine config operator spares some.
"""

from collections.abc import Iterator
from itertools import product

from gitops.catalog import hosted
from gitops.plan.comparison import Comparison
from gitops.plan.components.host.content import KUBELET, Merged, merged, reboot_cause
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.node_pools import NodePool

ROLLS_OUT = "the NodePool replaces its nodes, or reboots them if it upgrades InPlace"
_PACE = "a NodePool takes one node at a time, unless its spec.management says otherwise"


def applying(pool: str) -> str:
    return f"{hosted.file_of(pool)} to be applied on the management cluster"


def _content(pool: NodePool | None) -> Merged:
    found = merged(pool.machine_configs if pool else [])
    found.entries.pop(f"file {hosted.MARK_FILE}", None)
    if pool and pool.settings.kubelet:
        found.entries[KUBELET] = pool.settings.kubelet
    return found


def _impact(old: NodePool | None, new: NodePool | None) -> Impact | None:
    pool = new or old
    if pool is None or (old and new and old.settings == new.settings):
        return None
    cause = reboot_cause(_content(old), _content(new), None) or "the MachineConfigs are rewritten"
    removal = f"{hosted.file_of(pool.name)} to be taken out of the NodePool's spec.config"
    step = applying(pool.name) if new else removal
    return Impact(Action.REBOOT, f"{cause}: {ROLLS_OUT}", (1,), waits_for=step, pool=pool.name)


def ends(change: Comparison, node: PlannedNode) -> tuple[NodePool | None, NodePool | None]:
    """The settings that a node is to have before and after the change."""
    before, after = change.before, change.after
    was, now = before.groups.get(node.old_group), after.groups.get(node.new_group)
    old = before.node_pool_of(was) if was and was.state == "present" else None
    if now and now.state == "present":
        return old, after.node_pool_of(now)
    # A node that leaves its group stays in a NodePool that other groups go on using.
    in_use = {group.node_pool for group in after.groups.values() if group.state == "present"}
    return old, after.node_pools.get(old.name) if old and old.name in in_use else None


def _swaps(change: Comparison) -> set[tuple[str, str]]:
    """The old and the new name of each file that takes the place of another in some NodePool."""
    before, after = change.before.node_pools, change.after.node_pools
    moves = (ends(change, node) for node in change.nodes)
    swaps = {(old.name, new.name) for old, new in moves if old and new and old.name != new.name}
    # A NodePool that is scaled to zero has no node to tell by.
    untold = before.keys() - after.keys() - {old for old, _ in swaps}
    pairs = product(untold, after.keys() - before.keys())
    return swaps | {(old, new) for old, new in pairs if before[old].settings == after[new].settings}


def _manual_steps(change: Comparison) -> Iterator[str]:
    swaps = _swaps(change)
    for old, new in sorted(swaps):
        yield (
            f"{hosted.file_of(new)} takes the place of {hosted.file_of(old)}. Apply it, and swap"
            " the two ConfigMaps in one edit of the NodePool's spec.config: with both or neither,"
            " its nodes roll"
        )
    for name in sorted(change.before.node_pools.keys() - change.after.node_pools.keys()):
        step = "Delete its ConfigMap only after that swap"
        if name not in dict(swaps):
            step = "Take its ConfigMap out of the NodePool's spec.config before you delete it"
        yield f"{hosted.file_of(name)} is gone. {step}, or the NodePool stalls"


def forecast(change: Comparison) -> None:
    before, after = change.before.node_pools, change.after.node_pools
    if not (before or after):
        return
    impacts = {node: found for node in change.nodes if (found := _impact(*ends(change, node)))}
    rolling = {node.before.get(hosted.NODE_POOL_LABEL): found for node, found in impacts.items()}
    for node in change.nodes:
        # The whole NodePool rolls, with the nodes that are in no group.
        member_of = node.before.get(hosted.NODE_POOL_LABEL)
        if impact := impacts.get(node) or (rolling.get(member_of) if member_of else None):
            change.forecast.add(impact, node)
            change.forecast.note(NoteReason.ASSUMED, _PACE)
    # A group may have no node at present, while its NodePool has.
    told = {pool.name for node in impacts for pool in ends(change, node) if pool}
    for name in sorted(before.keys() & after.keys() - told):
        if impact := _impact(before[name], after[name]):
            change.forecast.add(impact)
    for step in _manual_steps(change):
        change.forecast.note(NoteReason.MANUAL_STEP, step)
