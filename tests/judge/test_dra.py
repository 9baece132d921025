"""What a verdict on DRA says beside the nodes' states."""

from gitops.catalog import marks
from gitops.stack.needs import needs
from tests.constructed import dra_scenarios
from tests.constructed.clusters import BUILDERS, healthy
from tests.constructed.world import manifest, node_of

GATE = {"NVMLDeviceHealthCheck": True}


def limits(world):
    return {limit.reason for limit in world.verdict().not_checked}


def test_it_says_where_a_gpu_that_fails_would_go_unseen():
    world = healthy("nvidia_dra")
    assert "HealthNotPublished" in limits(world) & limits(healthy("amd_dra"))
    world.commit("GPUCluster", "", "spec.draDriver.featureGates", GATE)
    assert "HealthNotPublished" not in limits(world)


def test_a_dump_with_no_taint_rules_says_so():
    world = healthy("amd_dra")
    world.uncollected.add("DeviceTaintRule")
    assert world.verdict().state == "Ready" and "NotCollected" in limits(world)


def test_only_a_cluster_with_dra_is_asked_for_its_kinds():
    def asks(name):
        kinds = {need.kind.name for need in needs(healthy(name).desired())}
        return kinds & {"GPUCluster", "ResourceSlice"}

    assert {name: asks(name) for name in BUILDERS if asks(name)} == {
        "nvidia_dra": {"GPUCluster", "ResourceSlice"},
        "amd_dra": {"ResourceSlice"},
    }


def test_a_gpu_cluster_that_another_repository_holds_is_judged():
    world = healthy("nvidia_dra")
    world.forget("GPUCluster")
    assert world.verdict().state == "Ready"
    world.delete(*dra_scenarios.SLICE)
    assert node_of(world.verdict()).first_broken.reason == "SlicesMissing"


def test_a_driver_that_came_with_the_host():
    world = healthy("nvidia_dra")
    world.delete("NVIDIADriver")
    world.forget("NVIDIADriver")
    assert world.verdict().state == "Ready" and "HostDriver" in limits(world)


def test_the_inventory_has_the_driver():
    (nodes,) = healthy("nvidia_dra").verdict().inventory.node_sets
    assert [(driver.name, driver.version) for driver in nodes.drivers] == [("nvidia", "580.1")]


def test_an_edited_gpu_cluster_is_drift():
    world = healthy("nvidia_dra")
    world.set("GPUCluster", "", "spec.dcgmExporter.enabled", False)
    (entry,) = world.verdict().drift
    assert [field.path for field in entry.fields] == ["spec.dcgmExporter.enabled"]


def test_a_gpu_cluster_that_outlasts_its_absent_group_is_an_orphan():
    world = healthy("nvidia_dra")
    for change in dra_scenarios.ABSENT:
        change(world)
    world.store(manifest("GPUCluster", "gpu-cluster", labels={marks.STAGE_LABEL: "drivers"}))
    assert [(entry.type, entry.kind) for entry in world.verdict().drift] == [
        ("Orphaned", "GPUCluster")
    ]
