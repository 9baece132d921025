"""The Kubernetes objects in YAML or JSON text, for manifests and dumps alike."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.fields import MalformedError, Obj, mapping, text
from gitops.kube.yaml.reader import Document, FieldPath, read_documents
from gitops.kube.yaml.scalars import Dialect

SUFFIXES = (".yaml", ".yml", ".json")
_OPENS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")


def _json_documents(content: str) -> list[Document]:
    with suppress(orjson.JSONDecodeError):
        return [Document(orjson.loads(content), 1)]
    # jq, and a shell loop over kubectl, print one value after another.
    found, start, line = [], 0, 1
    while space := _SPACE.match(content, start):
        if space.end() == len(content):
            break
        _, end = json.JSONDecoder().raw_decode(content, space.end())
        found.append(Document(orjson.loads(content[start:end]), line + space[0].count("\n")))
        start, line = end, line + content.count("\n", start, end)
    return found


def _check_nesting(document: Document, file: str) -> None:
    level = [document.value] if type(document.value) in (dict, list) else []
    for _ in range(limits.NESTING + 1):
        level = [
            child
            for value in level
            for child in (value.values() if type(value) is dict else value)
            if type(child) in (dict, list)
        ]
    if level:
        message = f"nested deeper than the limit of {limits.NESTING} levels"
        raise BadInputError(Problem(message, file, document.line))


def parse(content: str, file: str, dialect: Dialect, *, with_lines: bool = False) -> list[Document]:
    """Returns the documents in YAML or JSON text.

    JSON has a parser of its own for speed. What that refuses, YAML reads or explains.
    """
    try:
        found = _json_documents(content) if _OPENS_JSON.match(content) else []
    except (ValueError, RecursionError):
        found = []
    if not found:
        return read_documents(content, file, dialect, with_lines=with_lines)
    for document in found:
        _check_nesting(document, file)
    if with_lines and len(found) == 1:
        with suppress(BadInputError):
            (placed,) = read_documents(content, file, dialect, with_lines=True)
            return [Document(found[0].value, placed.line, placed.lines)]
    return found


def is_list(value: Any) -> bool:
    return isinstance(value, dict) and "items" in value and str(value.get("kind")).endswith("List")


def item_type(listing: Obj) -> Obj:
    """Returns the type that the items of a typed list leave out. A plain `List` implies none."""
    kind = listing["kind"].removesuffix("List")
    return {"apiVersion": listing.get("apiVersion"), "kind": kind} if kind else {}


def members(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Yields the value itself, or the items of a list, each with its place in the document."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from members(item, (*path, index))
    elif is_list(value) and isinstance(value["items"] or [], list):
        implied = item_type(value)
        for index, item in enumerate(value["items"] or []):
            typed = implied | item if implied and isinstance(item, dict) else item
            yield from members(typed, (*path, "items", index))
    else:
        yield path, value


def looks_like_object(value: Any) -> bool:
    """Whether the value is meant as an object, even an incomplete one. Helm values are not."""
    if not isinstance(value, dict):
        return False
    return ("apiVersion" in value or "kind" in value) and ("metadata" in value or "spec" in value)


def check_identity(value: Any) -> None:
    """Raises unless the value has all that `key_of` and a label selector read."""
    if not isinstance(value, dict):
        raise MalformedError("not a Kubernetes object")
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if not text(value, *path):
            raise MalformedError(f"an object with no {'.'.join(path)}")
    text(value, "metadata", "namespace")
    mapping(value, "metadata", "labels")
    mapping(value, "metadata", "annotations")
