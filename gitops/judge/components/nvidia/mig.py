"""The Mig link: the MIG manager has applied the layout that the node is labelled for."""

import re

from gitops.catalog import nvidia
from gitops.contracts.reasons import devices as reasons
from gitops.contracts.reasons.pods import LOGS
from gitops.judge import labels, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import pod_names
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.kube.fields import text
from gitops.stack.pod_settings import PodSettings

_UNIFORM = re.compile(rf"{nvidia.MIG_DISABLED}|all-\d+g\.\d+gb(\.me)?")


def _product_profile(node: JudgedNode) -> str:
    return nvidia.split_product(text(node.labels, nvidia.PRODUCT_LABEL))[1]


def _previous_layout(node: JudgedNode, layout: str) -> str:
    """Success outlives a change of label. The product and the resources show what was applied."""
    if node.labels.get(nvidia.MIG_CONFIG_LABEL) != layout:
        return text(node.labels, nvidia.MIG_CONFIG_LABEL) or "no layout"
    shown = {_product_profile(node)} | {
        name.removeprefix(nvidia.MIG_RESOURCE_PREFIX).removesuffix(nvidia.SHARED_SUFFIX)
        for name, count in node.allocatable.items()
        if count and name.startswith(nvidia.MIG_RESOURCE_PREFIX)
    }
    others = shown - {"", layout.removeprefix("all-")}
    return ", ".join(sorted(others)) if _UNIFORM.fullmatch(layout) else ""


def check_mig(
    context: Context, node: JudgedNode, manager: OperandRef, settings: PodSettings
) -> LinkResult | None:
    layout, state = (
        text(node.meant_labels, nvidia.MIG_CONFIG_LABEL),
        text(node.labels, nvidia.MIG_STATE_LABEL),
    )
    if not layout or (layout == nvidia.MIG_DISABLED and not state):
        return None
    pod = pod_of(context, node, manager)
    is_invalid = state == "success" and _product_profile(node) == "INVALID"
    if state == "failed" or is_invalid:
        names = (
            pod_names(pod)
            if pod
            else {
                "namespace": manager.namespace,
                "pod": f"daemonset/{manager.name}",
                "container": manager.name,
            }
        )
        cause = (
            "gave nothing that the single strategy can advertise"
            if is_invalid
            else "could not be applied"
        )
        return found(reasons.LAYOUT_FAILED, f"{layout} {cause}", None, **names)
    previous = _previous_layout(node, layout)
    if state == "success" and not previous:
        # No instance survives a reboot, and the label does. The manager makes them again.
        running = check_operand(context, node, manager, settings)
        is_needed = layout != nvidia.MIG_DISABLED and not running.is_proof
        return running if is_needed else proved(f"{layout} is applied")
    if not state and (running := check_operand(context, node, manager)).falls_short:
        return running
    message = (
        f"{layout} is {state or 'not applied'}"
        if state != "success"
        else f"still has {previous}, not {layout}"
    )
    since = timestamps.latest(
        timestamps.transition(pod, "Ready"), labels.label_clock(context, node)
    )
    names = pod_names(pod) if pod else {"namespace": manager.namespace}
    return found(reasons.LAYOUT_PENDING, message, since, **names).advising(LOGS if pod else "")
