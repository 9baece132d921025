"""Turns paths into the objects that Argo CD or Flux would apply from them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import file_name
from gitops.kube.yaml.scalars import as_kubectl
from gitops.sources import documents
from gitops.sources.manifests.files import LoadedManifest, distinct, read_manifests
from gitops.sources.manifests.kustomize import kustomization
from gitops.sources.manifests.kustomize.build import build_kustomization
from gitops.sources.manifests.kustomize.kustomization import Kustomization
from gitops.sources.tree import Tree, real

__all__ = ["LoadedManifest", "build", "build_clusters", "build_objects", "fallback_name"]


class _ManifestBuilder:
    def __init__(
        self, tree: Tree, with_lines: bool, restrictor: LoadRestrictor, whole: bool
    ) -> None:
        self._tree, self._with_lines, self._restrictor = tree, with_lines, restrictor
        self._whole = whole
        self._visited: set[Path] = set()
        #: By the kustomization or the folder that they come from.
        self.parts: dict[Path, list[LoadedManifest]] = defaultdict(list)
        self.problems: list[Problem] = []

    def add(self, path: Path, depth: int = 0) -> None:
        try:
            self._tree.admit(path)
            if path.is_dir():
                self._add_folder(path, depth)
            elif path.name in kustomization.FILE_NAMES:
                self._add_folder(path.parent, depth)
            else:
                self.parts[path.parent] += read_manifests(
                    self._tree.read(path),
                    self._tree.name(path),
                    as_kubectl,
                    with_lines=self._with_lines,
                    skip_strays=depth > 0,
                    skip_nameless_hooks=not self._whole,
                )
        except BadInputError as error:
            self.problems.extend(error.problems)

    def _add_folder(self, folder: Path, depth: int) -> None:
        if real(folder) in self._visited:
            return
        self._visited.add(real(folder))
        if depth > limits.NESTING:
            raise self._tree.refusal(folder, f"deeper than the limit of {limits.NESTING} folders")
        children = self._tree.children(folder)
        if file := kustomization.find(folder):
            # A component is a part of whichever kustomization names it, and no build of its own.
            if not (depth and Kustomization.read(file, self._tree).is_component):
                self.parts[file] += build_kustomization(
                    file, self._tree, self._restrictor, with_lines=self._with_lines
                )
        elif folder / "Chart.yaml" in children:
            raise self._tree.refusal(folder, "is a Helm chart", "pass the output of helm template")
        else:
            for child in children:
                named = child.suffix.lower() in documents.SUFFIXES and not child.is_fifo()
                if named or child.is_dir() or self._tree.submodule_fault(child):
                    self.add(child, depth + 1)


def build(
    paths: Sequence[Path],
    *,
    root: Path | None = None,
    with_lines: bool = False,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    whole: bool = False,
) -> list[LoadedManifest]:
    """Returns the manifests in kustomizations, folders or files, or raises with every mistake.

    With a `root`, nothing outside it is read, and files are named relative to it.
    A hook with a generated name is left out, or refused if the result has to be `whole`.
    """
    parts = _build_parts(paths, root, with_lines, load_restrictor, whole)
    return distinct((manifest for part in parts for manifest in part), allow_equal=True)


def build_clusters(
    paths: Sequence[Path], load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY
) -> list[list[LoadedManifest]]:
    """Returns the manifests of each cluster under the paths.

    Lines are kept. Folders that define one object differently are separate clusters.
    """
    parts = _build_parts(paths, None, with_lines=True, restrictor=load_restrictor)
    try:
        return [distinct((manifest for part in parts for manifest in part), allow_equal=True)]
    except BadInputError:
        return [distinct(part, allow_equal=True) for part in parts if part]


def _build_parts(
    paths: Sequence[Path],
    root: Path | None,
    with_lines: bool,
    restrictor: LoadRestrictor,
    whole: bool = False,
) -> list[list[LoadedManifest]]:
    found = _ManifestBuilder(Tree(root), with_lines, restrictor, whole)
    for path in paths:
        found.add(path)
    if found.problems:
        raise BadInputError(*dict.fromkeys(found.problems))
    return list(found.parts.values())


def build_objects(
    paths: Sequence[Path],
    root: Path | None = None,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
) -> list[Obj]:
    return [manifest.obj for manifest in build(paths, root=root, load_restrictor=load_restrictor)]


def fallback_name(paths: Sequence[Path]) -> str:
    """Returns the cluster's name where no expectations give one: the first path's folder."""
    path, first = paths[0], real(paths[0])
    if path.is_dir() or path.is_file():
        folder = first if first.is_dir() else first.parent
    elif path.exists() or str(path) == "-":
        # A pipe has no folder of its own.
        folder = Path.cwd()
    else:
        # A path that a commit lacks still tells whose verdict that is.
        folder = first.parent if first.suffix.lower() in documents.SUFFIXES else first
    return file_name(folder.name) or "cluster"
