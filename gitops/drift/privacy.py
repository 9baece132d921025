"""Keeps live env values, file contents and ConfigMap data out of what is published or shared."""

import re
from collections.abc import Callable
from typing import Any

import orjson

from gitops.contracts.verdict import Drift, FieldDrift
from gitops.drift.canonical import LAST_APPLIED
from gitops.drift.changes import diff
from gitops.drift.embedded import parse_json
from gitops.drift.values import text_digest
from gitops.kube import ignition, kinds
from gitops.kube.fields import MalformedError, Obj

WITHHELD = "(withheld)"
_ENV = r"envs?|\w+Envs?"
_PRIVATE = rf"{_ENV}|contents|append|passwordHash"
_PRIVATE_FIELD = re.compile(_PRIVATE)
_PRIVATE_PATH = re.compile(rf"(?:^|\.)(?:{_PRIVATE})(?:$|[.\[])")
_DATA_FIELDS = ("data", "binaryData")
_DATA_KEY = re.compile(rf"(?:{'|'.join(_DATA_FIELDS)})(?:$|\.[^.\[]+|\[[^\]]*\])")
_DIGEST = re.compile(rf"{ignition.DIGEST_PREFIX}[0-9a-f]{{64}}")

#: Gives what is shown in place of a private value.
Mask = Callable[[Any], Any]


def redact(drift: Drift) -> Drift:
    """The drift without its private live values, for publishing.

    Not even a digest is left, since a short secret can be guessed from one.
    """
    fields = [_redacted(field, drift.kind == kinds.CONFIG_MAP.name) for field in drift.fields]
    return drift.model_copy(update={"fields": fields})


def is_private(drift: Drift, field: FieldDrift) -> bool:
    """Whether a published verdict withholds any of a field's live value."""
    return _redacted(field, drift.kind == kinds.CONFIG_MAP.name) != field


def is_digest_only(drift: Drift, field: FieldDrift) -> bool:
    """Whether a dump has a digest in place of some of a field's live value."""
    found: list[Any] = []
    _masked(field.live, found.append)
    is_whole = drift.kind == kinds.CONFIG_MAP.name or _PRIVATE_PATH.search(field.path)
    private = field.live if is_whole and is_private(drift, field) else found
    return re.search(f'"{_DIGEST.pattern}"', orjson.dumps(private).decode()) is not None


def _redacted(field: FieldDrift, is_config_map: bool) -> FieldDrift:
    if field.live is None:
        return field
    if is_config_map and (data_key := _DATA_KEY.match(field.path)):
        # The path to something that only the live document has is made of live data too.
        path = data_key[0] if field.desired is None else field.path
        return field.model_copy(update={"path": path, "live": WITHHELD})
    is_whole = _PRIVATE_PATH.search(field.path)
    live = WITHHELD if is_whole else _masked(field.live, lambda _: WITHHELD)
    return field.model_copy(update={"live": live})


def withhold(live: Obj, manifest: Obj | None) -> Obj:
    """For a dump: a copy with a digest for each private value that the manifest does not hold."""
    held: set[str] = set()
    _masked(manifest, lambda value: held.add(_digest(value)))

    def mask(value: Any) -> Any:
        digest = _digest(value)
        if digest in held:
            return value
        return {"source": digest} if isinstance(value, dict) else digest

    copy: Obj = _masked(live, mask)
    if live.get("kind") == kinds.CONFIG_MAP.name:
        copy |= _withheld_data(live, manifest or {})
    metadata = copy.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    if isinstance(annotations, dict) and LAST_APPLIED in annotations:
        applied = parse_json(str(annotations.pop(LAST_APPLIED)))
        if isinstance(applied, dict):
            annotations[LAST_APPLIED] = orjson.dumps(withhold(applied, manifest)).decode()
    return copy


def _withheld_data(live: Obj, manifest: Obj) -> Obj:
    def shown(field: str, key: str, value: Any) -> Any:
        head = {"apiVersion": "v1", "kind": kinds.CONFIG_MAP.name}
        held = manifest.get(field) or {}
        if key in held and not diff(head | {field: {key: held[key]}}, head | {field: {key: value}}):
            return value
        return _digest(value)

    return {
        field: {key: shown(field, key, value) for key, value in data.items()}
        if isinstance(data, dict)
        else _digest(data)
        for field in _DATA_FIELDS
        if (data := live.get(field)) is not None
    }


def _digest(value: Any) -> str:
    if isinstance(value, dict):
        try:
            return ignition.decode_file({"contents": value}).digest
        except MalformedError:
            pass
    return value if _DIGEST.fullmatch(str(value)) else text_digest(str(value))


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, list):
        return [_masked(entry, mask) for entry in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _private(name, child, mask)
        if _PRIVATE_FIELD.fullmatch(name)
        else _masked(child, mask)
        for name, child in value.items()
    }


def _private(name: str, value: Any, mask: Mask) -> Any:
    if not value:
        return value
    is_env = re.fullmatch(_ENV, name)
    if isinstance(value, list):
        return [_variable(entry, mask) if is_env else mask(entry) for entry in value]
    if is_env and isinstance(value, dict):
        return {key: mask(child) for key, child in value.items()}
    return mask(value)


def _variable(entry: Any, mask: Mask) -> Any:
    if not isinstance(entry, dict):
        return mask(entry)
    return entry | {"value": mask(entry["value"])} if entry.get("value") else entry
