"""Notices that this process did not run for a while: it was stopped, frozen or suspended."""

import threading
import time
from collections.abc import Callable

_TICK_SECONDS = 0.5
# Longer than a busy process keeps one of its threads waiting.
_PAUSE_SECONDS = 2.0


class Pauses:
    """Counts the pauses of this process, and calls `on_pause` with the seconds of each."""

    def __init__(self, on_pause: Callable[[float], None]) -> None:
        self._on_pause, self._count = on_pause, 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._ran_at = _clocks()
        threading.Thread(target=self._tick, name="pauses", daemon=True).start()

    def count(self) -> int:
        """Returns the number of pauses so far.

        Whichever thread wakes first finds the pause, and all wait until `on_pause` has run.
        """
        with self._lock:
            before, self._ran_at = self._ran_at, _clocks()
            seconds = max(b - a for a, b in zip(before, self._ran_at, strict=True))
            if seconds > _PAUSE_SECONDS:
                self._count += 1
                self._on_pause(seconds)
            return self._count

    def close(self) -> None:
        self._closed.set()

    def _tick(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            self.count()


def _clocks() -> tuple[float, float]:
    """Returns both clocks, since the monotonic one stands still while a machine is suspended."""
    return time.monotonic(), time.time()
