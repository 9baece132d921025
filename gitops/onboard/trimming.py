"""Makes a guessed spec acceptable, by dropping what is refused, and short."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from pydantic import ValidationError

from gitops.errors import BadInputError
from gitops.kube.fields import Obj, dig, mapping
from gitops.kube.paths import without
from gitops.render import render
from gitops.render.rendering import Rendering
from gitops.spec.findings import SpecError
from gitops.spec.models.cluster import Cluster

#: Stated even where a default would do, since a reader looks for them.
_KEPT = ("version", "channel", "defaults", "adopted", "nodeLabels", "selector", "id", "install")
#: Passed through or worked out exactly, so that nothing in them is spare.
_WHOLE = (
    "machineConfigs",
    "rules",
    "configMaps",
    "config",
    "labels",
    "annotations",
    "unset",
    "empty",
    "omit",
)
_SECTIONS = ("nodeGroups", "networks", "objects")
#: Up to this many entries in a section, each field is tried in the whole spec.
_FEW = 12
Steps = tuple[str, ...]


def _holder(data: Obj, path: Sequence[Any]) -> Steps:
    """The longest start of the path that goes through mappings alone."""
    steps: list[str] = []
    value: Any = data
    for step in path:
        if not isinstance(value, dict) or step not in value:
            break
        steps.append(step)
        value = value[step]
    return tuple(steps)


def accepted(data: Obj, overlay: list[Obj]) -> tuple[Obj, Rendering]:
    """The spec less whatever is refused, and its rendering. The overlay makes up for the rest."""
    while True:
        try:
            return data, render(Cluster.model_validate(data), overlay)
        except ValidationError as error:
            refused = [(details["loc"], details["msg"]) for details in error.errors()]
        except SpecError as error:
            refused = [(finding.path, finding.message) for finding in error.findings]
        places = {_holder(data, path) for path, _ in refused} - {()}
        if not places:
            raise BadInputError(f"no spec fits these manifests: {refused[0][1]}")
        # A mistake in a block may follow from one in its fields, which therefore go first.
        for place in places:
            if not any(other != place and other[: len(place)] == place for other in places):
                data = without(data, place)


def _fields(value: Obj) -> Iterator[Steps]:
    for key, child in value.items():
        if key not in _KEPT + _WHOLE:
            if isinstance(child, dict):
                yield from ((key, *steps) for steps in _fields(child))
            yield (key,)


def _is_leaf(data: Obj, steps: Steps) -> bool:
    value = dig(data, *steps)
    return value is not None and not (isinstance(value, dict) and value)


def _rendered(data: Obj, overlay: list[Obj]) -> Rendering | None:
    try:
        return render(Cluster.model_validate(data), overlay)
    except (ValidationError, SpecError):
        return None


def _gives(data: Obj, overlay: list[Obj], objects: list[Obj]) -> bool:
    rendering = _rendered(data, overlay)
    return rendering is not None and rendering.objects == objects


def _needed_alone(data: Obj, section: str) -> Iterator[Steps]:
    """The fields that an entry needs even in a spec of its own, which is quick to render."""
    # A network needs the groups, and no group needs a network.
    rest: Obj = data | {"networks": {}, "objects": {}}
    for name, entry in data[section].items():
        alone = rest | {section: {name: entry}}
        if rendering := _rendered(alone, []):
            for steps in ((section, name, *steps) for steps in _fields(entry)):
                is_leaf = _is_leaf(alone, steps)
                if is_leaf and not _gives(without(alone, steps), [], rendering.objects):
                    yield steps


def _needed_names(data: Obj, overlay: list[Obj]) -> Iterator[Steps]:
    """What `objects:` says of an object's identity, where it would otherwise have another."""
    plain = _rendered(data | {"objects": {}}, overlay)
    for key, entry in data["objects"].items():
        if plain and key in plain.manifests:
            obj = plain.manifests[key].obj
            usual = {field: dig(obj, "metadata", field) for field in ("name", "namespace")}
            yield from (("objects", key, f) for f in usual if entry.get(f, usual[f]) != usual[f])


def _plainly_needed(data: Obj, overlay: list[Obj]) -> set[Steps]:
    """In a large spec, one whole rendering for each of these would cost the square of its size."""
    large = [section for section in _SECTIONS if len(mapping(data, section)) > _FEW]
    return {
        steps
        for section in large
        for steps in (
            _needed_names(data, overlay) if section == "objects" else _needed_alone(data, section)
        )
    }


def shortened(data: Obj, overlay: list[Obj]) -> Obj:
    """The spec without the fields that change nothing in what is rendered."""
    objects = render(Cluster.model_validate(data), overlay).objects
    needed = _plainly_needed(data, overlay)
    # Groups that share a driver must say the same of it, so a field first goes from all at once.
    alike: dict[Steps, list[Steps]] = {}
    for steps in _fields(data):
        is_shared = steps[0] in ("nodeGroups", "networks")
        alike.setdefault((steps[0], *steps[2:]) if is_shared else ("", *steps), []).append(steps)
    for together in sorted(alike.values(), key=lambda paths: -len(paths[0])):
        spare = [steps for steps in together if steps not in needed]
        for paths in (spare, *([steps] for steps in spare if len(spare) > 1)):
            if leaves := [steps for steps in paths if _is_leaf(data, steps)]:
                shorter = reduce(without, leaves, data)
                if _gives(shorter, overlay, objects):
                    data = shorter
    return data
