"""What is being removed shows in the verdict until it is gone."""

import pytest

from tests.end_to_end.overlay import Overlay, check, on

pytestmark = pytest.mark.lab


@on("kernel-module")
def test_a_module_that_left_git_shows_until_it_is_unloaded(converged, tmp_path):
    lab, overlay = converged("kernel-module"), Overlay(tmp_path, "kernel-module")
    modules = overlay.groups["workers"]["kernelModules"]
    modules["other"] = modules.pop("simple-kmod") | {"modules": ["other"]}
    objects = overlay.build()

    lab.sync(objects, prune=False)
    unpruned = check(lab, overlay.path)
    assert ("Module", "Orphaned") in [(entry["kind"], entry["type"]) for entry in unpruned.drift]
    assert unpruned.code == 1

    lab.sync(objects)
    check(lab, overlay.path).assert_fine()
    assert lab.machines["worker-0"].modules == {"other"}


@on("t4-passthrough")
def test_a_device_that_outlives_its_permission_is_stale(converged, tmp_path):
    lab, overlay = converged("t4-passthrough"), Overlay(tmp_path, "t4-passthrough")
    overlay.groups["t4"]["state"] = "absent"
    lab.machines["gpu-0"].faults |= {"stale-virt-handler"}
    lab.stopped.add("machine-config-controller")
    lab.sync(overlay.build())
    stale = check(lab, overlay.path)
    assert stale.state == "Progressing"
    assert "nvidia.com/TU104GL_Tesla_T4" in str(stale.nodes["gpu-0"]["checks"])

    lab.stopped.clear()
    lab.settle()
    check(lab, overlay.path).assert_fine()
