"""Results go to stdout. Logs and progress go to stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NoReturn, TextIO

import click

from gitops.errors import BadInputError
from gitops.kube.quoting import one_line
from gitops.kube.workflow_commands import inert_json, inert_text, inert_xml

_ESCAPES = {"json": inert_json, "junit": inert_xml, "html": inert_xml}


class Exit(IntEnum):
    FINE = 0
    FINDING = 1
    BAD_INPUT = 2
    UNREACHABLE = 3
    BUG = 4
    # What a shell reports for SIGINT and SIGPIPE.
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def finish(*, fine: bool) -> NoReturn:
    click.get_current_context().exit(Exit.FINE if fine else Exit.FINDING)


def _wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


def discard(stream: TextIO) -> None:
    """Points a failed stream at /dev/null, since the interpreter flushes it again as it exits."""
    with suppress(OSError):
        descriptor = stream.fileno()
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _print(content: str) -> None:
    # As bytes, since JSON and YAML are UTF-8 whatever the locale says.
    rest = memoryview(content.removesuffix("\n").encode(errors="replace") + b"\n")
    try:
        while rest:
            # Under PYTHONUNBUFFERED, a disk that fills up takes a part and raises nothing.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        discard(sys.stdout)
        message = f"the standard output cannot be written: {error.strerror}"
        raise BadInputError(message) from error


def _log(line: str) -> None:
    # A spinner stands in for the stream to keep lines above itself, and click would go around it.
    beside_spinner = sys.stderr if hasattr(sys.stderr, "rich_proxied_file") else None
    try:
        click.echo(line, beside_spinner, err=True)
    except OSError:
        # There is nowhere left to say so, and the exit code still holds.
        discard(sys.stderr)


def result(content: str) -> None:
    """Prints with one final newline. Colours are dropped unless a terminal wants them.

    Nothing in it can act as a CI runner's command. The command's `-o` decides on the escape.
    """
    if sys.stdout is None:
        raise BadInputError("the standard output is closed")
    context = click.get_current_context(silent=True)
    inert = _ESCAPES.get(context.params.get("output", "") if context else "", inert_text)
    _print(inert(content if _wants_colour() else click.unstyle(content)))


def note(message: str) -> None:
    for line in message.splitlines():
        indent = len(line) - len(line.lstrip(" "))
        _log(inert_text(" " * indent + one_line(line)))


def workflow_command(line: str, *, as_result: bool) -> None:
    """Prints a command of our own for the runner to obey."""
    (_print if as_result else _log)("::" + inert_text(line.removeprefix("::")))


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing elsewhere. Gives a function that changes its text."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(one_line(message))) as status:
        yield lambda update: status.update(Text(one_line(update)))
