"""Secondary networks: the attachment definition each yields, its resource and its addresses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from gitops.catalog import operators, rdma, sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import key_of, name_of, namespace_of
from gitops.stack.embedded import embedded

SRIOV_KINDS = (kinds.SRIOV_NETWORK, kinds.SRIOV_IB_NETWORK)
NETWORK_KINDS = (
    kinds.MACVLAN_NETWORK,
    kinds.IPOIB_NETWORK,
    kinds.HOST_DEVICE_NETWORK,
    *SRIOV_KINDS,
)


@dataclass(frozen=True)
class SecondaryNetwork:
    manifest: Obj
    name: str
    #: Where its attachment definition appears.
    target_namespace: str
    #: Empty for a network on a shared interface.
    resource: str
    interface: str
    #: The NV-IPAM pools that its addresses come from.
    ip_pools: list[str]


def read_network(manifest: Obj) -> SecondaryNetwork:
    is_sriov = key_of(manifest).is_a(*SRIOV_KINDS)
    home = (namespace_of(manifest) or operators.SRIOV.namespace) if is_sriov else "default"
    resource = text(manifest, "spec", "resourceName")
    if resource and "/" not in resource:
        resource = (sriov.RESOURCE_PREFIX if is_sriov else f"{rdma.HOST_DEVICE_PREFIX}/") + resource
    ipam = embedded(manifest, "spec", "ipam")
    from_pools = ipam.get("type") == "nv-ipam" and text(ipam, "poolType").lower() in ("", "ippool")
    pools = (text(ipam, "poolName") or name_of(manifest)).split(",") if from_pools else []
    return SecondaryNetwork(
        manifest=manifest,
        name=name_of(manifest),
        target_namespace=text(manifest, "spec", "networkNamespace") or home,
        resource=resource,
        interface=text(manifest, "spec", "master"),
        ip_pools=[pool.strip() for pool in pools],
    )


def main_plugin(cni_config: Obj) -> Obj:
    """The plugin that makes the interface: the first of a chain, or the only one."""
    return next(iter(items(cni_config, "plugins")), cni_config)


class AddressFault(NamedTuple):
    #: `range`, `perNodeBlockSize`, `gateway`, or `exclude` with an index.
    place: tuple[str | int, ...]
    message: str


def address_faults(
    subnet_text: str, gateway_text: str = "", excluded: Sequence[str] = (), block_size: int = 0
) -> Iterator[AddressFault]:
    """Raises ValueError for text that is no address or range."""
    subnet = ip_network(subnet_text, strict=False)
    if subnet.num_addresses < 4:
        yield AddressFault(("range",), "has no addresses for pods")
    elif block_size > subnet.num_addresses - 2:
        yield AddressFault(("perNodeBlockSize",), f"is more than {subnet} holds")
    if gateway_text:
        gateway = ip_address(gateway_text)
        reserved = (subnet[0], subnet[-1]) if subnet.version == 4 else (subnet[0],)
        if gateway not in subnet or gateway in reserved:
            yield AddressFault(("gateway",), f"{gateway} is no host address in {subnet}")
    for index, part in enumerate(ip_network(each, strict=False) for each in excluded):
        if part[0] not in subnet or part[-1] not in subnet:
            yield AddressFault(("exclude", index), f"{part} is not within {subnet}")


def route_fault(subnet_text: str, destination: str, router: str = "") -> str:
    """Why a pod in a subnet cannot have a route. Raises ValueError for text that is no address."""
    subnet = ip_network(subnet_text, strict=False)
    if ip_network(destination, strict=False).version != subnet.version:
        return f"{destination} is not of the same IP version as {subnet}"
    faults = address_faults(subnet_text, router)
    return next((fault.message for fault in faults if fault.place == ("gateway",)), "")
