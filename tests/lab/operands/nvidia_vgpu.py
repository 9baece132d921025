"""NVIDIA's vGPU manager, the device manager that makes mediated devices, and their validators."""

import re

from tests.lab.containers import Blocked, program
from tests.lab.hardware import NVIDIA
from tests.lab.objects import labels
from tests.lab.operands import nvidia_driver
from tests.lab.standins.nvidia_operands import DEPLOY

CONFIG, PAUSED = "nvidia.com/vgpu.config", "paused-for-vgpu-change"
CLIENTS = [DEPLOY + "sandbox-device-plugin", DEPLOY + "sandbox-validator"]


def serves_vgpus(run):
    return DEPLOY + "vgpu-manager" in labels(run.node)


@program("nvidia-vgpu-manager-ctr")
def _manage(run):
    nvidia_driver.load(run)


@program("vgpu-manager-validation")
def _await_parents(run):
    has_parents = nvidia_driver.VGPU in run.machine.modules and run.machine.boot.vfs
    if serves_vgpus(run) and not has_parents:
        raise Blocked


@program("vgpu-devices-validation")
def _await_devices(run):
    if serves_vgpus(run) and not run.machine.boot.vgpus:
        raise Blocked


def _devices(machine, chosen):
    """What a config of the operator's own table makes. None if the cards have no such type."""
    cards = [card for card in machine.devices if card.vendor == NVIDIA]
    start, memory = cards[0].vgpu
    family = start.rpartition(" ")[2]
    chosen = f"{family}-{memory // 2}Q" if chosen == "default" else chosen
    if not (size := re.fullmatch(rf"{family}-((\d+)[QC])", chosen)) or memory % int(size[2]):
        return None
    return {f"{start}-{size[1]}": len(cards) * memory // int(size[2])}


@program("nvidia-vgpu-device-manager")
def _make(run):
    """Acts as it starts and when the label changes, and never tries again."""
    held, machine = labels(run.node), run.machine
    chosen = held.get(CONFIG) or run.env["DEFAULT_VGPU_CONFIG"]
    if run.memory.get("done") == chosen or "vgpu-device-manager-hangs" in machine.faults:
        return
    wanted = _devices(machine, chosen)
    if wanted != machine.boot.vgpus:
        run.cluster.label(run.node, {f"{CONFIG}.state": "pending"})
        if nvidia_driver.pause(run, CLIENTS, PAUSED):
            return
        if wanted and "gpu-in-use" not in machine.faults:
            machine.boot.vgpus = wanted
    state = {f"{CONFIG}.state": "success" if wanted == machine.boot.vgpus else "failed"}
    run.cluster.label(run.node, state | {key: "true" for key in CLIENTS if held.get(key) == PAUSED})
    run.memory["done"] = chosen
