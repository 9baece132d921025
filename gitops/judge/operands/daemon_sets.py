"""Finds a DaemonSet's pod on one node, or the cause of there being none.

The DaemonSet's own counts are never used. They are cluster-wide, look healthy at zero, and under
OnDelete stay healthy on old pods.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from gitops.contracts.reasons import pods as reasons
from gitops.judge import timestamps
from gitops.judge.applied import not_reconciled
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.missing_pods import absence, unselected
from gitops.judge.operands.pods import images_of, is_working, pod_names, template_of
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, mapping, number, strings, text
from gitops.kube.objects import (
    annotation,
    is_observed,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from gitops.kube.selectors import (
    Labels,
    has_labels,
)
from gitops.kube.snapshot import UnreadError
from gitops.stack.kept_fields import TEMPLATE_GENERATION
from gitops.stack.listings import OPERAND_PODS

_REVISION_LABEL = "controller-revision-hash"
_GENERATION_LABEL = "pod-template-generation"


@dataclass(frozen=True)
class OperandRef:
    title: str
    namespace: str
    #: The object that its DaemonSet must belong to. With none, the name is enough.
    owner: Obj | None
    name: str = ""
    #: Where the name varies by kernel or OS: labels that its pods carry.
    component: Labels = field(default_factory=dict)
    #: Where it has no such labels either: the name of a container that only its pods have.
    container: str = ""


@dataclass(frozen=True)
class OperandPod:
    daemon_set: Obj
    pod: Obj
    is_current: bool


def _daemon_sets(context: Context, operand: OperandRef) -> list[Obj]:
    owner_uid = None if operand.owner is None else uid_of(context.live(operand.owner) or {})
    component = tuple(operand.component.items())
    matching = context.once(_matching, owner_uid, operand.namespace, operand.name, component)
    if operand.container:
        return [each for each in matching if operand.container in images_of(template_of(each))]
    return matching


def _matching(
    context: Context,
    owner_uid: str | None,
    namespace: str,
    name: str,
    component: tuple[tuple[str, str], ...],
) -> list[Obj]:
    if owner_uid is None:
        candidates = context.snapshot.known(kinds.DAEMON_SET, namespace)
    else:
        candidates = context.snapshot.owned(kinds.DAEMON_SET, owner_uid)
    return [
        daemon_set
        for daemon_set in candidates
        if name in ("", name_of(daemon_set))
        and has_labels(dict(component), labels_of(mapping(daemon_set, "spec", "template")))
        and not is_terminating(daemon_set)
    ]


def _pods_by_node(context: Context, owner_uid: str) -> dict[str, list[Obj]]:
    by_node: dict[str, list[Obj]] = {}
    for pod in context.snapshot.owned(kinds.POD, owner_uid):
        # One unreadable pod is proof for no node, and no obstacle to the others.
        with suppress(MalformedError):
            by_node.setdefault(text(pod, "spec", "nodeName") or _awaited_node(pod), []).append(pod)
    return by_node


def _awaited_node(pod: Obj) -> str:
    affinity = mapping(pod, "spec", "affinity", "nodeAffinity")
    terms = items(affinity, "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    return "".join(v for t in terms for f in items(t, "matchFields") for v in strings(f, "values"))


def _pods_of(context: Context, daemon_set: Obj, node: JudgedNode) -> list[Obj]:
    return context.entry(node.name, _pods_by_node, uid_of(daemon_set)) or []


def _is_current(context: Context, daemon_set: Obj, pod: Obj) -> bool:
    generation, labels = annotation(daemon_set, TEMPLATE_GENERATION), labels_of(pod)
    if generation and labels.get(_GENERATION_LABEL) == generation:
        return True
    # A pod from before a rollback is current too, and only its hash shows that.
    try:
        context.snapshot.require(kinds.CONTROLLER_REVISION, namespace_of(daemon_set))
    except UnreadError:
        if images_of(mapping(pod, "spec")) != images_of(template_of(daemon_set)):
            return False
        raise
    revisions = context.snapshot.owned(kinds.CONTROLLER_REVISION, uid_of(daemon_set))
    newest: Obj = max(revisions, key=lambda revision: number(revision, "revision"), default={})
    return labels.get(_REVISION_LABEL, "") == labels_of(newest).get(_REVISION_LABEL)


def locate(context: Context, node: JudgedNode, operand: OperandRef) -> OperandPod | LinkResult:
    """This node's pod of an operand, or why there is none."""
    candidates = _daemon_sets(context, operand)
    if not candidates:
        context.snapshot.require(kinds.DAEMON_SET, operand.namespace)
        owner = operand.owner and context.live(operand.owner)
        since = timestamps.latest(timestamps.asked(owner), node.since)
        message = f"{operand.title} has no DaemonSet"
        return found(reasons.OPERAND_MISSING, message, since, namespace=operand.namespace)
    selecting = [daemon_set for daemon_set in candidates if not unselected(daemon_set, node)]
    if not selecting:
        return absence(context, node, candidates[0], operand.title)
    daemon_set = max(selecting, key=lambda candidate: bool(_pods_of(context, candidate, node)))
    pods = _pods_of(context, daemon_set, node)
    if not pods:
        context.snapshot.require(kinds.POD, namespace_of(daemon_set), OPERAND_PODS)
        return absence(context, node, daemon_set, operand.title)
    if not is_observed(daemon_set):
        return not_reconciled(daemon_set, "its controller has not seen the last change")
    staying = [
        OperandPod(daemon_set, p, _is_current(context, daemon_set, p))
        for p in pods
        if not is_terminating(p)
    ]
    if not staying:
        message = f"{operand.title}: the pod is being deleted"
        return found(
            reasons.POD_TERMINATING, message, timestamps.deleted(pods[0]), **pod_names(pods[0])
        )
    # A surge puts two pods on a node.
    return max(staying, key=lambda located: (located.is_current, is_working(located.pod)))


def pod_of(context: Context, node: JudgedNode, operand: OperandRef) -> Obj | None:
    """Whatever pod the operand is known to have on the node. It explains, and never proves."""
    daemon_set = known_daemon_set(context, node, operand)
    return _pods_of(context, daemon_set, node)[0] if daemon_set else None


def known_daemon_set(context: Context, node: JudgedNode, operand: OperandRef) -> Obj | None:
    """The DaemonSet by which the operand is known to have a pod on the node."""
    try:
        return next((d for d in _daemon_sets(context, operand) if _pods_of(context, d, node)), None)
    except UnreadError:
        return None


def _last_replacement(context: Context, namespace: str, name: str) -> datetime | None:
    daemon_set = context.snapshot.get(kinds.DAEMON_SET, name, namespace) or {}
    generation = annotation(daemon_set, TEMPLATE_GENERATION)
    replaced = (
        timestamps.transition(pod, "Ready")
        for pod in context.snapshot.owned(kinds.POD, uid_of(daemon_set))
        if labels_of(pod).get(_GENERATION_LABEL) == generation and is_working(pod)
    )
    return timestamps.latest(timestamps.changed(daemon_set), *replaced)


def rollout_clock(context: Context, daemon_set: Obj) -> datetime | None:
    """A node that waits its turn is not overdue while other nodes keep getting theirs."""
    return context.once(_last_replacement, namespace_of(daemon_set), name_of(daemon_set))
