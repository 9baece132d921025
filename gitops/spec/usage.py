"""Which operators a spec needs, where they run, and the release that is rendered for."""

import re

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.catalog.releases import RELEASES, Release, Version, dotted
from gitops.spec.models.cluster import Cluster, version_of
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.operators import Install, Released


def operators_of(group: NodeGroup) -> set[Operator]:
    gpu = group.gpu
    vendor = gpu.card.vendor if gpu and not gpu.bound_by_host else ""
    labelled = group.nodes and group.node_labels == "nfd"
    needed = {
        operators.AMD_GPU: vendor == "amd",
        operators.NVIDIA_GPU: vendor == "nvidia",
        # The AMD operator watches Modules, and does not start without their CRD.
        operators.KMM: vendor == "amd" or group.kernel_modules,
        operators.NVIDIA_NETWORK: group.uses_network_operator,
        operators.SRIOV: group.rdma.sriov,
        operators.VIRTUALIZATION: group.host_devices or (gpu and gpu.passed_ids),
        operators.NFD: vendor
        or group.uses_network_operator
        or (labelled and (group.kernel_modules or group.rdma.sriov)),
    }
    return {operator for operator, is_needed in needed.items() if is_needed}


def groups_using(spec: Cluster, operator: Operator) -> dict[str, NodeGroup]:
    """Absent groups too."""
    return {name: group for name, group in spec.groups.items() if operator in operators_of(group)}


def gpus_under(spec: Cluster, operator: Operator) -> dict[str, Gpu]:
    """The GPUs of the present groups that a vendor's operator serves."""
    return {n: g.gpu for n, g in groups_using(spec, operator).items() if g.present and g.gpu}


def used_operators(spec: Cluster) -> list[Operator]:
    """An absent group keeps its operators, which must still be there to clean up."""
    used = {operator for operator in operators.OPERATORS if spec.operators.listed(operator)}
    used = used.union(*map(operators_of, spec.node_groups.values()))
    for network in spec.networks.values():
        if network.is_sriov:
            used.add(operators.SRIOV)
        if not network.is_sriov or network.ipam == "nv-ipam":
            used |= {operators.NVIDIA_NETWORK, operators.NFD}
    for operator in (operators.AMD_GPU, operators.NVIDIA_GPU, operators.NVIDIA_NETWORK):
        if operator in used and (installs(spec, operator) or spec.node_groups):
            used |= (
                {operators.NFD, operators.KMM} if operator is operators.AMD_GPU else {operators.NFD}
            )
    return [operator for operator in operators.OPERATORS if operator in used]


def stands_alone(spec: Cluster, operator: Operator) -> bool:
    """Whether the operator is listed and no group uses it, so that it serves any node."""
    return spec.operators.listed(operator) is not None and not groups_using(spec, operator)


def settings_of(spec: Cluster, operator: Operator) -> Install:
    return spec.operators.listed(operator) or Install()


def installs(spec: Cluster, operator: Operator) -> bool:
    listed = spec.operators.listed(operator)
    return listed.install if listed else operator is not operators.VIRTUALIZATION


def renders_sriov_config(spec: Cluster) -> bool:
    stated = spec.operators.sriov.instance if spec.operators.sriov else None
    by_default = installs(spec, operators.SRIOV) or not spec.edition.leaves_sriov_config
    return by_default if stated is None else stated


def namespace_of(spec: Cluster, operator: Operator) -> str:
    return settings_of(spec, operator).namespace or operator.namespace


def catalog_of(spec: Cluster, operator: Operator) -> str:
    catalog = settings_of(spec, operator).catalog or operator.catalog
    return spec.disconnected.catalogs.get(catalog, catalog) if spec.disconnected else catalog


def stated_release(spec: Cluster, operator: Operator) -> Version | None:
    settings = spec.operators.listed(operator)
    if not isinstance(settings, Released):
        return None
    in_channel = re.fullmatch(r"v?(\d{1,3}\.\d{1,3})", settings.channel or "")
    stated = settings.release or (in_channel[1] if in_channel else None)
    return version_of(stated) if stated else None


def release_of(spec: Cluster, operator: Operator) -> Release:
    """The stated release or the nearest below it, else the edition's for this OpenShift."""
    stated = stated_release(spec, operator)
    if stated is None:
        return spec.edition.release_for(operator.key, spec.platform)
    known = RELEASES[operator.key]
    return next((release for release in reversed(known) if release.version <= stated), known[0])


def channel_of(spec: Cluster, operator: Operator) -> str:
    channel = settings_of(spec, operator).channel or spec.edition.channels[operator.key]
    if operator.key not in RELEASES:
        return channel
    version = stated_release(spec, operator) or release_of(spec, operator).version
    return channel.format(release=dotted(version))
