"""A manifest with the live values of some of its drifted fields."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gitops.drift import values
from gitops.drift.canonical import in_shape_of
from gitops.drift.changes import Change
from gitops.drift.embedded import keeping_versions, parse_embedded
from gitops.drift.paths import Entry, Path
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, kind_of
from gitops.kube.paths import ABSENT
from gitops.kube.yaml.editing import rewrite


def with_live_values(
    manifest: Obj, live: Obj, changes: Iterable[Change], *, whole_texts: bool
) -> Obj:
    """Takes over these changes, which come from comparing the two.

    With `whole_texts`, an embedded document is taken as it is written. Otherwise only the changed
    values in it are, and nothing else of the live text.
    """
    if key_of(manifest).is_a(kinds.HYPER_CONVERGED):
        live = in_shape_of(live, manifest)
    taker = _Taker(kind_of(manifest).is_built_in, whole_texts)
    taken: Obj = taker.value((), manifest, live, [change.place for change in changes])
    return taken


@dataclass(frozen=True)
class _Taker:
    built_in: bool
    whole_texts: bool

    def value(self, names: values.Names, old: Any, new: Any, places: list[Path]) -> Any:
        if not places:
            return old
        if () in places or (isinstance(old, str) and self.whole_texts):
            return new
        if isinstance(old, str):
            before, after = (parse_embedded(names, text) for text in (old, new))
            return rewrite(old, self.value(names, before, after, places), 0, keeping_versions)
        take = self._list if isinstance(places[0][0], Entry) else self._mapping
        taken = take(names, _or_none(old), _or_none(new), places)
        children = taken.items() if isinstance(taken, dict) else (("", e) for e in taken)
        is_spent = all(k and values.is_void((*names, k), v, self.built_in) for k, v in children)
        return ABSENT if is_spent and _or_none(new) is None else taken

    def _mapping(self, names: values.Names, old: Any, new: Any, places: list[Path]) -> Any:
        below: dict[Any, list[Path]] = defaultdict(list)
        for place in places:
            below[place[0]].append(place[1:])
        taken = dict(old or {})
        for key, rest in below.items():
            live = (new or {}).get(key, ABSENT)
            taken[key] = self.value((*names, key), taken.get(key, ABSENT), live, rest)
        return {key: value for key, value in taken.items() if value is not ABSENT}

    def _list(self, names: values.Names, old: Any, new: Any, places: list[Path]) -> Any:
        below: dict[tuple[int, int], list[Path]] = defaultdict(list)
        for entry, *rest in places:
            assert isinstance(entry, Entry)
            below[entry.position, entry.index].append(tuple(rest))
        taken = list(old or [])
        for (position, index), inner in below.items():
            if position >= 0:
                live = new[index] if index >= 0 else ABSENT
                taken[position] = self.value(names, taken[position], live, inner)
        taken = [entry for entry in taken if entry is not ABSENT]
        # At the cluster's own index, so that the next sync finds nothing to reorder.
        for index in sorted(index for position, index in below if position < 0):
            taken.insert(index, new[index])
        return taken


def _or_none(value: Any) -> Any:
    return None if value is ABSENT else value
