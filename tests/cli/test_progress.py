"""A slow command shows how far it is on a terminal, and only there."""

import io
import os
import pty
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from datetime import UTC, datetime

import pytest

from gitops.cli import main
from tests.accept.repository import Repository
from tests.constructed.world import manifest
from tests.support.cli import run
from tests.support.git import Origin, git
from tests.support.status_branches import commit_all, node, verdict

SITE, DUMP, REPO = "overlays/amd-containers", "--dump ../dump.json", "--repo ../team/fleet.git"
#: The last stage of each, which is drawn however quick the command is.
STAGES = {
    "render": "Rendering",
    "images": "Compiling second (2 of 2)",
    "lint overlays": "objects (2 of 2)",
    "plan --base HEAD": "Planning second (2 of 2)",
    "tidy amd-containers": "Sharing",
    f"check {SITE} {DUMP}": "Reading the dump",
    f"collect {SITE} {DUMP}": " objects",
    f"accept {SITE} {DUMP}": "Reading the dump",
    f"preflight {SITE} --to 4.21": "Looking ahead to 4.21",
    f"init --name third {DUMP}": "Writing a first spec",
    f"import {SITE} --name fourth --openshift 4.19": "Proving that the overlay",
    f"status {REPO}": "Reading the verdicts",
    f"status {REPO} -o html": "Reading the history of 1 cluster",
    f"history prod {REPO}": "Reading the history",
}


@pytest.fixture
def root(tmp_path):
    repository = Repository.of_example(tmp_path, "amd-containers")
    repository.sync().live.append(manifest("Node", "gpu-1"))
    repository.against_dump("collect")
    commit_all(Origin(tmp_path).path, [verdict(datetime.now(UTC), node("gpu-1"))])
    git(repository.root, "init", "--quiet")
    git(repository.root, "add", "--all")
    git(repository.root, "commit", "--quiet", "--message=First")
    spec = (repository.root / SITE / "cluster.yaml").read_text()
    repository.write({"overlays/second/cluster.yaml": spec.replace("amd-containers", "second")})
    # `plan` counts only the clusters that were touched.
    repository.write({f"{SITE}/cluster.yaml": f"{spec}# Touched.\n"})
    return repository.render().root


def read_to_end(screen):
    shown = b""
    # Linux ends a terminal with EIO.
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    return shown.decode()


def on_a_terminal(line, root, monkeypatch):
    """Gives what stdout took, and what the terminal on stderr showed."""
    screen, terminal = pty.openpty()
    stdout = io.TextIOWrapper(io.BytesIO())
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read_to_end, screen)
        with os.fdopen(terminal, "w", encoding="utf-8") as stderr, monkeypatch.context() as patch:
            patch.setenv("TERM", "xterm")
            patch.setenv("COLUMNS", "200")
            patch.setattr(sys, "stderr", stderr)
            patch.setattr(sys, "stdout", stdout)
            with chdir(root):
                code = main.run(shlex.split(line))
    assert code in (main.Exit.FINE, main.Exit.FINDING), shown.result()
    return stdout.buffer.getvalue().decode(), shown.result()


def test_each_command_shows_its_stage_on_a_terminal_and_not_in_its_result(root, monkeypatch):
    for line, stage in STAGES.items():
        result, shown = on_a_terminal(line, root, monkeypatch)
        assert stage in shown, line
        assert result and "\x1b" not in result, line
        # The last thing that it does is to erase the line.
        assert "\x1b[2K" in shown.rpartition(stage)[2], line


def test_a_note_takes_the_line_from_the_spinner(root, monkeypatch):
    _, shown = on_a_terminal(f"status {REPO} --status-branch none", root, monkeypatch)
    assert "\x1b[2KGive the --status-repo" in shown


def test_without_a_terminal_nothing_is_shown_and_the_spinner_is_not_loaded(root, monkeypatch):
    monkeypatch.setitem(sys.modules, "rich.console", None)
    for line in ("render", "images", "lint overlays", f"status {REPO}"):
        assert "\x1b" not in run(line, cwd=root).stderr
