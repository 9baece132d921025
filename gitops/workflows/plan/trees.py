"""Tells, without building, that a cluster's manifests are the same in two trees.

A build is settled by each kustomization's own folder, and by the files and folders that it names.
Whatever is in doubt counts as changed.
"""

import os
from pathlib import Path

from gitops.errors import BadInputError
from gitops.kube import limits
from gitops.kube.load_restrictor import LoadRestrictor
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

    def __init__(self, base: Path, head: Path, load_restrictor: LoadRestrictor) -> None:
        self.base, self.head, self.load_restrictor = real(base), real(head), load_restrictor
        self._tree = Tree(self.head)
        self._same: dict[Path, bool] = {}

    def at_base(self, path: Path) -> Path:
        return self.base / path.relative_to(self.head)

    def same_file(self, path: Path) -> bool:
        try:
            return path.read_bytes() == self.at_base(path).read_bytes()
        except OSError:
            return False

    def same_build(self, folder: Path, depth: int = 0) -> bool:
        target = real(folder)
        if not target.is_relative_to(self.head) or real(self.at_base(folder)) != self.at_base(
            target
        ):
            return False
        if target not in self._same:
            # Stands while the answer is worked out, which ends a cycle.
            self._same[target] = False
            try:
                self._same[target] = depth < limits.NESTING and self._compare(target, depth)
            except (BadInputError, OSError, ValueError):
                return False
        return self._same[target]

    def _compare(self, folder: Path, depth: int) -> bool:
        file = kustomization.find(folder)
        if file is None:
            return False
        contents = _contents(str(folder))
        if contents != _contents(str(self.at_base(folder))):
            return False
        if not isinstance(contents.get(file.name), bytes) and not self.same_file(file):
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
            if not (reference.is_inline or isinstance(contents.get(reference.target), bytes))
        )
        return all(
            self.same_build(path, depth + 1) if path.is_dir() else self.same_file(path)
            for path in others
        )
