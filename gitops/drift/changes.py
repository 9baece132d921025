"""Compares two versions of an object by meaning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gitops.drift import values
from gitops.drift.canonical import canonical, in_shape_of
from gitops.drift.embedded import parse_embedded
from gitops.drift.lists import list_key, pair_entries
from gitops.drift.paths import Entry, Path, field_names
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, kind_of
from gitops.kube.paths import path_of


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
    comparison = _Comparison(kind_of(old).is_built_in, leaves)
    changes = comparison.of_mappings((), canonical(old, key), canonical(new, key))
    return sorted(changes, key=lambda change: change.path)


@dataclass(frozen=True)
class _Comparison:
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
        elif self.leaves and isinstance(value, list) and _are_mappings(value):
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
        if not _are_mappings([*old, *new]):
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
            label = f"{key}={entry[key]}" if key else str(position)
            return (*path, Entry(index, label, new[index] if index >= 0 else None))

        for position, entry in enumerate(old):
            if (index := pairs.get(position)) is None:
                yield Change(into(entry, position, -1), entry, None, self.embedded)
            else:
                yield from self.of_mappings(into(entry, position, index), entry, new[index])
        for index in sorted(set(range(len(new))) - set(order)):
            yield Change(into(new[index], index, index), None, new[index], self.embedded)


def _are_mappings(entries: list[Any]) -> bool:
    return all(isinstance(entry, dict) for entry in entries)
