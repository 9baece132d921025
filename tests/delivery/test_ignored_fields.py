"""`ignoreDrift`, as each syncer is told of it."""

import pytest
import yaml

from tests.delivery.repository import REPO
from tests.support.rendering import Rendered, groups

SPEC = groups(g="gpu: {model: MI210}", h="gpu: {model: T4}")
SPEC += f"delivery: {{repo: {REPO}, argocd: {{}}, flux: {{}}}}\n"


def told(**rule):
    rules = [rule | {"reason": "A trial"}] if rule else []
    out = Rendered(SPEC + yaml.safe_dump({"ignoreDrift": rules}))
    files = out.compiled.files
    argo, flux = (
        yaml.load(files[path], yaml.CSafeLoader)["spec"]
        for path in ("argocd/application.yaml", "flux/drivers.yaml")
    )
    is_respected = "RespectIgnoreDifferences=true" in argo["syncPolicy"]["syncOptions"]
    assert is_respected == ("ignoreDifferences" in argo)
    return argo.get("ignoreDifferences"), flux.get("ignore"), out.warnings


def test_with_no_rule_nothing_asks_for_a_newer_flux():
    assert told()[:2] == (None, None)


def test_a_rule_keeps_its_scope_and_gets_the_kinds_own_spelling():
    argo, flux, _ = told(kind="deviceconfig", name="a.b", namespace="n", path="spec.driver.version")
    scope, paths = {"kind": "DeviceConfig", "namespace": "n"}, ["/spec/driver/version"]
    assert argo == [scope | {"group": "amd.com", "name": "a.b", "jsonPointers": paths}]
    assert flux == [{"target": scope | {"name": r"a\.b"}, "paths": paths}]


@pytest.mark.parametrize(
    ("kind", "path", "pointers"),
    [
        ("DeviceConfig", "metadata.labels[a.io/b~]", ["/metadata/labels/a.io~1b~0"]),
        ("DeviceConfig", 'metadata.labels["a.io/b"]', ["/metadata/labels/a.io~1b"]),
        ("Widget", "metadata.labels.a.io/b", ["/metadata/labels/a.io~1b"]),
        ("DeviceConfig", "spec.selector.a.io/b", ["/spec/selector/a.io~1b"]),
        ("DeviceConfig", "spec.selector[a.io/b]", ["/spec/selector/a.io~1b"]),
        ("ConfigMap", "data.expectations.yaml", ["/data/expectations.yaml"]),
        ("Widget", "spec.rules[1].size", ["/spec/rules/1/size"]),
        ("DeviceConfig", None, ["/metadata/annotations", "/metadata/labels", "/spec"]),
    ],
)
def test_a_path_becomes_pointers(kind, path, pointers):
    [argo], [flux], warnings = told(kind=kind, path=path)
    assert argo["jsonPointers"] == flux["paths"] == pointers
    assert "ignoreDrift" not in warnings


def test_an_entry_is_found_by_its_key_in_argo_cd_and_by_its_index_in_flux():
    rule = {"kind": "NodeFeatureRule", "name": "gpu-gitops-groups"}
    second = Rendered(SPEC).spec("NodeFeatureRule/gpu-gitops-groups")["rules"][1]["name"]
    [argo], [flux], _ = told(**rule, path=f"spec.rules[name={second}].labels")
    selected = f'.[]? | select((.["name"] | tostring) == "{second}")'
    assert argo["jqPathExpressions"] == [f'.["spec"] | .["rules"] | {selected} | .["labels"]']
    assert flux["paths"] == ["/spec/rules/1/labels"]


def test_what_a_syncer_cannot_be_told_is_warned_of_and_not_widened():
    argo, flux, warnings = told(kind="ClusterPolicy", path="spec.driver.env[name=DEBUG]")
    assert (len(argo), flux) == (1, None)
    assert "ignoreDrift[0].path: Flux cannot be told" in warnings
    argo, flux, warnings = told(kind="ConfigMap", path="data[expectations.yaml].cluster")
    assert (argo, flux, warnings.count("cannot be told")) == (None, None, 2)
