"""The upgrade controller of both NVIDIA operators, which replaces OnDelete driver pods in turn."""

import math
from dataclasses import dataclass

from tests.lab import workloads
from tests.lab.daemon_sets import is_current
from tests.lab.objects import dig, is_ready, labels, name, share

REQUIRED, DONE, FAILED = "upgrade-required", "upgrade-done", "upgrade-failed"
EVICTING, RESTARTING = "pod-deletion-required", "pod-restart-required"
VALIDATING = "validation-required"
IN_PROGRESS = (EVICTING, RESTARTING, VALIDATING, FAILED)


@dataclass(frozen=True)
class Kind:
    """What differs between the GPU's driver and the NIC's."""

    label: str
    container: str
    # Pods that hold these resources are evicted, and a drain is only the fallback for that.
    resources: tuple = ()
    validator: str | None = None
    # Tells of a pod whether its successor would load the same driver.
    restarts_only: object = None


def step(cluster, nodes, kind, policy):
    for node in nodes:
        if not policy.get("autoUpgrade"):
            cluster.label(node, {kind.label: None})
        elif pods := cluster.pods(name(node), kind.container):
            state = labels(node).get(kind.label, DONE)
            if state == REQUIRED:
                state = _begin(cluster, node, pods[0], nodes, kind, policy)
            else:
                state = _advance(cluster, node, pods[0], state, kind, policy)
            cluster.label(node, {kind.label: state})


def _begin(cluster, node, pod, nodes, kind, policy):
    busy = sum(labels(other).get(kind.label) in IN_PROGRESS for other in nodes)
    down = sum(dig(other, "spec.unschedulable", False) or not is_ready(other) for other in nodes)
    has_room = busy < (policy.get("maxParallelUpgrades", 1) or len(nodes)) and down < share(
        policy.get("maxUnavailable", "25%" if kind.resources else "100%"), len(nodes), math.ceil
    )
    if not (has_room or (kind.resources and dig(node, "spec.unschedulable"))):
        return REQUIRED
    cluster.cordon(node)
    return RESTARTING if kind.restarts_only and kind.restarts_only(cluster, pod) else EVICTING


def _advance(cluster, node, pod, state, kind, policy):
    is_new = is_current(cluster, pod)
    if state == DONE:
        return DONE if is_new else REQUIRED
    if state == EVICTING:
        return RESTARTING if _evict(cluster, node, kind, policy) else FAILED
    if not is_new:
        # A failed node stays so, even when the DaemonSet goes back to a driver that worked.
        if state == RESTARTING:
            cluster.delete(pod)
        return state
    if not is_ready(pod):
        statuses = dig(pod, "status.initContainerStatuses", [])
        statuses = statuses + dig(pod, "status.containerStatuses", [])
        return FAILED if any(status["restartCount"] for status in statuses) else state
    if kind.validator and not any(map(is_ready, cluster.pods(name(node), kind.validator))):
        return VALIDATING
    cluster.cordon(node, False)
    return DONE


def _evict(cluster, node, kind, policy):
    if kind.resources:
        users = workloads.holders(cluster, node, *kind.resources)
        if _take(cluster, users, policy.get("podDeletion", {})):
            return True
    if not dig(policy, "drain.enable"):
        return not kind.resources
    everything = list(filter(workloads.is_workload, cluster.pods(name(node))))
    return _take(cluster, everything, policy["drain"])


def _take(cluster, pods, rules):
    is_allowed = workloads.may_evict(pods, rules.get("force"), rules.get("deleteEmptyDir"))
    return is_allowed and workloads.evict(cluster, pods)
