"""The extended resources and PCI devices that each node of a group must show."""

from typing import NamedTuple

from gitops.catalog import rdma, sriov, vgpu
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.vendors import vendor_of

#: None is any number above zero.
Counts = dict[str, int | None]


class Permit(NamedTuple):
    """A device that KubeVirt may hand to VMs."""

    #: Empty for a mediated device.
    pci_id: str
    resource: str
    #: Whether a vendor's plugin advertises it. Otherwise KubeVirt does.
    external: bool
    mdev_name: str = ""


def passthrough_name(gpu: Gpu) -> str:
    """The resource that VMs request. Empty where neither spec nor catalogue gives one."""
    return gpu.resource_name or vendor_of(gpu).passthrough_name(gpu)


def _gpu_resources(gpu: Gpu) -> Counts:
    if gpu.mode.for_vms:
        per_card = gpu.vgpu_type.per_card if gpu.vgpu_type else gpu.vfs
        counts = {passthrough_name(gpu): (gpu.count or 1) * per_card}
    else:
        counts = vendor_of(gpu).container_resources(gpu)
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
        # The virtual functions that hold vGPUs have their card's own id.
        count = None if gpu.vgpu_type else gpu.count
        counts["|".join(f"{gpu.card.vendor_id}:{id_}" for id_ in gpu.visible_ids)] = count
    return dict(sorted(counts.items()))


def permits_of(group: NodeGroup) -> list[Permit]:
    permits = [Permit(device.id, name, False) for name, device in group.host_devices.items()]
    if gpu := group.gpu:
        permits += [
            Permit(f"{gpu.card.vendor_id}:{id_}", passthrough_name(gpu), gpu.device_plugin.enabled)
            for id_ in gpu.passed_ids
        ]
        if gpu.vgpu_type:
            name = passthrough_name(gpu)
            permits.append(Permit("", name, True, vgpu.mdev_name_of(name)))
    return permits
