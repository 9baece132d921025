"""Typed reads of a field by its path.

An absent or null field reads as empty. One of the wrong type raises, and never turns into a
default: a manifest with such a field is bad input, and live evidence with one proves nothing.
"""

from typing import Any, TypeVar

from gitops.errors import BadInputError

Obj = dict[str, Any]
_T = TypeVar("_T")
TYPE_NAMES: dict[type, str] = {
    dict: "a mapping",
    list: "a list",
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


class MalformedError(BadInputError):
    """A field that holds something other than what its API defines."""


def _malformed(path: tuple[str, ...], found: object, wanted: type) -> MalformedError:
    found_name = TYPE_NAMES.get(type(found), "empty")
    place = ".".join(path) or "a value"
    return MalformedError(f"{place} is {found_name}, and should be {TYPE_NAMES[wanted]}")


def _no_mapping(value: Any, path: tuple[str, ...]) -> MalformedError:
    """The error of a path that leads through something other than a mapping."""
    depth = 0
    while isinstance(value, dict):
        value, depth = value[path[depth]], depth + 1
    return _malformed(path[:depth], value, dict)


def _typed(obj: Obj | None, path: tuple[str, ...], wanted: type[_T]) -> _T | None:
    """One judging of a large cluster comes here a million times, so it calls nothing of ours."""
    value: Any = obj
    try:
        for step in path:
            if value is None:
                return None
            value = value.get(step)
    except AttributeError:
        raise _no_mapping(obj, path) from None
    if value is None or type(value) is wanted or wanted is object:
        found: _T | None = value
        return found
    raise _malformed(path, value, wanted)


def dig(obj: Obj | None, *path: str) -> Any:
    return _typed(obj, path, object)


def _list_of(obj: Obj | None, path: tuple[str, ...], wanted: type[_T]) -> list[_T]:
    values: list[Any] = _typed(obj, path, list) or []
    for value in values:
        if type(value) is not wanted:
            raise _malformed((*path, "[]"), value, wanted)
    return values


def mapping(obj: Obj | None, *path: str) -> Obj:
    return _typed(obj, path, dict) or {}


def text_map(obj: Obj | None, *path: str) -> dict[str, str]:
    values = mapping(obj, *path)
    return {key: text(obj, *path, key) for key in values}


def items(obj: Obj | None, *path: str) -> list[Obj]:
    return _list_of(obj, path, dict)


def strings(obj: Obj | None, *path: str) -> list[str]:
    return _list_of(obj, path, str)


def text(obj: Obj | None, *path: str) -> str:
    return _typed(obj, path, str) or ""


def text_or_number(obj: Obj | None, *path: str) -> str:
    """As text, a field that people write either way, such as a quantity or a version."""
    value = dig(obj, *path)
    return str(value) if type(value) in (int, float) else text(obj, *path)


def number(obj: Obj | None, *path: str) -> int:
    return _typed(obj, path, int) or 0


def flag(obj: Obj | None, *path: str, default: bool = False) -> bool:
    value = _typed(obj, path, bool)
    return default if value is None else value
