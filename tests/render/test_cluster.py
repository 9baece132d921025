"""Operators, node labels, removal and the expectations."""

import pytest

from gitops.stack.desired import Desired
from tests.support.rendering import Rendered, groups, refusals

MI210 = "gpu: {model: MI210}"
GROUP = "gpu-gitops/group"


def rules(rendered):
    return {r["name"]: r for r in rendered.spec("NodeFeatureRule/gpu-gitops-groups")["rules"]}


def test_operators_follow_from_the_groups_in_their_install_modes():
    rendered = Rendered(groups(a=MI210))
    assert {
        key: rendered.spec(f"OperatorGroup/{key}") for key in rendered.of_kind("Subscription")
    } == {
        "amdGpu": {},
        "kmm": {},
        "nfd": {"targetNamespaces": ["openshift-nfd"]},
    }


def test_an_operators_settings_reach_its_subscription():
    rendered = Rendered("""
        operators:
          kmm: {namespace: openshift-operators, channel: release-2.4, approval: manual,
                catalog: mine, config: {tolerations: [{operator: Exists, tolerationSeconds: 5}]}}
    """)
    assert rendered.spec("Subscription/kmm") == {
        "name": "kernel-module-management",
        "channel": "release-2.4",
        "source": "mine",
        "sourceNamespace": "openshift-marketplace",
        "installPlanApproval": "Manual",
        "config": {"tolerations": [{"operator": "Exists", "tolerationSeconds": 5}]},
    }
    assert (rendered.of_kind("OperatorGroup"), rendered.of_kind("Namespace")) == (
        [],
        ["gpu-gitops"],
    )


def test_somebody_elses_nfd_gets_rules_and_no_instance():
    rendered = Rendered("operators: {nfd: {install: false, namespace: nfd}}\n" + groups(a=MI210))
    assert rendered.of_kind("NodeFeatureDiscovery") == []
    assert rendered["NodeFeatureRule/gpu-gitops-hardware"]["metadata"]["namespace"] == "nfd"
    assert rendered.expectations["operatorNamespaces"] == {"nfd": "nfd"}


@pytest.mark.parametrize(("version", "pinned"), [("4.16", True), ("4.19", False)])
def test_nfds_image_is_given_only_where_it_is_needed(version, pinned):
    rendered = Rendered("operators: {nfd: {}}", f"{{version: {version}}}")
    assert ("operand" in rendered.spec("NodeFeatureDiscovery/nfd-instance")) is pinned


def test_a_selected_groups_rule_passes_over_listed_nodes():
    rendered = Rendered(groups(a=MI210, b=f"selector: {{role: gpu}}, {MI210}"))
    assert rules(rendered)["b"]["labels"] == {GROUP: "pci.1002.740f"}
    by_name = rules(rendered)["b"]["matchFeatures"][1]["matchExpressions"]["nodename"]
    assert by_name == {"op": "NotIn", "value": ["a-0"]}
    assert rendered.spec("DeviceConfig/b")["selector"]["role"] == "gpu"


def two_selected(first, second, rest=""):
    return Rendered(
        groups(
            a=f"selector: {{x: a}}, gpu: {{model: A30, {first}}}",
            b=f"selector: {{y: b}}, {rest}gpu: {{model: A30, {second}}}",
        )
    )


@pytest.mark.parametrize("rest", ["", "nodeLabels: admin, ", "state: absent, "])
def test_no_rule_sets_a_label_that_a_group_with_the_same_card_does_not_want(rest):
    rendered = two_selected("mig: 1g.6gb", "count: 1", rest)
    assert all(rule["labels"] == {GROUP: "pci.10de.20b7"} for rule in rules(rendered).values())
    assert rendered.expected("a")["labels"]["nvidia.com/mig.config"] == "all-1g.6gb"
    assert "no rule sets nvidia.com/mig.config=all-1g.6gb" in rendered.warnings


@pytest.mark.parametrize("rest", ["", "state: absent, "])
def test_a_rule_keeps_the_labels_on_which_groups_with_one_card_agree(rest):
    rendered = two_selected("mig: 1g.6gb", "mig: 1g.6gb, timeSlicing: 2", rest)
    assert rules(rendered)["a"]["labels"] == rendered.expected("a")["labels"]


def test_cards_that_share_an_id_give_a_node_one_label():
    rendered = Rendered(
        groups(
            a="selector: {x: a}, gpu: {model: MI250X}", b="selector: {x: b}, gpu: {model: MI250}"
        )
    )
    assert [rule["labels"] for rule in rules(rendered).values()] == [{GROUP: "pci.1002.740c"}] * 2


def test_an_absent_group_leaves_only_what_removal_needs():
    body = (
        "cpu: amd, gpu: {model: MI210, mode: vf-passthrough, devicePlugin: {enabled: false}}, "
        "kernelModules: {m: {modules: [m], image: 'r.example.com/m:1'}}, "
        "rdma: {driver: {}, sriov: {r: {interfaces: [e0], vfs: 2}}}"
    )
    present, absent = Rendered(groups(a=body)), Rendered(groups(a=f"state: absent, {body}"))
    assert present.manifests.keys() - absent.manifests.keys() == {
        "DeviceConfig/a",
        "Module/a-m",
        "NicClusterPolicy/nic-cluster-policy",
        "SriovNetworkNodePolicy/a-r",
    }
    assert absent["MachineConfig/a"] == present["MachineConfig/a"]
    assert absent.spec("MachineConfigPool/a")["nodeSelector"] == {
        "matchLabels": {"gpu-gitops/emptied": "a"}
    }
    assert absent.permitted() == []
    assert list(rules(absent)) == ["a"], "the operator cleans up only the nodes that it selects"
    assert absent.expected("a") == {
        "nodes": ["a-0"],
        "state": "absent",
        "resources": {"amd.com/gpu_vf": 0, "openshift.io/r": 0},
        "pool": "a",
    }


def test_an_absent_nvidia_group_sheds_the_operands_that_others_keep():
    rendered = Rendered(groups(a="state: absent, gpu: {model: L4}", b="gpu: {model: L4}"))
    assert rules(rendered)["a"]["labels"] == {"nvidia.com/gpu.deploy.operands": "false"}


def test_the_judge_reads_what_the_spec_says_about_operations():
    rendered = Rendered("""
        maintenance: {a-0: {reason: "fan: #3", until: 2027-01-31}}
        deadlines: {Reboot: 90m}
        ignoreDrift: [{kind: DeviceConfig, path: spec.testRunner, reason: on call}]
    """)
    expectations = Desired(rendered.compiled.rendering.objects).expectations
    assert expectations.model_dump(mode="json", exclude_defaults=True) == {
        "cluster": "sample",
        "openshift": "4.20",
        "maintenance": {"a-0": {"reason": "fan: #3", "until": "2027-01-31T00:00:00Z"}},
        "deadlines": {"reboot": "1h30m"},
        "ignoreDrift": [{"kind": "DeviceConfig", "path": "spec.testRunner", "reason": "on call"}],
    }


def test_references_follow_a_rename():
    rendered = Rendered(
        groups(a="kernelModules: {m: {modules: [m], image: 'r.example.com/m:1'}}")
        + "objects: {ServiceAccount/a-m: {name: loader, labels: {team: ml}}}"
    )
    assert rendered["ServiceAccount/a-m"]["metadata"]["labels"]["team"] == "ml"
    assert rendered.spec("Module/a-m")["moduleLoader"]["serviceAccountName"] == "loader"
    assert rendered["RoleBinding/gpu-gitops-a-m"]["subjects"][0]["name"] == "loader"


def test_another_group_leaves_an_admins_selector_alone():
    own = f"selector: {{x: a}}, nodeLabels: admin, {MI210}"
    rendered = Rendered(groups(a=own, b=MI210))
    assert rendered.spec("DeviceConfig/a")["selector"] == {"x": "a"}


def test_health_conditions_reach_the_expectations_only_when_stated():
    assert "healthConditions" not in Rendered("healthConditions: {fail: []}").expectations
    out = Rendered("healthConditions: {fail: [PsuLost, FanFailed], ignore: [GpuMemWatch]}")
    stored = Desired(out.compiled.rendering.objects).expectations.health_conditions
    assert (stored.fail, stored.ignore) == (["FanFailed", "PsuLost"], ["GpuMemWatch"])


@pytest.mark.parametrize(
    ("block", "cause"),
    [("{fail: [A], ignore: [A]}", "both fail and ignore"), ("{ignore: [Ready]}", "always judged")],
)
def test_health_conditions_that_cannot_hold(block, cause):
    assert cause in refusals(f"healthConditions: {block}")[0]
