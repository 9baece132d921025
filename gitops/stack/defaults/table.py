"""The form of one kind's defaults, and an object's spec as its operator takes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gitops.kube.fields import Obj
from gitops.stack.field_effects import Steps

#: Values by their path in `spec`. A path goes through lists.
Values = Mapping[Steps, Any]
#: In place of a default: the operator does not read the field.
IGNORED: Any = object()


def under(parents: str, **values: Any) -> dict[Steps, Any]:
    """These values below each parent. `parents` is dotted paths and spaces, or empty for `spec`."""
    return {
        (*filter(None, parent.split(".")), name): value
        for parent in parents.split() or [""]
        for name, value in values.items()
    }


@dataclass(frozen=True)
class Defaults:
    #: What the API server fills in, which it does only where the field's block is there.
    of_crd: Values = field(default_factory=dict)
    #: What the operator takes an absent field or block for, once the server has filled it in.
    of_operator: Values = field(default_factory=dict)
    #: The names of the blocks that mean something even when they are empty.
    telling_blocks: frozenset[str] = frozenset()
    #: Rewrites what only other fields give a meaning to.
    in_context: Callable[[Obj], Obj] = lambda spec: spec
    #: The fields that older CRDs lack, each with the first release that has it.
    since: Mapping[Steps, tuple[int, int]] = field(default_factory=dict)

    def applied_to(self, spec: Obj) -> Obj:
        """One form for all the specs that differ only in the defaults that they restate."""
        return self.in_context(self._unstated((), filled(spec, self.of_crd)))

    def _unstated(self, path: Steps, value: Any) -> Any:
        if isinstance(value, list):
            return [self._unstated(path, item) for item in value]
        if not isinstance(value, dict):
            return value
        children = {key: self._unstated((*path, key), child) for key, child in value.items()}
        return {k: v for k, v in children.items() if not self._is_default((*path, k), v)}

    def _is_default(self, path: Steps, value: Any) -> bool:
        default = self.of_operator.get(path)
        return default is IGNORED or (type(default) is type(value) and default == value)


def filled(spec: Obj, defaults: Values) -> Obj:
    """The spec as an API server stores it. A null counts as absent."""
    for path in sorted(defaults, key=len):
        spec = _with_default(spec, path, defaults[path])
    return spec


def _with_default(value: Any, path: Steps, default: Any) -> Any:
    if isinstance(value, list):
        return [_with_default(item, path, default) for item in value]
    if not isinstance(value, dict):
        return value
    name, rest = path[0], path[1:]
    if value.get(name) is None:
        return value if rest else value | {name: default}
    return value | {name: _with_default(value[name], rest, default)} if rest else value
