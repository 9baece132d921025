"""Knowing less never looks better: over every scenario, and every kind that its cluster reads."""

from dataclasses import replace

import pytest

from gitops.judge import judge
from gitops.kube.snapshot import Outcome, Snapshot
from tests.constructed import device_causes, general_causes
from tests.constructed.clusters import BUILDERS, healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import NOW, node_of

FAULTS = [scenario for scenario in SCENARIOS if scenario.state != "Ready"]
#: Without those that differ from another only in their cause.
OF_STATES = [s for s in FAULTS if s not in general_causes.CAUSES + device_causes.CAUSES]
#: What a lost list may turn each state into. A wait may prove to be a failure.
NO_BETTER = {
    "NotReady": {"NotReady", "Unknown"},
    "Unknown": {"NotReady", "Unknown"},
    "Progressing": {"NotReady", "Unknown", "Progressing"},
}


def states(verdict):
    return {node.name: node.state for node in verdict.nodes} | {"": verdict.state}


def without(snapshot, kind, *, failed):
    coverage = [entry for entry in snapshot.coverage if entry.kind != kind]
    if failed:
        lost = (entry for entry in snapshot.coverage if entry.kind == kind)
        coverage += [replace(entry, outcome=Outcome.UNREAD, cause="500") for entry in lost]
    return Snapshot((obj for obj in snapshot.objects if obj["kind"] != kind), coverage, NOW)


def changed_kinds(world, cluster):
    """Those that hold the fault."""
    before = healthy(cluster).live
    return {obj["kind"] for obj in world.live if obj not in before}


@pytest.mark.parametrize("every_kind", [False, pytest.param(True, marks=pytest.mark.extended)])
@pytest.mark.parametrize("cluster", sorted({scenario.cluster for scenario in FAULTS}))
def test_a_list_that_is_lost_hides_no_fault(cluster, every_kind):
    faults = FAULTS if every_kind else OF_STATES
    for scenario in (scenario for scenario in faults if scenario.cluster == cluster):
        world = healthy(cluster)
        scenario.change(world)
        desired, snapshot = world.desired(), world.snapshot()
        whole = judge(desired, snapshot, NOW).verdict
        before = {name: state for name, state in states(whole).items() if state != "Ready"}
        read = {entry.kind for entry in snapshot.coverage}
        for kind in sorted(read if every_kind else read & changed_kinds(world, cluster)):
            where = f"{scenario.title}, without {kind}"
            after = states(judge(desired, without(snapshot, kind, failed=True), NOW).verdict)
            for name in before.keys() & after.keys():
                assert after[name] in NO_BETTER[before[name]], where
            if after[""] == "Unknown":
                dumped = judge(desired, without(snapshot, kind, failed=False), NOW).verdict
                said = {limit.reason for limit in dumped.not_checked}
                assert dumped.state != "Ready" or "NotCollected" in said, where


def test_losing_the_nodes_nfd_worker_hides_no_fault():
    for scenario in (scenario for scenario in OF_STATES if scenario.nodes):
        world = healthy(scenario.cluster)
        scenario.change(world)
        world.live = [obj for obj in world.live if obj["metadata"]["name"] != "nfd-worker-gpu-1"]
        verdict = world.verdict()
        assert all(node_of(verdict, n).state != "Ready" for n in scenario.nodes), scenario.title


@pytest.mark.parametrize("cluster", BUILDERS)
@pytest.mark.parametrize("kind", ["Event", "InstallPlan", "SecurityContextConstraints", "Service"])
def test_a_kind_that_cannot_fail_a_working_node_may_go_unread(cluster, kind):
    world = healthy(cluster)
    world.unread.add(kind)
    assert world.verdict().state == "Ready"


def test_another_vendors_kinds_may_go_unread():
    world = healthy("amd_containers")
    world.unread |= {"ClusterPolicy", "NVIDIADriver", "NicClusterPolicy", "HyperConverged"}
    assert world.verdict().state == "Ready"
