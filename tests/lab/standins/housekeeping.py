"""Kubernetes' own node and namespace controllers, whose real timers are too slow."""

from tests.lab import workloads
from tests.lab.api import GROUP_VERSIONS
from tests.lab.objects import conditions, dig, is_deleted, is_ready, name, namespace, now, tolerates

UNSCHEDULABLE = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
UNREACHABLE = "node.kubernetes.io/unreachable"


def step(cluster):
    for node in cluster.nodes():
        _watch_node(cluster, node)
    for pod in cluster.all("Pod"):
        if (on := pod["spec"].get("nodeName")) and not cluster.get("Node", on):
            cluster.delete(pod, force=True)
    for space in filter(is_deleted, cluster.all("Namespace")):
        _empty(cluster, space)


def _watch_node(cluster, node):
    """On a lost node only the Ready conditions change. All else goes stale."""
    is_lost = not cluster.machines[name(node)].is_up
    cluster.taint(node, UNSCHEDULABLE, dig(node, "spec.unschedulable", False))
    if is_ready(node):
        cluster.taint(node, NOT_READY, False)
    for effect in ("NoSchedule", "NoExecute"):
        cluster.taint(node, {"key": UNREACHABLE, "effect": effect}, is_lost)
    for pod in filter(workloads.is_workload, cluster.pods(name(node))):
        if not tolerates(pod["spec"].get("tolerations", []), node, ["NoExecute"]):
            cluster.delete(pod)
    if is_lost and is_ready(node):
        (lost,) = conditions(
            node, Ready=(False, "NodeStatusUnknown", "Kubelet stopped posting node status.")
        )
        cluster.set_status(node, conditions=[lost | {"status": "Unknown"}])
        for pod in cluster.pods(name(node)):
            unready = {"status": "False", "lastTransitionTime": now()}
            held = dig(pod, "status.conditions", [])
            flipped = [c | unready if c["type"] == "Ready" else c for c in held]
            cluster.set_status(pod, conditions=flipped)


def _empty(cluster, space):
    kinds = [kind for kind in GROUP_VERSIONS if kind != "SubjectAccessReview"]
    left = [o for kind in kinds for o in cluster.api.list(kind, name(space)) if namespace(o)]
    for obj in left:
        cluster.delete(obj)
    if not left:
        cluster.api.replace(space | {"spec": {"finalizers": []}}, subresource="finalize")
        cluster.writes += 1
        cluster.forget("Namespace")
