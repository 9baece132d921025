"""What is left on a node shows until it is gone."""

from tests.constructed import changes as c
from tests.constructed import consistency
from tests.constructed.clusters import AMD_READY, VFIO_READY, healthy
from tests.constructed.world import JUST_NOW, manifest, node_of


def left_on(world):
    check = node_of(world.verdict()).first_broken
    return check and (check.reason, check.state, check.message)


def test_an_absent_group_lists_what_is_left_until_it_can_be_deleted():
    world = healthy("amd_vf")
    world.forget("DeviceConfig", "HyperConverged")
    world.group.update(state="absent", resources={})
    world.expect["appliedAt"] = JUST_NOW
    reason, state, message = left_on(world)
    assert (reason, state) == ("Leftovers", "Progressing")
    assert all(part in message for part in ("Module", VFIO_READY, "8 VFs", "8 amd.com/gpu_vf"))

    world.group["nodes"] = ["gpu-1"]
    # The Module outlives its owner for one step.
    world.allow(consistency.missing_owner)
    steps = [lambda w: w.live.remove(w.get("DeviceConfig"))]
    steps += [c.delete("Module"), c.delete("NodeModulesConfig", "gpu-1")]
    steps += [c.label(AMD_READY, None), c.label(VFIO_READY, None), c.pci_devices(lambda d: d[::2])]
    for step in [*steps, c.advertise("amd.com/gpu_vf", 0)]:
        assert left_on(world)[0] == "Leftovers"
        step(world)
    assert left_on(world) is None
    assert "GroupRemovable" in [warning.reason for warning in world.verdict().warnings]


def test_unread_records_hide_no_leftover_and_are_owned_up_to():
    world = healthy("kernel_module")
    world.sync(manifest("Namespace", "drivers"))
    world.forget("Module")
    world.group["state"] = "absent"
    world.uncollected |= {"NodeModulesConfig", "Module"}
    assert "ModulesNotSeen" in [limit.reason for limit in world.verdict().not_checked]
    assert left_on(world)[:2] == ("Leftovers", "NotReady")


def test_a_module_that_left_git_shows_on_its_nodes():
    world = healthy("kernel_module")
    world.set("Module", "", "metadata.labels", {"gpu-gitops/stage": "drivers"})
    world.forget("Module")
    reason, state, message = left_on(world)
    assert (reason, state) == ("Leftovers", "NotReady")
    assert "Module drivers/simple" in message
    assert [(entry.kind, entry.type) for entry in world.verdict().drift] == [("Module", "Orphaned")]


def test_a_finalizer_that_waits_for_a_failing_worker_is_named():
    world = healthy("amd_pf")
    world.forget("DeviceConfig")
    world.group["state"] = "absent"
    marks = {"labels": {"gpu-gitops/stage": "drivers"}, "deletionTimestamp": JUST_NOW}
    world.set("DeviceConfig", "", "metadata", marks)
    c.worker("worker-cards-gpu-1", "openshift-amd-gpu", "CrashLoopBackOff")(world)
    stuck = node_of(world.verdict()).first_broken
    assert (stuck.reason, stuck.state) == ("RemovalStuck", "NotReady")
    assert stuck.next.endswith("delete pod worker-cards-gpu-1")


def test_a_group_is_not_removable_until_its_shared_pool_has_rebooted():
    world = healthy("vfio_passthrough")
    world.group["state"] = "absent"
    world.forget("MachineConfig")
    world.delete("MachineConfig", "99-gpu")
    for node in ("gpu-0", "gpu-1"):
        world.advertise("nvidia.com/TU104GL_TESLA_T4", 0, node=node)
    c.retargeted({})(world)
    c.booted({})(world)
    verdict = world.verdict()
    assert [node.state == "Ready" for node in verdict.nodes] == [False, True]
    assert "GroupRemovable" not in [warning.reason for warning in verdict.warnings]
