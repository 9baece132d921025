"""The NVIDIA GPU operator: labels GPU nodes, and deploys the operands of ClusterPolicy."""

from tests.lab.daemon_sets import is_available
from tests.lab.objects import conditions, dig, has_labels, is_deleted, labels, name, oldest_first
from tests.lab.standins import nvidia_dra, nvidia_driver, nvidia_operands, olm
from tests.lab.standins.nfd import PREFIX as FEATURE
from tests.lab.standins.nvidia_driver import OSTREE, OWNER
from tests.lab.standins.nvidia_operands import DEPLOY, MIG_CONFIG, is_enabled

PRESENT = "nvidia.com/gpu.present"
ACCEPTED = [f"{FEATURE}pci-{stem}.present" for stem in ("10de", "0302_10de", "0300_10de")]
WORKLOAD, MIG_CAPABLE = "nvidia.com/gpu.workload.config", "nvidia.com/mig.capable"
WATCHED = (PRESENT, f"{DEPLOY}operands", WORKLOAD, MIG_CAPABLE, OSTREE, OWNER)
WORKLOADS = {
    "container": "driver container-toolkit device-plugin gpu-feature-discovery dcgm dcgm-exporter "
    "node-status-exporter operator-validator",
    "vm-passthrough": "vfio-manager sandbox-device-plugin sandbox-validator",
    "vm-vgpu": "vgpu-manager vgpu-device-manager sandbox-device-plugin sandbox-validator",
}


def step(cluster):
    space = olm.running(cluster, nvidia_driver.PACKAGE)
    policies = oldest_first(cluster.all("ClusterPolicy")) if space else []
    gpu_clusters = cluster.all("GPUCluster") if space else []
    if gpu_clusters and policies and not is_deleted(gpu_clusters[0]):
        nvidia_dra.refuse_both(cluster, gpu_clusters[0], policies[0], space)
    elif gpu_clusters:
        _serve_gpu_cluster(cluster, gpu_clusters[0], space)
    if gpu_clusters or not policies:
        return
    policy = policies[0]
    for node in cluster.nodes():
        _label(cluster, policy, node)
    nodes = [node for node in cluster.nodes() if labels(node).get(PRESENT) == "true"]
    if nvidia_driver.has_owners(cluster) and nvidia_driver.is_per_group(policy):
        _assign_owners(cluster, policy, nodes)
    wanted = nvidia_driver.policy_daemon_sets(cluster, policy, space, nodes)
    wanted += nvidia_driver.vgpu_manager_daemon_sets(cluster, policy, space, nodes)
    wanted += nvidia_operands.daemon_sets(policy, space) if nodes else []
    live = cluster.own(policy, "DaemonSet", wanted)
    nvidia_driver.step(cluster, policy, space, nodes)

    # One node fails the policy for all, and a cluster with no GPU node passes.
    unready = ", ".join(name(daemons) for daemons in live if not is_available(daemons))
    reason = "OperandNotReady" if unready else "Reconciled"
    if not nodes:
        has_nfd = any(key.startswith(FEATURE) for n in cluster.nodes() for key in labels(n))
        reason = "NoGPUNodes" if has_nfd else "NFDLabelsMissing"
    message = unready and f"ClusterPolicy is not ready, states not ready: [{unready}]"
    cluster.set_status(
        policy,
        state="notReady" if unready else "ready",
        namespace=space,
        conditions=conditions(
            policy,
            Ready=(not unready, "Error" if unready else reason),
            Error=(unready, reason if unready else "Ready", message),
        ),
    )


def _serve_gpu_cluster(cluster, gpu_cluster, space):
    nodes = [n for n in cluster.nodes() if any(labels(n).get(key) == "true" for key in ACCEPTED)]
    for node in nodes:
        of_a_policy = [DEPLOY + key for keys in WORKLOADS.values() for key in keys.split()]
        swept = dict.fromkeys([*of_a_policy, f"{DEPLOY}mig-manager"])
        cluster.label(node, swept | nvidia_dra.switches(node) | {PRESENT: "true"})
    _assign_owners(cluster, gpu_cluster, nodes)
    nvidia_driver.step(cluster, gpu_cluster, space, nodes)
    nvidia_dra.step(cluster, gpu_cluster, space)


def _label(cluster, policy, node):
    held = labels(node)
    has_gpu = any(held.get(key) == "true" for key in ACCEPTED)
    if not has_gpu and PRESENT not in held:
        return
    operands = []
    if has_gpu and held.get(f"{DEPLOY}operands") != "false":
        workload = _workload(policy, node)
        operands = WORKLOADS[workload].split()
        if workload == "container" and held.get(MIG_CAPABLE) == "true":
            operands.append("mig-manager")
    changes = {key: None for key in held if key.startswith(DEPLOY) and key != f"{DEPLOY}operands"}
    changes |= {DEPLOY + operand: held.get(DEPLOY + operand, "true") for operand in operands}
    default_layout = dig(policy, "spec.migManager.config.default", "all-disabled")
    if "mig-manager" in operands and is_enabled(policy, "migManager") and default_layout:
        changes[MIG_CONFIG] = held.get(MIG_CONFIG, default_layout)
    cluster.label(node, changes | {PRESENT: str(has_gpu).lower()})


def _assign_owners(cluster, policy, nodes):
    """It looks only when something that it watches changes.

    That leaves out a node with no owner that gains the labels which an NVIDIADriver selects.
    """
    drivers = cluster.all("NVIDIADriver")
    selectors = {name(driver): dig(driver, "spec.nodeSelector", {}) for driver in drivers}
    seen = [(name(obj), obj["metadata"]["generation"]) for obj in (policy, *drivers)]
    for node in nodes:
        keys = (*WATCHED, *selectors.get(labels(node).get(OWNER), ()))
        seen.append([labels(node).get(key) for key in keys])
        seen += map(name, cluster.pods(name(node), "nvidia-driver-ctr"))
    memory = cluster.remembered("driver owners")
    if memory.get("seen") != seen:
        memory["seen"] = seen
        for node in nodes:
            owners = [called for called, wanted in selectors.items() if has_labels(node, wanted)]
            if len(owners) < 2:
                cluster.label(node, {OWNER: owners[0] if owners else None})


def _workload(policy, node):
    """The label counts only with sandboxing on, and a typo in it means the default."""
    sandbox = dig(policy, "spec.sandboxWorkloads", {})
    asked = (labels(node).get(WORKLOAD), sandbox.get("defaultWorkload"))
    return next((w for w in asked if sandbox.get("enabled") and w in WORKLOADS), "container")
