"""What a group needs from its hosts, and the pool through which it gets that."""

from dataclasses import dataclass

from gitops.catalog import amd, nvidia, openshift
from gitops.kube import kinds
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import Host, NodeGroup


@dataclass(frozen=True)
class HostNeeds:
    """The group's `host:` block together with what its hardware implies."""

    host: Host
    #: The CPU's vendor, where the IOMMU must be on.
    iommu: str | None
    blacklist: frozenset[str]
    vfio_ids: frozenset[str]
    vfio_options: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        host = self.host
        stated = host.kernel_arguments or host.load_modules or host.files or host.machine_configs
        return bool(stated or self.iommu or self.blacklist or self.vfio_ids)


def passes_through(group: NodeGroup) -> bool:
    return bool(group.host_devices or (group.gpu and group.gpu.passed_ids))


def can_bind_amd_at_boot(spec: Cluster, group: NodeGroup) -> bool:
    """A whole card's id would also take the cards of other nodes in a shared pool."""
    gpu, topology = group.gpu, spec.openshift.topology
    if not (gpu and gpu.bound_by_amd):
        return False
    is_alone = topology == "single-node" or (topology == "standard" and not group.pool)
    return is_alone or gpu.mode == amd.VF_PASSTHROUGH


def host_needs(spec: Cluster, group: NodeGroup) -> HostNeeds:
    gpu = group.gpu
    blacklist = set(group.host.blacklist_modules)
    vfio_ids = {device.id for device in group.host_devices.values()}
    if gpu and gpu.bound_by_host:
        blacklist.add(nvidia.INBOX_MODULE)
        vfio_ids |= {f"{gpu.card.vendor_id}:{device}" for device in gpu.passed_ids}
    elif gpu and gpu.card.vendor == "amd" and (gpu.has_amd_module or gpu.passed_ids):
        blacklist.add(amd.DRIVER_MODULES[amd.CONTAINER])
    options = set()
    if gpu and spec.edition.binds_amd_at_boot and can_bind_amd_at_boot(spec, group):
        # The operator's worker binds by address, and misses a GIM reload or its own restart.
        vfio_ids |= {f"{amd.VENDOR_ID}:{device}" for device in gpu.passed_ids if device}
        options.add(amd.VFIO_OPTION)
    iommu = group.cpu if passes_through(group) or group.rdma.sriov else None
    return HostNeeds(
        group.host, iommu, frozenset(blacklist), frozenset(vfio_ids), frozenset(options)
    )


def has_own_pool(spec: Cluster, group: NodeGroup) -> bool:
    wanted = group.own_pool or bool(host_needs(spec, group))
    return wanted and spec.openshift.topology == "standard" and not group.pool


def pool_of(spec: Cluster, name: str) -> str:
    """The pool that the group's nodes are in, as far as the spec tells."""
    group = spec.node_groups[name]
    if spec.openshift.topology != "standard":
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
