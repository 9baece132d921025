"""The watch cache against a real API server, through a proxy that can fail."""

import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.snapshot import UnreadError
from gitops.sources.backoff import backoff
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.watching import pauses
from gitops.sources.cluster.watching.cache import WatchCache
from gitops.sources.cluster.watching.watch import FailureKind
from tests.lab.api import new
from tests.lab.process import wait_for
from tests.reconciler.proxy import Proxy

pytestmark = pytest.mark.lab

NODES = Need(kinds.NODE, fields=("metadata.name", "metadata.labels"))
OCTOPUS = Kind("example.com", "v1", "Octopus", "octopuses", namespaced=False)
OCTOPUS_CRD = new(
    "CustomResourceDefinition",
    "octopi.example.com",
    spec={
        "group": "example.com",
        "scope": "Cluster",
        "names": {"kind": "Octopus", "plural": "octopi"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
)
READ = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}
ROLE = new("ClusterRole", "reader", rules=[READ])
BINDING = new(
    "ClusterRoleBinding",
    "reader",
    roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"},
    subjects=[{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}],
)


class Watched:
    def __init__(self, plane, proxy, folder):
        self.plane, self.api, self.proxy, self.faults = plane, plane.api, proxy, []
        for obj in (new("ServiceAccount", "reader", "default"), ROLE, BINDING, new("Node", "a")):
            self.api.create(obj)
        user = {"token": plane.token("default", "reader")}
        client = ApiClient.connect(plane.write_kubeconfig(folder / "kubeconfig", user, proxy.url))
        self.cache = WatchCache(client, 1, 600, lambda: None, lambda _, f: self.faults.append(f))

    def names(self, kind=kinds.NODE):
        """None while the kind is unread."""
        try:
            found = self.cache.snapshot(datetime.now(UTC)).all(kind)
        except UnreadError:
            return None
        return [obj["metadata"]["name"] for obj in found]

    def await_names(self, names, kind=kinds.NODE):
        wait_for(lambda: self.names(kind) == names, f"the cache to hold {names}")

    def follow_nodes(self):
        self.cache.follow([NODES])
        self.await_names(["a"])
        self.faults.clear()
        self.lists_at_first = self.requests("list")

    def requests(self, verb):
        return sum(
            e["verb"] == verb and e["stage"] == "RequestReceived" for e in self.plane.audit()
        )

    def await_more(self, verb, count):
        wanted = self.requests(verb) + count
        wait_for(lambda: self.requests(verb) >= wanted, f"{count} more of {verb}", interval=0.1)

    @property
    def relists(self):
        return self.requests("list") - self.lists_at_first


@pytest.fixture
def watched(control_plane, tmp_path):
    with Proxy(control_plane.url, control_plane.certificate, control_plane.key) as proxy:
        subject = Watched(control_plane, proxy, tmp_path)
        yield subject
        subject.cache.close()


def test_a_watch_that_ends_resumes_with_no_list_and_noise_is_no_change(watched):
    watched.follow_nodes()
    watched.cache.mark()
    watched.api.patch(new("Node", "a"), {"metadata": {"annotations": {"seen": "now"}}})
    watched.await_more("watch", 2)
    assert watched.cache.changed_at is None

    watched.cache.follow([NODES])
    watched.api.create(new("Node", "b"))
    watched.api.delete(new("Node", "a"))
    watched.await_names(["b"])
    assert watched.cache.changed_at is not None
    assert (watched.relists, watched.faults) == (0, [])


def test_a_stalled_watch_is_unread_until_it_has_replayed_what_it_missed(watched):
    watched.follow_nodes()
    watched.proxy.stall()
    watched.api.delete(new("Node", "a"))
    watched.await_names(None)
    assert "did not answer in time" in watched.cache.outage
    assert watched.cache.settles_at > time.monotonic()

    watched.proxy.restore()
    assert wait_for(lambda: [names] if (names := watched.names()) is not None else None, "it") == [
        []
    ]
    assert (watched.relists, watched.cache.outage) == (0, None)


def test_a_throttled_watch_is_unread_until_it_has_replayed_what_it_missed(watched):
    watched.follow_nodes()
    watched.proxy.throttle()
    wait_for(lambda: any("429" in fault.cause for fault in watched.faults), "the refusal")
    watched.api.create(new("Node", "b"))
    assert watched.names() is None
    watched.proxy.restore()
    watched.await_names(["a", "b"])
    assert watched.relists == 0


def test_after_a_suspension_a_watch_is_unread_until_it_has_answered_anew(watched, monkeypatch):
    watched.follow_nodes()
    an_hour_on = SimpleNamespace(monotonic=time.monotonic, time=lambda: time.time() + 3600)
    monkeypatch.setattr(pauses, "time", an_hour_on)
    assert watched.names() is None
    watched.await_names(["a"])
    assert watched.relists == 1


def test_an_expired_watch_lists_again(watched):
    watched.follow_nodes()
    watched.proxy.refuse()
    watched.await_names(None)
    for name in "bc":
        watched.api.create(new("Node", name))
    watched.plane.etcd.compact()
    watched.proxy.restore()
    watched.await_names(["a", "b", "c"])
    assert (watched.relists, watched.faults[-1].kind) == (1, FailureKind.EXPIRED)


def test_a_revoked_right_is_awaited_with_no_list(watched):
    watched.follow_nodes()
    watched.api.delete(BINDING)
    watched.await_names(None)
    watched.await_more("watch", 2)
    assert (watched.relists, watched.cache.outage) == (0, None)
    watched.api.create(BINDING)
    watched.await_names(["a"])


def test_a_crd_is_followed_as_it_arrives_and_leaves(watched):
    watched.cache.follow([Need(OCTOPUS)])
    watched.await_names([], OCTOPUS)
    watched.await_more("get", 4)
    assert watched.requests("list") == 0

    watched.api.create(OCTOPUS_CRD)
    octopus = {"apiVersion": "example.com/v1", "kind": "Octopus", "metadata": {"name": "paul"}}
    wait_for(lambda: watched.api.serves(octopus), "the CRD")
    watched.api.create(octopus)
    watched.await_names(["paul"], OCTOPUS)

    watched.api.delete(OCTOPUS_CRD)
    wait_for(lambda: not watched.cache.snapshot(datetime.now(UTC)).serves(OCTOPUS), "its removal")
    assert watched.names(OCTOPUS) == []


def test_a_kind_that_is_not_served_is_unread_during_a_fault_and_absent_after(watched):
    watched.cache.follow([Need(OCTOPUS)])
    watched.await_names([], OCTOPUS)
    watched.proxy.refuse()
    watched.await_names(None, OCTOPUS)
    watched.proxy.restore()
    watched.await_names([], OCTOPUS)
    assert not watched.cache.snapshot(datetime.now(UTC)).serves(OCTOPUS)


def test_pauses_grow_to_a_limit_and_vary():
    waits = [backoff(attempt, longest=15) for attempt in range(2000)]
    assert waits[0] <= 0.25 < waits[2]
    assert 7.5 <= min(waits[10:]) < max(waits[10:]) <= 15
