"""Servers that listen on free loopback ports and end when this process does."""

import contextlib
import os
import signal
import socket
import subprocess
import time

from tests.lab.tools import program

# The subshell reads a pipe that only we hold. However we end, SIGKILL included, the pipe closes
# and it kills the process group, which `exec` has meanwhile handed to the server.
WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" 3<&-'
# These are Go programs, and at its default pace Go's collector takes much of their CPU time.
LAZY_COLLECTOR = {"GOGC": "400", "GOMEMLIMIT": "1GiB"}


def wait_for(condition, what, timeout=120, interval=0.02):
    """Polls until `condition()` is truthy, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`executable` is for a program that is not among the installed tools."""

    def __init__(self, name, arguments, folder, env=None, executable=None):
        self.name = name
        self.log = folder / f"{name}.log"
        with self.log.open("ab") as log:
            self.log_start = log.tell()
            self.process = subprocess.Popen(
                ["sh", "-c", WATCHDOG, name, executable or program(name), *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=os.environ | LAZY_COLLECTOR | (env or {}),
                start_new_session=True,
            )

    def wait_until(self, answers):
        def ready():
            self.require_running()
            return answers()

        wait_for(ready, f"{self.name} to answer (see {self.log})", interval=0.05)

    def require_running(self):
        if self.process.poll() is not None:
            raise ChildProcessError(f"{self.name} ended:\n{self.log.read_text()[-2000:]}")

    def stop(self):
        if not self.process.stdin.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.stdin.close()
            self.process.wait()
