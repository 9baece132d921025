"""Refuses a field that would have no effect, since its writer expects one."""

from collections.abc import Collection, Iterable, Iterator

from pydantic import BaseModel

from gitops.kube.yaml.reader import FieldPath
from gitops.spec.findings import SpecFinding


def _is_set(model: BaseModel, name: str) -> bool:
    if name not in model.model_fields_set:
        return False
    default = type(model).model_fields[name].get_default(call_default_factory=True)
    return bool(getattr(model, name) != default)


def without_effect(
    model: BaseModel, path: FieldPath, names: Iterable[str], when: str
) -> Iterator[SpecFinding]:
    """Refuses each of these fields that differs from its default."""
    for name in names:
        if _is_set(model, name):
            key = type(model).model_fields[name].alias or name
            yield SpecFinding((*path, key), f"has no effect {when}", "leave it out")


def unread(
    model: BaseModel, path: FieldPath, read: Collection[str], when: str
) -> Iterator[SpecFinding]:
    """Refuses each field that differs from its default, unless a path in `read` covers it."""
    stated = model.model_fields_set
    for name, field in type(model).model_fields.items():
        if name not in stated:
            continue
        key = field.alias or name
        if inner := [each.removeprefix(f"{key}.") for each in read if each.startswith(f"{key}.")]:
            yield from (
                unread(getattr(model, name), (*path, key), inner, when)
                if _is_set(model, name)
                else ()
            )
        elif key not in read:
            yield from without_effect(model, path, [name], when)
