"""What a group needs from its hosts, the files and arguments that this comes to, and its pool.

The files and arguments are frozen: a change reboots fleets.
"""

from dataclasses import dataclass

from gitops.catalog import openshift, rdma
from gitops.kube import ignition, kinds
from gitops.kube.fields import Obj
from gitops.kube.ignition import DEFAULT_MODE
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import Host, NodeGroup
from gitops.spec.models.tuning import Kubelet
from gitops.spec.vendors import vendor_of
from gitops.spec.vendors.vendor import GpuHostNeeds

VFIO_FILE = "/etc/modprobe.d/vfio.conf"
_VFIO_MODULE = "vfio-pci"


@dataclass(frozen=True)
class HostNeeds:
    """The group's `host:` block together with what its hardware implies."""

    host: Host
    #: The CPU's vendor, where the IOMMU must be turned on. An Arm host's is on by itself.
    iommu: str | None
    blacklist: frozenset[str]
    vfio_ids: frozenset[str]
    vfio_options: frozenset[str] = frozenset()
    #: The modules that must load at boot.
    must_load: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        host = self.host
        stated = host.kernel_arguments or host.load_modules or host.files or host.machine_configs
        tuned = host.hugepages or host.kubelet or host.max_unavailable
        return bool(stated or tuned or self.iommu or self.blacklist or self.vfio_ids)


def passes_through(group: NodeGroup) -> bool:
    return bool(group.host_devices or (group.gpu and group.gpu.mode.for_vms))


def host_needs(spec: Cluster, group: NodeGroup) -> HostNeeds:
    of_gpus = (
        vendor_of(group.gpu).host_needs(spec, group, group.gpu) if group.gpu else GpuHostNeeds()
    )
    # KMM names the module to modprobe, which a blacklist does not stop.
    by_kmm = {name for module in group.kernel_modules.values() for name in module.modules}
    needs_iommu = passes_through(group) or group.rdma.sriov
    return HostNeeds(
        group.host,
        group.cpu if needs_iommu and group.cpu in openshift.IOMMU_ARGUMENTS else None,
        of_gpus.blacklist.union(group.host.blacklist_modules),
        of_gpus.vfio_ids.union(device.id for device in group.host_devices.values()),
        of_gpus.vfio_options,
        (of_gpus.inbox_modules - by_kmm).union(group.host.load_modules),
    )


def has_own_pool(spec: Cluster, group: NodeGroup) -> bool:
    wanted = group.own_pool or bool(host_needs(spec, group))
    return wanted and spec.openshift.topology == "standard" and not group.pool


def pool_of(spec: Cluster, name: str) -> str:
    """The pool or NodePool that the group's nodes are in, as far as the spec tells."""
    group = spec.node_groups[name]
    if spec.openshift.is_hosted:
        return group.pool or name
    if spec.openshift.is_all_masters:
        return openshift.MASTER_POOL
    if has_own_pool(spec, group):
        return spec.name_of(kinds.MACHINE_CONFIG_POOL, name)
    return group.pool or openshift.WORKER_POOL


def registry_runs_alone(spec: Cluster) -> bool:
    """Whether the registry is one pod with no rolling update, which any claim can serve."""
    registry, is_single = spec.openshift.image_registry, spec.openshift.topology == "single-node"
    return bool(registry and registry.claim) and (is_single or spec.edition.fits_registry_to_claim)


def virt_handler_taints(spec: Cluster) -> set[str]:
    """The list is replaced whole, so in somebody else's HyperConverged only the spec may ask."""
    settings = spec.operators.virtualization
    if settings is None:
        return set()
    follows = settings.install and spec.edition.places_virt_handler
    groups = [group for group in spec.present_groups.values() if follows and passes_through(group)]
    return set(settings.tolerate_taints).union(*(group.tolerate_taints for group in groups))


@dataclass(frozen=True)
class HostContent:
    arguments: list[str]
    #: Text and mode, by path.
    files: dict[str, tuple[str, int]]

    def as_spec(self) -> Obj:
        """The `spec` of a MachineConfig."""
        files = [
            ignition.encode_file(path, text.encode(), mode)
            for path, (text, mode) in sorted(self.files.items())
        ]
        config: Obj = {"ignition": {"version": ignition.VERSION}}
        config |= {"storage": {"files": files}} if files else {}
        return ({"kernelArguments": self.arguments} if self.arguments else {}) | {"config": config}


def derived_content(needs: list[HostNeeds]) -> HostContent:
    """The arguments and files that follow from the needs, without those given verbatim."""
    vendors = sorted({need.iommu for need in needs if need.iommu})
    blacklist = sorted({module for need in needs for module in need.blacklist})
    vfio_ids = sorted({pci_id for need in needs for pci_id in need.vfio_ids})
    loaded = {module for need in needs for module in need.host.load_modules}

    arguments = [openshift.IOMMU_ARGUMENTS[vendor] for vendor in vendors]
    if vendors:
        arguments.append("iommu=pt")
    # A file alone does not stop a module that the initramfs loads.
    arguments += [f"modprobe.blacklist={module}" for module in blacklist]
    if rdma.CONFLICTING_MODULE in blacklist:
        # This form bars every module of the name, so it is no use against an inbox amdgpu.
        arguments.append(f"module_blacklist={rdma.CONFLICTING_MODULE}")
    for pages in dict.fromkeys(need.host.hugepages for need in needs if need.host.hugepages):
        arguments += pages.arguments

    texts = {f"/etc/modprobe.d/{m}-blacklist.conf": f"blacklist {m}\n" for m in blacklist}
    if vfio_ids:
        options = [f"ids={','.join(vfio_ids)}", *sorted({o for n in needs for o in n.vfio_options})]
        texts[VFIO_FILE] = f"options {_VFIO_MODULE} {' '.join(options)}\n"
        loaded.add(_VFIO_MODULE)
    texts |= {f"/etc/modules-load.d/{module}.conf": f"{module}\n" for module in loaded}
    return HostContent(arguments, {path: (text, DEFAULT_MODE) for path, text in texts.items()})


def content_of(needs: list[HostNeeds]) -> HostContent:
    """What the groups of one pool need, together."""
    content = derived_content(needs)
    for need in needs:
        # A group's own order and repeats stay: `hugepages=` belongs to the size before it.
        earlier = set(content.arguments)
        content.arguments.extend(a for a in need.host.kernel_arguments if a not in earlier)
        content.files.update({p: (f.content, int(f.mode, 8)) for p, f in need.host.files.items()})
    return content


def kubelet_of(needs: list[HostNeeds]) -> Kubelet | None:
    return next((need.host.kubelet for need in needs if need.host.kubelet), None)


def kept_configs(needs: list[HostNeeds]) -> dict[str, Obj]:
    """The `spec` of each MachineConfig that is kept verbatim, by its name."""
    return {name: spec for need in needs for name, spec in need.host.machine_configs.items()}
