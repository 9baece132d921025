"""Turns the commits of a status branch into a timeline for the cluster and for each node.

A verdict covers the time from its `observedAt` until the next verdict or its own `validUntil`,
whichever comes first. All other time is Unknown.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from gitops.contracts.history import Condition, History, Span, Timeline, VersionChange
from gitops.contracts.reasons import Reason, publishing
from gitops.contracts.verdict import Check, NodeVerdict, State, Verdict, versions_by_node
from gitops.publish import documents, layout
from gitops.publish.updates import Update, updates
from gitops.report.verdict.causes import root_checks
from gitops.sources.git.edits import Edit, contents, fetch_edits
from gitops.sources.git.remote import Remote

#: The key of the cluster's own timeline among those of its nodes.
_CLUSTER = ""


class _Finding(NamedTuple):
    condition: Condition
    message: str = ""


def _finding(state: State, check: Check | None, excuse: str = "") -> _Finding:
    if state is State.READY or check is None:
        return _Finding(Condition(state))
    return _Finding(Condition(state, check.reason, excuse, check.cause or ""), check.message)


def _unknown(reason: Reason, message: str = "") -> _Finding:
    return _finding(State.UNKNOWN, reason.check(publishing.VERDICT_LINK, message))


def _first_cause(verdict: Verdict, nodes: Iterable[NodeVerdict]) -> Check | None:
    """What gives the cluster its state: the failure of a node, or else a check of its own."""
    of_nodes = (n.first_broken for n in nodes if n.state is verdict.state and not n.excused)
    own = (check for check, _ in root_checks(verdict.checks) if check.state is verdict.state)
    return next(of_nodes, None) or next(own, None)


class _Recorder:
    """Follows what the last readable verdict said, and opens a span where that changes."""

    def __init__(self) -> None:
        self.timelines: dict[str, Timeline] = {}
        self._judged: set[str] = set()
        self._unready: dict[str, NodeVerdict] = {}
        self._versions: dict[str, dict[str, str]] = {}
        #: Whose timeline may not show what the last readable verdict said.
        self._behind: set[str] = set()
        #: Whose timeline goes on. An autoscaler leaves many more behind.
        self._present = {_CLUSTER}
        self._hides_nodes = False

    def learn(self, verdict: Verdict, names: list[str] | None) -> None:
        if names is not None:
            judged = set(names) - {_CLUSTER}
            self._behind |= judged ^ self._judged
            self._unready = {name: n for name, n in self._unready.items() if name in judged}
            self._judged = judged
        for node in verdict.nodes:
            self._behind.add(node.name)
            if node.state is State.READY:
                self._unready.pop(node.name, None)
            else:
                self._unready[node.name] = node

    def cover(self, verdict: Verdict, start: datetime, commit: str) -> None:
        """Records a valid verdict, once it has been learnt."""
        own = _finding(verdict.state, _first_cause(verdict, self._unready.values()))
        self._open(_CLUSTER, own, start, verdict.revision, commit)
        # With the cluster or the manifests unread, a node that is not listed has not gone away.
        hid_nodes, self._hides_nodes = self._hides_nodes, verdict.state is State.UNKNOWN
        self._hides_nodes &= not self._judged
        if hid_nodes or self._hides_nodes:
            self._behind |= self._present
        for name in self._behind - {_CLUSTER}:
            if name in self._judged:
                self._open(name, self._of_node(name), start, verdict.revision, commit)
            elif name in self._present and self._hides_nodes:
                self._open(name, own, start, verdict.revision, commit)
            elif name in self._present:
                gone = _unknown(publishing.NODE_NOT_JUDGED)
                self._open(name, gone, start, verdict.revision, commit)
                self._present.remove(name)
        self._behind.clear()

    def uncover(self, why: _Finding, start: datetime, commit: str | None = None) -> None:
        """Records the start of a time that no valid verdict covers."""
        for name in self._judged | self._present:
            self._open(name, why, start, None, commit)
        self._behind |= self._present

    def note_versions(self, verdict: Verdict, start: datetime, commit: str) -> None:
        """A driver has no version while it is down, so each is held to the last one known."""
        for owner, versions in versions_by_node(verdict.inventory).items():
            known = self._versions.setdefault(owner, {})
            if known != versions:
                changes = [
                    VersionChange(start, name, known[name], new, verdict.revision, commit)
                    for name, new in versions.items()
                    if known.get(name, new) != new
                ]
                known |= versions
                if changes and owner in self.timelines:
                    self.timelines[owner].changes += changes

    def _of_node(self, name: str) -> _Finding:
        if node := self._unready.get(name):
            excuse = node.excused.reason if node.excused else ""
            return _finding(node.state, node.first_broken, excuse)
        return _finding(State.READY, None)

    def _open(
        self, name: str, found: _Finding, start: datetime, revision: str | None, commit: str | None
    ) -> None:
        if name not in self.timelines:
            self.timelines[name] = Timeline(name)
        self._present.add(name)
        spans = self.timelines[name].spans
        if not spans or spans[-1].condition != found.condition:
            spans.append(Span(found.condition, start, found.message, revision, commit))


def _starts(entries: Sequence[tuple[Edit, Update]], now: datetime) -> list[datetime]:
    """Returns when each commit took effect. Whatever the clocks said, time never runs back."""
    observed = [u.stored.verdict.observed_at if u.stored.verdict else None for _, u in entries]
    following = latest = max(now, next(filter(None, reversed(observed)), now))
    claimed = []
    for (edit, _), moment in zip(reversed(entries), reversed(observed), strict=True):
        if moment and moment <= latest:
            following = moment
        else:
            # A file that is no verdict has no time of its own, and nor has one from the future.
            seconds = max(0, min(edit.time, following.timestamp()))
            moment = datetime.fromtimestamp(seconds, UTC)
        claimed.append(moment)
    starts: list[datetime] = []
    for moment in reversed(claimed):
        starts.append(max(moment, starts[-1]) if starts else moment)
    return starts


def history(name: str, entries: Sequence[tuple[Edit, Update]], now: datetime) -> History:
    """`entries` are oldest first, and there is at least one."""
    recorder, starts = _Recorder(), _starts(entries, now)
    end = max(now, starts[-1])
    for (edit, update), start, until in zip(entries, starts, [*starts[1:], end], strict=True):
        verdict, damage = update.stored.verdict, update.stored.damage
        if verdict is None:
            why = _unknown(publishing.VERDICT_UNREADABLE, f"verdict.json {damage}")
            recorder.uncover(why if damage else _unknown(publishing.NO_VERDICT), start, edit.commit)
            continue
        name = verdict.cluster
        recorder.learn(verdict, update.names)
        if verdict.valid_until is None:
            recorder.uncover(_unknown(publishing.VERDICT_NOT_LIVE), start, edit.commit)
        else:
            if verdict.valid_until >= start:
                recorder.cover(verdict, start, edit.commit)
            if verdict.valid_until < until:
                expiry = max(verdict.valid_until, start)
                recorder.uncover(_unknown(publishing.VERDICT_EXPIRED), expiry)
        recorder.note_versions(verdict, start, edit.commit)
    own = recorder.timelines.pop(_CLUSTER)
    own.name = name
    return History(own, [timeline for _, timeline in sorted(recorder.timelines.items())], end)


def _cut(timeline: Timeline, start: datetime) -> Timeline:
    first = max(bisect_right(timeline.spans, start, key=lambda span: span.start) - 1, 0)
    head, *rest = timeline.spans[first:]
    changes = [change for change in timeline.changes if change.at >= start]
    return Timeline(timeline.name, [head._replace(start=max(head.start, start)), *rest], changes)


def _has_left(timeline: Timeline) -> bool:
    return timeline.spans[-1].condition.reason == publishing.NODE_NOT_JUDGED.code


def cut(whole: History, start: datetime) -> History:
    """Returns the history from that time on, without the nodes that had left by then."""
    start = min(start, whole.end)
    nodes = (node for node in whole.nodes if not (_has_left(node) and node.spans[-1].start < start))
    return History(_cut(whole.cluster, start), [_cut(node, start) for node in nodes], whole.end)


def read_histories(
    remote: Remote, branches: Mapping[str, str], since: datetime | None, now: datetime
) -> Iterator[tuple[str, History]]:
    """Yields each cluster whose branch has ever held its verdict, with its history."""
    paths = {layout.verdict_path(cluster): branch for cluster, branch in branches.items()}
    edits = fetch_edits(remote, paths, since.timestamp() if since else None)
    of_each = [edits[layout.verdict_path(cluster)] for cluster in branches]
    files = contents(remote.store, [e for each in of_each for e in each], documents.VERDICT_BYTES)
    for cluster, own in zip(branches, of_each, strict=True):
        if own:
            entries = list(zip(own, updates(islice(files, len(own)), cluster), strict=True))
            whole = history(cluster, entries, now)
            yield cluster, cut(whole, since) if since else whole
