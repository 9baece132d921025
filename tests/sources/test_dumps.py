"""kubectl's output and folders of it: what they hold, what they prove absent, and their time."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml

from gitops.errors import BadInputError
from gitops.kube import kinds
from gitops.kube.needs import Need
from gitops.kube.snapshot import Coverage, Outcome, Snapshot, UnreadError
from gitops.kube.yaml.writer import write_yaml
from gitops.sources.dumps import recorded
from gitops.sources.dumps.reader import read_dump
from tests.support.objects import listing, make, names, node, pod, write_tree

NEEDS = [Need(kinds.NODE), Need(kinds.POD)]
THEN = datetime(2027, 1, 2, tzinfo=UTC)


@pytest.fixture
def read(tmp_path):
    return lambda content, needs=NEEDS: read_dump(
        write_tree(tmp_path, {"dump": content}) / "dump", needs
    )


@pytest.mark.parametrize(
    "content",
    [
        listing(node("n"), pod("p")),
        json.dumps(listing(node("n"), pod("p"))).encode("utf-16"),
        json.dumps(node("n")) + json.dumps(listing(pod("p"))),
        yaml.safe_dump_all([pod("p"), listing({"metadata": {"name": "n"}}, kind="NodeList")]),
    ],
)
def test_every_form_gives_the_same_snapshot(read, content):
    assert list(read(content).objects) == [node("n"), pod("p")]


def test_a_kind_is_collected_only_where_the_dump_holds_one(read):
    snapshot = read(listing(pod("p", "gpu")))
    assert snapshot.get(kinds.POD, "other", "gpu") is None
    for kind, namespace in ((kinds.POD, "elsewhere"), (kinds.POD, ""), (kinds.NODE, "")):
        with pytest.raises(UnreadError, match="not collected"):
            snapshot.all(kind, namespace)


def test_an_empty_typed_list_proves_absence_and_an_untyped_one_nothing(read):
    assert read(listing(kind="PodList")).all(kinds.POD, "gpu") == []
    assert read(listing()).coverage == ()
    mixed = read(yaml.safe_dump_all([listing(kind="PodList"), pod("p", "gpu")]))
    assert mixed.coverage == (Coverage("", "Pod", "gpu"),)


def test_one_page_of_a_list_proves_no_absence(read):
    snapshot = read(listing(node("n"), metadata={"continue": "more"}))
    assert (names(snapshot.objects), snapshot.coverage) == (["n"], ())


def test_only_what_is_needed_is_kept_and_claimed(read):
    ours = pod("ours", metadata={"labels": {"app": "x"}}, spec={})
    others = [pod("unlabelled"), pod("p", "elsewhere"), make("v1", "Secret", "s", "gpu")]
    need = Need(kinds.POD, "gpu", "app=x", fields=("metadata",))
    snapshot = read(listing(ours, *others), [need])
    assert list(snapshot.objects) == [need.trim(ours)]
    assert snapshot.coverage == (Coverage.of(need),)


def test_an_id_that_a_program_left_bare_stays_text(read):
    snapshot = read("apiVersion: v1\nkind: Node\nmetadata: {name: n, labels: {a: 74e1, b: on}}")
    assert snapshot.get(kinds.NODE, "n")["metadata"]["labels"] == {"a": "74e1", "b": "on"}


def test_of_two_copies_the_later_counts(tmp_path):
    copies = [node("n", metadata={"resourceVersion": version}) for version in ("9", "10", "8")]
    write_tree(tmp_path, {f"{n}.yaml": copy for n, copy in enumerate([*copies, node("n")])})
    assert list(read_dump(tmp_path, NEEDS).objects) == [copies[1]]


def test_the_time_is_the_newest_that_has_passed(read):
    future = {"deletionTimestamp": "2030-01-01T00:00:00Z", "creationTimestamp": "2020-01-01"}
    beat = {
        "conditions": [{"lastHeartbeatTime": "2027-01-02T01:00:00+01:00"}],
        "expiry": "2031-01-01",
    }
    needs = [Need(kinds.NODE, fields=("metadata.name",))]
    assert read(listing(pod("p", metadata=future), node("n", status=beat)), needs).time == THEN


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "holds no Kubernetes objects"),
        ("NAME STATUS\nn Ready", "holds no Kubernetes objects"),
        ({"apiVersion": "v1", "items": [node("n")]}, "dump:1: a list with no kind"),
        (listing({"kind": "Node"}), "an object with no apiVersion"),
        (json.dumps(listing(node("n")))[:-9], "not valid YAML"),
        ({"apiVersion": "gpu-gitops/v1", "kind": "Dump", "items": []}, "was cut short"),
        ({"apiVersion": "gpu-gitops/v2", "kind": "Dump", "items": []}, "upgrade gpu-gitops"),
    ],
)
def test_what_is_no_whole_dump_is_refused(read, content, said):
    with pytest.raises(BadInputError, match=said):
        read(content)


FIRST_FORMAT = """\
apiVersion: gpu-gitops/v1
kind: Dump
cluster: prod
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: a
coverage:
- kind: Node
  outcome: listed
- kind: Pod
  namespace: gpu
  selector: app
  outcome: unread
  cause: forbidden
- group: amd.com
  kind: DeviceConfig
  outcome: notServed
trimmed:
- kind: Node
collectedAt: "2027-01-02T00:00:00Z"
"""
TRIMMED = Need(kinds.NODE, fields=("metadata.name",))
RECORDED_NEEDS = [TRIMMED, Need(kinds.POD, "gpu", "app"), Need(kinds.DEVICE_CONFIG)]
RECORDED_COVERAGE = (
    Coverage("", "Node"),
    Coverage("", "Pod", "gpu", "app", Outcome.UNREAD, "forbidden"),
    Coverage("amd.com", "DeviceConfig", outcome=Outcome.NOT_SERVED),
)


def test_our_own_format_is_frozen_and_has_room_to_grow(read):
    snapshot = Snapshot([node("a")], RECORDED_COVERAGE, THEN)
    written = recorded.write(snapshot, snapshot.objects, RECORDED_NEEDS, "prod")
    assert write_yaml(written) == FIRST_FORMAT
    back = read(FIRST_FORMAT + "addedLater: 1\n", RECORDED_NEEDS)
    assert (list(back.objects), back.coverage, back.time) == ([node("a")], RECORDED_COVERAGE, THEN)


def test_a_trimmed_object_is_not_compared_with_a_manifest_that_came_later(read):
    snapshot = read(FIRST_FORMAT, [replace(TRIMMED, whole=frozenset("a"))])
    with pytest.raises(UnreadError, match="collected for other manifests"):
        snapshot.get(kinds.NODE, "a")
