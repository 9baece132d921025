"""Patches and settings that reach the MPS control daemon or the vGPUs, and those that do not."""

import pytest

from tests.plan.cases import cluster_of, notes, paces

OPERATOR = "operators.nvidiaGpu"
STATED = {"type": "A10-4Q", "managerImage": "r.example.com/vgpu-manager:580.95.02"}


def one_group(**gpu):
    group = {"nodes": ["a", "b"], "cpu": "amd", "gpu": gpu}
    return cluster_of(operators={"nvidiaGpu": {"channel": "v26.7"}}, nodeGroups={"g": group})


WHOLE, MPS = one_group(model="L4"), one_group(model="L4", mps=4)
VGPU = one_group(model="A10", mode="vgpu", vgpu=STATED)
HELD = VGPU.set(f"{OPERATOR}.updateStrategy", "OnDelete")


@pytest.mark.parametrize(
    ("example", "path", "value", "worst"),
    [
        (MPS, "devicePlugin.mps.root", "/run/mps", "DriverReload a,b x1"),
        (MPS, "devicePlugin.args", ["-v"], "PodRestart a,b x1"),
        (MPS, "validator.version", "v1", "DriverReload a,b x1"),
        (MPS, "gfd.enabled", False, "DriverReload a,b x2"),
        (WHOLE, "devicePlugin.mps.root", "/run/mps", "PodRestart a,b x1"),
        (VGPU, "vgpuManager.kernelModuleConfig.name", "c", "DriverReload a,b x2"),
        (VGPU, "vgpuManager.enabled", False, "DriverReload a,b x2"),
        (VGPU, "daemonsets.priorityClassName", "high", "DriverReload a,b x2"),
        (VGPU, "vgpuDeviceManager.config.name", "c", "DriverReload? a,b x2"),
        (VGPU, "sandboxDevicePlugin.args", ["-v"], "PodRestart a,b x1"),
        (HELD, "vgpuManager.version", "580.105.06", "DriverReload… a,b x1"),
    ],
)
def test_a_patch_of_the_policy(example, path, value, worst):
    assert paces(example.to(example.patch("ClusterPolicy", f"spec.{path}", value)))[0] == worst


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (WHOLE, MPS, "ManualStep"),
        (VGPU, VGPU.group("gpu.vgpu.type", "A10-8Q"), "ManualStep"),
        (VGPU, VGPU.set(f"{OPERATOR}.driverPerGroup", True), "AbsentFirst"),
        (VGPU, one_group(model="A10", mode="pf-passthrough"), "AbsentFirst"),
    ],
)
def test_what_a_person_must_do_first(old, new, note):
    assert note in notes(old.to(new))
