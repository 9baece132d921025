"""Since when a finding has held, where a timestamp in the cluster tells.

A count or a label changes with no timestamp. Such a finding has no time here, and gets one from
the status branch when it is published.
"""

from contextlib import suppress
from datetime import datetime

from gitops.catalog import health
from gitops.contracts.reasons import common, devices, drivers, host, platform, pods
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, items
from gitops.kube.objects import holds, name_of, namespace_of
from gitops.stack.known_components import STACK_KINDS, UPGRADE_TAINTS

#: The waits whose clock marks their own start. Any other counts from the last event that could
#: excuse it, such as a boot, and may have begun weeks after that.
_TIMED_FROM_THEIR_START = frozenset(
    reason.code
    for reason in (
        *(common.NOT_RECONCILED, common.POLICY_NOT_READY, platform.OPERATOR_INSTALLING),
        *(host.NODE_STARTING, host.NODE_LEAVING, host.OPERATOR_AT_WORK),
        *(host.CONFIG_UPDATING, host.CONFIG_QUEUED, host.CONFIG_NOT_RENDERED),
        *(drivers.IMAGE_BUILDING, drivers.MODULE_NOT_LOADED, drivers.DRIVER_UPGRADING),
        *(pods.POD_NOT_READY, pods.DRIVER_STARTING, pods.POD_TERMINATING, pods.ROLLING_OUT),
    )
)
#: A node still runs what the manifests asked for before their last edit.
_LEFT_BEHIND = frozenset(
    reason.code
    for reason in (
        *(drivers.DRIVER_OUTDATED, drivers.IMAGE_OUTDATED, drivers.PARAMETERS_NOT_LOADED),
        *(pods.POD_OUTDATED, devices.PLUGIN_CONFIG_STALE, devices.MODULE_LEFT_BEHIND),
    )
)
#: A node was taken out of service for an update, and is stuck there.
_STUCK = frozenset(
    reason.code
    for reason in (
        *(drivers.UPGRADE_FAILED, drivers.REBOOT_BLOCKED),
        *(host.DRAIN_BLOCKED, host.CONFIG_DEGRADED),
    )
)


def _last_edit(context: Context) -> datetime | None:
    """Of an operator's object or a ConfigMap that Git holds. Only managedFields tell of it."""
    wanted = ((k, m) for k in (*STACK_KINDS, kinds.CONFIG_MAP) for m in context.desired.of(k))
    live = (context.snapshot.unnoted.peek(k, name_of(m), namespace_of(m)) for k, m in wanted)
    written = (obj for obj in live if items(obj, "metadata", "managedFields"))
    return timestamps.latest(*map(timestamps.changed, written))


def _of_node(context: Context, finding: LinkResult, name: str) -> datetime | None:
    live = context.snapshot.unnoted.peek(kinds.NODE, name)
    if live is None:
        return None
    node = JudgedNode(name, live)
    if finding.reason.code in _STUCK:
        taints = map(node.taint, (health.CORDON_TAINT, *UPGRADE_TAINTS))
        return min(filter(None, map(timestamps.tainted, taints)), default=None)
    if finding.reason.code in _LEFT_BEHIND and (edit := context.once(_last_edit)):
        return timestamps.latest(edit, node.since)
    return None


def _of_pod(context: Context, finding: LinkResult) -> datetime | None:
    """When the pod that the finding names stopped working, if it has."""
    name, namespace = finding.names.get("pod"), finding.names.get("namespace", "")
    pod = context.snapshot.unnoted.peek(kinds.POD, name, namespace) if name else None
    if pod is None or holds(pod, "Ready"):
        return None
    return timestamps.transition(pod, "Ready") or timestamps.created(pod)


def _of_wait(context: Context, finding: LinkResult, node: str) -> datetime | None:
    step = finding.reason.step
    if step is None:
        return None
    if finding.reason.code in _TIMED_FROM_THEIR_START or context.is_within(step, finding.since):
        return finding.since
    live = context.snapshot.unnoted.peek(kinds.NODE, node)
    has_never_worked = live is not None and not JudgedNode(node, live).capacity
    return finding.since if has_never_worked else None


def onset(context: Context, finding: LinkResult, node: str) -> datetime | None:
    with suppress(MalformedError):
        began = finding.began or _of_node(context, finding, node) or _of_pod(context, finding)
        began = began or _of_wait(context, finding, node)
        # A time still to come is a deadline, or a wrong clock.
        return began if began and context.has_come(began) else None
    return None
