"""Work that repeats in the background."""

import threading
from collections.abc import Callable

# Long enough for a thread to see the end of a killed command or a quick request.
_JOIN_SECONDS = 2.0


class Worker:
    """`step` gives the seconds to wait before the next one."""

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
