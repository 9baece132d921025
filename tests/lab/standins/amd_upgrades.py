"""The AMD GPU operator's driver upgrades: taint, evict, change the version label, and reboot."""

import math

from tests.lab import workloads
from tests.lab.api import new
from tests.lab.daemon_sets import container
from tests.lab.objects import dig, is_ready, labels, name, namespace, share
from tests.lab.standins.kmm import version_label

TAINT = {"key": "amd-gpu-driver-upgrade", "value": "true", "effect": "NoSchedule"}
RETRY = "operator.amd.com/gpu-driver-upgrade-state"
WAITING, STARTED, LOADING = "Upgrade-Not-Started", "Upgrade-Started", "Upgrade-In-Progress"
INSTALLING, FAILED = "Install-In-Progress", "Drain-Failed"
INSTALLED, UPGRADED = "Install-Complete", "Upgrade-Complete"
# VMs that hold a VF or a whole card are not among these.
EVICTED = ("amd.com/gpu", *(f"amd.com/{c}px_nps{m}" for c in "scdqt" for m in (1, 4)))


def step(cluster, config, nodes, version, images):
    """Returns each node's state. `images` has the image that KMM has loaded on each."""
    memory = cluster.remembered("amd upgrades")
    reported = dig(config, "status.nodeModuleStatus", {})
    states = memory.setdefault("states", {n: s.get("status") for n, s in reported.items()})
    rebooting = memory.setdefault("rebooting", {n: version for n in states if states[n] == STARTED})
    # It keeps one version for all DeviceConfigs, and forgets every state when it meets another.
    if memory.get("version", version) != version:
        states.clear()
    memory["version"] = version
    for node in nodes:
        is_loaded = (images[name(node)] or "").endswith(version)
        if rebooting.get(name(node)) == version and is_loaded and _reboot(cluster, config, node):
            del rebooting[name(node)]
            states[name(node)] = LOADING
        state = states.get(name(node)) or WAITING
        states[name(node)] = _advance(cluster, config, node, state, version, images[name(node)])
    policy = config["spec"]["driver"]["upgradePolicy"]
    held = [states[name(node)] for node in nodes]
    room = share(policy.get("maxUnavailableNodes", "25%"), len(nodes), math.ceil)
    room = min(room - held.count(FAILED), policy.get("maxParallelUpgrades", 1) or room)
    room -= held.count(STARTED) + held.count(LOADING)
    waiting = [n for n in nodes if states[name(n)] in (WAITING, INSTALLED, UPGRADED)]
    waiting = [n for n in waiting if not (images[name(n)] or "").endswith(version)]
    for node in [n for n in waiting if _is_schedulable(n)][: max(room, 0)]:
        states[name(node)] = _begin(cluster, config, node, version, policy)
        if states[name(node)] == STARTED:
            rebooting[name(node)] = version
    return {name(node): states[name(node)] for node in nodes}


def _is_schedulable(node):
    return is_ready(node) and not dig(node, "spec.unschedulable")


def _advance(cluster, config, node, state, version, image):
    if state == FAILED and labels(node).get(RETRY) == "upgrade-required":
        cluster.label(node, {RETRY: None})
        return WAITING
    if state in (FAILED, STARTED):
        return state
    if (image or "").endswith(version):
        cluster.taint(node, TAINT, False)
        return INSTALLED if state in (INSTALLING, INSTALLED) else UPGRADED
    if state == LOADING and not image:
        cluster.taint(node, TAINT, False)
    if version_label(config) not in labels(node):
        return INSTALLING
    if state in (INSTALLING, LOADING):
        cluster.label(node, {version_label(config): version})
    return state


def _begin(cluster, config, node, version, policy):
    if labels(node).get(version_label(config)) == version:
        return LOADING
    cluster.taint(node, TAINT)
    # Under either policy only the GPU's users go, and the operator's own pods.
    pods = [
        pod
        for pod in cluster.pods(name(node))
        if labels(pod).get("daemonset-name") == name(config)
        or any(dig(c, "resources.limits", {}).keys() & EVICTED for c in pod["spec"]["containers"])
    ]
    if "podDeletionPolicy" in policy and "nodeDrainPolicy" not in policy:
        for pod in pods:
            cluster.delete(pod)
    elif not workloads.evict(cluster, pods):
        return FAILED
    cluster.label(node, {version_label(config): version})
    return STARTED if policy.get("rebootRequired", True) else LOADING


def _reboot(cluster, config, node):
    """Returns whether the node has rebooted. The pod tolerates no taint but the operator's own."""
    spec = {
        "nodeSelector": {"kubernetes.io/hostname": name(node)},
        "restartPolicy": "Never",
        "tolerations": [TAINT],
        "containers": [container("reboot-container")],
    }
    called = f"amd-gpu-operator-{name(node)}-reboot-worker"
    pod = cluster.ensure(new("Pod", called, namespace(config), spec=spec))
    boot = cluster.machines[name(node)].boot
    is_back = dig(pod, "status.startTime") and dig(node, "status.nodeInfo.bootID") == boot.id
    if is_back:
        cluster.delete(pod)
    return is_back
