"""What a spec may say for the sake of imported objects, and only for that."""

import pytest

from gitops.plan import plan
from tests.constructed.clusters import healthy
from tests.support.rendering import Rendered, groups, refusals

OVERLAPPING = """
nodeGroups:
  a: {selector: {gpu: "yes"}, nodeLabels: admin, gpu: {vendor: amd}}
  b: {selector: {gpu: "yes"}, rdma: {sriov: {rail: {interfaces: [], vfs: 1}}}}
"""


def test_only_adopted_groups_may_overlap_and_name_no_hardware():
    said = "\n".join(refusals(OVERLAPPING))
    for cause in ("is in the other too", "needs a model", "interfaces: should not be empty"):
        assert cause in said
    adopted = Rendered(OVERLAPPING + "adopted: true")
    assert adopted.spec("DeviceConfig/a")["selector"] == {"gpu": "yes"}
    assert "nodeGroups" not in adopted.expectations


@pytest.mark.parametrize("path", ["kind", "metadata", "metadata.name", "metadata[name]", "a..b"])
def test_an_object_keeps_its_identity(path):
    (said,) = refusals(f"objects: {{Namespace/gpu-gitops: {{unset: ['{path}']}}}}")
    assert "is not the path of a field" in said


def test_an_empty_field_gives_way_to_one_that_the_spec_sets():
    body = """
    operators: {nvidiaGpu: {%s}}
    objects: {ClusterPolicy/gpu-cluster-policy: {empty: {spec.dcgmExporter.config.name: ""}}}
    """
    for stated, name in (("", ""), ("metricsConfig: ours", "ours")):
        policy = Rendered(body % stated).spec("ClusterPolicy/gpu-cluster-policy")
        assert policy["dcgmExporter"]["config"] == {"name": name}
    (said,) = refusals("objects: {Namespace/gpu-gitops: {empty: {spec: 0}}}")
    assert "should be {}" in said


def test_the_operators_own_settings_go_on_serving_the_nodes_in_no_group():
    site = """
defaults: 2
adopted: true
operators:
  nvidiaGpu: {gpuDirect: [gdrcopy], driver: {version: 580.1.2}}
  nvidiaNetwork: {driver: {}, shared: {ib: {interfaces: [ib0]}}}
"""
    before = Rendered(site)
    after = Rendered(site + groups(a="gpu: {model: L4}, rdma: {shared: {ib: {interfaces: [ib0]}}}"))
    for key in ("ClusterPolicy/gpu-cluster-policy", "NicClusterPolicy/nic-cluster-policy"):
        assert after[key] == before[key]
    assert "in no group" not in after.warnings

    own = "gpu: {model: L4, driver: {version: 580.3.4}}"
    assert "in no group get this driver too" in Rendered(site + groups(a=own)).warnings
    split = Rendered(site + groups(a=own, b="gpu: {model: L4}"))
    assert "in no group lose their driver" in split.warnings


@pytest.mark.parametrize(("broken", "count"), [("gpu-0", 1), ("gpu-1", 0)])
def test_an_added_group_is_counted_and_the_other_nodes_are_still_judged(broken, count):
    world = healthy("amd_containers")
    world.expect["addedGroups"] = {"gpu": world.group | {"nodes": ["gpu-0"]}}
    del world.expect["nodeGroups"]
    assert (world.verdict().is_fine, world.verdict().warnings) == (True, [])
    world.advertise("amd.com/gpu", count, node=broken)
    assert [node.name for node in world.verdict().nodes if node.state != "Ready"] == [broken]


def test_the_plan_still_speaks_of_the_nodes_beside_an_added_group():
    site = "defaults: 2\nadopted: true\noperators: {nvidiaGpu: {driver: {version: 580.1.%d}}}\n"
    before, after = (Rendered(site % n + groups(a="gpu: {model: L4}")) for n in (1, 2))
    assert list(after.expectations["addedGroups"]) == ["a"]
    forecast = plan(before.compiled.rendering.objects, after.compiled.rendering.objects)
    reloads = [d for d in forecast.disruptions if d.action == "DriverReload"]
    assert [node for d in reloads for node in d.nodes] == ["a-0"]
    assert any(d.other_nodes for d in reloads)
