"""Patches and settings that reach the MPS control daemon or the vGPUs, and those that do not."""

import json

import pytest

from gitops.kube import kinds
from gitops.plan import plan
from tests.plan.cases import GONE, cluster_of, find, live, manifest, notes, paces, put, worker

OPERATOR = "operators.nvidiaGpu"
STATED = {"type": "A10-4Q", "managerImage": "r.example.com/vgpu-manager:580.95.02"}
TYPES = "vgpu-configs: {A10-4Q: [{vgpu-devices: {A10-4Q: %d}}]}"
SHARES = "sharing: {mps: {resources: [{name: nvidia.com/gpu, replicas: %d}]}}"


def one_group(**gpu):
    group = {"nodes": ["a", "b"], "cpu": "amd", "gpu": gpu}
    return cluster_of(operators={"nvidiaGpu": {"channel": "v26.7"}}, nodeGroups={"g": group})


WHOLE, MPS = one_group(model="L4"), one_group(model="L4", mps=4)
VGPU = one_group(model="A10", mode="vgpu", vgpu=STATED)
HELD = VGPU.set(f"{OPERATOR}.updateStrategy", "OnDelete")
APART = VGPU.set(f"{OPERATOR}.driverPerGroup", True)


@pytest.mark.parametrize(
    ("example", "path", "value", "worst"),
    [
        (MPS, "devicePlugin.mps.root", "/run/mps", "DriverReload a,b x1"),
        (MPS, "devicePlugin.args", ["-v"], "PodRestart a,b x1"),
        (MPS, "validator.version", "v1", "DriverReload a,b x1"),
        (MPS, "gfd.enabled", False, "DriverReload a,b x2"),
        (MPS, "gfd.args", ["-v"], "DriverReload? a,b x1"),
        (MPS, "driver.imagePullSecrets", ["new"], "DriverReload a,b x1"),
        (WHOLE, "driver.imagePullSecrets", ["new"], "PodRestart a,b x1"),
        (WHOLE, "devicePlugin.mps.root", "/run/mps", "PodRestart a,b x1"),
        (VGPU, "vgpuManager.kernelModuleConfig.name", "c", "DriverReload a,b x2"),
        (VGPU, "vgpuManager.enabled", False, "DriverReload a,b x2"),
        (VGPU, "daemonsets.priorityClassName", "high", "DriverReload a,b x2"),
        (VGPU, "vgpuDeviceManager.config.name", "c", "DriverReload? a,b x2"),
        (VGPU, "sandboxDevicePlugin.args", ["-v"], "PodRestart a,b x1"),
        (VGPU, "gdrcopy.enabled", True, "DriverReload a,b x2"),
        (VGPU, "driver.resources.limits.cpu", "4", "DriverReload a,b x2"),
        (HELD, "vgpuManager.version", "580.105.06", "DriverReload… a,b x1"),
        (HELD, "gds.enabled", True, "DriverReload… a,b x1"),
        (HELD, "operator.use_ocp_driver_toolkit", False, "DriverReload a,b x2"),
    ],
)
def test_a_patch_of_the_policy(example, path, value, worst):
    assert paces(example.to(example.patch("ClusterPolicy", f"spec.{path}", value)))[0] == worst


def test_gpudirect_of_another_group_reloads_the_vgpu_manager():
    old = VGPU.set("nodeGroups.pods", {"nodes": ["c"], "gpu": {"model": "L4"}})
    assert "DriverReload a,b x2" in paces(
        old.to(old.set("nodeGroups.pods.gpu.gpuDirect", ["gdrcopy"]))
    )


@pytest.mark.parametrize(
    ("example", "path", "value"),
    [
        (VGPU, "gdrcopy.version", "v2.5"),
        (VGPU, "driver.imagePullSecrets", ["new"]),
        (APART, "gdrcopy.enabled", True),
        (
            VGPU.patch("ClusterPolicy", "spec.operator.use_ocp_driver_toolkit", False),
            "gds.enabled",
            True,
        ),
    ],
)
def test_what_does_not_reach_the_vgpu_manager(example, path, value):
    assert paces(example.to(example.patch("ClusterPolicy", f"spec.{path}", value))) == []


@pytest.mark.parametrize(
    ("example", "worst"),
    [
        (VGPU, "DriverReload? a,b x2"),
        (MPS, "DriverReload? a,b x1"),
        (one_group(model="A10", mode="pf-passthrough"), "DriverReload? a,b x1"),
        (WHOLE, "PodRestart? a,b x1"),
    ],
)
def test_the_end_of_on_delete_replaces_the_pods_that_were_held(example, worst):
    held = example.set(f"{OPERATOR}.updateStrategy", "OnDelete")
    assert paces(held.to(example))[0] == worst
    assert paces(example.to(held)) == []


def with_config_map(example, field, **data):
    config_map = manifest(kinds.CONFIG_MAP, "c", "nvidia-gpu-operator", data=data)
    return example.patch("ClusterPolicy", f"spec.{field}.name", "c").add(config_map)


@pytest.mark.parametrize(
    ("data", "worst"),
    [({"a": "y"}, "DriverReload… a,b x1"), ({"a": "x", "b": "x"}, "DriverReload a,b x2")],
)
def test_each_file_of_the_managers_parameters_is_a_mount(data, worst):
    old, new = (
        with_config_map(VGPU, "vgpuManager.kernelModuleConfig", **d) for d in ({"a": "x"}, data)
    )
    assert paces(old.to(new))[0] == worst


def test_an_edited_vgpu_config_acts_when_its_reader_restarts():
    old, new = (
        with_config_map(VGPU, "vgpuDeviceManager.config", **{"config.yaml": TYPES % n})
        for n in (6, 3)
    )
    assert paces(old.to(new))[0] == "DriverReload… a,b x2"
    restarted = new.patch("ClusterPolicy", "spec.vgpuDeviceManager.args", ["-v"])
    assert paces(old.to(restarted))[0] == "DriverReload a,b x2"


def test_a_vgpu_manager_leaves_with_its_owner_label():
    label = ("spec", "rules", 0, "labels", "nvidia.com/gpu-operator.driver.owner")
    assert (
        paces(APART.to(APART.patch("NodeFeatureRule/gpu-gitops-groups", label, GONE)))[0]
        == "DriverReload a,b x2"
    )


def test_a_precompiled_manager_has_another_daemon_set():
    new = APART.patch("NVIDIADriver", "spec.usePrecompiled", True)
    assert paces(APART.to(new)) == ["DriverReload a,b x2"]


def test_the_order_of_the_managers_variables_counts():
    env = [{"name": name, "value": "1"} for name in "AB"]
    old, new = (VGPU.patch("ClusterPolicy", "spec.vgpuManager.env", e) for e in (env, env[::-1]))
    assert paces(old.to(new)) == ["DriverReload a,b x2"]


def test_the_nodes_label_tells_of_mps_where_git_lacks_the_config():
    old = MPS.drop("ConfigMap/device-plugin-config")
    labels = {"feature.node.kubernetes.io/pci-10de.present": "true"}
    cluster = live(worker("a", labels | {"nvidia.com/mps.capable": "true"}), worker("b", labels))
    new = old.patch("ClusterPolicy", "spec.devicePlugin.version", "v1")
    assert paces(old.to(new, cluster))[0] == "DriverReload a x1"


def hand_written(workload):
    """Nothing in Git labels a node, so an admin may have labelled some for any workload."""
    on = {"enabled": True}
    spec = dict.fromkeys(("driver", "vfioManager", "vgpuManager", "sandboxDevicePlugin"), on)
    spec["sandboxWorkloads"] = on | {"defaultWorkload": workload}
    spec["devicePlugin"], spec["vgpuDeviceManager"] = (
        {"config": {"name": "c"}},
        on | {"config": {"name": "v"}},
    )
    data = {"c": {"mine": SHARES % 4}, "v": {"config.yaml": TYPES % 6}}
    objects = [
        manifest(kinds.CONFIG_MAP, n, "nvidia-gpu-operator", data=d) for n, d in data.items()
    ]
    return json.loads(json.dumps([manifest(kinds.CLUSTER_POLICY, "policy", spec=spec), *objects]))


@pytest.mark.parametrize(
    ("default", "target", "path", "value", "labelled"),
    [
        ("container", "ClusterPolicy", "spec.vgpuManager.version", "2", "vm-vgpu"),
        ("container", "ClusterPolicy", "spec.vfioManager.version", "2", "vm-passthrough"),
        ("container", "ConfigMap/v", ("data", "config.yaml"), TYPES % 3, "vgpu.config=A10-4Q"),
        ("vm-passthrough", "ClusterPolicy", "spec.driver.version", "2", "container"),
        ("vm-vgpu", "ConfigMap/c", "data.mine", SHARES % 2, "device-plugin.config=mine"),
    ],
)
def test_nodes_that_an_admin_has_labelled(default, target, path, value, labelled):
    old, new = hand_written(default), hand_written(default)
    put(find(new, target), path, value)
    worst = plan(old, new).disruptions[0]
    assert worst.action == "DriverReload"
    assert labelled in str(worst.other_nodes)


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (WHOLE, MPS, "ManualStep"),
        (VGPU, VGPU.group("gpu.vgpu.type", "A10-8Q"), "ManualStep"),
        (VGPU, APART, "AbsentFirst"),
        (VGPU, one_group(model="A10", mode="pf-passthrough"), "AbsentFirst"),
    ],
)
def test_what_a_person_must_do_first(old, new, note):
    assert note in notes(old.to(new))
