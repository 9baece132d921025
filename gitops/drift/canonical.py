"""An object without its identity, its status and what the server keeps, ready to compare."""

from typing import Any

from gitops.kube import ignition, kinds
from gitops.kube.fields import MalformedError, Obj, items, mapping
from gitops.kube.objects import Key

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
#: HyperConverged's v1 keeps under this key what v1beta1 has directly under `spec`.
VIRTUALIZATION = "virtualization"
_MOVED_IN_V1 = ("permittedHostDevices", "mediatedDevicesConfiguration")


def canonical(obj: Obj, key: Key) -> Obj:
    body = {k: v for k, v in obj.items() if k not in ("apiVersion", "kind", "status")}
    metadata = mapping(obj, "metadata")
    annotations = mapping(metadata, "annotations")
    # The maps are always there, so that a lost label reads as that label.
    body["metadata"] = {
        "labels": mapping(metadata, "labels"),
        "annotations": {k: v for k, v in annotations.items() if k != LAST_APPLIED},
        "finalizers": metadata.get("finalizers"),
    }
    if key.is_a(kinds.CONFIG_MAP) and body.get("data") is None:
        body["data"] = {}
    elif key.is_a(kinds.MACHINE_CONFIG):
        body = _with_decoded_files(body)
    elif key.is_a(kinds.MACHINE_CONFIG_POOL) and isinstance(body.get("spec"), dict):
        # The controller keeps its target here, and an exported manifest still holds an old one.
        body["spec"] = {k: v for k, v in body["spec"].items() if k != "configuration"}
    return body


def _with_decoded_files(body: Obj) -> Obj:
    try:
        files = items(body, "spec", "config", "storage", "files")
    except MalformedError:
        return body
    decoded = [_decoded(entry) for entry in files]
    return _replaced(body, ("spec", "config", "storage", "files"), decoded) if files else body


def _replaced(obj: Obj, path: tuple[str, ...], value: Any) -> Obj:
    return obj | {path[0]: _replaced(obj[path[0]], path[1:], value) if path[1:] else value}


def _decoded(entry: Obj) -> Obj:
    try:
        file = ignition.decode_file(entry)
    except MalformedError:
        return entry
    try:
        contents = file.digest if file.content is None else file.content.decode()
    except UnicodeDecodeError:
        contents = file.digest
    overwrite = entry.get("overwrite") is not False
    return entry | {"mode": file.mode, "overwrite": overwrite, "contents": contents}


def in_shape_of(hyper_converged: Obj, model: Obj) -> Obj:
    """A HyperConverged with its host devices where the API version of `model` keeps them."""
    spec = dict(mapping(hyper_converged, "spec"))
    nested = dict(mapping(spec, VIRTUALIZATION))
    is_v1 = model["apiVersion"] != kinds.HYPER_CONVERGED.api_version
    source, target = (spec, nested) if is_v1 else (nested, spec)
    target.update({name: source.pop(name) for name in _MOVED_IN_V1 if name in source})
    return hyper_converged | {"spec": spec | {VIRTUALIZATION: nested}}


def is_comparable_across_versions(names: tuple[str, ...]) -> bool:
    """Whether a HyperConverged's field can be compared between two API versions.

    Of a HyperConverged's spec, we know only where the host devices moved.
    """
    return names[0] != "spec" or any(name in _MOVED_IN_V1 for name in names)
