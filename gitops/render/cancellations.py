"""What a spec says, and a patch, an `omit` or an `unset` then takes back.

The renderers keep no record of where a value came from. So a statement's effect is found by
rendering again without it, and is then looked for in the built overlay.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gitops.catalog import marks
from gitops.drift.values import is_void
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, dig
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import steps_of, without
from gitops.kube.yaml.editing import with_value
from gitops.render import render
from gitops.render.rendering import Rendering
from gitops.spec.findings import SpecError
from gitops.spec.loading.fields import SpecField, field_at
from gitops.spec.models.cluster import Cluster, object_key
from gitops.spec.origins import origin_of
from gitops.stack.embedded import embedded

Steps = tuple[str, ...]

_EXPECTATIONS = object_key(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME)
#: These decide how all else is rendered, and say nothing of one object.
_FRAME = ("apiVersion", "kind", "name", "extends", "defaults", "adopted", "objects")
#: The reason to leave one of these out is that the cluster has it already.
_SHARED_KINDS = (kinds.NAMESPACE, kinds.OPERATOR_GROUP)
_DEPTH_OF_GPU_FIELD = len(("nodeGroups", "<name>", "gpu", "<field>"))


class _Fact(NamedTuple):
    """One scalar of an object. A list adds no step, so that its order and length do not count."""

    steps: Steps
    #: The names of the entries that it lies in.
    entries: Steps
    value: str


@dataclass(frozen=True)
class Cancellation:
    #: The field of the spec.
    statement: Steps
    #: The object, by its key in the spec and as it is rendered.
    key: str
    object: Key
    #: The field that is not as stated. Empty if the whole object is gone.
    field: Steps
    #: The `omit` or `unset` that does it. Empty if the overlay does.
    cause: tuple[str | int, ...]


@lru_cache(maxsize=256)
def _document_in(text: str) -> Obj:
    if "\n" in text or text.startswith("{"):
        with suppress(MalformedError):
            return embedded({"": text}, "")
    return {}


def _without_layout(text: str) -> str:
    """A file's text less its comments and blank lines, for which `import` writes a patch."""
    lines = text.splitlines()
    kept = (line.rstrip() for line in lines if len(lines) == 1 or not line.startswith("#"))
    return "\n".join(filter(None, kept))


def _facts(value: Any, steps: Steps = (), entries: Steps = ()) -> Iterator[_Fact]:
    value = (isinstance(value, str) and _document_in(value)) or value
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _facts(child, (*steps, str(name)), entries)
    elif isinstance(value, list):
        for entry in value:
            is_named = isinstance(entry, dict) and "name" in entry
            yield from _facts(entry, steps, (*entries, str(entry["name"])) if is_named else entries)
    else:
        yield _Fact(steps, entries, _without_layout(str(value)))


def _facts_by_key(objects: Mapping[str, Obj]) -> dict[str, set[_Fact]]:
    return {key: set(_facts(obj)) for key, obj in objects.items()}


def _missing(asked: set[_Fact], built: set[_Fact]) -> set[_Fact]:
    """A `false` that is gone is not missed where its absence means the same."""
    return {
        fact
        for fact in asked - built
        if not (fact.value == "False" and is_void(fact.steps, False, False))
        or fact._replace(value="True") in built
    }


def _objects(rendering: Rendering) -> dict[str, Obj]:
    return {key: manifest.obj for key, manifest in rendering.manifests.items()}


def _statements(value: Any, steps: Steps = ()) -> Iterator[Steps]:
    if isinstance(value, BaseModel) and value.model_fields_set:
        for name, field in type(value).model_fields.items():
            if name in value.model_fields_set and (steps or field.alias not in _FRAME):
                yield from _statements(getattr(value, name), (*steps, field.alias or name))
    elif isinstance(value, dict) and any(isinstance(each, BaseModel) for each in value.values()):
        for name, entry in value.items():
            yield from _statements(entry, (*steps, name))
    else:
        yield steps


def _other_than(value: Any, choices: list[str]) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if isinstance(value, dict):
        return {key: _other_than(child, []) for key, child in value.items()}
    if isinstance(value, list):
        return [_other_than(entry, []) for entry in value]
    if value in choices:
        return next((choice for choice in choices if choice != value), value)
    return f"{value}x"


def _variants(data: Obj, alike: list[Steps], field: SpecField) -> Iterator[Obj]:
    """The spec without these statements, then with other values: one may be due, or a default."""
    # A block such as `mig` cannot do without its one setting, and so goes with it.
    is_alone = all(len(dig(data, *steps[:-1])) == 1 or field.required for steps in alike)
    is_in_block = alike[0][0] == "nodeGroups" and len(alike[0]) > _DEPTH_OF_GPU_FIELD
    blocks = [steps[:-1] for steps in alike] if is_alone and is_in_block else alike
    yield reduce(without, blocks, data)
    for steps in alike:
        data = with_value(data, steps, _other_than(dig(data, *steps), field.type.split(" | ")))
    yield data


def _effects(
    data: Obj, asked: dict[str, set[_Fact]], alike: list[Steps], field: SpecField
) -> dict[str, set[_Fact]]:
    """What each object has for the sake of these statements."""
    for variant in _variants(data, alike, field):
        with suppress(ValidationError, SpecError):
            other = _facts_by_key(_objects(render(Cluster.model_validate(variant))))
            if found := {key: own for key in asked if (own := asked[key] - other.get(key, set()))}:
                return found
    return {}


def _shows(fact: _Fact, stated: Any) -> bool:
    """Whether a rendered value is a stated one, or holds it, as an image holds its version."""
    values = (each.value for each in _facts(stated) if not isinstance(stated, bool))
    words = {word for value in values for word in (value, *re.split("[=:]", value)) if word}
    return any(re.search(rf"(?<![\w./]){re.escape(word)}(?![\w.])", fact.value) for word in words)


class _Search:
    def __init__(self, spec: Cluster, rendering: Rendering, built: list[Obj]) -> None:
        self.spec, self.rendered = spec, _objects(rendering)
        stated = spec.model_dump(mode="json", exclude_unset=True)
        changes = {
            key: without(without(stated["objects"][key], ["omit"]), ["unset"])
            for key in spec.objects
        }
        self.data = stated | {"objects": changes}
        is_hindered = any(change.omit or change.unset for change in spec.objects.values())
        self.whole = render(Cluster.model_validate(self.data)) if is_hindered else rendering
        self.keys = {key: key_of(obj) for key, obj in _objects(self.whole).items()}
        self.asked = _facts_by_key(_objects(self.whole))
        # An overlay may set the namespace, or bring its own object in place of an omitted one.
        by_name = {key_of(obj)._replace(namespace=""): obj for obj in built}
        by_key = {key_of(obj): obj for obj in built}
        found = {
            k: by_key.get(p) or by_name.get(p._replace(namespace="")) for k, p in self.keys.items()
        }
        self.built = _facts_by_key({key: obj for key, obj in found.items() if obj})
        self.lost = {
            key: gone
            for key, facts in self.asked.items()
            if (gone := _missing(facts, self.built.get(key, set())))
            and (key in self.built or not self.keys[key].is_a(*_SHARED_KINDS))
        }

    def _cause(self, key: str, fact: _Fact) -> tuple[str | int, ...]:
        if key not in self.rendered:
            return "objects", key, "omit"
        for index, path in enumerate(
            self.spec.objects[key].unset if key in self.spec.objects else ()
        ):
            if fact not in _facts(without(self.whole.manifests[key].obj, steps_of(path))):
                return "objects", key, "unset", index
        return ()

    def _is_imported(self, statement: Steps) -> bool:
        """Whether `import` wrote its group, and so omitted what the site never had for it."""
        return statement[0] == "nodeGroups" and statement[1] not in self.spec.described_groups

    def _is_spare(self, key: str, stated: Any) -> bool:
        """Whether taints are listed for NFD's worker that it tolerates anyway."""
        is_worker = self.keys[key].is_a(kinds.NODE_FEATURE_DISCOVERY) and isinstance(stated, list)
        return is_worker and all(str(taint).endswith("NoSchedule") for taint in stated)

    def cancelled(self, alike: list[Steps], field: SpecField) -> Iterator[Cancellation]:
        effects = _effects(self.data, self.asked, alike, field)
        lost = {key: gone for key in effects if (gone := effects[key] & self.lost.get(key, set()))}
        is_all_lost = all(lost.get(key) == effects[key] for key in effects.keys() - {_EXPECTATIONS})
        for key, facts in lost.items():
            is_there, origin = key in self.built, origin_of(self.spec, key)
            is_idle = facts == effects[key] if is_there else is_all_lost
            for statement in [s for s in alike if s[: len(origin)] == origin] or alike:
                stated = dig(self.data, *statement)
                # `cpu` tells what the nodes are, and a site's own MachineConfig may serve them.
                if self._is_spare(key, stated) or (statement[2:] == ("cpu",) and not is_there):
                    continue
                is_seen = is_there or not self._is_imported(statement)
                shown = sorted(fact for fact in facts if is_seen and _shows(fact, stated))
                if shown or is_idle:
                    fact = (shown or sorted(facts))[0]
                    steps = fact.steps if is_there else ()
                    yield Cancellation(
                        statement, key, self.keys[key], steps, self._cause(key, fact)
                    )


def cancellations(spec: Cluster, rendering: Rendering, built: list[Obj]) -> list[Cancellation]:
    """`spec` is as it was written, and `built` what its overlay makes of the rendering."""
    search = _Search(spec, rendering, built)
    # A field goes from all groups at once, so that more groups take no more renderings.
    alike: dict[SpecField, list[Steps]] = {}
    for statement in _statements(spec) if search.lost else ():
        if field := field_at(statement):
            alike.setdefault(field, []).append(statement)
    return [found for field, each in alike.items() for found in search.cancelled(each, field)]
