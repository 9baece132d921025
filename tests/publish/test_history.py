import json
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.contracts.reasons.publishing import CLUSTER_UNREACHABLE
from gitops.contracts.verdict import Excuse
from gitops.kube.units import format_time
from gitops.publish import documents, timelines
from gitops.publish.updates import updates
from gitops.sources.git import edits
from gitops.sources.git.edits import Edit
from gitops.workflows.status import current
from tests.support.cli import run
from tests.support.status_branches import FAULTS, commit_all, inventory, node, verdict

HOUR = timedelta(hours=1)
START = datetime.now(UTC).replace(microsecond=0) - 1000 * HOUR
SHORT, DOWN, UPDATING, _ = FAULTS
PATH = "status/prod/verdict.json"
UNREACHABLE = CLUSTER_UNREACHABLE.check("Cluster")


def at(hours, *faults, **fields):
    """A verdict on the nodes a, b and so on, each with its fault or None."""
    return verdict(START + hours * HOUR, *map(node, "abc", faults), **fields)


def content(each):
    return documents.files(each)[PATH].encode()


def read(*commits, until):
    """A commit is a verdict, or an hour and the file's bytes."""
    pairs = [(0, content(c)) if not isinstance(c, tuple) else c for c in commits]
    made = [Edit(str(n), int((START + h * HOUR).timestamp()), "") for n, (h, _) in enumerate(pairs)]
    found = updates((file for _, file in pairs), "prod")
    return timelines.history("prod", list(zip(made, found, strict=True)), START + until * HOUR)


def spells(timeline):
    return [((s.start - START) / HOUR, s.condition.reason or "Ready") for s in timeline.spans]


GONE_BAD = content(at(1, SHORT)).replace(b'"state": "NotReady",\n', b'"state": "Ready",\n')
CASES = {
    "a heartbeat opens no span": ([at(0, None), at(6, None)], [(0, "Ready")]),
    "a new reason opens one": (
        [at(0, SHORT), at(1, (*SHORT[:3], "other words")), at(2, DOWN)],
        [(0, "CountMismatch"), (2, "NodeNotReady")],
    ),
    "a fault within one second shows": (
        [at(0, None), at(1, SHORT), at(1, None)],
        [(0, "Ready"), (1, "CountMismatch"), (1, "Ready")],
    ),
    "a verdict expires": (
        [at(-30, None), at(0, None)],
        [(-30, "Ready"), (-18, "VerdictExpired"), (0, "Ready")],
    ),
    "the last one expires": ([at(-5, SHORT)], [(-5, "CountMismatch"), (7, "VerdictExpired")]),
    "the cluster cannot be read": (
        [at(0, None), at(1, checks=[UNREACHABLE]), at(2, None)],
        [(0, "Ready"), (1, "ClusterUnreachable"), (2, "Ready")],
    ),
    "the node leaves, and stays so through an outage": (
        [at(-40, None), verdict(START - 39 * HOUR, node("b")), at(1, checks=[UNREACHABLE])],
        [(-40, "Ready"), (-39, "NodeNotJudged")],
    ),
    "the file is damaged, and then deleted": (
        [at(0, None), (1, b"{"), (2, None), at(3, None)],
        [(0, "Ready"), (1, "VerdictUnreadable"), (2, "NoVerdict"), (3, "Ready")],
    ),
    "a hand makes the cluster Ready over its broken node": (
        [at(0, SHORT), (1, GONE_BAD)],
        [(0, "CountMismatch"), (1, "VerdictUnreadable")],
    ),
    "a record proves nothing": ([at(0, None, valid_until=None)], [(0, "VerdictNotLive")]),
    "a revert brings back an expired verdict": (
        [at(-20, None), at(-10, SHORT), at(-1, SHORT), at(-20, None)],
        [(-20, "Ready"), (-10, "CountMismatch"), (-1, "VerdictExpired")],
    ),
    "a clock is a year ahead for one commit": (
        [at(-2, None), at(9000, SHORT), at(2, None)],
        [(-2, "Ready"), (0, "CountMismatch"), (2, "Ready")],
    ),
    "an editor saves it as UTF-16": (
        [at(0, None), (1, content(at(1, SHORT)).decode().encode("utf-16")), at(2, None)],
        [(0, "Ready"), (1, "CountMismatch"), (2, "Ready")],
    ),
}


@pytest.mark.parametrize(("commits", "expected"), CASES.values(), ids=CASES)
def test_a_nodes_spans(commits, expected):
    assert spells(read(*commits, until=10).nodes[0]) == expected


_STEP = st.tuples(
    st.sampled_from([1, 2, 20]),
    st.none() | st.dictionaries(st.sampled_from("abc"), st.sampled_from([None, SHORT, UPDATING])),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(_STEP, min_size=1, max_size=8))
def test_at_any_time_the_history_says_what_status_would_have_said(steps):
    hour, commits = 0, []
    for pause, faults in steps:
        nodes = [node(*pair) for pair in (faults or {}).items()]
        file = b"[]" if faults is None else content(verdict(START + hour * HOUR, *nodes))
        commits.append((hour, file))
        hour += pause
    history = read(*commits, until=hour)
    for moment in (START + (whole + 0.5) * HOUR for whole in range(hour)):
        file = [file for h, file in commits if START + h * HOUR < moment][-1]
        then = current("prod", documents.parse(file, "prod"), moment)
        said = {each.name: each.state for each in then.nodes} | {"prod": then.state}
        for timeline in (history.cluster, *history.nodes):
            begun = [span.condition.state for span in timeline.spans if span.start < moment]
            assert (begun or ["Unknown"])[-1] == said.pop(timeline.name, "Unknown")
        assert not said


def test_a_version_is_held_to_the_last_one_known():
    history = read(
        at(0, None, None, inventory=inventory({"a": "7.0", "b": "7.0"})),
        at(1, UPDATING, None, inventory=inventory({"a": None, "b": "7.0"})),
        at(2, checks=[UNREACHABLE]),
        at(3, None, None, inventory=inventory({"a": "7.1", "b": "7.0"})),
        at(4, None, None, inventory=inventory({"a": "7.1", "b": "7.0"}, "6.1", openshift="4.20")),
        until=5,
    )
    a, b, own = (
        [((c.at - START) / HOUR, c.name, c.new) for c in timeline.changes]
        for timeline in (*history.nodes, history.cluster)
    )
    assert (a, b) == ([(3, "amdgpu", "7.1"), (4, "kernel", "6.1")], [(4, "kernel", "6.1")])
    assert own == [(4, "OpenShift", "4.20")]


def test_unknown_and_excused_time_count_against_the_share_of_ready():
    excused = node("a", SHORT).model_copy(update={"excused": Excuse(reason="Maintenance")})
    history = read(at(0, None), verdict(START + 18 * HOUR, excused, state="Ready"), until=24)
    assert history.nodes[0].spans[-1].condition == ("NotReady", "CountMismatch", "Maintenance", "")
    assert history.nodes[0].ready_share(history.end) == 0.5
    assert history.cluster.ready_share(history.end) == 0.75


def test_a_branch_of_the_first_release_reads_whole(origin):
    """That release's own judge and publisher wrote it. Never edit the stored file."""
    stream = (Path(__file__).parent / "stored_v1" / "branch.fast-export").read_bytes()
    subprocess.run(["git", "-C", origin.path, "fast-import", "--quiet"], input=stream, check=True)
    document = run("history test -o json --repo", origin.url).json
    assert (document["cluster"], document["nodes"][1]["name"]) == ("test", "gpu-1")
    spans = document["nodes"][1]["spans"]
    assert [(s["from"][8:13], s["state"], s["reason"], s["revision"]) for s in spans] == [
        ("01T00", "Ready", None, "a" * 40),
        ("01T08", "NotReady", "CountMismatch", "b" * 40),
        ("01T15", "Unknown", "ClusterUnreachable", "b" * 40),
        ("01T16", "Ready", None, "c" * 40),
        ("02T04", "Unknown", "VerdictExpired", None),
        ("03T00", "Ready", None, "c" * 40),
        ("03T12", "Unknown", "VerdictExpired", None),
    ]
    assert [s["to"] for s in spans] == [*(s["from"] for s in spans[1:]), None]
    assert "gpu-1 CountMismatch" in origin.git("show", "--format=%s", spans[1]["commit"])


def test_since_fetches_as_far_back_as_it_must_and_leaves_out_who_had_left(origin, monkeypatch):
    monkeypatch.setattr(edits, "_FIRST_DEPTH", 2)
    monkeypatch.setattr(edits, "_BATCH_BYTES", 2000)
    hours = range(10, 1000, 10)
    commit_all(
        origin.path, [at(0, None, None), *(at(h, SHORT if h < 955 else None) for h in hours)]
    )
    since = format_time(START + 945 * HOUR)
    [only] = run("history prod -o json --since", since, "--repo", origin.url).json["nodes"]
    assert [(span["from"], span["state"]) for span in only["spans"]] == [
        (since, "NotReady"),
        (format_time(START + 960 * HOUR), "Ready"),
    ]


def test_a_shared_branch_gives_each_cluster_its_own_commits(origin):
    other = at(991, DOWN, cluster="other")
    commit_all(origin.path, [at(990, None), other, at(992, SHORT)], "verdicts")
    origin.commit({"notes.txt": "No verdict"}, "verdicts")
    origin.commit({PATH: None, f"{PATH}/file": "A folder now"}, "verdicts")
    [only] = run("history prod -o json --status-branch verdicts --repo", origin.url).json["nodes"]
    assert [span["reason"] for span in only["spans"]] == [None, "CountMismatch", "NoVerdict"]


def test_a_file_above_the_limit_is_not_read(origin, monkeypatch):
    monkeypatch.setattr(documents, "VERDICT_BYTES", 5000)
    commit_all(origin.path, [at(990, None), at(991, None, paths=["x" * 5000]), at(992, None)])
    spans = run("history prod -o json --repo", origin.url).json["spans"]
    assert [span["reason"] for span in spans] == [None, "VerdictUnreadable", None]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("pord", "did you mean prod?"),
        ("prod --status-branch main", "give the --status-repo and --status-branch"),
        ("prod --node z", "--node: no verdict has the node z (it has a, b)"),
        ("prod --since 3weeks", "such as 30d"),
        ("prod --since 2999-01-01", "no age or past time"),
    ],
)
def test_a_mistake_is_named(origin, arguments, said):
    commit_all(origin.path, [at(990, None, None)])
    outcome = run(f"history {arguments} --repo", origin.url)
    assert (outcome.code, outcome.stdout) == (2, "") and said in outcome.stderr


def test_the_fleet_page_and_the_versions_come_from_git(origin):
    versions = inventory({"a": "7.0", "b": "7.1"}, in_git="7.1")
    commit_all(origin.path, [at(990, DOWN, None), at(995, None, None, inventory=versions)])
    listed = run("status --versions --repo", origin.url)
    assert listed.code == 0 and "* prod: amdgpu is 7.0 on a, and Git says 7.1" in listed.stdout
    [stored] = run("status --versions -o json --repo", origin.url).json["clusters"]
    assert stored["inventory"] == json.loads(versions.model_dump_json())
    page = run("status prod absent -o html --repo", origin.url)
    assert page.code == 1 and "NodeNotReady" in page.stdout and "NoVerdict" in page.stdout
