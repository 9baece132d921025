"""Reads what `init` wants to know of a cluster, and sorts its nodes into groups of like ones."""

from collections import defaultdict
from dataclasses import dataclass

from gitops.catalog import amd, nfd, nvidia, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.needs import Need
from gitops.kube.objects import annotation, labels_of, name_of
from gitops.kube.snapshot import Snapshot
from gitops.onboard.init.hardware import NodeHardware, read_hardware
from gitops.stack.kept_fields import kept_fields
from gitops.stack.kubevirt import PermittedDevice, host_devices
from gitops.stack.pools import pools_of, read_pools

_FEATURE_KINDS = (kinds.NODE_FEATURE, kinds.UPSTREAM_NODE_FEATURE)
_CPU_VENDOR = f"spec.features.attributes[{nfd.CPU_FEATURE}].elements.vendor_id"
#: What says that a site runs a GPU stack already.
CONFIGURATIONS = (kinds.DEVICE_CONFIG, kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER)
NEEDS = (
    *(Need(kind, fields=(*kept_fields(kind), _CPU_VENDOR)) for kind in _FEATURE_KINDS),
    *(Need(kind, fields=kept_fields(kind)) for kind in (kinds.NODE, kinds.CLUSTER_VERSION)),
    *map(Need, (kinds.MACHINE_CONFIG_POOL, kinds.SUBSCRIPTION, kinds.HYPER_CONVERGED)),
    Need(kinds.MACHINE_CONFIG, fields=("metadata.name", "spec.kernelArguments")),
    *map(Need, CONFIGURATIONS),
)
# Nodes that differ in these are set up differently, whatever their hardware.
_SETTING_LABELS = (amd.PARTITION_LABEL, nvidia.MIG_CONFIG_LABEL, nvidia.WORKLOAD_LABEL)


@dataclass(frozen=True)
class LikeNodes:
    hardware: NodeHardware
    pool: str
    nodes: list[Obj]


def version_in(snapshot: Snapshot) -> str:
    versions = snapshot.known(kinds.CLUSTER_VERSION)
    return text(versions[0], "status", "desired", "version") if versions else ""


def _has_role(node: Obj, *roles: str) -> bool:
    return any(openshift.NODE_ROLE_PREFIX + role in labels_of(node) for role in roles)


def topology_of(nodes: list[Obj]) -> str:
    if not all(_has_role(node, openshift.MASTER_POOL, "control-plane") for node in nodes):
        return "standard"
    if len(nodes) == 1:
        return "single-node"
    return "compact" if all(_has_role(n, openshift.WORKER_POOL) for n in nodes) else "standard"


def permitted_devices(snapshot: Snapshot) -> list[PermittedDevice]:
    return [d for obj in snapshot.known(kinds.HYPER_CONVERGED) for d in host_devices(obj)]


def like_nodes(snapshot: Snapshot) -> list[LikeNodes]:
    """Of the nodes that have a GPU."""
    features = {name_of(obj): obj for kind in _FEATURE_KINDS for obj in snapshot.known(kind)}
    pools = read_pools(snapshot.known(kinds.MACHINE_CONFIG_POOL)).values()
    permitted = permitted_devices(snapshot)
    alike: dict[tuple[NodeHardware, str, tuple[str, ...]], list[Obj]] = defaultdict(list)
    for node in snapshot.known(kinds.NODE):
        config = snapshot.peek(kinds.MACHINE_CONFIG, annotation(node, openshift.CURRENT_CONFIG))
        hardware = read_hardware(node, features.get(name_of(node)), config, permitted)
        labels = labels_of(node)
        if hardware.gpus:
            own = [pool.name for pool in pools_of(labels, pools)]
            pool = own[0] if len(own) == 1 else openshift.WORKER_POOL
            alike[hardware, pool, tuple(labels.get(k, "") for k in _SETTING_LABELS)].append(node)
    return [LikeNodes(hardware, pool, nodes) for (hardware, pool, _), nodes in alike.items()]
