"""Writes drifted fields where the cluster's own files hold them: in a patch, a manifest, or a
kustomization's settings.

Which of them has the last word is Kustomize's to say, so each is tried, the likeliest first.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gitops.accept import patches
from gitops.accept.carrying import carried, differs, is_scalar, substituted, with_field_of
from gitops.accept.goal import Field, Steps
from gitops.accept.spellings import Pair, pairs_around
from gitops.errors import BadInputError
from gitops.kube.fields import Obj
from gitops.kube.paths import value_at
from gitops.kube.yaml.editing import remove_value, value_in, with_value
from gitops.kube.yaml.reader import FieldPath
from gitops.sources.manifests.kustomize.targets import PATCH_LISTS
from gitops.workflows.accept.draft import Draft, Edit, Files
from gitops.workflows.accept.inputs import Role
from gitops.workflows.accept.pieces import Piece, documents_of, pieces_of

# These name files and objects, and give no field its value.
_NO_VALUES = ("resources", "bases", "components", "path", "target", "apiVersion", "kind", "patch")

_Change = Callable[[Any], Any]


def write_into_files(draft: Draft) -> None:
    draft.settle(_Holders(draft).edits)


class _Holders:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._own = draft, draft.inputs.own_files()
        self._by_kind: dict[str, dict[str, list[tuple[Piece, Obj]]]] = defaultdict(dict)
        self._operations: list[tuple[Piece, list[Obj]]] = []
        self._settings: list[tuple[Piece, Obj]] = []
        for file, role in self._own.items():
            for piece, value in () if role is Role.DATA else pieces_of(draft.files, file, role):
                if piece.role is Role.PATCH and patches.is_operations(value):
                    self._operations.append((piece, value))
                elif isinstance(value, dict):
                    by_name = self._by_kind[str(value.get("kind"))]
                    by_name.setdefault(_name(value), []).append((piece, value))
                    if piece.role is Role.KUSTOMIZATION or value.get("apiVersion") == "builtin":
                        self._settings.append((piece, value))

    def _sides(self, field: Field) -> tuple[Obj, Obj]:
        old = self._draft.built[field.key]
        return old, with_field_of(old, self._draft.goal.wanted[field.key], field.steps)

    def edits(self, field: Field) -> Iterator[Edit]:
        for piece, value, change in self._changes(field):
            if differs(value, change(value)):
                yield Edit([field], partial(self._change, piece, change))
        pairs = [p for p in pairs_around(*self._sides(field)) if is_scalar(p.old)]
        for file in (file for file, role in self._own.items() if role is Role.DATA):
            with suppress(BadInputError):
                if _with_data(self._draft.files.text(file), pairs) != self._draft.files.text(file):
                    yield Edit([field], partial(self._change_data, file, pairs))

    def _changes(self, field: Field) -> Iterator[tuple[Piece, Any, _Change]]:
        def in_patch(value: Any) -> Any:
            return patches.without_emptied(value, carried(value, *self._sides(field), adds=False))

        def in_manifest(value: Any) -> Any:
            return carried(value, *self._sides(field))

        def in_operations(value: Any) -> Any:
            is_such = patches.is_operations(value)
            return patches.carried_operations(value, *self._sides(field)) if is_such else value

        # A prefix may be added to a name later, and a patch with a target may have any.
        found = self._by_kind[field.key.kind]
        exact = found.get(field.key.name, [])
        others = (each for name, same in found.items() if name != field.key.name for each in same)
        for piece, value in (each for each in exact if each[0].role is Role.PATCH):
            # Where the hot-fix restores what a spec says, the spec should have the word again.
            if self._draft.inputs.specs or _deletes(value, field.steps):
                yield piece, value, partial(patches.without_field, steps=field.steps)
            yield piece, value, in_patch
        yield from ((p, v, in_operations) for p, v in self._operations)
        yield from ((p, v, in_manifest) for p, v in exact if p.role is Role.RESOURCE)
        for piece, value in others:
            if piece.role is Role.PATCH:
                yield piece, value, in_patch
            elif _name(value) in field.key.name:
                yield piece, value, in_manifest
        pairs = [pair for pair in pairs_around(*self._sides(field)) if is_scalar(pair.old)]
        for piece, value in self._settings:
            for place, own in _scalars(value, ()):
                for new in dict.fromkeys(substituted(own, p.old, p.new) for p in pairs):
                    yield piece, value, partial(_with_setting, place, new)

    def _change(self, piece: Piece, change: _Change, files: Files) -> str:
        value = change(piece.read(files))
        is_idle = piece.role is Role.PATCH and patches.is_idle(value)
        if not (is_idle and self._drop(piece, files)):
            piece.write(files, value)
        return self._draft.inputs.name(piece.file)

    def _change_data(self, file: Path, pairs: list[Pair], files: Files) -> str:
        files.write(file, _with_data(files.text(file), pairs))
        return self._draft.inputs.name(file)

    def _drop(self, piece: Piece, files: Files) -> bool:
        """Takes out a patch that is left with nothing to do, if it is all of its file or entry."""
        if len(piece.places) > 1:
            listed = piece.places[0][1:3]
            text = replace(piece, places=piece.places[:1]).read(files)
            if listed[0] not in PATCH_LISTS or len(documents_of(text)) > 1:
                return False
            _unlist(files, piece.file, listed)
            return True
        if len(documents_of(files.text(piece.file))) > 1:
            return False
        for owner in (p for p, _ in self._settings if p.role is Role.KUSTOMIZATION):
            for key in PATCH_LISTS:
                for index, entry in enumerate(owner.read(files).get(key) or ()):
                    path = entry.get("path") if isinstance(entry, dict) else entry
                    if os.path.normpath(owner.file.parent / str(path)) == str(piece.file):
                        _unlist(files, owner.file, (key, index))
                        files.write(piece.file, None)
                        return True
        return False


def _unlist(files: Files, kustomization: Path, entry: FieldPath) -> None:
    text = files.text(kustomization)
    is_last = len(documents_of(text)[0][entry[0]]) == 1
    files.write(kustomization, remove_value(text, entry[:1] if is_last else entry))


def _deletes(patch: Obj, steps: Steps) -> bool:
    return any(value_at(patch, steps[: depth + 1]) is None for depth in range(len(steps)))


def _name(obj: Obj) -> str:
    return str(value_at(obj, ("metadata", "name")))


def _scalars(value: Any, place: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if is_scalar(value):
        yield place, value
    children = (
        value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    )
    for step, child in children:
        if step not in _NO_VALUES:
            yield from _scalars(child, (*place, step))


def _with_setting(place: FieldPath, new: Any, settings: Any) -> Any:
    if is_scalar(new):
        return with_value(settings, place, new)
    holder = value_in(settings, place[:-1]).copy()
    value_in(holder, place[-1:])
    del holder[place[-1]]
    return with_value(settings, place[:-1], holder)


def _with_data(text: str, pairs: list[Pair]) -> str:
    """A generator's file with the new value: as all of it, or after `KEY=` on one of its lines."""
    for pair in (pair for pair in pairs if isinstance(pair.new, str)):
        if text == pair.old:
            return str(pair.new)
        old, new = (f"{pair.names[-1]}={value}" for value in (pair.old, pair.new))
        text = "\n".join(new if line == old else line for line in text.split("\n"))
    return text
