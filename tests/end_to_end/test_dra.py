"""The real scheduler allocates a claim on a node that is Ready, and not where its devices fail."""

import itertools

import pytest

from tests.end_to_end.overlay import EXAMPLES, Overlay, check, on
from tests.lab import claims, workloads
from tests.lab.api import new
from tests.lab.objects import dig
from tests.lab.process import wait_for
from tests.lab.sites import site
from tests.support import device_selectors
from tests.support.cli import run

pytestmark = [pytest.mark.lab, on("dra")]

EXAMPLE = EXAMPLES / "dra"
DRIVERS = {"h200-0": claims.NVIDIA, "h200-1": claims.NVIDIA, "mi300x-0": claims.AMD}
_NUMBERS = itertools.count()


def is_allocated(lab, node, class_name, count=8):
    """Asks the scheduler for that many devices, and gives them back."""
    called = f"question-{next(_NUMBERS)}"
    with lab.acting(settle=False) as cluster:
        wanted = claims.request(class_name, count)
        claim = cluster.ensure(new("ResourceClaim", called, workloads.NAMESPACE, spec=wanted))
        spec = {
            "nodeSelector": {"kubernetes.io/hostname": node},
            "resourceClaims": [{"name": "gpus", "resourceClaimName": called}],
            "containers": [workloads.IDLE],
        }
        marks = {claims.QUESTION: ""}
        pod = cluster.ensure(new("Pod", called, workloads.NAMESPACE, labels=marks, spec=spec))

    def answer():
        live = lab.api.live(pod)
        said = " ".join(c.get("message", "") for c in dig(live, "status.conditions", []))
        # It may have tried the pod before it heard of the claim.
        return (live["spec"].get("nodeName") or said) and "not find" not in said and live

    bound = wait_for(answer, "the scheduler") or lab.api.live(pod)
    for obj in (pod, claim):
        lab.api.delete(obj)
    wait_for(lambda: lab.api.live(claim) is None, "the claim to go")
    return bound["spec"].get("nodeName") == node


def assert_agree(lab, broken, path=EXAMPLE):
    assert check(lab, path).broken == broken
    allocated = {node for node, driver in DRIVERS.items() if is_allocated(lab, node, driver)}
    assert allocated == DRIVERS.keys() - broken.keys()


def edit_slice(lab, node, edit):
    with lab.acting() as cluster:
        lab.machines[node].faults.add("slices-frozen")
        (published,) = claims.slices_on(cluster, node, DRIVERS[node])
        edit(cluster, published)


def test_a_claim_is_met_on_the_nodes_that_are_ready_and_on_no_other(converged):
    lab = converged("dra")
    verdict = check(lab, EXAMPLE)
    verdict.assert_fine()
    assert verdict.warnings == []
    assert all(is_allocated(lab, node, driver) for node, driver in DRIVERS.items())

    def lose_a_gpu(cluster, published):
        cluster.patch(published, {"spec": {"devices": published["spec"]["devices"][1:]}})

    edit_slice(lab, "h200-1", lose_a_gpu)
    with lab.acting():
        lab.machines["mi300x-0"].failing["plugin"] = "CrashLoopBackOff"
    assert_agree(lab, {"h200-1": "NotReady CountMismatch", "mi300x-0": "NotReady PodCrashing"})


def newer_and_incomplete(cluster, published):
    pool = published["spec"]["pool"] | {"generation": 2, "resourceSliceCount": 2}
    spec = published["spec"] | {"pool": pool, "devices": published["spec"]["devices"][:4]}
    cluster.ensure(new("ResourceSlice", "newer", spec=spec))


def tainted_by_a_rule(cluster, published):
    spec = {
        "deviceSelector": {"pool": published["spec"]["nodeName"], "device": "gpu-3"},
        "taint": {"key": "example.com/repair", "effect": "NoSchedule"},
    }
    cluster.ensure(new("DeviceTaintRule", "repair", spec=spec))


def narrowed_class(cluster, _):
    selectors = [{"cel": {"expression": f"device.attributes['{claims.AMD}'].type == 'other'"}}]
    cluster.patch(cluster.get("DeviceClass", claims.AMD), {"spec": {"selectors": selectors}})


def no_class(cluster, _):
    cluster.delete(cluster.get("DeviceClass", claims.AMD))


@pytest.mark.extended
@pytest.mark.parametrize(
    ("node", "edit", "said"),
    [
        (
            "h200-1",
            lambda cluster, published: cluster.delete(published),
            "Progressing SlicesMissing",
        ),
        ("h200-1", newer_and_incomplete, "Progressing PoolIncomplete"),
        ("h200-1", tainted_by_a_rule, "NotReady DeviceTainted"),
        ("mi300x-0", narrowed_class, "NotReady DeviceClassMissing"),
        ("mi300x-0", no_class, "NotReady DeviceClassMissing"),
    ],
)
def test_no_claim_is_met_on_a_node_that_fails_for_its_devices(converged, node, edit, said):
    lab = converged("dra")
    lab.stopped.add("amd-gpu-operator")
    edit_slice(lab, node, edit)
    assert_agree(lab, {node: said})


@pytest.mark.extended
def test_a_gpu_that_the_driver_taints(lab, tmp_path):
    overlay = Overlay(tmp_path, "dra")
    overlay.spec["operators"] = {"nvidiaGpu": {"draFeatureGates": {"NVMLDeviceHealthCheck": True}}}
    lab.start(site("dra")).converge(overlay.build())
    with lab.acting():
        lab.machines["h200-0"].faults.add("unhealthy-gpu")
    assert_agree(lab, {"h200-0": "NotReady DeviceTainted"}, overlay.path)


@pytest.mark.extended
def test_a_slice_that_outlives_its_boot_fools_the_scheduler_alone(converged):
    lab = converged("dra")
    lab.machines["h200-1"].faults.add("slices-frozen")
    lab.reboot("h200-1")
    assert check(lab, EXAMPLE).broken == {"h200-1": "Progressing SlicesStale"}
    assert is_allocated(lab, "h200-1", claims.NVIDIA)


@pytest.mark.extended
def test_the_scheduler_reads_selectors_as_we_do(converged):
    lab, driver = converged("dra"), device_selectors.DRIVER
    pool = {"name": "pool", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": "h200-0", "pool": pool}
    with lab.acting(settle=False) as cluster:
        for each in cluster.all("ResourceSlice"):
            cluster.delete(each)
        cluster.ensure(
            new("ResourceSlice", "own", spec=spec | {"devices": [device_selectors.ENTRY]})
        )
        for index, expression in enumerate(device_selectors.ANSWERS):
            cluster.ensure(claims.device_class(f"class-{index}", expression))
    answers = {
        expression: is_allocated(lab, "h200-0", f"class-{index}", count=1)
        for index, expression in enumerate(device_selectors.ANSWERS)
    }
    assert answers == device_selectors.ANSWERS


@pytest.mark.extended
def test_a_dump_and_the_reconcilers_rights_give_the_same_verdict(lab, tmp_path):
    overlay, dump = Overlay(tmp_path, "dra"), tmp_path / "dump.json"
    overlay.spec["reconciler"] = Overlay(tmp_path / "other", "reconciled").spec["reconciler"]
    overlay.spec["operators"] = {"nvidiaGpu": {"draFeatureGates": {"MPSSupport": True}}}
    lab.start(site("dra")).converge(overlay.build())
    account = lab.plane.account_kubeconfig("gpu-gitops", "gpu-gitops-reconciler")
    assert run("collect -o json", overlay.path, "--kubeconfig", account, "--file", dump).code == 0
    for source in (("--kubeconfig", account), ("--dump", dump)):
        assert run("check", overlay.path, *source).code == 0
