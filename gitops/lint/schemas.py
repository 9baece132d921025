"""Validates objects against their CRDs' schemas, as an API server with strict fields does."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import jsonschema_rs

from gitops.errors import BadInputError, did_you_mean
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key, key_of, kind_of
from gitops.kube.paths import dotted_path
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import SCHEMA, UNKNOWN_FIELD, Finding
from gitops.stack.desired import is_partial

_CONSTRAINTS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_METADATA_FIELDS = (
    *("name", "generateName", "namespace", "labels", "annotations", "finalizers", "uid"),
    *("ownerReferences", "resourceVersion", "generation", "managedFields", "selfLink"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_METADATA = {"properties": {name: {} for name in _METADATA_FIELDS}, "additionalProperties": False}


class Schemas:
    def __init__(self, crds: Iterable[Obj]) -> None:
        self._crds = {(text(c, "spec", "group"), text(c, "spec", "names", "kind")): c for c in crds}
        self._compiled: dict[tuple[str, str, bool], tuple[Obj, Any]] = {}

    def knows(self, kind: Kind) -> bool:
        return (kind.group, kind.name) in self._crds

    def validate(self, obj: Obj) -> list[Finding]:
        """What an object's schema refuses. With no CRD, only the metadata is checked."""
        key, version = key_of(obj), kind_of(obj).version
        crd = self._crds.get((key.group, key.kind))
        versions = items(crd, "spec", "versions") if crd else [{"name": version}]
        served = {text(v, "name"): v for v in versions if flag(v, "served", default=True)}
        if version not in served:
            message = f"{key.kind} is not served in version {version}"
            return [SCHEMA.finding(key, message, ("apiVersion",), f"Use {' or '.join(served)}")]
        variant = obj["apiVersion"], key.kind, is_partial(obj)
        if variant not in self._compiled:
            self._compiled[variant] = _compile(key, served[version], partial=variant[-1])
        schema, validator = self._compiled[variant]
        return [f for error in validator.iter_errors(obj) for f in _findings(key, schema, error)]


def _compile(key: Key, version: Obj, *, partial: bool) -> tuple[Obj, Any]:
    schema = _converted(mapping(version, "schema", "openAPIV3Schema"), partial)
    # The server checks these itself, and ignores a status that is applied.
    own = {"apiVersion": {}, "kind": {}, "metadata": _METADATA, "status": {}}
    schema["properties"] = schema.get("properties", {}) | own
    try:
        return schema, jsonschema_rs.Draft4Validator(schema)
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise BadInputError(f"the CRD of {key.kind} has no valid schema: {cause}") from error


def _converted(source: Obj, partial: bool, *, is_structural: bool = True) -> Obj:
    """JSON Schema for a CRD's dialect. It takes no `$ref`, so nothing is ever fetched."""
    schema = {name: source[name] for name in _CONSTRAINTS if name in source}
    # The server drops a null, unless the field may hold one.
    if source.get("x-kubernetes-int-or-string"):
        schema["type"] = ["integer", "string", "null"]
    elif "type" in source:
        schema["type"] = [source["type"], "null"]
    if isinstance(source.get("enum"), list):
        schema["enum"] = [value for value in source["enum"] if value is not None] + [None]
    if _is_usable(pattern := text(source, "pattern")):
        schema["pattern"] = pattern
    if source.get("x-kubernetes-list-type") == "set":
        schema["uniqueItems"] = True

    properties = mapping(source, "properties")
    schema["properties"] = {
        name: _converted(mapping(properties, name), partial, is_structural=is_structural)
        for name in properties
    }
    required = [n for n in source.get("required") or () if "default" not in mapping(properties, n)]
    if required and not partial:
        schema["required"] = required
    is_open = source.get("additionalProperties") or any(
        source.get(f"x-kubernetes-{mark}")
        for mark in ("preserve-unknown-fields", "embedded-resource")
    )
    if is_structural and source.get("type") == "object" and not is_open:
        schema["additionalProperties"] = False
    for name in ("items", "additionalProperties"):
        if isinstance(source.get(name), dict):
            schema[name] = _converted(source[name], partial, is_structural=is_structural)
    # Alternatives differ by what they require, which a partial object is not held to.
    if not (partial or source.get("x-kubernetes-int-or-string")):
        for name in ("allOf", "anyOf", "oneOf"):
            if branches := items(source, name):
                schema[name] = [_converted(b, partial, is_structural=False) for b in branches]
        if refused := mapping(source, "not"):
            schema["not"] = _converted(refused, partial, is_structural=False)
    return schema


@cache
def _is_usable(pattern: str) -> bool:
    """Go's regular expressions have a few forms that JSON Schema's lack."""
    try:
        jsonschema_rs.Draft4Validator({"pattern": pattern})
    except ValueError:
        return False
    return bool(pattern)


def _findings(key: Key, schema: Obj, error: Any) -> Iterator[Finding]:
    path: FieldPath = tuple(error.instance_path)
    *steps, keyword = error.schema_path
    for step in steps:
        schema = schema[step]
    place = dotted_path(path) or "the object"
    if keyword == "additionalProperties":
        for name in error.instance.keys() - schema["properties"].keys():
            hint = did_you_mean(name, schema["properties"])
            message = f"{key.kind} has no field {dotted_path((*path, name))}"
            yield UNKNOWN_FIELD.finding(key, message, (*path, name), hint and f"Rename it: {hint}")
    elif keyword in ("type", "enum"):
        # The last choice is the null that the conversion added.
        choices = " or ".join(map(str, schema[keyword][:-1]))
        fix = f"Use a value of type {choices}" if keyword == "type" else f"Use {choices}"
        yield SCHEMA.finding(key, f"{place} cannot be {json.dumps(error.instance)}", path, fix)
    else:
        yield SCHEMA.finding(key, f"{place}: {error.message}", path)
