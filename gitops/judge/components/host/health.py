"""What a node's own conditions and taints say against it, while its kubelet reports Ready."""

import re
from datetime import UTC, datetime

from gitops.catalog import health
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found
from gitops.kube.fields import Obj, items, text
from gitops.kube.quoting import some
from gitops.kube.selectors import describe_taint

_GPU = re.compile(r"\bGPU(?:[ _]?(?:id|index))?[ :=]+(\d{1,3})(?!\w|:\w)", re.IGNORECASE)


def _judged_conditions(context: Context, node: JudgedNode) -> list[Obj]:
    ignored = context.expectations.health_conditions.ignore
    return [c for c in items(node.obj, "status", "conditions") if text(c, "type") not in ignored]


def _is_of_hardware(context: Context, condition: Obj) -> bool:
    type_ = text(condition, "type")
    is_sites = type_ in context.expectations.health_conditions.fail
    return is_sites or health.reports_hardware(type_, text(condition, "reason"))


def _quoted(conditions: list[Obj]) -> str:
    said = ((text(c, "type"), text(c, "message") or text(c, "reason")) for c in conditions)
    return "; ".join(f"{type_}: {detail}".removesuffix(": ") for type_, detail in sorted(said))


def _named_gpus(conditions: list[Obj]) -> str:
    """The GPUs that the messages name by index, to stand first: a long message is cut."""
    matches = (m for c in conditions for m in _GPU.finditer(text(c, "message")))
    names = list(dict.fromkeys(f"GPU {match[1]}" for match in matches))
    return f"{some(names, 8)}: " if names else ""


def hardware_fault(context: Context, node: JudgedNode) -> LinkResult | None:
    raised = (c for c in _judged_conditions(context, node) if c.get("status") == "True")
    if faults := [condition for condition in raised if _is_of_hardware(context, condition)]:
        return found(reasons.HARDWARE_FAULT, _named_gpus(faults) + _quoted(faults)).dated(
            timestamps.raised(faults)
        )
    if taint := node.taint(health.REMEDIATION_TAINT):
        message = f"is under repair: {describe_taint(taint)}"
        return found(reasons.HARDWARE_FAULT, message).dated(timestamps.tainted(taint))
    return None


def failed_monitor(context: Context, node: JudgedNode) -> LinkResult | None:
    blind = [
        condition
        for condition in _judged_conditions(context, node)
        if (condition.get("status") == "True" and condition["type"] in health.MONITOR_CONDITIONS)
        or (condition.get("status") == "Unknown" and _is_of_hardware(context, condition))
    ]
    types = ", ".join(sorted(condition["type"] for condition in blind))
    return found(reasons.MONITOR_BLIND, f"its health is not known: {types}") if blind else None


def leaving_since(node: JudgedNode) -> datetime | None:
    stamp = text(node.taint(health.SCALE_DOWN_TAINT), "value")
    is_time = stamp.isdecimal() and len(stamp) <= 10
    return timestamps.deleted(node.obj) or (
        datetime.fromtimestamp(int(stamp), UTC) if is_time else None
    )


def takes_no_pods(context: Context, node: JudgedNode) -> LinkResult | None:
    """Other taints keep a node for some workloads. These keep it from all."""
    ignored = context.expectations.health_conditions.ignore
    pressures = {t: key for t, key in health.PRESSURE_CONDITIONS.items() if t not in ignored}
    raised = (c for c in _judged_conditions(context, node) if c.get("status") == "True")
    if pressed := [condition for condition in raised if condition["type"] in pressures]:
        return found(reasons.TAKES_NO_PODS, _quoted(pressed)).dated(timestamps.raised(pressed))
    for key in (*pressures.values(), health.OUT_OF_SERVICE_TAINT):
        if taint := node.taint(key):
            message = f"has the taint {describe_taint(taint)}"
            return found(reasons.TAKES_NO_PODS, message).dated(timestamps.tainted(taint))
    for key in health.STARTING_TAINTS:
        if taint := node.taint(key):
            message = f"still has the taint {describe_taint(taint)}"
            return found(reasons.NODE_STARTING, message, node.since)
    if timestamps.deleted(node.obj) or node.taint(health.SCALE_DOWN_TAINT):
        return found(reasons.NODE_LEAVING, "is being removed", leaving_since(node))
    return None
