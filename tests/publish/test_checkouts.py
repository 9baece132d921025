import os
import socket
from datetime import timedelta
from pathlib import Path

import pytest

from gitops.errors import BadInputError, UnreachableError
from gitops.sources.git.checkouts import checkout_ref
from gitops.sources.git.repositories import TrackedBranch, checkout_revision
from tests.lab.process import wait_for
from tests.support.cli import run
from tests.support.git import git


def test_the_tracked_branch_follows_new_and_rewritten_commits(origin, repositories):
    remote = repositories(origin.url).tracked
    tracked = TrackedBranch(remote)
    for files, rewrite in (({"a": "1"}, False), ({"b": "2"}, True)):
        commit = origin.commit(files, rewrite=rewrite)
        assert tracked.poll() == commit
        assert not remote.store.has(commit)
        with tracked.checkout() as tree:
            assert tree.revision == commit
            found = {path.name: path.read_text() for path in tree.root.iterdir()}
        assert remote.store.run("rev-list", "--count", commit).text == "1"
    assert (tracked.name, found, tree.root.exists()) == ("main", {"b": "2"}, False)


def test_a_missing_branch_is_bad_input_with_a_suggestion(origin, repositories):
    with pytest.raises(BadInputError, match=r"has no branch mian \(did you mean main"):
        TrackedBranch(repositories(origin.url).tracked, "mian").poll()


def test_a_revision_may_be_old_shortened_or_a_tag(origin, repositories):
    old = origin.commit({"a": "old"})
    origin.commit({"a": "new"})
    origin.git("tag", "-m", "Release", "v1", old)
    remote = repositories(origin.url).tracked
    for name in (old, old[:8], "v1"):
        with checkout_revision(remote, name) as tree:
            assert (tree.revision, tree.path("a").read_text()) == (old, "old")
    with pytest.raises(BadInputError, match="has no commit"):
        checkout_revision(remote, "f" * 40)


def test_a_repository_with_sha256_ids_is_read(tmp_path, repositories):
    git(tmp_path, "init", "--quiet", "--object-format=sha256")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    with TrackedBranch(repositories(str(tmp_path)).tracked).checkout() as tree:
        assert len(tree.revision) == 64


def test_nothing_outside_the_tree_can_be_read_through_it(origin, repositories, tmp_path):
    (tmp_path / "token").write_text("secret")
    origin.commit({"out.yaml": tmp_path / "token", "in.yaml": Path("README.md")})
    with TrackedBranch(repositories(origin.url).tracked).checkout() as tree:
        assert tree.path("in.yaml").read_text() == "Manifests"
        for name, cause in (("out.yaml", "not found"), ("../x", "outside"), ("/x", "outside")):
            with pytest.raises(BadInputError, match=cause):
                tree.path(name)


def test_a_local_ref_is_read_without_touching_the_users_work(tmp_path, monkeypatch):
    folder = tmp_path / "gpu"
    folder.mkdir()
    git(tmp_path, "init", "--quiet")
    (folder / "a").write_text("committed")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    (folder / "a").write_text("staged")
    git(tmp_path, "add", ".")
    # As Git sets it for a pre-commit hook.
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / ".git" / "index"))
    with checkout_ref(folder, "HEAD") as tree:
        assert (tree.root / "a").read_text() == "committed"
    assert git(tmp_path, "status", "--short") == "M  gpu/a"
    with pytest.raises(BadInputError, match="has no commit '--all'"), checkout_ref(folder, "--all"):
        pass


def test_a_host_that_never_answers_exits_3():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a/b.git"
        outcome = run("status --git-timeout 1s --repo", url)
    assert outcome.code == 3
    assert "did not finish in 1 s" in outcome.stderr


@pytest.mark.parametrize("timeout", ["0", "999999d"])
def test_a_timeout_out_of_range_is_bad_input(tmp_path, timeout):
    outcome = run(f"status --git-timeout {timeout} --repo", tmp_path)
    assert (outcome.code, "from 1s to 1d" in outcome.stderr) == (2, True)


def test_a_timeout_ends_the_grandchildren_too(repositories, tmp_path, monkeypatch):
    # The pipe reads as ended once no process holds its other side.
    os.mkfifo(tmp_path / "held")
    reader = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    monkeypatch.setenv("GIT_SSH_COMMAND", f"sleep 600 3>{tmp_path}/held; true")
    remote = repositories("git@127.0.0.1:a/b", git_timeout=timedelta(seconds=0.5)).tracked
    with pytest.raises(UnreachableError, match="did not finish"):
        remote.heads("main")

    def is_released():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    assert wait_for(is_released, "the stand-in for ssh to end", timeout=30)
    os.close(reader)
