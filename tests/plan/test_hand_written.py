"""Manifests with no expectations, kinds that the rules do not know, and what is no change."""

import json

import pytest
from hypothesis import given, settings

from gitops.drift.changes import diff
from gitops.plan import plan
from gitops.plan.model import Action
from tests.plan.cases import AMD, MIXED, RDMA, T4, VF, find, lines, put, rendered
from tests.support.specs import spec_values

OUR_PREFIXES = ("gpu-gitops/", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/")
WORKER_CONFIG = "spec.workerConfig.configData"
TAINT = {"key": "a", "effect": "NoExecute"}
AMD_RULE = "NodeFeatureRule/gpu-gitops-hardware"


def unmanaged(example):
    """As a site would have written it before it took up the tool."""
    objects = [o for o in example.objects if not o["metadata"]["name"].endswith("expectations")]
    objects = [
        o for o in objects if (o["kind"], o["metadata"]["name"]) != ("Namespace", "gpu-gitops")
    ]
    for marks in (
        o["metadata"].get(part, {}) for o in objects for part in ("labels", "annotations")
    ):
        for key in [key for key in marks if key.startswith(OUR_PREFIXES)]:
            del marks[key]
    return objects


def actions(before, after):
    return {d.action.value for d in plan(unmanaged(before), unmanaged(after)).disruptions}


def stranger(kind="KubeletConfig", **fields):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "a"}, **fields}


@pytest.mark.parametrize("example", [AMD, MIXED, RDMA, T4, VF], ids=lambda e: e.name)
def test_adding_our_marks_and_the_expectations_is_an_empty_plan(example):
    assert plan(unmanaged(example), example.objects).is_empty


def test_order_and_spelling_are_an_empty_plan():
    config = find(RDMA.objects, "NicClusterPolicy")["spec"]["rdmaSharedDevicePlugin"]["config"]
    compact = json.dumps(json.loads(config), sort_keys=True)
    after = RDMA.patch("NicClusterPolicy", "spec.rdmaSharedDevicePlugin.config", compact)
    assert compact != config
    assert plan(RDMA.objects, after.objects[::-1]).is_empty


def lists_in(value, path=()):
    if isinstance(value, list) and value != value[::-1]:
        yield path, value
    if isinstance(value, list | dict):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from lists_in(child, (*path, step))


def test_a_reordered_list_differs_as_drift_has_it_unless_it_is_compared_as_written():
    objects = AMD.group("gpu.driver.parameters", ["a=1", "b=2"]).objects
    objects.append(find(RDMA.objects, "NicClusterPolicy"))
    apart = set()
    for obj in objects:
        for path, value in lists_in(obj):
            reordered = json.loads(json.dumps(obj))
            put(reordered, path, value[::-1])
            found = plan(objects, [reordered if each is obj else each for each in objects])
            if found.is_empty == bool(diff(obj, reordered)):
                apart.add((obj["kind"], path[-1]))
    assert apart == {("NicClusterPolicy", "env")}


def test_drivers_are_found_by_their_selectors():
    assert actions(AMD, AMD.group("gpu.driver.version", "6.4.3")) == {"Reboot"}
    assert actions(MIXED, MIXED.set("nodeGroups.h100.rdma.sriov.roce0.vfs", 4)) == {"Reboot"}
    assert actions(MIXED, MIXED.set("nodeGroups.a100.gpu.mig", "3g.20gb")) == {"Reboot"}
    assert actions(RDMA, RDMA.patch("ClusterPolicy", "spec.driver.version", "1")) == {
        "DriverReload"
    }


def test_a_node_that_a_rule_no_longer_names_loses_its_driver():
    found = plan(unmanaged(AMD), unmanaged(AMD.group("nodes", ["gpu-0"])))
    assert lines(found)[:2] == ["Reboot gpu-1", "DriverReload gpu-1"]


def test_a_profile_counts_though_only_an_admin_labels_nodes_for_it():
    before = MIXED.drop("NodeFeatureRule/gpu-gitops-groups")
    sliced = "{sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 2}]}}}"
    slices = before.patch("ConfigMap/device-plugin-config", "data.time-slicing-4", sliced)
    splits = before.patch("ConfigMap/mi300x-partitions", ("data", "config.json"), "{}")
    assert (actions(before, slices), actions(before, splits)) == ({"PodRestart"}, {"Drain"})


def test_a_config_map_that_the_spec_gives_verbatim_may_restart_its_reader():
    before, after = (AMD.set("operators.kmm.configMaps.a.b", value) for value in "cd")
    assert lines(before.to(after)) == ["PodRestart?"]


def test_a_narrowed_rule_unloads_a_driver():
    ids = "spec.rules.0.matchFeatures.0.matchExpressions.device.value"
    assert "DriverReload" in actions(AMD, AMD.patch(AMD_RULE, ids, ["74a1"]))
    assert "DriverReload" in actions(AMD, AMD.drop(AMD_RULE))


@pytest.mark.parametrize(
    ("fields", "blinded"),
    [("[vendor, device]", {"NVIDIA's pods", "DOCA"}), ("[class, vendor]", {"DOCA"})],
)
def test_a_worker_config_that_blinds_an_operator_unloads_its_driver(fields, blinded):
    before = RDMA.drop(AMD_RULE)
    config = (
        f'sources: {{pci: {{deviceClassWhitelist: ["02", "03"], deviceLabelFields: {fields}}}}}'
    )
    found = before.to(before.patch("NodeFeatureDiscovery", WORKER_CONFIG, config))
    causes = " ".join(d.cause for d in found.disruptions if d.action is Action.DRIVER_RELOAD)
    assert {who for who in ("NVIDIA's pods", "DOCA") if who in causes} == blinded


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (AMD, AMD.add(stranger())),
        (AMD.add(stranger()), AMD),
        (AMD.add(stranger(spec={"a": 1})), AMD.add(stranger(spec={"a": 2}))),
        (AMD, AMD.add(stranger("Node") | {"apiVersion": "v1"})),
        (AMD, AMD.add(stranger("ConfigMap", data={"a": "b"}) | {"apiVersion": "v1"})),
        (AMD, AMD.patch("DeviceConfig", "spec.driver.frobnicate", True)),
        (AMD, AMD.patch("DeviceConfig", "spec.testRunner.enable", True)),
        (AMD, AMD.patch("MachineConfig", "spec.fips", True)),
        (AMD, AMD.patch("MachineConfig", "spec.config.storage.links", [{"path": "/a"}])),
        (AMD, AMD.patch("MachineConfigPool", "spec.pinnedImageSets", [{"name": "a"}])),
        (AMD, AMD.patch("Subscription/nfd", "spec.name", "kubevirt-hyperconverged")),
        (AMD, AMD.set("operators.nfd.rules.a", [{"name": "a", "taints": [TAINT]}])),
        (RDMA, RDMA.patch("ClusterPolicy", "spec.devicePlugin.frobnicate", 1)),
        (T4, T4.patch("HyperConverged", "spec.featureGates.a", True)),
    ],
)
def test_what_the_rules_do_not_know_is_unknown(before, after):
    assert lines(before.to(after)) == ["Unknown"]


def test_drift_that_is_no_longer_ignored_may_be_put_back():
    def ignoring(*paths):
        rules = [{"kind": "DeviceConfig", "path": path, "reason": "hot fix"} for path in paths]
        return AMD.set("ignoreDrift", rules)

    version = ignoring("spec.driver.version")
    assert lines(version.to(AMD)) == lines(ignoring("spec.driver").to(version)) == ["Unknown"]
    assert lines(version.to(ignoring("spec.driver"))) == []
    assert lines(ignoring("metadata.labels", "spec.metricsExporter.nodePort").to(AMD)) == []


def test_a_secret_is_never_shown():
    old, new = (
        stranger("Secret", stringData={"a": v}) | {"apiVersion": "v1"} for v in ("k1", "k2")
    )
    for before in ([], [old]):
        shown = plan(before, [new]).model_dump_json()
        assert "stringData.a" in shown
        assert "k1" not in shown
        assert "k2" not in shown


@settings(max_examples=15)
@given(spec_values(2), spec_values(2))
def test_any_spec_goes_to_any_other_by_known_steps(old, new):
    before, after = rendered(old), rendered(new)
    assert plan(before, before[::-1]).is_empty
    found = plan(before, after)
    assert [d.cause for d in found.disruptions if d.action is Action.UNKNOWN] == []
    ranks = [d.action.rank for d in found.disruptions]
    assert ranks == sorted(ranks)
