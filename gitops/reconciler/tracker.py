"""Polls the tracked branch, and builds each new commit."""

import threading
import time
from collections.abc import Callable

import structlog

from gitops.errors import GitopsError
from gitops.reconciler.builds import Build, Built, Unbuilt, build_tip
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.settings import Target, Timings
from gitops.sources.backoff import backoff
from gitops.sources.git.repositories import TrackedBranch

# For this many polls the last commit that was seen is still taken for the tip.
_POLLS_OF_PATIENCE = 10
_log = structlog.get_logger()


class Tracker:
    def __init__(
        self,
        tracked: TrackedBranch,
        target: Target,
        timings: Timings,
        metrics: Metrics,
        on_change: Callable[[], None],
    ) -> None:
        self._tracked, self._target, self._poll = tracked, target, timings.poll
        self._metrics, self._on_change = metrics, on_change
        self._patience = max(_POLLS_OF_PATIENCE * timings.poll, timings.grace)
        self._lock = threading.Lock()
        self._reached_at = time.monotonic()
        self._failures = 0
        self.build: Build | None = None

    def step(self) -> float:
        """Looks once, and gives the seconds until the next look. Any thread may call it."""
        with self._lock:
            try:
                self._look()
            except GitopsError as error:
                self._failed(error)
                return backoff(self._failures, self._poll)
            self._reached_at, self._failures = time.monotonic(), 0
            return self._poll

    def _look(self) -> None:
        # A failed build is tried again, since it may have failed for want of a remote base.
        if isinstance(self.build, Built) and self.build.revision == self._tracked.poll():
            return
        build = build_tip(self._tracked, self._target)
        if isinstance(build, Built):
            build = build.after(self.build)
            _log.info("built", revision=build.revision, objects=len(build.desired.by_key))
        elif build != self.build:
            self._metrics.error(Source.BUILD)
            _log.error("commit does not build", revision=build.revision, cause=build.cause)
        self._offer(build)

    def _failed(self, error: GitopsError) -> None:
        self._failures += 1
        self._metrics.error(Source.REPOSITORY)
        _log.error("repository not read", cause=str(error))
        if time.monotonic() - self._reached_at > self._patience:
            self._offer(Unbuilt.unfetched(error))

    def _offer(self, build: Build) -> None:
        if build != self.build:
            self.build = build
            self._on_change()
