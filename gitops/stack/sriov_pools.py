"""SriovNetworkPoolConfigs: which one a node is in, and what its RDMA mode asks of a network."""

from collections.abc import Iterable

from gitops.catalog import sriov
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.selectors import Labels, selects


def is_for_nodes(config: Obj) -> bool:
    """One that sets up offloading for a MachineConfigPool forms no pool of nodes."""
    return not text(config, "spec", "ovsHardwareOffloadConfig", "name")


def pool_configs_of(labels: Labels, configs: Iterable[Obj]) -> list[Obj]:
    """Those that select a node. With more than one, it gets no mode and is never drained."""
    return [
        config
        for config in configs
        if is_for_nodes(config) and selects(mapping(config, "spec", "nodeSelector"), labels)
    ]


def rdma_mode(config: Obj | None) -> str:
    return text(config, "spec", "rdmaMode")


def has_rdma_plugin(cni_config: str) -> bool:
    """Whether a chain of CNI plugins moves a VF's RDMA device into the pod."""
    return f'"type":"{sriov.RDMA_CNI}"' in "".join(cni_config.split())
