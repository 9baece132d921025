"""Against a real Gitea, given only its clone URL and a token in the environment."""

import pytest

from gitops.publish.comments import keep_comment
from gitops.sources.git.access import GitAccess
from tests.lab.process import wait_for
from tests.publish.verdicts import BRANCH, NOW, PATH, check, verdict
from tests.support.cli import run
from tests.support.git import Origin

pytestmark = pytest.mark.lab
BROKEN, WORSE = verdict(check("CountMismatch")), verdict(check("ModuleNotLoaded"))


@pytest.fixture
def hosted(gitea, tmp_path, monkeypatch):
    """The clone URL, the repository, and a function that calls its API."""
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    # One entry a page, so that somebody else's newer entry pushes ours to the next.
    monkeypatch.setattr("gitops.publish.forges.gitea._PAGE", 1)
    url = gitea.create_repository()
    origin = Origin(tmp_path, gitea.authenticated(url))
    origin.commit({"README.md": "Manifests"})
    project = url.removeprefix(gitea.url).removesuffix(".git")

    def api(method, path, **body):
        return gitea.http.request(method, f"/repos{project}{path}", json=body or None)

    return url, origin, api


def test_the_life_of_a_pull_request(hosted, publisher):
    url, origin, api = hosted

    def publish(each):
        outcome = publisher(url, pull_request=True).publish(each, NOW)
        assert outcome.forge_error is None
        pulls = sorted(api("GET", "/pulls?state=all").json(), key=lambda pull: pull["number"])
        return [pull["state"] for pull in pulls]

    assert publish(verdict()) == ["open"]
    squash = {"Do": "squash"}
    wait_for(lambda: api("POST", "/pulls/1/merge", **squash).is_success, "the merge", interval=0.2)
    assert publish(BROKEN) == ["closed", "open"]
    api("PATCH", "/pulls/2", state="closed").raise_for_status()
    assert publish(BROKEN) == ["closed", "closed"]
    assert publish(WORSE) == ["closed", "closed", "open"]
    assert "ModuleNotLoaded" in origin.read("status-pr/lab", PATH)
    api("POST", "/pulls", head="main", base="status-pr/lab", title="Theirs").raise_for_status()
    assert publish(verdict()) == ["closed", "closed", "closed", "open"]
    assert len(origin.subjects(BRANCH)) == 4


def test_the_history_is_read_over_http(hosted, publisher):
    url, _, _ = hosted
    for each in (verdict(), BROKEN):
        publisher(url, commit_status=False).publish(each, NOW)
    [node] = run("history lab --node gpu-0 -o json --repo", url).json["nodes"]
    assert [span["reason"] for span in node["spans"][:2]] == [None, "CountMismatch"]


def test_commit_statuses_and_a_comment(hosted, publisher, gitea):
    url, origin, api = hosted
    revision = origin.branches()["main"]
    for each in (verdict(), BROKEN, BROKEN):
        outcome = publisher(url).publish(each.model_copy(update={"revision": revision}), NOW)
        assert outcome.warnings == ()
        api("POST", f"/statuses/{revision}", context="ci", state="pending").raise_for_status()
    statuses = sorted(api("GET", f"/commits/{revision}/statuses").json(), key=lambda s: s["id"])
    statuses = [status for status in statuses if status["context"] == "gpu-gitops/lab"]
    assert [status["status"] for status in statuses] == ["success", "failure"]
    assert statuses[1]["target_url"].endswith("/src/branch/status/lab/status/lab/README.md")

    number = api("POST", "/issues", title="A thread").json()["number"]
    for text in ("one reboot", "two reboots"):
        keep_comment(lambda _, text=text: text, GitAccess(), url, number)
    [comment] = api("GET", f"/issues/{number}/comments").json()
    assert comment["body"].endswith("\ntwo reboots")
