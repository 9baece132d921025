"""JSON and YAML that a manifest holds as text."""

from typing import Any

import orjson

from gitops.errors import BadInputError
from gitops.kube import limits
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.scalars import as_dumped


def parse_embedded(names: tuple[str, ...], value: str) -> dict[str, Any] | list[Any] | None:
    """The document in a field's text, or None where the text is to be compared as it stands."""
    if names[-1] == "contents":
        # A node gets a file's bytes, whatever they mean.
        return None
    if value.lstrip().startswith(("{", "[")) and (document := parse_json(value)) is not None:
        return document
    if names[-1] != "configData" and names[:-1] != ("data",):
        return None
    try:
        found = read_value(value, dialect=keeping_versions)
    except BadInputError:
        return None
    if isinstance(found, list) and names[-1].endswith((".yaml", ".yml")):
        return found
    # A line of a script can pass for a key, as in `echo step: one`.
    return found if isinstance(found, dict) and not any(" " in key for key in found) else None


def parse_json(value: str) -> dict[str, Any] | list[Any] | None:
    try:
        document = orjson.loads(value)
    except orjson.JSONDecodeError:
        return None
    return document if isinstance(document, dict | list) and _is_shallow(document) else None


def _is_shallow(document: Any) -> bool:
    level = [document]
    for _ in range(limits.NESTING):
        nested = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        if not (level := [child for children in nested for child in children]):
            return True
    return False


def keeping_versions(scalar: str) -> Any:
    """Reads a bare word of an embedded document, where `1.10` is not `1.1`."""
    value = as_dumped(scalar)
    return scalar if isinstance(value, float) and str(value) != scalar else value
