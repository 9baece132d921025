"""Constructed inputs, and states that the real operators made, each with its right answer."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.reference import CASES
from tests.support import upstream
from tests.support.cli import run

HEADER = {
    "apiVersion": "gpu-gitops/v1",
    "kind": "Cluster",
    "name": "c",
    "openshift": {"version": "4.20"},
}


def cases_of(*indexes):
    return [
        pytest.param(index.with_suffix("") / name, case, id=name)
        for index in indexes
        for name, case in yaml.safe_load(index.read_text()).items()
    ]


def listed(value):
    return value if isinstance(value, list) else [value]


def shown(verdict):
    """What a report puts before a person."""
    checks = verdict["checks"] + [check for node in verdict["nodes"] for check in node["checks"]]
    causes = [check for check in checks if check["state"] != "Ready" and "causedBy" not in check]
    lines = [f"{f['reason']}: {f['message']} {f['next']}" for f in causes + verdict["warnings"]]
    return "\n".join([*lines, *map(json.dumps, verdict["drift"])])


def assert_step_holds(step, folder):
    command = step["run"].split()[0]
    result = run(step["run"], *(["-o", "json"] if command == "check" else []), cwd=folder)
    said = result.stdout + result.stderr
    assert result.code in listed(step.get("exit", [0, 1])), said
    if command == "check":
        verdict = result.json
        states = {node["name"]: node["state"] for node in verdict["nodes"]}
        states["cluster"] = verdict["state"]
        for subject, allowed in step.get("states", {}).items():
            assert states[subject] in listed(allowed), subject
        said = result.stdout if step.get("anywhere") else shown(verdict)
    if command == "render":
        written = "".join(path.read_text() for path in sorted(folder.glob("generated/**/*.yaml")))
        said += re.sub(r"(?m)^#.*", "", written)
    assert [p for p in listed(step.get("says", [])) if not re.search(p, said, re.I)] == []
    assert [p for p in listed(step.get("never", [])) if re.search(p, said, re.I)] == []


def write_spec(folder, spec):
    (folder / "overlays/c").mkdir(parents=True, exist_ok=True)
    (folder / "overlays/c/cluster.yaml").write_text(yaml.dump(HEADER | spec, sort_keys=False))


def commit(folder):
    git = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message=Before"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(("files", "case"), cases_of(*sorted(CASES.glob("*.yaml"))))
def test_a_constructed_case_gets_the_right_answer(files, case, tmp_path):
    if files.is_dir():
        shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    if "before" in case:
        write_spec(tmp_path, case["before"])
        assert_step_holds({"run": "render", "exit": 0}, tmp_path)
        commit(tmp_path)
    if "spec" in case:
        write_spec(tmp_path, case["spec"])
    for step in case["steps"]:
        assert_step_holds(step, tmp_path)


@pytest.mark.parametrize(("files", "case"), cases_of(*upstream.capture_indexes()))
def test_a_captured_state_gets_the_right_report(files, case):
    for step in case["steps"]:
        assert_step_holds(step, files)
