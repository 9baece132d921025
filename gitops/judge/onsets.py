"""Since when a finding has held, where a timestamp in the cluster tells.

A count or a label changes with no timestamp. Such a finding has no time here, and gets one from
the status branch when it is published.
"""

from contextlib import suppress
from datetime import datetime

from gitops.contracts.reasons import common, drivers, host, platform, pods
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult
from gitops.kube import kinds
from gitops.kube.fields import MalformedError
from gitops.kube.objects import holds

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
        began = finding.began or _of_pod(context, finding) or _of_wait(context, finding, node)
        # A time still to come is a deadline, or a wrong clock.
        return began if began and began <= context.now else None
    return None
