"""How a rendered object differs from the one that it must become, in the forms that undo that."""

from collections.abc import Iterator
from functools import reduce
from itertools import takewhile
from typing import Any

import orjson
from deepdiff import DeepDiff

from gitops.kube.fields import Obj, dig
from gitops.kube.paths import ABSENT, is_empty, json_pointer, without
from gitops.onboard.trimming import Steps

_SORTED = orjson.OPT_SORT_KEYS


def _as_json(value: Any) -> Any:
    """The value with the types that a cluster would see: an enum is text, and a tuple a list."""
    return orjson.loads(orjson.dumps(value))


def _differing_fields(first: Any, second: Any) -> set[Steps]:
    """The paths at which two values are not exactly alike. A path ends where a list begins."""
    if orjson.dumps(first, option=_SORTED) == orjson.dumps(second, option=_SORTED):
        return set()
    found = DeepDiff(
        _as_json(first),
        _as_json(second),
        view="tree",
        zip_ordered_iterables=True,
        # The defaults skip keys that start with `__`, and report unlike mappings as one change.
        ignore_private_variables=False,
        threshold_to_diff_deeper=0,
    )
    paths = (level.path(output_format="list") for levels in found.values() for level in levels)
    return {tuple(takewhile(lambda step: isinstance(step, str), path)) for path in paths}


def same(first: Any, second: Any) -> bool:
    """Whether two values are exactly alike. `==` is a quick first test, but to it true is 1."""
    return bool(_as_json(first) == _as_json(second)) and not _differing_fields(first, second)


def surplus(rendered: Any, wanted: Any) -> list[Steps]:
    """The fields to unset. Within a list they count only if that makes the whole list right."""
    if isinstance(rendered, dict) and isinstance(wanted, dict):
        return [
            (key, *rest)
            for key, child in rendered.items()
            for rest in (surplus(child, wanted[key]) if key in wanted else [()])
        ]
    if isinstance(rendered, list) and isinstance(wanted, list):
        pairs = zip(rendered, wanted, strict=False)
        found = list(dict.fromkeys(steps for pair in pairs for steps in surplus(*pair)))
        return found if same(reduce(without, found, rendered), wanted) else []
    return []


def changes(rendered: Obj, wanted: Obj) -> Iterator[tuple[Steps, Any, Any]]:
    """Each path with both its values. A list changes whole, as Kustomize merges none in a CRD."""

    def written_order(steps: Steps) -> list[int]:
        above = (steps[:depth] for depth in range(len(steps)))
        keys = (list(dig(wanted, *path) | dig(rendered, *path)) for path in above)
        return [siblings.index(step) for siblings, step in zip(keys, steps, strict=True)]

    for steps in sorted(_differing_fields(rendered, wanted), key=written_order):
        old, new = (dig(side, *steps[:-1]).get(steps[-1], ABSENT) for side in (rendered, wanted))
        yield steps, old, new


def overridden(rendered: Obj, wanted: Obj) -> list[Steps]:
    """The fields that the spec gives and a patch then replaces."""
    return [steps for steps, old, _ in changes(rendered, wanted) if old is not ABSENT]


def _leaves(steps: Steps, value: Any) -> Iterator[tuple[Steps, Any]]:
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from _leaves((*steps, key), child)
    else:
        yield steps, value


def only_empty_additions(rendered: Obj, wanted: Obj) -> dict[Steps, Any]:
    """The empty fields that the wanted object adds. Nothing if it differs in more than those."""
    found = list(changes(rendered, wanted))
    added = dict(leaf for steps, _, new in found for leaf in _leaves(steps, new))
    is_all = all(old is ABSENT for _, old, _ in found) and all(map(is_empty, added.values()))
    return added if is_all else {}


def _holds_directive(value: Any) -> bool:
    """Whether a merge would act on the value: null deletes, and `$patch` is an order."""
    if isinstance(value, dict):
        return any(key.startswith("$") or _holds_directive(v) for key, v in value.items())
    return value is None or (isinstance(value, list) and any(map(_holds_directive, value)))


def merge_patch(rendered: Obj, wanted: Obj) -> Obj | None:
    """The strategic merge that gives the wanted object. None where no merge can."""
    identity = {k: v for k, v in rendered["metadata"].items() if k in ("name", "namespace")}
    patch = {"apiVersion": rendered["apiVersion"], "kind": rendered["kind"], "metadata": identity}
    for (*parents, leaf), _, new in changes(rendered, wanted):
        if _holds_directive(new):
            return None
        holder = reduce(lambda inner, step: inner.setdefault(step, {}), parents, patch)
        holder[leaf] = None if new is ABSENT else new
    return patch


def json_patch(rendered: Obj, wanted: Obj) -> list[Obj]:
    operations: list[Obj] = []
    for steps, old, new in changes(rendered, wanted):
        path = json_pointer(steps)
        if new is ABSENT:
            operations.append({"op": "remove", "path": path})
        else:
            verb = "add" if old is ABSENT else "replace"
            operations.append({"op": verb, "path": path, "value": new})
    return operations
