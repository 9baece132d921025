"""KubeletConfigs and PerformanceProfiles: which pools they choose, and what comes of them there."""

import re
from collections.abc import Iterable

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text, text_map
from gitops.kube.objects import key_of, labels_of, name_of, owner_of
from gitops.kube.selectors import Labels, has_labels, selects
from gitops.stack.pools import Pool

_CPUS = re.compile(r" *(\d{1,4})(?:-(\d{1,4}))? *", re.ASCII)
_FAILURES = (("Failure", "True"), ("Failure", "False"), ("Accepted", "False"))


def cpus_in(cpu_list: str) -> set[int]:
    """The cores of a list such as `0-3,8`. Empty if it is no such list."""
    parts = [_CPUS.fullmatch(part) for part in cpu_list.split(",")]
    spans = [range(int(p[1]), int(p[2] or p[1]) + 1) if p else range(0) for p in parts]
    return set().union(*spans) if all(spans) else set()


def cpu_list_fault(cpu_list: str) -> str:
    return "" if cpus_in(cpu_list) else f"{cpu_list!r} is not a list of cores such as 0-3,64-67"


def pool_labels(name: str, manifests: Iterable[Obj]) -> dict[str, str]:
    """A pool's labels: those that OpenShift gives its own two, and those of these manifests."""
    labels = dict(openshift.BUILT_IN_POOL_LABELS.get(name, {}))
    for manifest in manifests:
        labels |= labels_of(manifest) if name_of(manifest) == name else {}
    return labels


def chooses(config: Obj, labels: Labels) -> bool:
    """Whether a KubeletConfig, or its like, takes a pool. An empty selector takes none."""
    selector = mapping(config, "spec", "machineConfigPoolSelector")
    return any(selector.values()) and selects(selector, labels)


def profile_pools(profile: Obj, pools: Iterable[Pool]) -> list[Pool]:
    """The pools that select a node with just a profile's labels. It works only with exactly one."""
    return [pool for pool in pools if pool.selects(text_map(profile, "spec", "nodeSelector"))]


def profile_config_labels(profile: Obj) -> dict[str, str]:
    """The labels of the MachineConfig that is made for a profile."""
    first = next(iter(text_map(profile, "spec", "nodeSelector")), "")
    by_role = {openshift.ROLE_LABEL: first.rpartition("/")[2]}
    return text_map(profile, "spec", "machineConfigLabel") or by_role


def sets_kubelet(obj: Obj, pool: Pool, labels: Labels) -> bool:
    """Whether a KubeletConfig, or the one that is made for a profile, takes a pool."""
    if not key_of(obj).is_a(kinds.PERFORMANCE_PROFILE):
        return chooses(obj, labels)
    stated = text_map(obj, "spec", "machineConfigPoolSelector")
    return has_labels(stated, labels) if stated else bool(profile_pools(obj, [pool]))


def maker_of(obj: Obj) -> tuple[str, str]:
    """The kind and name of the object from which an operator made this one. Else both empty."""
    owner = owner_of(obj)
    return text(owner, "kind"), text(owner, "name")


def refusal(live: Obj) -> str:
    """Why the operator has not taken a KubeletConfig. Its conditions are a log, newest last."""
    for last in items(live, "status", "conditions")[-1:]:
        if (text(last, "type"), text(last, "status")) in _FAILURES:
            return text(last, "message") or "it has failed"
    return ""
