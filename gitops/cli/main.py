"""The entry point: loads one command, and turns whatever ends it into an exit code."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import NoReturn

import click

from gitops.cli.output import Exit, discard, note
from gitops.errors import BadInputError, UnreachableError, did_you_mean
from gitops.kube.quoting import one_line

PROGRAM = "gpu-gitops"
_PATH_LENGTH = 200
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
#: In the order of a team's first weeks. Each is the `command` of the module of its name.
COMMANDS = (
    "init",
    "import",
    "tidy",
    "render",
    "lint",
    "plan",
    "preflight",
    "check",
    "accept",
    "reconcile",
    "status",
    "history",
    "collect",
    "explain",
    "schema",
    "images",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"gitops.cli.{cmd_name}{'_' if iskeyword(cmd_name) else ''}")
        command: click.Command = module.command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        misspelt = args[0] not in COMMANDS and not ctx.resilient_parsing
        if misspelt and (hint := did_you_mean(args[0], COMMANDS)):
            ctx.fail(f"No such command {args[0]!r}: {hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            # click would exit with 1, which here means a finding.
            discard(sys.stdout)
            ctx.exit(Exit.BROKEN_PIPE)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name=PROGRAM, message="%(prog)s %(version)s")
def group() -> None:
    """Generate OpenShift GPU manifests from a short spec, and judge whether each node works.

    \b
    Examples:
      gpu-gitops check manifests/     Judge a cluster by the manifests that you have
      gpu-gitops render               Turn overlays/*/cluster.yaml into generated/
      eval "$(_GPU_GITOPS_COMPLETE=bash_source gpu-gitops)"    Or zsh_source

    \b
    Exit codes:
      0 fine    1 a finding    2 bad input    3 out of reach    4 a bug of ours
    """


def _report_bug() -> None:
    import traceback

    note(traceback.format_exc())
    note(f"error: this is a bug in {PROGRAM}. Please report it with the lines above.")


def _system_fault(error: OSError) -> str:
    """An OSError in words.

    Services convert their own errors, so this one is of a file or of the machine.
    """
    try:
        Path.cwd()
    except FileNotFoundError:
        return "the working folder has been deleted (cd to one that exists)"
    place = f"{one_line(str(error.filename), _PATH_LENGTH)}: " if error.filename else ""
    return place + (error.strerror or str(error))


def run(arguments: Sequence[str] | None = None) -> int:
    """Runs one command line, and gives its exit code."""
    try:
        code = group.main(arguments, PROGRAM, standalone_mode=False)
    except click.ClickException as error:
        error.show(said := io.StringIO())
        note(said.getvalue())
        return Exit.BAD_INPUT
    except BadInputError as error:
        for problem in error.problems:
            note(f"error: {problem}")
        return Exit.BAD_INPUT
    except UnreachableError as error:
        note(f"error: {error}")
        return Exit.UNREACHABLE
    except click.Abort:
        return Exit.INTERRUPTED
    except OSError as error:
        note(f"error: {_system_fault(error)}")
        return Exit.BAD_INPUT
    except Exception:
        _report_bug()
        return Exit.BUG
    return int(code or Exit.FINE)


class _Stopped(BaseException):
    """Unwinds as Ctrl-C does, so that a write is undone and temporary folders go."""


def _stop(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)
    raise _Stopped(number)


def main() -> NoReturn:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Else no file with another letter in its name could be named in a spec or a report.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Parsing makes millions of objects and no cycles. Looking for them seldom saves time.
    gc.set_threshold(100_000)
    # We use none, and pydantic would open the metadata of every installed package to find them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _stop)
        code = run()
    except _Stopped as stop:
        signal.raise_signal(stop.args[0])
        # A container's first process outlives that.
        code = 128 + stop.args[0]
    if code == Exit.BAD_INPUT and sys.stdout:
        # Help that could not be written is still in the buffer.
        discard(sys.stdout)
    # Else the interpreter spends a tenth of a short command looking for cycles as it exits.
    gc.freeze()
    sys.exit(int(code))
