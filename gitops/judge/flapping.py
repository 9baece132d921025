"""Holds a node at NotReady while its verdict keeps going back and forth.

This may delay Ready and never extends it: all it ever does is replace a node's verdict with a
failure. A node's first changes pass through untouched.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gitops.contracts.reasons.publishing import FLAPPING
from gitops.contracts.verdict import NodeVerdict, State, Verdict
from gitops.kube.units import format_duration

# A repair may take two or three tries. The same failure a fourth time in one window is a flap.
RELAPSES = 4
_CHANGES_KEPT = 32
LINK = "Stability"

#: The links that are not Ready, each with its state and reason.
Condition = frozenset[tuple[str, State, str]]


@dataclass(frozen=True)
class NodeHistory:
    """What past verdicts said of one node."""

    #: The conditions that it entered, oldest first, and when.
    changes: tuple[tuple[datetime, Condition], ...] = ()
    #: Set while it flaps: when it will have been steady for a whole window.
    calm_at: datetime | None = None
    last_failure: str = ""


History = Mapping[str, NodeHistory]


@dataclass(frozen=True)
class Damped:
    verdict: Verdict
    history: History

    @property
    def next_deadline(self) -> datetime | None:
        ends = (track.calm_at for track in self.history.values() if track.calm_at)
        return min((end for end in ends if end > self.verdict.observed_at), default=None)


def damp(verdict: Verdict, history: History, window: timedelta) -> Damped:
    """The verdict to publish, and the history to pass in with the next one."""
    tracks, nodes = {}, []
    state = verdict.state
    for node in verdict.nodes:
        track = history.get(node.name, NodeHistory())
        # Unknown tells of our view of the node, not of the node.
        if node.state is not State.UNKNOWN:
            track = _follow(track, node, verdict.observed_at, window)
            if track.calm_at:
                node = _flapping(node, track, window)
                state = state if node.excused else State.NOT_READY
        tracks[node.name] = track
        nodes.append(node)
    return Damped(verdict.model_copy(update={"nodes": nodes, "state": state}), tracks)


def recall(published: Verdict, now: datetime, window: timedelta) -> History:
    """The history after a restart: a node published as flapping must still prove itself steady."""
    return {
        node.name: NodeHistory(calm_at=now + window)
        for node in published.nodes
        if any(check.reason == FLAPPING.code for check in node.checks)
    }


def _follow(track: NodeHistory, node: NodeVerdict, now: datetime, window: timedelta) -> NodeHistory:
    if track.calm_at and track.calm_at <= now:
        track = NodeHistory(track.changes[-1:])
    condition = frozenset(
        (check.check, check.state, check.reason)
        for check in node.checks
        if check.state is not State.READY
    )
    if track.changes and track.changes[-1][1] == condition:
        return track

    recent = [change for change in track.changes[-_CHANGES_KEPT:] if change[0] > now - window]
    changes = (*recent, (now, condition))
    times_entered = sum(entered == condition for _, entered in changes)
    if track.calm_at or (condition and times_entered >= RELAPSES):
        track = replace(track, calm_at=now + window)
    if broken := node.first_broken:
        track = replace(track, last_failure=f"{broken.reason}: {broken.message}")
    return replace(track, changes=changes)


def _flapping(node: NodeVerdict, track: NodeHistory, window: timedelta) -> NodeVerdict:
    message = f"its state keeps changing, and must hold for {format_duration(window)}"
    if track.last_failure:
        message += f"; it failed with {track.last_failure}"
    check = FLAPPING.check(LINK, message, node=node.name)
    return node.model_copy(update={"state": State.NOT_READY, "checks": [check]})
