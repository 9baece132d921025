"""Markdown in which text from a spec or a cluster stays text."""

import re
from collections.abc import Iterable, Sequence

from gitops.kube.quoting import one_line

_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|~&$#!]|^[-+=]|(?<=\d)[.)]$")
# Forges find mentions, references, addresses and emoji after they have undone backslashes.
_LINKABLE = re.compile(
    r"([^ ]*(?:@|[#!%~&$]\w|://|www\.|GH-\d|(?<!\d):[\w+-]+:)[^ ]*)", re.IGNORECASE
)
_BACKTICKS = re.compile("`+")


def _fence(content: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(content))])


def code(value: str) -> str:
    """An inline code span."""
    line = one_line(value)
    if not line:
        return ""
    fence, pad = _fence(line, 1), " " * ("`" in line)
    return f"{fence}{pad}{line}{pad}{fence}"


def escape(value: str) -> str:
    """Prose on one line that cannot format, link, or mention anybody."""
    return " ".join(
        code(word) if _LINKABLE.match(word) else _PUNCTUATION.sub(r"\\\g<0>", word)
        for word in one_line(value).split()
    )


def fenced(content: str, language: str = "") -> str:
    fence = _fence(content, 3)
    return f"{fence}{language}\n{content}\n{fence}"


def row(cells: Iterable[str]) -> str:
    """A table's row.

    Takes cells that are Markdown already. A bar would end its cell even inside a code span.
    """
    return "| " + " | ".join(re.sub(r"\\?\|", r"\\|", cell) for cell in cells) + " |"


def table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """A table of cells that are Markdown already.

    Columns are not padded, so that a change to one row is a one-line diff.
    """
    return "\n".join([row(header), row("---" for _ in header), *map(row, rows)])
