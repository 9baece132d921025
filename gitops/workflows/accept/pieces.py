"""The objects and patches in a cluster's own files, each of which can be edited in place."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gitops.errors import BadInputError
from gitops.kube.yaml.editing import UneditableError, rewrite, set_value, value_in
from gitops.kube.yaml.reader import FieldPath, read_documents
from gitops.kube.yaml.scalars import as_kubectl
from gitops.sources import documents
from gitops.sources.manifests.kustomize.kustomization import Reference
from gitops.workflows.accept.draft import Files
from gitops.workflows.accept.inputs import Role

_SEPARATOR = "\n---"
_FILE_OR_TEXT = ("patchesStrategicMerge", "transformers")


def documents_of(text: str) -> list[Any]:
    return [document.value for document in read_documents(text, "", as_kubectl)]


@dataclass(frozen=True)
class Piece:
    file: Path
    role: Role
    #: Which of the parts between the file's `---` lines. Only that is parsed for an edit.
    part: int
    #: The document's index, and the way into it. Each further one goes on in the text found there.
    places: tuple[FieldPath, ...]

    def read(self, files: Files) -> Any:
        value: Any = value_in(_parts(files.text(self.file)), (self.part,))
        for place in self.places:
            if not isinstance(value, str):
                raise UneditableError(place[1:])
            value = value_in(documents_of(value), place)
        return value

    def write(self, files: Files, value: Any) -> None:
        parts = _parts(files.text(self.file))
        parts[self.part] = _written(value_in(parts, (self.part,)), self.places, value)
        files.write(self.file, "".join(parts))


def _parts(text: str) -> list[str]:
    first, *rest = text.split(_SEPARATOR)
    if not all(part[:1] in ("", "\n", " ") for part in rest):
        return [text]
    parts = [first, *(_SEPARATOR[1:] + part for part in rest)]
    return [*(part + "\n" for part in parts[:-1]), parts[-1]]


def _written(text: str, places: tuple[FieldPath, ...], value: Any) -> str:
    (document, *path), inner = places[0], places[1:]
    if inner:
        value = _written(value_in(documents_of(text), places[0]), inner, value)
    if path:
        return set_value(text, tuple(path), value, int(document))
    return rewrite(text, value, int(document))


def pieces_of(files: Files, file: Path, role: Role) -> Iterator[tuple[Piece, Any]]:
    """Each piece with its value now. A file that is no YAML has none."""
    with suppress(BadInputError):
        for index, part in enumerate(_parts(files.text(file))):
            with suppress(BadInputError):
                yield from _in_text(part, Piece(file, role, index, ()))


def _in_text(text: str, outer: Piece) -> Iterator[tuple[Piece, Any]]:
    for index, document in enumerate(documents_of(text)):
        is_resource = outer.role is Role.RESOURCE
        for within, value in documents.members(document) if is_resource else [((), document)]:
            yield replace(outer, places=(*outer.places, (index, *within))), value
        for place, inline in () if is_resource else _inline_texts(document, (index,), ""):
            yield from _in_text(
                inline, replace(outer, role=Role.PATCH, places=(*outer.places, place))
            )


def _inline_texts(value: Any, place: FieldPath, key: str) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _inline_texts(child, (*place, name), name)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _inline_texts(child, (*place, index), key)
    elif isinstance(value, str) and (
        key == "patch" or (key in _FILE_OR_TEXT and Reference(value, place).is_inline)
    ):
        yield place, value
