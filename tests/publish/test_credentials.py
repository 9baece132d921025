import os
import shutil

import pytest

from gitops.errors import BadInputError, UnreachableError
from gitops.sources.git.access import GitAccess
from gitops.sources.git.credentials import endpoints
from gitops.sources.git.repositories import TrackedBranch
from gitops.sources.git.urls import parse_url
from tests.lab.certificates import self_signed
from tests.publish.verdicts import BRANCH, NOW, verdict
from tests.support.cli import run
from tests.support.forges import FakeGitHub
from tests.support.git_hosts import GitHost, Proxy

SECRET = "s3cret-0123456789-0123456789"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (f"https://me:{SECRET}@Host.test:8443/a/b.git", "https://host.test:8443/a/b.git"),
        (f"https://{SECRET}@host.test/a/b", "https://host.test/a/b"),
        (f" https://me:x@{SECRET}@host.test/a/b\n", "https://host.test/a/b"),
        (f"ssh://git:{SECRET}@host.test/a/b", "ssh://git@host.test/a/b"),
        ("git@host.test:a/b.git", "git@host.test:a/b.git"),
    ],
)
def test_an_address_is_shown_without_credentials(typed, shown):
    url = parse_url(typed, "--repo")
    assert str(url) == shown
    assert SECRET not in repr(url)


@pytest.mark.parametrize(
    "typed",
    [
        f"https://me:a/{SECRET}@host.test/a/b",
        f"https://me:1#{SECRET}@host.test/a/b",
        f"https://host.test/a/b?private_token={SECRET}",
        f"htps://me:{SECRET}@host.test/a/b",
        f"https:/me:{SECRET}@host.test/a/b",
        f"me:{SECRET}@host.test/a/b",
        "ext::command",
        "-option:a/b",
        "",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(BadInputError, match="--repo: is not the address") as refusal:
        parse_url(typed, "--repo")
    assert SECRET not in str(refusal.value)


A, B = "https://a.test/o/r", "https://b.test/o/r"


@pytest.mark.parametrize(
    ("variables", "repo", "status_repo", "tokens"),
    [
        ("GPU_GITOPS_TOKEN=t", A, f"{A}2", ["t", "t"]),
        ("GPU_GITOPS_TOKEN=t", A, B, ["t", None]),
        ("GPU_GITOPS_TOKEN=t", A, "http://a.test/o/r", ["t", None]),
        ("GPU_GITOPS_TOKEN=t", "/local", B, [None, "t"]),
        ("GPU_GITOPS_TOKEN=t GPU_GITOPS_STATUS_TOKEN=s", A, None, ["t", "s"]),
        ("GITHUB_TOKEN=t", A, "https://github.com/o/r", [None, "t"]),
        ("GITHUB_TOKEN=t", "http://github.com/o/r", "https://github.com.b.test/o/r", [None, None]),
        ("GITHUB_TOKEN=t GITHUB_SERVER_URL=https://a.test", A, "git@github.com:o/r", ["t", None]),
        ("GH_ENTERPRISE_TOKEN=t GH_HOST=b.test", A, B, [None, "t"]),
        ("GITLAB_TOKEN=t", "git@gitlab.com:o/r", B, ["t", None]),
        ("GITEA_TOKEN=t", "http://127.0.0.1:3000/o/r", B, ["t", None]),
        ("GITEA_TOKEN=t", A, None, [None, None]),
        ("GITEA_TOKEN=t GITEA_SERVER_URL=https://b.test/", "http://localhost/o/r", B, [None, "t"]),
        ("", "https://me:t@a.test/o/r", A, ["t", "t"]),
    ],
)
def test_a_token_goes_only_to_its_host(monkeypatch, variables, repo, status_repo, tokens):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    found = endpoints(repo, status_repo, GitAccess())
    assert [endpoint.token and endpoint.token() for endpoint in found] == tokens


def test_a_token_in_the_url_reaches_no_argument_file_or_commit(
    origin, publisher, tmp_path, monkeypatch
):
    spy = tmp_path / "bin" / "git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nexec {shutil.which("git")} "$@"')
    spy.chmod(0o755)
    (tmp_path / "config").write_text(f"[credential]\nhelper = store --file {tmp_path}/stored\n")
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    with GitHost(tmp_path) as host:
        url = f"{host.url}/team/fleet.git"
        publisher(url.replace("://", f"://me:{host.token}@")).publish(verdict(), NOW)

    assert f"push --porcelain {url}" in (tmp_path / "arguments").read_text()
    assert host.token not in (tmp_path / "arguments").read_text() + origin.git("log", "-p", BRANCH)
    assert not (tmp_path / "stored").exists()


def test_an_expired_token_is_named_and_its_successor_is_read(serve, publisher, tmp_path):
    host, token_file = serve(GitHost), tmp_path / "token"
    token_file.write_text(SECRET)
    running = publisher(f"{host.url}/team/fleet.git", access={"token_file": token_file})
    with pytest.raises(UnreachableError, match="token has expired") as failure:
        running.publish(verdict(), NOW)
    assert SECRET not in str(failure.value)

    token_file.write_text(f"\ufeff{host.token}\r\n")
    assert running.publish(verdict(), NOW).action == "committed"


def test_a_token_does_not_follow_a_redirect_to_another_host(serve, repositories):
    first, second = serve(GitHost), serve(GitHost)
    first.redirect_to = second.url
    with pytest.raises(UnreachableError):
        TrackedBranch(repositories(f"{first.url}/team/fleet.git").tracked).poll()
    assert second.requests
    assert second.passwords() == set()


def test_a_private_authority_and_a_proxy_serve_git_and_the_forge(serve, publisher, tmp_path):
    certificate, key = self_signed(tmp_path)
    forge, judged = serve(FakeGitHub, tls=(certificate, key)), verdict(revision="a" * 40)
    with pytest.raises(UnreachableError, match="--ca-file"):
        publisher(forge.repository).publish(judged, NOW)

    with Proxy() as proxy:
        access = {"ca_file": certificate, "proxy": proxy.url, "forge": "github"}
        assert publisher(forge.repository, access=access).publish(judged, NOW).warnings == ()
    # The fake closes each connection, so each request has its own tunnel.
    assert len(proxy.requests) == len(forge.requests)
    assert len(forge.statuses) == 1


@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_proxys_password_is_not_repeated(scheme):
    proxy = {"GPU_GITOPS_PROXY": f"{scheme}me:{SECRET}@127.0.0.1:port"}
    outcome = run("status --repo http://127.0.0.1:1/a/b", env=proxy)
    assert (outcome.code, "127.0.0.1:port" in outcome.stderr) == (3, True)
    assert SECRET not in outcome.stderr


def test_a_missing_token_names_the_variable_to_set(origin, tmp_path):
    with GitHost(tmp_path) as host:
        outcome = run("status --repo", f"{host.url}/team/fleet.git")
    assert outcome.code == 3
    assert "set GPU_GITOPS_TOKEN" in outcome.stderr


def test_a_secret_typed_in_place_of_its_file_is_not_repeated(tmp_path):
    outcome = run(f"status --token-file {SECRET} --ca-file absent --repo", tmp_path)
    assert outcome.code == 2
    assert ["--token-file" in outcome.stderr, "--ca-file" in outcome.stderr] == [True, True]
    assert SECRET not in outcome.stderr
