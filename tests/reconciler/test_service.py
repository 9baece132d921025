"""The reconciler in commit mode: steady state, its endpoints, and more than one replica."""

import signal
import threading
import time

import pytest

from gitops.catalog.reconciler import NAME
from tests.end_to_end.overlay import on
from tests.lab.api import new
from tests.reconciler.rig import BRANCH, EXAMPLE, NODE, OTHER_NODE, Rig

pytestmark = [pytest.mark.lab, on(EXAMPLE)]

JUDGEMENTS = "gpu_gitops_judgements_total"
PUBLISHED = "gpu_gitops_last_published_timestamp_seconds"


@pytest.fixture
def rig(converged, gitea, tmp_path):
    with Rig(converged(EXAMPLE), gitea, tmp_path) as rig:
        yield rig
        rig.assert_harmless()


def make_noise(api):
    node = api.get("Node", NODE)
    beats = [
        c | {"lastHeartbeatTime": "2031-01-01T00:00:00Z"} for c in node["status"]["conditions"]
    ]
    api.patch(node, {"status": {"conditions": beats}}, "kubelet", subresource="status")
    api.patch(node, {"metadata": {"annotations": {"example.com/scanned": "today"}}})
    pods = [pod for pod in api.list("Pod") if pod["status"].get("containerStatuses")]
    assert pods
    for pod in pods:
        counted = [status | {"restartCount": 7} for status in pod["status"]["containerStatuses"]]
        api.patch(pod, {"status": {"containerStatuses": counted}}, "kubelet", subresource="status")


def test_only_a_change_of_the_verdict_is_committed(rig):
    process = rig.start("--grace=10m")
    verdict = rig.await_state("Ready")
    assert (verdict["drift"], verdict["revision"]) == ([], rig.origin.branches()["main"])
    assert "DriftUnread" not in str(verdict["notChecked"])
    assert [process.get(path).status_code for path in ("/healthz", "/readyz", "/")] == [
        200,
        200,
        404,
    ]
    first_lists = rig.count("list")

    make_noise(rig.api)
    process.await_event("built", lambda: rig.origin.commit({"README.md": "No manifest.\n"}))
    process.await_event("watch interrupted", rig.api_proxy.cut)
    watches = rig.count("watch") + 2 * first_lists
    process.wait_for(lambda: rig.count("watch") > watches, "the watches to end twice")
    rig.break_node()
    rig.await_state("NotReady", "CountMismatch")
    assert len(rig.commits()) == 2
    # A machine so busy that it stops the process for seconds makes a new list right.
    assert rig.relisted(first_lists) == [] or process.events("resumed after a pause")

    nodes = {s.labels["node"]: s.labels["reason"] for s in process.samples("gpu_gitops_node_state")}
    assert nodes == {NODE: "CountMismatch", OTHER_NODE: ""}


def test_replicas_take_over_with_no_commit_lost_or_repeated(rig):
    def holder():
        return rig.api.get("Lease", NAME, "gpu-gitops")["spec"].get("holderIdentity")

    options = ("--grace=10m", "--lease-duration=4s", "--watch-timeout=1m")
    first = rig.start(*options)
    rig.await_state("Ready")
    standby = rig.start(*options)
    standby.wait_for(lambda: standby.metric(JUDGEMENTS), "the standby to judge")

    rig.git_proxy.trap(rb"POST \S+/git-receive-pack", first.popen.kill)
    rig.break_node()
    standby.wait_for(lambda: standby.metric(PUBLISHED), "it")
    rig.await_state("NotReady")
    rig.mend_node()
    rig.await_state("Ready")
    assert (first.popen.wait(), holder(), len(rig.commits())) == (-9, "replica-1", 3)

    lease = new("Lease", NAME, "gpu-gitops")
    taken = {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}
    standby.await_event("no longer leading", lambda: rig.api.patch(lease, taken))
    rig.break_node()
    standby.wait_for(lambda: standby.metric("gpu_gitops_cluster_state", state="NotReady"), "it")
    rig.mend_node()
    standby.wait_for(lambda: standby.metric("gpu_gitops_cluster_state", state="Ready"), "it")
    assert (standby.metric("gpu_gitops_leader"), len(rig.commits())) == (0, 3)

    standby.await_event("leading", lambda: rig.api.delete(lease) or rig.api.create(lease))
    assert (standby.stop(), holder()) == (0, "")


def test_a_process_that_was_stopped_publishes_nothing_from_before(rig):
    """It is stopped with a recovery in hand, whose push then loses a race."""

    def stop():
        process.popen.send_signal(signal.SIGSTOP)
        rig.origin.commit({"notes.txt": "Another writer's"}, BRANCH)
        stopped.set()

    rig.break_node()
    process, stopped = rig.start("--grace=10m"), threading.Event()
    rig.await_state("NotReady")
    rig.git_proxy.trap(rb"service=git-receive-pack", stop)
    rig.mend_node()
    process.wait_for(stopped.is_set, "its push")
    # Its watches end, so that no event about the node awaits it.
    time.sleep(2.5)
    rig.break_node()

    resumed_at = time.time()
    process.popen.send_signal(signal.SIGCONT)
    process.wait_for(lambda: process.metric(PUBLISHED) > resumed_at, "it to look at Git")
    assert (rig.published()["state"], len(rig.commits())) == ("NotReady", 2)


def test_a_cluster_that_is_down_at_the_start_is_published_as_unknown(rig):
    rig.api_proxy.refuse()
    rig.start("--grace=10m", "--lease-duration=5s")
    rig.await_state("Unknown", "ClusterUnreachable")
    rig.api_proxy.restore()
    rig.await_state("Ready")
    assert len(rig.commits()) == 2
