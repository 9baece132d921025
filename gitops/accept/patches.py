"""Kustomize patches that set one field, and edits of the JSON patches that set it already."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from gitops.accept.carrying import carried, changed_children, differs, paired, with_field
from gitops.accept.goal import Steps
from gitops.drift.changes import are_mappings, list_key
from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT, json_pointer, pointer_steps, value_at

_Place = tuple[str | int, ...]


def is_operations(document: Any) -> bool:
    is_list = isinstance(document, list) and are_mappings(document)
    return is_list and all("op" in entry and "path" in entry for entry in document)


def is_idle(patch: Any) -> bool:
    """Whether a patch says no more than which object it is for."""
    if isinstance(patch, list):
        return all(operation["op"] == "test" for operation in patch)
    named = value_at(patch, ("metadata",))
    has_more = isinstance(named, dict) and named.keys() - {"name", "namespace"}
    return not (has_more or patch.keys() - {"apiVersion", "kind", "metadata"})


def without_emptied(old: Any, new: Any) -> Any:
    """A patch without the mappings that an edit has left empty."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    kept = {key: without_emptied(old.get(key), child) for key, child in new.items()}
    return {key: child for key, child in kept.items() if child != {} or not old.get(key)}


def without_field(patch: Obj, steps: Steps) -> Any:
    """A merge patch that neither sets this field, nor deletes what holds it."""
    starts = (steps[:depth] for depth in range(1, len(steps)))
    place = next((start for start in starts if value_at(patch, start) is None), steps)
    return without_emptied(patch, with_field(patch, place, ABSENT))


def merging(patch: Obj, steps: Steps, wanted: Obj) -> Obj:
    """A merge patch that also sets this field, or removes it."""
    value = value_at(wanted, steps)
    merged: Obj = with_field(patch, steps, None if value is ABSENT else value)
    return merged


def changes_entries(steps: Steps, built: Obj, wanted: Obj) -> bool:
    """Whether the field is a list of mappings, which a merge would have to repeat whole."""
    return _are_entries(value_at(built, steps), value_at(wanted, steps))


def _are_entries(old: Any, new: Any) -> bool:
    are_lists = isinstance(old, list) and isinstance(new, list)
    return are_lists and bool(old) and are_mappings([*old, *new])


def operations(old: Any, new: Any, place: _Place = ()) -> Iterator[Obj]:
    """The JSON patch from one value to another."""
    path = json_pointer(place)
    if new is ABSENT:
        yield {"op": "remove", "path": path}
    elif isinstance(old, dict) and isinstance(new, dict):
        for key, before, after in changed_children(old, new):
            yield from operations(before, after, (*place, key))
    elif _are_entries(old, new) and _keeps_order(pairs := paired(old, new)):
        yield from _list_operations(old, new, pairs, place)
    elif isinstance(old, list) and isinstance(new, list) and old and not are_mappings(old):
        yield from _item_operations(old, new, place)
    else:
        yield {"op": "add" if old is ABSENT else "replace", "path": path, "value": new}


def _item_operations(old: list[Any], new: list[Any], place: _Place) -> Iterator[Obj]:
    """From the end, so that each index still holds when its turn comes."""
    matcher = SequenceMatcher(None, [*map(repr, old)], [*map(repr, new)], autojunk=False)
    for verb, start, end, first, last in reversed(matcher.get_opcodes()):
        if verb == "equal":
            continue
        for index in reversed(range(start, end)):
            yield {"op": "test", "path": json_pointer((*place, index)), "value": old[index]}
            yield {"op": "remove", "path": json_pointer((*place, index))}
        for index, item in enumerate(new[first:last], start):
            path = json_pointer((*place, "-" if end == len(old) else index))
            yield {"op": "add", "path": path, "value": item}


def _keeps_order(pairs: dict[int, int]) -> bool:
    order = [pairs[index] for index in sorted(pairs)]
    return order == sorted(order)


def _list_operations(
    old: list[Obj], new: list[Obj], pairs: dict[int, int], place: _Place
) -> Iterator[Obj]:
    key = list_key(old, new)
    for position, entry in reversed(list(enumerate(old))):
        after = new[pairs[position]] if position in pairs else ABSENT
        if differs(entry, after):
            # Should the list below shift, the build fails and no other entry is changed.
            guard, value = ((key,), entry[key]) if key else ((), entry)
            yield {"op": "test", "path": json_pointer((*place, position, *guard)), "value": value}
            yield from operations(entry, after, (*place, position))
    last_kept = max(pairs.values(), default=-1)
    for index in sorted(set(range(len(new))) - set(pairs.values())):
        path = json_pointer((*place, "-" if index > last_kept else index))
        yield {"op": "add", "path": path, "value": new[index]}


def carried_operations(patch: list[Obj], old: Obj, new: Obj) -> list[Obj]:
    """A JSON patch whose operations give the new value wherever they gave the old one."""
    result: list[Obj] = []
    for operation in patch:
        before, after = _values_of(operation, old, new)
        if operation["op"] not in ("add", "replace", "remove") or not differs(before, after):
            result.append(operation)
        elif operation["op"] != "remove" and after is not ABSENT:
            value = carried(operation.get("value"), before, after)
            result.append(operation | {"value": value})
        elif operation["op"] == "replace":
            result.append({"op": "remove", "path": operation["path"]})
    return result


def _values_of(operation: Obj, old: Any, new: Any) -> tuple[Any, Any]:
    """What an operation's place holds in both objects."""
    steps = pointer_steps(str(operation["path"]))
    for depth, step in enumerate(steps, 1):
        if not isinstance(old, list):
            old, new = value_at(old, (step,)), value_at(new, (step,))
            continue
        position = int(step) if step.isdecimal() else len(old)
        if depth == len(steps) and operation.get("value") in old:
            position = old.index(operation["value"])
        elif depth == len(steps) or position >= len(old):
            return ABSENT, ABSENT
        new = _counterpart(old, new if isinstance(new, list) else [], position)
        old = old[position]
    return old, new


def _counterpart(old: list[Any], new: list[Any], position: int) -> Any:
    if not are_mappings([*old, *new]):
        return old[position] if old[position] in new else ABSENT
    index = paired(old, new).get(position)
    return ABSENT if index is None else new[index]
