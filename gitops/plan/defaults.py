"""Whether two versions of an object differ by more than the defaults that they restate."""

from typing import Any

import orjson

from gitops.drift.changes import Change, diff
from gitops.drift.values import is_void
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import without
from gitops.stack.defaults import others
from gitops.stack.defaults.table import Defaults
from gitops.stack.field_effects import Steps
from gitops.stack.known_components import COMPONENTS

_TABLES = {kind: table for c in COMPONENTS for kind, table in c.field_defaults.items()} | {
    kinds.NIC_CLUSTER_POLICY: others.NIC_CLUSTER_POLICY,
    kinds.NODE_FEATURE_DISCOVERY: others.NODE_FEATURE_DISCOVERY,
    kinds.SRIOV_NODE_POLICY: others.SRIOV_NODE_POLICY,
    kinds.OPERATOR_GROUP: others.OPERATOR_GROUP,
    kinds.SUBSCRIPTION: others.SUBSCRIPTION,
    kinds.MACHINE_CONFIG_POOL: others.MACHINE_CONFIG_POOL,
}
_BY_NAME = {(kind.group, kind.name): table for kind, table in _TABLES.items()}


def defaults_of(key: Key) -> Defaults | None:
    return _BY_NAME.get((key.group, key.kind))


def _without_voids(names: Steps, value: Any, telling: frozenset[str]) -> Any:
    if isinstance(value, list):
        return [_without_voids(names, item, telling) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, child in value.items():
        if name in telling:
            kept[name] = child
        elif (inner := _without_voids((*names, name), child, telling)) is not None and (
            (isinstance(inner, dict) and inner) or not is_void((*names, name), inner, False)
        ):
            kept[name] = inner
    return kept


def as_read(obj: Obj) -> Obj:
    """The object as its operator reads it. One of a kind with no table stays as it is."""
    table, spec = defaults_of(key_of(obj)), obj.get("spec") or {}
    if table is None or not isinstance(spec, dict):
        return obj
    return obj | {"spec": _without_voids(("spec",), table.applied_to(spec), table.telling_blocks)}


def _at(value: Any, steps: Steps) -> bytes:
    """What stands at a path, or else the list or the text that the path leads into."""
    for step in steps:
        if not isinstance(value, dict):
            break
        value = value.get(step)
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def without_restated(old: Obj, new: Obj, changes: list[Change]) -> list[Change]:
    """The changes that the operator sees. An empty block may bring defaults that it then does."""
    if defaults_of(key_of(new)) is None:
        return changes
    before, after = as_read(old), as_read(new)
    seen = [c for c in changes if _at(before, c.steps) != _at(after, c.steps)]
    if any(change.steps[0] == "spec" for change in seen):
        return seen
    return seen + [c for c in diff(before, after, leaves=True) if c.steps[0] == "spec"]


def restates_a_default(obj: Obj, steps: Steps) -> bool:
    """Whether the object would mean the same without that field."""
    return as_read(without(obj, steps)) == as_read(obj)
