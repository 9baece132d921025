"""Makes a guessed spec acceptable, by dropping what is refused, and short."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import Any

from pydantic import ValidationError

from gitops.errors import BadInputError
from gitops.kube.fields import Obj, dig, mapping
from gitops.kube.paths import without
from gitops.kube.yaml.editing import with_value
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
_SECTIONS = (("nodeGroups",), ("networks",), ("objects",))
_GROUP_MAPS = (("rdma", "sriov"), ("rdma", "shared"), ("rdma", "hostDevice"), ("hostDevices",))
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
        holding = {place[:depth] for place in places for depth in range(len(place))}
        data = reduce(without, places - holding, data)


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


def _large_maps(data: Obj) -> Iterator[Steps]:
    """The maps with many named entries: the sections, and those of each group."""
    groups = (("nodeGroups", name) for name in mapping(data, "nodeGroups"))
    inner = ((*group, *steps) for group in groups for steps in _GROUP_MAPS)
    return (place for place in (*_SECTIONS, *inner) if len(mapping(data, *place)) > _FEW)


def _only(data: Obj, place: Steps, name: str) -> Obj:
    """The spec with one entry of a map. Of a group's map, with that group alone."""
    only: Obj = with_value(data, place, {name: mapping(data, *place)[name]})
    return _only(only, place[:1], place[1]) if place[1:] else only


def _with_its_groups(data: Obj, network: Obj, offering: Mapping[str, list[Steps]]) -> Iterator[Obj]:
    """A network needs a group that offers its resource, and no group needs a network."""
    for place in offering.get(str(network.get("resource")), ())[:1]:
        yield _only(data, place, network["resource"])
    if "resource" not in network:
        yield data | {"nodeGroups": dict(islice(mapping(data, "nodeGroups").items(), 1))}
    yield data


def _small_specs(data: Obj, place: Steps) -> Iterator[tuple[str, Iterator[Obj]]]:
    """For each entry of a map, specs that hold it and little else. The smallest is first."""
    rest: Obj = data | {"networks": {}, "objects": {}}
    rests = [reduce(without, _bulky(rest), rest), rest]
    offering: dict[str, list[Steps]] = defaultdict(list)
    for group in mapping(data, "nodeGroups"):
        for steps in (("nodeGroups", group, *steps) for steps in _GROUP_MAPS):
            for resource in mapping(data, *steps):
                offering[resource].append(steps)

    def specs(name: str, entry: Obj) -> Iterator[Obj]:
        for each in rests:
            if place == ("networks",):
                groups = _with_its_groups(each, entry, offering)
                yield from (spec | {"networks": {name: entry}} for spec in groups)
            else:
                yield _only(each, place, name)

    return ((name, specs(name, entry)) for name, entry in mapping(data, *place).items())


def _bulky(data: Obj) -> Iterator[Steps]:
    """What operators pass through, where there is much of it."""
    for operator, settings in mapping(data, "operators").items():
        for field in ("rules", "configMaps"):
            if len(mapping(settings, field)) > _FEW:
                yield "operators", operator, field


def _needed_alone(data: Obj, place: Steps) -> Iterator[Steps]:
    """The fields that an entry needs even in a spec of its own, which is quick to render."""
    nested = set(_large_maps(data)) - {place}
    for name, specs in _small_specs(data, place):
        fields = ((*place, name, *steps) for steps in _fields(mapping(data, *place, name)))
        own = [steps for steps in fields if not _large_map_of(steps, nested, len(place))]
        rendered = ((spec, _rendered(spec, [])) for spec in specs)
        for alone, rendering in islice(((s, r) for s, r in rendered if r), 1):
            for steps in own:
                is_leaf = _is_leaf(alone, steps)
                if is_leaf and not _gives(without(alone, steps), [], rendering.objects):
                    yield steps


def _large_map_of(steps: Steps, large: Container[Steps], below: int) -> Steps:
    """The map that holds a field, if it is among these and lies deeper than `below`."""
    return next((steps[:n] for n in range(below + 1, len(steps)) if steps[:n] in large), ())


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
    return {
        steps
        for place in _large_maps(data)
        for steps in (
            _needed_names(data, overlay) if place == ("objects",) else _needed_alone(data, place)
        )
    }


def shortened(data: Obj, overlay: list[Obj]) -> Obj:
    """The spec without the fields that change nothing in what is rendered."""
    objects = render(Cluster.model_validate(data), overlay).objects
    needed = _plainly_needed(data, overlay)
    # Groups that share a driver must say the same of it, so a field first goes from all at once.
    alike: dict[Steps, list[Steps]] = {}
    large = set(_large_maps(data))
    for steps in _fields(data):
        is_shared = steps[0] in ("nodeGroups", "networks") or (steps[:1] in large and steps[1:])
        inner = _large_map_of(steps, large, 1)
        if ("nodeGroups",) in large and steps[0] == "nodeGroups" and not inner:
            inner = _large_map_of(steps, [(*steps[:2], *place) for place in _GROUP_MAPS], 1)
        unnamed = (*inner, "", *steps[len(inner) + 1 :]) if inner else steps
        alike.setdefault((steps[0], *unnamed[2:]) if is_shared else ("", *steps), []).append(steps)
    for together in sorted(alike.values(), key=lambda paths: -len(paths[0])):
        spare = [steps for steps in together if steps not in needed]
        for paths in (spare, *([steps] for steps in spare if len(spare) > 1)):
            if leaves := [steps for steps in paths if _is_leaf(data, steps)]:
                shorter = reduce(without, leaves, data)
                if _gives(shorter, overlay, objects):
                    data = shorter
    return data
