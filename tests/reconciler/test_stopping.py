import signal
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from gitops.reconciler import service


def test_a_stop_that_a_finalizer_swallows_still_ends_the_loop():
    turns = []

    def turn():
        turns.append(len(turns))
        assert len(turns) == 1
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        return 0

    running = SimpleNamespace(_woken=threading.Event(), _turn=turn)
    handlers = {number: signal.signal(number, service._stop) for number in service._SIGNALS}
    try:
        with pytest.raises(service._Stop):
            service.Service._turn_for_ever(running, [])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
