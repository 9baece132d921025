"""What the views for a terminal share: its width, and the colour of each state."""

import textwrap

from gitops.contracts.verdict import State
from gitops.kube.quoting import one_line

WIDTH = 80
COLOURS = {
    State.READY: "green",
    State.PROGRESSING: "cyan",
    State.UNKNOWN: "yellow",
    State.NOT_READY: "red",
}


def prose(content: str, indent: int = 2, hang: int = 0) -> list[str]:
    return textwrap.wrap(
        one_line(content),
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hang),
        break_long_words=False,
        break_on_hyphens=False,
    )
