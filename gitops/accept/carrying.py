"""Carries a change from one value over to another that says the same, or a part of it."""

from collections.abc import Iterator
from typing import Any

from gitops.accept.goal import Steps
from gitops.drift.changes import are_mappings, list_key, pair_entries
from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT, value_at


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def differs(old: Any, new: Any) -> bool:
    return bool(old != new) or isinstance(old, bool) != isinstance(new, bool)


def with_field(obj: Any, steps: Steps, value: Any) -> Any:
    """A copy with a value set, or with ABSENT removed."""
    if not steps:
        return value
    holder = obj if isinstance(obj, dict) else {}
    if value is ABSENT and steps[0] not in holder:
        return obj
    changed = holder | {steps[0]: with_field(holder.get(steps[0]), steps[1:], value)}
    return {key: child for key, child in changed.items() if child is not ABSENT}


def with_field_of(obj: Obj, wanted: Obj, steps: Steps) -> Obj:
    changed: Obj = with_field(obj, steps, value_at(wanted, steps))
    return changed


def paired(old: list[Obj], new: list[Obj]) -> dict[int, int]:
    """The index in `new` of each entry of `old` that has a counterpart."""
    return pair_entries(old, new, list_key(old, new))


def changed_children(old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    """The differing values of two mappings by key, or the differing entries of two lists."""
    if _both(dict, old, new):
        old, new = _filled(old, {}), _filled(new, {})
        found = [(key, old.get(key, ABSENT), new.get(key, ABSENT)) for key in old | new]
    elif _both(list, old, new) and are_mappings([*_filled(old, []), *_filled(new, [])]):
        old, new = _filled(old, []), _filled(new, [])
        pairs = paired(old, new)
        found = [("", e, new[pairs[i]] if i in pairs else ABSENT) for i, e in enumerate(old)]
        found += [("", ABSENT, e) for i, e in enumerate(new) if i not in pairs.values()]
    else:
        found = []
    return (each for each in found if differs(each[1], each[2]))


def _both(kind: type, *values: Any) -> bool:
    present = [value for value in values if value is not ABSENT and value is not None]
    return bool(present) and all(isinstance(value, kind) for value in present)


def _filled(value: Any, empty: Any) -> Any:
    return empty if value is ABSENT or value is None else value


def substituted(own: Any, old: Any, new: Any) -> Any:
    """What a scalar becomes if it is `old`, a part of it, or ends in `=old`. Else itself."""
    if not (is_scalar(own) and is_scalar(old)):
        return own
    ours, before = as_text(own), as_text(old)
    if ours == before:
        return new
    if not is_scalar(new):
        return own
    after = as_text(new)
    if ours.endswith(f"={before}"):
        return ours.removesuffix(before) + after
    head, found, tail = before.rpartition(ours) if ours else ("", "", "")
    fits = after.startswith(head) and after[len(head) :].endswith(tail)
    return after[len(head) : len(after) - len(tail)] if found and fits else own


def carried(own: Any, old: Any, new: Any, *, adds: bool = True, overrides: bool = False) -> Any:
    """`own` with the change from `old` to `new`, as far as it holds what changed.

    With `adds`, a mapping also gains the keys that are new. With `overrides`, it takes every
    changed value, whatever it held.
    """
    if not differs(old, new):
        return own
    if own is ABSENT or own is None:
        return new if overrides or (adds and _filled(old, None) is None) else own
    if isinstance(own, dict) and isinstance(new, dict) and _both(dict, old, new):
        result = dict(own)
        for key, before, after in changed_children(old, new):
            held = own.get(key, ABSENT)
            if held is ABSENT and _both(dict, before) and isinstance(after, dict):
                held = carried({}, before, after, adds=adds, overrides=overrides) or ABSENT
            else:
                held = carried(held, before, after, adds=adds, overrides=overrides)
            result[key] = held
        return {key: value for key, value in result.items() if value is not ABSENT}
    if not differs(own, old) or (new is ABSENT and not is_scalar(own)):
        return new
    if isinstance(own, list) and _both(list, old, new):
        return _carried_list(own, _filled(old, []), _filled(new, []), adds)
    return new if overrides else substituted(own, old, new)


def _carried_list(own: list[Any], old: list[Any], new: list[Any], adds: bool) -> list[Any]:
    if not are_mappings([*own, *old, *new]):
        come = [item for item in new if item not in old]
        # A new item takes the line of one that goes, and so keeps its comment.
        kept = []
        for item in own:
            is_gone = item in old and item not in new
            kept += [item] if not is_gone else [come.pop(0)] if come else []
        return [*kept, *come]
    ours, theirs = paired(own, old), paired(old, new)
    result = []
    for index, entry in enumerate(own):
        if (position := ours.get(index)) is None:
            result.append(entry)
        elif position in theirs:
            result.append(carried(entry, old[position], new[theirs[position]], adds=adds))
    return [*result, *(entry for i, entry in enumerate(new) if i not in theirs.values())]
