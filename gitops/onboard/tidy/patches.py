"""The patches of an overlay, and what they do to rendered objects.

This is a quick model of Kustomize, for trying many edits. A real build proves the result.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gitops.errors import BadInputError
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import Key, key_of, name_of
from gitops.kube.paths import ABSENT, pointer_steps, value_at, without
from gitops.kube.yaml.editing import with_value
from gitops.kube.yaml.reader import read_documents, read_value
from gitops.kube.yaml.scalars import as_kustomize
from gitops.onboard.tidy.fields import paths, pruned
from gitops.onboard.tidy.workspace import Workspace
from gitops.sources.manifests.kustomize.kustomization import FILE_NAMES
from gitops.sources.manifests.kustomize.targets import is_named_for, may_select
from gitops.stack.field_effects import Steps

IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
_LITERAL = re.compile(r"(?:[\w-]|\\[.-])+")
_PLAIN_TARGET = {"group", "version", "kind", "name", "namespace"}


@dataclass(frozen=True)
class Patch:
    #: Its entry in the kustomization.
    entry: Obj
    #: A merge, or the operations of a JSON patch.
    document: Any
    #: Empty unless it is the only document in a file of the overlay's own.
    file: str = ""

    @property
    def is_merge(self) -> bool:
        return isinstance(self.document, dict)

    @property
    def body(self) -> Any:
        """What it says beside the name of its object."""
        body = self.document
        for path in IDENTITY if self.is_merge else ():
            body = pruned(body, path)
        return body

    def reaches(self, key: Key) -> bool:
        target = mapping(self.entry, "target")
        return may_select(target, key) if target else is_named_for(self.document, key)

    @cached_property
    def only_name(self) -> str:
        """The name of all that it reaches. Empty where a pattern may take several."""
        if not (target := mapping(self.entry, "target")):
            return name_of(self.document) if self.is_merge else ""
        name = text(target, "name")
        return name.replace("\\", "") if _LITERAL.fullmatch(name) else ""

    def applied_to(self, obj: Obj) -> Obj:
        """Raises where Kustomize would: for an operation on a field that is not there."""
        if self.is_merge:
            merged: Obj = _merged(obj, self.body)
            return merged
        for operation in self.document:
            path = _steps(operation)
            if value_at(obj, path[:-1] if operation["op"] == "add" else path) is ABSENT:
                raise BadInputError(f"{key_of(obj)} has no {operation['path']} to patch")
            is_removal = operation["op"] == "remove"
            obj = without(obj, path) if is_removal else with_value(obj, path, operation["value"])
        return obj

    def fields(self) -> list[Steps]:
        """What it sets, each block before its fields."""
        return list(paths(self.body) if self.is_merge else map(_steps, self.document))

    def without(self, path: Steps) -> "Patch":
        if self.is_merge:
            return replace(self, document=pruned(self.document, path))
        return replace(self, document=[each for each in self.document if _steps(each) != path])


def _steps(operation: Obj) -> Steps:
    return pointer_steps(operation["path"])


def _merged(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(value) if isinstance(value, dict) else {}
    for key, child in patch.items():
        if child is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), child)
    return merged


def _is_modelled(entry: Obj, document: Any) -> bool:
    target = mapping(entry, "target")
    if not (target.keys() <= _PLAIN_TARGET and entry.keys() <= {"path", "patch", "target"}):
        return False
    if isinstance(document, dict):
        has_directive = any(path[-1].startswith("$") for path in paths(document))
        return not has_directive and bool(target or all(key_of(document)[1::2]))
    return isinstance(document, list) and all(
        text(each, "op") in ("add", "replace", "remove")
        and text(each, "path").startswith("/")
        and not any(step == "-" or step.isdecimal() for step in _steps(each))
        for each in document
    )


def kustomization_in(work: Workspace, folder: str) -> str:
    """The path of a folder's kustomization."""
    named = (f"{folder}/{name}" for name in FILE_NAMES)
    return next(
        (path for path in named if (work.root / path).exists()), f"{folder}/{FILE_NAMES[0]}"
    )


def settings_in(work: Workspace, folder: str) -> Obj:
    path = kustomization_in(work, folder)
    settings: Obj = read_value(work.read(path), path, as_kustomize)
    return settings


def read_patches(work: Workspace, folder: str, *, are_own: bool = True) -> Iterator[Patch]:
    """The patches that the model covers, in the order of Kustomize: its components' come first."""
    settings = settings_in(work, folder)
    for component in strings(settings, "components"):
        yield from read_patches(work, os.path.normpath(f"{folder}/{component}"), are_own=False)
    entries = items(settings, "patches")
    for entry in entries:
        with suppress(BadInputError):
            file = os.path.normpath(f"{folder}/{entry['path']}") if "path" in entry else ""
            source = work.read(file) if file else text(entry, "patch")
            documents = [each.value for each in read_documents(source, file, as_kustomize)]
            is_alone = (
                len(documents) == 1 == sum(e.get("path") == entry.get("path") for e in entries)
            )
            own = file if are_own and is_alone and file.startswith(f"{folder}/") else ""
            yield from (Patch(entry, each, own) for each in documents if _is_modelled(entry, each))


def reached_by(patches: Sequence[Patch], keys: Collection[Key]) -> list[list[Key]]:
    named: dict[str, list[Key]] = defaultdict(list)
    for key in keys:
        named[key.name].append(key)
    return [list(filter(p.reaches, named[p.only_name] if p.only_name else keys)) for p in patches]
