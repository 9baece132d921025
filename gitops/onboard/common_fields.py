"""Reads that pass over a field of the wrong type, and pieces that several kinds share."""

from typing import Any

from gitops.catalog import kmm
from gitops.kube.fields import MalformedError, Obj
from gitops.render.parts import given
from gitops.stack.embedded import embedded


def peek(value: Any, *path: str) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def block(value: Any, *path: str) -> Obj:
    found = peek(value, *path)
    return found if isinstance(found, dict) else {}


def blocks(value: Any, *path: str) -> list[Obj]:
    found = peek(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def words(value: Any, *path: str) -> list[str]:
    found = peek(value, *path)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def word(value: Any, *path: str) -> str:
    found = peek(value, *path)
    return str(found) if type(found) in (str, int) else ""


def parsed(value: Obj, *path: str) -> Obj:
    try:
        return embedded(value, *path)
    except MalformedError:
        return {}


def taints(value: Any, *path: str) -> list[str]:
    """The taints that a list of tolerations names."""
    return [
        word(entry, "key")
        + (f"={word(entry, 'value')}" if word(entry, "value") else "")
        + (f":{word(entry, 'effect')}" if word(entry, "effect") else "")
        for entry in blocks(value, *path)
        if word(entry, "key")
    ]


def module_taints(value: Any, *path: str) -> list[str]:
    """Render adds the passing ones to a Module's."""
    return [taint for taint in taints(value, *path) if taint not in kmm.PASSING_TAINTS]


def env(value: Obj) -> dict[str, str]:
    return {word(e, "name"): word(e, "value") for e in blocks(value, "env") if "value" in e}


def signing(value: Obj) -> Obj:
    return given(**{key: word(value, key, "name") for key in ("keySecret", "certSecret")})


def repository(value: Obj) -> str:
    """The image without its tag, from the parts in which NVIDIA's operators take it."""
    parts = word(value, "repository"), word(value, "image")
    return "/".join(parts) if all(parts) else ""


def rollout(automatic: object) -> str:
    return "automatic" if automatic is True else "manual"


def eviction(value: Obj) -> Obj:
    return given(**{key: value.get(key) for key in ("force", "deleteEmptyDir", "timeoutSeconds")})
