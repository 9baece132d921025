"""Builds a kustomization. Its whole tree is inspected first, so no tool meets a remote base."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.fields import mapping
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import key_of
from gitops.kube.text_files import decode
from gitops.kube.yaml.reader import read_documents
from gitops.kube.yaml.scalars import as_dumped, as_kustomize
from gitops.sources import documents
from gitops.sources.manifests.files import LoadedManifest, distinct, read_manifests
from gitops.sources.manifests.kustomize import tool
from gitops.sources.manifests.kustomize.kustomization import (
    FILE_NAMES,
    REMOTE_ADVICE,
    Kustomization,
    Reference,
    file_references,
    find,
)
from gitops.sources.manifests.kustomize.shortcut import (
    reason_in_lists,
    reason_in_objects,
    reason_in_yaml,
)
from gitops.sources.tree import Tree, real

_LOCAL_CONFIG = "config.kubernetes.io/local-config"
_BUILD_ANNOTATIONS = [f"config.kubernetes.io/{name}" for name in ("path", "index", "origin")]


@dataclass
class _Inputs:
    """The resources below one kustomization, as their files hold them."""

    kustomization: Kustomization
    #: Why building them takes Kustomize, or nothing.
    why_kustomize: str
    manifests: list[LoadedManifest] = field(default_factory=list)
    #: Of this kustomization and all below it.
    folders: set[Path] = field(default_factory=set)


class _Inspection:
    def __init__(self, tree: Tree, with_lines: bool, restrictor: LoadRestrictor) -> None:
        self._tree, self._with_lines, self._restrictor = tree, with_lines, restrictor
        self._done: dict[Path, _Inputs] = {}
        self._open: list[Path] = []
        self.problems: list[Problem] = []

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            self.problems.extend(error.problems)

    def inputs(self, path: Path) -> _Inputs:
        folder = real(path.parent)
        if folder not in self._done:
            self._open.append(folder)
            try:
                self._done[folder] = self._inspect(
                    Kustomization.read(path, self._tree), path.parent
                )
            finally:
                self._open.pop()
        return self._done[folder]

    def _inspect(self, owner: Kustomization, folder: Path) -> _Inputs:
        found = _Inputs(owner, owner.why_kustomize)
        if sum(os.path.lexists(folder / name) for name in FILE_NAMES) > 1:
            message = "is one of several kustomization files in its folder"
            raise BadInputError(Problem(message, owner.file, hint="Kustomize takes only one"))
        self.problems.extend(owner.helm_problems())
        for reference in owner.resources():
            with self._noting():
                below = self._resource(owner, folder, reference)
                found.why_kustomize = found.why_kustomize or below.why_kustomize
                found.manifests += below.manifests
                found.folders |= below.folders
        home = self._open[-1]
        if not found.folders.isdisjoint(home.parents):
            found.why_kustomize = found.why_kustomize or f"a base that holds {owner.file} itself"
        found.folders.add(home)
        self._files(owner, folder, file_references(owner.settings))
        for reference in owner.plugins():
            with self._noting():
                for settings in self._plugin_settings(owner, folder, reference):
                    loaded = (r._replace(place=reference.place) for r in file_references(settings))
                    self._files(owner, folder, loaded)
        if not found.why_kustomize:
            found.manifests = distinct(found.manifests, allow_equal=False)
        else:
            # A base may come in twice under two prefixes, and is one source all the same.
            found.manifests = list({id(m): m for m in found.manifests}.values())
        return found

    def _locate(self, owner: Kustomization, folder: Path, reference: Reference) -> Path:
        path, hint = _joined(folder, reference.target), ""
        if reference.is_remote:
            fault, hint = "is remote, and nothing is fetched", REMOTE_ADVICE
        elif not (fault := self._tree.fault(path)):
            fault, hint = self._misplacement(path, real(folder))
        if fault:
            raise BadInputError(owner.problem(f"{reference} {fault}", reference.place, hint))
        return path

    def _misplacement(self, path: Path, folder: Path) -> tuple[str, str]:
        if path.is_dir():
            if real(path) in self._open:
                return "includes this kustomization in turn", "break the cycle"
            if len(self._open) >= limits.NESTING:
                return f"is nested deeper than the limit of {limits.NESTING} levels", ""
        elif not path.is_file():
            return "is not a regular file", ""
        elif self._restrictor is LoadRestrictor.NONE:
            # A checkout's own files hold its credentials, and no syncer has them.
            return ("is inside .git", "") if ".git" in real(path).parts else ("", "")
        elif not real(path).is_relative_to(folder):
            hint = "if your syncer allows that, as Flux does, pass --load-restrictor none"
            return "is outside the kustomization's folder", hint
        return "", ""

    def _resource(self, owner: Kustomization, folder: Path, reference: Reference) -> _Inputs:
        path = self._locate(owner, folder, reference)
        if path.is_file():
            data, file = self._tree.read_bytes(path), self._tree.name(path)
            content = decode(data, file)
            found = _read_resources(content, file, self._with_lines)
            reason = reason_in_yaml(data, content) or reason_in_lists(content, found)
            return _Inputs(owner, reason and f"{reason} in {file}", found)
        if (inner := find(path)) is None:
            message = f"{reference} has no kustomization.yaml"
            raise BadInputError(owner.problem(message, reference.place, "list its files instead"))
        return self.inputs(inner)

    def _plugin_settings(
        self, owner: Kustomization, folder: Path, reference: Reference
    ) -> list[object]:
        if reference.is_inline:
            return [d.value for d in read_documents(reference.target, owner.file, as_dumped)]
        found = self._resource(owner, folder, reference)
        if not found.why_kustomize or self.problems:
            return [manifest.obj for manifest in found.manifests]
        # A patch may change which files the settings name.
        built = _run_kustomize(_joined(folder, reference.target), found, self._restrictor)
        return [manifest.obj for manifest in built]

    def _files(self, owner: Kustomization, folder: Path, references: Iterable[Reference]) -> None:
        """Checks the files that a kustomization loads, to apply limits and give errors a line."""
        for reference in references:
            with self._noting():
                if reference.is_inline and not reference.is_remote:
                    read_documents(reference.target, owner.file, as_dumped)
                    continue
                path = self._locate(owner, folder, reference)
                if reference.is_yaml:
                    documents.parse(self._tree.read(path), self._tree.name(path), as_dumped)


def _joined(folder: Path, target: str) -> Path:
    """Returns the path that Kustomize would open for a reference.

    Kustomize cancels `name/..` before it follows any link, which the system does after.
    """
    return folder / os.path.normpath(target)


def _as_annotation(verbatim: object) -> str:
    if isinstance(verbatim, dict | list):
        return ""
    return verbatim if isinstance(verbatim, str) else orjson.dumps(verbatim).decode()


def _read_resources(content: str, file: str, with_lines: bool) -> list[LoadedManifest]:
    """Returns the objects of a resource file as Kustomize reads them.

    Kustomize takes an annotation's text as it stands, so `sync-wave: 1` is "1".
    """
    found = read_manifests(content, file, as_kustomize, with_lines=with_lines)
    values = (value for m in found for value in mapping(m.obj, "metadata", "annotations").values())
    if any(not isinstance(value, str) or value[:4].isdigit() for value in values):
        verbatim = documents.parse(content, file, str)
        twins = (o for d in verbatim for _, o in documents.members(d.value))
        twins = (twin for twin in twins if twin and isinstance(twin, dict))
        for manifest, twin in zip(found, twins, strict=False):
            annotations = mapping(manifest.obj, "metadata", "annotations")
            for key in annotations:
                value = twin["metadata"]["annotations"][key]
                annotations[key] = _as_annotation(value)
    return found


def _as_kustomize_leaves_it(manifests: list[LoadedManifest]) -> Iterator[LoadedManifest]:
    """Drops local configuration and Kustomize's own annotations, as Kustomize always does."""
    for manifest in manifests:
        metadata = manifest.obj["metadata"]
        annotations = mapping(metadata, "annotations")
        for key in _BUILD_ANNOTATIONS:
            annotations.pop(key, None)
        if not annotations:
            metadata.pop("annotations", None)
        if annotations.get(_LOCAL_CONFIG, "false") == "false":
            yield manifest


def _traced(built: list[LoadedManifest], inputs: _Inputs) -> Iterator[LoadedManifest]:
    """Gives each built object the place of its source, or else of the kustomization."""
    sources = {key_of(source.obj): source for source in inputs.manifests}
    moved = {key._replace(namespace=""): source for key, source in sources.items()}
    generated = LoadedManifest({}, inputs.kustomization.file, inputs.kustomization.document)
    for manifest in built:
        key = key_of(manifest.obj)
        source = sources.get(key) or moved.get(key._replace(namespace=""), generated)
        yield replace(source, obj=manifest.obj)


def _run_kustomize(
    folder: Path, inputs: _Inputs, restrictor: LoadRestrictor
) -> list[LoadedManifest]:
    file = inputs.kustomization.file
    content = tool.run(real(folder), file, restrictor, inputs.why_kustomize)
    return read_manifests(
        content, f"the build of {file}", as_kustomize, with_lines=False, skip_nameless_hooks=True
    )


def build_kustomization(
    path: Path, tree: Tree, restrictor: LoadRestrictor, *, with_lines: bool
) -> list[LoadedManifest]:
    if restrictor is LoadRestrictor.NONE:
        tree = tree.confined(path.parent)
    inspection = _Inspection(tree, with_lines, restrictor)
    try:
        inputs = inspection.inputs(path)
    except BadInputError as error:
        raise BadInputError(*inspection.problems, *error.problems) from error
    if inspection.problems:
        raise BadInputError(*dict.fromkeys(inspection.problems))
    inputs.why_kustomize = inputs.why_kustomize or reason_in_objects(
        manifest.obj for manifest in inputs.manifests
    )
    if not inputs.why_kustomize:
        return list(_as_kustomize_leaves_it(inputs.manifests))
    return list(_traced(_run_kustomize(path.parent, inputs, restrictor), inputs))
