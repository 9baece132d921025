"""A running `gpu-gitops reconcile`, and what it shows of itself."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.lab.process import free_port, wait_for


class Process:
    """Its log, and the arguments of every `git` that it starts, are kept in `folder`."""

    def __init__(self, folder, arguments, env=None):
        folder.mkdir()
        self.temporary = Path((env or {}).get("TMPDIR", folder / "tmp"))
        self.temporary.mkdir(exist_ok=True)
        self.folder, self._log = folder, folder / "log"
        self.address = f"127.0.0.1:{free_port()}"
        (folder / "git-arguments").touch()
        shim = folder / "git"
        record = f'trap "" XFSZ; echo "$@" 2>&- >>"{folder}/git-arguments"'
        shim.write_text(f'#!/bin/sh\n{record}\nexec "{shutil.which("git")}" "$@"\n')
        shim.chmod(0o755)
        own = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(self.temporary)}
        command = [sys.executable, "-m", "gitops", *map(str, arguments)]
        # Through a pipe, so that the log goes on while the process can write no file.
        with self._log.open("wb") as log:
            self._logger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
        with self._logger.stdin as log:
            self.popen = subprocess.Popen(
                [*command, f"--metrics-address={self.address}"],
                stdout=log,
                stderr=log,
                env=os.environ | own | (env or {}),
            )

    def stop(self):
        self.popen.terminate()
        self.popen.send_signal(signal.SIGCONT)
        self._logger.wait(timeout=120)
        return self.popen.wait(timeout=120)

    def fill_disk(self, is_full=True):
        """Every write to a file fails, in the process and in each command that it starts."""
        most = 0 if is_full else resource.RLIM_INFINITY
        resource.prlimit(self.popen.pid, resource.RLIMIT_FSIZE, (most, resource.RLIM_INFINITY))

    def wait_for(self, condition, what):
        def holds():
            assert self.popen.poll() is None, self._log.read_text()[-3000:]
            return condition()

        try:
            return wait_for(holds, what, interval=0.2)
        except TimeoutError as error:
            error.add_note(self._log.read_text()[-3000:])
            raise

    def events(self, name):
        """Each line of the log must be JSON."""
        lines = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == name]

    def await_event(self, name, action, cause=""):
        """Calls `action`, and waits for a new line of that name whose cause holds the text."""
        seen = len(self.events(name))
        action()
        self.wait_for(
            lambda: any(cause in e.get("cause", "") for e in self.events(name)[seen:]), name
        )

    def traces(self):
        arguments = self.folder / "git-arguments"
        return f"{self.popen.args}\n{self._log.read_text()}\n{arguments.read_text()}"

    def get(self, path):
        """None until it listens."""
        try:
            return httpx.get(f"http://{self.address}{path}", timeout=60, trust_env=False)
        except httpx.ConnectError:
            return None

    def samples(self, name, **labels):
        answer = self.get("/metrics")
        families = text_string_to_metric_families(answer.text if answer else "")
        samples = (sample for family in families for sample in family.samples)
        return [s for s in samples if s.name == name and labels.items() <= s.labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))
