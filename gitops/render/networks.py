"""The secondary networks, from which operators make NetworkAttachmentDefinitions."""

import ipaddress
import json

from gitops.catalog import operators, sriov
from gitops.kube import kinds
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.models.networks import Network
from gitops.spec.nics import groups_by_isolation

KINDS = {
    "macvlan": kinds.MACVLAN_NETWORK,
    "ipoib": kinds.IPOIB_NETWORK,
    "host-device": kinds.HOST_DEVICE_NETWORK,
    "sriov": kinds.SRIOV_NETWORK,
    "sriov-ib": kinds.SRIOV_IB_NETWORK,
}


def _ip_pool(out: Rendering, name: str, network: Network) -> str:
    excluded = map(ipaddress.ip_network, network.exclude)
    spec = given(
        subnet=network.range,
        perNodeBlockSize=network.per_node_block_size,
        gateway=network.gateway,
        exclusions=[{"startIP": str(part[0]), "endIP": str(part[-1])} for part in excluded],
        routes=[{"dst": route.dst} for route in network.routes],
    )
    why = f"The addresses of network {name}, of which NV-IPAM gives each node a block."
    namespace = installation.namespace_of(out.spec, operators.NVIDIA_NETWORK)
    return out.add(kinds.IP_POOL, name, Wave.CONSUMERS, why, {"spec": spec}, namespace=namespace)


def _ipam(out: Rendering, name: str, network: Network) -> str | None:
    if network.range is None:
        return None
    if network.ipam == "nv-ipam":
        return json.dumps({"type": network.ipam, "poolName": _ip_pool(out, name, network)})
    # Whereabouts would give a pod the router's address.
    routers = dict.fromkeys(route.gw or network.gateway for route in network.routes)
    own = (str(ipaddress.ip_network(router)) for router in routers if router)
    return json.dumps(
        given(
            type=network.ipam,
            range=network.range,
            gateway=network.gateway,
            exclude=network.exclude + [part for part in own if part not in network.exclude],
            routes=[given(dst=r.dst, gw=r.gw or network.gateway) for r in network.routes],
        )
    )


def render(out: Rendering) -> None:
    for name, network in sorted(out.spec.networks.items()):
        isolated, _ = groups_by_isolation(out.spec, network)
        spec = given(
            networkNamespace=network.namespace,
            master=network.interface,
            resourceName=network.resource,
            mode=network.mode if network.type == "macvlan" else None,
            mtu=network.mtu,
            vlan=network.vlan,
            ipam=_ipam(out, name, network),
            metaPlugins=json.dumps({"type": sriov.RDMA_CNI}) if isolated else None,
        )
        why = f"The {network.type} network that pods in {network.namespace} can attach to."
        namespace = installation.namespace_of(out.spec, operators.SRIOV) if network.is_sriov else ""
        out.add(KINDS[network.type], name, Wave.CONSUMERS, why, {"spec": spec}, namespace=namespace)
