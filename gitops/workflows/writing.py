"""Writes to the user's folder: one command at a time, and all of its change or none.

Each file or folder is first made in full beside its place, as `.NAME.new`. Only then are they
renamed in. A journal names them, so that the next writer can clear up after a run that was killed.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gitops.errors import BadInputError, Problem

#: The journal's name while drafts are being made, and once all of them are whole.
_DRAFTING, _RENAMING = ".gpu-gitops-drafting", ".gpu-gitops-renaming"

#: Makes a file or a folder at the path that it is given. If it makes nothing, the place is emptied.
Maker = Callable[[Path], None]


@contextmanager
def file_errors(action: str, shown: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot be {action}: {error.strerror or error}"
        raise BadInputError(Problem(message, shown)) from error


@contextmanager
def locked(root: Path, *, read_only: bool = False) -> Iterator[None]:
    """Waits for any other writer. The lock is on the folder itself, and ends with the process."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if read_only else fcntl.LOCK_EX)
        if not read_only:
            with file_errors("cleared of an unfinished write", str(root)):
                _clear_up(root)
        yield
    finally:
        os.close(descriptor)


def set_aside(target: Path) -> Path:
    return target.with_name(f".{target.name}.old")


def _draft(target: Path) -> Path:
    return target.with_name(f".{target.name}.new")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _fill_gap(target: Path, source: Path) -> None:
    if os.path.lexists(source) and not os.path.lexists(target):
        source.rename(target)


def _journalled(root: Path, journal: str) -> list[Path]:
    """The paths that a journal names.

    A journal may have come with a clone, so none of its paths may lead elsewhere.
    """
    if not (root / journal).is_file():
        return []
    # What follows the last separator was cut short.
    names = map(Path, os.fsdecode((root / journal).read_bytes()).split("\0")[:-1])
    return [root / n for n in names if n.name and not n.is_absolute() and ".." not in n.parts]


def _clear_up(root: Path) -> None:
    """Removes what a killed run left, and fills the places that it left empty.

    Replaces nothing, as the user may have worked there since. `render` finds that stale.
    """
    for target in _journalled(root, _RENAMING):
        _fill_gap(target, _draft(target))
        _remove(_draft(target))
        _remove(set_aside(target))
    for target in _journalled(root, _DRAFTING):
        _remove(_draft(target))
    for journal in (_RENAMING, _DRAFTING):
        _remove(root / journal)


def _first_missing(root: Path, name: str) -> Path:
    """The highest folder on the way to a path that does not exist yet, or else the path.

    A folder that has to be made is part of the draft, so that a failure leaves none behind.
    """
    above = (root / folder for folder in reversed(Path(name).parents))
    return next((folder for folder in above if not os.path.lexists(folder)), root / name)


def _rename_in(root: Path, targets: list[Path]) -> None:
    drafted = [target for target in targets if os.path.lexists(_draft(target))]
    try:
        (root / _DRAFTING).rename(root / _RENAMING)
        for target in targets:
            with file_errors("written", str(target.relative_to(root))):
                _fill_gap(set_aside(target), target)
                _fill_gap(target, _draft(target))
    except BaseException:
        for target in drafted:
            _fill_gap(_draft(target), target)
        for target in targets:
            _fill_gap(target, set_aside(target))
        _fill_gap(root / _DRAFTING, root / _RENAMING)
        raise


def write_whole(root: Path, makers: Mapping[str, Maker]) -> None:
    """Replaces what is at each path inside `root`. The caller holds the lock."""
    tops = {name: _first_missing(root, name) for name in makers}
    targets = list(dict.fromkeys(tops.values()))
    try:
        with file_errors("written", next(iter(makers))):
            listed = "".join(f"{target.relative_to(root)}\0" for target in targets)
            (root / _DRAFTING).write_bytes(os.fsencode(listed))
            for target in targets:
                # The first release kept no journal of what it left.
                _fill_gap(target, set_aside(target))
                _remove(set_aside(target))
                _remove(_draft(target))
        for name, make in makers.items():
            draft = _draft(tops[name]) / (root / name).relative_to(tops[name])
            with file_errors("written", name):
                draft.parent.mkdir(parents=True, exist_ok=True)
                make(draft)
        _rename_in(root, targets)
    finally:
        # Whatever stays is still in the journal.
        with suppress(OSError):
            _clear_up(root)


def new_file(target: Path, text: str) -> Maker:
    def make(draft: Path) -> None:
        if os.path.lexists(target):
            raise FileExistsError("it exists already")
        draft.write_bytes(text.encode())

    return make
