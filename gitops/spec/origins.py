"""From a rendered object back to the part of the spec that asks for it."""

from gitops.kube import kinds
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.findings import in_group
from gitops.spec.models.cluster import Cluster


def entry_identity(group: str, entry: str) -> str:
    """The end of the key of an object that is made for one entry of a group."""
    return f"{group}-{entry.lower().replace('_', '-')}"


def origin_of(spec: Cluster, key: str) -> FieldPath:
    """The field that asks for an object. Empty for one that the whole spec adds up to."""
    kind, _, identity = key.partition("/")
    if kind.endswith("Network") and identity in spec.networks:
        return ("networks", identity)
    for name, group in spec.groups.items():
        if (kind, identity) == (kinds.KUBELET_CONFIG.name, name):
            return in_group(name, "host", "kubelet")
        if (kind, identity) == (kinds.SRIOV_POOL_CONFIG.name, name):
            return in_group(name, "rdma", "mode")
        if kind == kinds.MACHINE_CONFIG.name and identity in group.host.machine_configs:
            return in_group(name, "host", "machineConfigs", identity)
        is_policy = kind == kinds.SRIOV_NODE_POLICY.name
        block = ("rdma", "sriov") if is_policy else ("kernelModules",)
        for entry in group.rdma.sriov if is_policy else group.kernel_modules:
            if identity == entry_identity(name, entry):
                return in_group(name, *block, entry)
    if identity in spec.node_groups:
        return in_group(identity)
    return ("objects", key) if key in spec.objects else ()
