"""AMD's device plugin, labeller, config manager, vfio worker and reboot pod."""

import json
import re
import time

from tests.lab.containers import Blocked, Crashed, program
from tests.lab.hardware import AMD
from tests.lab.objects import dig, has_taint, labels
from tests.lab.standins.amd_operands import PLUGIN_IMAGE
from tests.lab.standins.amd_vfio import ACTION, BIND

PARTITIONS = {"SPX": 1, "DPX": 2, "QPX": 4, "CPX": 8}
# Only timestamps, of whole seconds, show whether the VFs were bound after GIM last made them.
BINDING_SECONDS = 2
PROFILE = "dcm.amd.com/gpu-config-profile"


@program("driver-init")
def _await_driver(run):
    if not set(re.findall(r"sys/module/(\w+)", run.command)) <= run.machine.modules:
        raise Blocked


@program("device-plugin")
def _advertise(run):
    """It has no probe, so it is ready even with nothing to advertise."""
    machine, flags = run.machine, dict(re.findall(r" -(\w+)=(\S+)", run.command))
    is_mixed = flags.get("resource_naming_strategy") == "mixed"
    if run.container["image"] == PLUGIN_IMAGE and "driver_type" in flags:
        raise Crashed("flag provided but not defined: -driver_type")
    if "amdgpu" in machine.modules:
        for device in machine.off_vfio(AMD):
            is_split = device.partitionable
            resource = "_".join(machine.partition).lower() if is_mixed and is_split else "gpu"
            count = PARTITIONS[machine.partition[0]] if is_split else 1
            run.advertise(f"amd.com/{resource}", count)
    elif run.container["image"] != PLUGIN_IMAGE:
        # It counts VFs whatever their driver, and whole cards only on vfio-pci.
        virtual = [device for device in machine.functions(AMD) if device.parent is not None]
        for _ in virtual or machine.on_vfio(AMD):
            suffix = "_vf" if virtual else "_pf"
            run.advertise("amd.com/gpu" + suffix * is_mixed, 1)


@program("node-labeller-container")
def _label_once(run):
    cards = [device for device in run.machine.devices if device.vendor == AMD]
    if cards and not run.memory:
        run.memory["labelled"] = True
        facts = {"device-id": cards[0].id, "family": "AI", "product-name": cards[0].product}
        found = {f"{beta}amd.com/gpu.{k}": v for k, v in facts.items() for beta in ("", "beta.")}
        found[f"beta.amd.com/gpu.device-id.{cards[0].id}"] = str(len(cards))
        run.cluster.label(run.node, found)


@program("device-config-manager-container")
def _partition(run):
    """Cards in use cannot be split, so a change needs the taint that evicts their users."""
    config = json.loads(run.mounted("/etc/config-manager")["data"]["config.json"])
    if chosen := labels(run.node).get(PROFILE):
        profile = config["gpu-config-profiles"].get(chosen, {}).get("profiles", [{}])[0]
        wanted = (profile.get("computePartition"), profile.get("memoryPartition"))
        if wanted[0] in PARTITIONS and has_taint(run.node, "amd-dcm"):
            run.machine.partition = wanted
        state = "success" if run.machine.partition == wanted else "failure"
        run.cluster.label(run.node, {f"{PROFILE}-state": state})


@program("pci-device-detector")
def _await_vfs(run):
    awaited = re.findall(r"-e (\w+)", run.command)
    if not any(device.id in awaited for device in run.machine.functions(AMD)):
        raise Blocked


def bind_or_unbind(run):
    """Binding succeeds with no matching device, and cannot take one from amdgpu."""
    machine, ids = run.machine, re.search(r"PRODUCT_CODES=\((.*)\)", run.command)[1].split()
    if labels(run.pod)[ACTION] != BIND:
        machine.unbind_vfio(AMD)
    elif any(device.id in ids for device in machine.off_vfio(AMD)):
        if "amdgpu" in machine.modules or not machine.has_iommu:
            raise Crashed("Error: IOMMU entry not found for GPU VF Device")
        if "gim" in machine.modules:
            time.sleep(BINDING_SECONDS)
        machine.bind_vfio(AMD, ids)


@program("reboot-container")
def _reboot(run):
    """Its pod is never restarted, so the next boot does not run it again."""
    run.machine.boot.is_ending |= not dig(run.pod, "status.startTime")
