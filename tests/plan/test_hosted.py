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


def test_a_new_name_for_the_same_text_rolls_nothing():
    found = planned({"a": QUIET}, {"b": QUIET})
    assert found.disruptions == []
    assert any("nodepools/a.yaml is gone" in note.message for note in found.notes)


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
