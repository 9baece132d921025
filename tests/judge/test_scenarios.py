from datetime import timedelta

import pytest

from tests.constructed.clusters import BUILDERS, healthy
from tests.constructed.scenarios import SCENARIOS
from tests.constructed.world import NOW, node_of


def scenarios(*states):
    chosen = [scenario for scenario in SCENARIOS if scenario.state in states]
    return pytest.mark.parametrize("scenario", chosen, ids=[s.title for s in chosen])


def played(scenario):
    world = healthy(scenario.cluster)
    scenario.change(world)
    return world


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("with_expectations", [True, False])
def test_a_healthy_cluster_is_ready_with_nothing_to_say(name, with_expectations):
    world = healthy(name)
    if not with_expectations:
        world.expect = None
    verdict, deadline = world.judge()
    assert [(n.name, n.first_broken) for n in verdict.nodes] == [("gpu-0", None), ("gpu-1", None)]
    assert (verdict.state, verdict.drift, verdict.warnings, deadline) == ("Ready", [], [], None)


@scenarios("NotReady", "Progressing", "Unknown")
def test_a_fault_is_named_on_the_nodes_that_it_affects_alone(scenario):
    verdict = played(scenario).verdict()
    broken = {node.name: node.first_broken for node in verdict.nodes if node.state != "Ready"}
    assert tuple(broken) == scenario.nodes
    for check in broken.values() or [next(c for c in verdict.checks if c.state != "Ready")]:
        assert (check.reason, check.state) == (scenario.reason, scenario.state)
        assert check.cause == scenario.cause, check.message
        assert check.next and scenario.says in f"{check.message} {check.next}"
    assert verdict.state == scenario.state


@scenarios("Ready")
def test_a_look_alike_stays_ready(scenario):
    verdict = played(scenario).verdict()
    assert [node.first_broken for node in verdict.nodes if node.first_broken] == []
    assert verdict.nodes and verdict.state == "Ready"
    said = {w.reason: f"{w.message} {w.next}" for w in verdict.warnings}
    assert scenario.says in said[scenario.reason] if scenario.reason else not said


@scenarios("Progressing")
def test_every_wait_ends_at_its_deadline(scenario):
    world = played(scenario)
    deadline = node_of(world.verdict()).first_broken.deadline
    assert NOW < world.judge().next_deadline <= deadline
    assert node_of(world.verdict(deadline - timedelta(seconds=1))).state == "Progressing"
    overdue = node_of(world.verdict(deadline)).first_broken
    assert (overdue.reason, overdue.state) == (scenario.reason, "NotReady")
