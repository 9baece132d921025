"""Which nodes are judged, in which group, and which of them Git excuses."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from gitops.contracts.expectations import Step
from gitops.contracts.reasons import common, host
from gitops.contracts.verdict import Check, Excuse, NodeVerdict, State, worst
from gitops.judge import timestamps
from gitops.judge.chain import to_check
from gitops.judge.components.host.health import leaving_since
from gitops.judge.context import Context
from gitops.judge.node_chains import check_node
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, conclude, found, inconclusive
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import name_of
from gitops.stack.desired import Desired


def _verdict(name: str, group: str, checks: list[Check]) -> NodeVerdict:
    return NodeVerdict(name=name, group=group, state=worst(c.state for c in checks), checks=checks)


def _judge_live(context: Context, name: str) -> NodeVerdict | None:
    obj, groups = context.snapshot.get(kinds.NODE, name) or {}, context.expectations.node_groups
    try:
        holding = [key for key in sorted(groups) if groups[key].holds(obj)]
    except MalformedError as error:
        return _verdict(name, "", [to_check(context, "Host", inconclusive(error), name)])
    # A node that moves to another group is still listed in the one being removed.
    holding = [key for key in holding if groups[key].state == "present"] or holding[:1]
    node = (
        JudgedNode(name, obj, holding[0], groups[holding[0]]) if holding else JudgedNode(name, obj)
    )
    checks = check_node(context, node)
    if len(holding) > 1:
        conflict = found(common.SELECTOR_CONFLICT, f"is in groups {' and '.join(holding)}")
        checks.insert(0, to_check(context, "Group", conflict, name))
    with suppress(MalformedError):
        if (
            context.expectations.lists_every_node
            and not holding
            and (node.advertised_gpus or node.gpu_vendors)
        ):
            context.warn(common.OUTSIDE_GROUPS, "has GPUs, and is in no group", name)
    return _verdict(name, node.group_name, checks) if checks else None


def likely_judged(desired: Desired, nodes: Iterable[Obj]) -> Iterator[str]:
    """The nodes that are in a group or have GPUs. Others may turn out to need a verdict too."""
    groups = desired.expectations.node_groups.values()
    for obj in nodes:
        with suppress(MalformedError):
            node = JudgedNode(name_of(obj), obj)
            if any(group.holds(obj) for group in groups) or node.gpu_vendors:
                yield node.name


def _absence(context: Context, name: str) -> LinkResult | None:
    is_gone = context.snapshot.get(kinds.NODE, name) is None
    return found(host.NODE_MISSING, "is not in the cluster") if is_gone else None


def _judge_missing(context: Context) -> dict[str, NodeVerdict]:
    return {
        name: _verdict(name, key, [to_check(context, "Host", finding, name)])
        for key, group in context.expectations.node_groups.items()
        for name in group.nodes or ()
        if (finding := conclude(partial(_absence, context, name)))
        and (group.state == "present" or not finding.falls_short)
    }


def _scaling(context: Context, verdict: NodeVerdict) -> Excuse | None:
    node, allowed = (
        JudgedNode(verdict.name, context.snapshot.peek(kinds.NODE, verdict.name) or {}),
        context.expectations.deadline,
    )
    if since := leaving_since(node):
        until = since + allowed(Step.REBOOT)
        return Excuse(reason=common.LEAVING.code, message="is being removed", until=until)
    born = timestamps.created(node.obj)
    # A new node that has failed outright is a failure like any other.
    if born and node.since and node.since >= born and verdict.state is State.PROGRESSING:
        until = born + allowed(Step.REBOOT) + allowed(Step.BUILD)
        return Excuse(reason=common.JOINING.code, message="is new to its group", until=until)
    return None


def _excuse(context: Context, verdict: NodeVerdict, ready: Counter[str]) -> Excuse | None:
    entry, group = (
        context.expectations.maintenance.get(verdict.name),
        context.expectations.node_groups.get(verdict.group),
    )
    if entry and not context.has_come(entry.until):
        return Excuse(reason=common.MAINTENANCE.code, message=entry.reason, until=entry.until)
    if (
        verdict.state is State.READY
        or not group
        or group.selector is None
        or group.state == "absent"
    ):
        return None
    with suppress(MalformedError, OverflowError):
        excuse = _scaling(context, verdict) if ready[verdict.group] >= group.min_nodes else None
        if excuse and excuse.until and not context.has_come(excuse.until):
            return excuse
    return None


def judge_nodes(context: Context) -> list[NodeVerdict]:
    verdicts = _judge_missing(context)
    live = (context.once(_judge_live, name_of(obj)) for obj in context.snapshot.known(kinds.NODE))
    verdicts |= {verdict.name: verdict for verdict in live if verdict}
    ready = Counter(v.group for v in verdicts.values() if v.state is State.READY)
    return [
        verdict.model_copy(update={"excused": excuse})
        if (excuse := _excuse(context, verdict, ready))
        else verdict
        for _, verdict in sorted(verdicts.items())
    ]
