"""The base of every model in a spec, and the kinds of text that its fields take."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Self, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError, core_schema

from gitops.errors import did_you_mean
from gitops.kube.yaml.scalars import as_kustomize


class Bare(str):
    """A scalar that stood unquoted. It stays text until a field gives it a type."""

    __slots__ = ()


def invalid(message: str, hint: str = "") -> PydanticCustomError:
    return PydanticCustomError("invalid", "{message}", {"hint": hint, "message": message})


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )

    @classmethod
    @cache
    def blank(cls) -> Self:
        """The block with nothing stated. All specs share it, so nobody may change what it holds.

        It is not validated, which would have pydantic build a second schema for this model alone.
        """
        return cast(Self, cls.model_construct())

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        # An unknown key stays, to be refused.
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if value is not None or key not in known}


def _folded(word: str) -> str:
    return word.casefold().replace("_", "").replace("-", "")


def _in_any_case(names: Iterable[str], schema: core_schema.CoreSchema) -> core_schema.CoreSchema:
    choices = {_folded(choice): choice for choice in names}

    def choose(value: object) -> object:
        if isinstance(value, str) and _folded(value) in choices:
            return choices[_folded(value)]
        listed = ", ".join(choices.values())
        raise invalid(f"should be one of {listed}", did_you_mean(str(value), choices.values()))

    return core_schema.no_info_before_validator_function(choose, schema)


#: Marks a Literal whose values are read in any letter case.
ANY_CASE = GetPydanticSchema(lambda type_, handler: _in_any_case(get_args(type_), handler(type_)))


def _tidied(value: str) -> list[str]:
    """The text without the commonest slips: padding, a scheme, capitals and the wrong joiner."""
    bare = re.sub("^(?:https?|docker)://", "", value.strip()).rstrip("/")
    return [bare, bare.replace("-", "_"), re.sub("[_ ]", "-", bare.lower())]


def shaped(pattern: str, what: str, limit: int = 253) -> AfterValidator:
    """Text of one form. The error says `what` was wanted, which a pattern would not."""

    def check(value: str) -> str:
        if len(value) > limit:
            raise invalid(f"is longer than {limit} characters")
        if not re.fullmatch(pattern, value, re.ASCII):
            tidied = (t for t in _tidied(value) if re.fullmatch(pattern, t, re.ASCII))
            meant = next(tidied, "")
            raise invalid(f"{value!r} is not {what}", meant and f"did you mean {meant}?")
        return value

    return AfterValidator(check)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_typed(child) for child in value]
    if isinstance(value, Bare):
        return as_kustomize(str(value))
    return value


def _pci_id(value: object) -> object:
    return value.lower().replace("0x", "") if isinstance(value, str) else value


_TOLERATION_KEYS = {"key", "operator", "value", "effect", "tolerationSeconds"}
_EFFECTS = {effect.lower(): effect for effect in ("NoSchedule", "PreferNoSchedule", "NoExecute")}


def _taint(text: str) -> str:
    pair, colon, effect = text.partition(":")
    form = rf"{LABEL_KEY}(?:=(?:{LABEL_NAME})?)?"
    if not re.fullmatch(form, pair, re.ASCII) or (colon and effect.lower() not in _EFFECTS):
        hint = "write key=value:Effect, with " + ", ".join(_EFFECTS.values())
        raise invalid(f"{text!r} is not a taint", hint)
    return pair + colon + _EFFECTS.get(effect.lower(), "")


def _toleration(value: object) -> object:
    if isinstance(value, str):
        return _taint(value)
    if not isinstance(value, dict) or value.keys() - _TOLERATION_KEYS:
        raise invalid("should be a taint, or a mapping of " + ", ".join(sorted(_TOLERATION_KEYS)))
    return {k: _typed(v) if k == "tolerationSeconds" else str(v or "") for k, v in value.items()}


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise invalid(f"lists {value} twice")
        seen.add(value)
    return values


DISTINCT = AfterValidator(_distinct)
#: Tells editors that the value may stand unquoted, though it looks like a number or a boolean.
UNQUOTED = WithJsonSchema({"type": ["string", "number", "boolean"]})

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
LABEL_NAME = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = rf"(?:{_DOMAIN}/)?{LABEL_NAME}"
_KUBERNETES_NAME = "a Kubernetes name: lower-case letters, digits and hyphens"
_PATH_PART = r"(?!\.\.?(?:/|$))[\w@+:.-]+"
_REPOSITORY = r"[a-zA-Z0-9][\w.-]*(?::\d+)?(?:/[\w.${}-]+)*"

Name = Annotated[str, shaped(_LABEL, _KUBERNETES_NAME, 63)]
DottedName = Annotated[str, shaped(_DOMAIN, _KUBERNETES_NAME)]
LabelKey = Annotated[str, shaped(LABEL_KEY, "a label key", 317)]
LabelValue = Annotated[str, shaped(f"(?:{LABEL_NAME})?", "a label value"), UNQUOTED]
ResourceName = Annotated[str, shaped(f"{_DOMAIN}/{LABEL_NAME}", "a name such as example.com/card")]
Tag = Annotated[str, shaped(r"\w[\w.-]*", "a version or an image tag", 128), UNQUOTED]
Repository = Annotated[str, shaped(_REPOSITORY, "an image name with no tag and no scheme")]
Image = Annotated[
    str,
    shaped(
        rf"{_REPOSITORY}(?=[:@])(?::[\w.${{}}-]+)?(?:@sha256:[0-9a-f]{{64}})?",
        "an image with a tag or a digest",
        512,
    ),
]
PciId = Annotated[
    str, BeforeValidator(_pci_id), shaped("[0-9a-f]{4}", "four hex digits, such as 74a1"), UNQUOTED
]
PciPair = Annotated[
    str, BeforeValidator(_pci_id), shaped("[0-9a-f]{4}:[0-9a-f]{4}", "an id such as 10de:1eb8")
]
ModuleName = Annotated[str, shaped(r"\w[\w-]*", "the name of a kernel module", 55)]
Parameter = Annotated[str, shaped(r"[\w.-]+(?:=[!-~]*)?", "one name or name=value", 1024)]
AbsolutePath = Annotated[str, shaped(f"(?:/{_PATH_PART})+", "a plain absolute path", 1024)]
RelativePath = Annotated[str, shaped(f"{_PATH_PART}(?:/{_PATH_PART})*", "a plain relative path")]
Env = dict[Annotated[str, shaped(r"[A-Za-z_]\w*", "a variable's name")], Annotated[str, UNQUOTED]]
Count = Annotated[int, Field(ge=1, le=100_000)]
#: Part of a manifest, passed through. Its unquoted values mean what they would to Kustomize.
Verbatim = Annotated[dict[str, Any], BeforeValidator(_typed)]
Taint = Annotated[str, Field(max_length=400), AfterValidator(_taint)]
#: A pod's list, in its order: each entry a taint, or a toleration as Kubernetes writes it.
Tolerations = Annotated[
    list[Annotated[Any, PlainValidator(_toleration, json_schema_input_type=str | dict[str, Any])]],
    Field(max_length=200),
]


class OneOf:
    """Marks text that must be one of the catalogue's names, in any letter case."""

    def __init__(self, choices: Iterable[str]) -> None:
        self.choices = tuple(map(str, choices))

    def __get_pydantic_core_schema__(self, source: Any, _: object) -> core_schema.CoreSchema:
        chosen = _in_any_case(self.choices, core_schema.literal_schema(list(self.choices)))
        return core_schema.no_info_after_validator_function(source, chosen)
