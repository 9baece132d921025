"""Paths such as `status.conditions.type` or `metadata.labels[a.b/c]`. They go through lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_STEP = re.compile(r"\[([^\]]+)\]|([^.\[]+)")
_PLAIN = re.compile(r"[\w-]+")
#: Stands for a field that is not there, since null is a value.
ABSENT: Any = object()


def steps_of(path: str) -> list[str]:
    return [quoted or bare for quoted, bare in _STEP.findall(path)]


def path_of(steps: Iterable[object]) -> str:
    """What `steps_of` reads back. A step that is no plain key, such as an entry, is in brackets."""
    parts = (f".{s}" if isinstance(s, str) and _PLAIN.fullmatch(s) else f"[{s}]" for s in steps)
    return "".join(parts).removeprefix(".")


def value_at(value: Any, steps: Iterable[str]) -> Any:
    """The field, or ABSENT. This one goes through mappings alone."""
    for step in steps:
        value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def without(value: Any, steps: Sequence[str]) -> Any:
    """A copy that lacks the field. What it does not change is shared with the original."""
    if isinstance(value, list):
        return [without(item, steps) for item in value]
    if not isinstance(value, dict) or steps[0] not in value:
        return value
    if len(steps) == 1:
        return {key: child for key, child in value.items() if key != steps[0]}
    return value | {steps[0]: without(value[steps[0]], steps[1:])}


def is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def with_default(value: Any, steps: Sequence[str], default: Any) -> Any:
    """A copy that has the field, unless something other than a mapping stands in its way."""
    if not (steps and isinstance(value, dict)):
        return value
    child = value.get(steps[0], {} if steps[1:] else default)
    return value | {steps[0]: with_default(child, steps[1:], default)}


def nested_values(
    value: Any, path: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The value and all that it holds, each with its path."""
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from nested_values(child, (*path, step))


def dotted_path(steps: Iterable[str | int]) -> str:
    """A field's path as messages give it: `a.b[0].c`, with each key as it is typed."""
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).removeprefix(".")


def json_pointer(steps: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def pointer_steps(pointer: str) -> tuple[str, ...]:
    """What `json_pointer` was given, with each index as text."""
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
