"""Any change of a NodePool's file replaces or reboots its nodes."""

import pytest

from gitops.kube.snapshot import Coverage, Snapshot
from gitops.plan import plan
from tests.constructed.world import NOW, manifest
from tests.plan.repository import Repository
from tests.render.test_hosted import HOSTED
from tests.support.rendering import Rendered, groups, spec_text

QUIET = "selector: {a: b}, host: {kernelArguments: [quiet]}"
POLICY = "selector: {a: b}, host: {files: {/etc/containers/policy.json: {content: a}}}"


def planned(old, new, snapshot=None):
    ends = (Rendered(groups(**end), HOSTED).compiled.rendering.objects for end in (old, new))
    return plan(*ends, snapshot=snapshot)


@pytest.mark.parametrize(
    ("old", "new", "cause", "step"),
    [
        ("selector: {a: b}", QUIET, "gain quiet", "to be applied"),
        (QUIET, QUIET.replace("]", "], kubelet: {maxPods: 9}"), "kubelet's", "to be applied"),
        (POLICY, POLICY.replace("content: a", "content: b"), "policy.json", "to be applied"),
        (QUIET, "selector: {a: b}", "lose quiet", "taken out"),
        (QUIET, f"{QUIET}, state: absent", "lose quiet", "taken out"),
    ],
)
def test_a_change_is_a_reboot_that_waits_for_the_management_cluster(old, new, cause, step):
    (found,) = planned({"a": old}, {"a": new}).disruptions
    assert (found.action, found.pool, found.other_nodes) == ("Reboot", "a", ["nodes with a=b"])
    assert cause in found.cause and "replaces its nodes" in found.cause and step in found.waits_for


def manual_steps(found):
    return " ".join(note.message for note in found.notes if note.reason == "ManualStep")


@pytest.mark.parametrize("snapshot", [None, Snapshot([], [Coverage("", "Node")], NOW)])
def test_a_new_name_for_the_same_text_rolls_nothing_if_it_is_swapped_in_one_edit(snapshot):
    found = planned({"a": QUIET}, {"b": QUIET}, snapshot)
    assert found.disruptions == []
    assert "nodepools/b.yaml takes the place of nodepools/a.yaml" in manual_steps(found)
    assert "nodepools/a.yaml is gone" in manual_steps(found)
    assert "Take its ConfigMap out" not in manual_steps(found)


def test_a_group_that_leaves_a_shared_file_has_to_swap_it_too():
    """Or a later edit of the shared file rolls its nodes, and no plan names them."""
    stays = f"{QUIET}, pool: p".replace("a: b", "a: c")
    found = planned({"a": f"{QUIET}, pool: p", "b": stays}, {"a": QUIET, "b": stays})
    assert found.disruptions == []
    assert "nodepools/a.yaml takes the place of nodepools/p.yaml" in manual_steps(found)


def test_a_file_with_no_successor_is_taken_out_first():
    found = planned({"a": QUIET}, {"a": "selector: {a: b}"})
    assert "Take its ConfigMap out" in manual_steps(found)


@pytest.mark.parametrize(("members", "nodes"), [({"a": "b"}, ["n0", "n1"]), ({}, [])])
def test_the_whole_node_pool_rolls_whoever_is_in_the_group(members, nodes):
    label = "hypershift.openshift.io/nodePool"
    marks = (members | {label: "p"}, {label: "p"}, {label: "q"})
    live = [manifest("Node", f"n{index}", labels=each) for index, each in enumerate(marks)]
    snapshot = Snapshot(live, [Coverage("", "Node")], NOW)
    (found,) = planned({"a": QUIET}, {"a": QUIET.replace("quiet", "b")}, snapshot).disruptions
    assert (found.action, found.nodes) == ("Reboot", nodes)


def test_the_command_announces_an_edit_of_the_spec_or_of_the_file_once(tmp_path):
    repo, spec = Repository(tmp_path), "overlays/sample/cluster.yaml"
    repo.write(spec, spec_text(groups(a=QUIET), HOSTED))
    repo.render()
    repo.commit()
    repo.replace("generated/sample/nodepools/a.yaml", "quiet", "loud")
    assert repo.actions() == {"sample": ["Reboot"]}
    repo.replace(spec, "quiet", "loud")
    repo.render()
    assert repo.actions() == {"sample": ["Reboot"]}
    assert repo.plan("--fail-on Reboot").code == 1
