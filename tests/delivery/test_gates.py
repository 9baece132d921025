"""The gates order an install, and let a fix through."""

import pytest

from tests.delivery.repository import Repository
from tests.delivery.syncers import ArgoCd, Flux
from tests.end_to_end import acts
from tests.end_to_end.overlay import check
from tests.lab.hardware import Machine
from tests.lab.objects import dig, is_deleted, name
from tests.lab.sites import site

pytestmark = pytest.mark.lab
either_syncer = pytest.mark.parametrize("play", [ArgoCd, Flux])
flux_extended = pytest.mark.parametrize(
    "play", [ArgoCd, pytest.param(Flux, marks=pytest.mark.extended)]
)


def driver_version(lab):
    return dig(lab.api.list("DeviceConfig")[0], "spec.driver.version")


@either_syncer
def test_an_empty_cluster_reaches_ready_with_one_reboot_a_node(lab, tmp_path, play):
    repository = Repository(tmp_path, "nvidia-rdma")
    repository.spec["networks"]["rdmashared-net"]["ipam"] = "nv-ipam"
    for group in repository.groups.values():
        del group["pool"]
    cd = play(lab.start(site("nvidia-rdma"), late_crds=True), repository)
    cd.sync()

    check(lab, repository.path).assert_fine()
    assert (cd.unhealthy(), cd.held_up_by) == (set(), set())
    assert lab.api.list("IPPool")
    assert lab.reboots() == {"master-0": 0, "gpu-0": 1, "gpu-1": 1}
    before = cd.reboots_before
    assert (before["MachineConfigPool"], before["NodeFeatureDiscovery"]) == (0, 2)


@flux_extended
def test_a_driver_is_reverted_with_a_node_dead_and_its_pool_paused(lab, tmp_path, play):
    repository = Repository(tmp_path, "reconciled")
    place = site("reconciled")
    # KMM looks for an image with a pod that tolerates no taint, and both GPU nodes will have one.
    place.machines.append(Machine("cpu-0"))
    group, cd = repository.groups["mi210"], play(lab.start(place), repository)
    cd.sync()
    assert (cd.unhealthy(), cd.reboots_before["DeviceConfig"]) == (set(), 2)

    lab.cluster.faults.add("build-fails")
    group["gpu"]["driver"]["version"] = "7.1"
    cd.sync()
    with lab.acting():
        lab.machines["gpu-1"].faults.add("powered-off")
        lab.api.patch(lab.api.get("MachineConfigPool", "mi210"), {"spec": {"paused": True}})
    assert (driver_version(lab), cd.unhealthy()) == ("7.1", {"DeviceConfig"})

    # The same commit edits the pool and its MachineConfig, and adds to the last stage.
    group["gpu"]["driver"]["version"] = "7.0"
    group["host"] = {"kernelArguments": ["quiet"]}
    repository.spec["objects"] = {
        "MachineConfigPool/mi210": {"labels": {"edited": "yes"}},
        "ServiceMonitor/gpu-gitops-reconciler": {"labels": {"edited": "yes"}},
    }
    cd.sync()
    assert driver_version(lab) == "7.0"
    assert lab.api.list("ServiceMonitor")[0]["metadata"]["labels"]["edited"] == "yes"
    assert cd.held_up_by <= {"DeviceConfig"}
    assert check(lab, repository.path).drift == []
    # KMM holds the failed build against every image of that kernel, until its records are deleted.
    acts.forget_builds(lab)
    assert lab.machines["gpu-0"].boot.resources == {"amd.com/gpu": 4}


@flux_extended
def test_removal_in_reverse_leaves_nothing_stuck(lab, tmp_path, play):
    repository = Repository(tmp_path, "amd-containers")
    modules = Repository(tmp_path / "other", "kernel-module").groups["workers"]["kernelModules"]
    repository.groups["mi210"]["kernelModules"] = modules
    cd = play(lab.start(site("amd-containers")), repository)
    cd.sync()
    installed = list(cd.applied.values())
    assert len(lab.api.list("Module")) == 2

    repository.groups["mi210"]["state"] = "absent"
    cd.sync()
    assert "GroupRemovable" in str(check(lab, repository.path).warnings)
    repository.groups.clear()
    cd.sync()

    left = [live for obj in installed if (live := lab.api.live(obj))]
    assert [name(obj) for obj in left if is_deleted(obj)] == []
    assert [name(obj) for obj in left if cd.using.may_prune(obj)] == ["gpu-gitops-expectations"]
    assert lab.api.list("Module") == []
    assert [machine.boot.resources for machine in lab.machines.values()] == [{}] * 3
    assert lab.reboots() == {"master-0": 0, "gpu-0": 2, "gpu-1": 2}


@pytest.mark.extended
@either_syncer
def test_an_install_that_is_stuck_at_its_first_gate_is_reported(lab, tmp_path, play):
    repository = Repository(tmp_path, "reconciled")
    repository.spec["operators"] = {"kmm": {"approval": "Manual"}}
    cd = play(lab.start(site("reconciled")), repository)
    with pytest.raises(AssertionError, match="would wait for ever"):
        cd.sync()
    assert {"ConfigMap", "Deployment"} <= cd.reboots_before.keys()
    assert "MachineConfig" not in cd.reboots_before
    assert cd.held_up_by == {"Subscription"}
