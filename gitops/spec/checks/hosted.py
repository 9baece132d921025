"""What a hosted control plane cannot take, and what would leave its host settings unproved."""

from collections.abc import Container, Iterator

from gitops.catalog import hosted
from gitops.spec import hosts
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.node_pools import node_pools


def _group(name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    if group.own_pool:
        message = "a hosted cluster has no MachineConfigPools"
        yield SpecFinding(in_group(name, "ownPool"), message, "leave it out")
    # With an RDMA mode it also paces the SR-IOV operator, which drains nodes by itself.
    if group.host.max_unavailable and not group.rdma.mode:
        message = "under a hosted control plane, the NodePool sets the pace"
        hint = "set it under that NodePool's spec.management"
        yield SpecFinding(in_group(name, "host", "maxUnavailable"), message, hint)
    if hosted.CONFIG_NAME in group.host.machine_configs:
        path = in_group(name, "host", "machineConfigs", hosted.CONFIG_NAME)
        yield SpecFinding(path, "is the name of the MachineConfig that is rendered", "rename it")
    if hosted.MARK_FILE in group.host.files:
        path = in_group(name, "host", "files", hosted.MARK_FILE)
        yield SpecFinding(path, "is rendered, to show which settings a node has", "rename it")


def _one_file_each(spec: Cluster, with_settings: Container[str]) -> Iterator[SpecFinding]:
    """Settings reach a whole NodePool, and groups are held against each other only by `pool`."""
    first_of: dict[str, str] = {}
    for name, group in spec.present_groups.items():
        if node_pool := (group.selector or {}).get(hosted.NODE_POOL_LABEL):
            first = first_of.setdefault(node_pool, name)
            pools = {hosts.pool_of(spec, each) for each in (first, name)}
            if len(pools) > 1 and any(pool in with_settings for pool in pools):
                message = (
                    f"shares NodePool {node_pool} with group {first}, and all its nodes get the"
                    " same host settings"
                )
                yield SpecFinding(in_group(name), message, "give both groups the same pool")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    if not spec.openshift.is_hosted:
        return
    with_settings = node_pools(spec)
    yield from _one_file_each(spec, with_settings)
    for name, group in spec.groups.items():
        yield from _group(name, group)
        if group.present and group.nodes and hosts.pool_of(spec, name) in with_settings:
            message = "a NodePool that replaces its nodes for new host settings renames them"
            hint = f"unless it upgrades InPlace, select by {hosted.NODE_POOL_LABEL}"
            yield warning(in_group(name, "nodes"), message, hint)
