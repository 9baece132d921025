"""JSON and YAML that a manifest carries inside a string."""

import json

from gitops.errors import BadInputError
from gitops.kube.fields import MalformedError, Obj, text
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.scalars import as_dumped


def embedded(obj: Obj | None, *path: str) -> Obj:
    """The mapping in a string field, or an empty one if the field is absent."""
    place = ".".join(path)
    # JSON may be indented with tabs, which YAML forbids.
    content = text(obj, *path).replace("\t", " ")
    try:
        value = read_value(content, place, as_dumped)
    except BadInputError as error:
        raise MalformedError(*error.problems) from error
    if value is not None and not isinstance(value, dict):
        raise MalformedError(f"{place} should hold a mapping")
    return value or {}


def require_json(obj: Obj, *path: str) -> None:
    """`embedded` passes a trailing comma or a bare word, and a reader of JSON does not."""
    try:
        json.loads(text(obj, *path).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"{'.'.join(path)} is no JSON: {error}") from error
