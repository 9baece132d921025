"""The files that a build may read: none outside its repository, or in an absent submodule."""

import json
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.text_files import decode, read_bytes

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_GITMODULES = ".gitmodules"
_SUBMODULE_PATH = re.compile(r"^\s*path\s*=\s*(.*?)\s*$", re.MULTILINE)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def repository_of(folder: Path) -> Path:
    """Returns the top of the repository that holds a folder.

    Outside any, that is the working folder if it holds the folder, and else the folder itself.
    """
    folder = real(folder)
    for top in (folder, *folder.parents):
        if os.path.lexists(top / ".git"):
            return top
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


class Tree:
    """Reads the files of a build, and names them in errors.

    With a root, such as a checkout of somebody's repository, no path or link may leave it.
    """

    def __init__(self, root: Path | None = None, boundary: Path | None = None) -> None:
        """A `boundary` confines as a root does, and leaves the names of files as they are."""
        self._given = root
        self._root = root and real(root)
        self._boundary = self._root or boundary

    def confined(self, folder: Path) -> "Tree":
        """Returns this tree if it has a root, and else one confined to the folder's repository."""
        return self if self._root else Tree(boundary=repository_of(folder))

    def name(self, path: Path) -> str:
        for root in filter(None, (self._given, self._root)):
            if path.is_relative_to(root):
                return os.path.normpath(path.relative_to(root))
        return os.path.normpath(path)

    def refusal(self, path: Path, message: str, hint: str = "") -> BadInputError:
        return BadInputError(Problem(message, self.name(path), hint=hint))

    def fault(self, path: Path) -> str:
        """Returns why the path cannot be used, or nothing."""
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
        """Returns a folder's entries in order of name, without hidden ones."""
        try:
            return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
        except OSError as error:
            raise self.refusal(folder, f"cannot be read: {error.strerror}") from error


def declare_submodules(root: Path, submodules: Iterable[str]) -> None:
    """Writes a .gitmodules with these paths, since the commit's own may be incomplete."""
    if lines := "".join(f"path = {_quoted(path)}\n" for path in submodules):
        (root / _GITMODULES).unlink(missing_ok=True)
        (root / _GITMODULES).write_text(lines, "utf-8", "surrogateescape")


def absent_submodule(path: Path) -> Path | None:
    """Returns the submodule that a real path is or lies in, if that is not checked out."""
    with suppress(OSError, ValueError):
        folder = next(each for each in (path, *path.parents) if each.exists())
        if not folder.is_dir() or any(folder.iterdir()):
            return None
        for top in (top for top in folder.parents if (top / _GITMODULES).is_file()):
            declared = _SUBMODULE_PATH.findall(
                (top / _GITMODULES).read_text("utf-8", "surrogateescape")
            )
            name = folder.relative_to(top).as_posix()
            if name in declared or _quoted(name) in declared:
                return folder
    return None


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)
