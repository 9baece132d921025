"""How long to wait before trying again, for work that is retried for as long as it fails."""

import tenacity
from tenacity.wait import wait_base

_FIRST_SECONDS = 0.25


def growing_wait(longest: float) -> wait_base:
    """Returns a wait that doubles up to `longest`. Half is random, to keep many clients apart."""
    half = {"multiplier": _FIRST_SECONDS / 2, "max": longest / 2}
    return tenacity.wait_exponential(**half) + tenacity.wait_random_exponential(**half)


def seconds_after(wait: wait_base, failures: int) -> float:
    """Returns the wait after so many failures, for a caller that cannot sleep through it."""
    state = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    state.attempt_number = failures
    return wait(state)


def backoff(attempt: int, longest: float) -> float:
    """Returns the seconds of `growing_wait` after an attempt. The first attempt is number 0."""
    return seconds_after(growing_wait(longest), attempt + 1)
