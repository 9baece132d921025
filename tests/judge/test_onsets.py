from datetime import timedelta

import pytest

from gitops.kube.units import format_time
from tests.constructed import changes as c
from tests.constructed.clusters import healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import NOW, minutes_ago, node_of

THEN = minutes_ago(173)


def changed(*changes):
    world = healthy("amd_containers")
    for change in changes:
        change(world)
    return world


def first_broken(world, now=NOW):
    return node_of(world.verdict(now)).first_broken


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("NodeNotReady", c.status("Node", "gpu-1", THEN, Ready=False)),
        ("Cordoned", c.cordon(THEN)),
        ("HardwareFault", c.node_condition("GpuXidError", lastTransitionTime=THEN)),
        ("NodeTakesNoPods", c.node_condition("DiskPressure", lastTransitionTime=THEN)),
        ("PodNotReady", c.unready("device-plugin", THEN)),
    ],
)
def test_a_finding_has_the_time_of_its_evidence_whenever_it_is_judged(reason, change):
    world = changed(change)
    for now in (NOW, NOW + timedelta(days=2)):
        check = first_broken(world, now)
        assert (check.reason, format_time(check.since)) == (reason, THEN)


def test_a_count_has_no_timestamp_and_does_not_borrow_that_of_the_boot():
    world = healthy("amd_containers")
    world.advertise("amd.com/gpu", 7)
    checks = node_of(world.verdict()).model_dump(mode="json")["checks"]
    assert [(k["reason"], k["since"]) for k in checks if "since" in k] == [("CountMismatch", None)]


def test_a_driver_is_outdated_from_the_edit_and_not_from_the_creation_of_its_object():
    [scenario] = [each for each in SCENARIOS if each.title.startswith("OnDelete keeps the old")]
    world = healthy(scenario.cluster)
    scenario.change(world)
    assert (first_broken(world).reason, first_broken(world).since) == ("DriverOutdated", None)
    world.touch("ClusterPolicy", at=THEN)
    assert format_time(first_broken(world).since) == THEN


def test_a_blocked_drain_counts_from_the_cordon():
    world = changed(c.cordon(THEN))
    world.annotate(state="Degraded", reason="failed to drain node")
    check = first_broken(world)
    assert (check.reason, format_time(check.since)) == ("DrainBlocked", THEN)


def test_a_time_still_to_come_is_no_onset():
    check = first_broken(changed(c.status("Node", "gpu-1", minutes_ago(-5), Ready=False)))
    assert (check.reason, check.since) == ("NodeNotReady", None)


def test_a_symptom_with_no_time_of_its_own_takes_that_of_its_cause():
    world = changed(c.unready("device-plugin", THEN))
    world.advertise("amd.com/gpu", 0, 8)
    symptom = node_of(world.verdict()).checks[-1]
    assert symptom.caused_by and format_time(symptom.since) == THEN
