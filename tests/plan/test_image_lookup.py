"""AMD's automatic upgrade stalls where it leaves no node free of taints."""

import pytest

from tests.plan.cases import cluster_of, live, notes, worker

TAINTED = {"spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]}}


def upgrade(groups, others=None, topology="standard", at_once=None):
    """`others` are the cluster's nodes of no group. With None, no cluster is read."""

    def at(version):
        gpu = {"model": "MI300X", "driver": {"version": version}}
        found = {f"g{n}": {"nodes": nodes, "gpu": gpu} for n, nodes in enumerate(groups)}
        spec = cluster_of(openshift={"version": "4.20", "topology": topology}, nodeGroups=found)
        policy = {"enable": True, "maxParallelUpgrades": at_once, "maxUnavailableNodes": "100%"}
        return spec.patch("DeviceConfig", "spec.driver.upgradePolicy", policy) if at_once else spec

    nodes = [worker(name) for names in groups for name in names]
    cluster = None if others is None else live(*nodes, *others)
    return notes(at("30.20.1").to(at("30.30"), cluster)).get("ManualStep", "")


@pytest.mark.parametrize(
    ("groups", "others", "at_once", "stalls"),
    [
        ([["a"]], [], None, True),
        ([["a"]], [worker("infra", **TAINTED)], None, True),
        ([["a"]], [worker("cpu")], None, False),
        ([["a", "b"]], [], None, False),
        ([["a", "b"]], [], 2, True),
        ([["a"], ["b"]], [], None, True),
    ],
)
def test_with_a_cluster(groups, others, at_once, stalls):
    said = upgrade(groups, others, at_once=at_once)
    assert ("removes taint amd-gpu-driver-upgrade" in said) == stalls


def test_with_no_cluster_the_warning_has_its_condition():
    assert "unless the cluster has another worker" in upgrade([["a"]])
    assert upgrade([["a", "b"]]) == upgrade([["a"]], topology="compact") == ""
