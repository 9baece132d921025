"""`check` on the smallest cluster that can be in every state: one operator being installed."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gitops.contracts.expectations import DEFAULT_DEADLINES, Step
from gitops.errors import UnreachableError
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.sources.cluster import ClusterSource
from gitops.workflows import check, waiting
from tests.support.api_server import ScriptedServer, write_kubeconfig
from tests.support.cli import run
from tests.support.objects import config_map, listing, make, write_tree

OLM = "operators.coreos.com/v1alpha1"
NOW = datetime(2027, 1, 2, tzinfo=UTC)
SUBSCRIPTION = make(OLM, "Subscription", "nfd", "openshift-nfd", spec={"name": "nfd"})
AVAILABLE = {"conditions": [{"type": "Available", "status": "True"}]}
PLATFORM = [
    make("config.openshift.io/v1", "ClusterOperator", name, status=AVAILABLE)
    for name in ("service-ca", "machine-config")
]
DOWN = UnreachableError("the cluster is rebooting")


def live(phase):
    status = {"phase": phase, "lastTransitionTime": NOW.isoformat()}
    return [
        *PLATFORM,
        SUBSCRIPTION | {"status": {"installedCSV": "nfd.v1"}},
        make(OLM, "ClusterServiceVersion", "nfd.v1", "openshift-nfd", status=status),
    ]


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path, {"prod/a.yaml": SUBSCRIPTION, "dump": listing(*live("Succeeded"))})


@pytest.fixture
def script(monkeypatch):
    """What successive reads of the cluster give. The last repeats."""
    steps = []

    def read(needs):
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        if step is DOWN:
            raise step
        if step.startswith(("HTTP", "forbidden")):
            unread = (Coverage.of(need, Outcome.UNREAD, step) for need in needs)
            return Snapshot([], [replace(c, is_transient=step != "forbidden") for c in unread], NOW)
        return Snapshot(
            PLATFORM if step == "unsynced" else live(step), map(Coverage.of, needs), NOW
        )

    monkeypatch.setattr(ClusterSource, "examine", lambda _, needs, __, work: work(read(needs)))
    monkeypatch.setattr(check, "POLL_SECONDS", 0.001)
    return steps


@pytest.mark.parametrize(
    ("objects", "state", "code"),
    [
        (live("Succeeded"), "Ready", 0),
        (live("Installing"), "Progressing", 1),
        (live("Succeeded")[:-1], "Unknown", 1),
        (live("Failed"), "NotReady", 1),
    ],
)
def test_only_ready_exits_with_zero(folder, objects, state, code):
    write_tree(folder, {"dump": listing(*objects)})
    outcome = run("check prod --dump dump -o json --wait 1h", cwd=folder)
    assert (outcome.json["state"], outcome.code, outcome.stderr) == (state, code, "")
    assert (outcome.json["cluster"], outcome.json["paths"]) == ("prod", ["prod"])


def test_drift_is_a_finding_beside_ready_and_gpu_only_leaves_strangers_out(folder):
    theirs = config_map("web", "shop", data={"a": "git"})
    dump = listing(*live("Succeeded"), theirs | {"data": {"a": "edited"}})
    write_tree(folder, {"shop/a.yaml": theirs, "dump": dump})
    outcome = run("check prod shop --dump dump -o json", cwd=folder)
    assert (outcome.json["state"], len(outcome.json["drift"]), outcome.code) == ("Ready", 1, 1)
    assert run("check prod shop --dump dump --gpu-only", cwd=folder).code == 0


@pytest.mark.parametrize(
    ("output", "start"), [("text", "prod is Ready"), ("markdown", "# ✅ prod"), ("JUnit", "<?xml")]
)
def test_each_format_goes_to_stdout_alone(folder, output, start):
    outcome = run(f"check prod --dump dump -o {output}", cwd=folder)
    assert outcome.stdout.startswith(start)
    assert "\x1b" not in outcome.stdout
    assert (outcome.code, outcome.stderr) == (0, "")


def test_a_folder_with_nothing_in_it_is_not_ready(folder):
    (folder / "empty").mkdir()
    assert run("check empty --dump dump -o json", cwd=folder).json["state"] == "NotReady"


@pytest.mark.parametrize(
    "line", ["absent --dump dump", "prod --dump absent", "prod --kubeconfig absent"]
)
def test_a_missing_file_is_bad_input(folder, line):
    outcome = run(f"check {line}", cwd=folder)
    assert (outcome.code, outcome.stdout) == (2, "")
    assert outcome.stderr.startswith("error: absent: ")


def test_a_cluster_out_of_reach_exits_with_three_even_when_asked_to_wait(folder):
    with ScriptedServer() as server:
        server.answers["/version"] = [(401, "")]
        write_kubeconfig(folder / "config", server.url)
        outcome = run("check prod --kubeconfig config --wait 1h", cwd=folder)
    assert (outcome.code, outcome.stdout) == (3, "")
    assert "refused the credentials" in outcome.stderr


def test_waiting_outlasts_a_reboot_and_tells_each_step_once(folder, script):
    script += ["Installing", "Installing", DOWN, DOWN, "HTTP 503: starting", "Succeeded"]
    outcome = run("check prod --wait 1h -o json", cwd=folder)
    assert (outcome.code, outcome.json["state"]) == (0, "Ready")
    installing, rebooting, recovering = outcome.stderr.splitlines()
    assert "OperatorInstalling" in installing
    assert "rebooting" in rebooting
    assert "API server to recover" in recovering


@pytest.mark.parametrize(("end", "state"), [("Failed", "NotReady"), ("forbidden", "Unknown")])
def test_waiting_ends_on_an_answer_that_time_will_not_change(folder, script, end, state):
    script += ["Installing", end, end, "Succeeded"]
    assert run("check prod --wait 1h -o json", cwd=folder).json["state"] == state


def test_one_bad_read_in_a_rollout_does_not_end_the_wait(folder, script):
    script += ["Installing", "Failed", "Succeeded"]
    assert run("check prod --wait 1h", cwd=folder).code == 0


def test_waiting_ends_with_the_last_verdict_when_its_time_is_up(folder, script):
    script.append("Installing")
    outcome = run("check prod --wait 20ms -o json", cwd=folder)
    assert (outcome.code, outcome.json["state"]) == (1, "Progressing")


def test_a_cluster_that_stays_away_gives_no_stale_verdict(folder, script, monkeypatch):
    script += ["Installing", DOWN]
    seconds = iter(range(1000))
    monkeypatch.setattr(waiting, "monotonic", lambda: next(seconds) / 1000)
    desired = check.load_desired([folder / "prod"])
    with pytest.raises(UnreachableError):
        check.check(desired, ClusterSource(), timedelta(milliseconds=20), print)


def test_a_wait_outlasts_a_syncer_that_has_not_polled_yet(folder, script):
    script += ["unsynced", "unsynced", "unsynced", "Installing", "Succeeded"]
    outcome = run("check prod --wait 1h", cwd=folder)
    assert outcome.code == 0 and "Argo CD or Flux" in outcome.stderr


def test_a_wait_gives_up_on_a_syncer_at_the_sync_deadline(folder, script, monkeypatch):
    monkeypatch.setitem(DEFAULT_DEADLINES, Step.SYNC, timedelta())
    script += ["unsynced"] * 5 + ["Succeeded"]
    outcome = run("check prod --wait 1h", cwd=folder)
    assert outcome.code == 1 and "NotApplied" in outcome.stdout
