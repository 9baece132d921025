"""The files that a build may read, and the names that its errors give them."""

import os
import stat
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.text_files import decode, read_bytes
from gitops.sources.submodules import absent_submodule

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def repository_of(folder: Path) -> Path:
    """The checkout that holds a folder. Without one, the working folder stands in if it can."""
    folder = real(folder)
    for top in (folder, *folder.parents):
        if os.path.lexists(top / ".git"):
            return top
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


class Tree:
    """With a root, such as a checkout of somebody's repository, no path or link may leave it."""

    def __init__(self, root: Path | None = None, boundary: Path | None = None) -> None:
        """A `boundary` confines as a root does, and leaves the names of files as they are."""
        self._given = root
        self._root = root and real(root)
        self._boundary = self._root or boundary

    def confined(self, folder: Path) -> "Tree":
        """This tree if it has a root, and else one that ends with the folder's repository."""
        return self if self._root else Tree(boundary=repository_of(folder))

    def name(self, path: Path) -> str:
        for root in filter(None, (self._given, self._root)):
            if path.is_relative_to(root):
                return os.path.normpath(path.relative_to(root))
        return os.path.normpath(path)

    def refusal(self, path: Path, message: str, hint: str = "") -> BadInputError:
        return BadInputError(Problem(message, self.name(path), hint=hint))

    def fault(self, path: Path) -> str:
        """Why the path cannot be used, or nothing."""
        try:
            if self._boundary and not real(path).is_relative_to(self._boundary):
                return "leads out of the repository"
            if stat.S_ISDIR(path.stat().st_mode):
                return self.submodule_fault(path)
        except FileNotFoundError:
            return self.submodule_fault(path) or "does not exist"
        except OSError as error:
            return f"cannot be read: {error.strerror}"
        except ValueError:
            return "is not a path"
        return ""

    def submodule_fault(self, path: Path) -> str:
        if submodule := absent_submodule(real(path)):
            return f"needs the submodule {self.name(submodule)}, which is not checked out"
        return ""

    def admit(self, path: Path) -> None:
        if fault := self.fault(path):
            raise self.refusal(path, fault)

    def read(self, path: Path) -> str:
        return decode(self.read_bytes(path), self.name(path))

    def read_bytes(self, path: Path) -> bytes:
        self.admit(path)
        content = read_bytes(path, limits.MANIFEST_BYTES, self.name(path))
        if content.startswith(_LFS_POINTER):
            raise self.refusal(path, "is kept in Git LFS, and only its pointer is here")
        return content

    def children(self, folder: Path) -> list[Path]:
        """In order of name, without hidden ones."""
        try:
            return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
        except OSError as error:
            raise self.refusal(folder, f"cannot be read: {error.strerror}") from error
