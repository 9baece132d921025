"""Compares two versions of an object by meaning."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gitops.drift import values
from gitops.drift.canonical import canonical, in_shape_of
from gitops.drift.embedded import parse_embedded
from gitops.drift.paths import Entry, Path, field_names
from gitops.drift.values import PCI_FIELDS
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, kind_of
from gitops.kube.paths import path_of

# A list's key is the first of these that all its entries have.
_KEYS = (
    *PCI_FIELDS,
    *("mdevNameSelector", "mountPath", "name", "path", "resourceName", "key", "alert", "record"),
    *("feature", "containerPort", "port", "source", "ip"),
)
# Pairing by likeness is quadratic. Past this, entries read as removed and added.
_MOST_COMPARISONS = 10_000


@dataclass(frozen=True)
class Change:
    """One field that differs. A side that lacks it has None."""

    place: Path
    old: Any
    new: Any
    #: Whether it lies in JSON or YAML that the object holds as text.
    embedded: bool = False

    @property
    def path(self) -> str:
        return path_of(self.place)

    @property
    def steps(self) -> tuple[str, ...]:
        """The names of the fields that lead to it, without list entries."""
        return field_names(self.place)


def diff(old: Obj, new: Obj, *, leaves: bool = False) -> list[Change]:
    """What differs, in order of path. `leaves` opens what one side alone has, to list entries."""
    key = key_of(old)
    if key.is_a(kinds.HYPER_CONVERGED):
        old, new = in_shape_of(old, old), in_shape_of(new, old)
    differ = _Differ(kind_of(old).is_built_in, leaves)
    changes = differ.of_mappings((), canonical(old, key), canonical(new, key))
    return sorted(changes, key=lambda change: change.path)


@dataclass(frozen=True)
class _Differ:
    built_in: bool
    leaves: bool
    embedded: bool = False

    def of_values(self, path: Path, old: Any, new: Any) -> Iterator[Change]:
        if isinstance(old, dict) and isinstance(new, dict):
            yield from self.of_mappings(path, old, new)
        elif isinstance(old, list) and isinstance(new, list):
            yield from self._of_lists(path, old, new)
        elif not values.same_scalar(field_names(path), old, new):
            yield from self._of_scalars(path, old, new)

    def of_mappings(self, path: Path, old: Obj, new: Obj) -> Iterator[Change]:
        for name in old | new:
            place, before, after = (*path, name), old.get(name), new.get(name)
            if before is not None and after is not None:
                yield from self.of_values(place, before, after)
            elif before is not None or after is not None:
                yield from self._one_sided(place, before, after)
            elif self.embedded and (name in old) != (name in new):
                yield Change(place, None, None, embedded=True)

    def _one_sided(self, path: Path, old: Any, new: Any) -> Iterator[Change]:
        value = new if old is None else old
        # No server stands between a document and its reader, to drop what is empty.
        if not self.embedded and values.is_void(field_names(path), value, self.built_in):
            return
        inner = []
        if self.leaves and isinstance(value, dict):
            inner = list(self.of_mappings(path, old or {}, new or {}))
        elif self.leaves and isinstance(value, list) and are_mappings(value):
            inner = list(self._of_lists(path, old or [], new or []))
        yield from inner or [Change(path, old, new, self.embedded)]

    def _of_scalars(self, path: Path, old: Any, new: Any) -> Iterator[Change]:
        if isinstance(old, str) and isinstance(new, str) and not self.embedded:
            before, after = (parse_embedded(field_names(path), text) for text in (old, new))
            if before is not None and after is not None:
                yield from replace(self, embedded=True).of_values(path, before, after)
                return
        yield Change(path, old, new, self.embedded)

    def _of_lists(self, path: Path, old: list[Any], new: list[Any]) -> Iterator[Change]:
        name = field_names(path)[-1]
        if not are_mappings([*old, *new]):
            if not values.same_list(name, old, new):
                yield Change(path, old, new, self.embedded)
            return
        key = list_key(old, new)
        pairs = pair_entries(old, new, key)
        order = [pairs[index] for index in sorted(pairs)]
        if name in values.ORDERED_LISTS and order != sorted(order):
            yield Change(path, old, new, self.embedded)
            return

        def into(entry: Obj, position: int, index: int) -> Path:
            label = f"{key}={entry[key]}" if key else str(index if position < 0 else position)
            return (*path, Entry(index, label, new[index] if index >= 0 else None, position))

        for position, entry in enumerate(old):
            if (index := pairs.get(position)) is None:
                yield Change(into(entry, position, -1), entry, None, self.embedded)
            else:
                yield from self.of_mappings(into(entry, position, index), entry, new[index])
        for index in sorted(set(range(len(new))) - set(order)):
            yield Change(into(new[index], -1, index), None, new[index], self.embedded)


def are_mappings(entries: list[Any]) -> bool:
    return all(isinstance(entry, dict) for entry in entries)


def list_key(old: list[Obj], new: list[Obj]) -> str | None:
    """The field that tells the entries of two versions of a list apart, if there is one."""
    for key in _KEYS:
        if all(isinstance(entry.get(key), str | int) for entry in (*old, *new)):
            return key if len({entry[key] for entry in old}) == len(old) else None
    return None


def pair_entries(old: list[Obj], new: list[Obj], key: str | None) -> dict[int, int]:
    """The index in `new` of each entry of `old` that has a counterpart."""
    pairs: dict[int, int] = {}
    pair_by = partial(_pair_by, old, new, pairs)
    pair_by(_fingerprint)
    if key is None:
        _pair_by_likeness(old, new, pairs)
    else:
        pair_by(lambda entry: entry[key])
        if key in PCI_FIELDS:
            pair_by(lambda entry: str(entry[key]).lower())
    return pairs


def _fingerprint(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _fingerprint(child)) for key, child in value.items())
    return frozenset(map(_fingerprint, value)) if isinstance(value, list) else repr(value)


def _pair_by(
    old: list[Obj], new: list[Obj], pairs: dict[int, int], identity: Callable[[Obj], Hashable]
) -> None:
    free = defaultdict(list)
    for index in sorted(set(range(len(new))) - set(pairs.values()), reverse=True):
        free[identity(new[index])].append(index)
    for index, entry in enumerate(old):
        if index not in pairs and (candidates := free[identity(entry)]):
            pairs[index] = candidates.pop()


def _pair_by_likeness(old: list[Obj], new: list[Obj], pairs: dict[int, int]) -> None:
    taken = set(pairs.values())
    left = {i: _leaves(entry) for i, entry in enumerate(old) if i not in pairs}
    right = {i: _leaves(entry) for i, entry in enumerate(new) if i not in taken}
    if len(left) * len(right) > _MOST_COMPARISONS:
        return
    alone = len(left) == len(right) == 1
    distances = sorted(
        (len(ours - theirs), len(theirs - ours), i, j)
        for i, ours in left.items()
        for j, theirs in right.items()
        if alone or ours & theirs or not ours
    )
    for *_, i, j in distances:
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)


def _leaves(value: Any, place: str = "") -> set[str]:
    if isinstance(value, dict):
        return {leaf for key, child in value.items() for leaf in _leaves(child, f"{place}.{key}")}
    if isinstance(value, list):
        return {leaf for child in value for leaf in _leaves(child, place)}
    return {f"{place}={value!r}"}
