"""Lists from a real API server."""

from dataclasses import replace

import pytest

from gitops.errors import UnreachableError
from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.snapshot import Outcome, UnreadError
from gitops.sources.cluster import ClusterSource, live
from gitops.sources.cluster.api import ApiClient
from tests.support.api_server import write_kubeconfig
from tests.support.objects import config_map, make, names, node

pytestmark = pytest.mark.lab


@pytest.fixture
def client(control_plane):
    return ApiClient.connect(control_plane.kubeconfig)


def test_pages_are_joined_typed_and_trimmed(control_plane, client, monkeypatch):
    monkeypatch.setattr(live, "PAGE_SIZE", 2)
    for name in "abcde":
        control_plane.api.create(node(name))
    listing = live.list_need(client, Need(kinds.NODE, fields=("metadata.name",)))
    assert listing.objects == [node(name) for name in "abcde"]
    assert listing.coverage.outcome is Outcome.LISTED
    assert listing.resource_version.isdecimal()


def test_namespace_and_selectors_go_to_the_server(control_plane, client):
    for name in "abc":
        labels = {"ours": "yes"} if name < "c" else {}
        control_plane.api.create(config_map(name, "default", metadata={"labels": labels}))
    need = Need(kinds.CONFIG_MAP, "default", "ours", "metadata.name!=a")
    assert names(live.list_need(client, need).objects) == ["b"]
    assert live.list_need(client, replace(need, namespace="no/such?")).objects == []


@pytest.mark.parametrize(
    "kind",
    [
        Kind("absent.example", "v1", "Widget", "widgets", True),
        Kind("apps", "v1", "Widget", "deployments", True),
    ],
)
def test_an_api_that_is_not_served_proves_absence(client, kind):
    snapshot = live.read_cluster(client, [Need(kind)])
    assert not snapshot.serves(kind)
    assert snapshot.get(kind, "a", "default") is None


def test_another_version_is_read_where_ours_is_not_served(control_plane, client):
    control_plane.api.create(make("coordination.k8s.io/v1", "Lease", "a", "default"))
    listing = live.list_need(client, Need(replace(kinds.LEASE, version="v1alpha9"), "default"))
    assert [obj["apiVersion"] for obj in listing.objects] == ["coordination.k8s.io/v1"]


def test_discovery_corrects_a_guessed_plural_and_scope(control_plane, client):
    control_plane.api.create(make("scheduling.k8s.io/v1", "PriorityClass", "gpu", value=1))
    guess = Kind("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasss", True)
    listing = live.list_need(client, Need(guess, "default"))
    assert listing.path == "/apis/scheduling.k8s.io/v1/priorityclasses"
    assert "gpu" in names(listing.objects)


def test_a_forbidden_list_is_unread_and_only_reads_are_sent(control_plane):
    control_plane.api.create(make("v1", "ServiceAccount", "nobody", "default"))
    source = ClusterSource(control_plane.account_kubeconfig("default", "nobody"))
    with pytest.raises(UnreadError, match="nodes could not be read: forbidden"):
        source.read([Need(kinds.NODE)]).get(kinds.NODE, "a")
    assert {event["verb"] for event in control_plane.audit()} <= {"get", "list"}


def test_a_refused_token_is_out_of_reach_until_its_file_is_rotated(control_plane, tmp_path):
    control_plane.api.create(make("v1", "ServiceAccount", "reader", "default"))
    (tmp_path / "token").write_text("hunter2\n")
    control_plane.write_kubeconfig(tmp_path / "config", {"tokenFile": "token"})
    client = ApiClient.connect(tmp_path / "config")
    with pytest.raises(UnreachableError, match="refused the credentials") as raised:
        live.read_cluster(client, [])
    assert "hunter2" not in str(raised.value)
    (tmp_path / "token").write_text(control_plane.token("default", "reader") + "\n")
    assert "v1" in client.get("/api")["versions"]


def test_a_certificate_that_is_not_trusted_is_out_of_reach(control_plane, tmp_path):
    client = ApiClient.connect(write_kubeconfig(tmp_path / "config", control_plane.url))
    with pytest.raises(UnreachableError, match=r"TLS failed.*certificate verify failed"):
        client.get("/version")
