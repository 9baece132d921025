"""Commands that write do so whole or not at all, and one at a time."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from gitops.workflows import writing
from gitops.workflows.render import generated_folder
from tests.support.cli import run
from tests.support.objects import config_map, write_tree
from tests.support.rendering import spec_text

IMPORT = "import a.yaml --name a --openshift 4.20"
#: Sends itself a signal in place of the write or the rename of that number.
DYING = """
import itertools, os, pathlib, sys
from gitops.cli.main import main
number, last, steps = int(sys.argv.pop()), int(sys.argv.pop()), itertools.count()
def dying(real):
    def method(path, argument):
        if path.is_relative_to(os.getcwd()) and next(steps) == last:
            os.kill(os.getpid(), number)
        return real(path, argument)
    return method
pathlib.Path.rename = dying(pathlib.Path.rename)
pathlib.Path.write_bytes = dying(pathlib.Path.write_bytes)
main()
"""
OLD = {"a/one": "old", "a/mine": "mine", "gone/one": "old"}


def state(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_bytes() for p in root.rglob("*")}


def make_folder(draft):
    write_tree(draft, {"one": "new", "mine": "mine"})


def write(root):
    makers = {"a": make_folder, "gone": lambda _: None}
    makers |= {name: writing.new_file(root / name, "new") for name in ("b/c/one", "b/two", "three")}
    with writing.locked(root):
        writing.write_whole(root, makers)


def on_each_step(patch, action):
    for name in ("rename", "write_bytes"):

        def method(path, argument, real=getattr(Path, name)):  # noqa: B008
            action()
            return real(path, argument)

        patch.setattr(Path, name, method)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_step_leaves_everything_as_it_was(tmp_path, error):
    before = state(write_tree(tmp_path, OLD))
    for last in count():

        def fail(steps=count(-last)):  # noqa: B008
            if next(steps) == 0:
                raise error

        with pytest.MonkeyPatch.context() as patch:
            on_each_step(patch, fail)
            try:
                write(tmp_path)
                break
            except (Exception, KeyboardInterrupt):
                assert state(tmp_path) == before, last
    assert last > 10


def test_after_a_kill_at_any_step_the_next_writer_finds_each_part_whole(tmp_path):
    root, moments = write_tree(tmp_path / "root", OLD), []
    before = state(root)
    with pytest.MonkeyPatch.context() as patch:
        on_each_step(patch, lambda: moments.append(shutil.copytree(root, f"{root}{len(moments)}")))
        write(root)
    after = state(root)
    assert len(moments) > 10
    for moment in map(Path, moments):
        with writing.locked(moment):
            found = state(moment)
        assert found.keys() <= before.keys() | after.keys()
        assert found["a/mine"] == b"mine"
        new = after.keys() - before.keys()
        assert new <= found.keys() or new.isdisjoint(found)


def test_a_journal_from_a_clone_reaches_nothing_outside(tmp_path):
    write_tree(tmp_path, {".a.old": "kept", "root/.gpu-gitops-renaming": f"../a\0{tmp_path}/a\0"})
    with writing.locked(tmp_path / "root"):
        assert state(tmp_path) == {".a.old": b"kept", "root": False}


def die(root, line, step, number):
    command = [sys.executable, "-c", DYING, *line.split(), str(step), str(number.value)]
    assert subprocess.run(command, cwd=root, check=False).returncode == -number


def test_sigterm_leaves_nothing_of_an_import(tmp_path):
    before = state(write_tree(tmp_path, {"a.yaml": config_map("a")}))
    die(tmp_path, IMPORT, 3, signal.SIGTERM)
    assert state(tmp_path) == before


def test_an_import_that_was_killed_can_be_run_again(tmp_path):
    die(write_tree(tmp_path, {"a.yaml": config_map("a")}), IMPORT, 3, signal.SIGKILL)
    assert run(IMPORT, cwd=tmp_path).code == 0
    assert list(tmp_path.rglob(".*")) == []


def test_one_cluster_that_cannot_be_written_leaves_the_others(tmp_path, monkeypatch):
    specs = {f"overlays/{name}/cluster.yaml": spec_text(name=name) for name in "ab"}
    before, real = state(write_tree(tmp_path, specs)), Path.write_bytes

    def failing(path, data):
        if path.parent.name == "b":
            raise OSError(28, "No space left on device")
        return real(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    assert run("render", cwd=tmp_path).code == 2
    assert state(tmp_path) == before


def test_render_keeps_other_writers_out_from_its_survey_to_its_last_rename(tmp_path, monkeypatch):
    write_tree(tmp_path, {"overlays/a/cluster.yaml": spec_text(name="a")})
    seen, survey = [], generated_folder.update_for

    def rival():
        with writing.locked(tmp_path):
            seen.extend(sorted(os.listdir(tmp_path)))  # noqa: PTH208

    def with_a_rival(*arguments):
        thread.start()
        thread.join(0.05)
        return survey(*arguments)

    thread = threading.Thread(target=rival)
    monkeypatch.setattr(generated_folder, "update_for", with_a_rival)
    assert run("render", cwd=tmp_path).code == 0
    thread.join()
    assert seen == ["generated", "overlays"]
