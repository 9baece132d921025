"""With no expectations, the judge checks what the manifests imply and nothing else."""

import pytest

from gitops.errors import BadInputError
from gitops.stack.scope import gpu_only
from tests.constructed import changes as c
from tests.constructed.clusters import AMD_LABEL, healthy
from tests.constructed.parts import ROLE, host_spec, pool
from tests.constructed.world import manifest, node_of


def only(cluster, *kinds):
    world = healthy(cluster)
    world.expect = None
    world.git = [obj for obj in world.git if obj["kind"] in kinds]
    return world


def reasons(verdict):
    return [check.reason for check in verdict.checks if check.state != "Ready"]


def test_a_single_machine_config_is_judged_on_its_pool_alone():
    world = only("amd_vf", "MachineConfig")
    world.advertise("amd.com/gpu_vf", 0)
    c.status("ClusterOperator", "service-ca", Available=False)(world)
    verdict = world.verdict()
    assert verdict.state == "Ready"
    assert {n.name: [k.check for k in n.checks] for n in verdict.nodes} == {
        "gpu-0": ["Host"],
        "gpu-1": ["Host"],
    }
    c.booted(host_spec())(world)
    assert node_of(world.verdict()).state == "NotReady"


def test_resources_must_be_above_zero_and_equal_to_capacity():
    world = only("amd_containers", "DeviceConfig")
    world.advertise("amd.com/gpu", 2)
    assert world.verdict().state == "Ready"
    world.advertise("amd.com/gpu", 2, 4)
    assert node_of(world.verdict()).first_broken.reason == "CountMismatch"


@pytest.mark.parametrize(
    ("cluster", "kind", "change"),
    [
        (
            "amd_inbox",
            "DeviceConfig",
            c.commit("DeviceConfig", "", "spec.selector", {AMD_LABEL: "no"}),
        ),
        (
            "amd_vf",
            "MachineConfig",
            c.commit("MachineConfig", "99-gpu", "metadata.labels", {ROLE: "typo"}),
        ),
        ("kernel_module", "Module", c.commit("Module", "", "spec.selector", {"a": "b"})),
    ],
)
def test_an_object_that_reaches_no_node_fails(cluster, kind, change):
    world = only(cluster, kind)
    change(world)
    assert reasons(world.verdict()) == ["NoNodesSelected"]


def test_a_build_with_nothing_in_it_fails():
    assert reasons(only("amd_vf").verdict()) == ["NothingToJudge"]


def test_an_allowlist_for_another_plugin_need_only_be_there():
    world = only("amd_vf", "HyperConverged")
    assert world.verdict().state == "Ready"
    world.delete("HyperConverged")
    assert reasons(world.verdict()) == ["NotApplied"]


def test_a_hosted_control_plane_is_judged_without_pools_and_says_so():
    world = only("amd_inbox", "DeviceConfig", "Subscription")
    world.unserved |= {"MachineConfig", "MachineConfigPool"}
    world.delete("ClusterOperator", "machine-config")
    verdict = world.verdict()
    assert verdict.state == "Ready"
    assert "NoMachineConfigApi" in [limit.reason for limit in verdict.not_checked]


def test_a_manifest_may_leave_its_namespace_to_the_syncer():
    for cluster, kind in (("amd_vf", "DeviceConfig"), ("kernel_module", "Module")):
        world = only(cluster, kind)
        del world.git[0]["metadata"]["namespace"]
        assert world.verdict().is_fine


def test_a_manifest_with_a_field_of_the_wrong_type_is_bad_input():
    world = only("amd_vf", "DeviceConfig")
    world.edit_git("DeviceConfig", "", "spec.driver.version", 6.2)
    with pytest.raises(BadInputError, match=r"DeviceConfig .*cards: .*version is a number"):
        world.verdict()


def test_gpu_only_keeps_the_stack_and_what_it_uses():
    stack = healthy("amd_vf").desired().objects
    others = [
        manifest("MachineConfig", "99-chrony", labels={ROLE: "worker"}, spec=host_spec(["quiet"])),
        pool("infra", ["worker", "infra"], "infra"),
        manifest("Subscription", "logging", "logging", spec={"name": "cluster-logging"}),
        manifest("OperatorGroup", "logging", "logging"),
        manifest("ConfigMap", "settings", "shop"),
    ]
    assert gpu_only([*others, *stack]) == stack


def _through_dma_buf(world):
    world.commit("ClusterPolicy", "", "spec.driver.rdma", None)
    world.get("DaemonSet", "nvidia-driver")["spec"]["template"]["spec"]["containers"].pop()
    for node in ("gpu-0", "gpu-1"):
        world.get("Pod", f"nvidia-driver-{node}")["spec"]["containers"].pop()


@pytest.mark.parametrize(
    ("cluster", "change", "limits"),
    [
        (
            "amd_vf",
            c.group(),
            {"Firmware", "BootedState", "Guest", "ImageRecord", "VfioByLabel", "WorkloadNotRun"},
        ),
        ("amd_inbox", c.uncollected("NodeFeature"), {"HostDriver", "NoNodeFeatures"}),
        ("amd_vf", c.forget("HyperConverged"), {"PermissionNotSeen"}),
        ("amd_inbox", c.uncollected("MachineConfig"), {"HostSettingsNotSeen"}),
        ("kernel_module", c.module_with_plugin, {"ResourceUnnamed"}),
        ("vfio_passthrough", c.group(), {"OperatorNotSeen"}),
        (
            "nvidia_rdma",
            _through_dma_buf,
            {"DmaBuf", "LinkState"},
        ),
    ],
)
def test_what_the_api_cannot_show_is_said(cluster, change, limits):
    world = healthy(cluster)
    change(world)
    if not any(obj["kind"] == "HyperConverged" for obj in world.git):
        world.uncollected |= {"HyperConverged", "KubeVirt"}
    verdict = world.verdict()
    assert verdict.state == "Ready"
    assert limits <= {limit.reason for limit in verdict.not_checked}
    assert {k.reason for k in node_of(verdict).checks} == {"Proved"}


def test_a_device_kind_with_no_chain_is_named():
    world = healthy("amd_containers")
    for group, kind in (("deviceplugin.intel.com", "QatPlugin"), ("example.com", "Dashboard")):
        world.sync({"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "a"}})
    said = {limit.reason: limit.message for limit in world.verdict().not_checked}
    assert said["KindNotJudged"].endswith("(QatPlugin.deviceplugin.intel.com)")


@pytest.mark.parametrize("kind", ["PerformanceProfile", "MachineOSConfig"])
def test_host_settings_that_no_link_proves_are_named(kind):
    world = healthy("amd_containers")
    world.sync(manifest(kind, "a", spec={}))
    said = {limit.reason: limit.message for limit in world.verdict().not_checked}
    assert kind in said["KindNotJudged"]
