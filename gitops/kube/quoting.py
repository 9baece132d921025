"""Keeps text from a spec or a cluster from acting as anything but text."""

import os
import re
import shlex
from collections.abc import Sequence

# Controls, line separators, marks that reverse the direction of text, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)


def one_line(value: str, limit: int = 0) -> str:
    """The text on one line with no control characters, cut to `limit` if there is one."""
    line = _UNPRINTABLE.sub(" ", value).strip()
    return line[: limit - 1] + "…" if 0 < limit < len(line) else line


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
