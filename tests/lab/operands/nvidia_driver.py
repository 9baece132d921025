"""NVIDIA's driver pod: the manager that clears the way, the driver, and its sidecars."""

from tests.lab import claims, workloads
from tests.lab.containers import Blocked, Crashed, environment, program
from tests.lab.hardware import MELLANOX, NVIDIA, Driver
from tests.lab.objects import annotations, dig, labels
from tests.lab.standins import builds
from tests.lab.standins.nvidia_driver import AUTO_UPGRADE, DIGEST, GPUS
from tests.lab.standins.nvidia_operands import DEPLOY

PAUSED, VGPU = "paused-for-driver-upgrade", "nvidia_vgpu_vfio"
CLIENTS = [
    DEPLOY + operand
    for operand in (
        *("operator-validator", "container-toolkit", "device-plugin", "gpu-feature-discovery"),
        *("dcgm-exporter", "dcgm", "mig-manager", "sandbox-validator", "sandbox-device-plugin"),
        *("dra-validator", "dcgm-exporter-dra", "dcgm-dra", "vgpu-device-manager"),
    )
]
# It goes last, since no pod with a claim can end without it.
KUBELET_PLUGIN = [DEPLOY + "dra-driver"]


@program("k8s-driver-manager")
def _clear_the_way(run):
    """A loaded driver outlives its pod, and stays if the next pod's digest is the same."""
    cluster, node, drivers = run.cluster, run.node, run.machine.boot.drivers
    evicts = (
        run.env.get("ENABLE_GPU_POD_EVICTION") == "true"
        and annotations(node).get(AUTO_UPGRADE) != "true"
    )
    if "nvidia" in drivers:
        _stop(run, CLIENTS)
        if not run.env.get(DIGEST) or run.env[DIGEST] != drivers["nvidia"].env.get(DIGEST):
            if evicts:
                _evict(run)
            if workloads.holders(cluster, node, claims.NVIDIA):
                raise Crashed("cannot drain the DRA kubelet-plugin: pod(s) still hold GPU claims")
            _stop(run, KUBELET_PLUGIN)
            if run.machine.boot.vgpus and "gpu-in-use" in run.machine.faults:
                raise Crashed("failed to unload nvidia_vgpu_vfio: resource temporarily unavailable")
            del drivers["nvidia"]
            if run.machine.boot.vgpus:
                run.machine.boot.vgpus = {}
    _stop(run, KUBELET_PLUGIN)
    run.machine.unbind_vfio(NVIDIA)
    if evicts:
        cluster.cordon(node, False)
    paused = (key for key in CLIENTS + KUBELET_PLUGIN if labels(node).get(key) == PAUSED)
    cluster.label(node, dict.fromkeys(paused, "true"))


def pause(run, switches, word):
    """Takes operands off the node by their labels. Returns whether one is still there."""
    held = labels(run.node)
    run.cluster.label(run.node, {key: word for key in switches if held.get(key) == "true"})
    pods = run.cluster.pods(run.machine.name)
    return any(dig(pod, "spec.nodeSelector", {}).keys() & set(switches) for pod in pods)


def _stop(run, switches):
    if pause(run, switches, PAUSED):
        raise Blocked


def _evict(run):
    users = workloads.holders(run.cluster, run.node, *GPUS)
    flags = (
        run.env.get(key) == "true" for key in ("DRAIN_USE_FORCE", "DRAIN_DELETE_EMPTYDIR_DATA")
    )
    if not workloads.may_evict(users, *flags):
        raise Crashed("cannot proceed until all GPU pods are drained from the node")
    if not dig(run.node, "spec.unschedulable"):
        run.cluster.cordon(run.node)
        raise Blocked
    workloads.evict(run.cluster, users)


@program("nvidia-driver-ctr")
def load(run):
    drivers = run.machine.boot.drivers
    if "nvidia" not in drivers:
        _compile(run)
        config = dig(run.mounted("/drivers"), "data", {}).get("nvidia.conf", "")
        drivers["nvidia"] = Driver(run.container["image"], tuple(config.split()), run.env)
    if DEPLOY + "vgpu-manager" not in run.pod["spec"].get("nodeSelector", {}):
        run.modules |= {"nvidia", "nvidia_uvm", "nvidia_modeset"}
        return
    run.modules |= {"nvidia", VGPU, "mdev"}
    if run.machine.has_iommu and "no-sriov" not in run.machine.faults:
        cards = enumerate(run.machine.devices)
        run.machine.boot.vfs |= {index: 32 for index, card in cards if card.vendor == NVIDIA}


def _compile(run):
    cards, ostree = run.machine.off_vfio(NVIDIA), run.machine.release.ostree
    toolkit = environment(run.sibling("openshift-driver-toolkit-ctr"))
    if toolkit.get("RHCOS_VERSION", ostree) != ostree:
        raise Crashed("the driver toolkit is for another kernel")
    if builds.BROKEN in run.container["image"]:
        raise Crashed("make: *** [Makefile:115: modules] Error 2")
    if not cards or (run.env.get("KERNEL_MODULE_TYPE") == "open" and not cards[0].open_modules):
        raise Crashed("modprobe: ERROR: could not insert 'nvidia': No such device")
    # It builds against the DOCA driver, and so waits for that wherever there is a ConnectX card.
    needs_doca = "GPU_DIRECT_RDMA_ENABLED" in run.env and run.machine.functions(MELLANOX)
    if needs_doca and "mlx_compat" not in run.machine.modules:
        raise Blocked


@program("nvidia-gdrcopy-ctr")
def _load_gdrcopy(run):
    _add_module(run, "gdrdrv")


@program("nvidia-peermem-ctr")
def _load_peermem(run):
    _add_module(run, "nvidia_peermem")


@program("nvidia-fs-ctr")
def _load_storage(run):
    if environment(run.sibling("nvidia-driver-ctr")).get("KERNEL_MODULE_TYPE") == "proprietary":
        raise Crashed("GPUDirect Storage needs the open kernel modules")
    _add_module(run, "nvidia_fs")


def _add_module(run, module):
    if "nvidia" not in run.machine.boot.drivers:
        raise Blocked
    run.modules.add(module)
