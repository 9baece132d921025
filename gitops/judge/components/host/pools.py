"""Pools as Git wants them, their rendered configs, and how their rollouts advance."""

from contextlib import suppress
from datetime import datetime

from gitops.catalog import openshift
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.components.host import node_pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, flag, items, mapping, text
from gitops.kube.objects import annotation, condition, holds, labels_of, name_of
from gitops.stack.machine_configs import HostConfig, host_config, merge
from gitops.stack.pools import Pool, pools_of, read_pools


def all_pools(context: Context) -> dict[str, Pool]:
    """The live pools, with Git's selectors where Git has any."""
    live = context.snapshot.known(kinds.MACHINE_CONFIG_POOL)
    return read_pools([*live, *context.desired.of(kinds.MACHINE_CONFIG_POOL)])


def membership(context: Context, labels: dict[str, str]) -> list[Pool]:
    return pools_of(labels, context.once(all_pools).values())


def configs_for(context: Context, pool: str) -> list[Obj]:
    """The MachineConfigs in Git that a pool takes."""
    known = context.once(all_pools).get(pool)
    return known.takes(context.stack.machine_configs) if known else []


def wanted_by(context: Context, pool: str) -> HostConfig:
    return merge(configs_for(context, pool))


def rendered(context: Context, name: str) -> HostConfig | None:
    config = context.snapshot.peek(kinds.MACHINE_CONFIG, name)
    return host_config(config) if config else None


def running_config(context: Context, node: JudgedNode) -> HostConfig | None:
    """What the node says that it booted with, where that was read."""
    if context.expectations.is_hosted:
        return node_pools.running_config(context, node)
    return context.once(rendered, annotation(node.obj, openshift.CURRENT_CONFIG))


def shortfalls(context: Context, pool: str, rendered_name: str) -> list[str] | None:
    """What a rendered config lacks of the pool's settings in Git. None if it is not known."""
    actual = context.once(rendered, rendered_name)
    return None if actual is None else context.once(wanted_by, pool).shortfalls(actual)


def live_pool(context: Context, pool: str) -> Obj | None:
    return context.snapshot.peek(kinds.MACHINE_CONFIG_POOL, pool)


def target_of(context: Context, pool: str) -> str:
    return text(live_pool(context, pool), "spec", "configuration", "name")


def members(context: Context) -> dict[str, list[Obj]]:
    by_pool: dict[str, list[Obj]] = {}
    for node in context.snapshot.known(kinds.NODE):
        with suppress(MalformedError):
            for pool in membership(context, labels_of(node)):
                by_pool.setdefault(pool.name, []).append(node)
    return by_pool


def is_at_rest(context: Context, pool: str) -> bool:
    live = live_pool(context, pool)
    reached = text(live, "status", "configuration", "name")
    return reached == target_of(context, pool) and not holds(live, "Updating")


def rollout_clock(context: Context, pool: str) -> datetime | None:
    """When the pool's rollout began, or last brought a node back updated."""
    live, target = live_pool(context, pool), target_of(context, pool)
    if holds(live, "Updating"):
        began = timestamps.transition(live, "Updating")
    else:
        began = timestamps.created(context.snapshot.peek(kinds.MACHINE_CONFIG, target))
    returned = (
        timestamps.transition(node, "Ready")
        for node in context.once(members).get(pool, ())
        if annotation(node, openshift.CURRENT_CONFIG) == target and holds(node, "Ready")
    )
    return timestamps.latest(began, *returned)


def degradation(context: Context, pool: str, *types: str) -> LinkResult | None:
    live = live_pool(context, pool)
    for type_ in types:
        if holds(live, type_):
            message = f"pool {pool} is {type_}: {text(condition(live, type_), 'message')}"
            finding = found(reasons.POOL_DEGRADED, message.removesuffix(": "), pool=pool)
            return finding.dated(timestamps.transition(live, type_))
    return None


def pause(context: Context, pool: str) -> LinkResult | None:
    live = live_pool(context, pool)
    if not flag(live, "spec", "paused"):
        return None
    entries = items(live, "metadata", "managedFields")
    who = [text(e, "manager") for e in entries if "f:paused" in mapping(e, "fieldsV1", "f:spec")]
    message = f"pool {pool} is paused" + (f" by {', '.join(who)}" if who else "")
    return found(reasons.POOL_PAUSED, message, pool=pool)


def pools_in_use(context: Context) -> list[str]:
    """The pools that Git defines, or that take a MachineConfig from it."""
    defined = {name_of(pool) for pool in context.desired.of(kinds.MACHINE_CONFIG_POOL)}
    return sorted(
        defined | {name for name in context.once(all_pools) if configs_for(context, name)}
    )
