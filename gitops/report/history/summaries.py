"""What the terminal and the fleet page both make of a timeline."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from math import ceil, floor
from typing import NamedTuple

from gitops.contracts.history import History, Span, Timeline, VersionChange
from gitops.contracts.verdict import SEVERITY, State
from gitops.kube.quoting import one_line
from gitops.kube.units import rough_duration
from gitops.report.verdict.causes import reason_and_cause


class Spell(NamedTuple):
    span: Span
    end: datetime


def bar(
    timeline: Timeline, start: datetime, end: datetime, cells: int
) -> list[tuple[State | None, int]]:
    """Runs of equal cells, with None before the timeline begins.

    A cell has the worst state of its time, so that the shortest fault still shows.
    """
    worst: list[State | None] = [None] * cells
    scale = cells / max((end - start).total_seconds(), 1)
    spells = timeline.with_ends(end)
    for span, until in sorted(spells, key=lambda spell: SEVERITY[spell[0].condition.state]):
        first = min(max(floor((span.start - start).total_seconds() * scale), 0), cells - 1)
        last = cells if until == end else ceil((until - start).total_seconds() * scale)
        last = min(max(last, first + 1), cells)
        worst[first:last] = [span.condition.state] * (last - first)
    return [(state, len(list(run))) for state, run in groupby(worst)]


def percent_ready(timeline: Timeline, end: datetime) -> str:
    """Rounded down, so that only a spotless time reads 100%."""
    share = timeline.ready_share(end)
    return f"{share:.0%}" if share in (0, 1) else f"{min(floor(share * 1000 + 1e-9), 999) / 10}%"


def time_lost(timeline: Timeline, end: datetime) -> str:
    """Such as `NotReady 2h5m, Unknown 12h`."""
    totals = timeline.time_in_states(end)
    lost = (state for state in State if state in totals and state is not State.READY)
    return ", ".join(f"{state} {rough_duration(totals[state])}" for state in lost)


def alike(history: History) -> list[list[Timeline]]:
    """The nodes in sets that went through the same, those that were Ready least first."""
    sets: dict[object, list[Timeline]] = defaultdict(list)
    for node in history.nodes:
        sets[tuple(span[:2] for span in node.spans), tuple(node.changes)].append(node)
    return sorted(sets.values(), key=lambda nodes: nodes[0].ready_share(history.end))


def events(timeline: Timeline, end: datetime) -> list[Spell | VersionChange]:
    """Oldest first. A change stands before the spell that starts with it."""
    both: Iterable[Spell | VersionChange] = [
        *timeline.changes,
        *map(Spell._make, timeline.with_ends(end)),
    ]
    return sorted(both, key=time_of)


def time_of(event: Spell | VersionChange) -> datetime:
    return event.span.start if isinstance(event, Spell) else event.at


def cause_of(span: Span) -> str:
    _, reason, excuse, cause = span.condition
    return one_line(reason_and_cause(reason, cause) + (f" (excused: {excuse})" if excuse else ""))


def describe(change: VersionChange) -> str:
    return one_line(f"{change.name} {change.old} → {change.new}")


def minute(moment: datetime) -> str:
    return moment.isoformat(" ", "minutes").removesuffix("+00:00")
