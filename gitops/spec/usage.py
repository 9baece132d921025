"""Which operators a spec needs."""

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.spec import installation
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.node_pools import node_pools
from gitops.spec.vendors import VENDORS, vendor_of


def operators_of(group: NodeGroup) -> set[Operator]:
    gpu = group.gpu
    labelled = group.nodes and group.node_labels == "nfd"
    needed = {
        operators.KMM: group.kernel_modules,
        operators.NVIDIA_NETWORK: group.uses_network_operator,
        operators.SRIOV: group.rdma.uses_sriov_operator,
        operators.VIRTUALIZATION: group.host_devices or (gpu and gpu.mode.for_vms),
        operators.NFD: group.uses_network_operator
        or (labelled and (group.kernel_modules or group.rdma.uses_sriov_operator)),
    }
    for_gpus = vendor_of(gpu).operators if gpu and vendor_of(gpu).is_operated(gpu) else ()
    return {*for_gpus, *(operator for operator, is_needed in needed.items() if is_needed)}


def groups_using(spec: Cluster, operator: Operator) -> dict[str, NodeGroup]:
    """The groups that need an operator, absent ones too."""
    return {name: group for name, group in spec.groups.items() if operator in operators_of(group)}


def companions() -> dict[Operator, tuple[Operator, ...]]:
    """The operators that each of some cannot work without."""
    found = {v.names.operator: v.operators for v in VENDORS if v.has_own_operator}
    return found | {operators.NVIDIA_NETWORK: (operators.NFD,)}


def used_operators(spec: Cluster) -> list[Operator]:
    """An absent group keeps its operators, which must still be there to clean up."""
    used = {operator for operator in operators.OPERATORS if spec.operators.listed(operator)}
    used = used.union(*map(operators_of, spec.node_groups.values()))
    if node_pools(spec):
        # Its worker reads the mark by which a node shows its host settings.
        used.add(operators.NFD)
    for network in spec.networks.values():
        if network.is_sriov:
            used.add(operators.SRIOV)
        if network.uses_network_operator:
            used |= {operators.NVIDIA_NETWORK, operators.NFD}
    for operator, needed in companions().items():
        if operator in used and (installation.is_installed(spec, operator) or spec.node_groups):
            used.update(needed)
    return [operator for operator in operators.OPERATORS if operator in used]


def stands_alone(spec: Cluster, operator: Operator) -> bool:
    """Whether the operator is listed and no group uses it, so that it serves any node."""
    return spec.operators.listed(operator) is not None and not groups_using(spec, operator)
