"""Reboots by the machine config operator: a node's pool, or what its pool merges, changes."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from gitops.catalog import marks, openshift
from gitops.kube import kinds
from gitops.kube.fields import items, mapping, text
from gitops.kube.objects import key_of
from gitops.plan.comparison import Comparison
from gitops.plan.components.host.content import Merged, may_drain, merged, reboot_cause
from gitops.plan.components.host.pools import Pools, sync_steps, wave_of
from gitops.plan.forecast import Impact, percent
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.versions import openshift_version
from gitops.stack.pools import Pool

_LAYERING_SPARES_REBOOTS = (4, 20)


class _Hosts:
    def __init__(self, change: Comparison) -> None:
        self._change, self._forecast = change, change.forecast
        self._old, self._new = Pools(change, change.before), Pools(change, change.after)
        self._steps = sync_steps(change)
        self._places = {n: (self._old.of(n.before), self._new.of(n.after)) for n in change.nodes}
        self._impacts: dict[tuple[str, str], Impact | None] = {}

    def run(self) -> None:
        for node, (old, new) in self._places.items():
            if len(new) > 1:
                self._unmanaged(node, old, new)
            elif len(old) > 1 and new:
                cause = f"nodes that were in several pools are now in {new[0].name} alone"
                self._add(self._in_pool(Action.REBOOT, cause, new[0].name, may=True), node)
            elif old and new:
                move = old[0].name, new[0].name
                if move not in self._impacts:
                    self._impacts[move] = self._impact(old[0], new[0])
                self._add(self._impacts[move], node)

    def reboot_all(self, cause: str) -> None:
        for node, (_, pools) in self._places.items():
            if len(pools) == 1:
                self._add(self._in_pool(Action.REBOOT, cause, pools[0].name), node)

    def _add(self, impact: Impact | None, node: PlannedNode) -> None:
        if impact and self._change.is_single_node:
            if impact.action is Action.DRAIN:
                return
            message = "a single node is not drained: its pods and the API stop with the reboot"
            self._forecast.note(NoteReason.NO_DRAIN, message)
        if impact:
            self._forecast.add(impact, node)

    def _unmanaged(self, node: PlannedNode, old: list[Pool], new: list[Pool]) -> None:
        names = sorted(pool.name for pool in new)
        if names == sorted(pool.name for pool in old):
            return
        both = " and ".join(names)
        message = f"in pools {both} at once, and so left alone by the machine config operator"
        self._forecast.note(NoteReason.NODE_UNMANAGED, message, node)
        joined = next((name for name in names if name not in [p.name for p in old]), names[0])
        impact = self._in_pool(Action.REBOOT, f"nodes join pool {joined}", joined, may=True)
        self._add(impact.after(f"only one of pools {both} to select the nodes"), node)

    def _impact(self, old: Pool, new: Pool) -> Impact | None:
        first, last = merged(old.takes(self._steps[0])), merged(new.takes(self._steps[-1]))
        cause = reboot_cause(first, last)
        if old.name != new.name:
            move, image = f"nodes leave pool {old.name} for {new.name}", self._image(old, new)
            may = not (cause or image) or self._is_guess(old) or self._is_guess(new)
            cause = (f"{move}: {cause}" if cause else move) + image
            return self._in_pool(Action.REBOOT, cause, new.name, may)
        # A sync that prunes within the operator's few seconds of waiting takes no detour.
        may = not cause
        if detour := self._detour(old, first, last):
            cause = f"{cause}. It may reboot twice: {detour}" if cause else detour
        if cause:
            return self._in_pool(Action.REBOOT, cause + self._inheriting_pools(new), new.name, may)
        if new.name in self._layered and (impact := self._on_layered_pool(new, first, last)):
            return impact
        if self._old.setting(new.name, "paused") and not self._new.setting(new.name, "paused"):
            cause = "the pool is unpaused, and rolls out whatever it held back"
            return self._in_pool(Action.REBOOT, cause, new.name, may=True)
        if may_drain(first, last):
            cause = f"file {openshift.REGISTRIES_FILE} changes"
            return self._in_pool(Action.DRAIN, cause, new.name, may=True)
        return None

    @cached_property
    def _layered(self) -> set[str]:
        """The pools whose nodes boot an OS image that the cluster builds."""
        configs = self._change.held(self._change.after, kinds.MACHINE_OS_CONFIG)
        named = {text(config, "spec", "machineConfigPool", "name") for config in configs}
        places = self._places.items()
        return named | {old[0].name for node, (old, _) in places if old and node.is_layered}

    def _image(self, old: Pool, new: Pool) -> str:
        """A MachineOSConfig binds by the pool's name, so a custom pool inherits none."""
        if new.name in self._layered:
            return f". They boot the layered OS image of pool {new.name}"
        if old.name in self._layered:
            lost = f"They lose the layered OS image of pool {old.name}, and reboot twice"
            return f". {lost}: no MachineOSConfig names pool {new.name}"
        return ""

    def _on_layered_pool(self, pool: Pool, first: Merged, last: Merged) -> Impact | None:
        version = openshift_version(self._change)
        cause = reboot_cause(first, last, spares_nothing=True)
        if not cause or (version and version >= _LAYERING_SPARES_REBOOTS):
            return None
        cause += ". Before OpenShift 4.20, a node with a layered OS image reboots at every change"
        return self._in_pool(Action.REBOOT, cause, pool.name, may=version is None)

    def _detour(self, pool: Pool, first: Merged, last: Merged) -> str:
        """A renamed MachineConfig is there under both names until the old one is pruned."""
        for step in (merged(pool.takes(configs)) for configs in self._steps[1:-1]):
            if (cause := reboot_cause(first, step)) and reboot_cause(step, last):
                return f"part-way through the sync, {cause}"
        return ""

    def _inheriting_pools(self, pool: Pool) -> str:
        is_inherited = pool.name == openshift.WORKER_POOL and not self._change.snapshot
        return " (in custom pools that Git does not hold, too)" if is_inherited else ""

    def _is_guess(self, pool: Pool) -> bool:
        """Whether an edited selector may take the same nodes as before, for all we know."""
        selectors = [p.by_name[pool.name].node_selector for p in (self._old, self._new)
                     if pool.name in p.by_name]  # fmt: skip
        if self._change.snapshot or selectors[1:] in ([], selectors[:1]):
            return False
        keys = {key for s in selectors for key in mapping(s, "matchLabels")}
        keys |= {entry.get("key", "") for s in selectors for entry in items(s, "matchExpressions")}
        return marks.EMPTIED_LABEL not in keys and keys != {openshift.HOSTNAME_LABEL}

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """The number of nodes in each pool whose nodes are all known by name."""
        members = [(new[0].name, node.name) for node, (_, new) in self._places.items() if new]
        open_ended = {pool for pool, name in members if not name}
        return Counter(pool for pool, _ in members if pool not in open_ended)

    def _limit(self, pools: Pools, pool: str) -> int | str:
        stated = pools.setting(pool, "maxUnavailable")
        if share := percent(stated):
            return max(self._sizes[pool] * share // 100, 1) if pool in self._sizes else f"{share}%"
        return stated if isinstance(stated, int) and stated > 0 else 1

    def _comes_late(self, pool: str) -> bool:
        """Whether a MachineConfig is synced, and starts to roll, before the pool's own edit."""
        manifest, edits = self._change.after.pool_manifests.get(pool), self._change.edits
        return pool in self._old.by_name and any(
            manifest and wave_of(config) < wave_of(manifest)
            for config in self._new.by_name[pool].takes(self._change.after.machine_configs)
            if key_of(config) in edits.added or key_of(config) in edits.modified
        )

    def _in_pool(self, action: Action, cause: str, pool: str, may: bool = False) -> Impact:
        in_force = (self._old, self._new) if self._comes_late(pool) else (self._new,)
        limits = [self._limit(pools, pool) for pools in in_force]
        widest = max(limits, key=lambda limit: (isinstance(limit, str), percent(limit) or limit))
        impact = Impact(action, cause, (widest,), may, pool=pool)
        if all(pools.setting(pool, "paused") for pools in in_force):
            return impact.after(f"pool {pool}, which is paused, to be unpaused")
        if self._new.setting(pool, "paused"):
            late = "The pool is paused only in a later sync wave: merge the pause first"
            return replace(impact, cause=f"{cause}. {late}", may=True)
        return impact


def forecast(change: Comparison) -> None:
    _Hosts(change).run()
    _refused_files(change)


def reboot_all(change: Comparison, cause: str) -> None:
    _Hosts(change).reboot_all(cause)


def _refused_files(change: Comparison) -> None:
    for config in change.after.machine_configs:
        key = key_of(config)
        is_edited = key in change.edits.added or key in change.edits.modified
        files = items(config, "spec", "config", "storage", "files")
        if is_edited and any(file.get("append") for file in files):
            cause = f"{key} appends to a file, which a running cluster refuses"
            change.forecast.add(Impact(Action.UNKNOWN, cause))
