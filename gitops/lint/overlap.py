"""Whether two selectors are sure to share a node. Manifests alone cannot show a chance overlap."""

from gitops.catalog import openshift
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.selectors import Labels

# Every node that runs a workload has these.
_EVERYWHERE = (openshift.NODE_ROLE_PREFIX + openshift.WORKER_POOL, "kubernetes.io/os")
_Allowed = dict[str, set[str]]


def overlaps(one: Labels, other: Labels) -> bool:
    return _share_a_node(_from_labels(one), _from_labels(other))


def label_selectors_overlap(one: Obj, other: Obj) -> bool:
    """Whether two label selectors surely share a node. An exclusion may keep them apart."""
    left, right = _from_selector(one), _from_selector(other)
    return bool(left and right) and _share_a_node(left, right)


def _from_labels(labels: Labels) -> _Allowed:
    return {key: {str(value)} for key, value in labels.items()}


def _from_selector(selector: Obj) -> _Allowed:
    allowed = _from_labels(mapping(selector, "matchLabels"))
    for requirement in items(selector, "matchExpressions"):
        match text(requirement, "operator"):
            case "In":
                allowed[text(requirement, "key")] = set(strings(requirement, "values"))
            case "Exists":
                allowed.setdefault(text(requirement, "key"), {""})
            case _:
                return {}
    return allowed


def _share_a_node(one: _Allowed, other: _Allowed) -> bool:
    left, right = (side.keys() - set(_EVERYWHERE) for side in (one, other))
    is_nested = left <= right or right <= left
    return is_nested and all(one[key] & other[key] for key in one.keys() & other.keys())
