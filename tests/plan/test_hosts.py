"""Pools and MachineConfigs, where the lab has no example or the worse case differs from it."""

import pytest

from gitops.plan import plan
from tests.plan.cases import AMD, GONE, KMOD, MIXED, T4, VF, file, lines, machine_config, notes

ARGUMENT = AMD.group("host.kernelArguments", ["hugepages=8"])
POOL = "MachineConfigPool"
WORKER_FILE = machine_config("50-a", "worker", file("/etc/a"))
REGISTRIES = file("/etc/containers/registries.conf")
MI300X = "nodes with node-role.kubernetes.io/mi300x="


def reboots(cluster):
    return [line for line in lines(cluster) if line.startswith("Reboot")]


def test_a_reboot_names_its_cause_pool_group_and_pace():
    (reboot,) = AMD.to(ARGUMENT).disruptions
    assert reboot.cause == "the kernel arguments gain hugepages=8"
    assert (reboot.pool, reboot.group, reboot.at_once) == ("mi210", "mi210", 1)


@pytest.mark.parametrize(("stated", "at_once"), [(2, 2), (9, 2), (0, 1), ("99%", 1), ("100%", 2)])
def test_the_pace_follows_max_unavailable(stated, at_once):
    before, after = (each.patch(POOL, "spec.maxUnavailable", stated) for each in (AMD, ARGUMENT))
    assert before.to(after).disruptions[0].at_once == at_once


def test_a_lower_max_unavailable_comes_too_late_for_the_same_sync():
    assert AMD.patch(POOL, "spec.maxUnavailable", 2).to(ARGUMENT).disruptions[0].at_once == 2


def test_a_share_of_unknown_nodes_stays_a_share():
    before = MIXED.patch(f"{POOL}/mi300x", "spec.maxUnavailable", "50%")
    (reboot,) = before.to(before.group("host.kernelArguments", ["a"])).disruptions
    assert (reboot.at_once, reboot.other_nodes) == ("50%", [MI300X])


def test_a_worker_machine_config_reaches_every_custom_pool():
    found = MIXED.to(MIXED.add(WORKER_FILE)).disruptions
    assert [(d.pool, d.nodes) for d in found] == [
        ("h100", ["h100-0", "h100-1"]),
        ("mi300x", []),
        ("worker", ["a100-0", "v100-0", "v100-1"]),
    ]


def test_a_pool_that_git_does_not_hold_is_assumed():
    before = AMD.group("pool", "gpus")
    (reboot,) = before.to(before.group("host.kernelArguments", ["a"])).disruptions
    assert (reboot.pool, reboot.nodes) == ("gpus", ["gpu-0", "gpu-1"])


def test_a_paused_pool_holds_the_reboot_and_unpausing_may_release_one():
    paused = AMD.patch(POOL, "spec.paused", True)
    assert lines(AMD.to(paused)) == []
    assert lines(paused.to(ARGUMENT.patch(POOL, "spec.paused", True))) == ["Reboot… gpu-0,gpu-1"]
    assert lines(paused.to(AMD)) == ["Reboot? gpu-0,gpu-1"]


def test_a_node_that_joins_reboots_alone():
    assert reboots(AMD.to(AMD.group("nodes", ["gpu-0", "gpu-1", "gpu-2"]))) == ["Reboot gpu-2"]


def test_joining_a_pool_with_the_same_content_takes_the_worse_case():
    with_pool = T4.drop("MachineConfig")
    assert lines(with_pool.drop(POOL).to(with_pool)) == ["Reboot? gpu-0"]


@pytest.mark.parametrize("narrows", [True, False])
def test_an_edited_selector_may_move_nodes(narrows):
    narrow = MIXED.group("selector.zone", "a")
    found = MIXED.to(narrow) if narrows else narrow.to(MIXED)
    assert reboots(found) == [f"Reboot? {MI300X}"]
    assert found.disruptions[0].pool == ("worker" if narrows else "mi300x")


def test_a_node_that_a_patch_excludes_leaves_a_selected_pool():
    rule = [{"key": "zone", "operator": "NotIn", "values": ["b"]}]
    after = MIXED.patch(f"{POOL}/mi300x", "spec.nodeSelector.matchExpressions", rule)
    assert reboots(MIXED.to(after)) == [f"Reboot? {MI300X},zone=b"]


def test_a_pool_on_an_nfd_label_empties_with_the_rule():
    by_label = {"matchLabels": {"feature.node.kubernetes.io/amd-gpu": "true"}}
    before = AMD.patch(POOL, "spec.nodeSelector", by_label)
    after = before.patch("NodeFeatureRule/gpu-gitops-hardware", "spec.rules", [])
    reboot = before.to(after).disruptions[0]
    assert (reboot.action, reboot.pool, reboot.nodes) == ("Reboot", "worker", ["gpu-0", "gpu-1"])


@pytest.mark.parametrize("before", [AMD, AMD.group("pool", "old")], ids=["own", "existing"])
def test_another_existing_pool_takes_the_settings_from_the_nodes(before):
    found = before.to(AMD.group("pool", "new"))
    first, second = (d for d in found.disruptions if d.action == "Reboot")
    assert {first.pool, second.pool} > {"new"}
    assert first.nodes + second.nodes == ["gpu-0", "gpu-1"]


def test_a_renamed_group_leaves_its_nodes_in_two_pools():
    found = AMD.to(AMD.set("nodeGroups", {"new": AMD.spec["nodeGroups"]["mi210"]}))
    assert reboots(found) == ["Reboot?… gpu-0,gpu-1"]
    assert {"NodeUnmanaged", "NodeMoved", "AbsentFirst"} <= set(notes(found))


def test_a_pruned_pool_that_has_nodes_must_be_emptied_first():
    before = T4.patch(POOL, "metadata.annotations", GONE)
    found = before.to(before.drop(POOL))
    assert lines(found) == ["Reboot gpu-0"]
    assert "go Degraded" in notes(found)["AbsentFirst"]


def test_an_absent_group_can_be_deleted_in_peace():
    absent = T4.group("state", "absent")
    found = absent.to(absent.set("nodeGroups", {}))
    assert (lines(found), set(notes(found))) == ([], {"NotPruned"})


def test_a_rename_reboots_only_where_kernel_arguments_are_doubled_meanwhile():
    def renamed(**spec):
        old, new = (machine_config(n, "worker", file("/etc/a"), **spec) for n in ("50-a", "50-b"))
        return plan([old], [new]).disruptions

    assert renamed() == []
    assert "part-way through the sync" in renamed(kernelArguments=["a"])[0].cause


@pytest.mark.parametrize(
    "spec",
    [
        {"kernelArguments": ["a", "b"]},
        {"kernelArguments": ["b a"]},
        {"kernelArguments": ["a b"], "kernelType": "realtime"},
        {"kernelArguments": ["a b"], "extensions": ["usbguard"]},
        {"kernelArguments": ["a b"], "osImageURL": "registry.example.com/os@sha256:0"},
    ],
)
def test_what_the_diff_calls_the_same_still_shows_and_reboots(spec):
    before = machine_config("50-a", "worker", kernelArguments=["a b"])
    found = plan([before], [machine_config("50-a", "worker", **spec)])
    assert lines(found) == ["Reboot other workers"]
    assert len(found.changes[0].fields) == 1


def test_a_files_mode_and_a_unit_reboot():
    unit = {"systemd": {"units": [{"name": "a.service", "enabled": True}]}}
    edits = {
        "unit a.service is added": AMD.add(machine_config("50-a", "mi210", ignition=unit)),
        "file /etc/modprobe.d/amdgpu-blacklist.conf changes": AMD.patch(
            "MachineConfig", "spec.config.storage.files.0.mode", 0o600
        ),
    }
    for cause, edited in edits.items():
        assert [(d.action, d.cause) for d in AMD.to(edited).disruptions] == [("Reboot", cause)]


def test_registries_may_drain_but_not_on_a_single_node():
    assert lines(KMOD.to(KMOD.add(machine_config("a", "worker", REGISTRIES))))[0][:7] == "Drain? "
    assert lines(VF.to(VF.add(machine_config("a", "master", REGISTRIES)))) == []


def test_a_single_node_reboots_with_no_drain():
    found = VF.to(VF.group("cpu", "amd"))
    assert (lines(found), set(notes(found))) == (["Reboot sno-0"], {"NoDrain"})


def test_a_compact_clusters_nodes_take_the_masters_configs():
    compact = MIXED.set("openshift.topology", "compact")
    compact = compact.set("nodeGroups", {"a100": MIXED.spec["nodeGroups"]["a100"]})
    compact = compact.set("networks", {})
    found = compact.to(compact.add(machine_config("a", "master", file("/etc/a"))))
    assert lines(found) == ["Reboot a100-0,other control plane nodes"]


def test_a_label_by_which_a_kubelet_config_chooses_the_pool():
    label = ("metadata", "labels", "pools.operator.machineconfiguration.openshift.io/worker")
    assert lines(AMD.to(AMD.patch(POOL, label, ""))) == ["Reboot? gpu-0,gpu-1"]
    assert lines(AMD.to(AMD.patch(POOL, "metadata.labels.team", "gpu"))) == []
