"""When the loop judges, with its neighbours replaced by plain values."""

import time
from datetime import timedelta
from math import inf
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from gitops.contracts.verdict import State
from gitops.reconciler.builds import Built
from gitops.reconciler.loop import Loop
from gitops.reconciler.metrics import Metrics
from gitops.reconciler.settings import Timings
from gitops.stack.desired import Desired
from tests.lab.process import wait_for
from tests.reconciler.verdicts import node, verdict
from tests.support.objects import config_map

HOUR = 3600


class World:
    """Plays the watch cache and the judge."""

    is_synced, settles_at, changed_at, outage = True, -inf, None, None
    state, patience, published = State.READY, timedelta(days=1), None

    def __init__(self):
        self.tracker = SimpleNamespace(build=Built("first", Desired([]), ()))
        timings = Timings(debounce=HOUR, poll=1, grace=HOUR, watch=1, flap_window=HOUR)
        self.loop = Loop(self.tracker, self, self, lambda _: self.published, timings, Metrics())

    def follow(self, _):
        pass

    def mark(self):
        self.changed_at = None

    def snapshot(self, now):
        return now

    def judged(self, _, now):
        return verdict(node("a", self.state), observed_at=now), now + self.patience

    def is_due(self):
        return self.loop.due() <= time.monotonic()

    def reason(self):
        self.loop.due()
        return self.loop.judge().nodes[0].checks[0].reason


@pytest.fixture
def world():
    return World()


def test_nothing_is_judged_before_the_cache_has_synced(world):
    world.is_synced = False
    assert (world.loop.due(), world.loop.standing()) == (inf, None)
    world.is_synced = True
    assert world.is_due()


def test_a_new_commit_is_judged_at_once(world):
    world.reason()
    assert not world.is_due()
    world.tracker.build = Built("second", Desired([]), ())
    assert world.is_due()


def test_a_commit_for_another_cluster_keeps_the_manifests_that_the_judge_remembers():
    def built(revision, value="1", name="a", **more):
        return Built(revision, Desired([config_map("c", data={"k": value})], name, **more), ())

    first = built("first")
    assert built("second").after(first) == Built("second", first.desired, ())
    for other in (built("2", "2"), built("2", name="b"), built("2", left_out=[config_map("d")])):
        assert other.after(first) is other


def test_the_judge_lets_go_of_its_objects_while_a_watch_may_list_anew(world):
    world.memory = Mock()
    world.loop.due()
    world.memory.forget.assert_not_called()
    world.settles_at = time.monotonic() + HOUR
    world.loop.due()
    world.memory.forget.assert_called_once()


def test_a_verdict_is_not_renewed_once_something_has_changed(world):
    world.reason()
    assert world.loop.standing().state is State.READY
    world.changed_at = time.monotonic()
    assert (world.loop.due(), world.loop.standing()) == (world.changed_at + HOUR, None)


def test_a_deadline_is_judged_with_no_event(world):
    world.patience = timedelta(seconds=0.05)
    world.reason()
    assert wait_for(world.is_due, "the deadline")
    world.patience = -world.patience
    world.reason()
    assert not world.is_due()


def test_flapping_is_seen_across_passes_and_recalled_after_a_restart(world):
    for state in [State.NOT_READY, State.READY] * 4:
        world.state = state
        reason = world.reason()
    assert reason == "Flapping"
    successor = World()
    successor.published = world.loop.standing()
    assert successor.reason() == "Flapping"
