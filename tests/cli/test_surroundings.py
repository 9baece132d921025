"""A machine that is out of order is bad input, and never reads as a bug of ours."""

import os
import resource
import subprocess
import sys

import pytest

from gitops.cli import main
from tests.support.cli import run
from tests.support.objects import config_map, write_tree


def command(line, **options):
    words = [sys.executable, "-B", "-m", "gitops", *line.split()]
    return subprocess.run(words, **{"stderr": subprocess.PIPE, "check": False} | options)


@pytest.mark.parametrize(("line", "unbuffered"), [("explain", ""), ("explain", "1"), ("-h", "")])
def test_a_standard_output_that_fills_up(tmp_path, line, unbuffered):
    with (tmp_path / "out").open("w") as out:
        done = command(
            line,
            stdout=out,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    [said] = done.stderr.decode().splitlines()
    assert (done.returncode, said.endswith("File too large")) == (2, True)


@pytest.mark.parametrize("line", ["render", "init", "images", "lint .", "plan --base HEAD"])
def test_a_deleted_working_folder(tmp_path, monkeypatch, capsys, line):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert main.run(line.split()) == 2
    assert "working folder has been deleted" in capsys.readouterr().err


@pytest.mark.parametrize("line", ["lint", "lint . --crds", "check . --dump", "lint . --kubeconfig"])
def test_an_overlong_path(tmp_path, line):
    outcome = run(line, "x" * 300, cwd=write_tree(tmp_path, {"a.yaml": config_map("a")}))
    assert (outcome.code, "File name too long" in outcome.stderr) == (2, True)


def test_other_letters_in_a_name_under_an_ascii_locale(tmp_path):
    write_tree(
        tmp_path, {"é/ü.yaml": config_map("a"), "é/kustomization.yaml": "resources: [ü.yaml]"}
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = "check é --dump é/ü.yaml -o json"
    done = command(line, cwd=tmp_path, env=ascii_only, stdout=subprocess.PIPE)
    assert '"cluster": "é"' in done.stdout.decode(), done.stderr


def test_a_name_that_is_not_utf_8(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    write_tree(tmp_path, {f"{name}/a.yaml": config_map("a")})
    assert run("check -o json --dump", name, name, cwd=tmp_path).json["cluster"] == "caf\ufffd"


def test_lint_reads_the_standard_input():
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels: {a: 1}\n"
    [finding] = run("lint - -o json", stdin=manifest).json["findings"]
    assert finding["line"] == 5
