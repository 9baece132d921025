"""The reconciler on a large cluster, and under a stream of events."""

import itertools
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import median

from benchmarks.cluster import large_cluster
from benchmarks.measuring import Figure
from benchmarks.running import BRANCH, Running, Usage
from gitops.kube.units import format_time
from tests.lab.api import new

CHANGES, IDLE_SECONDS = 6, 60
#: A kubelet with nothing new to say posts its node's status this often.
HEARTBEAT_SECONDS = 300
SOAK_NODES, SOAK_ROUNDS = 20, 10


def _beat(api, node):
    ready = {"type": "Ready", "lastHeartbeatTime": format_time(datetime.now(UTC))}
    path, changes = f"/api/v1/nodes/{node}/status", {"status": {"conditions": [ready]}}
    api.request("PATCH", path, changes, "strategic-merge-patch+json", fieldManager="kubelet")


@contextmanager
def _heartbeats(cluster):
    """Gives a list that grows by one with each."""
    stop, sent, started = threading.Event(), [], time.monotonic()
    interval = HEARTBEAT_SECONDS / len(cluster.members)

    def send():
        for node in itertools.cycle(cluster.members):
            if stop.wait(started + len(sent) * interval - time.monotonic()):
                return
            _beat(cluster.plane.api, node)
            sent.append(node)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def reconciler(folder, nodes):
    with (
        large_cluster(folder, nodes) as cluster,
        Running(folder, cluster, debounce=0) as running,
        _heartbeats(cluster) as sent,
    ):
        running.await_first_verdict()
        for by_pod, change in ((False, "a node's count"), (True, "a pod")):
            delays = [running.time_to_git(by_pod) for _ in range(CHANGES)]
            yield Figure(f"{change} to Git, median", median(delays), "s")
            yield Figure(f"{change} to Git, worst", max(delays), "s", goal=1)
        # The last pass still tidies up after its push.
        time.sleep(2)
        cpu, beats = running.cpu_seconds(), len(sent)
        time.sleep(IDLE_SECONDS)
        idle = 100 * (running.cpu_seconds() - cpu) / IDLE_SECONDS
        yield Figure("idle, of a core", idle, "%", goal=2)
        yield Figure("heartbeats meanwhile", len(sent) - beats)
        yield Figure("memory", running.peak_mebibytes(), "MiB", goal=200)
        assert len(running.origin.subjects(BRANCH)) == 1 + 2 * CHANGES
        for file in ("verdict.json", "README.md"):
            yield Figure(file, len(running.published(file).encode()) / 1024, "KiB")
        diff = running.origin.git("diff", "--numstat", f"{BRANCH}~", BRANCH).splitlines()
        lines = sum(int(number) for line in diff for number in line.split()[:2])
        yield Figure("lines added and removed as a node breaks", lines)


def _churn(cluster, numbers):
    """Events that change nothing kept, labels that cause a judging, objects that come and go."""
    api = cluster.plane.api
    for number in numbers:
        node = new("Node", cluster.members[number // 4 % len(cluster.members)])
        passing = new("ConfigMap", f"passing-{number // 4}", "gpu-gitops", data={"n": "x" * 500})
        if number % 4 == 0:
            api.patch(node, {"metadata": {"annotations": {"example.com/beat": str(number)}}})
        elif number % 4 == 1:
            api.patch(node, {"metadata": {"labels": {"example.com/round": str(number)}}})
        elif number % 4 == 2:
            api.create(passing)
        else:
            api.delete(passing)


def soak(folder, events):
    """Growth is from the most of the first three rounds to the last."""
    with large_cluster(folder, SOAK_NODES) as cluster, Running(folder, cluster, 1) as running:
        running.await_first_verdict()
        size, usages = events // SOAK_ROUNDS, []
        for first in range(0, events, size):
            _churn(cluster, range(first, first + size))
            running.time_to_git()
            usages.append(running.usage())
        assert len(running.origin.subjects(BRANCH)) == 1 + SOAK_ROUNDS
    early, last = Usage(*map(max, zip(*usages[:3], strict=True))), usages[-1]
    yield Figure("memory at the end", last.mebibytes, "MiB")
    yield Figure("growth of memory", 100 * (last.mebibytes / early.mebibytes - 1), "%", goal=5)
    # The connection pool opens one more whenever all of its own are busy.
    yield Figure("growth of descriptors", last.descriptors - early.descriptors, goal=6)
    yield Figure("growth of threads", last.threads - early.threads, goal=0)
    yield Figure("child processes at the end", last.children, goal=0)
