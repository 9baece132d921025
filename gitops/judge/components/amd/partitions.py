"""The Partition link: AMD's config manager has applied the node's profile."""

from gitops.catalog import amd
from gitops.contracts.reasons import devices as reasons
from gitops.judge import labels, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import pod_names
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.kube.units import parse_time


def check_partition(context: Context, node: JudgedNode, manager: OperandRef) -> LinkResult | None:
    """Whether the node's profile is applied. Success may be the last one's, as the count shows."""
    profile = node.meant_labels.get(amd.PARTITION_LABEL)
    if not profile:
        return None
    state, taint = (
        node.labels.get(amd.PARTITION_STATE_LABEL),
        node.taint(amd.PARTITION_TAINT["key"]),
    )
    if state == "success" and taint:
        return found(reasons.PARTITION_TAINT_LEFT, f"{profile} is applied, and the taint remains")
    # A reboot undoes the partition and leaves the label. The manager applies it again.
    if not (running := check_operand(context, node, manager)).is_proof:
        return running
    if state == "success":
        return proved(f"{profile} is applied")
    if not taint and state != "failure":
        return found(reasons.PARTITION_NEEDS_TAINT, f"{profile} is not applied")
    if state == "failure":
        names = pod_names(pod_of(context, node, manager) or {})
        hint = "" if taint else "; the node does not have the amd-dcm taint"
        return found(reasons.LAYOUT_FAILED, f"{profile} could not be applied{hint}", None, **names)
    since = timestamps.latest(parse_time(taint.get("timeAdded")), labels.label_clock(context, node))
    return found(
        reasons.LAYOUT_PENDING, f"{profile} is being applied", since, namespace=manager.namespace
    )
