"""The places in a spec where a value can stand, read from the spec's own schema."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from gitops.accept.goal import Steps
from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT
from gitops.spec.models.cluster import Cluster

# What these say of a cluster is a fact or a person's decision, and never follows from a hot-fix.
_NEVER = {
    *(("apiVersion",), ("kind",), ("name",), ("extends",), ("defaults",), ("adopted",)),
    *(("openshift", "topology"), ("delivery",), ("nodeGroups", "state")),
}


@dataclass(frozen=True)
class Slot:
    path: Steps
    #: As JSON Schema has it. Several for text that may stand unquoted.
    type: str | list[str]
    #: Every value that it can take, if they are few.
    choices: tuple[Any, ...]
    stated: Any
    default: Any
    #: Whether it is a block that the spec lacks, and may state with nothing in it.
    can_open: bool = False

    @property
    def value(self) -> Any:
        return self.default if self.stated is ABSENT else self.stated


@cache
def _schema() -> Obj:
    return Cluster.model_json_schema()


def _resolved(node: Any) -> Obj:
    if not isinstance(node, dict):
        return {}
    if "anyOf" in node:
        return _resolved(node["anyOf"][0]) | {k: v for k, v in node.items() if k == "default"}
    if "$ref" in node:
        return _resolved(_schema()["$defs"][node["$ref"].rpartition("/")[2]])
    return node


@dataclass(frozen=True)
class SlotFinder:
    #: Given a map's path and the keys that it has or may have, those to look into.
    entries: Callable[[Steps, list[str]], list[str]]
    #: Whether a block that the spec lacks can be added with nothing in it.
    can_open: Callable[[Steps], bool]

    def slots(self, spec: Obj) -> Iterator[Slot]:
        return self._below((), _schema(), spec)

    def _at(self, path: Steps, node: Obj, stated: Any) -> Iterator[Slot]:
        stated = ABSENT if stated is None else stated
        is_mapping = node.get("type") == "object"
        if is_mapping and not (stated is ABSENT or isinstance(stated, dict)):
            # A short form, such as `timeSlicing: 4`.
            node, is_mapping = {"type": ["string", "number"]}, False
        choices = (True, False) if node.get("type") == "boolean" else tuple(node.get("enum", ()))
        default = ABSENT if node.get("default") is None else node["default"]
        # Stating an optional block may switch something on, even with nothing in it.
        is_optional = stated is ABSENT and "properties" in node and "default" in node
        can_open = is_optional and self.can_open(path)
        # A block's own slot sets several fields at once, which only a new one needs.
        if stated is ABSENT or "properties" not in node:
            yield Slot(path, node.get("type", ""), choices, stated, default, can_open)
        if is_mapping and (can_open or not is_optional):
            yield from self._below(path, node, {} if stated is ABSENT else stated)

    def _below(self, path: Steps, node: Obj, stated: Obj) -> Iterator[Slot]:
        children = node.get("properties", {})
        if not children and (entry := _resolved(node.get("additionalProperties"))):
            keys = [*stated, *_resolved(node.get("propertyNames")).get("enum", ())]
            children = dict.fromkeys(self.entries(path, list(dict.fromkeys(keys))), entry)
        for key, child in children.items():
            # A group's name is left out.
            if (*path[:1], key) not in _NEVER:
                yield from self._at((*path, key), _resolved(child), stated.get(key))
