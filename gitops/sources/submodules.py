"""Finds submodules that are not checked out. Each is an empty folder, which seems whole."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_FILE = ".gitmodules"
_PATH = re.compile(r"^\s*path\s*=\s*(.*?)\s*$", re.MULTILINE)


def declare(root: Path, submodules: Iterable[str]) -> None:
    """Makes the list agree with the commit, whose own may be absent or incomplete."""
    if lines := "".join(f"path = {_quoted(path)}\n" for path in submodules):
        (root / _FILE).unlink(missing_ok=True)
        (root / _FILE).write_text(lines, "utf-8", "surrogateescape")


def absent_submodule(path: Path) -> Path | None:
    """The one that a real path is, or lies in."""
    with suppress(OSError, ValueError):
        folder = next(each for each in (path, *path.parents) if each.exists())
        if not folder.is_dir() or any(folder.iterdir()):
            return None
        for top in (top for top in folder.parents if (top / _FILE).is_file()):
            declared = _PATH.findall((top / _FILE).read_text("utf-8", "surrogateescape"))
            name = folder.relative_to(top).as_posix()
            if name in declared or _quoted(name) in declared:
                return folder
    return None


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)
