"""Builds an overlay on top of generated files that have not been written yet."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.yaml.reader import read_documents
from gitops.render.files import first_overlay
from gitops.sources.manifests import build_objects
from gitops.sources.manifests.kustomize.kustomization import (
    Kustomization,
    Reference,
    file_references,
    find,
)
from gitops.sources.tree import Tree, real, repository_of


def build_overlay(
    root: Path, overlay: str, generated: str, files: Mapping[str, str], restrictor: LoadRestrictor
) -> list[Obj] | None:
    """The objects of an overlay on top of `files`.

    `overlay` and `generated` are folders in `root`. None if the overlay adds nothing.
    The build runs on a copy, so that `render --check` and a failure leave the repository alone.
    """
    root = real(root)
    kustomization = find(root / overlay)
    if not kustomization or Tree().read(kustomization) == first_overlay(Path(overlay).name):
        return None
    with tempfile.TemporaryDirectory(prefix="gpu-gitops-") as temporary:
        # An overlay may reach above the root, so the copy keeps each folder's whole path.
        top = real(Path(temporary))
        copy = top / root.relative_to(root.anchor)
        is_free = restrictor is LoadRestrictor.NONE
        boundary = repository_of(root) if is_free else Path(root.anchor)
        for source in inputs_of(root / overlay, seen={real(root / generated)}):
            if is_free and not real(source).is_relative_to(boundary):
                raise Tree(root).refusal(source, "leads out of the repository")
            _copy(source, top, root)
        shutil.rmtree(copy / generated, ignore_errors=True)
        for path, text in files.items():
            (copy / generated / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / generated / path).write_bytes(text.encode())
        try:
            return build_objects([copy / overlay], top, restrictor)
        except BadInputError as error:
            raise BadInputError(
                *(_with_repository_paths(p, copy, root) for p in error.problems)
            ) from error


def outside_inputs(root: Path, overlay: str, generated: str) -> list[str]:
    """The folders and files that an overlay takes in, outside its own two, relative to it."""
    home = real(root / overlay)
    found = inputs_of(home, seen={real(root / generated)})
    # A link and its target can each change.
    folders = {path for folder in found for path in (folder, real(folder))}
    outside = (folder for folder in folders if not folder.is_relative_to(home))
    return sorted(Path(os.path.relpath(folder, home)).as_posix() for folder in outside)


def inputs_of(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Each kustomization's folder, and the files that it takes from outside that."""
    if real(folder) in seen or not folder.is_dir() or not (path := find(folder)):
        return
    seen.add(real(folder))
    yield folder
    kustomization = Kustomization.read(path, Tree())
    for reference in local_references(kustomization, folder):
        target = Path(os.path.normpath(folder / reference.target))
        if os.path.isdir(target):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
            yield from inputs_of(target, seen)
        elif os.path.isfile(target) and not target.is_relative_to(folder):  # noqa: PTH113
            yield target


def local_references(kustomization: Kustomization, folder: Path) -> list[Reference]:
    """The files and folders that a kustomization and its plugins name."""
    found = [*kustomization.resources(), *file_references(kustomization.settings)]
    for plugin in kustomization.plugins():
        found.append(plugin)
        # What cannot be read is for the build to report.
        with suppress(BadInputError):
            content = plugin.target if plugin.is_inline else Tree().read(folder / plugin.target)
            found += (r for d in read_documents(content) for r in file_references(d.value))
    return [reference for reference in found if not (reference.is_remote or reference.is_inline)]


def _copy(source: Path, top: Path, root: Path) -> None:
    target = top / source.relative_to(source.anchor)
    try:
        if source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            return
        shutil.copytree(
            source,
            target,
            ignore=shutil.ignore_patterns(".git"),
            copy_function=shutil.copyfile,
            ignore_dangling_symlinks=True,
            dirs_exist_ok=True,
        )
    except OSError as error:
        raise Tree(root).refusal(source, "holds something that cannot be read") from error


def _with_repository_paths(problem: Problem, copy: Path, root: Path) -> Problem:
    inside = f"{root.relative_to(root.anchor)}/"
    file, message = (
        text.replace(f"{copy}/", "").replace(inside, "") for text in (problem.file, problem.message)
    )
    hint = problem.hint or "the reconciler's rights follow from the built overlay"
    return replace(problem, file=file, message=message, hint=hint)
