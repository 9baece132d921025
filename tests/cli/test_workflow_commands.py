"""No text of a cluster acts as a CI runner's command, in any output."""

import json
from xml.etree import ElementTree

import pytest
import yaml

from gitops.cli import check
from gitops.cli.output import result
from gitops.errors import BadInputError
from tests.support.cli import run
from tests.support.objects import config_map, make, write_tree

TEXT = "::error::a\n  ::stop-commands::b\n\u200b::add-mask::c ##[error]d " + "::error::e " * 30


def commands(outcome):
    lines = (outcome.stdout + outcome.stderr).splitlines()
    return [line for line in lines if line.lstrip(" \t\u200b").startswith("::") or "##[" in line]


@pytest.fixture
def root(tmp_path):
    spec = {"name": "gpu-operator-certified", "channel": "stable"}
    wanted = make("operators.coreos.com/v1alpha1", "Subscription", "a", "gpu", spec=spec)
    failed = {"type": "ResolutionFailed", "status": "True", "message": TEXT}
    live = wanted | {"status": {"conditions": [failed]}}
    return write_tree(tmp_path, {"git.yaml": wanted, "live.yaml": live})


@pytest.mark.parametrize("output", ["text", "json", "markdown", "junit"])
def test_a_verdict_has_none(root, output):
    outcome = run("check git.yaml --dump live.yaml -o", output, cwd=root)
    assert "stop-commands" in outcome.stdout
    assert commands(outcome) == []


@pytest.mark.parametrize(("output", "parse"), [("yaml", yaml.safe_load), ("json", json.loads)])
def test_a_dump_has_none_and_keeps_its_values(root, output, parse):
    outcome = run("collect git.yaml --dump live.yaml -o", output, cwd=root)
    assert commands(outcome) == []
    assert parse(outcome.stdout)["items"][0]["status"]["conditions"][0]["message"] == TEXT


def test_xml_keeps_its_values(monkeypatch):
    monkeypatch.setattr(check.command, "callback", lambda **_: result(f"<a>\n{TEXT}</a>"))
    outcome = run("check . -o junit")
    assert (commands(outcome), ElementTree.fromstring(outcome.stdout).text) == ([], f"\n{TEXT}")


def test_an_error_has_none(monkeypatch):
    def fail(**_):
        raise BadInputError(TEXT)

    monkeypatch.setattr(check.command, "callback", fail)
    assert commands(run("check .")) == []


def test_lint_still_gives_its_own(tmp_path):
    write_tree(tmp_path, {"a.yaml": config_map("a", metadata={"labels": {"##[error]": 1}})})
    [line] = commands(run("lint . -o github", cwd=tmp_path))
    assert (line.startswith("::error file=a.yaml"), "##[" in line) == (True, False)
