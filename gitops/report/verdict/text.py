"""The verdict for a terminal of 80 columns. Names and commands are never cut or wrapped."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from click import style

from gitops.contracts.verdict import Drift, NodeVerdict, State, Verdict
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.units import format_time
from gitops.report.terminal import COLOURS, WIDTH, prose
from gitops.report.verdict import words
from gitops.report.verdict.causes import Cause, causes, link_and_reason
from gitops.report.verdict.words import advice_and_command, excuse_of, summary

# Past a screenful of nodes, those that are alike share a row.
_ROWS = 40
_ALIKE = 3
_NAMES = 6
_MESSAGES = 3
_DRIFTED = 50
_FIELDS = 10


def _with_state(lines: list[str], state: State) -> list[str]:
    return [lines[0].replace(state, style(state, fg=COLOURS[state], bold=True), 1), *lines[1:]]


def _next(step: str, indent: int = 2) -> list[str]:
    advice, command = advice_and_command(step)
    lines = prose(f"Next: {advice}", indent, 2) if step else []
    return lines + ([" " * (indent + 2) + style(one_line(command), bold=True)] if command else [])


def _row(node: NodeVerdict) -> tuple[str, ...]:
    link = link_and_reason(first) if (first := node.first_broken) else ""
    state = f"{node.state}{'*' if node.excused else ''}"
    return tuple(map(one_line, (node.name, node.group or "-", state, link)))


def _rows(nodes: list[NodeVerdict]) -> list[tuple[str, ...]]:
    if len(nodes) <= _ROWS:
        return [_row(node) for node in nodes]
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, *rest in map(_row, nodes):
        alike[tuple(rest)].append(name)
    return [
        (name, *rest)
        for rest, names in alike.items()
        for name in (names if len(names) <= _ALIKE else [counted(len(names), "node")])
    ]


def _node_table(nodes: list[NodeVerdict]) -> Iterator[str]:
    rows = _rows(nodes)
    header = ("NODE", "GROUP", "STATE", "FIRST BROKEN LINK" * any(row[3] for row in rows))
    widths = [max(len(row[column]) for row in (header, *rows)) + 2 for column in range(3)]
    for name, group, state, link in (header, *rows):
        colour = {known.value: fg for known, fg in COLOURS.items()}.get(state.rstrip("*"))
        start = name.ljust(widths[0]) + group.ljust(widths[1]) + style(state, fg=colour)
        # The cause below repeats the reason, so a long name may crowd it out.
        fitting = (c for c in (link, link.partition(":")[0]) if sum(widths) + len(c) <= WIDTH)
        last = next(fitting, "")
        yield start + (" " * (widths[2] - len(state)) + last if last else "")
    excuses: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if node.excused:
            excuses[excuse_of(node)].append(node.name)
    for excuse, names in excuses.items():
        yield from prose(f"* {some(names, _NAMES)} excused. {excuse}", 0, 2)


def _cause(cause: Cause, now: datetime) -> Iterator[str]:
    check = cause.check
    where = some(cause.nodes, _NAMES) or "the cluster"
    title = f"{check.state}{' (excused)' * cause.excused} at {cause.title}, on {where}"
    yield from _with_state(prose(title, 0, 4), check.state)
    for message, node in list(cause.messages.items())[:_MESSAGES]:
        whose = f"{node}: " if node and len(cause.messages) > 1 else ""
        yield from prose(whose + message, 2, 2)
    if (unseen := len(cause.messages) - _MESSAGES) > 0:
        yield f"  and {counted(unseen, 'more message')}, in -o json"
    if since := words.since_of(cause, now):
        yield from prose(since, 2, 2)
    elif check.state is State.NOT_READY:
        yield "  No timestamp tells since when: see gpu-gitops history"
    if check.deadline:
        yield f"  NotReady if it lasts past {format_time(check.deadline)}"
    if cause.folded:
        yield from prose(f"Held up by it: {', '.join(cause.folded)}", 2, 2)
    yield from _next(check.next)


def drift_lines(drift: Drift) -> Iterator[str]:
    yield from prose(f"{drift.type} {words.object_name(drift)}", 2, 4)
    for change in drift.fields[:_FIELDS]:
        desired, live = words.shown_values(change)
        yield f"    {one_line(change.path)}"
        yield f"      Git:  {desired}"
        yield f"      live: {live}"
        if author := words.author_of(change):
            yield from prose(f"by:   {author}", 6, 6)
    if len(drift.fields) > _FIELDS:
        yield f"    and {counted(len(drift.fields) - _FIELDS, 'more field')}, in -o json"


def _drift(verdict: Verdict) -> Iterator[str]:
    for drift in verdict.drift[:_DRIFTED]:
        yield from drift_lines(drift)
    if len(verdict.drift) > _DRIFTED:
        yield f"  and {counted(len(verdict.drift) - _DRIFTED, 'more object')}, in -o json"
    for count in words.ignored_counts(verdict):
        yield from prose(f"Ignored in {count}", 2, 2)


def _warnings(verdict: Verdict) -> Iterator[str]:
    for notice in verdict.warnings:
        where = f" on {some(notice.nodes, _NAMES)}" if notice.nodes else ""
        yield from prose(f"{notice.reason}{where}: {notice.message}", 2, 2)
        yield from _next(notice.next, 4)


def _section(title: str, lines: list[str]) -> list[str]:
    return [style(title, bold=True), *lines] if lines else []


def text(verdict: Verdict) -> str:
    """The verdict as text with colours, which the caller strips where they are not wanted."""
    head = prose(f"{verdict.cluster} is {verdict.state}: {summary(verdict)}", 0, 2)
    limits = (f"{limit.reason}: {limit.message}" for limit in verdict.not_checked)
    blocks = [
        [*_with_state(head, verdict.state), f"As of {format_time(verdict.observed_at)}"],
        list(_node_table(verdict.nodes)) if verdict.nodes else [],
        *(list(_cause(cause, verdict.observed_at)) for cause in causes(verdict)),
        _section("Drift", list(_drift(verdict))),
        _section("Warnings", list(_warnings(verdict))),
        _section("Not checked", [line for limit in limits for line in prose(limit, 2, 2)]),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
