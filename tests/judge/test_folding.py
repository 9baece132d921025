from tests.constructed import changes as c
from tests.constructed.clusters import healthy
from tests.constructed.world import JUST_NOW, node_of


def broken_links(cluster, *changes):
    world = healthy(cluster)
    for change in changes:
        change(world)
    checks = node_of(world.verdict()).checks
    return [(k.check, k.state, k.caused_by) for k in checks if k.state != "Ready"]


def test_symptoms_fold_under_the_first_broken_link():
    changes = (c.rebooted(), c.unready("cards-device-plugin"), c.advertise("amd.com/gpu", 0))
    assert broken_links("amd_containers", *changes) == [
        ("Module", "NotReady", None),
        ("Plugin", "NotReady", "Module"),
        ("Resource", "NotReady", "Module"),
    ]


def test_a_cause_of_its_own_is_not_hidden_by_a_wait():
    changes = (c.rebooted(JUST_NOW), c.failing("cards-device-plugin", "ImagePullBackOff"))
    assert broken_links("amd_containers", *changes) == [
        ("Module", "Progressing", None),
        ("Plugin", "NotReady", None),
    ]


def test_unread_proof_does_not_soften_proof_that_falls_short():
    changes = (c.unread("NodeModulesConfig"), c.advertise("amd.com/gpu", 3))
    assert broken_links("amd_containers", *changes) == [
        ("Module", "Unknown", None),
        ("Resource", "NotReady", None),
    ]


def test_a_gpu_that_is_starting_does_not_explain_an_empty_rdma_resource():
    changes = (c.unready("nvidia-driver", JUST_NOW), c.advertise("rdma/eth", 0))
    assert ("Resource", "NotReady", None) in broken_links("nvidia_rdma", *changes)


def test_a_new_layout_gives_the_plugin_a_moment_to_count():
    world = healthy("nvidia_mig")
    world.advertise("nvidia.com/gpu", 4)
    c.status("Pod", "nvidia-device-plugin-daemonset-gpu-1", JUST_NOW, Ready=True)(world)
    waiting = node_of(world.verdict()).first_broken
    assert (waiting.reason, waiting.state) == ("Recounting", "Progressing")
    overdue = node_of(world.verdict(waiting.deadline)).first_broken
    assert (overdue.reason, overdue.state) == ("CountMismatch", "NotReady")


def test_a_later_stage_may_be_unsynced_while_an_operator_installs():
    world = healthy("nvidia_rdma")
    world.delete("ClusterPolicy")
    assert world.verdict().state == "NotReady"
    installing = {"phase": "Installing", "lastTransitionTime": JUST_NOW}
    world.set("ClusterServiceVersion", "gpu-operator-certified.v1", "status", installing)
    verdict = world.verdict()
    assert verdict.state == "Progressing"
    assert [(k.reason, k.caused_by) for k in verdict.checks if k.state != "Ready"] == [
        ("NotApplied", "Operators"),
        ("OperatorInstalling", None),
    ]


def test_a_warning_that_follows_from_a_broken_link_is_dropped():
    world = healthy("nvidia_rdma")
    c.unready("nvidia-dcgm-exporter")(world)
    assert [warning.reason for warning in world.verdict().warnings] == ["SideOperandDown"]
    c.failing("nvidia-driver", "CrashLoopBackOff")(world)
    assert world.verdict().warnings == []
