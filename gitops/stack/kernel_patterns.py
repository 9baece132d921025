"""The regular expression of a Module's kernel mapping, which KMM reads as Go does."""

import re
import warnings
from functools import lru_cache

from gitops.kube.fields import MalformedError
from gitops.kube.quoting import one_line

_MAX_REPEAT = 1000
_TOKEN = re.compile(r"\\.|\[:\w+:\]|\(\?<?[=!]|\(\?<|\{[\d,]+\}", re.DOTALL)
_IN_PYTHON = {
    r"\z": r"\Z",
    "(?<": "(?P<",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:alpha:]": "A-Za-z",
    "[:alnum:]": "0-9A-Za-z",
    "[:word:]": r"\w",
}


def _translated(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("{") and any(int(n or 0) > _MAX_REPEAT for n in token[1:-1].split(",")):
        raise ValueError(f"a count is above {_MAX_REPEAT}")
    if token.startswith("(") and token.endswith(("=", "!")):
        raise ValueError("Go has no lookahead or lookbehind")
    return _IN_PYTHON.get(token, token)


@lru_cache(maxsize=256)
def kernel_pattern(pattern: str) -> re.Pattern[str]:
    try:
        # Python warns of brackets that a later version may read otherwise.
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_TOKEN.sub(_translated, pattern))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        shown = one_line(pattern, 100)
        raise MalformedError(
            f"kernel mapping {shown!r} is no regular expression: {error}"
        ) from error
