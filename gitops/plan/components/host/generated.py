"""The MachineConfigs that operators make of KubeletConfigs and PerformanceProfiles.

Their real content is not known here. Each stands in with the settings that it is made from.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gitops.catalog import marks, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.kube.objects import Key, key_of, labels_of, name_of
from gitops.plan.comparison import Comparison
from gitops.plan.components.host.content import GENERATED, KUBELET
from gitops.plan.components.host.pools import Pools, wave_of
from gitops.plan.revision import Revision
from gitops.stack import kubelet

KINDS = (kinds.KUBELET_CONFIG, kinds.PERFORMANCE_PROFILE)
_SELECTORS = ("machineConfigPoolSelector", "machineConfigLabel", "nodeSelector")
_PROFILE_ANNOTATIONS = ("performance.openshift.io/", "kubeletconfig.experimental")
_LOGGING = "file /etc/systemd/system/kubelet.service.d/20-logging.conf"
_SIZING = "file /etc/node-sizing-enabled.env"


def _settings(obj: Obj) -> Obj:
    spec = {k: v for k, v in mapping(obj, "spec").items() if k not in _SELECTORS}
    annotations = mapping(obj, "metadata", "annotations")
    return spec | {k: v for k, v in annotations.items() if k.startswith(_PROFILE_ANNOTATIONS)}


def _kubelet_entries(obj: Obj) -> dict[str, Any]:
    """A custom pool inherits each of these files from `worker`, unless it has its own."""
    settings = _settings(obj)
    reserved = mapping(settings, "kubeletConfig", "systemReserved")
    own_files = {
        _LOGGING: settings.pop("logLevel", None),
        _SIZING: reserved or settings.get("autoSizingReserved"),
    }
    return {KUBELET: [settings]} | {k: [v] for k, v in own_files.items() if v is not None}


def _config(name: str, labels: dict[str, str], wave: int, entries: dict[str, Any]) -> Obj:
    metadata = {"name": name, "labels": labels, "annotations": {marks.ARGO_WAVE: str(wave)}}
    return {"metadata": metadata, "spec": {GENERATED: entries}}


class Generated:
    """What is generated at both ends of a change, from Git's objects and the cluster's."""

    def __init__(self, change: Comparison, old: Pools, new: Pools) -> None:
        self._change, self._pools = change, {change.before: old, change.after: new}
        #: By pool: the objects whose kubelet settings it has.
        self.before = self._choices(change.before)
        self.after = self._choices(change.after)
        was = {key_of(obj): obj for obj in self._sources(change.before)}
        for config in change.live(kinds.MACHINE_CONFIG):
            kind, name = kubelet.maker_of(config)
            key = Key(kinds.KUBELET_CONFIG.group, kind, "", name)
            if key in was:
                pool = labels_of(config).get(openshift.ROLE_LABEL, "")
                self.before[pool].setdefault(key, was[key])
        #: The operator takes a MachineConfig back only when its KubeletConfig is deleted.
        self.stale: list[tuple[str, Key]] = []
        remaining = set(map(key_of, self._sources(change.after)))
        for pool, chosen in self.before.items():
            for key in sorted(chosen.keys() & remaining - self.after[pool].keys()):
                self.after[pool][key] = chosen[key]
                self.stale.append((pool, key))
        self._makers = {(key.kind, key.name) for key in was}
        self._makers |= {(kinds.KUBELET_CONFIG.name, f"performance-{n}") for _, n in self._makers}

    def _sources(self, revision: Revision) -> list[Obj]:
        return [
            obj
            for kind in KINDS
            for obj in self._change.held(revision, kind)
            if kubelet.maker_of(obj)[0] != kinds.PERFORMANCE_PROFILE.name
        ]

    def _choices(self, revision: Revision) -> dict[str, dict[Key, Obj]]:
        found: dict[str, dict[Key, Obj]] = defaultdict(dict)
        pools = self._pools[revision]
        for obj in self._sources(revision):
            for name, pool in pools.by_name.items():
                if kubelet.sets_kubelet(obj, pool, pools.labels(name)):
                    found[name][key_of(obj)] = obj
        return found

    def stands_for(self, live_config: Obj) -> bool:
        return kubelet.maker_of(live_config) in self._makers

    def configs(self, revision: Revision) -> Iterator[Obj]:
        choices = self.before if revision is self._change.before else self.after
        for pool, chosen in choices.items():
            # Which of two wins depends on which came last, so a change of either counts.
            entries: dict[str, list[Any]] = defaultdict(list)
            for key in sorted(chosen):
                for name, values in _kubelet_entries(chosen[key]).items():
                    entries[name] += values
            if chosen:
                wave = max(self._wave(revision, obj, pool) for obj in chosen.values())
                role = {openshift.ROLE_LABEL: pool}
                yield _config(f"99-{pool}-generated-kubelet", role, wave, dict(entries))
        for obj in self._sources(revision):
            if (key := key_of(obj)).is_a(kinds.PERFORMANCE_PROFILE):
                labels, tuning = kubelet.profile_config_labels(obj), {str(key): _settings(obj)}
                yield _config(f"50-performance-{name_of(obj)}", labels, wave_of(obj), tuning)

    def _wave(self, revision: Revision, obj: Obj, pool: str) -> int:
        """One that the sync leaves alone comes to a pool with the pool's own edit."""
        key, edits = key_of(obj), self._change.edits
        manifest = revision.pool_manifests.get(pool)
        return wave_of(obj if key in edits.added or key in edits.modified else manifest or obj)

    def causes(self, *pools: str) -> list[Key]:
        """The objects for which the kubelet's settings of these pools are no longer the same."""
        return sorted(
            {
                key
                for pool in pools
                for key in self.before[pool] | self.after[pool]
                if key not in self.before[pool]
                or key not in self.after[pool]
                or _settings(self.before[pool][key]) != _settings(self.after[pool][key])
            }
        )

    def unplaced(self) -> list[Key]:
        """Git's edited objects that choose none of the pools that are known."""
        edits = self._change.edits
        edited = [*edits.added, *map(key_of, self._change.pruned)]
        old, new = self._change.before.desired.by_key, self._change.after.desired.by_key
        edited += [
            key
            for key in edits.modified
            if key.is_a(*KINDS)
            and (old[key].get("spec"), _settings(old[key]))
            != (new[key].get("spec"), _settings(new[key]))
        ]
        placed = {
            key
            for choices in (self.before, self.after)
            for pool, chosen in choices.items()
            for key in chosen
            if (pool, key) not in self.stale
        }
        return [key for key in edited if key.is_a(*KINDS) and key not in placed]
