"""The RDMA mode, and the routes of secondary networks."""

from collections.abc import Iterator

from gitops.catalog import releases
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.checks.fields import without_effect
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.networks import Network
from gitops.spec.nics import groups_by_isolation
from gitops.stack.networks import route_fault


def _mode(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    path, since = in_group(name, "rdma", "mode"), releases.OPENSHIFT_RDMA_MODE
    if group.rdma.mode and spec.platform < since:
        message = f"the SR-IOV operator sets it only from OpenShift {releases.dotted(since)}"
        yield SpecFinding(path, message, "leave it out")
    if group.rdma.mode != "exclusive":
        return
    if group.rdma.shared:
        message = "hides the host's RDMA devices from pods, so rdma.shared cannot work"
        yield SpecFinding(path, message, "use rdma.sriov, or mode: shared")
    if group.rdma.host_device:
        message = "a host-device network does not move a NIC's RDMA device into its pod"
        yield warning(path, message, "attach by a definition of your own, with the rdma plugin")


def _routes(network: Network, path: FieldPath) -> Iterator[SpecFinding]:
    if network.range is None:
        yield from without_effect(network, path, ["routes"], "without a range")
        return
    seen = set()
    for index, route in enumerate(network.routes):
        place = (*path, "routes", index)
        if fault := route_fault(network.range, route.dst, route.gw or ""):
            yield SpecFinding(place, fault)
        elif network.ipam == "nv-ipam" and (
            not network.gateway or route.gw not in (None, network.gateway)
        ):
            message = "NV-IPAM routes by the network's gateway alone"
            yield SpecFinding(place, message, f"say gateway: {route.gw or 'and its address'}")
        elif route.dst in seen:
            yield SpecFinding(place, f"is a second route to {route.dst}")
        seen.add(route.dst)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        yield from _mode(spec, name, group)
    for name, network in spec.networks.items():
        yield from _routes(network, ("networks", name))
        isolated, others = groups_by_isolation(spec, network)
        if isolated and others:
            message = (
                f"has exclusive RDMA devices on group {isolated[0]} and not on group {others[0]},"
                " and one network cannot serve both"
            )
            hint = "give the groups one rdma.mode, or resources of different names"
            yield SpecFinding(("networks", name, "resource"), message, hint)
