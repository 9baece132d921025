"""Runs one Git command to its end, and leaves no process behind.

GitPython's own timeout needs `ps`, and misses grandchildren such as ssh. So each command gets a
process group, which a timeout kills whole.
"""

import atexit
import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitops.errors import UnreachableError
from gitops.kube.quoting import one_line
from gitops.sources.work_folder import WorkFolderError

# A hook exports these for the repository that it runs in, and traces would bury the real error.
_NOT_INHERITED = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "GIT_TRACE",
    "GIT_CURL_VERBOSE",
)
_SETTINGS = (
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("core.autocrlf", "false"),
    ("core.sparseCheckout", "false"),
    ("core.splitIndex", "false"),
    # Both would detach a child that outlives the command.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("push.gpgSign", "false"),
    ("push.followTags", "false"),
)
_running: set[int] = set()

Settings = list[tuple[str, str]]


@dataclass(frozen=True)
class Finished:
    """The exit status and the output of a Git command."""

    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()

    @property
    def cause(self) -> str:
        lines = (line.strip() for line in self.errors.splitlines())
        told = (line for line in lines if line and not line.startswith("hint:"))
        return one_line(" ".join(line.removeprefix("fatal: ") for line in told))


def clean_environment(
    env: Mapping[str, str] | None = None, settings: Settings | None = None
) -> tuple[list[str], dict[str, str]]:
    """Returns the words to put before `git`, and the variables to add to its environment.

    The words remove variables, which GitPython cannot do. Settings travel as variables, where `ps`
    does not show them.
    """
    variables = {"GIT_TERMINAL_PROMPT": "0", **_as_variables([*_SETTINGS, *(settings or ())])}
    variables |= env or {}
    unwanted = [n for n in os.environ if n.startswith(_NOT_INHERITED) and n not in variables]
    return ["env", *(f"-u{name}" for name in unwanted)] if unwanted else [], variables


def run_git(
    *arguments: str,
    folder: Path,
    timeout: float,
    env: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    stdin: bytes = b"",
    meanwhile: Callable[[], object] = lambda: None,
) -> Finished:
    """Runs `git` with the arguments, and returns how it ended. Raises TimeoutError.

    `meanwhile` is called once Git has started.
    """
    prefix, variables = clean_environment(env, settings)
    handle = _start([*prefix, "git", *arguments], folder, variables)
    process: subprocess.Popen[bytes] = handle.proc
    _running.add(process.pid)
    try:
        meanwhile()
        output, errors = process.communicate(stdin, timeout)
    except BaseException as error:
        _kill(process.pid)
        process.wait()
        _reap(process.pid)
        if isinstance(error, subprocess.TimeoutExpired):
            raise TimeoutError(f"git {arguments[0]} did not finish in {timeout:g} s") from None
        raise
    finally:
        _running.discard(process.pid)
    return Finished(process.returncode, output, errors.decode(errors="replace"))


@atexit.register
def stop_all() -> None:
    """Kills the commands that other threads are waiting for."""
    for group in list(_running):
        _kill(group)


def _start(command: list[str], folder: Path, variables: dict[str, str]) -> Any:
    try:
        # The import itself fails where Git is not installed.
        from git import Git, GitCommandNotFound
    except ImportError as error:
        raise UnreachableError("the git program is not installed, or not on PATH") from error
    runner: Any = Git(folder)
    try:
        return runner.execute(
            command, istream=subprocess.PIPE, as_process=True, env=variables, start_new_session=True
        )
    except (GitCommandNotFound, OSError) as error:
        # Its folder has just been deleted, or the machine is out of processes or descriptors.
        raise WorkFolderError(f"git cannot be started in {folder}") from error


def _as_variables(settings: Settings) -> dict[str, str]:
    inherited = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def _kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _reap(group: int) -> None:
    """Waits for a group's orphans, which we inherit as a container's first process."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-group, 0)
