"""The Partition link: AMD's config manager has applied the node's profile."""

from gitops.catalog import amd
from gitops.contracts.reasons import devices as reasons
from gitops.judge import clocks, labels
from gitops.judge.case import Case
from gitops.judge.daemon_sets import Operand, pod_of
from gitops.judge.findings import Finding, found, proved
from gitops.judge.nodes import Node
from gitops.judge.operands import check_operand
from gitops.judge.pods import pod_names
from gitops.kube.units import parse_time


def check_partition(case: Case, node: Node, manager: Operand) -> Finding | None:
    """Success may belong to the previous profile. The resource count shows that."""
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
    if not (running := check_operand(case, node, manager)).is_proof:
        return running
    if state == "success":
        return proved(f"{profile} is applied")
    if not taint and state != "failure":
        return found(reasons.PARTITION_NEEDS_TAINT, f"{profile} is not applied")
    if state == "failure":
        names = pod_names(pod_of(case, node, manager) or {})
        hint = "" if taint else "; the node does not have the amd-dcm taint"
        return found(reasons.LAYOUT_FAILED, f"{profile} could not be applied{hint}", None, **names)
    since = clocks.latest(parse_time(taint.get("timeAdded")), labels.label_clock(case, node))
    return found(
        reasons.LAYOUT_PENDING, f"{profile} is being applied", since, namespace=manager.namespace
    )
