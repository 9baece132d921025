"""The first step: drops what only restates a default, and says in the spec what it has words for.

It tries one small edit after another, and keeps each that leaves every object meaning the same.
A namespace on a cluster-scoped object stays: a syncer that tracks the object by it would prune.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from gitops.errors import BadInputError
from gitops.kube.fields import MalformedError, Obj, mapping, strings
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import ABSENT, value_at, without
from gitops.kube.quoting import counted, some
from gitops.kube.yaml.editing import with_value
from gitops.onboard import rounds
from gitops.onboard.common_fields import Word
from gitops.onboard.rounds import Proposal
from gitops.onboard.tidy.equivalence import Crds, Equivalence, distance, empties_a_block
from gitops.onboard.tidy.fields import exactly, leaves, paths, pruned
from gitops.onboard.tidy.overlay import Overlay
from gitops.onboard.tidy.patches import Patch
from gitops.onboard.tidy.step import Said
from gitops.onboard.tidy.worker_config import without_sample
from gitops.onboard.words import words_for
from gitops.spec.vendors import vendor_of
from gitops.stack.field_effects import Steps

_NAMED = 6
#: The settings of an operator, or of a group's cards, that may say no more than their absence.
_SPARE = ("operands", "driver", "tolerateTaints")


def _in_block(path: Steps) -> Steps:
    """The rest of a path below an operator, or below a group's `gpu`. Else nothing."""
    if path[0] == "nodeGroups" and path[2:3] == ("gpu",):
        return path[3:]
    return path[2:] if path[0] == "operators" else ()


#: The objects to look at. None is all of them.
_Some = Collection[Key] | None
#: Whether a candidate is good, as far as some objects show.
_Test = Callable[[Overlay, _Some], bool]


class _Edit(NamedTuple):
    made_in: Callable[[Overlay], Overlay]
    #: The objects of the group, the entry or the patch that it edits.
    objects: Collection[Key]
    tests: Sequence[_Test]
    #: Counts it, once it is kept.
    note: Callable[[], None]


def _in_spec(change: Callable[[Obj], Obj]) -> Callable[[Overlay], Overlay]:
    return lambda overlay: replace(overlay, own=change(overlay.own))


def _with_word(word: Word, own: Obj) -> Obj:
    for path, value in word.items():
        own = pruned(own, path) if value is None else with_value(own, path, value)
    return own


def _lifted(fields: list[Steps], place: Steps, own: Obj) -> Obj:
    shorter: Obj = reduce(pruned, fields, with_value(own, place, value_at(own, fields[0])))
    return shorter


class _Search:
    def __init__(self, overlay: Overlay, crds: Crds) -> None:
        self.overlay = overlay
        self.same = Equivalence(overlay.rendering.spec, overlay.objects, crds)
        self.words: dict[str, None] = {}
        self.dropped: Counter[str] = Counter()
        self._manifests = overlay.rendering.manifests
        self._of_group = rounds.objects_by_group(overlay.rendering)

    def _with(self, edits: Sequence[_Edit]) -> Overlay:
        return reduce(lambda overlay, edit: edit.made_in(overlay), edits, self.overlay)

    def take(self, edits: Sequence[_Edit]) -> bool:
        candidate, tests = self._with(edits), dict.fromkeys(t for e in edits for t in e.tests)
        with suppress(BadInputError):
            is_good = all(test(candidate, None) for test in tests)
            if is_good and self.same.holds_for(candidate.objects):
                self.overlay = candidate
                for edit in edits:
                    edit.note()
                return True
        return False

    def promising(self, edits: Sequence[_Edit]) -> list[_Edit]:
        candidate = self._with(edits)

        def suits(edit: _Edit) -> bool:
            with suppress(BadInputError):
                return all(test(candidate, edit.objects) for test in edit.tests) and all(
                    self.same.admits(candidate.patched(key)) for key in edit.objects
                )
            return False

        with suppress(BadInputError):
            if candidate.unpatched.keys() == self.same.objects.keys():
                return list(filter(suits, edits))
        return list(edits)

    def _comes_nearer(self, candidate: Overlay, keys: _Some) -> bool:
        """Whether a patch or an `unset` has fewer fields to mend."""

        def gap(overlay: Overlay, key: Key) -> int:
            pair = self.same.objects[key], overlay.asked.get(key, self.same.objects[key])
            return distance(*pair) + empties_a_block(*pair)

        asked, now = candidate.asked, self.overlay.asked
        keys = self.same.objects if keys is None else keys
        changed = (key for key in keys if exactly(asked.get(key)) != exactly(now.get(key)))
        return sum(gap(candidate, key) - gap(self.overlay, key) for key in changed) < 0

    def _asks_the_same(self, candidate: Overlay, keys: _Some) -> bool:
        """Whether it holds with no patch too, so that no edit goes which a patch now cancels."""
        asked, now = candidate.asked, self.overlay.asked
        keys = now if keys is None else now.keys() & keys
        return asked.keys() == now.keys() and not any(distance(asked[k], now[k]) for k in keys)

    def _omits_the_same(self, candidate: Overlay, keys: _Some) -> bool:
        """A group whose object is omitted may still share another group's."""
        return keys is not None or candidate.rendering.omitted == self.overlay.rendering.omitted

    def _saying(self, name: Steps) -> Callable[[], None]:
        return partial(self.words.setdefault, ".".join(name), None)

    def _dropping(self, place: str, count: int = 1) -> Callable[[], None]:
        return lambda: self.dropped.update({place: count})

    def say_words(self) -> None:
        def edit(word: Word) -> _Edit | None:
            stated, first = (
                {path: value_at(self.overlay.data, path) for path in word},
                next(iter(word)),
            )
            if not any(stated[path] is ABSENT for path in word if word[path] is not None):
                return None
            # What the spec says already may only be put in other words.
            is_rewording = any(stated[p] not in (ABSENT, value) for p, value in word.items())
            test = self._asks_the_same if is_rewording else self._comes_nearer
            objects, note = self._of_group[rounds.group_of(first)], self._saying(_in_block(first))
            return _Edit(_in_spec(partial(_with_word, word)), objects, [test], note)

        words: list[Word] = []
        with suppress(MalformedError):
            words += words_for(self.overlay.rendering, self.same.objects)
        rounds.try_each(self, (rounds.of_fields(word, partial(edit, word)) for word in words))

    def _entry_edit(self, entry: str, change: Callable[[Obj], Obj], place: str) -> _Edit:
        manifest = self._manifests.get(entry)
        objects = [key_of(manifest.obj)] if manifest else []
        return _Edit(_in_spec(change), objects, [], self._dropping(place))

    def _drop_from_entries(
        self, fields: Callable[[Obj], Iterable[str]], edit: Callable[[str, str], _Edit]
    ) -> None:
        entries = mapping(self.overlay.own, "objects").items()
        pairs = ((entry, field) for entry, change in entries for field in fields(change))
        rounds.try_each(self, (Proposal(pair[0], "", partial(edit, *pair)) for pair in pairs))

    def drop_unsets(self) -> None:
        def edit(entry: str, field: str) -> _Edit:
            path = ("objects", entry, "unset")
            others = [each for each in value_at(self.overlay.own, path) if each != field]
            return self._entry_edit(entry, partial(_with_word, {path: others or None}), "unset")

        self._drop_from_entries(lambda change: strings(change, "unset"), edit)

    def drop_empty_fields(self) -> None:
        def edit(entry: str, field: str) -> _Edit:
            path = ("objects", entry, "empty", field)
            return self._entry_edit(entry, partial(pruned, path=path), "spec")

        self._drop_from_entries(lambda change: mapping(change, "empty"), edit)

    def drop_from_patches(self) -> None:
        def edit(index: int, path: Steps) -> _Edit | None:
            patch = self.overlay.patches[index]
            if path not in patch.fields() or path == ("metadata",):
                return None
            shorter = patch.without(path)
            note = self._dropping("patch", len(_set_by(patch)) - len(_set_by(shorter)))
            return _Edit(lambda o: o.with_patch(index, shorter), reached[index], [], note)

        reached = self.overlay.reached
        proposals = (
            # Two patches of one object are edited in turn.
            Proposal(reached[index][0], "", partial(edit, index, path))
            for index, patch in enumerate(self.overlay.patches)
            if patch.file and reached[index]
            for path in patch.fields()
        )
        rounds.try_each(self, proposals)

    def drop_settings(self) -> None:
        def edit(path: Steps) -> _Edit | None:
            value = value_at(self.overlay.own, path)
            if value is ABSENT or (isinstance(value, dict) and value):
                return None
            tests = [self._omits_the_same, self._asks_the_same]
            change, objects = partial(without, steps=path), self._of_group[rounds.group_of(path)]
            return _Edit(_in_spec(change), objects, tests, self._dropping("spec"))

        proposals = (
            rounds.of_fields({path: None}, partial(edit, path))
            for path in reversed(list(paths(self.overlay.own)))
            if (block := _in_block(path)) and block[0] in _SPARE and path[-1] != "version"
        )
        rounds.try_each(self, proposals)

    def _shared_driver_fields(self) -> Iterator[tuple[str, list[Steps], Steps]]:
        holders: dict[str, list[Steps]] = {}
        for name, group in self.overlay.rendering.spec.groups.items():
            if group.gpu and group.gpu.mode.has_driver:
                operator = vendor_of(group.gpu).names.operator.key
                holders.setdefault(operator, []).append(("nodeGroups", name, "gpu", "driver"))
        for operator, places in holders.items():
            first, *others = (value_at(self.overlay.own, place) for place in places)
            for path, value in leaves(first) if isinstance(first, dict) else ():
                if all(
                    value_at(o, path) is not ABSENT and exactly(value_at(o, path)) == exactly(value)
                    for o in others
                ):
                    yield operator, places, path

    def lift_drivers(self) -> None:
        """What all groups say of their driver goes under its operator, for the next group too."""
        for operator, places, path in self._shared_driver_fields():
            fields = [(*place, *path) for place in places]
            change = partial(_lifted, fields, ("operators", operator, "driver", *path))
            note = self._saying(("driver", *path))
            self.take([_Edit(_in_spec(change), (), [self._asks_the_same], note)])

    def drop_sample(self) -> None:
        path = ("operators", "nfd", "workerConfig")
        if isinstance(config := value_at(self.overlay.own, path), str):
            shorter = replace(
                self.overlay, own=with_value(self.overlay.own, path, without_sample(config))
            )
            if lines := config.count("\n") - without_sample(config).count("\n"):
                # The text is another, and the worker reads the same from it.
                self.overlay, self.dropped["sample"] = shorter, lines


def _set_by(patch: Patch) -> list[object]:
    return list(leaves(patch.body)) if patch.is_merge else patch.document


def shortened(overlay: Overlay, crds: Crds, *, is_imported: bool = False) -> tuple[Overlay, Said]:
    search, before = _Search(overlay, crds), None
    is_imported = is_imported or overlay.rendering.spec.adopted
    while search.overlay is not before:
        before = search.overlay
        search.say_words()
        search.drop_from_patches()
        search.drop_unsets()
        search.drop_empty_fields()
        # In a spec that people wrote, a restated default is a choice.
        if is_imported:
            search.drop_settings()
            search.lift_drivers()
    if is_imported:
        search.drop_sample()
    return search.overlay, _said(search)


def _said(search: _Search) -> Said:
    said, dropped = Said(), search.dropped
    parts = [
        f"{counted(dropped[key], noun)} {where}"
        for key, noun, where in (
            ("patch", "field", "of patches"),
            ("unset", "path", "under unset"),
            ("spec", "field", "of the spec"),
            ("sample", "line", "of NFD's commented-out sample"),
        )
        if dropped[key]
    ]
    if parts:
        said.done.append("dropped " + ", ".join(parts))
    if search.words:
        said.done.append(f"the spec now says {some(list(search.words), _NAMED)}")
    said.left += [
        f"{key} restates defaults of its CRD, which stay: the plan does not know those fields"
        for key in search.same.unforeseen
    ]
    return said
