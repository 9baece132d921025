"""The pools at one end of a change, and the MachineConfigs at each step of its sync."""

from gitops.catalog import marks, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig
from gitops.kube.objects import annotation, labels_of, name_of
from gitops.plan.comparison import Comparison
from gitops.plan.components.host import node_pools
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.kubelet import pool_labels
from gitops.stack.machine_configs import HostConfig, merge
from gitops.stack.pools import Pool, by_node_selector, pools_of, read_pools


def wave_of(obj: Obj) -> int:
    wave = annotation(obj, marks.ARGO_WAVE)
    return int(wave) if wave.removeprefix("-").isdecimal() else 0


def sync_steps(before: list[Obj], after: list[Obj], live: list[Obj]) -> list[list[Obj]]:
    """The MachineConfigs that the cluster holds at first, after each wave, and once pruned."""
    old, new = ({name_of(config): config for config in configs} for configs in (before, after))
    others = [
        config for config in live if name_of(config) not in old and name_of(config) not in new
    ]
    steps = [old]
    for wave in sorted(set(map(wave_of, new.values()))):
        steps.append(steps[-1] | {name: c for name, c in new.items() if wave_of(c) == wave})
    return [[*others, *step.values()] for step in (*steps, new)]


class Pools:
    def __init__(self, change: Comparison, revision: Revision) -> None:
        self._manifests = [*change.foreign_pools, *revision.pool_manifests.values()]
        self.by_name = read_pools(self._manifests)
        self._by_selector = by_node_selector(self.by_name.values())
        self._change, self._revision = change, revision

    def labels(self, pool: str) -> dict[str, str]:
        """Git's, and those that Git never gave. A pool that is not seen has the usual one."""
        earlier, ours = (r.pool_manifests.get(pool) for r in (self._change.before, self._revision))
        live = self._change.live(kinds.MACHINE_CONFIG_POOL)
        others = pool_labels(pool, live)
        if not (live or earlier or ours):
            others[openshift.POOL_LABEL_PREFIX + pool] = ""
        given = labels_of(earlier or {})
        return {k: v for k, v in others.items() if k not in given} | labels_of(ours or {})

    def of(self, labels: dict[str, str]) -> list[Pool]:
        return pools_of(labels, self._by_selector.candidates(labels))

    def setting(self, pool: str, name: str) -> object:
        values = (dig(m, "spec", name) for m in reversed(self._manifests) if name_of(m) == pool)
        return next((value for value in values if value is not None), None)


class NodeHosts:
    """What the MachineConfigs put on each node, for the rules of the operators that run there."""

    def __init__(self, change: Comparison) -> None:
        self._change = change
        self._pools = {
            revision: Pools(change, revision) for revision in (change.before, change.after)
        }
        self._merged: dict[tuple[Revision, str], HostConfig] = {}

    def before(self, node: PlannedNode) -> HostConfig:
        old, _ = node_pools.ends(self._change, node)
        return old.host if old else self._of(self._change.before, node.before)

    def after(self, node: PlannedNode) -> HostConfig:
        _, new = node_pools.ends(self._change, node)
        return new.host if new else self._of(self._change.after, node.after)

    def _of(self, revision: Revision, labels: dict[str, str]) -> HostConfig:
        if not (pools := self._pools[revision].of(labels)):
            return HostConfig()
        if (key := (revision, pools[0].name)) not in self._merged:
            self._merged[key] = merge(
                pools[0].takes(self._change.held(revision, kinds.MACHINE_CONFIG))
            )
        return self._merged[key]
