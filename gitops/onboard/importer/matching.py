"""Pairs what a guess renders with the given objects, and closes what gaps a spec can close."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce

from pydantic import ValidationError

from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping
from gitops.kube.objects import Key, key_of, name_of, namespace_of
from gitops.kube.paths import path_of, steps_of
from gitops.kube.yaml.editing import with_value
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard import rounds
from gitops.onboard.common_fields import Word
from gitops.onboard.draft import Draft
from gitops.onboard.importer.differences import json_patch, only_empty_additions, same, surplus
from gitops.onboard.importer.marking import ADDED, has_own_order, marked_like, with_marks
from gitops.onboard.trimming import accepted
from gitops.onboard.words import words_for
from gitops.render import render
from gitops.render.parts import given
from gitops.render.rendering import Manifest, Rendering
from gitops.spec import installation, usage
from gitops.spec.findings import SpecError
from gitops.spec.models.cluster import Cluster

# Their default name is not the one in their key.
_NAMED_OTHERWISE = (kinds.SUBSCRIPTION, kinds.OPERATOR_GROUP)
#: What a new group or driver changes. The spec's other words for a site's fields are `tidy`'s.
_OFTEN_EDITED = ("tolerations", "version", "migStrategy", "migConfig", "migDefault", "pluginConfig")


@dataclass(frozen=True)
class Pair:
    manifest: Manifest
    #: The given object, with our marks.
    wanted: Obj

    @cached_property
    def needs_patch(self) -> bool:
        return not same(self.manifest.obj, self.wanted)


@dataclass(frozen=True)
class Match:
    """A spec, and how far what it renders is from the given objects."""

    spec: Obj
    pairs: list[Pair]
    #: The given objects that the spec does not render.
    carried: list[Obj]

    @cached_property
    def remainder(self) -> int:
        """How much stands outside the spec, in characters."""
        patches = [json_patch(p.manifest.obj, p.wanted) for p in self.pairs if p.needs_patch]
        return len(write_yaml(*patches, *self.carried))


def _identity(obj: Obj) -> Obj:
    return {"apiVersion": obj["apiVersion"], "name": name_of(obj), "namespace": namespace_of(obj)}


def _body(obj: Obj) -> Obj:
    return {key: value for key, value in obj.items() if key != "metadata"}


def _renames(draft: Draft) -> dict[str, Obj]:
    """The `objects:` entries that keep names. They come first, since references follow a name."""
    named = Counter((obj["kind"], name_of(obj)) for obj in draft.given.objects)
    renames = {}
    for key, obj in draft.claims.items():
        if named[obj["kind"], name_of(obj)] > 1:
            renames[key] = _identity(obj)
        elif name_of(obj) != key.partition("/")[2] or key_of(obj).is_a(*_NAMED_OTHERWISE):
            renames[key] = {"name": name_of(obj)}
    return renames


def _paired(draft: Draft, rendering: Rendering) -> dict[str, Obj]:
    """The given object for each rendered one: by claim, by identity, or else by content."""
    free: dict[Key, Obj] = dict(draft.given.by_key)
    pairs: dict[str, Obj] = {}

    def by_claim(manifest: Manifest) -> Obj | None:
        claimed = draft.claims.get(manifest.key)
        return claimed if claimed and name_of(claimed) == name_of(manifest.obj) else None

    def by_identity(manifest: Manifest) -> Obj | None:
        return free.get(key_of(manifest.obj))

    def by_content(manifest: Manifest) -> Obj | None:
        body = _body(manifest.obj)
        has_content = body.keys() > {"apiVersion", "kind"}
        return next((o for o in free.values() if has_content and same(_body(o), body)), None)

    for find in (by_claim, by_identity, by_content):
        for key, manifest in rendering.manifests.items():
            if key not in pairs and (obj := find(manifest)) and key_of(obj) in free:
                pairs[key] = free.pop(key_of(obj))
    return pairs


def _change(rendered: Obj, wanted: Obj) -> Obj:
    """The entry of `objects:` that brings a rendered object nearer to the wanted one."""
    ours = _identity(rendered)
    change = {field: value for field, value in _identity(wanted).items() if value != ours[field]}
    for field in ("labels", "annotations"):
        have, want = (mapping(obj, "metadata", field) for obj in (rendered, wanted))
        change |= given(**{field: {k: v for k, v in want.items() if have.get(k) != v}})
    spare = (s for s in surplus(rendered, wanted) if s != ("metadata", "namespace"))
    return change | given(unset=[path_of(s) for s in spare if tuple(steps_of(path_of(s))) == s])


class _Wording:
    """Says in the spec what a patch or an `unset` would otherwise hold against the next edit."""

    def __init__(self, draft: Draft, data: Obj, rendering: Rendering) -> None:
        self.data, self.rendering, self._given = data, rendering, draft.given.objects
        self._paired = _paired(draft, rendering)
        self._places = {key_of(rendering.manifests[key].obj): key for key in self._paired}
        self._of_group = rounds.objects_by_group(rendering)
        self._known: dict[tuple[str, str], int] = {}

    def say(self) -> tuple[Obj, Rendering]:
        objects = {place: self._paired[key] for place, key in self._places.items()}
        words = words_for(self.rendering, objects)
        edited = (word for word in words if any(path[-1] in _OFTEN_EDITED for path in word))
        rounds.try_each(self, (rounds.of_fields(word, word.copy) for word in edited))
        return self.data, self.rendering

    def _worded(self, words: Sequence[Word]) -> tuple[Obj, Rendering] | None:
        fields = (field for word in words for field in word.items())
        data = reduce(lambda spec, field: with_value(spec, *field), fields, self.data)
        with suppress(ValidationError, SpecError):
            rendering = render(Cluster.model_validate(data), self._given)
            if rendering.manifests.keys() == self.rendering.manifests.keys():
                return data, rendering
        return None

    def _gap(self, rendering: Rendering, key: str) -> int:
        body, wanted = _body(rendering.manifests[key].obj), _body(self._paired[key])
        if body == wanted:
            return 0
        if (seen := (key, repr(body))) not in self._known:
            self._known[seen] = len(json_patch(body, wanted))
        return self._known[seen]

    def _is_nearer(self, candidate: Rendering, keys: Iterable[str]) -> bool:
        return sum(self._gap(candidate, key) - self._gap(self.rendering, key) for key in keys) < 0

    def take(self, words: Sequence[Word]) -> bool:
        if (worded := self._worded(words)) and self._is_nearer(worded[1], self._paired):
            self.data, self.rendering = worded
            return True
        return False

    def promising(self, words: Sequence[Word]) -> list[Word]:
        def own(word: Word) -> Iterable[str]:
            places = self._of_group[rounds.group_of(next(iter(word)))]
            return filter(None, map(self._places.get, places))

        worded = self._worded(words)
        return [word for word in words if not worded or self._is_nearer(worded[1], own(word))]


def _with_changes(data: Obj, changes: dict[str, Obj]) -> Obj:
    return data | {"objects": given(**dict(sorted(changes.items())))}


def match_objects(draft: Draft) -> Match:
    """Renders the draft, and adds the `objects:` entries that bring it nearest to the input."""
    objects = draft.given.objects
    data, rendering = accepted(draft.data | {"objects": _renames(draft)}, objects)
    asked = set(data["operators"])
    # An operator that the groups imply and the input lacks is somebody else's to install.
    while implied := [
        operator.key
        for operator in usage.used_operators(rendering.spec)
        if installation.is_installed(rendering.spec, operator) and operator.key not in asked
    ]:
        asked.update(implied)
        elsewhere = {key: {"install": False} for key in implied}
        data, rendering = accepted(data | {"operators": data["operators"] | elsewhere}, objects)
    if rendering.spec.adopted:
        with suppress(MalformedError):
            data, rendering = _Wording(draft, data, rendering).say()
    keeps_order = has_own_order(objects)
    wanted = {
        key: marked_like(obj, rendering.manifests[key].obj, keeps_order)
        for key, obj in _paired(draft, rendering).items()
    }
    changes = dict(data.get("objects", {}))
    for key, manifest in rendering.manifests.items():
        if key in wanted:
            changes[key] = changes.get(key, {}) | _change(manifest.obj, wanted[key])
        elif key_of(manifest.obj) not in ADDED:
            changes[key] = {"omit": True}
    data, rendering = accepted(_with_changes(data, changes), objects)
    # A patch that adds only `spec: {}` or the like would read as an empty one.
    empty = {
        key: {"empty": {path_of(steps): value for steps, value in fields.items()}}
        for key in wanted.keys() & rendering.manifests.keys()
        if (fields := only_empty_additions(rendering.manifests[key].obj, wanted[key]))
    }
    if empty:
        changes = mapping(data, "objects")
        changes = changes | {key: changes.get(key, {}) | entry for key, entry in empty.items()}
        data, rendering = accepted(_with_changes(data, changes), objects)

    pairs = [Pair(m, wanted[key]) for key, m in rendering.manifests.items() if key in wanted]
    converted = {key_of(pair.wanted) for pair in pairs}
    left = (obj for key, obj in draft.given.by_key.items() if key not in converted)
    return Match(data, pairs, [obj if keeps_order else with_marks(obj) for obj in left])
