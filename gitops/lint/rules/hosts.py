"""Host settings that undo each other, or that keep a card from its driver."""

from collections.abc import Iterator

from gitops.catalog import amd, cards, marks, nvidia, openshift, operators, sriov
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.kube.selectors import has_labels
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.kernel_arguments import winner_over
from gitops.stack.machine_configs import HostConfig, host_config, merge, module_name
from gitops.stack.nvidia import is_container_resource

HOST_CONFLICT = error(
    "host-conflict",
    "A MachineConfig blacklists a module that must load, or gives vfio-pci a card that a driver "
    "needs.",
    "Give the nodes pools of their own, or drop the setting",
)
ARGUMENT_UNDONE = warning(
    "kernel-argument-undone",
    "Another kernel argument of the same MachineConfig wins over this one, or the SR-IOV daemon "
    "removes it and reboots the node.",
    "Keep one of the two",
)
NO_IOMMU = warning(
    "no-iommu",
    "A group passes devices to VMs, and no MachineConfig here turns its IOMMU on.",
    "Add intel_iommu=on or amd_iommu=on, and iommu=pt",
)
_ARGUMENTS = ("spec", "kernelArguments")
_AMDGPU = amd.DRIVER_MODULES[amd.CONTAINER]


def _loaded_at_boot(host: HostConfig) -> set[str]:
    return {
        module_name(line.strip())
        for path, file in host.files.items()
        if path.startswith("/etc/modules-load.d/") and path.endswith(".conf") and file.content
        for line in file.content.decode(errors="replace").splitlines()
    }


def _configs_of(group: GroupExpectation, manifests: ManifestSet) -> list[Obj]:
    """Those that are sure to reach it. A group that names no pool has no settings of its own."""
    is_compact = {g.pool for g in manifests.groups.values()} - {None} == {openshift.MASTER_POOL}
    default = openshift.MASTER_POOL if is_compact else openshift.WORKER_POOL
    pool = manifests.pools.get(group.pool or default)
    configs = manifests.stack.machine_configs
    roles = (openshift.WORKER_POOL, group.pool)
    return pool.takes(configs) if pool else [c for c in configs if manifests.role_of(c) in roles]


def _harms(host: HostConfig, group: GroupExpectation, manifests: ManifestSet) -> Iterator[str]:
    labels, stack = (group.selector or {}) | group.labels, manifests.stack
    configs = [config for config in stack.device_configs if has_labels(config.selector, labels)]
    own_loader = any(
        _AMDGPU in module.kernel_modules and has_labels(module.selector, labels)
        for module in stack.modules
    )
    driven = {amd.VENDOR_ID} if any(c.driver_type != amd.PF_PASSTHROUGH for c in configs) else set()
    for_vms = {device.resource for device in stack.host_devices}
    if any(map(is_container_resource, group.resources.keys() - for_vms)):
        driven.add(nvidia.VENDOR_ID)
    devices = {pci_id for ids in group.devices for pci_id in ids.lower().split("|")}
    has_amd_card = any(pci_id.startswith(amd.VENDOR_ID) for pci_id in devices)
    is_inbox = any(not (c.manages_driver or c.is_passthrough) for c in configs) and not own_loader
    if has_amd_card and is_inbox and _AMDGPU in host.blacklisted_modules:
        yield f"blacklists {_AMDGPU}, which must load"
    for pci_id in sorted(host.vfio_ids & devices):
        vendor, _, device = pci_id.partition(":")
        if vendor in driven and cards.with_device(vendor, device):
            yield f"binds {pci_id} to vfio-pci, which keeps it from its driver"


@checks(HOST_CONFLICT, kinds.MACHINE_CONFIG)
def against_a_driver(obj: Obj, manifests: ManifestSet) -> Faults:
    host = host_config(obj)
    if not (host.blacklisted_modules or host.vfio_ids):
        return
    for together in ([obj], *manifests.merged_together):
        if any(config is obj for config in together):
            for module in sorted(host.blacklisted_modules & _loaded_at_boot(merge(together))):
                yield Fault(f"it blacklists {module}, which modules-load.d must load", ("spec",))
    for name, group in manifests.groups.items():
        if group.state == "present" and any(c is obj for c in _configs_of(group, manifests)):
            for harm in _harms(host, group, manifests):
                yield Fault(f"it {harm} on group {name}", ("spec",))


@checks(ARGUMENT_UNDONE, kinds.MACHINE_CONFIG)
def undone_arguments(obj: Obj, manifests: ManifestSet) -> Faults:
    arguments = host_config(obj).kernel_arguments
    is_stripped = operators.SRIOV in manifests.stack.operators and not any(
        key.kind == sriov.POOL_CONFIG_KIND for key in manifests.by_key
    )
    for argument in arguments:
        if winner := winner_over(argument, arguments):
            yield Fault(f"{winner} wins over {argument}", _ARGUMENTS)
        elif is_stripped and sriov.strips(argument):
            message = f"the SR-IOV daemon removes {argument}, and reboots the node"
            yield Fault(message, _ARGUMENTS, f"Set rdmaMode in a {sriov.POOL_CONFIG_KIND} instead")


@checks(NO_IOMMU, kinds.CONFIG_MAP)
def passthrough_without_iommu(obj: Obj, manifests: ManifestSet) -> Faults:
    if name_of(obj) != marks.EXPECTATIONS_NAME or manifests.unreadable:
        return
    for_vms = {device.resource for device in manifests.stack.host_devices if device.pci_id}
    for name, group in manifests.groups.items():
        passed = [r for r, count in group.resources.items() if r in for_vms and count != 0]
        passed = [r for r in passed if r != amd.GPU_RESOURCE and not is_container_resource(r)]
        configs = _configs_of(group, manifests) if group.pool else manifests.stack.machine_configs
        # With no devices stated, the expectations leave the hosts to somebody else.
        if passed and group.devices and not merge(configs).enables_iommu:
            message = f"group {name} passes {passed[0]} to VMs, with no IOMMU argument"
            yield Fault(message, ("data", marks.EXPECTATIONS_KEY))
