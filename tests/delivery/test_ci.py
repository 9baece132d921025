"""The action, the CI files and the hooks, run on a pull request that reboots a pool."""

import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

from gitops.render.delivery.ci import ci_file
from tests.delivery.repository import Repository, load
from tests.delivery.runner import Runner
from tests.lab.tools import CHECKOUT, program
from tests.support.cli import run
from tests.support.forges import FakeGitHub
from tests.support.git import git

NO_COMMENT = {"comment": "false"}


def commit(repository):
    repository.build()
    git(repository.root, "add", "--all")
    git(repository.root, "commit", "--quiet", "-m", "Change")


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "work space", "amd-containers")
    git(repository.root, "init", "--quiet")
    commit(repository)
    git(repository.root, "update-ref", "refs/remotes/origin/main", "HEAD")
    repository.groups["mi210"]["host"] = {"kernelArguments": ["quiet"]}
    commit(repository)
    return repository


@pytest.fixture
def runner(tmp_path, repository):
    return Runner(tmp_path, repository.root)


def test_the_action_installs_itself_and_comments(runner):
    with FakeGitHub() as forge:
        runner.env |= {
            "GITHUB_SERVER_URL": forge.url,
            "GITHUB_API_URL": forge.api_url,
            "GITHUB_REF": "refs/pull/7/merge",
            "GPU_GITOPS_FORGE": "github",
        }
        done = runner.action(token=forge.token)
    assert done.returncode == 0, done.stderr
    assert runner.installed() == str(CHECKOUT)
    assert "Reboot" in runner.summary.read_text()
    [comment] = forge.comments
    assert "Reboot" in comment["body"]
    assert forge.token not in done.stdout + done.stderr


@pytest.mark.extended
def test_a_fork_gets_the_plan_and_the_failure_but_no_comment(runner, repository):
    runner.workspace = repository.root.parent
    done = runner.action({"fail-on": "Reboot", "directory": "work space"}, head="fork/fleet")
    assert done.returncode == 1, done.stderr
    assert "Reboot" in runner.summary.read_text()


def test_a_push_has_no_plan_and_fails_on_a_finding(runner, repository):
    second = {"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup"}
    second["metadata"] = {"name": "second", "namespace": "openshift-kmm"}
    (repository.path / "second.yaml").write_text(yaml.safe_dump(second))
    repository.customize(resources=["second.yaml"])
    done = runner.action(head="")
    assert (done.returncode, "OperatorGroup" in done.stdout) == (1, True)
    assert not runner.summary.exists()


def test_stale_manifests_are_not_planned(runner, repository):
    (repository.generated / "kustomization.yaml").unlink()
    done = runner.action(NO_COMMENT)
    assert (done.returncode, "stale" in done.stderr) == (1, True)
    assert not runner.summary.exists()


def test_inputs_stay_text(runner):
    text = "x; touch ran $(touch ran) `touch ran`"
    assert runner.action({"directory": text}).returncode == 1
    done = runner.action({"base": text, "crds": text, "fail-on": text})
    assert (done.returncode, "fetch-depth: 0" in done.stderr) == (2, True)
    assert not (runner.workspace / "ran").exists()


def test_the_github_workflow_fetches_the_action(runner):
    _, fetch, use = yaml.safe_load(ci_file("github")[1])["jobs"]["review"]["steps"]
    unset = {"vars.GPU_GITOPS_SOURCE": "", "vars.GPU_GITOPS_SOURCE_REF": ""}
    assert "set the variable GPU_GITOPS_SOURCE" in runner.step(fetch, unset).stderr
    source = runner.tool_repository()
    for ref in ("", git(source.removeprefix("file://"), "rev-parse", "HEAD")):
        given = {"vars.GPU_GITOPS_SOURCE": source, "vars.GPU_GITOPS_SOURCE_REF": ref}
        done = runner.step(fetch, given)
        assert done.returncode == 0, done.stderr
    assert (runner.workspace / use["uses"] / "action.yml").is_file()


@pytest.mark.extended
def test_the_gitlab_job_installs_from_the_given_address_and_plans(runner):
    script = "\n".join(yaml.safe_load(ci_file("gitlab")[1])["gpu-gitops"]["script"])
    assert "GPU_GITOPS_SOURCE: set this variable" in runner.shell(script).stderr
    done = runner.shell(
        script,
        GPU_GITOPS_SOURCE=runner.tool_repository(),
        GPU_GITOPS_SOURCE_REF="v1",
        CI_MERGE_REQUEST_DIFF_BASE_SHA=git(runner.workspace, "rev-parse", "HEAD~"),
    )
    assert done.returncode == 0, done.stderr
    assert runner.installed() == str(runner.workspace / ".gpu-gitops")
    assert "Reboot" in done.stdout


def test_the_hooks_pass_a_staged_change_and_leave_the_index_alone(repository):
    git(repository.root, "reset", "--soft", "HEAD~")
    staged, outputs = git(repository.root, "write-tree"), {}
    for hook in load(CHECKOUT / ".pre-commit-hooks.yaml"):
        line = shlex.join([*hook["entry"].split()[1:], *hook.get("args", [])])
        done = run(line, cwd=repository.root, env={"GIT_INDEX_FILE": ".git/index"})
        assert (done.code, hook["pass_filenames"]) == (0, False), done.stderr
        outputs[line.split()[0]] = done.stdout
    assert list(outputs) == ["render", "lint", "plan"]
    assert "Reboot" in outputs["plan"]
    assert git(repository.root, "write-tree") == staged


def test_every_workflow_passes_actionlint_and_no_script_holds_an_expression(tmp_path):
    (tmp_path / "users.yml").write_text(ci_file("github")[1])
    workflows = [*(CHECKOUT / ".github/workflows").iterdir(), tmp_path / "users.yml"]
    command = [program("actionlint"), *workflows]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    jobs = [job for workflow in workflows for job in load(workflow)["jobs"].values()]
    for job in [*jobs, load(CHECKOUT / "action.yml")["runs"]]:
        assert not any("${{" in step.get("run", "") for step in job["steps"])


def test_the_wheel_holds_the_checks_and_the_ci_files():
    shipped = {Path(file.path) for file in WheelBuilder(str(CHECKOUT)).recurse_included_files()}
    sources = set((CHECKOUT / "gitops/render/delivery").glob("[cp]*/*"))
    assert sources
    assert sources <= shipped
