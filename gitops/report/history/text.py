"""A history for a terminal of 80 columns: a bar for each node, and then its spells."""

from collections.abc import Iterator

from click import style

from gitops.contracts.history import History, Timeline, VersionChange
from gitops.contracts.verdict import State
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.units import rough_duration
from gitops.report.history import summaries
from gitops.report.history.summaries import Spell, minute, percent_ready
from gitops.report.terminal import COLOURS, WIDTH, columns, prose

_MARKS = {State.READY: "─", State.PROGRESSING: "~", State.UNKNOWN: "?", State.NOT_READY: "█"}
# Past a screenful of nodes, those that are alike share a bar.
_BARS = 40
_LEAST_CELLS = 24
_LISTS = 10
_EVENTS = 12
_NAMES = 4
_HEADER = ("FROM (UTC)", "FOR", "STATE", "REVISION", "COMMIT", "CAUSE")


def _coloured(content: str, state: State) -> str:
    return style(content, fg=COLOURS[state])


def _bars(history: History, sets: list[list[Timeline]]) -> Iterator[str]:
    if len(history.nodes) <= _BARS:
        sets = [[node] for node in history.nodes]
    shown = [("(cluster)", history.cluster)] * (len(history.nodes) != 1)
    for first, *others in sets[:_BARS]:
        shown.append((one_line(first.name) + (f" +{len(others):,}" if others else ""), first))
    taken = max(len(name) for name, _ in [("NODE", None), *shown]) + len("  READY  ")
    cells = max(WIDTH - taken, _LEAST_CELLS)
    rows = [("NODE", "READY", f"{rough_duration(history.end - history.start)} ago")]
    rows[0] = (*rows[0][:2], rows[0][2].ljust(cells - len("now")) + "now")
    for name, timeline in shown:
        runs = summaries.bar(timeline, history.start, history.end, cells)
        bar = "".join(_coloured(_MARKS[s] * n, s) if s else " " * n for s, n in runs)
        rows.append((name, percent_ready(timeline, history.end).rjust(len("READY")), bar))
    yield from columns(rows)
    if unseen := sum(map(len, sets[_BARS:])):
        yield f"and {counted(unseen, 'more node')}, Ready for longer"
    yield " " * taken + "  ".join(f"{_coloured(mark, s)} {s}" for s, mark in _MARKS.items())


def _row(event: Spell | VersionChange) -> tuple[str, ...]:
    source = event.span if isinstance(event, Spell) else event
    commits = (one_line(name or "-")[:8] for name in (source.revision, source.commit))
    if isinstance(event, VersionChange):
        return minute(event.at), "", "changed", *commits, summaries.describe(event)
    span, state = event.span, event.span.condition.state
    length = rough_duration(event.end - span.start)
    return minute(span.start), length, _coloured(state, state), *commits, summaries.cause_of(span)


def _listing(events: list[Spell | VersionChange], in_full: bool) -> Iterator[str]:
    shown = events if in_full else events[-_EVENTS:]
    header, *lines = columns([_HEADER, *map(_row, shown)])
    yield f"  {header}"
    if len(shown) < len(events):
        yield f"  … {len(events) - len(shown):,} earlier"
    for event, line in zip(shown, lines, strict=True):
        yield f"  {line}"
        if in_full and isinstance(event, Spell) and event.span.message:
            yield from prose(event.span.message, 4, 2)


def _spells(names: list[str], timeline: Timeline, history: History, in_full: bool) -> Iterator[str]:
    said = f"{some(names, _NAMES)}: Ready {percent_ready(timeline, history.end)} of the time"
    lost = summaries.time_lost(timeline, history.end)
    yield from (style(line, bold=True) for line in prose(f"{said}, {lost}".rstrip(", "), 0, 2))
    yield from _listing(summaries.events(timeline, history.end), in_full)


def text(history: History, in_full: bool) -> str:
    """`in_full` lists every spell with its message, where a cluster's view has the latest."""
    sets, own = summaries.alike(history), history.cluster
    head = f"{own.name}, from {minute(history.start)} to {minute(history.end)} UTC"
    blocks = [prose(head, 0, 2), list(_bars(history, sets))]
    listed = [[node] for node in history.nodes] if in_full else sets[:_LISTS]
    for nodes in listed or [[own]]:
        blocks.append(list(_spells([node.name for node in nodes], nodes[0], history, in_full)))
    if own.changes and listed:
        title = style("OpenShift and the operators", bold=True)
        blocks.append([title, *_listing([*own.changes], in_full)])
    lengths = (len(timeline.spans) + len(timeline.changes) for timeline in history.nodes)
    if not in_full and (len(sets) > _LISTS or max(lengths, default=0) > _EVENTS):
        blocks.append(["--node NAME lists all of a node's spells."])
    return "\n\n".join("\n".join(block) for block in blocks)
