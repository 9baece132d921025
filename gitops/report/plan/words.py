"""The words for a plan that all of its views share."""

import difflib
from collections import Counter
from collections.abc import Iterator

from gitops.kube.quoting import counted, one_line, some
from gitops.plan.model import Action, ChangedObject, ClusterPlan, Disruption, FieldChange, Plan
from gitops.report.verdict.words import shown_value

_NAMES = 8
_SIGNS = {"Added": "+", "Modified": "~", "Removed": "-"}
_LINES_OF_AN_OBJECT = 30
_LINE_LENGTH = 200


def headline(plan: Plan) -> str:
    total = counted(len(plan.clusters) + len(plan.unchanged), "cluster")
    if not plan.clusters:
        return f"No changes in {total}"
    worst = Counter(cluster.rank for cluster in plan.clusters)
    parts = [f"{action} in {worst[action.rank]}" for action in Action if worst[action.rank]]
    return f"Changes in {len(plan.clusters)} of {total}: {', '.join(parts) or 'no disruption'}"


def outcome(cluster: ClusterPlan) -> str:
    actions = dict.fromkeys(disruption.action for disruption in cluster.disruptions)
    status = {"Added": "new cluster, ", "Removed": "deleted cluster, "}.get(cluster.type, "")
    return status + (", ".join(actions) or "no disruption")


def place(disruption: Disruption) -> str:
    named = (("pool", disruption.pool), ("group", disruption.group))
    return ", ".join(f"{kind} {name}" for kind, name in named if name)


def nodes(disruption: Disruption) -> str:
    return "; ".join(filter(None, [some(disruption.nodes, _NAMES), *disruption.other_nodes]))


def pace(disruption: Disruption) -> str:
    at_once = disruption.at_once
    if at_once is None or disruption.action is Action.RESOURCE_REMOVED:
        return ""
    is_all = at_once == "all" or (
        at_once == len(disruption.nodes) > 1 and not disruption.other_nodes
    )
    return "all at once" if is_all else f"{at_once} at a time"


def title(disruption: Disruption) -> str:
    return f"{disruption.action}{' (worst case)' if disruption.worst_case else ''}"


def evicted(disruption: Disruption) -> str:
    kinds = {"Pod": "pod", "VirtualMachine": "VM"}
    names = [f"{kinds[w.kind]} {w.namespace}/{w.name}" for w in disruption.evicts or ()]
    return some(names, _NAMES)


def details(disruption: Disruption) -> list[tuple[str, str]]:
    found = (
        ("Nodes", nodes(disruption)),
        ("Not by itself. Waits for", disruption.waits_for or ""),
        ("Stops", evicted(disruption)),
    )
    return [(label, value) for label, value in found if value]


def _field_lines(change: FieldChange) -> Iterator[str]:
    values = change.old, change.new
    if all(isinstance(v, str | None) for v in values) and any("\n" in (v or "") for v in values):
        old, new = ((value or "").split("\n") if value else [] for value in values)
        yield f"  {change.path}:"
        lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]
        yield from (f"{line[0]}   {line[1:]}" for line in lines if line[0] != "@")
        return
    for sign, value in zip("-+", values, strict=True):
        if value is not None:
            yield f"{sign} {change.path}: {shown_value(value)}"


def _printable(line: str) -> str:
    """The line without control characters, and with its indentation."""
    return one_line(f"|{line}", _LINE_LENGTH)[1:]


def diff_lines(change: ChangedObject, *, with_fields: bool) -> list[str]:
    """A heading, and below it lines that start as those of a unified diff."""
    name = f"{change.namespace}/{change.name}" if change.namespace else change.name
    lines = [line for field in change.fields if with_fields for line in _field_lines(field)]
    if rest := lines[_LINES_OF_AN_OBJECT:]:
        lines = [*lines[:_LINES_OF_AN_OBJECT], f"  … and {counted(len(rest), 'more line')}"]
    indented = (f"{line[0]}  {line[1:]}" for line in lines)
    return list(map(_printable, (f"{_SIGNS[change.type]} {change.kind} {name}", *indented)))


def cluster_diff(cluster: ClusterPlan) -> list[str]:
    with_fields = cluster.type == "Modified"
    return [line for c in cluster.changes for line in diff_lines(c, with_fields=with_fields)]
