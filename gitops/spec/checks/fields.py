"""Refuses a field that would have no effect, since its writer expects one."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from gitops.kube.yaml.reader import FieldPath
from gitops.spec.findings import SpecFinding


def idle(
    model: BaseModel, path: FieldPath, names: Iterable[str], when: str
) -> Iterator[SpecFinding]:
    """Those of the fields that differ from their defaults."""
    for name in names:
        field = type(model).model_fields[name]
        if name in model.model_fields_set and getattr(model, name) != field.get_default(
            call_default_factory=True
        ):
            yield SpecFinding((*path, field.alias or name), f"has no effect {when}", "leave it out")
