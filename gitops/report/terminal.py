"""What the views for a terminal share: its width, and the colour of each state."""

import textwrap
from collections.abc import Sequence

from click import unstyle

from gitops.contracts.verdict import State
from gitops.kube.quoting import one_line

WIDTH = 80
COLOURS = {
    State.READY: "green",
    State.PROGRESSING: "cyan",
    State.UNKNOWN: "yellow",
    State.NOT_READY: "red",
}


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines, in columns as wide as their widest cell. Cells may have colours."""
    lengths = [[len(unstyle(cell)) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - length)
            for cell, length, width in zip(row, own, widths, strict=True)
        ).rstrip()
        for row, own in zip(rows, lengths, strict=True)
    ]


def prose(content: str, indent: int = 2, hang: int = 0) -> list[str]:
    return textwrap.wrap(
        one_line(content),
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hang),
        break_long_words=False,
        break_on_hyphens=False,
    )
