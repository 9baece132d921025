"""Decides when to judge, judges, and hands the verdict on. All of it runs in one thread."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from math import inf

import structlog

from gitops.contracts.verdict import Verdict
from gitops.errors import GitopsError
from gitops.judge import flapping
from gitops.reconciler.builds import Build, Built, Unbuilt
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.settings import Timings
from gitops.reconciler.tracker import Tracker
from gitops.reconciler.verdicts import Verdicts
from gitops.sources.cluster.watching.cache import WatchCache

_log = structlog.get_logger()


class Schedule:
    """When to judge next. Times are seconds on one monotonic clock, passed in."""

    def __init__(self, debounce: float, grace: float) -> None:
        self._debounce = debounce
        self._grace = grace
        self._window = debounce
        self._due = inf

    @property
    def is_pending(self) -> bool:
        return self._due < inf

    def changed(self, now: float) -> None:
        """Notes a change. The first starts the debounce, and later ones do not extend it."""
        self.wake_at(now + self._window)

    def wake_at(self, time: float) -> None:
        self._due = min(self._due, time)

    def due(self, settles_at: float) -> float:
        """Returns when to judge, given that failing watches may recover until `settles_at`.

        Waiting for them keeps a short outage out of Git. Nothing is published meanwhile, and
        one fault after another cannot stretch the wait past the grace period.
        """
        return max(self._due, min(settles_at, self._due + self._grace))

    def begin(self) -> None:
        """Notes that a pass starts.

        Call before reading the cache, so that a change during the pass causes another.
        """
        self._due = inf

    def took(self, seconds: float) -> None:
        """Notes how long a pass took.

        On a large cluster a pass starts early, so that it ends about when the debounce does.
        """
        self._window = max(self._debounce - seconds, self._debounce / 5)


class Loop:
    """Judges the newest build against the watched objects, whenever a pass is due.

    `last_published` gives the verdict that Git holds for a cluster.
    """

    def __init__(
        self,
        tracker: Tracker,
        cache: WatchCache,
        verdicts: Verdicts,
        last_published: Callable[[str], Verdict | None],
        timings: Timings,
        metrics: Metrics,
    ) -> None:
        self._tracker, self._cache, self._verdicts = tracker, cache, verdicts
        self._last_published, self._timings, self._metrics = last_published, timings, metrics
        self.schedule = Schedule(timings.debounce, timings.grace)
        self._build: Build | None = None
        self._deadline: datetime | None = None
        self._history: flapping.History | None = None
        self._verdict: Verdict | None = None

    def due(self) -> float:
        """Takes in what has happened, and gives the monotonic time of the next pass."""
        now = time.monotonic()
        if (build := self._tracker.build) is not self._build:
            self._build = build
            self.schedule.wake_at(now)
            # While Git does not build the watches stay, so that its repair needs no new lists.
            if isinstance(build, Built):
                self._cache.follow(build.needs)
        if self._deadline and self._deadline < datetime.now(UTC):
            self.schedule.wake_at(now)
        if not isinstance(build, Built):
            return self.schedule.due(-inf)
        if (changed_at := self._cache.changed_at) is not None:
            self.schedule.changed(changed_at)
        if (settles_at := self._cache.settles_at) > now:
            # A watch may list anew, and the answers would keep a second copy of its objects.
            self._verdicts.memory.forget()
        return self.schedule.due(settles_at) if self._cache.is_synced else inf

    def start_over(self) -> None:
        """Drops the last verdict, and gives the watches their whole grace period from now."""
        self._verdict = None
        self._cache.mark()
        self.schedule.begin()
        self.schedule.changed(time.monotonic())

    def standing(self) -> Verdict | None:
        """Returns the last verdict with the present time, unless something has happened since."""
        if self._verdict is None or self.schedule.is_pending:
            return None
        return self._verdict.model_copy(update={"observed_at": datetime.now(UTC)})

    def judge(self) -> Verdict | None:
        self.schedule.begin()
        self._cache.mark()
        self._verdict = self._deadline = None
        if isinstance(self._build, Unbuilt):
            self._verdict = self._judge_unbuilt(self._build)
        elif self._build and (outage := self._cache.outage):
            self._verdict = self._verdicts.unreachable(self._build, outage)
        elif self._build:
            self._verdict = self._judge_built(self._build)
        return self._verdict

    def _judge_built(self, build: Built) -> Verdict:
        now = datetime.now(UTC)
        verdict, deadline = self._verdicts.judged(build, self._cache.snapshot(now))
        self._metrics.judgements.inc()
        window = timedelta(seconds=self._timings.flap_window)
        if self._history is None:
            self._history = {}
            with suppress(GitopsError):
                if published := self._last_published(verdict.cluster):
                    self._history = flapping.recall(published, now, window)
        damped = flapping.damp(verdict, self._history, window)
        self._history = damped.history
        # One that has passed was part of this verdict, and would make the loop spin.
        deadlines = (end for end in (deadline, damped.next_deadline) if end and end >= now)
        self._deadline = min(deadlines, default=None)
        return damped.verdict

    def _judge_unbuilt(self, build: Unbuilt) -> Verdict | None:
        try:
            return self._verdicts.unbuilt(build)
        except GitopsError as error:
            self._metrics.error(Source.PUBLISH)
            _log.error("cluster's name not found", cause=str(error))
            self.schedule.wake_at(time.monotonic() + self._timings.poll)
            return None
