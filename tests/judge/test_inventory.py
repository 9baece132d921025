import pytest

from gitops.contracts.verdict import Installed, versions_by_node
from tests.constructed import changes as c
from tests.constructed.clusters import healthy
from tests.constructed.scenarios import SCENARIOS


def drivers_by_node(world):
    sets = world.verdict().inventory.node_sets
    return {n: [(d.name, d.version, d.in_git) for d in s.drivers] for s in sets for n in s.nodes}


@pytest.mark.parametrize(
    ("cluster", "card", "driver"),
    [
        ("amd_containers", "MI300X", ("amdgpu", "7.0")),
        ("amd_inbox", "MI300X", ("amdgpu", "inbox")),
        ("amd_vf", "MI300X", ("gim", "9.3.K")),
        ("amd_pf", "MI300X", None),
        ("nvidia_mig", "A100-PCIe-80GB", ("nvidia", "580.1")),
        ("nvidia_sandbox", "A100-PCIe-80GB", None),
        ("kernel_module", None, ("simple_kmod", "unversioned")),
    ],
)
def test_nodes_that_are_alike_are_one_set(cluster, card, driver):
    [alike] = healthy(cluster).verdict().inventory.node_sets
    assert (alike.card, alike.nodes) == (card, ["gpu-0", "gpu-1"])
    assert alike.kernel == "5.14.0-570.el9.x86_64"
    assert alike.drivers == ([Installed(name=driver[0], version=driver[1])] if driver else [])


@pytest.mark.parametrize(
    ("title", "driver"),
    [
        ("A manual rollout leaves a node on the previous driver", ("amdgpu", "6.4", "7.0")),
        ("Git has a new driver that was never synced", ("amdgpu", "7.0", "7.1")),
        ("The node waits its turn for the new driver", ("nvidia", "580.1", "580.2")),
        ("A hot-fix works, and Git excuses it", ("nvidia", "580.1", "570.1")),
    ],
)
def test_a_driver_is_the_one_that_runs_with_that_of_git_beside_it(title, driver):
    [scenario] = [each for each in SCENARIOS if each.title == title]
    world = healthy(scenario.cluster)
    scenario.change(world)
    assert driver in drivers_by_node(world)["gpu-1"]


def test_a_module_of_an_earlier_boot_does_not_run():
    world = healthy("amd_containers")
    c.rebooted()(world)
    assert drivers_by_node(world) == {
        "gpu-0": [("amdgpu", "7.0", None)],
        "gpu-1": [("amdgpu", None, "7.0")],
    }


def test_an_operator_on_another_channel_than_in_git_says_so():
    world = healthy("nvidia_mig")
    world.edit_git("Subscription", "gpu-operator-certified", "spec.channel", "v26.3")
    operators = {each.name: each.in_git for each in world.verdict().inventory.operators}
    assert operators == {"gpu-operator-certified": "channel v26.3", "nfd": None}


def test_what_was_not_read_has_no_version():
    world = healthy("nvidia_mig")
    world.unread |= {"Pod", "Subscription", "ClusterVersion"}
    versions = versions_by_node(world.verdict().inventory)
    assert versions[""] == {} and set(versions["gpu-1"]) == {"card", "kernel"}
