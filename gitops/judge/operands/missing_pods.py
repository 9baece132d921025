"""Why a DaemonSet has no pod on a node."""

import re
from dataclasses import replace
from datetime import datetime

from gitops.catalog import health
from gitops.contracts.reasons import Reason, host
from gitops.contracts.reasons import pods as reasons
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import template_of
from gitops.judge.results import LinkResult, Subject, found, naming
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import name_of, namespace_of, uid_of
from gitops.kube.selectors import affinity_admits, describe, describe_taint, lacking, untolerated
from gitops.kube.units import parse_time
from gitops.stack.known_components import COMPONENTS, UPGRADE_TAINTS

# Kubernetes' own taints, and those that others use as a cordon. The Host link names their cause.
_HOST_TAINTS = (
    health.TAINT_PREFIX,
    "node.cloudprovider.kubernetes.io/",
    *UPGRADE_TAINTS,
    health.SCALE_DOWN_TAINT,
    health.REMEDIATION_TAINT,
)
# What differs between two tries at one pod: the mark of a repeat, and the end of the pod's name.
_OF_ONE_TRY = re.compile(r'^\(combined from similar events\): |(?<=-)[a-z0-9]{5}(?=" is forbidden)')
_SWITCHES = tuple(c.rollout.switch_prefix for c in COMPONENTS if c.rollout.switch_prefix)


def unselected(daemon_set: Obj, node: JudgedNode) -> str:
    template = template_of(daemon_set)
    if missing := lacking(mapping(template, "nodeSelector"), node.labels):
        others = {key: node.labels[key] for key in missing if key in node.labels}
        has = f", and has {describe(others)}" if others else ""
        return f"the node lacks {describe(missing)}{has}"
    admitted = affinity_admits(
        mapping(template, "affinity", "nodeAffinity"), node.name, node.labels
    )
    return "" if admitted else "its node affinity leaves the node out"


def foreign_taints(node: JudgedNode) -> list[Obj]:
    """Those that the Host link does not answer for."""
    return [t for t in node.taints if not text(t, "key").startswith(_HOST_TAINTS)]


def blocking_taint(
    node: JudgedNode,
    tolerations: list[Obj],
    title: str,
    reason: Reason = reasons.TAINT_NOT_TOLERATED,
) -> LinkResult | None:
    if taints := untolerated(foreign_taints(node), tolerations):
        return found(reason, f"{title} does not tolerate {', '.join(map(describe_taint, taints))}")
    return None


def _last_admission(context: Context, daemon_set_uid: str) -> datetime | None:
    pods = context.snapshot.owned(kinds.POD, daemon_set_uid)
    signs = ((timestamps.created(pod), timestamps.transition(pod, "Ready")) for pod in pods)
    return timestamps.latest(*(min(filter(None, pair), default=None) for pair in signs))


def steady_message(event: Obj) -> str:
    """An event's words, alike for each retry, so that a lasting fault gives one verdict."""
    return _OF_ONE_TRY.sub("", text(event, "message"))


def _refused_creations(context: Context, namespace: str) -> list[Obj]:
    events = context.snapshot.known(kinds.EVENT, namespace)
    return [event for event in events if event.get("reason") == "FailedCreate"]


def refusal(context: Context, daemon_set: Obj, title: str) -> LinkResult | None:
    """An event outlives its cause by hours. A pod that was admitted since shows it to be stale."""
    admitted = context.once(_last_admission, uid_of(daemon_set))
    messages = [
        steady_message(event)
        for event in context.once(_refused_creations, namespace_of(daemon_set))
        if text(event, "involvedObject", "name") == name_of(daemon_set)
        and text(event, "involvedObject", "uid") in ("", uid_of(daemon_set))
        and not (admitted and (parse_time(event.get("lastTimestamp")) or admitted) < admitted)
    ]
    if not messages:
        return None
    by_scc = next((m for m in messages if "security context constraint" in m), "")
    reason = reasons.SCC_DENIED if by_scc else reasons.POD_REFUSED
    said = by_scc or messages[-1]
    return found(reason, f"{title}: {said}", **naming(daemon_set)).about(Subject(said=said))


def _switched_off(node: JudgedNode, daemon_set: Obj, title: str) -> LinkResult | None:
    """An operator pauses an operand with other words. Only a person writes false."""
    for key in mapping(template_of(daemon_set), "nodeSelector"):
        if key.startswith(_SWITCHES) and node.labels.get(key) == "false":
            return found(
                host.LABEL_MISSING, f"{key}=false keeps {title} off", label=f"{key}=true"
            ).advising(host.SET_LABEL)
    return None


def absence(context: Context, node: JudgedNode, daemon_set: Obj, title: str) -> LinkResult:
    left_out = unselected(daemon_set, node)
    since = timestamps.latest(node.disturbed_by(daemon_set), node.since)
    message = f"{title} has no pod here" + (f": {left_out}" if left_out else "")
    finding = (
        _switched_off(node, daemon_set, title)
        or blocking_taint(node, items(template_of(daemon_set), "tolerations"), title)
        or (None if left_out else refusal(context, daemon_set, title))
        or found(reasons.POD_MISSING, message, since, **naming(daemon_set))
    )
    missing = lacking(mapping(template_of(daemon_set), "nodeSelector"), node.labels)
    return finding.about(replace(finding.subject, daemon_set=daemon_set, labels=missing))
