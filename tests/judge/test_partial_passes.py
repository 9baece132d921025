"""A pass that remembers earlier ones gives the verdict of one that starts from nothing."""

import random
from collections import defaultdict
from datetime import timedelta
from unittest.mock import patch

import pytest

from gitops.contracts.verdict import Drift, DriftType
from gitops.drift import DriftReport
from gitops.judge import Memory, members
from gitops.judge.context import Context
from gitops.kube.objects import key_of
from gitops.kube.snapshot import Snapshot
from gitops.workflows.judging import judge_with_lint
from tests.constructed.clusters import BUILDERS, healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import JUST_NOW, LONG_AGO, NOW, clone
from tests.judge.test_invariants import DAMAGE, damage, paths_in

#: Some are before the cluster's timestamps, and some are past each deadline.
CLOCKS = [NOW + timedelta(minutes=minutes) for minutes in (-2, 0, 0, 0, 0, 3, 20, 90, 3000)]
BY_CLUSTER = defaultdict(list)
for each in SCENARIOS:
    BY_CLUSTER[each.cluster].append(each)


class Passes:
    """Judges as the reconciler does: an unchanged build or object stays the same object."""

    def __init__(self):
        self._memory, self._desired, self._objects = Memory(), None, {}

    def agree(self, desired, objects, coverage, now, why=""):
        if self._desired is None or self._desired.objects != desired.objects:
            self._desired = desired
        latest = {key_of(obj): obj for obj in objects}
        self._objects = latest | {k: o for k, o in self._objects.items() if latest.get(k) == o}
        snapshot = Snapshot(self._objects.values(), coverage, now)
        partial = judge_with_lint(self._desired, snapshot, now, self._memory)
        assert partial == judge_with_lint(self._desired, snapshot, now), why

    def agree_on(self, world, now, why=""):
        snapshot = world.snapshot()
        self.agree(world.desired(), snapshot.objects, snapshot.coverage, now, why)


def changed_by(scenario):
    world = healthy(scenario.cluster)
    scenario.change(world)
    return world


def walk(cluster, seed, length):
    """Goes from fault to fault. Between two, objects arrive one by one, as watches bring them."""
    chance, passes = random.Random(f"{cluster} {seed}"), Passes()
    scenarios = chance.sample(BY_CLUSTER[cluster], min(length, len(BY_CLUSTER[cluster])))
    world = healthy(cluster)
    live = {key_of(obj): obj for obj in world.snapshot().objects}
    passes.agree_on(world, NOW)
    for scenario in scenarios:
        world = changed_by(scenario)
        desired, snapshot = world.desired(), world.snapshot()
        target = {key_of(obj): obj for obj in snapshot.objects}
        differing = sorted(key for key in live | target if live.get(key) != target.get(key))
        chance.shuffle(differing)
        for batch in (differing[:1], differing[1:2], differing[2:]):
            live |= {key: target.get(key) for key in batch}
            objects = filter(None, live.values())
            passes.agree(desired, objects, snapshot.coverage, chance.choice(CLOCKS), scenario.title)


def arrive_and_age(scenario):
    """Git is the scenario's throughout, so that no pass starts from nothing for its sake."""
    passes, world, before = Passes(), changed_by(scenario), healthy(scenario.cluster).snapshot()
    desired, after = world.desired(), world.snapshot()
    for snapshot, now in ((before, NOW), (after, NOW), (after, CLOCKS[-1])):
        passes.agree(desired, snapshot.objects, snapshot.coverage, now, scenario.title)


@pytest.mark.parametrize("cluster", sorted(BY_CLUSTER))
def test_a_partial_pass_equals_a_whole_one_from_fault_to_fault(cluster):
    walk(cluster, seed=0, length=4)


@pytest.mark.extended
@pytest.mark.parametrize("cluster", sorted(BY_CLUSTER))
def test_a_partial_pass_equals_a_whole_one_through_every_fault(cluster):
    walk(cluster, seed=1, length=len(SCENARIOS))
    for scenario in BY_CLUSTER[cluster]:
        arrive_and_age(scenario)


def test_a_partial_pass_equals_a_whole_one_through_waits_warnings_and_unread_lists():
    one_of_each = {(s.state, s.reason): s for s in SCENARIOS if s.state != "NotReady"}
    for scenario in one_of_each.values():
        arrive_and_age(scenario)


def test_a_partial_pass_follows_an_excused_hot_fix():
    passes, world = Passes(), healthy("nvidia_rdma")
    rule = {"kind": "ClusterPolicy", "path": "spec.driver.version", "reason": "A hot-fix"}
    world.expect["ignoreDrift"] = [rule]
    passes.agree_on(world, NOW)
    (world := world.copy()).set("ClusterPolicy", "", "spec.driver.version", "570.1")
    passes.agree_on(world, NOW)


@pytest.mark.parametrize("type_", [DriftType.ORPHANED, DriftType.MODIFIED])
def test_an_answer_that_rests_on_drift_alone_is_not_kept_past_a_change_of_it(type_):
    """An object can turn orphan untouched: it is enough that a syncer marks another."""

    def drifted(context):
        return {key.name for key in (*context.orphans, *context.modified)}

    world, memory = healthy("sriov"), Memory()
    desired, snapshot = world.desired(), world.snapshot()
    entry = Drift(type=type_, api_version="v1", kind="ConfigMap", namespace="a", name="b")
    answers = [
        Context(desired, snapshot, NOW, DriftReport(drift, [], []), memory=memory).once(drifted)
        for drift in ([], [entry], [])
    ]
    assert answers == [set(), {"b"}, set()]


@pytest.mark.parametrize("cluster", sorted(BUILDERS))
def test_a_partial_pass_equals_a_whole_one_as_any_field_breaks_and_mends(cluster):
    chance, passes, world = random.Random(cluster), Passes(), healthy(cluster)
    desired, snapshot = world.desired(), world.snapshot()
    for _ in range(8):
        objects = list(snapshot.objects)
        place = chance.randrange(len(objects))
        broken = objects[place] = clone(objects[place])
        identity = [("apiVersion",), ("kind",), ("metadata",)]
        identity += [("metadata", "name"), ("metadata", "namespace")]
        path = chance.choice([path for path in paths_in(broken) if path not in identity])
        damage(broken, path, chance.choice(DAMAGE))
        passes.agree(desired, objects, snapshot.coverage, NOW, f"{key_of(broken)} {path}")


def judged_again(cluster, change, now=NOW, before=lambda world: None):
    before(world := healthy(cluster))
    memory = Memory()
    desired = world.desired()
    judge_with_lint(desired, world.snapshot(), NOW, memory)
    change(world := world.copy())
    with patch.object(members, "check_node", wraps=members.check_node) as check_node:
        judge_with_lint(desired, world.snapshot(), now, memory)
    return [call.args[1].name for call in check_node.call_args_list]


@pytest.mark.parametrize("cluster", sorted(BUILDERS))
def test_only_the_node_whose_evidence_changed_is_judged_again(cluster):
    def stop_its_pods(world):
        for obj in world.live:
            if obj["kind"] == "Pod" and obj["spec"].get("nodeName") == "gpu-1":
                obj["status"]["phase"] = "Failed"
        world.label("example.com/rack", "7")

    assert judged_again(cluster, lambda world: None, CLOCKS[-1]) == []
    assert judged_again(cluster, stop_its_pods) == ["gpu-1"]


def test_counts_in_the_statuses_that_nodes_share_have_none_judged_again():
    def counted(ready):
        def change(world):
            for obj in world.live:
                if obj["kind"] in ("DaemonSet", "DeviceConfig", "Module"):
                    write = {"manager": "operator", "subresource": "status", "time": JUST_NOW}
                    obj["metadata"]["managedFields"] = [{"time": LONG_AGO}, *[write] * ready]
                    key = "numberReady" if obj["kind"] == "DaemonSet" else "devicePlugin"
                    obj.setdefault("status", {})[key] = ready

        return change

    assert judged_again("amd_containers", counted(1), before=counted(0)) == []
