"""The extended resources and PCI devices that each node of a group must show."""

from typing import NamedTuple

from gitops.catalog import amd, nvidia, rdma, sriov
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup

#: None is any number above zero.
Counts = dict[str, int | None]


class Permit(NamedTuple):
    """A PCI device that KubeVirt may hand to VMs."""

    pci_id: str
    resource: str
    #: Whether a vendor's plugin advertises it. Otherwise KubeVirt does.
    external: bool


def passthrough_name(gpu: Gpu) -> str:
    """Empty for an NVIDIA card whose name neither the spec nor the catalogue gives."""
    if gpu.resource_name:
        return gpu.resource_name
    if gpu.card.vendor == "amd":
        return amd.resource_name(gpu.mode, gpu.device_plugin.naming or "")
    # KubeVirt advertises any name. NVIDIA's plugin has its own.
    name = gpu.card.sandbox_name or (gpu.model if gpu.bound_by_host else None)
    return nvidia.RESOURCE_PREFIX + name if name else ""


def unshared_nvidia_resources(gpu: Gpu) -> dict[str, int]:
    """What the device plugin finds on one node, before time slicing."""
    instances, whole = gpu.mig_instances()
    if gpu.mig and gpu.mig.naming == "single":
        return {nvidia.GPU_RESOURCE: instances.total()}
    found = {nvidia.mig_resource(profile): count for profile, count in sorted(instances.items())}
    return found | ({nvidia.GPU_RESOURCE: whole} if whole else {})


def _gpu_resources(gpu: Gpu) -> Counts:
    cards = gpu.count or 1
    if gpu.passed_ids:
        counts = {passthrough_name(gpu): cards * gpu.vfs}
    elif gpu.card.vendor == "nvidia":
        slicing = gpu.time_slicing
        suffix = nvidia.SHARED_SUFFIX if slicing and slicing.rename else ""
        counts = {
            name + suffix: count * (slicing.replicas if slicing else 1)
            for name, count in unshared_nvidia_resources(gpu).items()
        }
    elif gpu.device_plugin.enabled:
        # A card that can be split reports its partition even while it is whole.
        splits = {} if gpu.guest else gpu.card.partitions
        partition = gpu.partition or next(iter(splits), "")
        name = amd.resource_name(gpu.mode, gpu.device_plugin.naming or "", partition)
        counts = {name: cards * splits.get(partition, 1)}
    else:
        counts = {}
    return {name: count if gpu.count else None for name, count in counts.items()}


def resources_of(group: NodeGroup) -> Counts:
    counts = _gpu_resources(group.gpu) if group.gpu else {}
    counts |= {name: device.count for name, device in group.host_devices.items()}
    for name, shared in group.rdma.shared.items():
        counts[f"{rdma.SHARED_PREFIX}/{name}"] = shared.rdma_hca_max
    for name, whole in group.rdma.host_device.items():
        counts[f"{rdma.HOST_DEVICE_PREFIX}/{name}"] = len(whole.nics)
    for name, functions in group.rdma.sriov.items():
        counts[sriov.RESOURCE_PREFIX + name] = sum(len(span) for _, span in functions.ranges())
    return dict(sorted(counts.items()))


def devices_of(group: NodeGroup) -> Counts:
    counts: Counts = {device.id: device.count for device in group.host_devices.values()}
    if gpu := group.gpu:
        counts["|".join(f"{gpu.card.vendor_id}:{id_}" for id_ in gpu.visible_ids)] = gpu.count
    return dict(sorted(counts.items()))


def permits_of(group: NodeGroup) -> list[Permit]:
    permits = [Permit(device.id, name, False) for name, device in group.host_devices.items()]
    if gpu := group.gpu:
        permits += [
            Permit(f"{gpu.card.vendor_id}:{id_}", passthrough_name(gpu), gpu.device_plugin.enabled)
            for id_ in gpu.passed_ids
        ]
    return permits
