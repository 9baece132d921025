"""A temporary folder that comes back when it is deleted, and does not outlast a kill -9 for long.

Its process holds a lock on it. The system drops that lock however the process ends, so a folder
that can be locked belongs to nobody.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from gitops.errors import BadInputError, Problem
from gitops.kube.limits import MIB

_PREFIX = "gpu-gitops-work-"
# Git takes back its last file when a write fails, so a full disk can still have a little room.
_LEAST_ROOM = MIB


class WorkFolderError(BadInputError):
    """This process cannot write its own files, where another replica may well be able to."""


class _SweptError(Exception):
    """Another process removed a new folder before it was locked."""


@contextmanager
def own_files() -> Iterator[None]:
    """Turns an OSError into a WorkFolderError, around work on temporary files alone."""
    try:
        yield
    except OSError as error:
        message = f"no temporary folder can be written: {error.strerror or error}"
        raise WorkFolderError(Problem(message, hint="make room, or set TMPDIR")) from error


class WorkFolder:
    def __init__(self) -> None:
        self._path, self._lock = _create()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The folder, which is made again if it has been deleted.

        A lost folder gets a new name, since another user could have taken the old one.
        """
        if self.is_lost:
            lost = self._lock
            self._path, self._lock = _create()
            os.close(lost)
        return self._path

    @property
    def is_lost(self) -> bool:
        return not _is_at(self._path, self._lock)

    def require_room(self) -> None:
        with own_files(), tempfile.TemporaryFile(dir=self.path) as probe:
            probe.write(bytes(_LEAST_ROOM))

    def empty(self, name: str) -> None:
        """Removes the folder of that name inside this one."""
        if not self.is_lost:
            shutil.rmtree(self._path / name, ignore_errors=True)

    def close(self) -> None:
        self.empty("")
        os.close(self._lock)


def sweep() -> None:
    """Removes the folders that this user's killed processes have left."""
    with suppress(OSError):
        for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                lock = _open(path)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.fstat(lock).st_uid == os.getuid():
                        shutil.rmtree(path)
                finally:
                    os.close(lock)


def _create() -> tuple[Path, int]:
    """Returns a new folder, and the descriptor that holds its lock."""
    # Most commands import this module and make no folder, so they are spared the import.
    import tenacity

    with own_files():
        parent = Path(tempfile.gettempdir()).resolve()
        parent.mkdir(parents=True, exist_ok=True)
        retrying = tenacity.Retrying(retry=tenacity.retry_if_exception_type(_SweptError))
        return retrying(_create_in, parent)


def _open(path: Path) -> int:
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _is_at(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.lstat(), os.fstat(descriptor))
    except OSError:
        return False


def _create_in(parent: Path) -> tuple[Path, int]:
    path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with suppress(FileNotFoundError):
        lock = _open(path)
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_at(path, lock):
            return path, lock
        os.close(lock)
    raise _SweptError
