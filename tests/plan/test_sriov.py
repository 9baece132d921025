"""The SR-IOV operator's webhook, its kernel arguments, and what it shares with other teams."""

import pytest

from gitops.kube import kinds
from tests.plan.cases import cluster_of, lines, live, manifest, notes, paces, worker

NAMESPACE = "openshift-sriov-network-operator"
PORT = {"interfaces": ["eno5np0"], "vfs": 8}
GROUP = {"nodes": ["a", "b"], "cpu": "intel", "rdma": {"sriov": {"roce0": PORT}}}
OURS = cluster_of(nodeGroups={"g": GROUP})
INTEL = OURS.group("rdma.sriov.roce0", PORT | {"vendor": "8086", "rdma": False})
NETNS = cluster_of(
    nodeGroups={"g": {"nodes": ["a"], "host": {"kernelArguments": ["ib_core.netns_mode=0"]}}}
)
NARROW = OURS.patch("SriovOperatorConfig", "spec.configDaemonNodeSelector", {"gpu": "yes"})
THEIRS = manifest(
    kinds.SRIOV_NODE_POLICY,
    "e810",
    NAMESPACE,
    spec={"resourceName": "e810", "numVfs": 16, "nodeSelector": {"kubernetes.io/hostname": "t"}},
)


def pool(**spec):
    selector = {"nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "a"}}}
    return manifest(kinds.SRIOV_POOL_CONFIG, "p", NAMESPACE, spec=selector | spec)


EVERY_NODE = OURS.add(pool(nodeSelector={}))
ROWS = {
    "another vendor's card needs no reboot": (
        INTEL,
        INTEL.group("rdma.sriov.roce0.vfs", 4),
        ["Drain a,b x1"],
    ),
    "a pool with no limit drains all its nodes": (
        EVERY_NODE,
        EVERY_NODE.group("rdma.sriov.roce0.mtu", 9000),
        ["Drain a,b x2"],
    ),
    "an RDMA mode": (OURS, OURS.add(pool(rdmaMode="exclusive")), ["Reboot a x1"]),
    "the daemon strips an argument": (
        NETNS,
        NETNS.add(manifest(kinds.SRIOV_OPERATOR_CONFIG, "default", NAMESPACE)),
        ["Reboot a x1"],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), ROWS.values(), ids=ROWS)
def test_disruptions(before, after, expected):
    assert paces(before.to(after)) == expected


def test_a_renamed_resource_is_refused_until_the_old_policy_goes():
    found = OURS.to(OURS.group("rdma.sriov", {"rail0": PORT}))
    assert lines(found) == ["Drain a,b", "ResourceRemoved openshift.io/roce0"]
    assert "webhook refuses" in notes(found)["ManualStep"]


def test_a_selector_takes_the_plugin_off_the_nodes_of_another_team():
    nodes = [worker(name, {"gpu": "yes"}) for name in "ab"]
    found = OURS.to(NARROW, live(*nodes, worker("t"), THEIRS))
    assert sorted(lines(found)) == [
        "PodRestart a,b",
        "PodRestart t",
        "ResourceRemoved openshift.io/e810",
    ]
    assert "only one" in notes(OURS.to(NARROW))["Assumed"]


def test_so_does_pruning_the_config():
    before = cluster_of(operators={"sriov": {}})
    found = before.to(before.drop("SriovOperatorConfig"), live(worker("t"), THEIRS))
    assert lines(found) == ["PodRestart t", "ResourceRemoved openshift.io/e810"]
