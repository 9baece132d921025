"""What `init` learns of a cluster: its topology, and which nodes are alike."""

from collections import defaultdict
from dataclasses import dataclass

from gitops.catalog import hosted, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import annotation, labels_of, name_of
from gitops.kube.snapshot import Snapshot
from gitops.onboard.init.hardware import NodeHardware, read_hardware
from gitops.onboard.vendors import vendor_readers
from gitops.stack.kubevirt import host_devices
from gitops.stack.needs import NODE_FEATURE_KINDS
from gitops.stack.pools import pools_of, read_pools


@dataclass(frozen=True)
class LikeNodes:
    hardware: NodeHardware
    pool: str
    nodes: list[Obj]


def _has_role(node: Obj, *roles: str) -> bool:
    return any(openshift.NODE_ROLE_PREFIX + role in labels_of(node) for role in roles)


def topology_of(nodes: list[Obj]) -> str:
    if any(hosted.NODE_POOL_LABEL in labels_of(node) for node in nodes):
        return hosted.TOPOLOGY
    if not all(_has_role(node, openshift.MASTER_POOL, "control-plane") for node in nodes):
        return "standard"
    if len(nodes) == 1:
        return "single-node"
    return "compact" if all(_has_role(n, openshift.WORKER_POOL) for n in nodes) else "standard"


def like_nodes(snapshot: Snapshot) -> list[LikeNodes]:
    """The nodes that have a GPU, in sets with the same hardware, pool and settings."""
    features = {name_of(obj): obj for kind in NODE_FEATURE_KINDS for obj in snapshot.known(kind)}
    pools = read_pools(snapshot.known(kinds.MACHINE_CONFIG_POOL)).values()
    permitted = [d for obj in snapshot.known(kinds.HYPER_CONVERGED) for d in host_devices(obj)]
    settings = [label for vendor in vendor_readers().values() for label in vendor.setting_labels]
    alike: dict[tuple[NodeHardware, str, tuple[str, ...]], list[Obj]] = defaultdict(list)
    for node in snapshot.known(kinds.NODE):
        config = snapshot.peek(kinds.MACHINE_CONFIG, annotation(node, openshift.CURRENT_CONFIG))
        hardware = read_hardware(node, features.get(name_of(node)), config, permitted)
        labels = labels_of(node)
        if hardware.gpus:
            own = [pool.name for pool in pools_of(labels, pools)]
            pool = own[0] if len(own) == 1 else openshift.WORKER_POOL
            pool = labels.get(hosted.NODE_POOL_LABEL, pool)
            alike[hardware, pool, tuple(labels.get(k, "") for k in settings)].append(node)
    return [LikeNodes(hardware, pool, nodes) for (hardware, pool, _), nodes in alike.items()]
