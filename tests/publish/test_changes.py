import difflib
import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitops.contracts.verdict import Excuse, Limit, Notice, State
from gitops.publish import documents, layout
from gitops.publish.fingerprints import fingerprint
from gitops.publish.messages import change_message
from gitops.sources.git.remote import branch_name
from tests.publish.verdicts import NOW, PATH, check, drift, node, verdict

LATER = NOW + timedelta(hours=1)
BAD = check("CountMismatch")
QUEUED = Notice(reason="UpdateQueued", message="a", nodes=["gpu-1"])
EXCUSED = node("gpu-0", BAD).model_copy(update={"excused": Excuse(reason="Maintenance")})


def mark(each):
    return fingerprint(documents.for_publishing(each))


def subject(old, new):
    stored = documents.Stored(documents.for_publishing(old))
    return change_message(stored, documents.for_publishing(new)).partition("\n")[0]


NO_CHANGE = {
    "times": (verdict(), verdict(observed_at=LATER, valid_until=LATER)),
    "revision": (verdict(revision="a"), verdict(revision="b")),
    "restart count": (verdict(BAD), verdict(check("CountMismatch", message="restarted 9 times"))),
    "next step": (verdict(BAD), verdict(check("CountMismatch", next="oc logs new-pod"))),
    "deadline": (verdict(BAD), verdict(check("CountMismatch", deadline=LATER))),
    "a Ready check": (verdict(), verdict(checks=[check()])),
    "order": (verdict(), verdict(nodes=[node("gpu-1"), node("gpu-0")])),
    "who drifted": (verdict(drift=[drift()]), verdict(drift=[drift(manager="oc", time=LATER)])),
    "ignored value": (verdict(ignored_drift=[drift("1")]), verdict(ignored_drift=[drift("2")])),
    "warning's words": (
        verdict(warnings=[QUEUED]),
        verdict(warnings=[QUEUED.model_copy(update={"message": "b"})]),
    ),
}
UNREAD = verdict(nodes=[], checks=[check("ClusterUnreachable", State.UNKNOWN)])
CHANGES = {
    "NotReady: gpu-0 ModuleNotLoaded": (verdict(BAD), verdict(check("ModuleNotLoaded"))),
    "Progressing -> NotReady: gpu-0 CountMismatch": (
        verdict(check("CountMismatch", State.PROGRESSING)),
        verdict(BAD),
    ),
    "Ready -> NotReady: 3 nodes CountMismatch": (
        verdict(),
        verdict(nodes=[node(f"gpu-{n}", BAD) for n in range(3)]),
    ),
    "Ready -> Unknown: ClusterUnreachable": (verdict(drift=[drift()]), UNREAD),
    "Unknown -> Ready: ClusterUnreachable cleared (+1 more)": (UNREAD, verdict()),
    "NotReady -> Ready: gpu-0 CountMismatch, excused (Maintenance)": (
        verdict(BAD),
        verdict(nodes=[EXCUSED, node("gpu-1")], state=State.READY),
    ),
    "Ready: gpu-1 no longer judged": (verdict(), verdict(nodes=[node("gpu-0")])),
    "Ready: gpu-1 added, Ready": (verdict(nodes=[node("gpu-0")]), verdict()),
    "Ready: drift: DeviceConfig/gpu Modified": (
        verdict(drift=[drift("6.2")]),
        verdict(drift=[drift("6.3")]),
    ),
    "Ready: drift cleared: DeviceConfig/gpu": (verdict(drift=[drift()]), verdict()),
    "Ready: warning UpdateQueued on gpu-1": (verdict(), verdict(warnings=[QUEUED])),
    "Ready: manifests changed in abc": (verdict(), verdict(manifest_digest="2", revision="abc")),
    "Ready: details changed": (verdict(), verdict(not_checked=[Limit(reason="DriftUnread")])),
}


@pytest.mark.parametrize("case", NO_CHANGE)
def test_what_is_no_change(case):
    old, new = NO_CHANGE[case]
    assert mark(old) == mark(new)


@pytest.mark.parametrize("expected", CHANGES)
def test_a_change_is_named_in_the_subject(expected):
    old, new = CHANGES[expected]
    assert mark(old) != mark(new)
    assert subject(old, new) == f"lab: {expected}"


@given(st.text(min_size=1), st.text())
def test_any_text_survives_storage_and_stays_out_of_the_commit_message(name, text):
    odd = verdict(cluster=name, nodes=[node(f"@all #1 {text}", check("X", message=text))])
    published = documents.for_publishing(odd)
    content = documents.files(published)[layout.verdict_path(name)].encode()
    assert documents.parse(content, layout.slug(name)).verdict == published
    message = change_message(documents.Stored(), published)
    assert not set(message) & set("@#\x1b[")
    assert len(message.partition("\n")[0]) <= 100


@given(st.text() | st.text("a.-/", max_size=5) | st.just("a.lock"))
def test_any_name_gives_a_branch_and_one_folder_of_its_own(name):
    slug = layout.slug(name)
    assert branch_name(layout.live_branch(name), "") == f"status/{slug}"
    assert "/" not in slug
    assert layout.slug(slug) == slug != layout.slug(f"{name}/")


def test_a_published_verdict_has_no_ready_checks_and_no_private_values():
    secret = drift("hunter2", path="spec.env[name=KEY].value")
    files = documents.files(
        documents.for_publishing(verdict(BAD, drift=[secret], ignored_drift=[secret]))
    )
    nodes = json.loads(files[PATH])["nodes"]
    assert [[each["reason"] for each in n["checks"]] for n in nodes] == [["CountMismatch"], []]
    assert "hunter2" not in "".join(files.values())


def test_2000_nodes_make_small_files_and_one_nodes_change_a_small_diff():
    nodes = [node(f"gpu-worker-{n:04}.rack-7.example.com") for n in range(2000)]
    before = documents.files(documents.for_publishing(verdict(nodes=nodes)))
    nodes[1000] = node(nodes[1000].name, BAD)
    after = documents.files(documents.for_publishing(verdict(nodes=nodes)))

    assert sum(map(len, after.values())) < 250_000
    lines = difflib.unified_diff(before[PATH].splitlines(), after[PATH].splitlines(), n=0)
    assert [line[0] for line in list(lines)[2:] if line[0] != "@"] == ["-", "+", "-", "+"]


def test_in_a_wide_outage_only_the_first_nodes_keep_the_words_of_folded_checks():
    folded = check("Blocked", check="Plugin", caused_by="Resource")
    published = documents.for_publishing(
        verdict(nodes=[node(f"{n:03}", BAD, folded) for n in range(101)])
    )
    assert published.nodes[0].checks == [BAD, folded]
    assert [bool(each.message) for each in published.nodes[100].checks] == [True, False]
