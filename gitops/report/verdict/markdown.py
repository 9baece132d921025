"""The verdict as a page on a forge. One node's change alters a few lines of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sized

from gitops.contracts.verdict import SEVERITY, Drift, NodeVerdict, State, Verdict
from gitops.drift import redact
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.units import format_time
from gitops.report.markup import code, escape, fenced, table
from gitops.report.verdict import words
from gitops.report.verdict.causes import Cause, causes, link_and_reason
from gitops.report.verdict.words import advice_and_command, excuse_of, is_command, summary

MARKS = {State.READY: "✅", State.PROGRESSING: "⏳", State.UNKNOWN: "❔", State.NOT_READY: "❌"}
# GitHub stops rendering a README at 500 KiB.
PAGE_BYTES = 400_000
# The rows that each part may have. A page that is too large tries the next.
_ROWS = (200, 50, 12, 3, 1)
# Past this, Ready nodes are counted by group and not listed.
_READY_ROWS = 50
_NAMES = 10
_MESSAGES = 3


def _state(state: State) -> str:
    return f"{MARKS[state]} {state}"


def _rest(everything: Sized, shown: int, noun: str) -> Iterator[str]:
    if len(everything) > shown:
        yield f"The JSON verdict has {counted(len(everything) - shown, f'more {noun}')}."


def _names(names: list[str]) -> str:
    return some([code(name) for name in names], _NAMES)


def _head(verdict: Verdict) -> Iterator[str]:
    yield f"# {MARKS[verdict.state]} {escape(verdict.cluster)} is {verdict.state}"
    yield f"**{summary(verdict)}**"
    source = [", ".join(map(code, verdict.paths))] if verdict.paths else []
    source += [f"in {code(verdict.repository)}"] if verdict.repository else []
    source += [f"at {code(verdict.revision[:12])}"] if verdict.revision else []
    facts = [f"- Judged: {' '.join(source)}"] if source else []
    facts.append(f"- Observed: {format_time(verdict.observed_at)}")
    if verdict.valid_until:
        facts.append(f"- Read it as Unknown after: {format_time(verdict.valid_until)}")
    yield "\n".join(facts)


def _cause(cause: Cause) -> Iterator[str]:
    check = cause.check
    yield f"### {MARKS[check.state]} {escape(cause.title)}{' (excused)' * cause.excused}"
    facts = [f"{check.state} on {_names(cause.nodes) or 'the cluster'}"]
    for message, node in list(cause.messages.items())[:_MESSAGES]:
        whose = f"{code(node)}: " if node and len(cause.messages) > 1 else ""
        facts += [whose + escape(message)] if message else []
    if since := words.since_of(cause):
        facts.append(escape(since))
    if check.deadline:
        facts.append(f"NotReady if it lasts past {format_time(check.deadline)}")
    if cause.folded:
        facts.append(f"Held up by it: {escape(', '.join(cause.folded))}")
    advice, command = advice_and_command(check.next)
    if advice:
        facts.append(f"Next: {escape(advice)}")
    yield "\n".join(f"- {fact}" for fact in facts)
    if command:
        yield fenced(one_line(command), "sh")


def _node_row(node: NodeVerdict) -> tuple[str, ...]:
    link = link_and_reason(first) if (first := node.first_broken) else ""
    excuse = f" (excused. {escape(excuse_of(node))})" if node.excused else ""
    return code(node.name), escape(node.group), _state(node.state) + excuse, escape(link)


def _nodes(nodes: list[NodeVerdict], rows: int) -> Iterator[str]:
    if len(nodes) > min(rows, _READY_ROWS):
        groups: dict[str, Counter[State]] = defaultdict(Counter)
        for node in nodes:
            groups[node.group][node.state] += 1
        counts = ([escape(g), *(f"{groups[g][s]:,}" for s in SEVERITY)] for g in sorted(groups))
        yield table(["Group", *SEVERITY], list(counts)[:rows])
        yield from _rest(groups, rows, "group")
        nodes = [node for node in nodes if node.state is not State.READY or node.excused]
    if nodes:
        worst = sorted(nodes, key=lambda node: -SEVERITY[node.state])[:rows]
        shown = sorted(worst, key=lambda node: node.name)
        yield table(("Node", "Group", "State", "First broken link"), map(_node_row, shown))
        yield from _rest(nodes, rows, "node")


def _drift_rows(drift: Drift) -> Iterator[tuple[str, ...]]:
    start = code(words.object_name(drift)), drift.type.value
    if not drift.fields:
        yield *start, "", "", "", ""
    for change in redact(drift).fields:
        desired, live = words.shown_values(change)
        author = escape(words.author_of(change))
        yield *start, code(change.path), code(desired), code(live), author


def _drift(verdict: Verdict, rows: int) -> Iterator[str]:
    if found := [row for drift in verdict.drift for row in _drift_rows(drift)]:
        yield table(("Object", "Drift", "Field", "Git", "Live", "By"), found[:rows])
        yield from _rest(found, rows, "difference")
    yield from _bullets(
        [escape(f"Ignored in {count}") for count in words.ignored_counts(verdict)], rows
    )


def _bullets(entries: list[str], rows: int) -> Iterator[str]:
    if entries:
        yield "\n".join(f"- {entry}" for entry in entries[:rows])
        yield from _rest(entries, rows, "item")


def _warnings(verdict: Verdict) -> Iterator[str]:
    for notice in verdict.warnings:
        where = f" on {_names(notice.nodes)}" if notice.nodes else ""
        step = (code if is_command(notice.next) else escape)(notice.next)
        said = f"**{escape(notice.reason)}**{where}: {escape(notice.message)}"
        yield f"{said}\n  - Next: {step}" if step else said


def _page(verdict: Verdict, found: list[Cause], rows: int) -> str:
    limits = [f"**{escape(x.reason)}**: {escape(x.message)}" for x in verdict.not_checked]
    described = [block for cause in found[:rows] for block in _cause(cause)]
    sections = {
        "Findings": [*described, *_rest(found, rows, "finding")],
        "Nodes": list(_nodes(verdict.nodes, rows)),
        "Drift": list(_drift(verdict, rows)),
        "Warnings": list(_bullets(list(_warnings(verdict)), rows)),
        "Not checked": list(_bullets(limits, rows)),
    }
    blocks = list(_head(verdict))
    for title, content in sections.items():
        blocks += [f"## {title}", *content] if content else []
    return "\n\n".join(blocks) + "\n"


def markdown(verdict: Verdict, limit: int = PAGE_BYTES) -> str:
    """The verdict as Markdown.

    At most `limit` bytes, keeping the worst. Live values that may be secret stay out.
    """
    found = causes(verdict)
    for rows in _ROWS:
        if len((page := _page(verdict, found, rows)).encode()) <= limit:
            return page
    return f"{verdict.state}: {summary(verdict)}\n"[:limit]
