"""Host settings that undo each other, or that keep a card from its driver."""

from collections import defaultdict
from collections.abc import Callable

from gitops.catalog import cards, marks, openshift, operators, sriov, vendors
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.kernel_arguments import undone, winner_over
from gitops.stack.machine_configs import (
    HostConfig,
    driver_conflicts,
    host_config,
    merge,
    module_name,
)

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


def _loaded_at_boot(host: HostConfig) -> set[str]:
    return {
        module_name(line.strip())
        for path, file in host.files.items()
        if path.startswith("/etc/modules-load.d/") and path.endswith(".conf") and file.content
        for line in file.content.decode(errors="replace").splitlines()
    }


def _configs_of(group: GroupExpectation, manifests: ManifestSet) -> list[Obj]:
    """The MachineConfigs that surely reach a group. One that names no pool has none of its own."""
    if node_pool := manifests.stack.node_pool_of(group):
        return node_pool.machine_configs
    if (pool := group.pool or manifests.once(_default_pool)) in manifests.pools:
        return manifests.taken_by_pool[pool]
    roles = (openshift.WORKER_POOL, group.pool)
    return [c for c in manifests.stack.machine_configs if manifests.role_of(c) in roles]


def _default_pool(manifests: ManifestSet) -> str:
    is_compact = {g.pool for g in manifests.groups.values()} - {None} == {openshift.MASTER_POOL}
    return openshift.MASTER_POOL if is_compact else openshift.WORKER_POOL


def _groups_reached(manifests: ManifestSet) -> dict[int, dict[str, GroupExpectation]]:
    """The present groups of each MachineConfig, by its `id`."""
    reached: dict[int, dict[str, GroupExpectation]] = defaultdict(dict)
    for name, group in manifests.groups.items():
        for config in _configs_of(group, manifests) if group.state == "present" else ():
            reached[id(config)][name] = group
    return reached


def _loaded_beside(manifests: ManifestSet) -> dict[int, list[set[str]]]:
    """For each MachineConfig by its `id`, what each of its pools loads at boot."""
    loaded: dict[int, list[set[str]]] = defaultdict(list)
    for together in manifests.merged_together:
        modules = _loaded_at_boot(merge(together))
        for config in together:
            loaded[id(config)].append(modules)
    return loaded


def _sriov_strips_arguments(manifests: ManifestSet) -> bool:
    return operators.SRIOV in manifests.stack.operators and not any(
        key.is_a(kinds.SRIOV_POOL_CONFIG) for key in manifests.by_key
    )


@checks(ARGUMENT_UNDONE, kinds.MACHINE_CONFIG)
def undone_arguments(obj: Obj, manifests: ManifestSet) -> Faults:
    arguments = host_config(obj).kernel_arguments
    is_stripped = manifests.once(_sriov_strips_arguments)
    for argument in arguments:
        if winner := winner_over(argument, arguments):
            yield Fault(f"{winner} wins over {argument}", _ARGUMENTS, defect=undone(argument))
        elif is_stripped and sriov.strips(argument):
            message = f"the SR-IOV daemon removes {argument}, and reboots the node"
            fix = f"Set rdmaMode in a {kinds.SRIOV_POOL_CONFIG.name} instead"
            yield Fault(message, _ARGUMENTS, fix, undone(argument))


def conflicts(
    machine_config: Obj,
    manifests: ManifestSet,
    needs: Callable[[GroupExpectation], tuple[list[str], str]],
) -> Faults:
    """`needs` gives the modules that must load on a group, and whose cards a driver runs there."""
    host = host_config(machine_config)
    if not (host.blacklisted_modules or host.vfio_ids):
        return
    for name, group in manifests.once(_groups_reached)[id(machine_config)].items():
        must_load, vendor_id = needs(group)
        driven = [
            f"{vendor_id}:{id_}"
            for id_ in group_cards(group, vendor_id)
            if cards.with_device(vendor_id, id_)
        ]
        for harm in driver_conflicts(host.blacklisted_modules, host.vfio_ids, must_load, driven):
            yield Fault(f"it {harm} on group {name}", ("spec",))


def group_cards(group: GroupExpectation, vendor_id: str) -> list[str]:
    """The device ids that a group states of one vendor."""
    pairs = (pci_id.partition(":") for ids in group.devices for pci_id in ids.lower().split("|"))
    return [device for vendor, _, device in pairs if vendor == vendor_id]


@checks(HOST_CONFLICT, kinds.MACHINE_CONFIG)
def blacklists_what_must_load(obj: Obj, manifests: ManifestSet) -> Faults:
    host = host_config(obj)
    if blacklisted := host.blacklisted_modules:
        for loaded in (_loaded_at_boot(host), *manifests.once(_loaded_beside)[id(obj)]):
            for module in sorted(blacklisted & loaded):
                yield Fault(f"it blacklists {module}, which modules-load.d must load", ("spec",))


def _may_be_for_pods(resource: str) -> bool:
    vendor = vendors.plugin_vendor(resource)
    return bool(vendor and resource not in vendor.passthrough_resources.values())


@checks(NO_IOMMU, kinds.CONFIG_MAP)
def passthrough_without_iommu(obj: Obj, manifests: ManifestSet) -> Faults:
    if name_of(obj) != marks.EXPECTATIONS_NAME or manifests.unreadable:
        return
    for_vms = {device.resource for device in manifests.stack.host_devices if device.pci_id}
    for name, group in manifests.groups.items():
        passed = [r for r, count in group.resources.items() if r in for_vms and count != 0]
        passed = [resource for resource in passed if not _may_be_for_pods(resource)]
        has_own = group.pool or group.node_pool
        configs = _configs_of(group, manifests) if has_own else manifests.stack.machine_configs
        # With no devices stated, the expectations leave the hosts to somebody else.
        is_x86 = group.labels.get(openshift.ARCHITECTURE_LABEL) != openshift.ARM
        if passed and group.devices and is_x86 and not merge(configs).enables_iommu:
            message = f"group {name} passes {passed[0]} to VMs, with no IOMMU argument"
            yield Fault(message, ("data", marks.EXPECTATIONS_KEY))
