"""The loop behind `--wait`: reads again and again, until the answer is settled or time is up."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic, sleep
from typing import TypeVar

from gitops.errors import UnreachableError

_T = TypeVar("_T")


@dataclass(frozen=True)
class Wait:
    """A reason to read again."""

    #: Told to the user, once for as long as it stays the same.
    message: str
    #: How long it may stay the same before the answer counts as settled.
    limit: timedelta = timedelta.max


def read_until_settled(
    read: Callable[[Wait | None], tuple[_T, Wait | None]],
    patience: timedelta,
    tell: Callable[[str], None],
    rest: Callable[[float], float],
) -> _T:
    """The first answer that leaves nothing to wait for, or the last one within `patience`.

    `read` is given the wait before it, and gives an answer with the next wait. `rest` turns the
    seconds that a read took into those to sleep. A server that has answered once may go away for
    a while, as a cluster does when its one node reboots.
    """
    end = monotonic() + patience.total_seconds()
    current: Wait | None = None
    since = 0.0
    while True:
        start = monotonic()
        try:
            answer, wait = read(current)
        except UnreachableError as error:
            if current is None or monotonic() >= end:
                raise
            wait = Wait(f"Waiting: {error}")
        else:
            if wait is None or monotonic() >= end:
                return answer
            if wait == current and start - since > wait.limit.total_seconds():
                return answer
        if wait != current:
            current, since = wait, start
            tell(wait.message)
        now = monotonic()
        sleep(max(0, min(rest(now - start), end - now)))
