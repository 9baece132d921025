"""A restated default is no change, and a value that only looks like one is."""

import pytest
import yaml

from gitops.kube.objects import Key, key_of
from gitops.plan import plan
from gitops.plan.defaults import defaults_of
from tests.plan.cases import AMD, GONE, KMOD, MIXED, RDMA, lines
from tests.plan.restating import left_out, spelt_out
from tests.support import upstream


@pytest.mark.parametrize("example", [AMD, KMOD, MIXED, RDMA], ids=lambda example: example.name)
def test_defaults_come_and_go_with_no_change(example):
    longest, shortest = (
        [o | {"spec": rewrite(o)} if defaults_of(key_of(o)) else o for o in example.objects]
        for rewrite in (spelt_out, left_out)
    )
    assert longest != shortest
    assert plan(longest, shortest).is_empty
    assert plan(example.objects, longest).is_empty
    assert not [d for d in plan([], longest).disruptions if d.action == "Unknown"]


@pytest.mark.parametrize(
    ("example", "target", "path", "value"),
    [
        # These differ between releases.
        (RDMA, "ClusterPolicy", "spec.cdi.enabled", True),
        (RDMA, "ClusterPolicy", "spec.cdi.enabled", False),
        (RDMA, "ClusterPolicy", "spec.migManager.config.name", "default-mig-parted-config"),
        (RDMA, "NodeFeatureDiscovery", "spec.operand.imagePullPolicy", "Always"),
        # The operator acts on these being stated.
        (RDMA, "ClusterPolicy", "spec.hostPaths.rootFS", "/"),
        (RDMA, "ClusterPolicy", "spec.validator.imagePullPolicy", "IfNotPresent"),
        (KMOD, "Module", "spec.moduleLoader.container.imagePullPolicy", "IfNotPresent"),
        # The CRD fills these in only where their block is there.
        (RDMA, "ClusterPolicy", "spec.migManager.config.default", GONE),
        (RDMA, "ClusterPolicy", "spec.driver.upgradePolicy.podDeletion", GONE),
        (RDMA, "NicClusterPolicy", "spec.ofedDriver.upgradePolicy.drain", GONE),
        (AMD, "DeviceConfig", "spec.devicePlugin", GONE),
        (AMD, "DeviceConfig", "spec.driver.upgradePolicy.podDeletionPolicy", GONE),
        (RDMA, "ClusterPolicy", "spec.mig.strategy", GONE),
        (RDMA, "ClusterPolicy", "spec.nodeStatusExporter.enabled", GONE),
    ],
)
def test_a_value_that_is_no_default_everywhere_is_a_change(example, target, path, value):
    (changed,) = example.to(example.patch(target, path, value)).changes
    assert any(field.path.startswith(path) for field in changed.fields)


def test_a_real_change_beside_restated_ones_is_named_alone():
    after = RDMA.patch("ClusterPolicy", "spec.toolkit.installDir", "/opt/nvidia").patch(
        "ClusterPolicy", "spec.daemonsets.priorityClassName", "system-node-critical"
    )
    (changed,) = RDMA.to(after).changes
    assert [field.path for field in changed.fields] == ["spec.toolkit.installDir"]


def test_nvidia_drivers_run_though_the_policy_turns_its_driver_off():
    before = MIXED.patch("ClusterPolicy", "spec.driver.enabled", False)
    after = before.patch("NVIDIADriver/h100", "spec.version", "580.95.05")
    assert [line.split()[0] for line in lines(before.to(after))] == ["DriverReload"]


def _crd_defaults(schema, path=()):
    for name, field in schema.get("properties", {}).items():
        if "default" in field:
            yield (*path, name), field["default"]
        yield from _crd_defaults(field.get("items", field), (*path, name))


@pytest.mark.parametrize(
    "name",
    [
        *("clusterpolicies.nvidia.com", "nvidiadrivers.nvidia.com", "deviceconfigs.amd.com"),
        *("nicclusterpolicies.mellanox.com", "modules.kmm.sigs.x-k8s.io"),
        "sriovnetworknodepolicies.sriovnetwork.openshift.io",
    ],
)
def test_the_tables_agree_with_the_real_crds(name):
    text = (upstream.crds() / f"{name}.yaml").read_text()
    crd = yaml.load(text, yaml.CSafeLoader)["spec"]
    schema = crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    real, ours = (
        dict(_crd_defaults(schema)),
        defaults_of(Key(crd["group"], crd["names"]["kind"], "", "")),
    )
    assert {p: real.get(p) for p in ours.of_crd} == ours.of_crd
