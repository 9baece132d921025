import pytest

from tests.constructed import consistency
from tests.constructed.clusters import healthy


def impossible():
    world = healthy("amd_containers")
    world.store(world.get("ClusterVersion"))
    world.set("Pod", "nfd-worker-gpu-0", "spec.nodeName", "gpu-9")
    world.live.remove(world.get("NodeFeatureDiscovery"))
    world.advertise("amd.com/gpu", 5, capacity=4)
    return world


def broken_rules(world):
    with pytest.raises(consistency.ImpossibleClusterError) as error:
        world.verdict()
    return [line.partition(":")[0] for line in str(error.value).splitlines()[1:]]


def test_every_problem_is_listed_at_once():
    assert broken_rules(impossible()) == [rule.__name__ for rule in consistency.RULES]


def test_allowing_one_odd_state_allows_no_other():
    world = impossible()
    world.allow(*consistency.RULES[1:])
    assert broken_rules(world.copy()) == ["duplicate_object"]


def test_deleting_an_object_takes_what_depends_on_it():
    world = healthy("amd_containers")
    world.delete("NodeFeatureDiscovery")
    world.delete("Node", "gpu-1")
    pods = {obj["metadata"]["name"] for obj in world.live if obj["kind"] == "Pod"}
    assert pods == {"cards-node-labeller-gpu-0", "cards-device-plugin-gpu-0"}
