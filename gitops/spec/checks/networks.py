"""Secondary networks: what they attach to, and their addresses."""

from collections.abc import Iterator
from ipaddress import ip_network
from itertools import combinations

from gitops.errors import did_you_mean
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.checks.fields import without_effect
from gitops.spec.findings import SpecFinding, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.networks import Network
from gitops.stack.networks import address_faults

# The first of each is required.
_FIELDS = {
    "macvlan": ("interface", "mtu", "mode"),
    "ipoib": ("interface",),
    "sriov": ("resource", "vlan"),
    "sriov-ib": ("resource",),
    "host-device": ("resource",),
}


def _attachment(spec: Cluster, network: Network, path: FieldPath) -> Iterator[SpecFinding]:
    own = _FIELDS[network.type]
    others = sorted({field for fields in _FIELDS.values() for field in fields} - set(own))
    yield from without_effect(network, path, others, f"on a network of type {network.type}")
    if getattr(network, own[0]) is None:
        yield SpecFinding(path, f"a network of type {network.type} needs {own[0]}")
    elif own[0] == "resource" and network.resource and spec.node_groups and not spec.adopted:
        blocks = [group.rdma for group in spec.node_groups.values()]
        names = {n for b in blocks for n in (b.sriov if network.is_sriov else b.host_device)}
        if network.resource not in names:
            block = "sriov" if network.is_sriov else "hostDevice"
            message = f"no group has {network.resource} under rdma.{block}"
            yield SpecFinding((*path, "resource"), message, did_you_mean(network.resource, names))
        elif network.is_sriov:
            links = {
                b.sriov[network.resource].link_type for b in blocks if network.resource in b.sriov
            }
            wrong = "ib" if network.type == "sriov" else "eth"
            if wrong in links:
                yield SpecFinding((*path, "type"), f"{network.resource} has linkType {wrong}")


def _addresses(network: Network, path: FieldPath) -> Iterator[SpecFinding]:
    if network.ipam != "nv-ipam":
        yield from without_effect(network, path, ["per_node_block_size"], "without ipam: nv-ipam")
    if network.range is None:
        yield from without_effect(network, path, ["gateway", "exclude", "ipam"], "without a range")
        return
    block_size = network.per_node_block_size if network.ipam == "nv-ipam" else 0
    for fault in address_faults(network.range, network.gateway or "", network.exclude, block_size):
        yield SpecFinding((*path, *fault.place), fault.message)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, network in spec.networks.items():
        yield from _attachment(spec, network, ("networks", name))
        yield from _addresses(network, ("networks", name))
    ranged = [(name, n.ipam, ip_network(n.range)) for name, n in spec.networks.items() if n.range]
    for (first, ipam, one), (second, other_ipam, other) in combinations(ranged, 2):
        # Whereabouts keeps one set of leases for the cluster. NV-IPAM keeps one for each pool.
        if "nv-ipam" in (ipam, other_ipam) and one.version == other.version and one.overlaps(other):
            message = f"overlaps that of {first}, so two pods may get one address"
            yield warning(("networks", second, "range"), message)
