"""JSON Schemas of the three formats, for editors and for other programs."""

import json
from functools import cache

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from gitops.contracts.expectations import Expectations
from gitops.contracts.verdict import Verdict
from gitops.kube.fields import Obj
from gitops.spec.models.cluster import Cluster

MODELS: dict[str, type[BaseModel]] = {
    "cluster": Cluster,
    "expectations": Expectations,
    "verdict": Verdict,
}


def _as_one_layer(schema: Obj) -> Obj:
    """An editor sees one file of several: what it extends may hold a field, and null removes."""
    for block in (schema, *schema["$defs"].values()):
        for field in block.get("properties", {}).values():
            field.pop("title", None)
            _allow_null(field)
            if isinstance(entries := field.get("additionalProperties"), dict):
                _allow_null(entries)
        block.pop("required", None)
    return schema


def _allow_null(field: Obj) -> None:
    if "$ref" in field:
        field["anyOf"] = [{"$ref": field.pop("$ref")}, {"type": "null"}]
    elif "type" in field:
        kinds = field["type"]
        field["type"] = [*([kinds] if isinstance(kinds, str) else kinds), "null"]
        if "enum" in field:
            field["enum"] = [*field["enum"], None]


class _Generator(GenerateJsonSchema):
    def normalize_name(self, name: str) -> str:
        """The prefix tells a spec's model from its stored form, and no schema has both."""
        return super().normalize_name(name).removeprefix("Spec")


@cache
def schema_text(name: str) -> str:
    model = MODELS[name]
    mode: JsonSchemaMode = "serialization" if model is Verdict else "validation"
    schema = model.model_json_schema(mode=mode, schema_generator=_Generator)
    if model is Cluster:
        schema = _as_one_layer(schema)
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | schema, indent=2, ensure_ascii=False) + "\n"
