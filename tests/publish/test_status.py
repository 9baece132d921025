import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from junitparser import JUnitXml

from gitops.contracts.verdict import Excuse, Verdict
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.publish import documents
from gitops.publish.fingerprints import fingerprint
from gitops.workflows import waiting
from gitops.workflows.check import load_desired
from tests.publish.verdicts import BRANCH, check, drift, node, verdict
from tests.support.cli import run
from tests.support.git import Origin

FOREVER, PAST = datetime(2999, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, tzinfo=UTC)
MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: a}\n"


def stored(*broken, **fields):
    published = documents.for_publishing(verdict(*broken, **{"valid_until": FOREVER, **fields}))
    return documents.files(published)


def reasons(outcome):
    return [[each["reason"] for each in cluster["checks"]] for cluster in outcome.json["clusters"]]


def test_the_fleet_has_a_row_a_cluster_in_every_format(origin):
    origin.commit(stored(cluster="east", revision="5f1c0a8e9b"), "status/east")
    origin.commit(stored(check("CountMismatch", message="7 | 8 @all")), BRANCH)
    origin.commit(stored(cluster="west", drift=[drift()]), "status/west")
    origin.commit({"index.html": ""}, "status/page-redesign")

    outcome = run("status --repo", origin.url)
    assert (outcome.code, outcome.stderr) == (1, "")
    assert outcome.stdout.splitlines() == [
        "CLUSTER  STATE     NODES  DRIFT  REVISION  OBSERVED",
        "east     Ready     2/2    0      5f1c0a8e  2027-01-31T12:00:00Z",
        "lab      NotReady  1/2    0      -         2027-01-31T12:00:00Z",
        "west     Ready     2/2    1      -         2027-01-31T12:00:00Z",
        "",
        "lab: CountMismatch on gpu-0: 7 | 8 @all",
        "west: drift in DeviceConfig gpu",
        "",
        "3 clusters: 1 NotReady, 2 Ready, 1 with drift",
    ]
    assert r"gpu-0: 7 \| 8 `@all` |" in run("status -o markdown --repo", origin.url).stdout
    [suite] = JUnitXml.fromstring(run("status -o junit --repo", origin.url).stdout.encode())
    assert {case.name: case.is_passed for case in suite} == {
        "east": True,
        "lab": False,
        "west": False,
    }
    assert run("status -o json --repo", origin.url).json["state"] == "NotReady"
    assert [run(f"status {name} --repo", origin.url).code for name in ("east", "west")] == [0, 1]


def test_what_cannot_be_trusted_is_unknown_down_to_its_nodes(origin):
    good = stored(cluster="newer")["status/newer/verdict.json"]
    files = {
        **stored(cluster="expired", valid_until=PAST),
        **stored(cluster="record", valid_until=None),
        "status/newer/verdict.json": good.replace("gpu-gitops/v1", "gpu-gitops/v2"),
        "status/copied/verdict.json": good,
        "status/cut/verdict.json": good[:200],
        "status/deep/verdict.json": "[" * 100_000,
        "status/gone/README.md": "",
    }
    origin.commit(files, "verdicts")
    outcome = run("status -o json --status-branch verdicts --repo", origin.url)
    unreadable = ["VerdictUnreadable"]
    assert outcome.code == 1
    assert reasons(outcome) == [
        *[unreadable] * 3,
        ["VerdictExpired"],
        *[unreadable] * 2,
        ["VerdictNotLive"],
    ]
    assert '"state": "Ready"' not in outcome.stdout
    assert "has the format gpu-gitops/v2" in outcome.stdout


@pytest.mark.parametrize("edits", [1, 2], ids=["the top state", "the node's too"])
def test_a_ready_that_its_own_parts_contradict_is_unknown(origin, edits):
    [(path, text), _] = stored(check("CountMismatch")).items()
    origin.commit({path: text.replace('"NotReady"', '"Ready"', edits)}, BRANCH)
    outcome = run("status -o json --repo", origin.url)
    assert (outcome.code, reasons(outcome)) == (1, [["VerdictUnreadable"]])
    assert "contradicts itself" in outcome.stdout


def test_a_ready_over_an_excused_node_is_trusted_and_not_over_a_failing_check(origin):
    excused = node("a", check("CountMismatch")).model_copy(update={"excused": Excuse(reason="X")})
    origin.commit(stored(nodes=[excused], state="Ready"), BRANCH)
    assert run("status --repo", origin.url).code == 0
    origin.commit(stored(checks=[check("OperatorFailed")], state="Ready"), BRANCH)
    assert run("status --repo", origin.url).code == 1


def test_nothing_is_fine_by_being_absent(origin):
    empty = run("status --repo", origin.url)
    assert (empty.code, "has no verdict" in empty.stderr) == (1, True)
    assert "<error" in run("status -o junit --repo", origin.url).stdout
    origin.commit(stored(), BRANCH)
    misspelt = run("status lab labb -o json --repo", origin.url)
    assert (misspelt.code, reasons(misspelt)) == (1, [[], ["NoVerdict"]])
    assert "did you mean lab?" in misspelt.stdout


def test_a_repository_that_is_not_there_exits_3(tmp_path):
    assert run("status --wait 1h --repo", tmp_path / "absent").code == 3


def digest_of(origin, **how):
    return load_desired([origin.clone / "gpu"], **how).digest


def test_a_revision_is_fine_once_a_verdict_has_its_digest(origin, tmp_path):
    verdicts = Origin(tmp_path, name="verdicts")
    origin.commit({"gpu/a.yaml": MANIFEST % "a"})
    verdicts.commit(stored(manifest_digest=digest_of(origin)), BRANCH)
    alike = origin.commit({"README.md": "Other words"})
    changed = origin.commit({"gpu/a.yaml": MANIFEST % "b"})
    broken = origin.commit({"gpu/a.yaml": "a: ["})

    def at(revision):
        line = f"status lab -o json --revision {revision} --status-repo"
        return run(line, verdicts.url, "--repo", origin.url)

    assert at(alike).code == 0
    assert (at(changed).code, reasons(at(changed))) == (1, [["RevisionNotJudged"]])
    assert (at(broken).code, "error: gpu/a.yaml" in at(broken).stderr) == (2, True)


def test_a_revision_is_built_as_the_reconciler_built_it(origin):
    namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: openshift-amd-gpu}\n"
    revision = origin.commit({"gpu/a.yaml": MANIFEST % "a", "gpu/b.yaml": namespace})
    cut = digest_of(origin, gpu_only=True)
    for gpu_only, code in ((True, 0), (False, 1)):
        origin.commit(stored(manifest_digest=cut, gpu_only=gpu_only), BRANCH)
        assert run(f"status --revision {revision} --repo", origin.url).code == code


def test_a_revision_is_built_with_the_load_restrictor_of_the_verdict_or_the_option(origin):
    files = {"a.yaml": MANIFEST % "a", "gpu/kustomization.yaml": "resources: [../a.yaml]"}
    line = f"status --revision {origin.commit(files)} --repo"
    digest = digest_of(origin, load_restrictor=LoadRestrictor.NONE)
    origin.commit(stored(manifest_digest=digest), BRANCH)
    assert run(line, origin.url).code == 2
    assert run(line, origin.url, "--load-restrictor=none").code == 0
    origin.commit(stored(manifest_digest=digest, load_restrictor="none"), BRANCH)
    assert run(line, origin.url).code == 0


def test_waiting_outlasts_an_absent_verdict_an_outage_and_a_failure(origin, monkeypatch):
    revision = origin.commit({"gpu/a.yaml": MANIFEST % "a"})
    digest, aside = digest_of(origin), origin.path.with_name("aside")
    steps = iter(
        [
            lambda: origin.path.rename(aside),
            lambda: aside.rename(origin.path),
            lambda: origin.commit(stored(check("CountMismatch"), manifest_digest=digest), BRANCH),
            lambda: origin.commit(stored(manifest_digest=digest), BRANCH),
        ]
    )
    monkeypatch.setattr(waiting, "sleep", lambda _: next(steps)())
    outcome = run(f"status lab --revision {revision} --wait 30m --repo", origin.url)
    assert (outcome.code, list(steps)) == (0, [])
    assert "Waiting for lab: CountMismatch" in outcome.stderr


def test_waiting_ends_with_the_last_finding(origin):
    origin.commit(stored(drift=[drift()]), BRANCH)
    assert run("status --wait 200ms --repo", origin.url).code == 1


@pytest.mark.parametrize("later_keys", [{}, {"addedLater": {"a": 1}}])
def test_a_stored_v1_status_branch_keeps_opening(origin, publisher, later_keys):
    """Never edit the stored file: users' repositories hold its like."""
    path = "status/amd-vf/verdict.json"
    document = json.loads((Path(__file__).parent / "stored_v1" / path).read_text())
    origin.commit({path: json.dumps(document | later_keys)}, "status/amd-vf")
    [read] = run("status -o json --repo", origin.url).json["clusters"]
    assert {key: read[key] for key in document} == document

    same = Verdict.model_validate(document)
    shortly_before_expiry = FOREVER - timedelta(hours=7)
    running = publisher(origin.url)
    assert running.publish(same, shortly_before_expiry).subject.endswith("(page restored)")
    assert running.publish(same, shortly_before_expiry).action == "unchanged"
    # Closed pull requests carry this value.
    assert fingerprint(same) == "dd32c0de0b574b1814cf952f3af7e0c4"
