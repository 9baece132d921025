"""What every object has: identity, labels, an owner and conditions. Also, which are hooks."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import orjson

from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, number, text
from gitops.kube.kinds import Kind


class Key(NamedTuple):
    """An object's identity, which is the same in every version of its API."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f"{self.kind} {name}"

    def is_a(self, *candidates: Kind) -> bool:
        for kind in candidates:  # noqa: SIM110 (three times as fast as `any`)
            if self.kind == kind.name and self.group == kind.group:
                return True
        return False


def name_of(obj: Obj) -> str:
    return text(obj, "metadata", "name")


def namespace_of(obj: Obj) -> str:
    return text(obj, "metadata", "namespace")


def uid_of(obj: Obj) -> str:
    return text(obj, "metadata", "uid")


def labels_of(obj: Obj) -> dict[str, str]:
    return mapping(obj, "metadata", "labels")


def label_writes(obj: Obj, label: str) -> list[Obj]:
    """The entries of managedFields that own a label."""
    writes = items(obj, "metadata", "managedFields")
    return [w for w in writes if f"f:{label}" in mapping(w, "fieldsV1", "f:metadata", "f:labels")]


def annotation(obj: Obj, key: str) -> str:
    return text(obj, "metadata", "annotations", key)


@lru_cache(maxsize=256)
def _known_kind(api_version: str, name: str) -> Kind | None:
    group, version = kinds.split_api_version(api_version)
    known = kinds.KNOWN.get((group, name))
    return known if known is None or known.version == version else replace(known, version=version)


def kind_of(obj: Obj) -> Kind:
    """The object's kind in its own version. A stranger's plural and scope are a guess."""
    api_version, name = text(obj, "apiVersion"), text(obj, "kind")
    if known := _known_kind(api_version, name):
        return known
    group, version = kinds.split_api_version(api_version)
    return Kind(group, version, name, kinds.conventional_plural(name), bool(namespace_of(obj)))


def key_of(obj: Obj) -> Key:
    """A namespace on a cluster-scoped object is dropped, as the API server drops it."""
    kind = kind_of(obj)
    return Key(kind.group, kind.name, namespace_of(obj) if kind.namespaced else "", name_of(obj))


def owner_of(obj: Obj) -> Obj:
    """The reference to the object's controller, else to its first owner, else empty."""
    owners = items(obj, "metadata", "ownerReferences")
    for owner in owners:
        if owner.get("controller"):
            return owner
    return owners[0] if owners else {}


def is_terminating(obj: Obj) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def is_observed(obj: Obj) -> bool:
    """Whether the status describes the spec that the object has now."""
    observed = number(obj, "status", "observedGeneration")
    return observed > 0 and observed == number(obj, "metadata", "generation")


def condition(obj: Obj | None, type_: str) -> Obj:
    for each in items(obj, "status", "conditions"):
        if each.get("type") == type_:
            return each
    return {}


def holds(obj: Obj | None, type_: str) -> bool:
    return condition(obj, type_).get("status") == "True"


def digest(objects: Iterable[Obj]) -> str:
    """Hashes the objects as sorted, canonical JSON, so that layout and order do not count."""
    canonical = orjson.dumps(sorted(objects, key=key_of), option=orjson.OPT_SORT_KEYS)
    return f"sha256:{hashlib.sha256(canonical).hexdigest()}"


def is_hook(obj: Obj) -> bool:
    annotations = mapping(obj, "metadata", "annotations")
    # Helm marks CRDs with the same annotation.
    is_helms = annotations.get("helm.sh/hook", "crd-install") != "crd-install"
    return is_helms or "argocd.argoproj.io/hook" in annotations


def is_nameless_hook(obj: Obj) -> bool:
    """The API server names it anew each time, so nothing live is ever its counterpart."""
    is_generated = text(obj, "metadata", "generateName") and not text(obj, "metadata", "name")
    return bool(is_generated) and is_hook(obj)
