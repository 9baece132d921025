"""What happens to a cluster outside Git. Each function gives a step's `act`."""

import copy

from tests.lab import workloads
from tests.lab.api import new
from tests.lab.hardware import RELEASES, Machine
from tests.lab.objects import dig, labels, name
from tests.lab.standins import amd_upgrades, amd_vfio, driver_upgrades, kmm, nvidia_driver


def power(node, on):
    """Powering on is the end of a reboot."""

    def act(lab):
        with lab.acting():
            machine = lab.machines[node]
            if on:
                machine.faults.discard("powered-off")
                machine.reboot()
            else:
                machine.faults.add("powered-off")

    return act


def reboot(node):
    return lambda lab: lab.reboot(node)


def cordon(node, on=True):
    def act(lab):
        with lab.acting("kubectl-cordon") as cluster:
            cluster.cordon(cluster.get("Node", node), on)

    return act


def taint_for_a_while(node):
    def act(lab):
        for on in (True, False):
            with lab.acting("kubectl-taint") as cluster:
                taint = {"key": "example.com/repair", "effect": "NoSchedule"}
                cluster.taint(cluster.get("Node", node), taint, on)

    return act


def join(node, like):
    def act(lab):
        twin = copy.deepcopy(lab.machines[like])
        lab.add(Machine(node, twin.devices, twin.roles, twin.taints, twin.cpu))
        lab.partition_gpus()

    return act


def upgrade_openshift(lab):
    """To the next patch release, which has another kernel."""
    now = lab.cluster.memory["release"]
    lab.upgrade(
        next(v for v, r in RELEASES.items() if r.minor == now.minor and r.kernel > now.kernel)
    )


def restart_operators(lab):
    lab.restart_operators()


def take_manual_steps(lab):
    lab.approve_install_plans()
    for node in lab.machines:
        lab.partition_gpus(node)


def move_amd_driver(*nodes):
    """Under `rollout: manual`, a node's version label says which driver it gets."""

    def act(lab):
        for node in nodes:
            with lab.acting("kubectl-label") as cluster:
                for config in cluster.all("DeviceConfig"):
                    label, live = kmm.version_label(config), cluster.get("Node", node)
                    if label in labels(live):
                        cluster.label(live, {label: dig(config, "spec.driver.version")})

    return act


def delete_nvidia_driver(*nodes):
    def act(lab):
        for node in nodes:
            with lab.acting("kubectl-delete") as cluster:
                cluster.delete(*cluster.pods(node, "nvidia-driver-ctr"))

    return act


def retry_nvidia_upgrade(lab):
    label = nvidia_driver.UPGRADE.label
    with lab.acting("kubectl-label") as cluster:
        for node in cluster.nodes():
            if labels(node).get(label) == driver_upgrades.FAILED:
                cluster.label(node, {label: driver_upgrades.REQUIRED})


def forget_builds(lab):
    """Deletes KMM's record of its images, and touches each Module so that it looks again."""
    with lab.acting("kubectl-delete") as cluster:
        for config in cluster.all("ModuleImagesConfig"):
            cluster.delete(config)
    for touched in ("true", None):
        with lab.acting("kubectl-annotate") as cluster:
            for module in cluster.all("Module"):
                cluster.annotate(module, {"example.com/touched": touched})


def lift_upgrade_taint(lab):
    with lab.acting("kubectl-taint") as cluster:
        for node in cluster.nodes():
            cluster.taint(node, amd_upgrades.TAINT, False)


def bind_again(lab):
    with lab.acting("kubectl-label") as cluster:
        for config in cluster.all("DeviceConfig"):
            for node in cluster.nodes():
                cluster.label(node, {amd_vfio.node_label(config, "vfio.ready"): None})


def delete_vfio_workers(lab):
    with lab.acting("kubectl-delete") as cluster:
        for pod in cluster.all("Pod"):
            if amd_vfio.ACTION in labels(pod):
                cluster.delete(pod)


def run_jobs_with_shared_memory(lab):
    """As most training jobs are: `/dev/shm` is an emptyDir."""
    with lab.acting("kubectl-create") as cluster:
        for node in cluster.nodes():
            if "nvidia.com/gpu" in lab.machines[name(node)].boot.resources:
                volumes = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
                called = f"training-{name(node)}"
                workloads.place(cluster, name(node), called, "nvidia.com/gpu", volumes=volumes)


def create_secrets(space, *names):
    def act(lab):
        with lab.acting("kubectl-create") as cluster:
            for called in names:
                cluster.ensure(new("Secret", called, space, stringData={"key": "-", "cert": "-"}))

    return act


def stop_pods_with_claims(lab):
    with lab.acting("kubectl-delete") as cluster:
        claimers = (pod for pod in cluster.all("Pod") if dig(pod, "spec.resourceClaims"))
        workloads.evict(cluster, list(filter(workloads.is_workload, claimers)))
