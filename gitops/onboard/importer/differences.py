"""How a rendered object differs from the one that it must become, in the forms that undo that."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import orjson

from gitops.kube.fields import Obj
from gitops.kube.paths import json_pointer, without

Steps = tuple[str, ...]
#: Stands for a field that the wanted object lacks, since null is a value.
_ABSENT: Any = object()


def same(first: Any, second: Any) -> bool:
    """Stricter than `==`, to which true is 1."""
    if first is _ABSENT or second is _ABSENT:
        return first is second
    dump = orjson.dumps
    return dump(first, option=orjson.OPT_SORT_KEYS) == dump(second, option=orjson.OPT_SORT_KEYS)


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
    for key in wanted | rendered:
        old, new = rendered.get(key, _ABSENT), wanted.get(key, _ABSENT)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from (((key, *steps), a, b) for steps, a, b in changes(old, new))
        elif not same(old, new):
            yield (key,), old, new


def overridden(rendered: Obj, wanted: Obj) -> list[Steps]:
    """The fields that the spec gives and a patch then replaces."""
    return [steps for steps, old, _ in changes(rendered, wanted) if old is not _ABSENT]


def _holds_directive(value: Any) -> bool:
    """To a merge, null deletes, and a key such as `$patch` is an order."""
    if isinstance(value, dict):
        return any(key.startswith("$") or _holds_directive(v) for key, v in value.items())
    return value is None or (isinstance(value, list) and any(map(_holds_directive, value)))


def merge_patch(rendered: Obj, wanted: Obj) -> Obj | None:
    """None where a merge cannot say it."""
    identity = {k: v for k, v in rendered["metadata"].items() if k in ("name", "namespace")}
    patch = {"apiVersion": rendered["apiVersion"], "kind": rendered["kind"], "metadata": identity}
    for (*parents, leaf), _, new in changes(rendered, wanted):
        if _holds_directive(new):
            return None
        holder = reduce(lambda inner, step: inner.setdefault(step, {}), parents, patch)
        holder[leaf] = None if new is _ABSENT else new
    return patch


def json_patch(rendered: Obj, wanted: Obj) -> list[Obj]:
    operations: list[Obj] = []
    for steps, old, new in changes(rendered, wanted):
        path = json_pointer(steps)
        if new is _ABSENT:
            operations.append({"op": "remove", "path": path})
        else:
            verb = "add" if old is _ABSENT else "replace"
            operations.append({"op": verb, "path": path, "value": new})
    return operations
