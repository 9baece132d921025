"""The small things that the page repeats. Each shows a state by its shape as well as its colour."""

from collections.abc import Sized
from datetime import datetime
from typing import NamedTuple

from gitops.contracts.history import Timeline
from gitops.contracts.verdict import State
from gitops.kube.quoting import counted
from gitops.report.history import summaries
from gitops.report.html.elements import Content, Element, tag
from gitops.report.verdict.words import is_command

_SIGNS = {State.READY: "✓", State.PROGRESSING: "»", State.UNKNOWN: "?", State.NOT_READY: "✕"}


class Period(NamedTuple):
    """The time that every bar of the page spans."""

    start: datetime
    end: datetime


def sign(state: State) -> Element:
    return tag(f"b.sign.{state}", _SIGNS[state], aria_hidden="true")


def badge(state: State) -> Element:
    return tag(f"span.badge.{state}", sign(state), state)


def bar(timeline: Timeline, period: Period, width: int) -> Element:
    runs = summaries.bar(timeline, *period, width)
    said = f"Ready {summaries.percent_ready(timeline, period.end)} of the time"
    said = ", ".join(filter(None, [said, summaries.time_lost(timeline, period.end)]))
    cells = (tag(f"i.{state or 'before'}", style=f"flex:{length}") for state, length in runs)
    return tag("span.bar", cells, role="img", aria_label=said, title=said)


def moment(time: datetime) -> str:
    return f"{summaries.minute(time)} UTC"


def next_step(step: str) -> Element | None:
    if is_command(step):
        return tag("pre", step)
    return tag("p", f"Next: {step}") if step else None


def rest(everything: Sized, shown: int, noun: str, command: str) -> Element | None:
    if len(everything) <= shown:
        return None
    more = counted(len(everything) - shown, f"more {noun}")
    return tag("p.quiet", f"And {more}, in ", tag("code", f"gpu-gitops {command}"))


def section(title: str, *content: Content) -> Element | None:
    """Nothing, if it would be empty."""
    return tag("section", tag("h3", title), content) if any(content) else None
