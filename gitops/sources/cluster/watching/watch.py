"""Keeps the objects of one need current: list once, then watch.

Whatever goes wrong, the objects count as unread from that moment until the watch is proved
whole again, either by a new list or by replaying what it missed.
"""

import random
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from enum import Enum, auto
from http import HTTPStatus
from math import ceil, inf

import tenacity

from gitops.errors import UnreachableError
from gitops.kube.fields import Obj, text
from gitops.kube.needs import Need
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.sharing import shared
from gitops.kube.snapshot import Coverage, Outcome
from gitops.sources.backoff import growing_wait
from gitops.sources.cluster.api import ApiClient, ApiError, discover
from gitops.sources.cluster.live import FORBIDDEN, ListResult, list_need
from gitops.sources.cluster.watching.stream import WatchStream

# A watch of this length that ends well has replayed what was missed, and was not expired.
_CATCH_UP_SECONDS = 1
_LONGEST_RETRY_AFTER = 300.0
_PAUSED = "this process was paused"


class FailureKind(Enum):
    FORBIDDEN = auto()
    #: The version is too old, or the kind is gone: only a new list can say what is there.
    EXPIRED = auto()
    FAILING = auto()


@dataclass(frozen=True)
class WatchFailure:
    kind: FailureKind
    cause: str
    #: On the monotonic clock: when the objects stopped being current.
    since: float


@dataclass(frozen=True)
class WatchConfig:
    """What the watches of one cache share."""

    client: ApiClient
    #: How long one watch request lasts.
    seconds: float
    #: After a longer fault, a new list takes the place of a replay.
    grace: float
    #: Held around each list, to bound the load on the server and the pages in memory.
    list_slot: AbstractContextManager[object]
    on_change: Callable[[], None]
    on_fault: Callable[[Need, WatchFailure], None]
    on_recovery: Callable[[WatchFailure], None]


class Watch:
    def __init__(self, need: Need, config: WatchConfig) -> None:
        self._need, self._config = need, config
        self._lock = threading.Lock()
        self._stopped, self._woken = threading.Event(), threading.Event()
        self._stream: WatchStream | None = None
        self._objects: dict[tuple[str, str], Obj] = {}
        #: What the next watch request goes on from. None calls for a list.
        self._listing: ListResult | None = None
        self._version = ""
        self._is_retry = False
        #: Whether the attempt under way began before a pause, and so proves nothing about now.
        self._is_outdated = False
        self._must_list = False
        self.has_answered = False
        self.fault: WatchFailure | None = None
        #: None until the first answer or failure.
        self.coverage: Coverage | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._need.kind.resource, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()
        if stream := self._stream:
            stream.interrupt()

    def wake(self) -> None:
        """Cuts short a pause between attempts."""
        self._woken.set()

    def distrust(self, relist: bool) -> None:
        """Makes the objects unread until a request that starts from now on has been answered."""
        with self._lock:
            self._is_outdated = True
            self._must_list |= relist
            if self.coverage and not self.fault:
                self.fault = WatchFailure(FailureKind.FAILING, _PAUSED, time.monotonic())
                self.coverage = Coverage.of(self._need, Outcome.UNREAD, _PAUSED)
            if stream := self._stream:
                stream.interrupt()
        self.wake()

    def read(self) -> tuple[Coverage, list[Obj]]:
        with self._lock:
            coverage = self.coverage or Coverage.of(self._need, Outcome.UNREAD, "not listed yet")
            is_current = coverage.outcome is Outcome.LISTED
            return coverage, list(self._objects.values()) if is_current else []

    def _run(self) -> None:
        def note_retry(state: tenacity.RetryCallState) -> None:
            self._is_retry = state.attempt_number > 1

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda went_well: not went_well),
            wait=growing_wait(self._config.seconds / 2),
            sleep=self._sleep,
            before=note_retry,
        )
        while not self._stopped.is_set():
            retrying(self._attempt)

    def _sleep(self, seconds: float) -> None:
        self._woken.wait(seconds)

    def _attempt(self) -> bool:
        """Lists or watches, and returns whether the next attempt can follow with no wait."""
        self._woken.clear()
        with self._lock:
            if self._must_list:
                self._listing = None
            self._is_outdated = self._must_list = False
        try:
            return self._stopped.is_set() or self._list_and_follow()
        # Not even a bug may end this thread and leave its objects looking current.
        except Exception as error:
            if self._stopped.is_set() or self._is_outdated:
                return True
            self._failed(error)
            return False

    def _list_and_follow(self) -> bool:
        if self.fault and time.monotonic() - self.fault.since > self._config.grace:
            self._listing = None
        if self._listing is None and self._is_worth_listing():
            self._list()
        if self._listing is None:
            return False
        return self._stopped.is_set() or self._is_outdated or self._follow(self._listing)

    def _is_worth_listing(self) -> bool:
        """Whether a missing CRD or right has arrived. Asking costs the server less than a list."""
        client, need = self._config.client, self._need
        if self.coverage and self.coverage.outcome is Outcome.NOT_SERVED:
            return discover(client, need.kind) is not None
        if self.fault and self.fault.kind is FailureKind.FORBIDDEN:
            probe = ListResult(need, discover(client, need.kind) or need.kind, Coverage.of(need))
            with WatchStream(client, probe, "", _CATCH_UP_SECONDS):
                pass
        return True

    def _list(self) -> None:
        with self._config.list_slot:
            if self._stopped.is_set():
                return
            # They are unread by now, and two copies of a large list would double the peak.
            self._objects = {}
            listing = list_need(self._config.client, self._need)
        coverage = listing.coverage
        if coverage.outcome is Outcome.UNREAD:
            kind = FailureKind.FORBIDDEN if listing.is_forbidden else FailureKind.FAILING
            self._note(kind, coverage.cause)
            return
        self._objects = {_identity(obj): self._need.steadied(obj) for obj in listing.objects}
        if coverage.outcome is Outcome.LISTED:
            self._listing, self._version = replace(listing, objects=[]), listing.resource_version
        if not self._recover(coverage):
            self._listing = None

    def _follow(self, listing: ListResult) -> bool:
        # Jitter keeps the requests of many watches apart.
        usual = ceil(self._config.seconds * random.uniform(0.8, 1))
        seconds = _CATCH_UP_SECONDS if self.fault else usual
        need = replace(self._need, kind=listing.kind)
        started = time.monotonic()
        with WatchStream(self._config.client, listing, self._version, seconds) as self._stream:
            for type_, obj in self._stream:
                if self._stopped.is_set() or self._is_outdated:
                    return False
                version = text(obj, "metadata", "resourceVersion")
                if type_ != "BOOKMARK":
                    kept = None if type_ == "DELETED" else need.steadied(need.trim(obj))
                    self._apply(_identity(obj), kept)
                self._version = version or self._version
        if time.monotonic() - started < _CATCH_UP_SECONDS / 2:
            # Something that ends each watch at once would otherwise keep old objects current.
            if self._is_retry:
                self._note(FailureKind.FAILING, "the watch ends as soon as it starts")
            return False
        if self.fault:
            self._recover(listing.coverage)
        return True

    def _apply(self, identity: tuple[str, str], obj: Obj | None) -> None:
        before = self._objects.get(identity)
        if before == obj:
            return
        # A new object is most like the one that came last.
        obj = shared(obj, before or next(reversed(self._objects.values()), None))
        with self._lock:
            if obj is None:
                del self._objects[identity]
            else:
                self._objects[identity] = obj
        self._config.on_change()

    def _failed(self, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if status == HTTPStatus.FORBIDDEN:
            self._listing = None
            self._note(FailureKind.FORBIDDEN, FORBIDDEN)
        elif status in (HTTPStatus.GONE, HTTPStatus.NOT_FOUND):
            was_watching, self._listing = self._listing is not None, None
            self._note(FailureKind.EXPIRED if was_watching else FailureKind.FAILING, str(error))
        elif isinstance(error, ApiError | UnreachableError):
            self._note(FailureKind.FAILING, str(error))
        else:
            self._listing = None
            self._note(FailureKind.FAILING, f"the answer cannot be read ({type(error).__name__})")
        if isinstance(error, ApiError) and error.retry_after:
            self._stopped.wait(min(error.retry_after, _LONGEST_RETRY_AFTER))

    def _note(self, kind: FailureKind, cause: str) -> None:
        before, since = self.fault, time.monotonic()
        if before:
            since = before.since
        elif self.coverage is None and kind is FailureKind.FORBIDDEN:
            # A right that was never there is no blip to be waited out.
            since = -inf
        with self._lock:
            self.fault = fault = WatchFailure(kind, cause, since)
            self.coverage = Coverage.of(self._need, Outcome.UNREAD, cause)
        if before is None or before.cause != cause:
            self._config.on_fault(self._need, fault)
        if before is None or before.kind is not kind:
            self._config.on_change()

    def _recover(self, coverage: Coverage) -> bool:
        if self.fault and not self._is_outdated:
            self._config.on_recovery(self.fault)
        with self._lock:
            if self._is_outdated:
                return False
            self.fault, self.coverage, self.has_answered = None, coverage, True
        self._config.on_change()
        return True


def _identity(obj: Obj) -> tuple[str, str]:
    return namespace_of(obj), name_of(obj)
