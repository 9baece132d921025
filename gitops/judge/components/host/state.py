"""The Host link: the node is up, takes pods, and has booted what Git asks for.

It comes first because a lost node keeps its pods, labels and counts, all of them stale.
"""

from datetime import datetime, timedelta

from gitops.catalog import health, openshift
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.applied import unapplied
from gitops.judge.components import CHECKS
from gitops.judge.components.host import node_pools, pools
from gitops.judge.components.host.health import hardware_fault, takes_no_pods
from gitops.judge.components.host.machine_configs import check_content, wrong_pool
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text
from gitops.kube.objects import annotation, condition
from gitops.stack.known_components import UPGRADE_TAINTS

# A kubelet posts its first condition as it registers the node.
_REGISTRATION = timedelta(minutes=1)


def _config_degraded(node: JudgedNode) -> LinkResult | None:
    state = annotation(node.obj, openshift.CONFIG_STATE)
    if state not in ("Degraded", "Unreconcilable"):
        return None
    cause = annotation(node.obj, openshift.CONFIG_REASON)
    reason = reasons.DRAIN_BLOCKED if "failed to drain" in cause else reasons.CONFIG_DEGRADED
    return found(reason, f"{state}: {cause}")


def _cordon_time(node: JudgedNode) -> datetime | None:
    return timestamps.tainted(node.taint(health.CORDON_TAINT))


def _config_updating(context: Context, node: JudgedNode, pool: str) -> LinkResult | None:
    pairs = (
        (openshift.CURRENT_CONFIG, openshift.DESIRED_CONFIG),
        (openshift.CURRENT_IMAGE, openshift.DESIRED_IMAGE),
    )
    in_step = all(annotation(node.obj, now) == annotation(node.obj, then) for now, then in pairs)
    if in_step and annotation(node.obj, openshift.CONFIG_STATE) != "Working":
        return None
    cordoned = _cordon_time(node)
    # Once the node has its own clock, other nodes' progress no longer excuses it.
    since = cordoned or context.once(pools.rollout_clock, pool)
    message = f"updating to {annotation(node.obj, openshift.DESIRED_CONFIG) or 'a new config'}"
    if context.is_hosted:
        since = cordoned or timestamps.changed(context.live_expectations)
        return found(reasons.CONFIG_UPDATING, message, since).advising(reasons.DESCRIBE_NODE)
    return found(reasons.CONFIG_UPDATING, message, since, pool=pool)


def _upgrade_taint(node: JudgedNode) -> Obj:
    return next(filter(None, map(node.taint, UPGRADE_TAINTS)), {})


def _operator_at_work(context: Context, node: JudgedNode) -> LinkResult | None:
    component = next((c.component for c in CHECKS if c.is_at_work(context, node)), None)
    if not (component and component.operator):
        return None
    taint = node.taint(health.CORDON_TAINT) or _upgrade_taint(node)
    orders = (obj for kind in component.kinds for obj in context.snapshot.known(kind))
    since = timestamps.tainted(taint) or timestamps.latest(
        *map(timestamps.changed, orders), None if node.is_ready else node.since
    )
    message = f"the {component.operator.title} has taken it out of service"
    return found(reasons.OPERATOR_AT_WORK, message, since)


def _down(context: Context, node: JudgedNode) -> LinkResult:
    ready, born = condition(node.obj, "Ready"), timestamps.created(node.obj)
    message = f"Ready is {text(ready, 'status') or 'not reported'}"
    message += f" ({cause})" if (cause := text(ready, "reason")) else ""
    never_up = born and node.since and timedelta() <= node.since - born < _REGISTRATION
    if never_up and node.group.selector is not None and ready.get("status") != "Unknown":
        return found(reasons.NODE_STARTING, message, born)
    suspects = (cause for checks in CHECKS for cause in checks.why_down(context, node))
    return found(reasons.NODE_NOT_READY, "; ".join([message, *suspects])).dated(node.since)


def _out_of_service(context: Context, node: JudgedNode) -> LinkResult | None:
    is_cordoned = flag(node.obj, "spec", "unschedulable") or _upgrade_taint(node)
    if node.is_ready and not is_cordoned:
        return None
    if not node.is_ready:
        return _operator_at_work(context, node) or _down(context, node)
    return (
        next(filter(None, (checks.failed_upgrade(context, node) for checks in CHECKS)), None)
        or _operator_at_work(context, node)
        # A NodePool drains a node that has old settings, and leaves no sign but the cordon.
        or node_pools.behind(context, node)
        or found(reasons.CORDONED, "is cordoned").dated(_cordon_time(node))
    )


def _settings(context: Context, node: JudgedNode, pool: str) -> LinkResult:
    if context.stack.node_pool_of(node.group):
        context.cannot_see(reasons.NODE_POOL_NOT_SEEN)
    elif context.is_plain:
        context.cannot_see(
            reasons.NO_MACHINE_CONFIG_API,
            "Host settings are not checked: only OpenShift's API has them.",
        )
    elif context.is_hosted or not context.snapshot.serves(kinds.MACHINE_CONFIG_POOL):
        context.cannot_see(reasons.NO_MACHINE_CONFIG_API)
    elif context.stack.machine_configs:
        context.snapshot.require(kinds.MACHINE_CONFIG_POOL)
    if problem := wrong_pool(context, node, pool):
        return problem
    wanted = context.once(pools.configs_for, pool)
    if not wanted:
        return proved("is Ready and takes pods")
    if not context.snapshot.serves(kinds.MACHINE_CONFIG) and (
        problem := unapplied(context, wanted[0])
    ):
        return problem
    state = annotation(node.obj, openshift.CONFIG_STATE)
    if state == "Done" and annotation(node.obj, openshift.CURRENT_CONFIG):
        return check_content(context, node, pool)
    if not state and node.group.selector is not None:
        return found(
            reasons.NODE_STARTING, "reports no machine config", timestamps.created(node.obj)
        )
    return found(reasons.CONFIG_UNPROVED, f"its machine config state is {state or 'not reported'}")


def check_host(context: Context, node: JudgedNode) -> LinkResult:
    names = [pool.name for pool in pools.membership(context, node.labels)]
    pool = names[0] if names else ""
    conflict = found(reasons.POOL_CONFLICT, f"is in pools {' and '.join(names)}")
    return (
        _config_degraded(node)
        or (conflict if len(names) > 1 else None)
        # A monitor cordons the node, and that is not to be undone.
        or (hardware_fault(context, node) if node.is_ready else None)
        or _config_updating(context, node, pool)
        or _out_of_service(context, node)
        or takes_no_pods(context, node)
        or _settings(context, node, pool)
    )
