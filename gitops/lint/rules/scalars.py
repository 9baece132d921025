"""Ids, versions and labels that YAML read as numbers or booleans."""

from functools import lru_cache
from typing import Any

from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.paths import dotted_path
from gitops.kube.yaml.reader import FieldPath, read_documents
from gitops.kube.yaml.scalars import as_kubectl
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.nfd import WORKER_CONFIG

NUMBER_FOR_TEXT = error(
    "number-for-text",
    "An unquoted id, version or label that YAML turned into a number or a boolean: "
    "`74e1` reads as 740, and `24.10` as 24.1.",
    "Put the value in quotes",
)
#: Text is wanted in these, and in the lists and mappings that they hold.
_TEXT_FIELDS = frozenset(
    {"version", "channel", "vendor", "deviceID", "deviceIDs", "pciDeviceSelector", "value"}
    | {"values", "labels", "annotations", "matchLabels", "selector", "nodeSelector", "data"}
)
_SUBJECTS = [kind for kind in kinds.KNOWN.values() if kind != kinds.CUSTOM_RESOURCE_DEFINITION]


@checks(NUMBER_FOR_TEXT, *_SUBJECTS)
def typed_values(obj: Obj, _: ManifestSet) -> Faults:
    found: list[tuple[FieldPath, Any]] = []
    _collect({name: value for name, value in obj.items() if name != "status"}, (), found)
    for path, value in found:
        shown = f"the boolean {value}".lower() if type(value) is bool else f"the number {value}"
        yield Fault(f"{dotted_path(path)} reads as {shown}, and should be text", path)


def _collect(holder: Any, path: FieldPath, found: list[tuple[FieldPath, Any]]) -> None:
    for step, value in holder.items() if type(holder) is dict else enumerate(holder):
        if type(value) is str or value is None:
            continue
        if type(value) in (dict, list):
            _collect(value, (*path, step), found)
        elif not _TEXT_FIELDS.isdisjoint((*path[-1:], step)):
            found.append(((*path, step), value))


@checks(NUMBER_FOR_TEXT, kinds.NODE_FEATURE_DISCOVERY)
def ids_in_worker_config(obj: Obj, manifests: ManifestSet) -> Faults:
    if not manifests.lacks(kinds.NODE_FEATURE_DISCOVERY):
        for scalar in _misread(text(obj, *WORKER_CONFIG)):
            message = f"{scalar} in the worker's config reads as the number {as_kubectl(scalar)}"
            yield Fault(message, WORKER_CONFIG)


@lru_cache(maxsize=16)
def _misread(content: str) -> list[str]:
    """The worker turns a number back into text, so only one that reads differently does harm."""
    unquoted: list[str] = []
    read_documents(content.replace("\t", " "), dialect=unquoted.append)
    ids = (scalar for scalar in unquoted if scalar[:1].isdigit() and scalar.isalnum())
    return [scalar for scalar in ids if str(as_kubectl(scalar)) != scalar]
