"""Tuned hosts and rails: the spec's fields, and the objects that a site writes for them."""

import pytest

from gitops.kube import kinds
from tests.lint.training import LABEL, definition, image, kubelet, mode, profile
from tests.plan.cases import (
    GONE,
    cluster_of,
    lines,
    live,
    machine_config,
    manifest,
    notes,
    paces,
    worker,
)

GROUP = {"nodes": ["a", "b", "c"], "host": {"hugepages": {"size": "1G", "count": 8}}}
PLAIN = cluster_of(nodeGroups={"gpu": GROUP})
LABELLED = PLAIN.set("defaults", 2)
TUNED = LABELLED.group("host.kubelet", {"cpuManagerPolicy": "static"})
RAILS = TUNED.group("rdma", {"sriov": {"rail": {"pciAddresses": ["18:00.0"], "vfs": 8}}}).set(
    "networks.rail", {"type": "sriov", "resource": "rail", "range": "10.0.0.0/24"}
)
OF_THE_GROUP = {"matchLabels": {"gpu-gitops/group": "gpu"}}
ONE_BY_ONE, WORKERS = ["Reboot a,b,c x1"], "Reboot other workers"


def cluster(example, *objects):
    pools = [obj for obj in example.objects if obj["kind"] == "MachineConfigPool"]
    return live(*map(worker, "abc"), *pools, *objects)


@pytest.mark.parametrize(
    ("before", "path", "value", "expected"),
    [
        (PLAIN, "host.hugepages.count", 9, ONE_BY_ONE),
        (PLAIN, "host.kubelet", {"maxPods": 9}, ONE_BY_ONE),
        (TUNED, "host.kubelet.cpuManagerPolicy", "none", ONE_BY_ONE),
        (TUNED, "host.kubelet", GONE, ONE_BY_ONE),
        (TUNED, "host.maxUnavailable", 2, []),
        (TUNED.group("host.maxUnavailable", 2), "host.kubelet.maxPods", 9, ["Reboot a,b,c x2"]),
        (RAILS, "rdma.mode", "exclusive", ONE_BY_ONE),
        (RAILS.group("host.maxUnavailable", "70%"), "rdma.mode", "shared", ["Reboot a,b,c x2"]),
        (RAILS.group("rdma.mode", "shared"), "rdma.mode", GONE, ONE_BY_ONE),
        (RAILS, "rdma.sriov.rail.pciAddresses", ["40:00.0"], ["Reboot? a,b,c x1"]),
    ],
)
def test_a_field(before, path, value, expected):
    assert paces(before.to(before.group(path, value))) == expected


def test_the_mode_meets_another_teams_pool_config():
    snapshot = cluster(RAILS, mode(name="all"))
    found = RAILS.to(RAILS.group("rdma.mode", "exclusive"), snapshot)
    assert "pool configs all and gpu at once" in notes(found)["NodeUnmanaged"]


def test_a_node_in_two_pool_configs_loses_its_mode_even_for_a_moment():
    exclusive = RAILS.group("rdma.mode", "exclusive")
    renamed = exclusive.patch("SriovNetworkPoolConfig", "metadata.name", "other")
    for after in (renamed, exclusive.add(mode(name="second", nodeSelector=OF_THE_GROUP))):
        assert lines(exclusive.to(after)) == ["Reboot? a,b,c"]
    modeless = [
        each.patch("SriovNetworkPoolConfig", "spec.rdmaMode", GONE) for each in (exclusive, renamed)
    ]
    assert lines(modeless[0].to(modeless[1])) == []


def test_a_route_is_for_new_pods():
    found = RAILS.to(RAILS.set("networks.rail.routes", [{"dst": "10.0.0.0/16"}]))
    assert not found.disruptions and "new pods only" in notes(found)["NotAutomatic"]


def test_pages_and_kubelet_together_take_one_reboot_and_a_hand_written_one_may_take_two():
    more = TUNED.group("host.hugepages.count", 9)
    (ours,) = TUNED.to(more.group("host.kubelet.maxPods", 9)).disruptions
    assert "twice" not in ours.cause and "KubeletConfig gpu" in ours.cause
    by_hand = LABELLED.group("host.hugepages.count", 9).add(kubelet(pool="gpu"))
    for before in (LABELLED, cluster_of()):
        assert "twice" in before.to(by_hand).disruptions[0].cause


def test_the_pools_new_label_reboots_exactly_where_a_kubelet_config_waits_for_it():
    waiting = kubelet(pool="gpu", maxPods=9)
    assert lines(PLAIN.to(LABELLED, cluster(PLAIN, waiting))) == ["Reboot a,b,c"]
    assert lines(PLAIN.add(waiting).to(LABELLED.add(waiting))) == ["Reboot a,b,c"]
    runtime = manifest(kinds.CONTAINER_RUNTIME_CONFIG, "r", spec=waiting["spec"])
    assert lines(PLAIN.to(LABELLED, cluster(PLAIN, runtime))) == ["Reboot? a,b,c"]
    seen, unseen = PLAIN.to(LABELLED, cluster(PLAIN, kubelet())), PLAIN.to(LABELLED)
    assert (seen.disruptions, seen.notes, unseen.disruptions) == ([], [], [])
    assert f"gains the label {LABEL}gpu" in notes(unseen)["Assumed"]


def test_a_pool_inherits_the_workers_kubelet_unless_it_has_its_own():
    assert lines(PLAIN.to(PLAIN.add(kubelet(maxPods=9)))) == ["Reboot a,b,c", WORKERS]
    assert lines(TUNED.to(TUNED.add(kubelet(maxPods=9)))) == [WORKERS]
    found = LABELLED.to(TUNED, cluster(LABELLED, kubelet(maxPods=9)))
    assert "KubeletConfig gpu replaces KubeletConfig a" in notes(found)["Assumed"]


def test_a_kubelet_config_stays_on_a_pool_that_it_no_longer_chooses_until_it_is_deleted():
    ours, moved = kubelet(pool="gpu"), kubelet(pool="none")
    found = LABELLED.add(ours).to(LABELLED.add(moved), cluster(LABELLED))
    assert not found.disruptions and "keeps its settings" in notes(found)["NotAutomatic"]
    left = machine_config("99-gpu-generated-kubelet", "gpu")
    left["metadata"]["ownerReferences"] = [{"kind": "KubeletConfig", "name": "a"}]
    assert lines(LABELLED.add(moved).to(LABELLED, cluster(LABELLED, left))) == ["Reboot a,b,c"]


@pytest.mark.parametrize(
    ("obj", "unseen"),
    [(kubelet(pool="x"), "Reboot?"), (profile("x"), "Reboot?"), (image("x", "x"), "Reboot")],
)
def test_an_object_for_a_pool_that_git_does_not_hold(obj, unseen):
    assert lines(PLAIN.to(PLAIN.add(obj))) == lines(PLAIN.add(obj).to(PLAIN)) == [unseen]
    assert lines(PLAIN.to(PLAIN.add(obj), cluster(PLAIN))) == []


BY_ROLE = cluster_of(
    nodeGroups={"gpu": {"selector": {"node-role.kubernetes.io/gpu": ""}, "ownPool": True}}
)


@pytest.mark.parametrize(
    ("obj", "path"),
    [(profile(reserved="0"), "spec.cpu.reserved"), (image("gpu", "gpu"), "spec.containerFile")],
)
def test_a_profile_or_an_image_reboots_its_pool_alone(obj, path):
    added = BY_ROLE.add(obj)
    for before, after in (
        (BY_ROLE, added),
        (added, added.patch(obj["kind"], path, "1")),
        (added, BY_ROLE),
    ):
        (found,) = before.to(after).disruptions
        assert (found.action, found.pool, found.worst_case) == ("Reboot", "gpu", False)
    assert lines(added.to(added.patch(obj["kind"], "metadata.labels.team", "a"))) == []


def test_an_attachment_definition():
    added = PLAIN.add(definition())
    edited = added.to(added.patch("NetworkAttachmentDefinition", "spec.config", '{"mtu": 9000}'))
    assert lines(PLAIN.to(added)) == lines(edited) == [] and "NotAutomatic" in notes(edited)
    assert lines(added.to(PLAIN)) == ["ResourceRemoved jobs/net"]


def policy(**files):
    return {"files": [{"path": p, "actions": [{"type": t}]} for p, t in files.items()]}


def with_file(example, path="/etc/a/b"):
    return example.group("host.files", {path: {"content": "on"}})


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({"/etc/a/b": "None"}, "/etc/a/b", []),
        ({"/etc/a": "Restart"}, "/etc/a/b", []),
        ({"/etc/a": "Drain"}, "/etc/a/b", ["Drain a,b,c"]),
        ({"/etc/a": "None"}, "/etc/ab", ["Reboot a,b,c"]),
        ({"/etc": "None", "/etc/a": "Reboot"}, "/etc/a/b", ["Reboot a,b,c"]),
        (
            {"/etc/containers/policy.json": "Reboot"},
            "/etc/containers/policy.json",
            ["Reboot a,b,c"],
        ),
    ],
)
def test_the_clusters_disruption_policy(files, path, expected):
    status = {"nodeDisruptionPolicyStatus": {"clusterPolicies": policy(**files)}}
    snapshot = cluster(PLAIN, manifest(kinds.MACHINE_CONFIGURATION, "cluster", status=status))
    assert lines(PLAIN.to(with_file(PLAIN, path), snapshot)) == expected
    assert lines(PLAIN.to(PLAIN.group("host.hugepages.count", 9), snapshot)) == ["Reboot a,b,c"]


def test_a_policy_in_git_spares_only_once_it_is_merged():
    spec = {"nodeDisruptionPolicy": policy(**{"/etc/a": "None"})}
    merged = PLAIN.add(manifest(kinds.MACHINE_CONFIGURATION, "cluster", spec=spec))
    assert lines(PLAIN.to(with_file(merged))) == ["Reboot a,b,c"]
    found = merged.to(with_file(merged))
    assert not found.disruptions and "NodeDisruptionPolicy" in notes(found)["Assumed"]
    old = merged.set("openshift.version", "4.16")
    assert lines(old.to(with_file(old))) == ["Reboot a,b,c"]


def test_no_admin_is_asked_to_label_an_arm_host():
    assert notes(PLAIN.to(PLAIN.group("cpu", "arm"))) == {}
