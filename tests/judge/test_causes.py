"""What holds for every cause, beside its own scenario."""

import re
from dataclasses import replace

import pytest

from gitops.catalog import marks
from gitops.judge import diagnoses, judge
from gitops.judge.causes import CAUSES
from gitops.judge.operands.containers import quotable
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.report.verdict.causes import causes
from gitops.spec.loading.fields import find_field
from gitops.stack.needs import needs
from gitops.workflows.explain import explain
from tests.constructed import changes as c
from tests.constructed.clusters import BUILDERS, healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import NOW, manifest, merge, node_of

EXPLAINED = [scenario for scenario in SCENARIOS if scenario.cause]


def played(scenario):
    world = healthy(scenario.cluster)
    scenario.change(world)
    return world


def of_cause(code):
    return played(next(scenario for scenario in EXPLAINED if scenario.cause == code))


def states(verdict):
    return verdict.state, [(n.name, [(k.state, k.reason) for k in n.checks]) for n in verdict.nodes]


def without_explaining_lists(world):
    desired, snapshot = world.desired(), world.snapshot()
    lost = [need for need in needs(desired) if need.only_explains]
    entries = set(map(Coverage.of, lost))
    coverage = [
        replace(entry, outcome=Outcome.UNREAD, cause="403") if entry in entries else entry
        for entry in snapshot.coverage
    ]
    places = {(need.kind.name, need.namespace) for need in lost}
    kept = (
        o for o in snapshot.objects if (o["kind"], o["metadata"].get("namespace")) not in places
    )
    return judge(desired, Snapshot(kept, coverage, NOW), NOW).verdict


def rendered(world):
    """Marks the manifests as `render` does."""
    world.sync(manifest("ConfigMap", "made", marks.NAMESPACE))
    held = {(obj["kind"], obj["metadata"]["name"]) for obj in world.git}
    for obj in (*world.git, *world.live):
        if (obj["kind"], obj["metadata"]["name"]) in held:
            merge(obj, {"metadata": {"labels": {marks.STAGE_LABEL: "devices"}}})
    return world


def steps(verdict):
    return [cause.check.next for cause in causes(verdict)]


def test_every_cause_has_a_scenario_a_source_and_an_entry():
    assert {scenario.cause for scenario in EXPLAINED} == {*CAUSES, diagnoses.IN_GIT}
    for code, rule in CAUSES.items():
        assert re.fullmatch(r"[\w-]+/[\w-]+(#\d+|:[\w./-]+)", rule.source), code
    assert CAUSES["NouveauLoaded"].source in explain("NouveauLoaded")


def test_a_cause_changes_no_state_and_speaks_of_no_spec_that_is_not_there(monkeypatch):
    worlds = [played(scenario) for scenario in EXPLAINED]
    inputs = [(world.desired(), world.snapshot()) for world in worlds]
    verdicts = [judge(*each, NOW).verdict for each in inputs]
    assert not [step for v in verdicts for step in steps(v) if re.search(r"the spec\b", step)]
    monkeypatch.setattr(diagnoses, "_diagnose", lambda *_: None)
    monkeypatch.setattr(diagnoses, "_observed", lambda _: "")
    assert [states(judge(*each, NOW).verdict) for each in inputs] == list(map(states, verdicts))


def test_a_step_names_only_keys_that_a_spec_has():
    said = [step for s in EXPLAINED for step in steps(rendered(played(s)).verdict())]
    keys = {key for step in said for key in re.findall(r"([\w.]+) in the spec\b", step)}
    assert len(keys) > 15
    for key in keys:
        is_top = key.startswith(("operators.", "openshift."))
        assert find_field(key if is_top else f"nodeGroups.a.{key}")


@pytest.mark.parametrize("cluster", BUILDERS)
def test_lists_that_only_explain_may_be_forbidden(cluster):
    world = healthy(cluster)
    assert without_explaining_lists(world) == world.verdict()


@pytest.mark.parametrize("code", ["ConfigMapMissing", "ServiceAccountMissing", "BuildStepFails"])
def test_what_was_not_read_is_not_called_missing(code):
    world = of_cause(code)
    verdict = without_explaining_lists(world)
    assert states(verdict) == states(world.verdict())
    assert node_of(verdict).first_broken.cause is None


def test_one_taint_is_one_cause_however_many_pods_it_keeps_off():
    world = healthy("nvidia_rdma")
    c.taint("example.com/tier")(world)
    for operand in ("nvidia-driver", "toolkit-daemonset", "operator-validator"):
        world.delete("Pod", f"{operand}-gpu-1")
    c.status("ClusterPolicy", "policy", Ready=False)(world)
    world.set("ClusterPolicy", "policy", "status.state", "notReady")
    (cause,) = causes(world.verdict())
    assert (cause.title, cause.nodes) == (
        "Driver: TaintNotTolerated (TolerationMissing)",
        ["gpu-1"],
    )
    assert cause.folded == ["Toolkit", "Validator", "Policy"]
    assert "tolerateTaints in the spec" in steps(rendered(world).verdict())[0]


def test_a_new_plugin_is_not_blamed_for_being_old():
    world = healthy("nvidia_rdma")
    world.advertise("rdma/eth", 0)
    check = node_of(world.verdict()).first_broken
    assert "v1.5.2" not in f"{check.message} {check.next}"


def test_a_finding_of_the_linter_is_cited_only_where_it_can_be_the_cause():
    world = healthy("amd_partitions")
    tolerations = [{"key": "amd-dcm", "operator": "Exists"}]
    world.commit("DeviceConfig", "cards", "spec.devicePlugin.devicePluginTolerations", tolerations)
    assert world.verdict().state == "Ready"
    c.failing("cards-device-plugin", "ImagePullBackOff")(world)
    assert "lint" not in node_of(world.verdict()).first_broken.message


@pytest.mark.parametrize(
    "words",
    [
        "proxy http://ann:hunter2@proxy:3128 refused",
        "TOKEN=hunter2",
        "Authorization: Bearer hunter2",
        "http://ann:a@hunter2@proxy",
        "Get https://cdn/blob?X-Amz-Signature=hunter2",
        '{"password": "a hunter2", "auth":"hunter2"}',
    ],
)
def test_a_containers_last_words_lose_their_credentials(words):
    world = healthy("nvidia_rdma")
    c.containers("nvidia-driver", c.crashing("nvidia-driver-ctr", f"one\n{words}\n"))(world)
    assert "hunter2" not in world.verdict().model_dump_json()
    assert quotable(words) in node_of(world.verdict()).first_broken.message


PROXY = "proxyconnect http://ann:hunter2@proxy:3128 refused"


@pytest.mark.parametrize(
    "change",
    [
        c.containers("nvidia-driver", c.waiting("nvidia-driver-ctr", "ErrImagePull", PROXY)),
        c.status("ClusterPolicy", "policy", Ready=False, Error=(True, "ReconcileFailed", PROXY)),
        c.refused("nvidia-driver", PROXY),
    ],
)
def test_no_quoted_message_keeps_its_credentials(change):
    world = healthy("nvidia_rdma")
    change(world)
    said = world.verdict().model_dump_json()
    assert "http://***@proxy" in said and "hunter2" not in said


@pytest.mark.parametrize("words", ["group basic is absent", "docker://ubi@sha256:0a", "Secret a/b"])
def test_what_is_no_credential_stays(words):
    assert quotable(words) == words


def test_an_exporter_that_reaches_no_server_is_not_said_to_miss_its_registry():
    world = healthy("nvidia_rdma")
    c.containers("dcgm-exporter", c.crashing("main", "dial tcp 10.0.0.1:5555: refused"))(world)
    (warning,) = world.verdict().warnings
    assert "registry" not in warning.message and "logs" in warning.next


def test_an_event_of_a_step_that_has_passed_is_not_told():
    world = healthy("nvidia_rdma")
    c.containers("nvidia-driver", c.crashing("nvidia-driver-ctr"))(world)
    for reason in ("FailedScheduling", "FailedMount", "Failed"):
        c.pod_event("nvidia-driver", reason, "long ago")(world)
    assert "long ago" not in world.verdict().model_dump_json()
