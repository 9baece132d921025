"""From a file to a Cluster, with every mistake placed at its line."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube.fields import Obj
from gitops.spec.findings import SpecFinding
from gitops.spec.loading.fields import field_at, keys_beside
from gitops.spec.loading.layers import Layer, locate, merge, parse_layer, read_layers
from gitops.spec.models.cluster import Cluster

_WANTED = {
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "list_type": "a list, such as [a, b]",
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_FOR_NULL = 'write "" for empty text, or {} for no settings; null removes only what is extended'
# Keys that operators have, and that a spec leaves out on purpose.
_WITHHELD = {
    "blacklist": "the MachineConfig blacklists amdgpu; the operator must not edit hosts too",
    "paused": "the SR-IOV operator pauses pools, and a syncer would undo that",
    "deviceLabelFields": "NVIDIA's operators see nodes only by the `vendor` form of the label",
    "useOpenKernelModules": "say kernelModuleType: open",
}


@dataclass(frozen=True)
class SpecFile:
    spec: Cluster
    layers: list[Layer]

    def problems(self, findings: Iterable[SpecFinding]) -> list[Problem]:
        return _placed(self.layers, findings)


def load_spec(path: Path, root: Path) -> SpecFile:
    """Reads `overlays/<name>/cluster.yaml`. `extends` may reach anything under `root`."""
    return _validated(read_layers(path, root), path.parent.name)


def parse_spec(content: str, file: str = "cluster.yaml") -> SpecFile:
    """Reads a spec that stands in no folder, and so can extend nothing."""
    layer = parse_layer(content, file)
    if layer.document.value.get("extends"):
        raise BadInputError(*_placed([layer], [SpecFinding(("extends",), "needs a spec on disk")]))
    return _validated([layer], None)


def dump_spec(spec: Cluster) -> Obj:
    """Plain values that read back as the same spec, with no default but the edition spelt out."""
    return spec.model_dump(mode="json", exclude_defaults=True) | {"defaults": spec.defaults}


def _with_hint(finding: SpecFinding) -> SpecFinding:
    field = None if finding.hint or finding.warning else field_at(finding.path)
    return (
        replace(finding, hint=f"see `gpu-gitops explain {field.plain_path}`") if field else finding
    )


def _placed(layers: list[Layer], findings: Iterable[SpecFinding]) -> list[Problem]:
    problems = {_with_hint(finding).problem(*locate(layers, finding.path)) for finding in findings}
    return sorted(problems, key=lambda problem: (problem.file, problem.line, problem.message))


def _validated(layers: list[Layer], folder: str | None) -> SpecFile:
    data = reduce(merge, (layer.document.value for layer in layers))
    findings = []
    if folder and isinstance(data.get("name"), str) and data["name"] != folder:
        hint = "give both the same Kubernetes name"
        findings.append(SpecFinding(("name",), f"differs from its folder, {folder}", hint))
    try:
        spec = Cluster.model_validate(data)
    except ValidationError as error:
        findings += [_finding(details) for details in error.errors()]
    else:
        if not findings:
            return SpecFile(spec, layers)
    raise BadInputError(*_placed(layers, findings))


def _finding(details: ErrorDetails) -> SpecFinding:
    path = tuple(step for step in details["loc"] if step != "[key]")
    kind, context = details["type"], details.get("ctx", {})
    if kind == "extra_forbidden":
        key, keys = str(path[-1]), keys_beside(path)
        hint = _WITHHELD.get(key) or did_you_mean(key, keys) or "the keys are " + ", ".join(keys)
        return SpecFinding(path, "unknown key", hint)
    if kind == "missing":
        return SpecFinding(path, "is required", f"add {path[-1]}:")
    if kind in _WANTED:
        hint = _FOR_NULL if details["input"] is None else ""
        return SpecFinding(path, f"should be {_WANTED[kind]}", hint)
    if kind in ("too_short", "string_too_short"):
        return SpecFinding(path, "should not be empty")
    if kind == "too_long":
        return SpecFinding(path, f"has more than the limit of {context['max_length']} entries")
    message = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return SpecFinding(path, message, context.get("hint", ""))
