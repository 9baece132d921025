"""Brings `generated/<name>/` in line with what was compiled: whole, or not at all."""

import difflib
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS
from gitops.errors import BadInputError, Problem
from gitops.render.files import KUSTOMIZATION, MARK, first_overlay
from gitops.workflows import writing
from gitops.workflows.render.compiling import Compiled

_OVERLAY_FILES = (KUSTOMIZATION, "kustomization.yml", "Kustomization")


@dataclass(frozen=True)
class Update:
    """One cluster's folder, as it is and as it should be. Paths are inside the folder."""

    name: str
    old: dict[str, str]
    new: dict[str, str]
    #: Files that we did not write, which stay.
    foreign: list[str]
    lacks_overlay: bool = False

    @property
    def is_stale(self) -> bool:
        return self.old != self.new or self.lacks_overlay

    def diff(self) -> str:
        pairs = {
            f"{GENERATED}/{self.name}/{path}": (self.old.get(path), self.new.get(path))
            for path in sorted(self.old.keys() | self.new.keys())
        }
        if self.lacks_overlay:
            pairs[f"{OVERLAYS}/{self.name}/{KUSTOMIZATION}"] = (None, first_overlay(self.name))
        return "".join(
            line if line.endswith("\n") else line + "\n"
            for path, (old, new) in pairs.items()
            if old != new
            for line in difflib.unified_diff(
                (old or "").splitlines(keepends=True),
                (new or "").splitlines(keepends=True),
                "/dev/null" if old is None else f"a/{path}",
                "/dev/null" if new is None else f"b/{path}",
            )
        )


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is below a folder, but for the folders. Links are not followed."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(Path(entry.path), f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry


def _survey(root: Path, name: str, new: dict[str, str], lacks_overlay: bool = False) -> Update:
    folder, shown = root / GENERATED / name, f"{GENERATED}/{name}"
    if folder.is_symlink() or folder.parent.is_symlink():
        raise BadInputError(Problem("is reached through a link", shown, hint="use a real folder"))
    needed_folders = {path.rpartition("/")[0] for path in new}
    old, foreign = {}, []
    with writing.file_errors("read", shown):
        # A run that was killed between its two renames left the folder aside.
        source = folder if folder.exists() else writing.set_aside(folder)
        for path, entry in _entries(source) if source.exists() else ():
            is_file = entry.is_file(follow_symlinks=False)
            # Newlines are translated, since a checkout may have given the files CRLF.
            text = Path(entry.path).read_text("utf-8-sig", "replace") if is_file else ""
            if is_file and (path in new or text.startswith(MARK)):
                old[path] = text
            elif path in new or path in needed_folders:
                raise BadInputError(Problem("is in the way", f"{shown}/{path}", hint="move it"))
            else:
                foreign.append(path)
    # A file of ours may have lost its first line. In a folder with none of ours, it is another's.
    if old and not any(text.startswith(MARK) for text in old.values()):
        message = "was not written by render, and would be overwritten"
        raise BadInputError(
            *(Problem(message, f"{shown}/{p}", hint="move it") for p in sorted(old))
        )
    return Update(name, old if source == folder else {}, new, sorted(foreign), lacks_overlay)


def has_overlay(root: Path, name: str) -> bool:
    folder = root / OVERLAYS / name
    return any(os.path.lexists(folder / file) for file in _OVERLAY_FILES)


def update_for(root: Path, compiled: Compiled) -> Update:
    return _survey(root, compiled.name, compiled.files, not has_overlay(root, compiled.name))


def removals(root: Path) -> list[Update]:
    """The updates that take our files out of the folders of clusters whose overlay is gone."""
    folders = sorted((root / GENERATED).glob("[!.]*/"))
    gone = (f for f in folders if not (root / OVERLAYS / f.name).exists() and not f.is_symlink())
    return [update for folder in gone if (update := _survey(root, folder.name, {})).is_stale]


def _make_folder(folder: Path, update: Update, draft: Path) -> None:
    for parent in {path.rpartition("/")[0] for path in (*update.new, *update.foreign)}:
        (draft / parent).mkdir(parents=True, exist_ok=True)
    for path, text in update.new.items():
        (draft / path).write_bytes(text.encode())
    for path in update.foreign:
        shutil.copy2(folder / path, draft / path, follow_symlinks=False)


def makers_of(root: Path, updates: Iterable[Update]) -> dict[str, writing.Maker]:
    makers: dict[str, writing.Maker] = {}
    for update in updates:
        if update.old != update.new:
            folder = f"{GENERATED}/{update.name}"
            makers[folder] = partial(_make_folder, root / folder, update)
        if update.lacks_overlay:
            path = f"{OVERLAYS}/{update.name}/{KUSTOMIZATION}"
            makers[path] = writing.new_file(root / path, first_overlay(update.name))
    return makers


def apply(root: Path, updates: Iterable[Update]) -> None:
    """Writes all of the updates or none. The caller has held the lock since it worked them out."""
    if makers := makers_of(root, updates):
        writing.write_whole(root, makers)
