"""Puts the parts together, and runs them until a signal says to stop."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn

import structlog

from gitops.contracts.reasons.publishing import CLUSTER_UNREACHABLE, REPOSITORY_UNREACHABLE
from gitops.contracts.verdict import Verdict
from gitops.kube.needs import Need
from gitops.kube.snapshot import Snapshot
from gitops.publish.branches import NotLeaderError
from gitops.publish.publisher import Publisher
from gitops.reconciler import endpoints
from gitops.reconciler.builds import Built
from gitops.reconciler.election import Leadership
from gitops.reconciler.loop import Loop
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.proposer import Proposer
from gitops.reconciler.sender import VerdictSender
from gitops.reconciler.settings import (
    ReconcileSettings,
    ServiceSettings,
)
from gitops.reconciler.tracker import Tracker
from gitops.reconciler.verdicts import Verdicts
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.watching.cache import WatchCache
from gitops.sources.cluster.watching.watch import WatchFailure
from gitops.sources.git import process
from gitops.sources.git.repositories import Repositories, TrackedBranch

# Deadlines, retries and a change of leader are noticed this often. Events wake the loop at once.
_TICK_SECONDS = 0.5
# Every call that the loop makes has a timeout, and one pass may meet several of them.
_STUCK_SECONDS = 600.0
_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_log = structlog.get_logger()
# Long enough for a thread to see the end of a killed command or a quick request.
_JOIN_SECONDS = 2.0


class _Stop(BaseException):
    """Raised by a signal, so that not even a push that hangs delays the exit."""


class BackgroundThread:
    """Calls `step` again and again. It returns the seconds to wait before the next call."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self._step = step
        self._stopped, self._woken = threading.Event(), threading.Event()
        self._bug: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raises whatever ended the thread: the process must not go on without it."""
        if self._bug:
            raise self._bug

    def wake(self) -> None:
        """Cuts short the wait for the next step."""
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()
        self._thread.join(_JOIN_SECONDS)

    def _run(self) -> None:
        try:
            while not self._stopped.is_set():
                self._woken.wait(self._step())
                self._woken.clear()
        except Exception as error:
            self._bug = error


class Service:
    """The running reconciler: it follows Git and the cluster, judges, and publishes."""

    def __init__(
        self, repositories: Repositories, settings: ReconcileSettings, service: ServiceSettings
    ) -> None:
        target, timings = settings.target, service.timings
        tracked = TrackedBranch(repositories.tracked, settings.branch)
        connect = partial(ApiClient.connect, settings.kubeconfig, settings.context)
        self._address = service.metrics_address
        self._metrics = metrics = Metrics()
        self._woken = threading.Event()
        self._ticked_at = time.monotonic()
        # The Lease has a client of its own, so that a failing watch cannot cost the lead.
        self._leadership = (
            Leadership(connect(), service.election, metrics) if service.leader_elect else None
        )
        self._sending: Verdict | None = None
        self._has_published = False
        self._pauses_handled = 0
        self._election: BackgroundThread | None = None
        publisher = Publisher(repositories, tracked, settings.publishing, self._may_write)
        client = connect()
        self._cache = WatchCache(
            client, timings.watch, timings.grace, self._woken.set, self._watch_failed
        )
        self._tracker = Tracker(tracked, target, timings, metrics, self._woken.set)
        self._proposer: Proposer | None = None
        self._proposing: BackgroundThread | None = None
        self._proposed: tuple[str | None, str] = None, ""
        self._poll = timings.poll
        if settings.publishing.propose_drift:
            self._proposer = Proposer(repositories, settings, self._may_write)
        url = str(repositories.tracked.url)
        self._verdicts = Verdicts(client, url, target, publisher, self._judged)
        self._loop = Loop(
            self._tracker, self._cache, self._verdicts, publisher.last_published, timings, metrics
        )
        self._sender = VerdictSender(publisher, timings, metrics)
        metrics.leader.set_function(self._leads)

    def run(self) -> None:
        with suppress(_Stop), ExitStack() as stack:
            for number in _SIGNALS:
                stack.callback(signal.signal, number, signal.signal(number, _stop))
            if address := self._address:
                probes = (self._is_healthy, self._is_ready)
                stack.enter_context(endpoints.serve(address, self._metrics.registry, *probes))
            workers = [BackgroundThread("tracker", self._tracker.step)]
            stack.callback(workers[0].stop)
            if self._proposer:
                stack.enter_context(self._proposer)
                self._proposing = BackgroundThread("proposer", self._propose)
                stack.callback(self._proposing.stop)
            stack.callback(process.stop_all)
            stack.callback(self._cache.close)
            if self._leadership:
                self._election = BackgroundThread("election", self._leadership.step)
                workers.append(self._election)
                stack.callback(self._leadership.release)
                stack.callback(self._election.stop)
            _log.info("started")
            self._turn_for_ever(workers)
        _log.info("stopped")

    def _turn_for_ever(self, workers: list[BackgroundThread]) -> NoReturn:
        try:
            while True:
                _stop_if_signalled()
                self._woken.clear()
                for worker in workers:
                    worker.check()
                self._woken.wait(min(self._turn(), _TICK_SECONDS))
        except Exception as error:
            self._sending = None
            self._verdicts.publish_crash(self._tracker.build, error)
            raise

    def _turn(self) -> float:
        """Does what is due, and gives the seconds until more is."""
        if (pauses := self._cache.pauses.count()) != self._pauses_handled:
            _log.warning("resumed after a pause")
            self._pauses_handled = pauses
            self._tracker.step()
            self._loop.start_over()
        self._ticked_at = started = time.monotonic()
        due = self._loop.due()
        if due > time.monotonic():
            self._send(self._loop.standing())
            return max(due - time.monotonic(), 0)
        if verdict := self._loop.judge():
            self._sender.expect(verdict)
            if self._send(verdict):
                self._loop.schedule.took(time.monotonic() - started)
        # A pass leaves cycles that hold its snapshot. Beside a large cache, Python would let
        # dozens of those pile up before it looked.
        gc.collect()
        return 0

    def _send(self, verdict: Verdict | None) -> bool:
        if verdict is None:
            return False
        self._metrics.verdict = self._sending = verdict
        # Without the Lease, a try goes as far as the push, which shows whether it is able again.
        may_try = self._may_write() or not self._sender.is_able
        is_sent = may_try and self._sender.send(verdict, self._still_holds)
        self._has_published |= is_sent
        if is_sent and self._proposer and self._proposing:
            self._proposer.release()
            self._proposing.wake()
        self._stand_if_able()
        return is_sent

    def _judged(self, build: Built, snapshot: Snapshot, verdict: Verdict) -> None:
        if self._proposer:
            self._proposer.notice(build, snapshot, verdict)

    def _propose(self) -> float:
        """One step of the proposer's thread. Whatever fails in it, verdicts must go on."""
        assert self._proposer
        if not self._leads():
            self._proposer.hold()
        try:
            cause = str(self._proposer.propose() or "")
        except NotLeaderError:
            cause = ""
        except Exception as bug:
            # Its message may quote a live value.
            cause = f"it stopped with {type(bug).__name__}"
        url, obstacle = self._proposer.url, self._proposer.obstacle
        if url != self._proposed[0]:
            _log.info("drift proposed" if url else "drift no longer proposed", pull_request=url)
        if cause := cause or (obstacle if obstacle != self._proposed[1] else ""):
            self._metrics.error(Source.PUBLISH)
            _log.error("drift not proposed", cause=cause)
        self._proposed = url, obstacle
        return self._poll

    def _stand_if_able(self) -> None:
        is_able = self._sender.is_able
        if self._leadership and self._election and self._leadership.is_candidate != is_able:
            self._leadership.is_candidate = is_able
            self._election.wake()

    def _still_holds(self, verdict: Verdict) -> bool:
        """Whether the verdict is still true. A Git host that it calls unreachable may be back."""
        if not _says(verdict, REPOSITORY_UNREACHABLE.code):
            return True
        self._tracker.step()
        return not isinstance(self._tracker.build, Built)

    def _leads(self) -> bool:
        return self._leadership is None or self._leadership.election.leads

    def _may_write(self) -> bool:
        if self._cache.pauses.count() != self._pauses_handled:
            # The verdict in hand is from before the pause.
            return False
        if self._leadership is None or self._leads():
            return True
        # If the cluster is down from the start nobody can lead, and that may be said once.
        is_new = not (self._leadership.election.has_seen_lease or self._has_published)
        return (
            is_new and self._sending is not None and _says(self._sending, CLUSTER_UNREACHABLE.code)
        )

    def _is_ready(self) -> bool:
        return self._metrics.verdict is not None and self._sender.is_able

    def _is_healthy(self) -> bool:
        return time.monotonic() - self._ticked_at < _STUCK_SECONDS

    def _watch_failed(self, need: Need, fault: WatchFailure) -> None:
        self._metrics.error(Source.CLUSTER)
        what = {"resource": need.kind.resource, "namespace": need.namespace}
        _log.warning("watch interrupted", cause=fault.cause, **what)


def _says(verdict: Verdict, reason: str) -> bool:
    return any(check.reason == reason for check in verdict.checks)


def _stop(*_: object) -> NoReturn:
    # A second signal must not cut short the release of the Lease.
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise _Stop


def _stop_if_signalled() -> None:
    """Raises again what a signal raised. Python drops that if it falls into a finalizer."""
    if signal.getsignal(signal.SIGTERM) is signal.SIG_IGN:
        raise _Stop


def run_service(settings: ReconcileSettings, service: ServiceSettings) -> None:
    """Runs the reconciler until it gets SIGTERM or SIGINT."""
    with Repositories(settings.repo, settings.status_repo, settings.access) as repositories:
        _configure_logging()
        Service(repositories, settings, service).run()


def _configure_logging() -> None:
    """Logs JSON lines to standard error. JSON keeps a cluster's text from forging a line."""
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda: structlog.WriteLogger(sys.stderr),
    )
