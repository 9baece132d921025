"""States that the real operators made, and constructed ones, each with its right answer."""

import json
import re

import pytest
import yaml

from tests.lab.upstream import directory
from tests.support import upstream
from tests.support.cli import run


def listed(value):
    return value if isinstance(value, list) else [value]


def indexed():
    root = directory()
    indexes = (root and root / ".." / "cases" / f"{name}.yaml" for name in ("captures", "verdicts"))
    return [
        pytest.param(index.stem, name, case["steps"][0], id=name)
        for index in indexes
        if index and index.exists()
        for name, case in yaml.safe_load(index.read_text()).items()
    ]


def shown(verdict):
    """What a report puts before a person."""
    checks = verdict["checks"] + [check for node in verdict["nodes"] for check in node["checks"]]
    causes = [check for check in checks if check["state"] != "Ready" and "causedBy" not in check]
    lines = [f"{f['reason']}: {f['message']} {f['next']}" for f in causes + verdict["warnings"]]
    return "\n".join([*lines, *map(json.dumps, verdict["drift"])])


@pytest.mark.parametrize(("index", "name", "right"), indexed())
def test_a_captured_state_gets_the_right_report(index, name, right):
    folder = upstream.cases() / index / name
    result = run(right["run"], "-o", "json", cwd=folder)
    assert result.code in listed(right.get("exit", [0, 1]))
    verdict = result.json
    states = {node["name"]: node["state"] for node in verdict["nodes"]}
    states["cluster"] = verdict["state"]
    for subject, allowed in right.get("states", {}).items():
        assert states[subject] in listed(allowed), subject
    said = result.stdout if right.get("anywhere") else shown(verdict)
    assert [p for p in listed(right.get("says", [])) if not re.search(p, said, re.I)] == []
    assert [p for p in listed(right.get("never", [])) if re.search(p, said, re.I)] == []
