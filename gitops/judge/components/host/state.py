"""The Host link: the node is up, takes pods, and has booted what Git asks for.

It comes first because a lost node keeps its pods, labels and counts, all of them stale.
"""

from datetime import timedelta

from gitops.catalog import amd, health, nvidia, openshift, operators, rdma
from gitops.catalog.operators import Operator
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.applied import unapplied
from gitops.judge.components.amd import driver
from gitops.judge.components.host import pools
from gitops.judge.components.host.health import hardware_fault, takes_no_pods
from gitops.judge.components.host.machine_configs import check_content, wrong_pool
from gitops.judge.components.sriov import is_draining
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.drivers import failed_upgrade, is_upgrading
from gitops.judge.operands.pods import is_working
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import flag, items, mapping, text
from gitops.kube.objects import annotation, condition, labels_of, name_of
from gitops.kube.selectors import has_labels
from gitops.kube.units import parse_time
from gitops.stack.scope import OPERATOR_KINDS

# A kubelet posts its first condition as it registers the node.
_REGISTRATION = timedelta(minutes=1)
_DRIVER_MANAGER, _PAUSED_FOR_DRIVER = "k8s-driver-manager", "paused-for-driver-upgrade"


def _config_degraded(node: JudgedNode) -> LinkResult | None:
    state = annotation(node.obj, openshift.CONFIG_STATE)
    if state not in ("Degraded", "Unreconcilable"):
        return None
    cause = annotation(node.obj, openshift.CONFIG_REASON)
    reason = reasons.DRAIN_BLOCKED if "failed to drain" in cause else reasons.CONFIG_DEGRADED
    return found(reason, f"{state}: {cause}")


def _config_updating(context: Context, node: JudgedNode, pool: str) -> LinkResult | None:
    pairs = (
        (openshift.CURRENT_CONFIG, openshift.DESIRED_CONFIG),
        (openshift.CURRENT_IMAGE, openshift.DESIRED_IMAGE),
    )
    in_step = all(annotation(node.obj, now) == annotation(node.obj, then) for now, then in pairs)
    if in_step and annotation(node.obj, openshift.CONFIG_STATE) != "Working":
        return None
    cordoned = parse_time(node.taint(health.CORDON_TAINT).get("timeAdded"))
    # Once the node has its own clock, other nodes' progress no longer excuses it.
    since = cordoned or context.once(pools.rollout_clock, pool)
    message = f"updating to {annotation(node.obj, openshift.DESIRED_CONFIG) or 'a new config'}"
    return found(reasons.CONFIG_UPDATING, message, since, pool=pool)


def _is_reloading(context: Context, node: JudgedNode) -> bool:
    """A driver pod that a person deleted cordons the node itself, with no upgrade label."""
    deploys = (v for key, v in node.labels.items() if key.startswith(nvidia.DEPLOY_LABEL_PREFIX))
    return any(str(value).endswith(_PAUSED_FOR_DRIVER) for value in deploys) or any(
        status.get("name") == _DRIVER_MANAGER and not mapping(status, "state", "terminated")
        for pod in context.snapshot.unnoted.pods_on(node.name)
        if has_labels(nvidia.DRIVER_COMPONENT, labels_of(pod))
        for status in items(pod, "status", "initContainerStatuses")
    )


def _working_operator(context: Context, node: JudgedNode) -> Operator | None:
    is_splitting = node.labels.get(nvidia.MIG_STATE_LABEL) == "rebooting"
    if (
        is_splitting
        or is_upgrading(node, nvidia.UPGRADE_STATE_LABEL)
        or _is_reloading(context, node)
    ):
        return operators.NVIDIA_GPU
    if is_upgrading(node, rdma.UPGRADE_STATE_LABEL):
        return operators.NVIDIA_NETWORK
    if is_draining(context, node):
        return operators.SRIOV
    return operators.AMD_GPU if driver.is_upgrading(context, node) else None


def _operator_at_work(context: Context, node: JudgedNode) -> LinkResult | None:
    operator = _working_operator(context, node)
    if operator is None:
        return None
    taint = node.taint(health.CORDON_TAINT) or node.taint(amd.UPGRADE_TAINT_KEY)
    orders = (obj for kind in OPERATOR_KINDS[operator] for obj in context.snapshot.known(kind))
    since = parse_time(taint.get("timeAdded")) or timestamps.latest(
        *map(timestamps.changed, orders), None if node.is_ready else node.since
    )
    return found(
        reasons.OPERATOR_AT_WORK, f"the {operator.title} has taken it out of service", since
    )


def _down(context: Context, node: JudgedNode) -> LinkResult:
    ready, born = condition(node.obj, "Ready"), timestamps.created(node.obj)
    message = f"Ready is {text(ready, 'status') or 'not reported'}"
    message += f" ({cause})" if (cause := text(ready, "reason")) else ""
    never_up = born and node.since and timedelta() <= node.since - born < _REGISTRATION
    if never_up and node.group.selector is not None and ready.get("status") != "Unknown":
        return found(reasons.NODE_STARTING, message, born)
    for pod in context.snapshot.pods_on(node.name):
        if has_labels(rdma.DRIVER_COMPONENT, labels_of(pod)) and not is_working(pod):
            message += f"; {name_of(pod)} may be the cause: its driver resets every ConnectX port"
    return found(reasons.NODE_NOT_READY, message)


def _failed_upgrade(context: Context, node: JudgedNode) -> LinkResult | None:
    """A driver upgrade that fails leaves its cordon on the node."""
    return (
        failed_upgrade(node, nvidia.UPGRADE_STATE_LABEL, "the NVIDIA driver")
        or failed_upgrade(node, rdma.UPGRADE_STATE_LABEL, "the DOCA driver")
        or driver.failed_upgrade(context, node)
        or driver.blocked_reboot(context, node)
    )


def _out_of_service(context: Context, node: JudgedNode) -> LinkResult | None:
    is_cordoned = flag(node.obj, "spec", "unschedulable") or node.taint(amd.UPGRADE_TAINT_KEY)
    if node.is_ready and not is_cordoned:
        return None
    if not node.is_ready:
        return _operator_at_work(context, node) or _down(context, node)
    return (
        _failed_upgrade(context, node)
        or _operator_at_work(context, node)
        or found(reasons.CORDONED, "is cordoned")
    )


def _settings(context: Context, node: JudgedNode, pool: str) -> LinkResult:
    if not context.snapshot.serves(kinds.MACHINE_CONFIG_POOL):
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
