"""What each operator does to the nodes, one edit a row."""

import pytest

from gitops.kube import kinds
from tests.plan.cases import (
    AMD,
    GONE,
    KMOD,
    MIXED,
    RDMA,
    T4,
    VF,
    lines,
    live,
    manifest,
    notes,
    worker,
)

GPUS = "gpu-0,gpu-1"
WORKERS = "nodes with node-role.kubernetes.io/worker="
MI300X = "nodes with node-role.kubernetes.io/mi300x="
H100, V100 = "h100-0,h100-1", "v100-0,v100-1"
NEW_AMD = AMD.group("gpu.driver.version", "6.4.3")
NO_REBOOT = NEW_AMD.group("gpu.driver.upgrade.reboot", False)
MANUAL_AMD = AMD.group("gpu.driver.rollout", "manual")
NEW_V100 = MIXED.set("nodeGroups.v100.gpu.driver.version", "580.126.20")
VFS = "nodeGroups.h100.rdma.sriov.roce0"
HARDWARE = "NodeFeatureRule/gpu-gitops-hardware"
AMD_IDS = "spec.rules.0.matchFeatures.0.matchExpressions.device.value"
ON_DELETE = {"upgradeStrategy": "OnDelete"}
OLD_NFD = AMD.set("openshift.version", "4.17")
DOCA_ENV = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]

# Before, after, and the disruptions. `?` is the worse case, and `…` does not happen by itself.
ROWS = {
    "nvidia: no driver takes the node": (
        MIXED,
        MIXED.set("nodeGroups.v100.nodes", ["v100-0"]),
        ["DriverReload v100-1", "PodRestart v100-1", "ResourceRemoved nvidia.com/gpu"],
    ),
    "amd: version": (AMD, NEW_AMD, [f"Reboot {GPUS}"]),
    "amd: rebootRequired defaults to true": (
        AMD,
        NO_REBOOT.patch("DeviceConfig", "spec.driver.upgradePolicy.rebootRequired", GONE),
        [f"Reboot {GPUS}"],
    ),
    "amd: no reboot": (AMD, NO_REBOOT, [f"DriverReload {GPUS}"]),
    "amd: its drain takes only GPU pods": (
        AMD,
        NO_REBOOT.group("gpu.driver.upgrade.drain", True),
        [f"DriverReload {GPUS}"],
    ),
    "amd: canary": (AMD, NEW_AMD.group("gpu.driver.rollout", "manual"), [f"DriverReload… {GPUS}"]),
    "amd: the canary ends": (MANUAL_AMD, AMD, [f"Reboot? {GPUS}"]),
    "amd: the policy alone": (AMD, AMD.group("gpu.driver.upgrade.maxParallel", 2), []),
    "amd: parameters": (
        AMD,
        AMD.group("gpu.driver.parameters", ["a=1"]),
        [f"DriverReload {GPUS}"],
    ),
    "amd: metrics": (AMD, AMD.group("gpu.metrics", False), [f"PodRestart {GPUS}"]),
    "amd: plugin on OnDelete": (
        AMD,
        AMD.group("gpu.devicePlugin.image", "registry.example.com/plugin:2").patch(
            "DeviceConfig", "spec.devicePlugin.upgradePolicy", ON_DELETE
        ),
        [f"PodRestart… {GPUS}"],
    ),
    "amd: plugin off by a patch": (
        AMD,
        AMD.patch("DeviceConfig", "spec.devicePlugin.enableDevicePlugin", False),
        [f"PodRestart {GPUS}", "ResourceRemoved amd.com/gpu"],
    ),
    "amd: partition": (MIXED, MIXED.group("gpu.partition", "spx-nps1"), [f"Drain… {MI300X}"]),
    "nfd: the card's id leaves the rule": (
        AMD,
        AMD.patch(HARDWARE, AMD_IDS, ["74a1"]),
        [f"DriverReload {GPUS}", "ResourceRemoved amd.com/gpu"],
    ),
    "nfd: another id joins the rule": (AMD, AMD.patch(HARDWARE, AMD_IDS, ["740f", "74a1"]), []),
    "nfd: labels left to the admin": (
        AMD,
        AMD.group("nodeLabels", "admin"),
        [f"DriverReload {GPUS}", "ResourceRemoved amd.com/gpu"],
    ),
    "nfd: a protected rule leaves Git": (AMD, AMD.drop(HARDWARE), []),
    "nfd: the worker still gives NVIDIA's labels": (
        RDMA,
        RDMA.patch(HARDWARE, "spec.rules", []),
        [],
    ),
    "nfd: an old worker restarts": (
        OLD_NFD,
        OLD_NFD.set("operators.nfd.image", "registry.example.com/nfd:2"),
        [f"DriverReload? {GPUS}", "PodRestart"],
    ),
    "nfd: a new worker restarts": (
        AMD,
        AMD.set("operators.nfd.image", "registry.example.com/nfd:2"),
        ["PodRestart"],
    ),
    "nvidia: one group's driver": (MIXED, NEW_V100, [f"DriverReload {V100}"]),
    "nvidia: no upgrade policy": (
        MIXED,
        NEW_V100.patch("ClusterPolicy", "spec.driver.upgradePolicy", GONE),
        [f"DriverReload… {V100}"],
    ),
    "nvidia: MIG": (MIXED, MIXED.set("nodeGroups.a100.gpu.mig", "3g.20gb"), ["Reboot? a100-0"]),
    "nvidia: MIG off": (MIXED, MIXED.set("nodeGroups.a100.gpu.mig", GONE), ["Reboot? a100-0"]),
    "nvidia: time slicing": (
        MIXED,
        MIXED.set("nodeGroups.v100.gpu.timeSlicing", 2),
        [f"PodRestart {V100}"],
    ),
    "nvidia: time slicing renames": (
        MIXED,
        MIXED.set("nodeGroups.v100.gpu.timeSlicing", {"replicas": 4, "rename": True}),
        [f"PodRestart {V100}", "ResourceRemoved nvidia.com/gpu"],
    ),
    "doca: version": (
        MIXED,
        MIXED.patch("NicClusterPolicy", "spec.ofedDriver.version", "2"),
        [f"Drain {H100}"],
    ),
    "doca: env reordered": (
        MIXED.patch("NicClusterPolicy", "spec.ofedDriver.env", DOCA_ENV),
        MIXED.patch("NicClusterPolicy", "spec.ofedDriver.env", DOCA_ENV[::-1]),
        [f"Drain {H100}"],
    ),
    "doca: removed": (
        MIXED,
        MIXED.patch("NicClusterPolicy", "spec.ofedDriver", GONE),
        [f"DriverReload {H100}"],
    ),
    "sriov: VFs": (MIXED, MIXED.set(f"{VFS}.vfs", 4), [f"Reboot? {H100}"]),
    "sriov: link type": (MIXED, MIXED.set(f"{VFS}.linkType", "eth"), [f"Reboot? {H100}"]),
    "sriov: MTU": (MIXED, MIXED.set(f"{VFS}.mtu", 1500), [f"Drain {H100}"]),
    "sriov: policy renamed": (
        MIXED,
        MIXED.patch("SriovNetworkNodePolicy", "metadata.name", "b"),
        [f"Drain {H100}"],
    ),
    "sriov: policy removed": (
        MIXED,
        MIXED.drop("SriovNetworkNodePolicy"),
        [f"Reboot? {H100}", "ResourceRemoved openshift.io/roce0"],
    ),
    "a network removed": (MIXED, MIXED.set("networks", {}), ["ResourceRemoved training/roce0"]),
    "kmm: new sources": (
        KMOD,
        KMOD.group("kernelModules.simple-kmod.build.ref", "v2"),
        [f"DriverReload {WORKERS}"],
    ),
    "kubevirt: a resource renamed": (
        T4,
        T4.group("gpu.resourceName", "nvidia.com/t4"),
        ["ResourceRemoved nvidia.com/TU104GL_Tesla_T4"],
    ),
    "olm: a channel": (
        KMOD,
        KMOD.set("operators.kmm.channel", "release-2.5"),
        ["PodRestart?"],
    ),
    "a maintenance window": (
        AMD,
        AMD.set("maintenance", {"gpu-0": {"reason": "fan", "until": "2030-01-01"}}),
        [],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), ROWS.values(), ids=ROWS)
def test_disruptions(before, after, expected):
    found = before.to(after)
    assert lines(found) == expected
    assert found.changes


MOVED = MIXED.set("nodeGroups.v100.nodes", ["v100-0"])
MOVED = MOVED.set("nodeGroups.a100.nodes", ["a100-0", "v100-1"])
NOTES = {
    "NodeMoved": (MIXED, MOVED, "v100-1: moved from group v100 to group a100"),
    "SwitchToNVIDIADriver": (
        RDMA,
        RDMA.set("operators.nvidiaGpu.driverPerGroup", True),
        "every driver pod at once",
    ),
    "ManualStep": (MIXED, MIXED.group("gpu.partition", "spx-nps1"), "amd-dcm=up:NoExecute"),
    "ManualStep, OLM": (MIXED, MIXED.set("operators.nvidiaGpu.channel", "v25.10"), "InstallPlan"),
    "PortsReset": (MIXED, MIXED.patch("NicClusterPolicy", "spec.ofedDriver", GONE), "ConnectX"),
    "OpenShiftVersion": (
        RDMA,
        RDMA.set("openshift.version", "4.21"),
        "do not support 4.21: NVIDIA GPU operator 25.10, NVIDIA network operator",
    ),
    "NotAutomatic": (MIXED, MIXED.group("gpu.partition", GONE), "stay partitioned"),
    "NotAutomatic, KMM": (
        KMOD,
        KMOD.patch("ConfigMap/workers-simple-kmod-dockerfile", "data.dockerfile", "FROM a"),
        "another tag",
    ),
    "NotAutomatic, network": (RDMA, RDMA.set("networks.rdmashared-net.mtu", 9000), "new pods only"),
    "AbsentFirst, pool": (AMD, AMD.set("nodeGroups", {}), "while it has nodes"),
    "AbsentFirst, finalizer": (AMD, AMD.set("nodeGroups", {}), "finalizer"),
    "AbsentFirst, account": (KMOD, KMOD.set("nodeGroups", {}), "unloads as that account"),
    "AbsentFirst, shared": (T4, T4.set("nodeGroups", {}), "entries for nvidia.com/TU104GL"),
    "AbsentFirst, mode": (
        VF,
        VF.group("gpu", {"model": "MI300X", "count": 8}),
        "from vf-passthrough to container",
    ),
}


@pytest.mark.parametrize(("name", "row"), NOTES.items(), ids=NOTES)
def test_notes(name, row):
    before, after, words = row
    assert words in notes(before.to(after))[name.partition(",")[0]]


def test_state_absent_needs_no_step_before_it():
    for example in (AMD, VF, T4, KMOD):
        assert "AbsentFirst" not in notes(example.to(example.group("state", "absent")))


def test_an_upgrade_goes_at_the_policys_pace_and_a_switch_all_at_once():
    def pace(before, after):
        return {(d.group, d.at_once) for d in before.to(after).disruptions if d.nodes}

    assert pace(AMD, NEW_AMD) == {("mi210", 1)}
    wide = NEW_AMD.group("gpu.driver.upgrade", {"maxParallel": 2, "maxUnavailable": "100%"})
    assert pace(AMD, wide) == {("mi210", 2)}
    assert pace(AMD, AMD.group("gpu.driver.parameters", ["a=1"])) == {("mi210", 2)}


def test_a_new_channel_replaces_the_drivers_once_it_is_approved():
    found = MIXED.to(MIXED.patch("Subscription/gpu-operator-certified", "spec.channel", "v26.7"))
    reloads = [d for d in found.disruptions if d.action == "DriverReload"]
    assert [d.group for d in reloads] == ["a100", "h100", "v100"]
    assert all("InstallPlan" in d.waits_for for d in reloads)


def test_a_new_openshift_version_rebuilds_drivers_once_the_cluster_upgrades():
    assert lines(KMOD.to(KMOD.set("openshift.version", "4.20"))) == [f"DriverReload… {WORKERS}"]


@pytest.mark.parametrize(
    "status",
    [{"history": [{"version": "4.17.9"}]}, {"desired": {"version": "4.17.9"}}],
    ids=["live", "from collect"],
)
def test_the_openshift_that_runs_counts_before_the_one_that_git_states(status):
    cluster = live(manifest(kinds.CLUSTER_VERSION, "version", status=status), worker("gpu-0"))
    found = AMD.to(AMD.set("operators.nfd.image", "registry.example.com/nfd:2"), cluster)
    assert any("drops their labels on 4.17" in each.cause for each in found.disruptions)
