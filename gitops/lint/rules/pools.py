"""Pools, and which MachineConfigs reach them."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, starmap
from typing import NamedTuple

from gitops.catalog import openshift, vendors
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, strings, text
from gitops.kube.label_index import LabelIndex
from gitops.kube.objects import labels_of, name_of
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import by_selector, label_selectors_overlap
from gitops.lint.rules.shared import OVERLAP, REFUSED
from gitops.stack.kernel_arguments import contest_of
from gitops.stack.machine_configs import HostConfig, host_config, merge
from gitops.stack.pools import Pool, read_pools

POOL_BY_NFD = error(
    "pool-by-nfd-label",
    "A pool selects on a label from NFD. When the label lapses the node reboots, and again "
    "when it returns.",
    f"Select by {openshift.HOSTNAME_LABEL}, or by a label that an admin sets",
)
POOL_PAUSED = warning(
    "pool-paused",
    "A pool has `paused` in Git. True holds back every update, and false undoes the pause that "
    "the SR-IOV operator takes.",
    "Remove spec.paused from Git",
)
UNSELECTED = warning(
    "machine-config-unselected",
    "No pool takes a MachineConfig, so it reaches no node.",
    f"Set the label {openshift.ROLE_LABEL} to a role that a pool selects",
)
OVERRIDDEN = warning(
    "machine-config-overridden",
    "Another MachineConfig of the same pool replaces a file, a unit or a kernel argument.",
    "Keep the setting in one of the two",
)
_NODE_SELECTOR = ("spec", "nodeSelector")


@checks(POOL_BY_NFD, kinds.MACHINE_CONFIG_POOL)
def selected_by_nfd(pool: Obj, manifests: ManifestSet) -> Faults:
    selector = mapping(pool, *_NODE_SELECTOR)
    requirements = items(selector, "matchExpressions")
    for key in (*mapping(selector, "matchLabels"), *(text(r, "key") for r in requirements)):
        if vendors.is_transient_label(key) or manifests.rules_giving(key):
            yield Fault(f"the pool selects on {key}, which depends on NFD", _NODE_SELECTOR)


@checks(POOL_PAUSED, kinds.MACHINE_CONFIG_POOL)
def paused(pool: Obj, _: ManifestSet) -> Faults:
    if (value := dig(pool, "spec", "paused")) is not None:
        effect = "no update reaches its nodes" if value else "a sync undoes an operator's pause"
        yield Fault(f"paused is set in Git, so {effect}", ("spec", "paused"))


@checks(REFUSED, kinds.MACHINE_CONFIG_POOL)
def unusable_selectors(obj: Obj, _: ManifestSet) -> Faults:
    pool = read_pools([obj])[name_of(obj)]
    of_worker = {"metadata": {"labels": {openshift.ROLE_LABEL: openshift.WORKER_POOL}}}
    if pool.is_custom and pool.config_selector and not pool.takes([of_worker]):
        fix = f"Select {openshift.ROLE_LABEL} In [worker, {pool.name}]"
        yield Fault(
            "a custom pool must take the worker's configs", ("spec", "machineConfigSelector"), fix
        )
    for requirement in items(pool.node_selector, "matchExpressions"):
        if requirement.get("operator") in ("In", "NotIn") and not requirement.get("values"):
            fix = "Select a label that no node has, to empty the pool"
            yield Fault("an empty list breaks the pool lookup of every node", _NODE_SELECTOR, fix)
        for value in strings(requirement, "values"):
            if len(value) > openshift.MAX_LABEL_VALUE:
                fix = "Select by another label"
                yield Fault(f"{value} is too long for a label's value", _NODE_SELECTOR, fix)
    if not (pool.is_custom or openshift.NODE_ROLE_PREFIX + pool.name in str(pool.node_selector)):
        fix = "Give the pool another name"
        yield Fault(f"it replaces OpenShift's pool {pool.name}", _NODE_SELECTOR, fix)
    labels = mapping(pool.node_selector, "matchLabels")
    if pool.is_custom and not labels.keys().isdisjoint(openshift.CONTROL_PLANE_LABELS):
        fix = "Give its MachineConfigs the role master"
        yield Fault("control plane nodes never join another pool", _NODE_SELECTOR, fix)


@checks(OVERLAP, kinds.MACHINE_CONFIG_POOL)
@pairwise
def two_custom_pools(pool: Obj, manifests: ManifestSet) -> Faults:
    for other in manifests.rivals(pool, kinds.MACHINE_CONFIG_POOL):
        are_custom = {name_of(pool), name_of(other)}.isdisjoint(openshift.BUILT_IN_POOLS)
        selectors = (mapping(obj, *_NODE_SELECTOR) for obj in (pool, other))
        if are_custom and label_selectors_overlap(*selectors):
            message = f"pool {name_of(other)} takes the same nodes, which leaves them unmanaged"
            yield Fault(message, _NODE_SELECTOR)


def _by_config_selector(manifests: ManifestSet) -> LabelIndex[Pool]:
    return by_selector(manifests.pools.values(), lambda pool: pool.config_selector)


def _foreseen(manifests: ManifestSet) -> set[str | None]:
    return {group.pool for group in manifests.groups.values()}


def _meant_pool(manifests: ManifestSet, role: str) -> str:
    return did_you_mean(role, manifests.pools) if role not in manifests.pools else ""


@checks(UNSELECTED, kinds.MACHINE_CONFIG)
def no_pool_takes_it(config: Obj, manifests: ManifestSet) -> Faults:
    role, pools = text(labels_of(config), openshift.ROLE_LABEL), manifests.pools
    takers = manifests.once(_by_config_selector).candidates(labels_of(config))
    is_taken, foreseen = any(pool.takes([config]) for pool in takers), manifests.once(_foreseen)
    if is_taken or (role and role in foreseen) or manifests.lacks(kinds.MACHINE_CONFIG_POOL):
        return
    hint = manifests.once(_meant_pool, role)
    # Manifests that hold no pool may be meant for one elsewhere, unless they describe the cluster.
    is_whole = foreseen and all(not name or name in pools for name in foreseen)
    if not role or hint or is_whole or any(pool.is_custom for pool in pools.values()):
        message = f"no pool here takes the role {role}" if role else "it has no role label"
        yield Fault(f"{message} ({hint})" if hint else message, ("metadata", "labels"))


class _Stance(NamedTuple):
    """What a config says of one of its subjects."""

    content: Hashable
    arguments: tuple[str, ...]

    def yields_to(self, later: "_Stance") -> bool:
        return self.content != later.content or _are_undone(self.arguments, later.arguments)


@lru_cache(maxsize=1024)
def _are_undone(arguments: tuple[str, ...], later: tuple[str, ...]) -> bool:
    both = HostConfig(kernel_arguments=arguments + later)
    return bool(HostConfig(kernel_arguments=arguments).shortfalls(both))


def _stance(host: HostConfig, subject: str) -> _Stance:
    file = host.files.get(subject)
    content = file and (file.digest, file.mode), repr(host.settings.get(subject))
    return _Stance(content, tuple(a for a in host.kernel_arguments if contest_of(a) == subject))


class _Setters:
    """The MachineConfigs that are merged together, by what they set."""

    def __init__(self, merged: list[Obj], stances: Mapping[int, Mapping[str, _Stance]]) -> None:
        self._merged = merged
        #: For each subject, the runs of configs that say the same of it.
        self._runs: dict[str, list[tuple[_Stance, list[int]]]] = defaultdict(list)
        self._places: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self._is_safe: dict[tuple[str, _Stance], bool] = {}
        for index, config in enumerate(merged):
            for subject, stance in stances[id(config)].items():
                runs = self._runs[subject]
                if not runs or runs[-1][0] != stance:
                    runs.append((stance, []))
                runs[-1][1].append(index)
                self._places[id(config)].append((subject, len(runs) - 1))

    def rivals(self, config: Obj) -> Iterator[Obj]:
        """Those merged after it that override it in one of its subjects."""
        later = heapq.merge(*starmap(self._after, self._places[id(config)]))
        return (self._merged[index] for index, _ in groupby(later))

    def _after(self, subject: str, own: int) -> Iterator[int]:
        runs = self._runs[subject]
        stance = runs[own][0]
        if (key := (subject, stance)) not in self._is_safe:
            self._is_safe[key] = not any(stance.yields_to(other) for other, _ in runs)
        for run in () if self._is_safe[key] else range(own + 1, len(runs)):
            yield from runs[run][1] if stance.yields_to(runs[run][0]) else ()


def _setters(manifests: ManifestSet) -> Iterator[tuple[int, _Setters]]:
    hosts = {id(config): host_config(config) for config in manifests.stack.machine_configs}
    stances = {key: {s: _stance(host, s) for s in host.subjects} for key, host in hosts.items()}
    for merged in manifests.merged_together:
        setters = _Setters(merged, stances)
        yield from ((id(config), setters) for config in merged)


@checks(OVERRIDDEN, kinds.MACHINE_CONFIG)
@pairwise
def overridden(config: Obj, manifests: ManifestSet) -> Faults:
    host, seen = host_config(config), set()
    for later in (c for each in manifests.under(id(config), _setters) for c in each.rivals(config)):
        # Two are merged together in each pool that takes both.
        if id(later) not in seen and (lost := host.shortfalls(merge([config, later]))):
            seen.add(id(later))
            yield Fault(f"{name_of(later)} overrides {', '.join(lost)}", ("spec",))
