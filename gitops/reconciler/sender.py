"""Decides when the newest verdict is published: on a change, after a failure, and not too often."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from math import inf

import structlog

from gitops.contracts.verdict import SEVERITY, State, Verdict
from gitops.errors import GitopsError
from gitops.publish.branches import NotLeaderError
from gitops.publish.documents import for_publishing
from gitops.publish.fingerprints import fingerprint
from gitops.publish.publisher import Publication, Publisher
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.settings import Timings
from gitops.sources.backoff import backoff
from gitops.sources.work_folder import WorkFolderError

# The first may be no more than a folder that was deleted under a command.
_OWN_FAILURES_TOLERATED = 1
_log = structlog.get_logger()
#: How often one verdict may be published within the window before it has to wait its turn.
REPEATS = 4
_TURNS_IN_A_WINDOW = 10


class CommitRateLimit:
    """Delays a verdict that keeps coming back, unless it is worse than the last.

    A flapping node is held by `judge.flapping`. This covers all else that can oscillate: a
    cluster's own check, a warning, or a field that two controllers fight over.
    """

    def __init__(self, window: float) -> None:
        self._window = window
        self._published: deque[tuple[float, Hashable]] = deque(maxlen=256)
        self._last: Verdict | None = None

    def not_before(self, verdict: Verdict, fingerprint: Hashable, now: float) -> float:
        """Returns the earliest time to publish a verdict with this fingerprint."""
        if self._last is None or fingerprint == self._published[-1][1]:
            return -inf
        since = now - self._window
        repeats = sum(time > since and past == fingerprint for time, past in self._published)
        if repeats < REPEATS or _is_worse(verdict, self._last):
            return -inf
        return self._published[-1][0] + self._window / _TURNS_IN_A_WINDOW

    def published(self, verdict: Verdict, fingerprint: Hashable, now: float) -> None:
        if self._last is None or fingerprint != self._published[-1][1]:
            self._published.append((now, fingerprint))
        self._last = verdict


def _is_worse(verdict: Verdict, before: Verdict) -> bool:
    was = {node.name: node.state for node in before.nodes}
    pairs = [(node.state, was.get(node.name, State.READY)) for node in verdict.nodes]
    pairs.append((verdict.state, before.state))
    drifted = bool(verdict.drift) and not before.drift
    return drifted or any(SEVERITY[new] > SEVERITY[old] for new, old in pairs)


class VerdictSender:
    """Gets the newest verdict into Git, and keeps it there."""

    def __init__(self, publisher: Publisher, timings: Timings, metrics: Metrics) -> None:
        self._publisher, self._poll, self._metrics = publisher, timings.poll, metrics
        self._rate_limit = CommitRateLimit(timings.flap_window)
        self._fingerprint = ""
        self._in_git: str | None = None
        self._recheck_at = self._retry_at = -inf
        self._failures = self._own_failures = 0
        self._forge_error: Exception | None = None

    @property
    def is_able(self) -> bool:
        """Whether this process can write its own files. Only a later `send` makes it true again."""
        return self._own_failures <= _OWN_FAILURES_TOLERATED

    def expect(self, verdict: Verdict) -> None:
        """Announces a new verdict, of which `send` may get later copies."""
        self._fingerprint = fingerprint(for_publishing(verdict))

    def send(self, verdict: Verdict, still_holds: Callable[[Verdict], bool]) -> bool:
        """Publishes if there is cause to, and says whether Git was brought up to date.

        An unchanged verdict is looked for once a poll, which restores a branch that somebody
        has deleted or rewritten.
        """
        now = time.monotonic()
        if self._fingerprint == self._in_git and now < self._recheck_at:
            return False
        if now < max(self._retry_at, self._rate_limit.not_before(verdict, self._fingerprint, now)):
            return False
        if not still_holds(verdict):
            return False
        self._in_git = None
        try:
            if self._own_failures:
                self._publisher.require_room()
            publication = self._publisher.publish(verdict, datetime.now(UTC))
        except NotLeaderError:
            # The commit was made, and only its push was held back.
            self._own_failures = 0
            return False
        except GitopsError as error:
            is_own = isinstance(error, WorkFolderError)
            self._own_failures = self._own_failures + 1 if is_own else 0
            self._failed("verdict not published", str(error))
            self._retry_at = time.monotonic() + backoff(self._failures, self._poll)
            self._failures += 1
            return False
        self._in_git, self._failures, self._own_failures = self._fingerprint, 0, 0
        self._rate_limit.published(verdict, self._fingerprint, now)
        until_due = (publication.next_due - datetime.now(UTC)).total_seconds()
        self._recheck_at = time.monotonic() + min(self._poll, until_due)
        self._record(publication)
        return True

    def _record(self, publication: Publication) -> None:
        self._metrics.last_published = time.time()
        if publication.action != "unchanged":
            self._metrics.last_push = time.time()
            place = {"branch": publication.branch, "commit": publication.commit}
            _log.info(publication.action, subject=publication.subject, **place)
        if publication.forge_error and publication.forge_error is not self._forge_error:
            self._failed("pull request not updated", str(publication.forge_error))
        self._forge_error = publication.forge_error
        for warning in publication.warnings:
            self._failed("forge not updated", warning)

    def _failed(self, event: str, cause: str) -> None:
        self._metrics.error(Source.PUBLISH)
        _log.error(event, cause=cause)
