"""Validation against CRDs."""

import pytest

from gitops.kube import kinds
from gitops.kube.paths import dotted_path
from gitops.lint.schemas import Schemas
from gitops.sources import crds
from tests.support import upstream

SPEC = {
    "type": "object",
    "required": ["size", "mode"],
    "properties": {
        "size": {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
        "mode": {"type": "string", "enum": ["fast", "safe"], "default": "safe"},
        "port": {"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer"}]},
        "name": {"type": "string", "pattern": "^[a-z]+$"},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "ids": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
        "sources": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"git": {"type": "string"}, "url": {"$ref": "other.json"}},
                "oneOf": [{"required": ["git"]}, {"required": ["url"]}],
            },
        },
    },
}
SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "names": {"kind": "Widget"},
        "versions": [{"name": "v1", "schema": SCHEMA}, {"name": "v0", "served": False}],
    },
}


def widget(spec, version="v1", **metadata):
    head = {"apiVersion": f"example.com/{version}", "kind": "Widget"}
    return head | {"metadata": {"name": "w"} | metadata, "spec": spec}


def found(obj):
    return [(finding.rule, dotted_path(finding.path)) for finding in Schemas([CRD]).validate(obj)]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"port": "http", "mode": None, "free": {"any": {"thing": 1}}, "labels": {"a": "b"}},
        {"port": 80, "sources": [{"git": "a"}, {"url": "b"}]},
    ],
)
def test_what_a_server_takes_passes(fields):
    assert found(widget({"size": 1} | fields)) == []


@pytest.mark.parametrize(
    ("fields", "rule", "path"),
    [
        ({"size": 0}, "schema", "spec.size"),
        ({"size": "1"}, "schema", "spec.size"),
        ({"mode": "slow"}, "schema", "spec.mode"),
        ({"name": "A"}, "schema", "spec.name"),
        ({"ids": ["a", "a"]}, "schema", "spec.ids"),
        ({"labels": {"a": 1}}, "schema", "spec.labels.a"),
        ({"sources": [{"git": "a", "url": "b"}]}, "schema", "spec.sources[0]"),
        ({"sources": [{"git": "a", "tag": "b"}]}, "unknown-field", "spec.sources[0].tag"),
    ],
)
def test_what_a_server_refuses_is_placed(fields, rule, path):
    assert found(widget({"size": 1} | fields)) == [(rule, path)]


def test_a_misspelt_field_gets_the_nearest_name():
    (finding,) = Schemas([CRD]).validate(widget({"size": 1, "lables": {}}))
    assert "did you mean labels?" in finding.fix
    assert found(widget({"size": 1}, lables={})) == [("unknown-field", "metadata.lables")]


def test_metadata_is_checked_with_no_crd():
    (finding,) = Schemas([]).validate(widget({"any": 1}, lables={}))
    assert (finding.rule, dotted_path(finding.path)) == ("unknown-field", "metadata.lables")


def test_the_fix_names_what_is_allowed():
    findings = Schemas([CRD]).validate(widget({"size": "1", "mode": "slow"}))
    assert {f.fix for f in findings} == {"Use a value of type integer", "Use fast or safe"}


def test_a_version_must_be_served():
    assert found(widget({"size": 1}, "v0")) == [("schema", "apiVersion")]


def test_a_partial_object_is_held_to_all_but_what_is_required():
    partial = {"annotations": {"gpu-gitops/partial": "true"}}
    assert found(widget({})) == [("schema", "spec")]
    assert found(widget({"other": 1}, **partial)) == [("unknown-field", "spec.other")]


def test_every_real_crd_refuses_an_unknown_field():
    real = crds.from_files(upstream.crds(), [k for k in kinds.KNOWN.values() if not k.is_built_in])
    schemas = Schemas(real)
    assert len(real) > 30
    for spec in (crd["spec"] for crd in real):
        version = next(version["name"] for version in spec["versions"] if version["served"])
        head = {"apiVersion": f"{spec['group']}/{version}", "kind": spec["names"]["kind"]}
        findings = schemas.validate(head | {"metadata": {"name": "a"}, "stray": 1})
        assert ("unknown-field", ("stray",)) in [(f.rule, f.path) for f in findings], head
