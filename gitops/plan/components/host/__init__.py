"""Reboots by the machine config operator: a node's pool, or what its pool merges, changes."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from gitops.catalog import marks, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import key_of, labels_of, name_of
from gitops.kube.quoting import some
from gitops.plan.comparison import Comparison
from gitops.plan.components.host import choosers, node_pools
from gitops.plan.components.host.content import Merged, cause_of, differing, merged, reboot_cause
from gitops.plan.components.host.disruption_policy import DRAIN, SPECIAL, DisruptionPolicy
from gitops.plan.components.host.generated import Generated
from gitops.plan.components.host.pools import Pools, sync_steps, wave_of
from gitops.plan.edits import Edits
from gitops.plan.forecast import Impact, percent
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.versions import openshift_version
from gitops.stack.field_effects import FieldEffect
from gitops.stack.pools import Pool

_LAYERING_SPARES_REBOOTS = (4, 20)


def _edited(before: list[Obj], after: list[Obj]) -> list[Obj]:
    old = {name_of(config): (labels_of(config), config.get("spec")) for config in before}
    return [c for c in after if old.get(name_of(c)) != (labels_of(c), c.get("spec"))]


def _rebuild(edits: Edits, config: Obj) -> str:
    asked = [c for c in edits.modified.get(key_of(config), ()) if c.steps[-1] == openshift.REBUILD]
    return f"{key_of(config)} asks for a rebuild" if any(c.new is not None for c in asked) else ""


class _Hosts:
    def __init__(self, change: Comparison) -> None:
        self._change, self._forecast = change, change.forecast
        self._old, self._new = Pools(change, change.before), Pools(change, change.after)
        self._generated = generated = Generated(change, self._old, self._new)
        before, after = (
            [*revision.machine_configs, *generated.configs(revision)]
            for revision in (change.before, change.after)
        )
        live = [c for c in change.live(kinds.MACHINE_CONFIG) if not generated.stands_for(c)]
        self._steps = sync_steps(before, after, live)
        self._edited = _edited(before, after)
        self._policy = DisruptionPolicy(change)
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
        choosers.forecast(self._change, self._generated, self._old)
        self._unplaced_images()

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
        cause = reboot_cause(first, last, self._policy)
        if cause and (makers := self._generated.causes(*self._inherits_from(new))):
            cause += f" (by {some(list(map(str, makers)), 3)})"
        if old.name != new.name:
            move, image = f"nodes leave pool {old.name} for {new.name}", self._image(old, new)
            may = not (cause or image) or self._is_guess(old) or self._is_guess(new)
            cause = (f"{move}: {cause}" if cause else move) + image + self._late_settings(new)
            return self._in_pool(Action.REBOOT, cause, new.name, may)
        # A sync that prunes within the operator's few seconds of waiting takes no detour.
        may = not cause
        if detour := self._detour(old, first, last):
            cause = f"{cause}. It may reboot twice: {detour}" if cause else detour
        if cause:
            return self._in_pool(Action.REBOOT, cause + self._inheriting_pools(new), new.name, may)
        if impact := self._new_image(new):
            return impact
        if new.name in self._layered and (impact := self._on_layered_pool(new, first, last)):
            return impact
        if self._old.setting(new.name, "paused") and not self._new.setting(new.name, "paused"):
            cause = "the pool is unpaused, and rolls out whatever it held back"
            return self._in_pool(Action.REBOOT, cause, new.name, may=True)
        if cause := choosers.relabelled(self._change, self._old, self._new, new.name):
            return self._in_pool(Action.REBOOT, cause, new.name, may=True)
        return self._without_reboot(new, first, last)

    def _without_reboot(self, pool: Pool, first: Merged, last: Merged) -> Impact | None:
        if spared := [name for name in differing(first, last) if self._policy.spares(name)]:
            actions = ", ".join(sorted(set().union(*map(self._policy.actions, spared))))
            message = (
                f"pool {pool.name} does not reboot for {some(spared, 3)}:"
                f" the NodeDisruptionPolicy says {actions}"
            )
            self._forecast.note(NoteReason.ASSUMED, message)
        for action in (DRAIN, SPECIAL):
            if cause := cause_of(action, first, last, self._policy):
                return self._in_pool(Action.DRAIN, cause, pool.name, may=action == SPECIAL)
        return None

    @staticmethod
    def _inherits_from(pool: Pool) -> tuple[str, ...]:
        return (pool.name, openshift.WORKER_POOL) if pool.is_custom else (pool.name,)

    def _late_settings(self, pool: Pool) -> str:
        """A new pool starts to roll before a KubeletConfig of a later wave is synced."""
        manifest = self._change.after.pool_manifests.get(pool.name)
        for key, obj in self._generated.after[pool.name].items():
            if manifest and key in self._change.edits.added and wave_of(obj) > wave_of(manifest):
                return f". They may reboot twice: {key} comes in a later sync wave than the pool"
        return ""

    @cached_property
    def _image_edits(self) -> dict[str, str]:
        """By pool: the change of a MachineOSConfig that gives its nodes another OS image."""
        edits, found = self._change.edits, {}
        for revision in (self._change.before, self._change.after):
            for config in revision.desired.of(kinds.MACHINE_OS_CONFIG):
                key, pool = key_of(config), text(config, "spec", "machineConfigPool", "name")
                if key in edits.added:
                    found[pool] = f"{key} is added, so the nodes boot a layered OS image"
                elif config in self._change.pruned:
                    found[pool] = f"{key} is removed, so the nodes go back to the stock OS image"
                elif cause := edits.cause(config, FieldEffect.READ) or _rebuild(edits, config):
                    found[pool] = f"{cause}, so the OS image is built anew"
        return found

    def _new_image(self, pool: Pool) -> Impact | None:
        cause = self._image_edits.get(pool.name)
        return self._in_pool(Action.REBOOT, cause, pool.name) if cause else None

    def _unplaced_images(self) -> None:
        for pool, cause in self._image_edits.items():
            if pool not in self._new.by_name and not self._change.live(kinds.MACHINE_CONFIG_POOL):
                self._forecast.add(Impact(Action.REBOOT, cause, pool=pool))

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
        cause = reboot_cause(first, last, None)
        if not cause or (version and version >= _LAYERING_SPARES_REBOOTS):
            return None
        cause += ". Before OpenShift 4.20, a node with a layered OS image reboots at every change"
        return self._in_pool(Action.REBOOT, cause, pool.name, may=version is None)

    def _detour(self, pool: Pool, first: Merged, last: Merged) -> str:
        """A renamed MachineConfig is there under both names until the old one is pruned."""
        for step in (merged(pool.takes(configs)) for configs in self._steps[1:-1]):
            if (cause := reboot_cause(first, step, self._policy)) and reboot_cause(
                step, last, self._policy
            ):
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
        manifest = self._change.after.pool_manifests.get(pool)
        return pool in self._old.by_name and any(
            manifest and wave_of(config) < wave_of(manifest)
            for config in self._new.by_name[pool].takes(self._edited)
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
    node_pools.forecast(change)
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
