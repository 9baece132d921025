import json
import time
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gitops.contracts.verdict import State
from gitops.errors import BadInputError, UnreachableError
from gitops.publish.comments import keep_comment
from gitops.publish.forges.detection import connect
from gitops.sources.git.access import GitAccess
from gitops.sources.git.credentials import endpoints
from tests.publish.verdicts import NOW, check, drift, node, verdict
from tests.support.forges import FakeGitHub, FakeGitLab
from tests.support.git_hosts import GitHost

SHA = "a" * 40
JUDGED = verdict(revision=SHA)
MARKER = "<!-- gpu-gitops plan -->"


def test_a_commit_status_is_posted_on_change_only(forge, by_api):
    running = by_api(forge)
    running.publish(JUDGED, NOW)
    others = {"sha": SHA, "context": "ci", "name": "ci"}
    forge.statuses += [others] * 3
    by_api(forge).publish(JUDGED, NOW)
    running.publish(verdict(revision=SHA, drift=[drift()]), NOW)
    running.publish(verdict(revision="b" * 40, drift=[drift()]), NOW)

    posted = [(s["sha"][0], s["state"][:4]) for s in forge.statuses if s is not others]
    assert posted == [("a", "succ"), ("a", "fail"), ("b", "fail")]


def test_gitlab_gets_the_status_on_the_tracked_branch(serve, by_api):
    forge = serve(FakeGitLab)
    by_api(forge).publish(JUDGED, NOW)
    by_api(forge, branch="release").publish(JUDGED, NOW)
    assert [status["ref"] for status in forge.statuses] == ["main", "release"]

    forge.fail_next(403, body={"message": "403 Forbidden"}, method="POST")
    [warning] = by_api(forge, branch="protected").publish(JUDGED, NOW).warnings
    assert "role must be allowed to merge into protected" in warning


def test_gitlab_takes_pending_after_pending_as_no_change(serve, by_api):
    forge, waiting = serve(FakeGitLab), check("Building", State.PROGRESSING)
    running = by_api(forge)
    running.publish(verdict(waiting, revision=SHA), NOW)
    assert running.publish(verdict(nodes=[node("a", waiting)], revision=SHA), NOW).warnings == ()
    assert [status["state"] for status in forge.statuses] == ["pending"]


def test_a_refused_status_is_a_warning_in_the_forges_words_without_the_token(serve, by_api):
    forge = serve(FakeGitHub)
    said = {"message": "Validation Failed", "errors": [{"message": f"not with {forge.token}"}]}
    forge.fail_next(422, body=said, method="POST")
    outcome = by_api(forge).publish(JUDGED, NOW)
    assert (outcome.action, outcome.forge_error) == ("committed", None)
    assert outcome.warnings[0].endswith("HTTP 422 Validation Failed: not with ***")


def test_commit_statuses_can_be_turned_off(serve, by_api):
    forge = serve(FakeGitHub)
    by_api(forge, commit_status=False).publish(JUDGED, NOW)
    assert forge.requests == []


def test_a_plain_git_server_gets_no_status_and_no_complaint(serve, publisher):
    outcome = publisher(f"{serve(GitHost).url}/team/fleet.git").publish(JUDGED, NOW)
    assert (outcome.action, outcome.warnings) == ("committed", ())


@pytest.mark.parametrize(
    ("kind", "status", "headers", "message", "seconds"),
    [
        (FakeGitHub, 403, {"Retry-After": 120}, "", 120),
        (FakeGitHub, 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 900}, "", 900),
        (FakeGitHub, 403, {}, "You have exceeded a secondary rate limit", 60),
        (FakeGitLab, 429, {"RateLimit-Reset": 300}, "", 300),
    ],
)
def test_a_rate_limit_is_obeyed(serve, by_api, kind, status, headers, message, seconds):
    forge, epoch = serve(kind), int(time.time())
    headers = {k: v + epoch * k.endswith("Reset") for k, v in headers.items()}
    forge.fail_next(status, headers, {"message": message})
    running = by_api(forge)
    due = running.publish(JUDGED, NOW).next_due
    assert seconds - 30 < (due - NOW).total_seconds() <= seconds

    running.publish(JUDGED, due - timedelta(seconds=1))
    assert len(forge.requests) == 1
    running.publish(JUDGED, due)
    assert len(forge.statuses) == 1


def comment(forge, text):
    return keep_comment(lambda _: text, GitAccess(), forge.repository, 5)


def test_one_comment_is_kept_up_to_date_among_many(forge):
    forge.comments += [{"id": n, "on": 5, "body": f"> {MARKER}\nquoted"} for n in range(1, 6)]
    comment(forge, "one reboot")
    forge.fail_next(429, {"Retry-After": 0})
    comment(forge, "two reboots")
    assert [each["body"] for each in forge.comments[5:]] == [f"{MARKER}\ntwo reboots"]
    forge.requests.clear()
    comment(forge, "two reboots")
    assert {request.method for request in forge.requests} == {"GET"}


def test_somebody_elses_marked_comment_does_not_stop_ours(forge):
    forge.comments.append({"id": 1, "on": 5, "body": MARKER, "foreign": True})
    comment(forge, "a")
    comment(forge, "b")
    assert [each["body"] for each in forge.comments] == [MARKER, f"{MARKER}\nb"]


def test_a_comment_is_told_the_forges_limit(forge):
    keep_comment(lambda room: "x" * room, GitAccess(), forge.repository, 5)
    assert len(forge.comments[0]["body"]) == forge.body_limit


def test_a_github_job_names_the_pull_request_and_the_token(monkeypatch, tmp_path):
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 8}}))
    with FakeGitHub() as forge:
        job = {"SERVER_URL": forge.url, "API_URL": forge.api_url, "REPOSITORY": "team/fleet"}
        job |= {"EVENT_PATH": str(tmp_path / "event.json"), "TOKEN": forge.token}
        for name, value in job.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        keep_comment(lambda _: "plan", GitAccess())
    assert forge.comments[0]["on"] == 8


def test_a_gitlab_job_names_the_merge_request_and_the_token(monkeypatch):
    with FakeGitLab() as forge:
        job = {"SERVER_URL": forge.url, "PROJECT_URL": f"{forge.url}/team/fleet"}
        for name, value in {**job, "API_V4_URL": forge.api_url, "MERGE_REQUEST_IID": "8"}.items():
            monkeypatch.setenv(f"CI_{name}", value)
        monkeypatch.setenv("GITLAB_TOKEN", forge.token)
        keep_comment(lambda _: "plan", GitAccess())
    assert forge.comments[0]["on"] == 8


def test_a_comment_outside_ci_needs_its_place():
    with pytest.raises(BadInputError, match=r"(?s)--repo.*--pull-request"):
        keep_comment(lambda _: "", GitAccess())


@pytest.mark.parametrize(
    ("repo", "access", "api"),
    [
        ("git@github.com:a/b.git", {}, "https://api.github.com/repos/a/b"),
        ("https://x.ghe.com/a/b", {}, "https://api.x.ghe.com/repos/a/b"),
        ("ssh://git@h.test:2222/a/b", {"forge": "github"}, "https://h.test/api/v3/repos/a/b"),
        ("https://gitlab.com/a/b/c.git", {}, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        ("https://h.test/git/a/b", {"forge": "gitea"}, "https://h.test/git/api/v1/repos/a/b"),
        (
            "https://h.test/lab/a/b.git",
            {"forge_url": "https://h.test/lab/api/v4/"},
            "https://h.test/lab/api/v4/projects/a%2Fb",
        ),
    ],
)
def test_the_api_follows_from_the_address_with_no_request(repo, access, api):
    assert connect(endpoints(repo, None, GitAccess(**access))[0]).http.address == api


def test_a_redirect_of_the_api_is_not_followed(serve):
    forge, elsewhere = serve(FakeGitLab), serve(FakeGitLab)
    forge.fail_next(301, {"Location": elsewhere.api_url})
    with pytest.raises(UnreachableError, match="has moved"):
        comment(forge, "plan")
    assert elsewhere.requests == []


def test_a_github_app_mints_its_token_and_renews_it(serve, publisher, tmp_path, monkeypatch):
    forge, key = serve(FakeGitHub), rsa.generate_private_key(65537, 2048)
    forge.app_key = key.public_key()
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (tmp_path / "app.pem").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    app = {"github_app_id": "7", "github_app_key_file": tmp_path / "app.pem"}
    running = publisher(forge.repository, access=app, branch="main")
    assert running.publish(JUDGED, NOW).warnings == ()
    assert len(forge.passwords()) == len(forge.statuses) == 1

    monkeypatch.setattr("gitops.sources.git.github_app._REUSE_SECONDS", 0)
    assert running.publish(JUDGED, NOW).action == "unchanged"
    assert len(forge.passwords()) == 2
    with pytest.raises(UnreachableError, match=r"GitHub App 8 got no token.*HTTP 401"):
        publisher(forge.repository, access={**app, "github_app_id": "8"}).publish(JUDGED, NOW)
