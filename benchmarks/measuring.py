"""What a whole process costs, beside its peer."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

PROGRAM = Path(sys.executable).with_name("gpu-gitops")
STOPWATCH = Path(__file__).with_name("stopwatch.py")
PATIENCE_SECONDS = 600
#: No further round of a comparison starts after this long.
ROUNDS_SECONDS = 40


class Cost(NamedTuple):
    #: Seconds.
    wall: float
    #: Seconds, its children's included and the servers' not.
    cpu: float
    #: MiB, of its largest process.
    memory: float


UNITS = ("s", "s", "MiB")


class Run(NamedTuple):
    cost: Cost
    output: bytes


class Figure(NamedTuple):
    name: str
    value: float
    unit: str = ""
    #: The most that it may be.
    goal: float | None = None


def run(command, folder, exit_code=0):
    with tempfile.TemporaryDirectory() as temporary:
        report, output = Path(temporary, "report"), Path(temporary, "output")
        timed = [sys.executable, "-I", "-S", STOPWATCH, report, *command]
        with output.open("wb") as stream:
            process = subprocess.Popen(
                timed, cwd=folder, stdout=stream, stderr=subprocess.PIPE, start_new_session=True
            )
        try:
            _, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert report.exists(), errors.decode()
        code, *cost = map(float, report.read_text().split())
        printed = output.read_bytes()
        assert code == exit_code, f"{command}: exit {code}\n{errors[-2000:]}\n{printed[:2000]}"
        return Run(Cost(*cost), printed)


def figures_of(cost):
    return map(Figure, Cost._fields, cost, UNITS)


def compare(ours, peer, rounds, **goals):
    """Both are called in turn, so that a busy moment hits both. A goal is a ratio of medians."""
    costs, end = [], time.monotonic() + ROUNDS_SECONDS
    while len(costs) < rounds and time.monotonic() < end:
        costs.append((ours().cost, peer().cost))
    yield Figure("rounds", len(costs))
    for field, unit in zip(Cost._fields, UNITS, strict=True):
        mine, theirs = (median(getattr(pair[side], field) for pair in costs) for side in (0, 1))
        yield Figure(field, mine, unit)
        yield Figure(f"{field}, peer", theirs, unit)
        yield Figure(f"{field}, ratio", mine / theirs, goal=goals.get(field))
