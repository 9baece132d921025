"""Fixes that both editions get, and those that edition 1 only warns of."""

import pytest

from tests.support.rendering import Rendered, groups, refusals

SECOND = "defaults: 2\n"
PLUGIN = "devicePlugin: {enabled: false}"
VFS = f"cpu: amd, gpu: {{model: MI300X, mode: vf-passthrough, {PLUGIN}}}"
WHOLE = f"cpu: amd, gpu: {{model: MI300X, mode: pf-passthrough, {PLUGIN}}}"
VFIO = "/etc/modprobe.d/vfio.conf"
OWNER = "nvidia.com/gpu-operator.driver.owner"
SINGLE = "{version: 4.20, topology: single-node}"


def options(rendered, key):
    return rendered[key]["metadata"]["annotations"].get("argocd.argoproj.io/sync-options", "")


@pytest.mark.parametrize("edition", ["", SECOND])
def test_a_module_stays_through_a_cordon_and_a_reboot(edition):
    module = "kernelModules: {m: {modules: [m], image: 'a.b/m:1'}}"
    out = Rendered(edition + groups(a=f"gpu: {{model: MI210}}, {module}"))
    for holder in (out.spec("DeviceConfig/a")["driver"], out.spec("Module/a-m")):
        for name in ("unschedulable", "unreachable", "not-ready", "network-unavailable"):
            assert {"key": f"node.kubernetes.io/{name}", "operator": "Exists"} in holder[
                "tolerations"
            ]


@pytest.mark.parametrize(
    ("group", "openshift", "pool", "pci_id"),
    [
        (VFS, "{version: 4.20}", "a", "1002:74b5"),
        (f"pool: worker, {VFS}", "{version: 4.20}", "worker", "1002:74b5"),
        (WHOLE, "{version: 4.20}", "a", "1002:74a1"),
        (WHOLE, SINGLE, "master", "1002:74a1"),
    ],
)
def test_the_kernel_binds_what_amd_passes_through(group, openshift, pool, pci_id):
    first, second = (Rendered(edition + groups(a=group), openshift) for edition in ("", SECOND))
    assert VFIO not in first.host(pool)[1]
    assert "defaults: 2" in first.warnings
    files = second.host(pool)[1]
    assert files[VFIO] == f"options vfio-pci ids={pci_id} disable_idle_d3=1\n"
    assert files["/etc/modules-load.d/vfio-pci.conf"] == "vfio-pci\n"
    assert not second.warnings


def test_a_whole_card_is_not_bound_on_the_other_nodes_of_a_shared_pool():
    out = Rendered(SECOND + groups(a=f"pool: worker, {WHOLE}", b="gpu: {model: MI300X}"))
    assert VFIO not in out.host("worker")[1]
    assert "own pool" in out.warnings


def test_amds_driver_is_not_upgraded_by_itself_on_a_single_node():
    body = groups(a="gpu: {model: MI210}")
    first, second = Rendered(body, SINGLE), Rendered(SECOND + body, SINGLE)
    assert first.spec("DeviceConfig/a")["driver"]["upgradePolicy"]["enable"]
    assert "rollout: manual" in first.warnings
    assert not second.spec("DeviceConfig/a")["driver"]["upgradePolicy"]["enable"]
    assert (second.expected("a")["rollout"], second.warnings) == ("manual", "")
    stated = groups(a="gpu: {model: MI210, driver: {rollout: automatic}}")
    assert "never ends" in refusals(SECOND + stated, SINGLE)[0]


def with_parameters(edition, value, more="", rest=""):
    driver = f"driver: {{parameters: [NVreg_A={value}]{more}}}"
    return Rendered(edition + rest + groups(a=f"gpu: {{model: T4, {driver}}}"))


def test_other_parameters_get_another_name():
    def name(edition, value):
        out = with_parameters(edition, value)
        named = out.spec("ClusterPolicy/gpu-cluster-policy")["driver"]["kernelModuleConfig"]["name"]
        assert named == out["ConfigMap/nvidia-module-parameters"]["metadata"]["name"]
        assert ("defaults: 2" in out.warnings) == (not edition)
        return named

    assert name("", 0) == name("", 1) == "nvidia-module-parameters"
    assert name(SECOND, 0) == name(SECOND, 0) != name(SECOND, 1)


def test_a_fixed_name_for_the_parameters_is_warned_of():
    fixed = "objects: {ConfigMap/nvidia-module-parameters: {name: ours}}\n"
    assert "reaches no node" in with_parameters(SECOND, 0, rest=fixed).warnings


def test_a_held_node_keeps_the_parameters_that_its_pod_mounts():
    key = "ConfigMap/nvidia-module-parameters"
    assert "Prune=false" in options(with_parameters(SECOND, 0, ", rollout: manual"), key)
    assert "Prune=false" not in options(with_parameters(SECOND, 0), key)


@pytest.mark.parametrize(
    ("settings", "members", "rest", "owner"),
    [
        ("driverPerGroup: true", "", "", "a"),
        ("driverPerGroup: true", "", SECOND + "objects: {NVIDIADriver/a: {name: b}}\n", "b"),
        ("driverPerGroup: true", "", "objects: {NVIDIADriver/a: {omit: true}}\n", None),
        ("driverPerGroup: true", "selector: {a: b}, ", "", None),
        ("driverPerGroup: true, channel: v26.3", "", "", None),
        ("", "", "", None),
    ],
)
def test_a_listed_node_is_given_to_its_driver(settings, members, rest, owner):
    body = f"operators: {{nvidiaGpu: {{{settings}}}}}\n" + groups(a=members + "gpu: {model: T4}")
    (rule,) = Rendered(rest + body).spec("NodeFeatureRule/gpu-gitops-groups")["rules"]
    assert rule["labels"].get(OWNER) == owner


@pytest.mark.parametrize(("channel", "default"), [("v26.7", False), ("v26.3", None)])
def test_an_nvidia_driver_states_what_its_crd_requires(channel, default):
    settings = f"operators: {{nvidiaGpu: {{driverPerGroup: true, channel: {channel}}}}}\n"
    out = Rendered(settings + groups(a="gpu: {model: T4}"))
    assert out.spec("NVIDIADriver/a").get("default") is default


@pytest.mark.parametrize(
    ("edition", "upgrade", "evicts"),
    [("", "", False), (SECOND, "", True), (SECOND, "deleteEmptyDir: false", False)],
)
def test_an_upgrade_evicts_a_pod_with_shared_memory(edition, upgrade, evicts):
    out = Rendered(edition + groups(a=f"gpu: {{model: T4, driver: {{upgrade: {{{upgrade}}}}}}}"))
    policy = out.spec("ClusterPolicy/gpu-cluster-policy")["driver"]["upgradePolicy"]
    assert policy["podDeletion"]["deleteEmptyDir"] is evicts


def test_the_sriov_config_is_left_to_whoever_installs_the_operator():
    body = groups(a="rdma: {sriov: {r: {interfaces: [e0], vfs: 2}}}")
    theirs = "operators: {sriov: {install: false}}\n" + body
    first = Rendered(theirs)
    assert "Prune=false" in options(first, "SriovOperatorConfig/default")
    assert "defaults: 2" in first.warnings
    assert Rendered(SECOND + theirs).of_kind("SriovOperatorConfig") == []
    assert "Prune=false" not in options(Rendered(SECOND + body), "SriovOperatorConfig/default")


@pytest.mark.parametrize(
    ("edition", "topology", "claim", "alone", "warned"),
    [
        ("", "single-node", "claim: c", True, False),
        ("", "single-node", "", False, True),
        ("", "standard", "claim: c", False, True),
        (SECOND, "standard", "claim: c", True, False),
        (SECOND, "standard", "", False, False),
    ],
)
def test_the_registry_fits_its_claim(edition, topology, claim, alone, warned):
    registry = f"imageRegistry: {{storage: pvc, {claim}}}"
    out = Rendered(edition, f"{{version: 4.20, topology: {topology}, {registry}}}")
    spec = out.spec("Config/cluster")
    assert (spec.get("replicas"), spec.get("rolloutStrategy")) == (
        (1, "Recreate") if alone else (None, None)
    )
    assert ("ReadWriteMany" in out.warnings) == warned


@pytest.mark.parametrize(
    ("rest", "tolerates"),
    [
        ("operators: {virtualization: {}}\n", False),
        (SECOND, False),
        (SECOND + "operators: {virtualization: {}}\n", True),
        ("operators: {virtualization: {install: false, tolerateTaints: [gpu]}}\n", True),
    ],
)
def test_virt_handler_tolerates_a_taint_or_render_says_that_it_does_not(rest, tolerates):
    group = "cpu: amd, tolerateTaints: ['gpu:NoSchedule'], gpu: {model: T4, mode: pf-passthrough}"
    out = Rendered(rest + groups(a=group))
    placement = out.spec("HyperConverged/kubevirt-hyperconverged").get("workloads", {})
    keys = [t["key"] for t in placement.get("nodePlacement", {}).get("tolerations", [])]
    assert keys == ["gpu"] * tolerates
    assert ("nodePlacement" in out.warnings) != tolerates


def test_the_default_channel_is_one_that_the_catalog_has():
    body = groups(a="rdma: {shared: {s: {interfaces: [e0]}}}")
    first, second = (Rendered(edition + body, "{version: 4.14}") for edition in ("", SECOND))
    assert first.spec("Subscription/nvidiaNetwork")["channel"] == "v25.4"
    assert "channel: v25.1" in first.warnings
    assert second.spec("Subscription/nvidiaNetwork")["channel"] == "v25.1"
    assert "channel" not in second.warnings
