"""What the lab's stories do not show: a plan with no cluster, its notes, and whose claims count."""

import pytest

from gitops.kube import kinds
from tests.plan.cases import GONE, Example, lines, live, manifest, notes, paces, worker

DRA = Example("dra")
H200, MI300X = "nodeGroups.h200.", "nodeGroups.mi300x."
BOTH = "h200-0,h200-1"


def pod_with_claim(name, node, driver, **result):
    """With no driver, its claim is not among those that were read."""
    spec = {"nodeName": node, "resourceClaims": [{"name": "a"}], "containers": [{"name": "a"}]}
    pod = manifest(kinds.POD, name, "jobs", spec=spec)
    pod["metadata"] |= {"uid": name, "ownerReferences": [{"controller": True}]}
    status = {
        "allocation": {"devices": {"results": [{"driver": driver} | result]}},
        "reservedFor": [{"uid": name}],
    }
    return [pod, manifest(kinds.RESOURCE_CLAIM, name, "jobs", status=status)][: 1 + bool(driver)]


NAMES = BOTH.split(",")
NODES = [worker(name, {"feature.node.kubernetes.io/pci-10de.present": "true"}) for name in NAMES]
CLUSTER = live(
    *NODES,
    worker("mi300x-0"),
    *pod_with_claim("train", "h200-0", "gpu.nvidia.com"),
    *pod_with_claim("monitor", "h200-0", "gpu.nvidia.com", adminAccess=True),
    *pod_with_claim("router", "h200-1", "nic.example.com"),
    *pod_with_claim("unread", "h200-1", None),
    *pod_with_claim("serve", "mi300x-0", "gpu.amd.com"),
)


def stopped(plan, resource):
    (found,) = (d for d in plan.disruptions if d.resource == resource)
    return [workload.name for workload in found.evicts]


def test_it_names_the_pods_whose_claims_lose_their_driver():
    plan = DRA.to(DRA.set(f"{H200}state", "absent"), CLUSTER)
    assert stopped(plan, "gpu.nvidia.com") == ["train", "unread"]
    assert "first stop the pods with claims" in notes(plan)["ManualStep"]


def test_a_restart_of_the_plugin_stops_no_claim():
    plan = DRA.to(DRA.set("operators.nvidiaGpu.computeDomains", True), CLUSTER)
    assert paces(plan) == [f"PodRestart {BOTH} x2"]
    assert plan.disruptions[0].evicts == []


@pytest.mark.parametrize(("group", "name"), [(H200, "nvidia.com"), (MI300X, "amd.com")])
def test_a_move_goes_through_absent(group, name):
    plugin, absent = DRA.set(f"{group}gpu.allocation", GONE), DRA.set(f"{group}state", "absent")
    for old, new, lost in ((DRA, plugin, f"gpu.{name}"), (plugin, DRA, f"{name}/gpu")):
        plan = old.to(new)
        assert "neither knows" in notes(plan)["AbsentFirst"]
        assert f"ResourceRemoved {lost}" in lines(plan)
    assert "AbsentFirst" not in notes(DRA.to(absent)) | notes(absent.to(plugin))


def test_one_commit_cannot_swap_the_two_objects_even_on_other_nodes():
    plugin = DRA.set(f"{H200}gpu.allocation", GONE).set(f"{H200}nodes", ["other"])
    assert "serves neither" in notes(plugin.to(DRA))["AbsentFirst"]


def test_amds_upgrade_waits_where_a_pod_holds_a_claim():
    newer = DRA.set(f"{MI300X}gpu.driver.version", "30.30")
    assert lines(DRA.to(newer, CLUSTER)) == ["Reboot… mi300x-0", "PodRestart mi300x-0"]
    assert lines(DRA.to(newer)) == ["Reboot mi300x-0"]
    assert "evicts no pod that holds a ResourceClaim" in notes(DRA.to(newer))["ManualStep"]


@pytest.mark.parametrize(
    ("group", "kind", "path", "driver"),
    [
        (H200, "GPUCluster", "spec.daemonsets.tolerations", "gpu.nvidia.com"),
        (MI300X, "DeviceConfig", "spec.draDriver.tolerations", "gpu.amd.com"),
    ],
)
def test_a_plugin_that_loses_a_toleration_may_take_the_devices_along(group, kind, path, driver):
    tainted = DRA.set(f"{group}tolerateTaints", ["team"])
    assert f"ResourceRemoved? {driver}" in lines(tainted.to(tainted.patch(kind, path, GONE)))


def test_a_restated_default_is_no_change():
    restated = DRA.patch("GPUCluster", "spec.hostPaths.kubeletRootDir", "/var/lib/kubelet")
    assert DRA.to(restated.patch("GPUCluster", "spec.dcgmExporter.enabled", GONE)).is_empty
    assert lines(DRA.to(DRA.patch("GPUCluster", "spec.dcgmExporter", GONE))) == [
        f"PodRestart {BOTH}"
    ]


def test_a_leftover_claim_blocks_a_returning_driver():
    absent = DRA.set(f"{H200}state", "absent")
    assert "First stop jobs/monitor, jobs/train" in notes(absent.to(DRA, CLUSTER))["ManualStep"]
    assert "First stop any such pod" in notes(absent.to(DRA))["ManualStep"]
    for plan in (absent.to(DRA, live(*NODES)), DRA.to(DRA.set(f"{H200}nodes", [*NAMES, "new"]))):
        assert "ResourceClaim" not in str(notes(plan))


def test_a_claim_blocks_a_driver_that_is_replaced_outside_its_policy():
    plan = DRA.to(DRA.patch("NVIDIADriver", "spec.usePrecompiled", True), CLUSTER)
    assert "First stop jobs/monitor, jobs/train" in notes(plan)["ManualStep"]


def test_an_upgrade_is_blocked_only_by_an_admins_claim_that_is_not_the_operators():
    newer = DRA.set(f"{H200}gpu.driver.version", "580.126.20")
    assert notes(DRA.to(newer, CLUSTER))["ManualStep"].endswith("First stop jobs/monitor")
    pod, claim = pod_with_claim("own", "h200-0", "gpu.nvidia.com", adminAccess=True)
    pod["metadata"]["ownerReferences"][0]["name"] = "nvidia-dra-validator"
    assert "ManualStep" not in notes(DRA.to(newer, live(*NODES, pod, claim)))


def test_claims_on_compute_domains_go_before_their_driver():
    plan = DRA.set("operators.nvidiaGpu.computeDomains", True).to(DRA)
    assert "claims on compute-domain.nvidia.com" in notes(plan)["ManualStep"]


def test_amds_plugin_has_a_selector_of_its_own():
    def selecting(name):
        chosen = {"kubernetes.io/hostname": name}
        return DRA.to(DRA.patch("DeviceConfig", "spec.draDriver.selector", chosen), CLUSTER)

    assert "serve" in stopped(selecting("other"), "gpu.amd.com")
    assert lines(selecting("mi300x-0")) == ["PodRestart mi300x-0"]
    narrow = DRA.patch("DeviceConfig", "spec.draDriver.selector", {"team": "a"})
    assert "ResourceRemoved? gpu.amd.com" in lines(DRA.to(narrow))
    assert lines(narrow.to(DRA)) == ["PodRestart mi300x-0"]
