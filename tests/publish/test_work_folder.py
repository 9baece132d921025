"""What becomes of the temporary folder when a fetch is cut, or it is deleted or abandoned."""

import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest

from gitops.errors import GitopsError, UnreachableError
from gitops.sources.git.repositories import TrackedBranch
from tests.publish.verdicts import BRANCH, NOW, check, verdict
from tests.support.git_hosts import CuttingHost

KILLED = """
import os, sys
from gitops.sources.git.access import GitAccess
from gitops.sources.git.repositories import Repositories, TrackedBranch
with TrackedBranch(Repositories(sys.argv[1], None, GitAccess()).tracked).checkout():
    os.kill(os.getpid(), 9)
"""
BROKEN = verdict(check("CountMismatch"))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_a_fetch_that_is_cut_is_made_again(origin, serve, repositories, publisher):
    host, seeded = serve(CuttingHost), random.Random(0)
    origin.commit({name: seeded.randbytes(50_000).hex() for name in "abcd"})
    url = f"{host.url}/team/fleet.git"
    tracked, running = (
        TrackedBranch(repositories(url).tracked),
        publisher(url, status_branch="main"),
    )
    for attempt in (tracked.checkout, lambda: running.publish(BROKEN, NOW)):
        with pytest.raises(UnreachableError):
            attempt()
    host.cuts = False
    with tracked.checkout() as tree:
        assert len(tree.path("d").read_text()) == 100_000
    assert running.publish(BROKEN, NOW).action == "committed"


@pytest.mark.parametrize("lost", ["", "/*", "/*/*/HEAD", "/*/*/objects/??", "/*/*/refs"])
def test_publishing_outlasts_the_loss_of_its_files(temporary, origin, publisher, lost):
    running = publisher(origin.url)
    running.publish(verdict(), NOW)
    running.publish(verdict(), NOW)
    paths = list(temporary.parent.glob(f"tmp{lost}"))
    assert paths
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    # One try may fail: the service makes the next at once.
    with suppress(GitopsError):
        running.publish(BROKEN, NOW)
    running.publish(BROKEN, NOW)
    assert origin.subjects(BRANCH)[1:] == ["lab: Ready -> NotReady: gpu-0 CountMismatch"]


def test_a_checkout_that_is_deleted_while_it_is_read_is_refused(temporary, origin, repositories):
    checkout = TrackedBranch(repositories(origin.url).tracked).checkout()
    with pytest.raises(GitopsError, match="was deleted"), checkout:
        shutil.rmtree(temporary)


def test_a_killed_process_is_swept_up_after_and_a_live_one_is_not(temporary, origin, repositories):
    repositories(origin.url)
    (temporary / "gpu-gitops-somebody-elses").mkdir()
    living = set(temporary.iterdir())
    assert subprocess.run([sys.executable, "-c", KILLED, origin.url]).returncode == -9
    left = set(temporary.iterdir()) - living
    repositories(origin.url)
    assert left
    assert {path for path in living | left if path.exists()} == living
