"""Writes drifted fields into small patches of the cluster's own overlay."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from gitops.accept import patches
from gitops.accept.carrying import with_field_of
from gitops.accept.goal import Field
from gitops.errors import BadInputError
from gitops.kube.fields import Obj
from gitops.kube.objects import Key
from gitops.kube.paths import ABSENT, value_at
from gitops.kube.yaml.editing import set_value
from gitops.kube.yaml.writer import write_yaml
from gitops.render.parts import given
from gitops.sources.manifests.kustomize.targets import is_named_for
from gitops.workflows.accept.draft import Draft, Edit, Files
from gitops.workflows.accept.inputs import Role
from gitops.workflows.accept.pieces import Piece, documents_of, pieces_of

_FOLDER = "patches"
_NAME_LENGTH = 100
_CONTENT_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")


def write_into_patches(draft: Draft) -> None:
    own = draft.inputs.own_files()
    overlays = [_Overlay(draft, file) for file in draft.inputs.reach.tops if file in own]
    draft.settle(lambda field: (e for overlay in overlays for e in overlay.edits(field)))


def _pattern(name: str) -> str:
    """Kustomize reads a target's fields as patterns."""
    return re.escape(name).replace("\\-", "-")


@lru_cache(maxsize=2)
def _first_document(text: str) -> Obj:
    """Each field asks several times. Nobody changes the answer."""
    document: Obj = documents_of(text)[0]
    return document


class _Overlay:
    def __init__(self, draft: Draft, file: Path) -> None:
        self._draft, self._file = draft, file
        self._paths: dict[str, Path] = {}
        self._read: dict[tuple[str, object], list[tuple[Piece, Any]]] = {}

    def edits(self, field: Field) -> Iterator[Edit]:
        """Merges read best. A JSON patch can edit one entry of a list, and can say any value."""
        built, wanted = self._draft.built[field.key], self._draft.goal.wanted[field.key]
        forms = [self._merge, self._operations]
        if patches.changes_entries(field.steps, built, wanted):
            forms.reverse()
        targets = list(self._targets(field.key))
        for form in forms:
            yield from (Edit([field], partial(form, field, target)) for target in targets)
        yield Edit([field], partial(self._transformer, field))

    def _settings(self, files: Files) -> Obj:
        return _first_document(files.text(self._file))

    def _targets(self, key: Key) -> Iterator[Key]:
        """What the object may be called when this kustomization's patches are applied."""
        settings = self._settings(self._draft.files)
        for name in dict.fromkeys((_CONTENT_HASH.sub("", key.name), key.name)):
            name = name.removeprefix(str(settings.get("namePrefix") or ""))
            name = name.removesuffix(str(settings.get("nameSuffix") or ""))
            yield key._replace(
                name=name, namespace="" if "namespace" in settings else key.namespace
            )

    def _merge(self, field: Field, target: Key, files: Files) -> str:
        wanted = self._draft.goal.wanted[field.key]
        for piece, patch in self._listed(files, target):
            if isinstance(patch, dict):
                piece.write(files, patches.merging(patch, field.steps, wanted))
                return self._draft.inputs.name(piece.file)
        identity = given(name=target.name, namespace=target.namespace)
        head = {"apiVersion": wanted["apiVersion"], "kind": target.kind, "metadata": identity}
        entry = {} if target == field.key else {"target": _selector(target)}
        return self._add(files, target, patches.merging(head, field.steps, wanted), entry)

    def _operations(self, field: Field, target: Key, files: Files) -> str:
        found = self._json_patch(field)
        for piece, patch in self._listed(files, target)[:1]:
            if patches.is_operations(patch):
                piece.write(files, [*patch, *found])
                return self._draft.inputs.name(piece.file)
        return self._add(files, target, found, {"target": _selector(target)})

    def _transformer(self, field: Field, files: Files) -> str:
        """Runs after the kustomization's own `labels`, `images` and `replacements`."""
        key = field.key._replace(name=_CONTENT_HASH.sub("", field.key.name))
        path = self._free_path(files, key)
        plugin = {
            "apiVersion": "builtin",
            "kind": "PatchTransformer",
            "metadata": {"name": path.stem},
        }
        body = {"target": _selector(key), "patch": write_yaml(self._json_patch(field))}
        files.write(path, write_yaml(plugin | body))
        self._append(files, "transformers", f"{_FOLDER}/{path.name}")
        return self._draft.inputs.name(path)

    def _json_patch(self, field: Field) -> list[Obj]:
        built = self._draft.built[field.key]
        changed = with_field_of(built, self._draft.goal.wanted[field.key], field.steps)
        return list(patches.operations(built, changed))

    def _listed(self, files: Files, target: Key) -> list[tuple[Piece, Any]]:
        """The own patch files that are for this object alone, the last to be applied first."""
        found, selector = [], _selector(target)
        for entry in self._settings(files).get("patches") or ():
            path = value_at(entry, ("path",))
            if path is ABSENT or entry.get("target", selector) != selector:
                continue
            for piece, patch in self._pieces(files, str(path)):
                if "target" in entry or is_named_for(patch, target):
                    found.append((piece, patch))
        return found[::-1]

    def _pieces(self, files: Files, path: str) -> list[tuple[Piece, Any]]:
        """Of an own patch file. It is read again only once it is edited."""
        if path not in self._paths:
            self._paths[path] = Path(os.path.normpath(self._file.parent / path))
        file = self._paths[path]
        if (version := (path, files.edits.get(file, ABSENT))) not in self._read:
            is_patch = self._is_patch(files, file)
            self._read[version] = list(pieces_of(files, file, Role.PATCH)) if is_patch else []
        return self._read[version]

    def _is_patch(self, files: Files, file: Path) -> bool:
        return not file.is_symlink() and (file in files.edits or self._draft.inputs.is_own(file))

    def _free_path(self, files: Files, key: Key) -> Path:
        folder = self._file.parent / _FOLDER
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise BadInputError(f"{self._draft.inputs.name(folder)} is no folder of this overlay")
        stem = re.sub(r"[^a-z0-9]+", "-", f"{key.kind}-{key.name}".lower())[:_NAME_LENGTH].strip(
            "-"
        )
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        return next(p for p in paths if not (os.path.lexists(p) or files.edits.get(p)))

    def _add(self, files: Files, target: Key, patch: Any, entry: Obj) -> str:
        path = self._free_path(files, target)
        files.write(path, write_yaml(patch))
        self._append(files, "patches", {"path": f"{_FOLDER}/{path.name}"} | entry)
        return self._draft.inputs.name(path)

    def _append(self, files: Files, key: str, entry: Any) -> None:
        place = (key, len(self._settings(files).get(key) or ()))
        files.write(self._file, set_value(files.text(self._file), place, entry))


def _selector(key: Key) -> Obj:
    return given(group=key.group, kind=key.kind, name=_pattern(key.name), namespace=key.namespace)
