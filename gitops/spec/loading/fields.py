"""The spec's fields by dotted path, for `explain`, the reference page and spelling hints."""

import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube.quoting import one_line
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.values import OneOf

_Model = type[BaseModel]
_JOINTS: dict[object, str] = {dict: ".<name>.", list: "[]."}
_PLAIN_TYPES = {bool: "true or false", int: "whole number", Any: "anything"}


@dataclass(frozen=True)
class SpecField:
    #: Such as `nodeGroups.<name>.gpu.model`.
    path: str
    type: str
    description: str
    required: bool
    #: As it is written in YAML, or empty.
    default: str
    #: The model of its value, or of each of its entries.
    model: _Model | None
    #: What stands between its path and a child's name.
    joint: str

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def plain_path(self) -> str:
        """Its path with no place for an entry's name or index."""
        return self.path.replace(".<name>", "").replace("[]", "")

    @property
    def children(self) -> "list[SpecField]":
        return fields_of(self.model, self.path + self.joint) if self.model else []


def _bare(annotation: Any) -> Any:
    """The type without its validators, and the first of a union."""
    while get_origin(annotation) in (Annotated, Union, types.UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def _model(annotation: Any) -> type[BaseModel] | None:
    is_class = isinstance(annotation, type) and not get_origin(annotation)
    return annotation if is_class and issubclass(annotation, BaseModel) else None


def _type_name(annotation: Any) -> str:
    annotation = _bare(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " | ".join(map(str, arguments))
    if origin is list:
        return f"list of {_type_name(arguments[0])}"
    if origin is dict:
        keys = f" by {_type_name(arguments[0])}" if get_origin(_bare(arguments[0])) else ""
        return f"map of {_type_name(arguments[1])}{keys}"
    return "block" if _model(annotation) else _PLAIN_TYPES.get(annotation, "text")


def _choices(info: FieldInfo) -> str:
    """The names that a field takes from the catalogue, or empty for any other field."""
    marks = (*info.metadata, *(m for option in get_args(info.annotation) for m in get_args(option)))
    return " | ".join(name for mark in marks if isinstance(mark, OneOf) for name in mark.choices)


def _describe(path: str, info: FieldInfo) -> SpecField:
    annotation = _bare(info.annotation)
    joint = _JOINTS.get(get_origin(annotation), ".")
    model = _model(annotation if joint == "." else _bare(get_args(annotation)[-1]))
    default = info.default if isinstance(info.default, str | int) else ""
    shown = str(default).lower() if isinstance(default, bool) else str(default)
    description = info.description or ""
    return SpecField(
        path,
        _choices(info) or _type_name(annotation),
        description,
        info.is_required(),
        shown,
        model,
        joint,
    )


def fields_of(model: type[BaseModel], prefix: str = "") -> list[SpecField]:
    return [_describe(prefix + (f.alias or name), f) for name, f in model.model_fields.items()]


def walk(fields: list[SpecField] | None = None) -> Iterator[SpecField]:
    """Every field of the spec, each before its children."""
    for field in fields_of(Cluster) if fields is None else fields:
        yield field
        yield from walk(field.children)


def field_at(path: FieldPath) -> SpecField | None:
    """The innermost field that this path lies in."""
    found, steps = None, iter(path)
    for step in steps:
        fields = found.children if found else fields_of(Cluster)
        field = next((f for f in fields if f.name == step), None)
        if field is None:
            break
        found = field
        if field.joint != ".":
            next(steps, None)
    return found


def keys_beside(path: FieldPath) -> list[str]:
    """The keys that may stand where the last step of this path stands."""
    holder = field_at(path[:-1])
    return [field.name for field in (holder.children if holder else fields_of(Cluster))]


def _follow(fields: list[SpecField], steps: list[str]) -> SpecField | None:
    field = next((f for f in fields if f.name.casefold() == steps[0]), None)
    if field is None or len(steps) == 1:
        return field
    found = _follow(field.children, steps[1:])
    if found or field.joint == ".":
        return found
    # The next step is an entry's name or index.
    return _follow(field.children, steps[2:]) if len(steps) > 2 else field


def find_field(dotted: str) -> SpecField:
    """Takes `nodeGroups.a100.gpu.mig`, the same with no group's name, or a unique tail of it."""
    steps = [step.partition("[")[0].casefold() for step in dotted.removeprefix("spec.").split(".")]
    if found := _follow(fields_of(Cluster), steps):
        return found
    by_path = {f.plain_path: f for f in walk()}
    tails = [path for path in by_path if path.casefold().endswith("." + ".".join(steps))]
    if len(tails) == 1:
        return by_path[tails[0]]
    names = (field.name for field in by_path.values())
    hint = "say " + " or ".join(tails) if tails else did_you_mean(steps[-1], names)
    raise BadInputError(Problem(f"{one_line(dotted, 200)} names no one field of a spec", hint=hint))
