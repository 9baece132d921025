"""Each rendered Lua script and CEL expression, on one table of objects."""

import time
from datetime import UTC, datetime

import pytest
import yaml
from lupa.lua51 import LuaError

from gitops.catalog.marks import Stage
from gitops.kube import kinds
from gitops.render.delivery import health as rendered_checks
from tests import reference
from tests.delivery import health
from tests.delivery.health import DEGRADED, HEALTHY, PROGRESSING
from tests.delivery.repository import REPO, flux_stages, load, lua_checks
from tests.lab import dumps
from tests.lab.tools import CHECKOUT
from tests.support import upstream
from tests.support.rendering import Rendered, groups

GENERATED = CHECKOUT / "generated/reconciled"
LUA = lua_checks(GENERATED)
CEL = {c["kind"]: c for stage in flux_stages(GENERATED) for c in stage["spec"]["healthCheckExprs"]}
LONG_AGO, MINUTE = "2020-01-01T00:00:00Z", 60


def true(**reasons):
    conditions = [{"type": key, "status": "True", "reason": why} for key, why in reasons.items()]
    others = {"Available", "Degraded", "Error", "Progressing", "Ready", "Updated"} - reasons.keys()
    conditions += [{"type": key, "status": "False", "reason": "No"} for key in sorted(others)]
    return {"conditions": conditions}


def nodes(updated, **reasons):
    return {"machineCount": 3, "updatedMachineCount": updated} | true(**reasons)


def log(**statuses):
    return {"conditions": [{"type": key, "status": status} for key, status in statuses.items()]}


def counts(available, desired=2, matching=2):
    numbers = {"available": available, "desired": desired, "nodesMatchingSelector": matching}
    return {f"{key}Number": number for key, number in numbers.items() if number}


def amd(driver=2, plugin=2, desired=2, upgrade="Install-Complete"):
    return true(Ready="OperatorReady") | {
        "driver": counts(driver),
        "devicePlugin": counts(plugin, desired),
        "nodeModuleStatus": {"gpu-0": {}, "gpu-1": {"status": upgrade}},
    }


def nvidia(waiting):
    return [
        (HEALTHY, {"state": "ready"} | true(Ready="Reconciled")),
        (HEALTHY, {"state": "ready"}),
        (PROGRESSING, {"state": "notReady"}),
        (PROGRESSING, {"state": "notReady"} | true(Error=waiting)),
        (PROGRESSING, {"state": "ready"} | true(Error=waiting)),
        (PROGRESSING, {"state": "ready"} | true(Ready="NoGPUNodes")),
        (PROGRESSING, {"state": "ready"} | true(Ready="NFDLabelsMissing")),
        (DEGRADED, {"state": "notReady"} | true(Error="ReconcileFailed")),
        (DEGRADED, {"state": "ignored"}),
    ]


def applied(state):
    return {"state": "notReady", "appliedStates": [{"name": "state-OFED", "state": state}]}


SPECS = {
    "Module": {"moduleLoader": {}},
    "DeviceConfig": {"devicePlugin": {"enableDevicePlugin": True}},
}
#: The answer, the status, and any other spec. Each kind's first is its plain healthy state.
CASES = {
    "MachineConfigPool": [
        (HEALTHY, nodes(3, Updated="")),
        (HEALTHY, {"machineCount": 0} | true(Updated="")),
        (HEALTHY, nodes(3, Updating="a node is down")),
        (HEALTHY, nodes(1), {"paused": True}),
        (HEALTHY, nodes(1, Degraded=""), {"paused": True}),
        (PROGRESSING, nodes(1, Updating=""), {"paused": False}),
        (PROGRESSING, {"machineCount": 0, "updatedMachineCount": 0} | true()),
        (DEGRADED, nodes(1, Degraded="", NodeDegraded="")),
        (DEGRADED, nodes(3, Updated="", RenderDegraded="")),
    ],
    # Its conditions are a log, so only the last one counts.
    "KubeletConfig": [
        (HEALTHY, log(Success="True")),
        (HEALTHY, log(Failure="False", Success="True")),
        (HEALTHY, log(Accepted="True")),
        (PROGRESSING, log()),
        (DEGRADED, log(Success="True", Failure="False")),
        (DEGRADED, log(Accepted="False")),
    ],
    "NodeFeatureDiscovery": [
        (HEALTHY, true(Available="")),
        (HEALTHY, true(Progressing="NFDWorkerDaemonSetProgressing")),
        (PROGRESSING, true(Progressing="NFDMasterDeploymentProgressing")),
        (DEGRADED, true(Degraded="NFDMasterDeploymentDegraded")),
    ],
    # A failed load writes nothing, so a Module fails only by its deadline.
    "Module": [
        (HEALTHY, {"moduleLoader": counts(2)}),
        (PROGRESSING, {"moduleLoader": counts(1)}),
        (PROGRESSING, {"moduleLoader": counts(1, desired=1)}),
        (PROGRESSING, {"moduleLoader": {}}),
        (PROGRESSING, {"moduleLoader": counts(2)}, {"moduleLoader": {}, "devicePlugin": {}}),
    ],
    "DeviceConfig": [
        (HEALTHY, amd()),
        (HEALTHY, true(Ready=""), {"devicePlugin": {"enableDevicePlugin": False}}),
        (PROGRESSING, amd(driver=0)),
        (PROGRESSING, amd(plugin=1)),
        (PROGRESSING, amd(plugin=0, desired=0)),
        (PROGRESSING, true(Error="NoMatchingNodes")),
        (DEGRADED, amd() | true(Error="ValidationError")),
        (DEGRADED, amd(upgrade="Drain-Failed")),
        (DEGRADED, amd(upgrade="Upgrade-Timed-Out")),
    ],
    "ClusterPolicy": nvidia("OperandNotReady"),
    "NVIDIADriver": [*nvidia("DriverNotReady"), (DEGRADED, {"state": "disabled"})],
    "NicClusterPolicy": [
        (HEALTHY, {"state": "ready"}),
        (PROGRESSING, applied("notReady")),
        (DEGRADED, applied("error")),
        (DEGRADED, {"state": "error"}),
        (DEGRADED, {"state": "ignore"}),
    ],
    "HyperConverged": [
        (HEALTHY, true(Available="")),
        (PROGRESSING, true(Available="", Progressing="HCOUpgrading")),
        (PROGRESSING, true()),
        (DEGRADED, true(Available="", Degraded="KubeVirtDegraded")),
    ],
    "Subscription": [
        (HEALTHY, {"installedCSV": "a.v1"}),
        (HEALTHY, {"installedCSV": "a.v1"} | true(InstallPlanPending="RequiresApproval")),
        (HEALTHY, {"installedCSV": "a.v1"} | true(ResolutionFailed="")),
        (PROGRESSING, true(InstallPlanPending="Installing", CatalogSourcesUnhealthy="")),
        (DEGRADED, true(ResolutionFailed="ConstraintsNotSatisfiable")),
    ],
}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def make(kind, status=None, spec=None, **metadata):
    obj = {"metadata": {"generation": 2, "creationTimestamp": now()} | metadata}
    obj["spec"] = spec or SPECS.get(kind, {})
    return obj if status is None else obj | {"status": status}


def answers(kind, obj):
    """One answer, if the two syncers agree."""
    return {health.cel(CEL[kind], obj), *([health.lua(LUA[kind], obj)[0]] if kind in LUA else [])}


def test_a_gpu_cluster_has_the_checks_of_a_cluster_policy():
    cluster = make("ClusterPolicy", {"state": "notReady"} | true(Error="PrerequisiteNotMet"))
    objects = [cluster | {"apiVersion": "nvidia.com/v1alpha1", "kind": "GPUCluster"}]
    script = rendered_checks.lua_checks(objects)[kinds.GPU_CLUSTER]
    expressions = {c["kind"]: c for c in rendered_checks.cel_checks(Stage.DRIVERS, objects)}
    assert script == LUA["ClusterPolicy"]
    assert (
        health.cel(expressions["GPUCluster"], cluster) == health.lua(script, cluster)[0] == DEGRADED
    )


def test_the_table_covers_every_check():
    assert CASES.keys() == CEL.keys() - {"Deployment"} == LUA.keys()


@pytest.mark.parametrize(
    "script", ["os.time()", "string.len('')", "('').len", "math.abs(1)", "require('string')"]
)
def test_the_sandbox_lacks_what_argo_cds_lacks(script):
    with pytest.raises(LuaError):
        health.lua(f"return {{message = tostring({script})}}", {})


@pytest.mark.parametrize(("kind", "case"), [(k, case) for k in CASES for case in CASES[k]])
def test_both_syncers_give_the_answer(kind, case):
    assert answers(kind, make(kind, *case[1:])) == {case[0]}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("status", [None, {}, {"conditions": []}])
def test_no_status_is_progressing(kind, status):
    assert answers(kind, make(kind, status)) == {PROGRESSING}


@pytest.mark.parametrize("kind", CASES)
def test_the_status_of_an_older_generation_does_not_count(kind):
    for _, status, *spec in CASES[kind]:
        assert answers(kind, make(kind, status | {"observedGeneration": 1}, *spec)) == {PROGRESSING}
    assert answers(kind, make(kind, CASES[kind][0][1] | {"observedGeneration": 2})) == {HEALTHY}


@pytest.mark.parametrize("status", [None, {"replicas": 1}, true(Progressing="")])
def test_flux_does_not_wait_for_the_reconciler(status):
    assert answers("Deployment", make("Deployment", status)) == {HEALTHY}


@pytest.mark.parametrize("kind", LUA)
def test_argo_cd_never_waits_without_end(kind):
    for answer, *fields in [*CASES[kind], (PROGRESSING, None)]:
        later, message = health.lua(LUA[kind], make(kind, *fields), late=180 * MINUTE)
        assert later == (HEALTHY if answer == HEALTHY else DEGRADED)
        assert ("overdue" in message) == (answer == PROGRESSING)


@pytest.fixture(params=["UTC0", "EST5EDT", "JST-9"])
def any_time_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("any_time_zone")
@pytest.mark.parametrize(
    ("updated", "minutes", "answer"),
    [(0, 50, PROGRESSING), (0, 70, DEGRADED), (1, 70, PROGRESSING)],
)
def test_a_pool_has_an_hour_a_node(updated, minutes, answer):
    pool = make("MachineConfigPool", nodes(updated, Updating=""))
    assert health.lua(LUA["MachineConfigPool"], pool, minutes * MINUTE)[0] == answer


def test_an_edit_or_a_transition_starts_the_clock_and_a_status_write_does_not():
    def answer(status, *writes):
        policy = make("", status, creationTimestamp=LONG_AGO, managedFields=list(writes))
        return health.lua(LUA["ClusterPolicy"], policy)[0]

    waiting = {"state": "notReady"}
    transition = {"type": "Ready", "status": "False", "lastTransitionTime": now()}
    assert answer(waiting, {"time": now()}) == PROGRESSING
    assert answer(waiting | {"conditions": [transition]}) == PROGRESSING
    assert answer(waiting, {"time": now(), "subresource": "status"}) == DEGRADED


def test_a_failure_shows_the_operators_message():
    status = {"conditions": [{"type": "NodeDegraded", "status": "True", "message": "no drain"}]}
    assert health.lua(LUA["MachineConfigPool"], make("", status)) == (DEGRADED, "no drain")


def test_argo_cd_waits_for_the_approval_of_a_first_install_and_not_of_an_upgrade():
    def answer(**status):
        status |= true(InstallPlanPending="RequiresApproval")
        return health.lua(LUA["Subscription"], make("", status), late=180 * MINUTE)[0]

    assert (answer(), answer(installedCSV="a.v1")) == (PROGRESSING, HEALTHY)


def test_our_subscription_check_gives_the_answers_of_argo_cds_newest():
    folder = upstream.subscriptions()
    cases = load(folder / "health_test.yaml")["tests"]
    assert cases
    for case in cases:
        obj = yaml.load((folder / case["inputPath"]).read_text(), yaml.CBaseLoader)
        before_any_deadline = -time.time() + 180 * MINUTE
        answer, _ = health.lua(LUA["Subscription"], obj, int(before_any_deadline))
        assert answer == case["healthStatus"]["status"], case["inputPath"]


def test_neither_syncer_waits_for_an_object_that_is_marked_to_be_ignored():
    mark = {"argocd.argoproj.io/ignore-healthcheck": "true"}
    files = Rendered(
        groups(g="gpu: {model: MI210}")
        + f"objects: {{DeviceConfig/g: {{annotations: {mark}}}}}\n"
        + f"delivery: {{repo: {REPO}, flux: {{}}}}"
    ).compiled.files
    checks = yaml.safe_load(files["flux/drivers.yaml"])["spec"]["healthCheckExprs"]
    [check] = [check for check in checks if check["kind"] == "DeviceConfig"]
    for answer, *fields in [*CASES["DeviceConfig"], (PROGRESSING, None)]:
        marked = make("DeviceConfig", *fields, annotations=mark)
        assert health.cel(check, marked) == health.lua(LUA["DeviceConfig"], marked)[0] == HEALTHY
        assert health.cel(check, make("DeviceConfig", *fields, annotations={})) == answer


def test_both_patches_hold_the_same_scripts():
    data = load(GENERATED / "argocd/patch-argocd-cm.yaml")["data"]
    assert {key.rpartition("_")[2]: script for key, script in data.items()} == LUA
    assert "resource.customizations.health.nvidia.com_ClusterPolicy" in data


def test_every_checked_object_of_the_reference_clusters_is_healthy():
    files = reference.CLUSTERS.glob("*/cluster.yaml")
    objects = [obj for file in files for obj in dumps.parse(file.read_text())]
    found = {(o["kind"], a) for o in objects if o["kind"] in CASES for a in answers(o["kind"], o)}
    assert {answer for _, answer in found} == {HEALTHY}, found
