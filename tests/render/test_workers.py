"""`render` of a fleet in forked workers gives what it gives without them."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys

import pytest

from gitops.workflows import render
from gitops.workflows.render import workers
from tests.support.cli import run
from tests.support.objects import write_tree
from tests.support.rendering import groups, spec_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

FINE = groups(a="gpu: {model: MI210}")
WARNS = FINE + "objects: {DeviceConfig/a: {unset: [spec.selector]}}\n"
#: Each worker holds a temporary folder, says so, and waits for a line.
WAITING = """
import os, sys, tempfile
from gitops.cli.main import main
from gitops.workflows import render
def waiting(root, names, restrictor):
    with tempfile.TemporaryDirectory():
        os.write(1, b"waiting\\n")
        os.read(0, 1)
    return dict.fromkeys(names)
render._outcomes, render._CLUSTERS_PER_WORKER = waiting, 1
os.sched_getaffinity = lambda _: {0, 1}
main()
"""


def write_fleet(root, *bodies):
    specs = {f"c{n}": spec_text(body, name=f"c{n}") for n, body in enumerate(bodies)}
    write_tree(root, {f"overlays/{name}/cluster.yaml": text for name, text in specs.items()})


def state(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_bytes() for p in root.rglob("*")}


@pytest.mark.parametrize(
    ("line", "bodies", "files", "code"),
    [
        ("render", (WARNS, FINE, WARNS, FINE), {}, 0),
        ("render --check", (FINE, WARNS, FINE), {}, 1),
        ("render", (FINE, "a: b\n", "c: d\n", FINE), {"generated/c0/host": ""}, 2),
        ("render", (FINE, FINE, FINE), {"generated/c1/host": "", "generated/c2/host": ""}, 2),
    ],
)
def test_workers_change_no_output_error_or_file(tmp_path, monkeypatch, line, bodies, files, code):
    monkeypatch.setattr(render, "_CLUSTERS_PER_WORKER", 1)
    seen = []
    for cpus in ({0}, {0, 1}):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cpus=cpus: cpus)
        write_fleet(root := tmp_path / "fleet", *bodies)
        write_tree(root, files)
        seen.append((run(line, cwd=root), state(root)))
        shutil.rmtree(root)
    assert seen[0] == seen[1]
    assert seen[0][0].code == code


def test_what_fails_or_kills_its_worker_is_left_to_the_caller(capfd):
    def work(name):
        if name == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        return int(name), os.getpid()

    done = workers.attempt(work, ["1", "2", "fatal", "wrong", "5", "6"], 2)
    assert {name: number for name, (number, _) in done.items()} == {"1": 1, "2": 2, "6": 6}
    assert len({pid for _, pid in done.values()} - {os.getpid()}) == 2
    assert capfd.readouterr() == ("", "")


def test_a_machine_with_no_process_to_spare_leaves_all_to_the_caller(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert workers.attempt(int, ["1", "2"], 2) == {}


@pytest.mark.parametrize(
    ("send", "number", "code"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, -signal.SIGTERM),
        (os.kill, signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_stopped_render_leaves_no_worker_lock_or_file(tmp_path, send, number, code):
    write_fleet(tmp_path, FINE, FINE)
    (tmp_path / "temporary").mkdir()
    before = state(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", WAITING, "render"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert [process.stdout.readline() for _ in "12"] == [b"waiting\n"] * 2
        send(process.pid, number)
        assert process.wait(30) == code
        # The pipes close only once the last worker has ended.
        assert process.communicate(timeout=30)[1].strip() == b""
    assert state(tmp_path) == before
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    os.close(folder)
