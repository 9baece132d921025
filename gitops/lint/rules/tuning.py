"""KubeletConfigs, PerformanceProfiles and MachineOSConfigs, and the pools that they are for."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import groupby, takewhile

from gitops.catalog import openshift
from gitops.catalog.kubelet import MOST_VERBOSE, OPERATORS_OWN, SETTING_TYPES
from gitops.kube import kinds
from gitops.kube.fields import (
    TYPE_NAMES,
    MalformedError,
    Obj,
    dig,
    flag,
    mapping,
    number,
    text,
    text_map,
    text_or_number,
)
from gitops.kube.label_index import LabelIndex
from gitops.kube.objects import Key, key_of, name_of
from gitops.kube.selectors import Labels, describe
from gitops.lint.findings import warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import by_selector
from gitops.lint.rules.shared import IGNORED_FIELD, REFUSED
from gitops.stack import kubelet
from gitops.stack.pools import Pool

NO_POOL = warning(
    "chooses-no-pool",
    "A KubeletConfig or a PerformanceProfile chooses none of the pools here, so it may reach no "
    "node.",
    "Select a label that the pool has",
)
REPLACED = warning(
    "kubelet-settings-replaced",
    "Two KubeletConfigs or PerformanceProfiles reach one pool. They are not merged: one is lost.",
    "Keep the pool's settings in one of them",
)
NOT_LAYERED = warning(
    "os-image-not-inherited",
    "A MachineOSConfig is for `worker`, and a custom pool has none, so its nodes lose that image.",
    "Add a MachineOSConfig for the custom pool",
)
NOT_THE_POOLS_NAME = warning(
    "os-image-misnamed",
    "A MachineOSConfig does not have its pool's name. The API server refuses to create such a one.",
    "Give it the name of its pool",
)
_SELECTOR = ("spec", "machineConfigPoolSelector")
_SETTINGS = ("spec", "kubeletConfig")
_TUNERS = (kinds.KUBELET_CONFIG, kinds.PERFORMANCE_PROFILE)
_NEAR_MISS = 0.88
#: The operator passes any other word on, and the kubelet then does not start.
_WORDS = {
    "cpuManagerPolicy": ("none", "static"),
    "memoryManagerPolicy": ("None", "Static"),
    "topologyManagerPolicy": ("none", "best-effort", "restricted", "single-numa-node"),
    "topologyManagerScope": ("container", "pod"),
}


def _labels(manifests: ManifestSet, pool: str) -> Labels:
    return kubelet.pool_labels(pool, manifests.desired.named(kinds.MACHINE_CONFIG_POOL, pool))


def _by_node_selector(manifests: ManifestSet) -> LabelIndex[Pool]:
    return by_selector(manifests.pools.values(), lambda pool: pool.node_selector)


def _profile_pools(profile: Obj, manifests: ManifestSet) -> list[Pool]:
    labels = text_map(profile, "spec", "nodeSelector")
    return kubelet.profile_pools(profile, manifests.once(_by_node_selector).candidates(labels))


def _choosable(manifests: ManifestSet) -> Iterator[tuple[int, Pool]]:
    """By a KubeletConfig's `id`, the pools with the labels that it wants, or with their own."""
    configs = by_selector(
        manifests.desired.of(kinds.KUBELET_CONFIG), lambda c: mapping(c, *_SELECTOR)
    )
    for name, pool in manifests.pools.items():
        labels = (_labels(manifests, name), {openshift.POOL_LABEL_PREFIX + name: ""})
        found = {id(config) for each in labels for config in configs.candidates(each)}
        yield from ((config, pool) for config in found)


def _pools(obj: Obj, manifests: ManifestSet) -> list[str]:
    pools: Iterable[Pool] = manifests.pools.values()
    if key_of(obj).is_a(kinds.KUBELET_CONFIG):
        pools = manifests.under(id(obj), _choosable)
    elif not text_map(obj, *_SELECTOR):
        pools = _profile_pools(obj, manifests)
    return [p.name for p in pools if kubelet.sets_kubelet(obj, p, _labels(manifests, p.name))]


def _by_pool(manifests: ManifestSet) -> Iterator[tuple[str, tuple[int, Key]]]:
    for index, obj in enumerate(manifests.desired.of(*_TUNERS)):
        with suppress(MalformedError):
            yield from ((pool, (index, key_of(obj))) for pool in _pools(obj, manifests))


def _custom_and_elsewhere(manifests: ManifestSet) -> tuple[bool, bool]:
    """Whether there is a custom pool here, and whether a group names a pool that is not."""
    elsewhere = {group.pool for group in manifests.groups.values()} - {None, *manifests.pools}
    return any(pool.is_custom for pool in manifests.pools.values()), bool(elsewhere)


@checks(REFUSED, kinds.KUBELET_CONFIG)
def unusable_settings(obj: Obj, _: ManifestSet) -> Faults:
    settings = mapping(obj, *_SETTINGS)
    if not any(mapping(obj, *_SELECTOR).values()):
        yield Fault("with no selector it chooses no pool", _SELECTOR, "Select the pool's label")
    for field in filter(settings.get, OPERATORS_OWN):
        yield Fault(f"the operator refuses {field}", (*_SETTINGS, field), "Remove it")
    for field, wanted in SETTING_TYPES.items():
        if settings.get(field) is not None and type(settings[field]) is not wanted:
            message = f"the operator cannot decode {field}, which should be {TYPE_NAMES[wanted]}"
            yield Fault(message, (*_SETTINGS, field), "Correct it")
    if not 0 <= number(obj, "spec", "logLevel") <= MOST_VERBOSE:
        yield Fault(f"the operator takes no logLevel beyond {MOST_VERBOSE}", ("spec", "logLevel"))
    if settings.get("systemReserved") and flag(obj, "spec", "autoSizingReserved"):
        yield Fault("the operator refuses autoSizingReserved beside systemReserved", _SETTINGS)
    for field, words in _WORDS.items():
        if (word := text(settings, field)) and word not in words:
            message = f"the kubelet does not start with {field}: {word}"
            yield Fault(message, (*_SETTINGS, field), f"Use one of {', '.join(words)}")
    if (cpus := text_or_number(settings, "reservedSystemCPUs")) and kubelet.cpu_list_fault(cpus):
        yield Fault(kubelet.cpu_list_fault(cpus), (*_SETTINGS, "reservedSystemCPUs"), "Correct it")
    if settings.get("memoryManagerPolicy") == "Static" and not settings.get("reservedMemory"):
        message = "the kubelet does not start with a Static memory manager and no reservedMemory"
        yield Fault(message, (*_SETTINGS, "memoryManagerPolicy"), "Add reservedMemory")


@checks(IGNORED_FIELD, kinds.KUBELET_CONFIG)
def misspelt_setting(obj: Obj, _: ManifestSet) -> Faults:
    """No schema covers the settings. The operator ignores their case, and drops unknown ones."""
    known = {name.lower(): name for name in SETTING_TYPES}
    for field in (field for field in mapping(obj, *_SETTINGS) if field.lower() not in known):
        for meant in get_close_matches(field.lower(), known, 1, _NEAR_MISS):
            fix = f"Write {known[meant]}"
            yield Fault(f"the kubelet has no setting {field}", (*_SETTINGS, field), fix)


@checks(REFUSED, kinds.PERFORMANCE_PROFILE)
def unusable_profile(obj: Obj, manifests: ManifestSet) -> Faults:
    lists = {key: text_or_number(obj, "spec", "cpu", key) for key in ("reserved", "isolated")}
    for key, cpus in lists.items():
        if cpus and (fault := kubelet.cpu_list_fault(cpus)):
            yield Fault(fault, ("spec", "cpu", key), "Correct it")
    if both := kubelet.cpus_in(lists["reserved"]) & kubelet.cpus_in(lists["isolated"]):
        yield Fault(f"core {min(both)} is both reserved and isolated", ("spec", "cpu"))
    if len(pools := _profile_pools(obj, manifests)) > 1:
        message = f"its nodeSelector fits pools {' and '.join(pool.name for pool in pools)}"
        yield Fault(message, ("spec", "nodeSelector"), "Select the nodes of one pool")


@checks(NO_POOL, *_TUNERS)
def chooses_no_pool(obj: Obj, manifests: ManifestSet) -> Faults:
    """Manifests with no pool of their own may be meant for one that is kept elsewhere."""
    has_custom, elsewhere = manifests.once(_custom_and_elsewhere)
    if not has_custom or manifests.lacks(kinds.MACHINE_CONFIG_POOL):
        return
    if key_of(obj).is_a(kinds.PERFORMANCE_PROFILE):
        if not (elsewhere or _profile_pools(obj, manifests)):
            labels = describe(text_map(obj, "spec", "nodeSelector"))
            fix = "Repeat the pool's own nodeSelector, which must be of labels alone"
            yield Fault(f"no pool here selects nodes by {labels}", ("spec", "nodeSelector"), fix)
    elif any(mapping(obj, *_SELECTOR).values()) and not _pools(obj, manifests):
        for name in (pool.name for pool in manifests.under(id(obj), _choosable) if pool.is_custom):
            if kubelet.chooses(obj, {(label := openshift.POOL_LABEL_PREFIX + name): ""}):
                fix = "Add it to the pool. A spec does so under defaults: 2. The pool then reboots"
                yield Fault(f"pool {name} lacks the label {label}", _SELECTOR, fix)
                return
        if not elsewhere:
            yield Fault("no pool here has the labels that it selects", _SELECTOR)


@checks(REPLACED, *_TUNERS)
@pairwise
def replaces_another(obj: Obj, manifests: ManifestSet) -> Faults:
    ours = _pools(obj, manifests)
    near = (manifests.under(pool, _by_pool) for pool in {*ours, openshift.WORKER_POOL})
    for other in (manifests.by_key[key] for (_, key), _ in groupby(heapq.merge(*near))):
        theirs = _pools(other, manifests) if other is not obj else []
        if (shared := [pool for pool in ours if pool in theirs]) and key_of(other) < key_of(obj):
            yield Fault(
                f"it and {key_of(other)} both set the kubelet of pool {shared[0]}", ("spec",)
            )
        elif not shared and openshift.WORKER_POOL in theirs:
            lost = mapping(other, *_SETTINGS).keys() - mapping(obj, *_SETTINGS).keys()
            lost -= {"systemReserved"}
            for pool in (pool for pool in ours if lost and manifests.pools[pool].is_custom):
                message = f"pool {pool} loses {', '.join(sorted(lost))} of {key_of(other)}"
                yield Fault(message, ("spec",), "Repeat those settings here")


def _layered_pool(config: Obj) -> str:
    return text(config, "spec", "machineConfigPool", "name")


def _images_by_pool(manifests: ManifestSet) -> Iterator[tuple[str, Obj]]:
    for config in manifests.desired.of(kinds.MACHINE_OS_CONFIG):
        with suppress(MalformedError):
            yield _layered_pool(config), config


@checks(REFUSED, kinds.MACHINE_OS_CONFIG)
@pairwise
def second_image(obj: Obj, manifests: ManifestSet) -> Faults:
    same = manifests.under(_layered_pool(obj), _images_by_pool)
    for other in takewhile(lambda other: other is not obj, same):
        message = f"pool {_layered_pool(obj)} has MachineOSConfig {name_of(other)} already"
        yield Fault(message, ("spec", "machineConfigPool"), "Keep one, with the pool's name")


@checks(NOT_THE_POOLS_NAME, kinds.MACHINE_OS_CONFIG)
def misnamed_image(obj: Obj, manifests: ManifestSet) -> Faults:
    if (pool := _layered_pool(obj)) and not manifests.desired.get(kinds.MACHINE_OS_CONFIG, pool):
        yield Fault(f"it is for pool {pool}", ("metadata", "name"), f"Name it {pool}")


@checks(NOT_LAYERED, kinds.MACHINE_OS_CONFIG)
def not_inherited(obj: Obj, manifests: ManifestSet) -> Faults:
    is_for_workers = _layered_pool(obj) == openshift.WORKER_POOL
    for pool in manifests.desired.of(kinds.MACHINE_CONFIG_POOL) if is_for_workers else ():
        name = name_of(pool)
        has_image = name in openshift.BUILT_IN_POOLS or manifests.under(name, _images_by_pool)
        if not has_image and dig(pool, "spec"):
            yield Fault(f"the nodes of pool {name} do not get it", ("spec", "machineConfigPool"))
