"""The watches of all that the judge needs, read together as one snapshot."""

import threading
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from math import inf

from gitops.kube.needs import Need
from gitops.kube.snapshot import Outcome, Snapshot
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.live import LISTS_AT_ONCE
from gitops.sources.cluster.watching.pauses import Pauses
from gitops.sources.cluster.watching.watch import FailureKind, Watch, WatchConfig, WatchFailure


class WatchCache:
    """Holds one watch for each need, and gives their objects as a snapshot.

    For one thread to call. The callbacks come from the watches' own threads.
    """

    def __init__(
        self,
        client: ApiClient,
        seconds: float,
        grace: float,
        on_change: Callable[[], None],
        on_fault: Callable[[Need, WatchFailure], None],
    ) -> None:
        self._grace, self._on_change = grace, on_change
        self._watches: dict[Need, Watch] = {}
        self._recovered_at: dict[FailureKind, float] = {}
        #: On the monotonic clock: the first change that the last snapshot may lack.
        self.changed_at: float | None = None
        slot = threading.BoundedSemaphore(LISTS_AT_ONCE)
        self._config = WatchConfig(
            client, seconds, grace, slot, self._changed, on_fault, self._recovered
        )
        #: After each, every watch is unread until it has answered anew.
        self.pauses = Pauses(self._paused)

    def follow(self, needs: Iterable[Need]) -> None:
        """Watches exactly these needs from now on.

        A need that was already followed keeps its watch, and is not listed again.
        """
        before = self._watches
        self._watches = {need: before.get(need) or Watch(need, self._config) for need in needs}
        for need in before.keys() - self._watches.keys():
            before[need].stop()
        for need, watch in self._watches.items():
            if need not in before:
                watch.start()

    def close(self) -> None:
        self.pauses.close()
        self.follow(())

    @property
    def outage(self) -> str | None:
        """The cause if nothing at all can be read, and else None."""
        watches = self._watches.values()
        if any(w.coverage and w.coverage.outcome is Outcome.LISTED for w in watches):
            return None
        faults = (watch.fault for watch in watches)
        return next((f.cause for f in faults if f and f.kind is FailureKind.FAILING), None)

    @property
    def is_synced(self) -> bool:
        """Whether each watch has had its first answer, or none is to be expected."""
        return bool(self.outage) or all(watch.coverage for watch in self._watches.values())

    @property
    def settles_at(self) -> float:
        """The time until which failing watches may still recover without being reported.

        Watches come back one by one, so the recovery of one gives the others time as well.
        """
        if self.outage and not any(watch.has_answered for watch in self._watches.values()):
            return -inf
        faults = filter(None, (watch.fault for watch in self._watches.values()))
        starts = (max(f.since, self._recovered_at.get(f.kind, -inf)) for f in faults)
        return max(starts, default=-inf) + self._grace

    def mark(self) -> None:
        """Forgets the changes so far, so that the next one is reported."""
        self.changed_at = None

    def snapshot(self, now: datetime) -> Snapshot:
        self.pauses.count()
        readings = [watch.read() for watch in self._watches.values()]
        objects = (obj for _, current in readings for obj in current)
        return Snapshot(objects, (coverage for coverage, _ in readings), now)

    def _paused(self, seconds: float) -> None:
        # After a long pause another writer may have published, so a replay is too weak a proof:
        # a busy server can end one before it has sent anything.
        for watch in self._watches.values():
            watch.distrust(relist=seconds > self._config.seconds)

    def _changed(self) -> None:
        if self.changed_at is None:
            self.changed_at = time.monotonic()
            self._on_change()

    def _recovered(self, fault: WatchFailure) -> None:
        self._recovered_at[fault.kind] = time.monotonic()
        for watch in self._watches.values():
            if watch.fault and watch.fault.kind is fault.kind:
                watch.wake()
