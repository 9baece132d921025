"""Which MachineConfigPool a node is in, and which MachineConfigs a pool takes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from gitops.catalog import openshift
from gitops.kube.fields import Obj, mapping
from gitops.kube.label_index import LabelIndex
from gitops.kube.objects import labels_of, name_of
from gitops.kube.selectors import Labels, required_values, selects


def _selects_any(selector: Obj, labels: Labels) -> bool:
    """To this operator an empty selector takes nothing."""
    return any(selector.values()) and selects(selector, labels)


@dataclass(frozen=True)
class Pool:
    name: str
    node_selector: Obj
    config_selector: Obj

    @property
    def is_custom(self) -> bool:
        return self.name not in openshift.BUILT_IN_POOLS

    def selects(self, node_labels: Labels) -> bool:
        return _selects_any(self.node_selector, node_labels)

    def takes(self, machine_configs: Iterable[Obj]) -> list[Obj]:
        return [c for c in machine_configs if _selects_any(self.config_selector, labels_of(c))]


def read_pools(manifests: Iterable[Obj]) -> dict[str, Pool]:
    """The built-in pools and the given ones. A later manifest's selectors replace earlier ones."""
    pools = {
        name: Pool(
            name,
            {"matchLabels": {openshift.NODE_ROLE_PREFIX + name: ""}},
            {"matchLabels": {openshift.ROLE_LABEL: name}},
        )
        for name in openshift.BUILT_IN_POOLS
    }
    for manifest in manifests:
        name = name_of(manifest)
        earlier = pools.get(name, Pool(name, {}, {}))
        pools[name] = Pool(
            name,
            mapping(manifest, "spec", "nodeSelector") or earlier.node_selector,
            mapping(manifest, "spec", "machineConfigSelector") or earlier.config_selector,
        )
    return pools


def by_node_selector(pools: Iterable[Pool]) -> LabelIndex[Pool]:
    return LabelIndex(pools, lambda pool: required_values(pool.node_selector))


def taken_by_each(pools: Collection[Pool], machine_configs: Iterable[Obj]) -> dict[str, list[Obj]]:
    """What `takes` gives for each pool, by its name."""
    takers = LabelIndex(pools, lambda pool: required_values(pool.config_selector))
    taken: dict[str, list[Obj]] = {pool.name: [] for pool in pools}
    for config in machine_configs:
        for pool in takers.candidates(labels_of(config)):
            taken[pool.name] += pool.takes([config])
    return taken


def pools_of(node_labels: Labels, pools: Iterable[Pool]) -> list[Pool]:
    """A node's pool: master beats custom, which beats worker. Two mean that it is unmanaged."""
    matching = {pool.name: pool for pool in pools if pool.selects(node_labels)}
    custom = [pool for pool in matching.values() if pool.is_custom]
    if len(custom) <= 1 and openshift.MASTER_POOL in matching:
        return [matching[openshift.MASTER_POOL]]
    return custom or list(matching.values())
