"""Finds the edit of a spec that gives a field its new value, by rendering one guess after another.

A guess counts only if it changes nothing else, since that would be new drift.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from gitops.accept.carrying import with_field, with_field_of
from gitops.accept.goal import Field, Gap, Goal, Steps, fields_of
from gitops.accept.guesses import GROUPS, Guess, guesses
from gitops.accept.slots import SlotFinder
from gitops.accept.spellings import Pair, pairs_around
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import ABSENT, path_of, steps_of, value_at
from gitops.render import render
from gitops.render.rendering import Rendering
from gitops.spec.findings import SpecError
from gitops.spec.loading.layers import merge
from gitops.spec.models.cluster import Cluster

_OBJECTS = "objects"
#: In a spec with more, what the search learns of some groups is taken to hold for the others.
_FEW_GROUPS = 12
#: A guess that leaves a field as it is in so many objects is not tried on further ones.
_TRIED_IN = 2


def objects_of(rendering: Rendering) -> dict[Key, Obj]:
    return {key_of(obj): obj for obj in rendering.objects}


class SpecSearch:
    """`spec` is all layers merged. `lint` raises SpecError for a rendering that cannot work."""

    def __init__(
        self, spec: Obj, rendering: Rendering, goal: Goal, lint: Callable[[Rendering], None]
    ) -> None:
        self._spec, self._rendering, self._goal, self._lint = spec, rendering, goal, lint
        self._gaps = goal.gaps(objects_of(rendering))
        self._openable: dict[Hashable, bool] = {}
        self._is_large = len(rendering.spec.node_groups) > _FEW_GROUPS
        #: By field and sort of guess: the objects that it was tried for, and whether one changed.
        self._tried: dict[Hashable, set[Key]] = defaultdict(set)
        self._moved: set[Hashable] = set()
        #: Places of the spec that were seen to change other objects, and not this one.
        self._unrelated: set[tuple[str, Key]] = set()
        #: For a field that no guess gave: one that would have, and what else it changes.
        self.near_misses: dict[Field, tuple[Guess, list[Key]]] = {}

    def edits(self, tell: Callable[[Field], None]) -> Iterator[tuple[list[Field], Guess]]:
        """Each edit with the fields that it brings nearer. Each builds on those before it."""
        # A setting that gives a kernel argument may give a file too, which is then not spelt out.
        for field in sorted(fields_of(self._gaps), key=lambda field: len(field.steps)):
            tell(field)
            while self._is_open(field, self._gaps) and (
                found := self._search(field, self._guesses(field))
            ):
                yield self._take(*found)
                self.near_misses.pop(field, None)
                # One hot-fix is often made to every group, and need not be searched for in each.
                others, guess = self._likewise(field, found[0])
                if others and (found := self._search(others[0], [guess])):
                    yield self._take(*found)

    def _take(
        self, guess: Guess, rendering: Rendering, gaps: frozenset[Gap]
    ) -> tuple[list[Field], Guess]:
        nearer = fields_of(self._gaps - gaps)
        self._spec, self._rendering, self._gaps = guess.applied(self._spec), rendering, gaps
        return nearer, guess

    def _likewise(self, field: Field, guess: Guess) -> tuple[list[Field], Guess]:
        """The same field of other groups' objects, and the same edit of those groups."""
        (path, value), *more = guess.settings
        wanted = value_at(self._goal.wanted[field.key], field.steps)
        settings: dict[Field, tuple[Steps, Any]] = {}
        for other in fields_of(self._gaps) if path[0] == GROUPS and not more else ():
            origin = self._rendering.origin(other.key)
            is_alike = (other.key.kind, other.steps) == (field.key.kind, field.steps)
            if is_alike and other != field and origin[:1] == (GROUPS,):
                own = value_at(self._goal.wanted[other.key], other.steps)
                if value == wanted or own == wanted:
                    place = (GROUPS, str(origin[1]), *path[2:])
                    settings[other] = place, own if value == wanted else value
        return list(settings), Guess(tuple(settings.values()))

    @staticmethod
    def _is_open(field: Field, gaps: frozenset[Gap]) -> bool:
        return any(gap.field == field for gap in gaps)

    def _rendered(self, spec: Obj) -> Rendering | None:
        now = self._rendering
        with suppress(ValidationError, SpecError):
            return render(Cluster.model_validate(spec), now.overlay, now.overlay_inputs)
        return None

    def _search(
        self, field: Field, tried: Iterable[Guess]
    ) -> tuple[Guess, Rendering, frozenset[Gap]] | None:
        now = objects_of(self._rendering)
        for guess in tried:
            if (str(guess), field.key) in self._unrelated:
                continue
            sort = (
                field.key.kind,
                field.steps,
                frozenset(_in_any_group(p) for p, _ in guess.settings),
            )
            if self._is_in_vain(sort, field.key):
                continue
            self._tried[sort].add(field.key)
            if (rendering := self._rendered(guess.applied(self._spec))) is None:
                continue
            objects = objects_of(rendering)
            old, new = (value_at(side.get(field.key), field.steps) for side in (now, objects))
            if old != new:
                self._moved.add(sort)
            if objects.get(field.key) in (None, now[field.key]):
                if objects != now:
                    self._unrelated.add((str(guess), field.key))
                continue
            gaps = self._goal.gaps(objects)
            if gaps < self._gaps and self._is_open(field, self._gaps - gaps):
                with suppress(SpecError):
                    self._lint(rendering)
                    return guess, rendering, gaps
            elif not self._is_open(field, gaps) and any(guess.likelihood):
                others = sorted({gap.field.key for gap in gaps - self._gaps})
                self.near_misses.setdefault(field, (guess, others))
        return None

    def _is_in_vain(self, sort: Hashable, key: Key) -> bool:
        """A field that no spec can say would otherwise cost every guess again in each group."""
        tried = self._tried[sort]
        is_known = len(tried) >= _TRIED_IN and key not in tried and sort not in self._moved
        return self._is_large and is_known

    def _manifest(self, key: Key) -> tuple[str, Obj]:
        """A rendered object, with the key that it has under `objects:`."""
        manifests = self._rendering.manifests.values()
        return next((m.key, m.obj) for m in manifests if key_of(m.obj) == key)

    def _guesses(self, field: Field) -> Iterator[Guess]:
        name, old = self._manifest(field.key)
        wanted = self._goal.wanted[field.key]
        new = with_field_of(old, wanted, field.steps)
        pairs = list(pairs_around(old, new))
        # The fields of a new block may be valid only together.
        for block in (field.steps[:depth] for depth in range(1, len(field.steps))):
            if value_at(old, block) is ABSENT:
                whole = pairs_around(ABSENT, value_at(wanted, block), block)
                pairs += (p for p in whole if p.names == block and isinstance(p.new, dict))
        finder = SlotFinder(partial(self._entries, field.key, name, pairs), self._can_open)
        found = guesses(finder.slots(self._spec), pairs, self._sort_of)

        place: Steps = (_OBJECTS, name, "unset")
        unset = value_at(self._spec, place)
        unset = unset if isinstance(unset, list) else []
        kept = [path for path in unset if not _overlap(tuple(steps_of(path)), field.steps)]
        if kept != unset:
            # The entry goes with its last field, and `objects` with its last entry.
            while not kept and place[1:] and len(value_at(self._spec, place[:-1])) == 1:
                place = place[:-1]
            restored = Guess(((place, kept or ABSENT),))
            yield restored
            yield from (restored + guess for guess in found)
        yield from found
        if value_at(new, field.steps) is ABSENT:
            yield Guess((((_OBJECTS, name, "unset"), [*unset, path_of(field.steps)]),))

    def _entries(
        self, key: Key, name: str, pairs: list[Pair], path: Steps, keys: list[str]
    ) -> list[str]:
        """Leaves out the entries of the large maps that cannot be this object's source."""
        if path == (_OBJECTS,):
            return [name]
        origin = self._rendering.origin(key)
        named = {*origin, name.partition("/")[2], *(n for pair in pairs for n in pair.names)}
        # The expectations name the group in the field's own path.
        if len(path) > 1 or (path == (GROUPS,) and GROUPS not in named):
            return keys
        return [each for each in keys if each in named]

    def _can_open(self, path: Steps) -> bool:
        place: Hashable = path
        if self._is_large and path[0] == GROUPS and path[2:]:
            # Groups with the same blocks and cards answer alike.
            group = value_at(self._spec, path[:2])
            place = _in_any_group(path), *group, repr(group.get("gpu"))
        if place not in self._openable:
            opened = self._rendered(with_field(self._spec, path, {}))
            self._openable[place] = opened is not None and opened.keys == self._rendering.keys
        return self._openable[place]

    def _sort_of(self, group: str) -> str:
        gpu = self._rendering.spec.node_groups[group].gpu
        return gpu.card.vendor if gpu else ""


def _in_any_group(path: Steps) -> Steps:
    return (path[0], *path[2:]) if path[0] in (GROUPS, _OBJECTS) else path


def _overlap(first: Steps, second: Steps) -> bool:
    return first[: len(second)] == second[: len(first)]


def own_layer(inherited: Obj, own: Obj, wanted: Obj) -> Obj:
    """The cluster's own layer, changed so that on top of the inherited ones it gives `wanted`."""
    merged, result = merge(inherited, own), dict(own)
    for key in merged | wanted:
        now, new = merged.get(key), wanted.get(key)
        if now == new and isinstance(now, bool) == isinstance(new, bool):
            continue
        if isinstance(now, dict) and isinstance(new, dict):
            base = inherited[key] if isinstance(inherited.get(key), dict) else {}
            result[key] = own_layer(base, own.get(key) or {}, new)
        elif new is None and key not in inherited:
            del result[key]
        else:
            result[key] = new
    return result
