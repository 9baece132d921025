"""Proves Git's host settings from the content of the config that a node has booted.

A pool's list of sources holds names alone. It keeps listing a MachineConfig after an edit or a
failed render, while nodes run the old content.
"""

from gitops.catalog import openshift
from gitops.contracts.reasons import host as reasons
from gitops.contracts.reasons.common import NOT_APPLIED
from gitops.judge import timestamps
from gitops.judge.applied import unapplied
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.objects import annotation, key_of, name_of
from gitops.kube.quoting import some
from gitops.stack.machine_configs import host_config, in_merge_order, merge


def _listed(shortfalls: list[str]) -> str:
    return some(shortfalls, 3)


def _not_synced(context: Context, pool: str) -> LinkResult | None:
    definition = context.desired.get(kinds.MACHINE_CONFIG_POOL, pool)
    if definition and (problem := unapplied(context, definition, "spec.machineConfigSelector")):
        return problem
    for manifest in pools.configs_for(context, pool):
        if problem := unapplied(context, manifest, "metadata.labels"):
            return problem
        if lacks := host_config(manifest).shortfalls(host_config(context.live(manifest) or {})):
            return found(NOT_APPLIED, f"{key_of(manifest)} is not as in Git: {_listed(lacks)}")
    return None


def _override(context: Context, pool: str) -> LinkResult | None:
    ours = pools.configs_for(context, pool)
    our_names = set(map(name_of, ours))
    taken = context.once(pools.all_pools)[pool].takes(context.snapshot.known(kinds.MACHINE_CONFIG))
    for other in reversed(in_merge_order(taken)):
        if name_of(other) not in our_names and (
            lost := context.once(pools.wanted_by, pool).shortfalls(merge([*ours, other]))
        ):
            message = f"MachineConfig {name_of(other)} overrides {_listed(lost)}"
            return found(reasons.CONFIG_OVERRIDDEN, message, name=name_of(other))
    return None


def _target_problem(context: Context, pool: str) -> LinkResult:
    """Why the pool is not heading for Git's settings."""
    target = pools.target_of(context, pool)
    problem = (
        _not_synced(context, pool)
        or pools.degradation(context, pool, "RenderDegraded")
        or _override(context, pool)
    )
    if problem:
        return problem
    edited = timestamps.latest(
        *(timestamps.changed(context.peek(c)) for c in pools.configs_for(context, pool))
    )
    made = timestamps.created(context.snapshot.peek(kinds.MACHINE_CONFIG, target))
    lacks = context.once(pools.shortfalls, pool, target)
    message = f"{target} lacks {_listed(lacks)}" if lacks else f"pool {pool} has no target"
    is_fresh = edited and made and made >= edited
    return found(reasons.CONFIG_NOT_RENDERED, message, None if is_fresh else edited, pool=pool)


def held_up(context: Context, node: JudgedNode, pool: str, lacks: list[str]) -> LinkResult:
    message = f"lacks {_listed(lacks)}"
    obstacle = pools.pause(context, pool) or pools.degradation(
        context, pool, "NodeDegraded", "Degraded"
    )
    if obstacle:
        return found(obstacle.reason, f"{message}; {obstacle.message}", pool=pool)
    # With no rollout to wait for, only a node that is new to the pool can be on its way.
    since = (
        node.since if pools.is_at_rest(context, pool) else context.once(pools.rollout_clock, pool)
    )
    return found(reasons.CONFIG_QUEUED, message, since, pool=pool)


def check_content(context: Context, node: JudgedNode, pool: str) -> LinkResult:
    current, target = annotation(node.obj, openshift.CURRENT_CONFIG), pools.target_of(context, pool)
    if context.snapshot.get(kinds.MACHINE_CONFIG, current) is None:
        return found(reasons.CONFIG_UNPROVED, f"its config {current} does not exist")
    lacks = context.once(pools.shortfalls, pool, current)
    target_lacks = context.once(pools.shortfalls, pool, target)
    if target_lacks or (lacks and target_lacks is None):
        return context.once(_target_problem, pool)
    if lacks:
        return held_up(context, node, pool, lacks)
    if target not in ("", current):
        context.warn(reasons.UPDATE_QUEUED, f"pool {pool} moves to {target}", node.name, pool=pool)
    context.cannot_see(reasons.BOOTED_STATE)
    return proved(f"{current} holds the settings from Git")


def _presumed_pool(context: Context, group: str) -> str | None:
    """Git's custom pool that holds a group's other nodes, where the expectations name none."""
    groups = context.expectations.node_groups
    named = {expectation.pool for expectation in groups.values()}
    custom = [
        name
        for name in map(name_of, context.desired.of(kinds.MACHINE_CONFIG_POOL))
        if name not in (*named, *openshift.BUILT_IN_POOLS)
    ]
    members = context.once(pools.members)
    holding = [
        pool for pool in custom if any(groups[group].holds(obj) for obj in members.get(pool, ()))
    ]
    is_only = len(groups) == 1 and context.expectations.lists_every_node
    candidates = holding or [pool for pool in custom if is_only and pool not in members]
    return candidates[0] if len(candidates) == 1 else None


def wrong_pool(context: Context, node: JudgedNode, pool: str) -> LinkResult | None:
    """A node that falls out of its pool must not pass for having nothing asked of it."""
    if node.group.state == "absent":
        return None
    expected = node.group.pool
    if expected is None and node.group_name and pool in ("", openshift.WORKER_POOL):
        expected = context.once(_presumed_pool, node.group_name)
    if expected in (None, pool):
        return None
    taken = context.once(pools.configs_for, pool)
    if missed := [name_of(c) for c in context.once(pools.configs_for, expected) if c not in taken]:
        message = f"is in pool {pool or '(none)'}, not {expected}, and misses {', '.join(missed)}"
        return found(reasons.WRONG_POOL, message, pool=str(expected))
    return None
