"""Tells, without building, that a cluster's manifests are the same in two trees.

A build is settled by each kustomization's own folder, and by the files and folders that it names.
Whatever is in doubt counts as changed.
"""

import os
from pathlib import Path

from gitops.catalog.marks import GENERATED
from gitops.errors import BadInputError
from gitops.kube import limits
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.sources.git.partial_checkouts import PartialCheckout
from gitops.sources.manifests.kustomize import kustomization
from gitops.sources.manifests.kustomize.kustomization import Kustomization, file_references
from gitops.sources.tree import Tree, real


def _contents(folder: str) -> dict[str, bytes | str]:
    """The bytes of each file below a folder, and the target of each link."""
    found: dict[str, bytes | str] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                found[entry.name] = os.readlink(entry.path)  # noqa: PTH115
            elif entry.is_dir():
                found |= {f"{entry.name}/{k}": v for k, v in _contents(entry.path).items()}
            elif entry.is_file():
                with open(entry.path, "rb", buffering=0) as stream:  # noqa: PTH123 (twice as fast)
                    found[entry.name] = stream.read()
    return found


class Trees:
    """A repository at the base commit and in the working tree.

    `base` and `head` are the tops of the repository. The paths asked about lie in `head`.
    """

    def __init__(self, checkout: PartialCheckout, load_restrictor: LoadRestrictor) -> None:
        self.base, self.head = real(checkout.base), checkout.commit.top
        self.checkout, self.load_restrictor = checkout, load_restrictor
        self._tree = Tree(self.head)
        self._same: dict[Path, bool] = {}

    def at_base(self, path: Path) -> Path:
        """Where the path lies at the base, with the postponed folders on the way written."""
        if GENERATED in path.parts:
            self.checkout.complete(Path(os.path.normpath(step)) for step in (path, *path.parents))
        return self._mirrored(path)

    def _mirrored(self, path: Path) -> Path:
        return self.base / path.relative_to(self.head)

    def same_file(self, path: Path) -> bool:
        if ".." not in path.parts and not self.checkout.postponed.keys().isdisjoint(path.parents):
            return path.is_file()
        try:
            return path.read_bytes() == self.at_base(path).read_bytes()
        except OSError:
            return False

    def same_build(self, folder: Path, depth: int = 0) -> bool:
        target = real(folder)
        if not target.is_relative_to(self.head):
            return False
        if real(self._mirrored(folder)) != self._mirrored(target):
            return False
        if target not in self._same:
            # Stands while the answer is worked out, which ends a cycle.
            self._same[target] = False
            try:
                self._same[target] = depth < limits.NESTING and self._compare(target, depth)
            except (BadInputError, OSError, ValueError):
                return False
        return self._same[target]

    def _plain_files_if_same(self, folder: Path) -> set[str] | None:
        if folder in self.checkout.postponed:
            return set(self.checkout.names_in(folder))
        contents = _contents(str(folder))
        if contents != _contents(str(self.at_base(folder))):
            return None
        return {name for name, content in contents.items() if isinstance(content, bytes)}

    def _compare(self, folder: Path, depth: int) -> bool:
        file = kustomization.find(folder)
        if file is None:
            return False
        plain = self._plain_files_if_same(folder)
        if plain is None or not (file.name in plain or self.same_file(file)):
            return False
        found = Kustomization.read(file, self._tree)
        if found.plugins() and self.load_restrictor is LoadRestrictor.NONE:
            # A plugin's settings name further files, which may lie anywhere.
            return False
        # What is no plain file of this folder is a folder, a link to either, or a mistake.
        others = (
            folder / reference.target
            for reference in (
                *found.resources(),
                *found.plugins(),
                *file_references(found.settings),
            )
            if not (reference.is_inline or reference.target in plain)
        )
        return all(
            self.same_build(path, depth + 1) if path.is_dir() else self.same_file(path)
            for path in others
        )
