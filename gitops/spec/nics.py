"""Which nodes get the network operator's pods, their one DOCA driver, and their RDMA mode."""

from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import DocaDriver
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.networks import Network
from gitops.spec.models.operators import NvidiaNetwork


def doca_driver(spec: Cluster) -> DocaDriver | None:
    """One NicClusterPolicy holds one driver, so the first that a group states is everyone's."""
    wanting = [group for group in spec.present_groups.values() if group.wants_doca]
    if not wanting:
        return (spec.operators.nvidia_network or NvidiaNetwork.blank()).driver
    return next((group.rdma.driver for group in wanting if group.rdma.driver), DocaDriver.blank())


def sriov_waits_for_doca(spec: Cluster) -> bool:
    """Loading DOCA destroys VFs, so the daemon waits for it. Other NICs would wait for ever."""
    functions = [f for group in spec.present_groups.values() for f in group.rdma.sriov.values()]
    return doca_driver(spec) is not None and all(f.is_mellanox for f in functions)


def needs_nv_ipam(spec: Cluster, group: NodeGroup) -> bool:
    """Whether pods on the group's VFs take their addresses from NV-IPAM's pod on the node."""
    networks = spec.networks.values() if group.present and group.rdma.sriov else ()
    return any(
        n.is_sriov and n.ipam == "nv-ipam" and n.resource in group.rdma.sriov for n in networks
    )


def served_for_addresses(spec: Cluster, group: NodeGroup) -> bool:
    """Whether NV-IPAM alone brings the operator to the group. Beside DOCA, that would reload it."""
    return needs_nv_ipam(spec, group) and doca_driver(spec) is None


def on_rdma_nodes(spec: Cluster, group: NodeGroup) -> bool:
    """Whether the network operator's pods run on the group. SR-IOV waits for their driver."""
    mellanox = any(functions.is_mellanox for functions in group.rdma.sriov.values())
    mellanox = mellanox or bool(group.rdma.mode and not group.rdma.sriov)
    waits = mellanox and any(other.wants_doca for other in spec.present_groups.values())
    # While no group uses the operator, its pods run everywhere.
    joins = served_for_addresses(spec, group) and any(
        other.uses_network_operator for other in spec.present_groups.values()
    )
    return group.present and (group.uses_network_operator or waits or joins)


def groups_by_isolation(spec: Cluster, network: Network) -> tuple[list[str], list[str]]:
    """The groups with a network's VFs: those where each has an RDMA device of its own, and not."""
    isolated: list[str] = []
    others: list[str] = []
    for name, group in spec.present_groups.items() if network.is_sriov else ():
        if functions := group.rdma.sriov.get(network.resource or ""):
            is_isolated = functions.has_rdma and group.rdma.mode == "exclusive"
            (isolated if is_isolated else others).append(name)
    return isolated, others
