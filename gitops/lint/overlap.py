"""Whether two selectors are sure to share a node. Manifests alone cannot show a chance overlap."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from typing import Generic

from gitops.catalog import openshift
from gitops.kube.fields import MalformedError, Obj, items, mapping, strings, text
from gitops.kube.label_index import LabelIndex, Required, T, required_by
from gitops.kube.selectors import Labels, required_values

# Every node that runs a workload has these.
_EVERYWHERE = (openshift.WORKER_LABEL, "kubernetes.io/os")
_Allowed = dict[str, set[str]]


def overlaps(one: Labels, other: Labels) -> bool:
    return _share_a_node(required_by(one), required_by(other))


def label_selectors_overlap(one: Obj, other: Obj) -> bool:
    """Whether two label selectors surely share a node. An exclusion may keep them apart."""
    left, right = allowed_by_selector(one), allowed_by_selector(other)
    return bool(left and right) and _share_a_node(left, right)


def allowed_by_selector(selector: Obj) -> _Allowed:
    allowed = required_by(mapping(selector, "matchLabels"))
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


def by_selector(things: Iterable[T], selector: Callable[[T], Obj]) -> LabelIndex[T]:
    """A selector that cannot be read rules nothing out, so that the rule still meets it."""

    def required(thing: T) -> Required:
        with suppress(MalformedError):
            return required_values(selector(thing))
        return {}

    return LabelIndex(things, required)


class Rivals(Generic[T]):
    """Spares a rule the pairs of objects that want different values of one label."""

    def __init__(self, objects: Sequence[T], required: Callable[[T], Required]) -> None:
        self._objects = objects
        self._wants: list[Required] = [{} for _ in objects]
        self._allowing: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._silent: dict[str, list[int]] = {}
        for index, obj in enumerate(objects):
            # The rule itself reports what it cannot read.
            with suppress(MalformedError):
                self._wants[index] = required(obj)
            for key, values in self._wants[index].items():
                for value in values:
                    self._allowing[key, value].append(index)

    def before(self, index: int) -> Iterator[T]:
        found = self._indexes(self._wants[index]) if index else ()
        return (self._objects[i] for i in takewhile(lambda i: i < index, found))

    def beside(self, wants: Required) -> Iterator[T]:
        return (self._objects[index] for index in self._indexes(wants))

    def _indexes(self, wants: Required) -> Iterable[int]:
        if not wants:
            return range(len(self._objects))
        for key in wants.keys() - self._silent.keys():
            self._silent[key] = [i for i, other in enumerate(self._wants) if key not in other]
        by_label = (
            [self._silent[key], *(self._allowing[key, value] for value in values)]
            for key, values in wants.items()
        )
        fewest = min(by_label, key=lambda lists: sum(map(len, lists)))
        return (index for index, _ in groupby(heapq.merge(*fewest)))
