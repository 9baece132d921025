"""`reconcile --propose-drift`, with a real API server and each kind of forge."""

import json
import subprocess

import pytest

from gitops.kube.yaml.reader import read_documents
from tests.accept.repository import GONE, edited
from tests.end_to_end.overlay import on
from tests.lab.api import new
from tests.lab.process import wait_for
from tests.reconciler.rig import EXAMPLE, Rig
from tests.support.cli import run
from tests.support.forges import FakeGitHub, FakeGitLab
from tests.support.git import Origin, git

pytestmark = pytest.mark.lab

HEAD, FILE = "drift/gpu", "gpu/all.yaml"
MANIFESTS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {password: old}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: default}
spec:
  replicas: 1  # enough
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
      - name: main
        image: example.com/agent:1
        env: [{name: TOKEN, value: old}]
"""
SECRET = "hunter2"


class Site:
    """A plain folder in a repository, synced to a cluster."""

    def __init__(self, plane, origin, options, env):
        self.api, self.origin, self._env = plane.api, origin, env
        self._options = (*options, "--kubeconfig", plane.kubeconfig)
        origin.commit({FILE: MANIFESTS})
        self.sync(MANIFESTS)

    def sync(self, manifests):
        for document in read_documents(manifests):
            self.api.apply(document.value, "argocd-controller")

    def hot_fix(self, edits, kind="Deployment", name="agent", manager="kubectl-edit"):
        self.api.replace(edited(self.api.live(new(kind, name, "default")), edits), manager)

    def reconcile(self, flag="--propose-drift", code=0):
        line = f"reconcile --once --path gpu --no-commit-status {flag}"
        outcome = run(line, *self._options, env=self._env)
        assert outcome.code == code, outcome.stderr
        return outcome

    def proposed(self):
        lines = self.origin.git("diff", "--unified=0", f"main...{HEAD}").splitlines()
        return [line for line in lines if line[0] in "+-" and line[1] != line[0]]


@pytest.fixture
def faked(control_plane, tmp_path, request):
    origin = Origin(tmp_path)
    with getattr(request, "param", FakeGitHub)(tmp_path) as forge:
        options = ("--repo", origin.url, "--forge-url", forge.api_url)
        yield Site(control_plane, origin, options, {"GPU_GITOPS_TOKEN": forge.token}), forge


def states(forge):
    return [pull["state"].replace("opened", "open") for pull in forge.pulls]


def body(pull):
    return pull.get("body") or pull["description"]


def test_the_life_of_a_proposal_on_gitea(control_plane, gitea, tmp_path):
    url = gitea.create_repository()
    origin = Origin(tmp_path, gitea.authenticated(url))
    site = Site(control_plane, origin, ("--repo", url), {"GITEA_TOKEN": gitea.token})
    project = "/repos" + url.removeprefix(gitea.url).removesuffix(".git")

    def pulls():
        site.reconcile()
        found = gitea.http.get(f"{project}/pulls?state=all").json()
        return sorted(found, key=lambda pull: pull["number"])

    site.hot_fix({"spec.replicas": 2, "spec.template.spec.containers.0.env.0.value": SECRET})
    site.hot_fix({"data.password": SECRET}, "ConfigMap", "settings")
    (pull,) = pulls()
    assert pull["title"] == "Accept the drift of gpu: 1 field of 1 object"
    assert "| `spec.replicas` | `1` | `2` | `kubectl-edit` | 20" in pull["body"]
    assert "env[name=TOKEN].value" in pull["body"]
    assert "## GPU plan" in pull["body"]
    assert site.proposed() == ["-  replicas: 1  # enough", "+  replicas: 2  # enough"]
    assert SECRET not in json.dumps(pull) + origin.git("log", "--all", "--patch")

    gitea.http.patch(f"{project}/pulls/1", json={"state": "closed"}).raise_for_status()
    assert [pull["state"] for pull in pulls()] == ["closed"]
    site.hot_fix({"spec.replicas": 3})
    assert [pull["state"] for pull in pulls()] == ["closed", "open"]

    def merge():
        return gitea.http.post(f"{project}/pulls/2/merge", json={"Do": "squash"}).is_success

    wait_for(merge, "the merge", interval=0.2)
    assert [pull["merged"] for pull in pulls()] == [False, True]
    assert origin.read("main", FILE) + "\n" == MANIFESTS.replace("replicas: 1", "replicas: 3")


@pytest.mark.parametrize(
    "faked", [pytest.param(FakeGitHub, marks=pytest.mark.extended), FakeGitLab], indirect=True
)
def test_it_follows_the_drift_and_closes_when_that_goes(faked):
    site, forge = faked
    site.hot_fix({"spec.replicas": 2})
    assert "drift proposed: http" in site.reconcile().stdout
    site.hot_fix({"spec.replicas": 3})
    site.reconcile()
    assert (states(forge), site.proposed()[1]) == (["open"], "+  replicas: 3  # enough")
    assert "`3`" in body(forge.pulls[0])
    site.hot_fix({"spec.replicas": 1})
    site.reconcile()
    assert states(forge) == ["closed"]


@pytest.mark.extended
def test_drift_that_comes_back_is_proposed_again_though_a_person_closed_it(faked):
    site, forge = faked
    for replicas in (2, 1, 2):
        site.hot_fix({"spec.replicas": replicas})
        site.reconcile()
        forge.close(1)
    assert states(forge) == ["closed", "open"]


def test_nothing_is_proposed_unasked_or_for_withheld_values_alone(faked):
    site, forge = faked
    site.hot_fix({"data.password": SECRET}, "ConfigMap", "settings")
    site.reconcile()
    site.hot_fix({"spec.replicas": 2})
    site.reconcile("")
    assert (forge.pulls, HEAD in site.origin.branches()) == ([], False)


def test_a_commit_that_is_not_synced_yet_is_not_undone(faked, monkeypatch):
    site, forge = faked
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
    site.origin.commit({FILE: MANIFESTS.replace("replicas: 1", "paused: true\n  replicas: 5")})
    site.hot_fix({"spec.template.spec.containers.0.env": GONE})
    site.reconcile()
    assert site.proposed() == ["-        env: [{name: TOKEN, value: old}]"]
    assert "has yet to follow" in body(forge.pulls[0])


@pytest.mark.extended
def test_other_commits_and_a_persons_own_leave_the_branch_alone(faked):
    site, _ = faked
    site.hot_fix({"spec.replicas": 2})
    site.reconcile()
    head = site.origin.branches()[HEAD]
    site.origin.commit({"README.md": "Other"})
    site.reconcile()
    assert site.origin.branches()[HEAD] == head
    theirs = site.origin.commit({"gpu/notes.md": "Why"}, HEAD)
    site.reconcile()
    assert site.origin.branches()[HEAD] == theirs


@pytest.mark.extended
def test_a_file_keeps_its_mode_and_the_line_endings_that_git_stores(faked):
    site, _ = faked
    origin = site.origin
    origin.commit({".gitattributes": "*.yaml text eol=crlf\n"})
    git(origin.clone, "update-index", "--chmod=+x", FILE)
    commit = git(origin.clone, "commit-tree", git(origin.clone, "write-tree"), "-m", "Start")
    git(origin.clone, "push", "--force", origin.url, f"{commit}:main")
    site.hot_fix({"spec.replicas": 2})
    site.reconcile()
    assert origin.git("ls-tree", HEAD, FILE).startswith("100755")
    stored = subprocess.check_output(["git", "-C", origin.path, "show", f"{HEAD}:{FILE}"])
    assert stored == MANIFESTS.replace("replicas: 1", "replicas: 2").encode()


@pytest.mark.extended
def test_a_forge_that_refuses_leaves_the_verdict_published(faked):
    site, forge = faked
    site.hot_fix({"spec.replicas": 2})
    forge.fail_next(403, method="POST")
    assert "HTTP 403" in site.reconcile(code=3).stderr
    assert "status/gpu" in site.origin.branches()


def test_it_needs_a_forge(tmp_path):
    outcome = run("reconcile --once --path gpu --propose-drift --repo", Origin(tmp_path).url)
    assert (outcome.code, "--propose-drift needs a token" in outcome.stderr) == (2, True)


@on(EXAMPLE)
@pytest.mark.extended
def test_the_service_proposes_a_change_of_the_spec_with_its_rendered_rights(
    converged, gitea, tmp_path
):
    with Rig(converged(EXAMPLE), gitea, tmp_path) as rig:
        process = rig.start("--propose-drift")
        rig.await_state("Ready")
        config = new("DeviceConfig", "mi210", "openshift-amd-gpu")
        rig.api.patch(config, {"spec": {"driver": {"version": "7.1"}}}, "kubectl-patch")
        (pull,) = process.wait_for(rig.pulls, "the pull request")
        assert "nodeGroups.mi210.gpu.driver.version" in pull["body"]
        assert "Reboot" in pull["body"]
        assert rig.origin.git("diff", "--name-only", f"main...drift/{EXAMPLE}").split() == [
            f"generated/{EXAMPLE}/drivers/deviceconfig-mi210.yaml",
            f"overlays/{EXAMPLE}/cluster.yaml",
        ]
        rig.api.patch(config, {"spec": {"driver": {"version": "7.0"}}}, "kubectl-patch")
        process.wait_for(lambda: rig.pulls()[0]["state"] == "closed", "it to close")
        rig.assert_harmless()
