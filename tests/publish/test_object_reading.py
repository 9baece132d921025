"""Reading commits through GitPython: of any repository, and with no process left behind."""

import os
import shutil
import subprocess
import sys

import pytest

from gitops.errors import UnreachableError
from gitops.publish.branches import read_fleet
from tests.publish.verdicts import NOW, verdict
from tests.support.git import SUBMODULE, git


@pytest.fixture
def children(monkeypatch):
    """Every process that is started. Holding them keeps the garbage collector from ending one."""
    started, start = [], subprocess.Popen.__init__

    def record(process, *arguments, **options):
        start(process, *arguments, **options)
        started.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    return started


def assert_all_ended(children):
    assert any("cat-file" in child.args for child in children)
    for child in children:
        with pytest.raises(ChildProcessError):
            os.waitpid(child.pid, os.WNOHANG)


def fetched(origin, repositories, files):
    commit, remote = origin.commit(files), repositories(origin.url).tracked
    remote.fetch({"main": commit})
    return remote.store, commit


def test_files_folders_and_messages_are_read_and_no_process_is_left(origin, repositories, children):
    files = {"a/small": "1\n", "a/large": "12345", "a/b c/d": "", "linked": SUBMODULE}
    store, commit = fetched(origin, repositories, files)
    paths = ("a/small", "a/large", "a", "a/no such file")
    assert store.read([(commit, path) for path in paths], 4) == [b"1\n", b"", b"", None]
    assert store.folders(commit, "a") == ["b c"]
    paths = ("a", "absent", "README.md", "linked")
    assert [store.holds_file(commit, path) for path in paths] == [False, False, True, True]
    assert store.message(commit) == "Change"
    assert_all_ended(children)


def test_a_lost_object_is_an_error_and_leaves_no_process(origin, repositories, children):
    for read in (lambda s, c: s.message(c), lambda s, c: s.read([(c, "a")], 9)):
        store, commit = fetched(origin, repositories, {"a": "1"})
        for folder in store.work.path.glob("*/objects/??"):
            shutil.rmtree(folder)
        with pytest.raises(UnreachableError):
            read(store, commit)
    assert_all_ended(children)


def test_the_variables_of_a_hook_do_not_lead_a_read_astray(
    origin, repositories, monkeypatch, tmp_path
):
    store, commit = fetched(origin, repositories, {"a": "1"})
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert store.read([(commit, "a")], 9) == [b"1"]


def test_verdicts_are_kept_in_a_repository_with_sha256_ids(tmp_path, publisher, repositories):
    git(tmp_path, "init", "--quiet", "--object-format=sha256")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    git(tmp_path, "branch", "verdicts")
    url = str(tmp_path)
    actions = [
        publisher(url, status_branch="verdicts").publish(verdict(), NOW).action for _ in "12"
    ]
    assert actions == ["committed", "unchanged"]
    assert read_fleet(repositories(url).status, "verdicts")["lab"].verdict.cluster == "lab"


def test_no_command_imports_gitpython_before_it_uses_git():
    code = """
import importlib, pkgutil, sys
import gitops.api, gitops.cli, gitops.workflows
for package in (gitops.cli, gitops.workflows):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "gitops.sources.git.store" in ran.stdout.split()
    assert "git" not in ran.stdout.split()
