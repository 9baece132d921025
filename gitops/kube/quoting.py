"""Keeps text from a spec or a cluster from acting as anything but text."""

import os
import re
import shlex
from collections.abc import Sequence

# Controls, line separators, marks that reverse the direction of text, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)
_CREDENTIALS = re.compile(
    r"(?<=://)[^/\s]{1,500}(?=@(?!sha256:))"
    r"|(?P<name>(?:passw(?:or)?d|token|secret|(?:api|access)[_-]?key|\"auth)[\"']?(?:=|: ?)"
    r"|[?&][\w-]{0,20}(?:signature|credential|sig)="
    r"|authorization: ?\w{1,20} |bearer (?=\S{6})|basic (?=[\w+/=]{16}))"
    r"(?!\*\*\*)(?:\"[^\"]{0,500}\"|'[^']{0,500}'|\S+)",
    re.IGNORECASE,
)
_MOST_READ = 10_000


def one_line(value: str, limit: int = 0) -> str:
    """The text on one line with no control characters, cut to `limit` if there is one."""
    line = _UNPRINTABLE.sub(" ", value).strip()
    return line[: limit - 1] + "…" if 0 < limit < len(line) else line


def publishable(value: str, limit: int = 0) -> str:
    """As `one_line`, less what looks like a credential. A message may quote a log, or a URL."""
    line = one_line(value[:_MOST_READ])
    return one_line(_CREDENTIALS.sub(lambda match: f"{match['name'] or ''}***", line), limit)


def file_name(path: "str | os.PathLike[str]") -> str:
    """A path as text that JSON can hold. A name on disk may have bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def shell_word(value: str) -> str:
    """One argument of a command that a person will paste."""
    return shlex.quote(one_line(value))


def some(names: Sequence[str], most: int, joint: str = ", ") -> str:
    """The first of a list that may be of any length, and how many it leaves out."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return joint.join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    """The number with its noun, as `1 node` or `1,200 nodes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def nth(index: int, total: int) -> str:
    """How far a loop is, as ` (3 of 200)`. Nothing if it has one round."""
    return f" ({index + 1:,} of {total:,})" if total > 1 else ""
