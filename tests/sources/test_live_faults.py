"""An API server that is busy, broken, silent, or no API server at all."""

import pytest

from gitops.errors import UnreachableError
from gitops.kube import kinds
from gitops.kube.needs import Need
from gitops.kube.snapshot import Outcome
from gitops.sources.cluster import api, live
from gitops.sources.cluster.api import ApiClient
from tests.support.api_server import STALL, ScriptedServer, write_kubeconfig
from tests.support.objects import listing, names, node

NODES = "/api/v1/nodes"
NEEDS = [Need(kinds.NODE)]
AT_ONCE = ("Retry-After", "0")


def page(name, token=""):
    return 200, listing(node(name), metadata={"continue": token})


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def client(server, tmp_path):
    return ApiClient.connect(write_kubeconfig(tmp_path / "config", server.url))


def test_an_expired_page_starts_the_list_over(server, client):
    expired = 410, {"metadata": {"continue": "inconsistent"}}
    server.answers[NODES] = [page("gone", "t1"), expired, page("a", "t2"), page("b")]
    assert names(live.read_cluster(client, NEEDS).all(kinds.NODE)) == ["a", "b"]
    assert [r.partition("continue=")[2] for r in server.requests[1:]] == ["", "t1", "", "t2"]


def test_a_busy_server_is_asked_again(server, client):
    server.answers[NODES] = [(429, "", AT_ONCE), (503, "", AT_ONCE), page("a")]
    assert names(live.read_cluster(client, NEEDS).all(kinds.NODE)) == ["a"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, {"message": "conversion webhook\nfailed"}), "HTTP 500: conversion webhook failed"),
        ((429, "", AT_ONCE), "HTTP 429: Too Many Requests"),
        ((302, "", ("Location", "/version")), "HTTP 302: Found"),
        ((200, {"kind": "Status"}), "the answer is not a list"),
    ],
)
def test_a_list_that_fails_half_way_is_unread_and_keeps_nothing(server, client, answer, cause):
    server.answers[NODES] = [page("a", "t"), answer]
    server.answers["/api/v1/pods"] = [(200, listing())]
    snapshot = live.read_cluster(client, [*NEEDS, Need(kinds.POD)])
    outcomes = [(entry.outcome, entry.cause) for entry in snapshot.coverage]
    assert outcomes == [(Outcome.UNREAD, cause), (Outcome.LISTED, "")]
    assert snapshot.coverage[0].is_transient == (answer[0] in (429, 500))
    assert not snapshot.objects


def test_absence_is_not_assumed_where_discovery_fails(server, client):
    server.answers["/apis/amd.com"] = [(503, "")]
    assert live.list_need(client, Need(kinds.DEVICE_CONFIG)).coverage.outcome is Outcome.UNREAD


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (STALL, "did not answer in time"),
        ((404, "not found"), "HTTP 404"),
        ((502, "bad gateway"), "HTTP 502"),
        ((200, "<html>Log in</html>"), "not that of a Kubernetes API server"),
        ((200, "{", ("Content-Length", "99")), "the connection failed"),
    ],
)
def test_a_server_that_is_of_no_use_is_out_of_reach(server, client, monkeypatch, answer, cause):
    if answer is STALL:
        monkeypatch.setattr(api, "CONNECT_TIMEOUT", 0.2)
    server.answers["/version"] = [answer]
    with pytest.raises(UnreachableError, match=f"{server.url} is out of reach: .*{cause}"):
        live.read_cluster(client, NEEDS)


def test_the_proxy_of_the_kubeconfig_carries_the_requests(server, tmp_path):
    with ScriptedServer() as proxy:
        config = write_kubeconfig(tmp_path / "config", server.url, **{"proxy-url": proxy.url})
        ApiClient.connect(config).get("/version")
    assert (proxy.requests, server.requests) == ([f"{server.url}/version"], [])
