"""The first step: drops what only restates a default, and says in the spec what it has words for.

It tries one small edit after another, and keeps each that leaves every object meaning the same.
A namespace on a cluster-scoped object stays: a syncer that tracks the object by it would prune.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from gitops.errors import BadInputError
from gitops.kube.fields import MalformedError, Obj, mapping, strings
from gitops.kube.paths import ABSENT, value_at, without
from gitops.kube.quoting import counted, some
from gitops.kube.yaml.editing import with_value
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


class _Search:
    def __init__(self, overlay: Overlay, crds: Crds) -> None:
        self.overlay = overlay
        self.same = Equivalence(overlay.rendering.spec, overlay.objects, crds)
        self.words: dict[str, None] = {}
        self.dropped: Counter[str] = Counter()

    def _keeps(self, candidate: Overlay) -> bool:
        with suppress(BadInputError):
            if self.same.holds_for(candidate.objects):
                self.overlay = candidate
                return True
        return False

    def _keeps_own(self, own: Obj) -> bool:
        return self._keeps(replace(self.overlay, own=own))

    def _gap(self, overlay: Overlay) -> int:
        """How many fields a patch or an `unset` has to mend."""
        pairs = ((obj, overlay.asked.get(key, obj)) for key, obj in self.same.objects.items())
        return sum(distance(*pair) + empties_a_block(*pair) for pair in pairs)

    def say_words(self) -> None:
        for word in words_for(self.overlay.rendering, self.same.objects):
            stated = {path: value_at(self.overlay.data, path) for path in word}
            if not any(stated[path] is ABSENT for path in word if word[path] is not None):
                continue
            own = self.overlay.own
            for path, value in word.items():
                own = pruned(own, path) if value is None else with_value(own, path, value)
            # What the spec says already may only be put in other words.
            is_rewording = any(stated[p] not in (ABSENT, value) for p, value in word.items())
            if self._asks_the_same(own) if is_rewording else self._comes_nearer(own):
                self.words[".".join(_in_block(next(iter(word))))] = None

    def _comes_nearer(self, own: Obj) -> bool:
        with suppress(BadInputError):
            candidate = replace(self.overlay, own=own)
            return self._gap(candidate) < self._gap(self.overlay) and self._keeps(candidate)
        return False

    def drop_unsets(self) -> None:
        for key, change in mapping(self.overlay.own, "objects").items():
            path = ("objects", key, "unset")
            for field in strings(change, "unset"):
                others = [each for each in value_at(self.overlay.own, path) if each != field]
                own = self.overlay.own
                if self._keeps_own(with_value(own, path, others) if others else pruned(own, path)):
                    self.dropped["unset"] += 1

    def drop_empty_fields(self) -> None:
        for key, change in mapping(self.overlay.own, "objects").items():
            for field in mapping(change, "empty"):
                shorter = pruned(self.overlay.own, ("objects", key, "empty", field))
                self.dropped["spec"] += self._keeps_own(shorter)

    def drop_from_patches(self) -> None:
        for index, first in enumerate(self.overlay.patches):
            is_used = any(map(first.reaches, self.same.objects))
            for path in first.fields() if first.file and is_used else ():
                patches = list(self.overlay.patches)
                before = len(_set_by(patches[index]))
                if path in patches[index].fields() and path != ("metadata",):
                    patches[index] = patches[index].without(path)
                    if self._keeps(self.overlay.with_patches(patches)):
                        self.dropped["patch"] += before - len(_set_by(patches[index]))

    def _asks_the_same(self, own: Obj) -> bool:
        """Whether it holds with no patch too, so that no edit goes which a patch now cancels."""
        with suppress(BadInputError):
            asked, now = replace(self.overlay, own=own).asked, self.overlay.asked
            if asked.keys() == now.keys() and not any(distance(asked[k], now[k]) for k in now):
                return self._keeps_own(own)
        return False

    def drop_settings(self) -> None:
        for path in reversed(list(paths(self.overlay.own))):
            block = _in_block(path)
            value = value_at(self.overlay.own, path)
            is_leaf = value is not ABSENT and not (isinstance(value, dict) and value)
            if is_leaf and block and block[0] in _SPARE and path[-1] != "version":
                shorter = replace(self.overlay, own=without(self.overlay.own, path))
                with suppress(BadInputError):
                    # A group whose object is omitted may still share another group's.
                    if shorter.rendering.omitted == self.overlay.rendering.omitted:
                        self.dropped["spec"] += self._asks_the_same(shorter.own)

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
            own, fields = self.overlay.own, [(*place, *path) for place in places]
            own = with_value(
                own, ("operators", operator, "driver", *path), value_at(own, fields[0])
            )
            if self._asks_the_same(reduce(pruned, fields, own)):
                self.words[".".join(("driver", *path))] = None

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
        with suppress(MalformedError):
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
