"""Makes a guessed spec acceptable, by dropping what is refused, and short."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from pydantic import ValidationError

from gitops.errors import BadInputError
from gitops.kube.fields import Obj, dig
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


def shortened(data: Obj, overlay: list[Obj]) -> Obj:
    """The spec without the fields that change nothing in what is rendered."""
    objects = render(Cluster.model_validate(data), overlay).objects
    # Groups that share a driver must say the same of it, so a field first goes from all at once.
    alike: dict[Steps, list[Steps]] = {}
    for steps in _fields(data):
        alike.setdefault(steps[2:] if steps[0] == "nodeGroups" else ("", *steps), []).append(steps)
    for together in sorted(alike.values(), key=lambda paths: -len(paths[0])):
        for paths in (together, *([steps] for steps in together if len(together) > 1)):
            if leaves := [steps for steps in paths if _is_leaf(data, steps)]:
                shorter = reduce(without, leaves, data)
                with suppress(ValidationError, SpecError):
                    if render(Cluster.model_validate(shorter), overlay).objects == objects:
                        data = shorter
    return data
