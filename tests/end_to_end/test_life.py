"""What the stories leave out: excuses, and the verdict halfway through a change."""

import pytest

from tests.end_to_end.overlay import EXAMPLES, Overlay, check, on
from tests.lab import faults, syncer
from tests.lab.api import new
from tests.lab.breakage import NEXT_RELEASE, undrainable
from tests.lab.hardware import Machine
from tests.lab.objects import dig
from tests.lab.sites import MI210, site
from tests.support.cli import run

pytestmark = pytest.mark.lab
AMD, NVIDIA = "amd-containers", "nvidia-rdma"


def set_driver(overlay, **driver):
    for group in overlay.groups.values():
        group["gpu"]["driver"] |= driver


@on(AMD)
def test_a_node_in_maintenance_is_excused_until_its_time(converged, tmp_path):
    lab, overlay = converged(AMD), Overlay(tmp_path, AMD)
    faults.inject(lab, "node-lost", "gpu-1")
    for until, state in (("2999-01-01T00:00:00Z", "Ready"), ("2001-01-01T00:00:00Z", "NotReady")):
        overlay.spec["maintenance"] = {"gpu-1": {"reason": "new fans", "until": until}}
        syncer.ARGO_CD.apply(lab.plane, overlay.build())
        verdict = check(lab, overlay.path)
        assert (verdict.state, verdict.broken) == (state, {"gpu-1": "NotReady NodeNotReady"})


@pytest.mark.extended
@on(AMD)
def test_a_replaced_node_is_ready_only_once_it_has_its_own_driver(converged):
    lab = converged(AMD)
    lab.stopped.add("kmm-operator")
    lab.replace("gpu-1")
    assert list(check(lab, EXAMPLES / AMD).broken) == ["gpu-1"]
    lab.stopped.clear()
    lab.settle()
    check(lab, EXAMPLES / AMD).assert_fine()


@on(AMD)
def test_check_waits_for_a_node_to_come_back(converged):
    lab = converged(AMD)
    lab.machines["gpu-1"].reboot()
    lab.settle(until=lambda: check(lab, EXAMPLES / AMD).state == "Progressing")
    with lab.running():
        waited = run("check --wait 5m", EXAMPLES / AMD, "--kubeconfig", lab.kubeconfig)
    assert waited.code == 0, waited.stdout


def test_a_group_scales_from_zero_and_back(lab, tmp_path):
    overlay, empty = Overlay(tmp_path, AMD), site(AMD)
    del overlay.groups["mi210"]["nodes"]
    overlay.groups["mi210"] |= {"selector": {"node-role.kubernetes.io/gpu": ""}, "minNodes": 0}
    empty.machines[1:] = [Machine("cpu-0")]
    lab.start(empty).converge(overlay.build())
    check(lab, overlay.path).assert_fine()

    lab.add(Machine("gpu-0", [MI210] * 4, roles=("worker", "gpu"), faults={"slow-reboot"}))
    joining = check(lab, overlay.path)
    assert (joining.state, joining.nodes["gpu-0"]["excused"]["reason"]) == ("Ready", "Joining")

    with lab.acting():
        lab.machines["gpu-0"].faults.clear()
    joined = check(lab, overlay.path)
    joined.assert_fine()
    assert list(joined.nodes) == ["gpu-0"]

    lab.remove("gpu-0")
    check(lab, overlay.path).assert_fine()


@pytest.mark.parametrize(
    ("example", "version"),
    [
        pytest.param(AMD, "30.20.1", marks=on(AMD)),
        pytest.param(NVIDIA, "580.105.08", marks=on(NVIDIA)),
    ],
)
@pytest.mark.extended
def test_a_new_driver_is_progressing_at_every_step_of_its_rollout(
    converged, tmp_path, example, version
):
    lab, overlay = converged(example), Overlay(tmp_path, example)
    set_driver(overlay, version=version)
    syncer.ARGO_CD.apply(lab.plane, overlay.build())
    states = []
    lab.settle(until=lambda: states.append(check(lab, overlay.path).state))
    assert states == sorted(states), "once Ready, it stays so"
    assert set(states) == {"Progressing", "Ready"}


@on(AMD)
def test_an_upgrade_that_cannot_drain_is_named(converged, tmp_path):
    lab, overlay = converged(AMD), Overlay(tmp_path, AMD)
    set_driver(overlay, version="30.20.1", upgrade={"drain": True})
    next(undrainable(lab, "gpu-0"))
    syncer.ARGO_CD.apply(lab.plane, overlay.build())
    lab.settle()
    assert check(lab, overlay.path).broken["gpu-0"] == "NotReady UpgradeFailed"


@pytest.mark.extended
@pytest.mark.parametrize("example", [pytest.param(name, marks=on(name)) for name in (AMD, NVIDIA)])
def test_an_openshift_upgrade_with_two_kernels_in_one_group(converged, example):
    lab = converged(example)
    pool = new("MachineConfigPool", "worker" if example == NVIDIA else "mi210")

    def kernels():
        nodes = [lab.api.get("Node", node) for node in ("gpu-0", "gpu-1")]
        return {dig(node, "status.nodeInfo.kernelVersion") for node in nodes}

    lab.upgrade(NEXT_RELEASE, until=lambda: len(kernels()) == 2)
    lab.api.patch(pool, {"spec": {"paused": True}}, "kubectl-patch")
    lab.settle()
    halfway = check(lab, EXAMPLES / example)
    assert (len(kernels()), halfway.broken) == (2, {})
    assert halfway.warned("UnrelatedUpdateQueued") == ["gpu-1"]

    lab.api.patch(pool, {"spec": {"paused": None}}, "kubectl-patch")
    lab.settle()
    assert len(kernels()) == 1
    check(lab, EXAMPLES / example).assert_fine()
