"""A cluster's past, as its status branch tells it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from gitops.contracts.verdict import State


class Condition(NamedTuple):
    state: State
    #: That of the first broken link.
    reason: str = ""
    excuse: str = ""
    #: What explained that link, where the verdict told.
    cause: str = ""


class Span(NamedTuple):
    """A spell in one condition. It lasts until the next one starts."""

    condition: Condition
    start: datetime
    #: As it read at the start.
    message: str = ""
    #: The commit of the manifests that was judged at the start.
    revision: str | None = None
    #: The commit of the status branch that opened it.
    commit: str | None = None


class VersionChange(NamedTuple):
    at: datetime
    name: str
    old: str
    new: str
    revision: str | None
    commit: str


@dataclass
class Timeline:
    """Of a node, or of the cluster itself. Both lists are oldest first."""

    name: str
    spans: list[Span] = field(default_factory=list)
    changes: list[VersionChange] = field(default_factory=list)

    def with_ends(self, end: datetime) -> Iterator[tuple[Span, datetime]]:
        return zip(self.spans, [*(span.start for span in self.spans[1:]), end], strict=False)

    def time_in_states(self, end: datetime) -> dict[State, timedelta]:
        totals: dict[State, timedelta] = {}
        for span, until in self.with_ends(end):
            state = span.condition.state
            totals[state] = totals.get(state, timedelta()) + (until - span.start)
        return totals

    def ready_share(self, end: datetime) -> float:
        """Of all its time, Unknown included. With no time yet, whether it is Ready now."""
        totals = self.time_in_states(end)
        if whole := sum(totals.values(), timedelta()):
            return totals.get(State.READY, timedelta()) / whole
        return float(self.spans[-1].condition.state is State.READY)


@dataclass(frozen=True)
class History:
    cluster: Timeline
    nodes: list[Timeline]
    end: datetime

    @property
    def start(self) -> datetime:
        return self.cluster.spans[0].start
