"""The files of a dump, wherever they are packed. Nothing is ever unpacked onto a disk."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.text_files import decode, read_text, too_large

# For one compressed file. The standard library tells the compression only of a tar archive.
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
    *(EOFError, OSError, ValueError, RuntimeError),
)


@dataclass(frozen=True)
class DumpFile:
    #: The path inside the dump, with forward slashes. Empty if the dump is this one file.
    path: str
    #: What errors call it.
    file: str
    #: Valid until the next file is taken.
    read: Callable[[], str]


class ContainerError(BadInputError):
    """The archive or folder is broken or past a limit, so that reading cannot go on."""


def _damaged(file: str, error: Exception) -> ContainerError:
    if isinstance(error, OSError) and error.strerror:
        return ContainerError(Problem(f"cannot be read: {error.strerror}", file))
    return ContainerError(Problem(f"a damaged archive: {error}", file, hint="copy it again"))


class _LimitedStream:
    """The bytes of a tar archive within our limits, since `tarfile` believes any header's size."""

    def __init__(self, stream: IO[bytes], file: str) -> None:
        self._stream, self._file = stream, file
        self.tell, self.seekable, self.close = stream.tell, stream.seekable, stream.close

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * limits.MIB:
            raise _damaged(self._file, ValueError(f"a header claims {size:,} bytes"))
        self._admit(self.tell())
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        self._admit(position)
        return self._stream.seek(position)

    def _admit(self, position: int) -> None:
        if position > limits.ARCHIVE_BYTES:
            limit = limits.ARCHIVE_BYTES // limits.MIB // 1024
            raise ContainerError(Problem(f"unpacks past the limit of {limit} GiB", self._file))


class _StrictHeader(tarfile.TarInfo):
    """Refuses a missing or corrupt header, which `tarfile` would take for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(f"cut short or corrupt ({error})") from error


def _unpack(opener: Callable[[], IO[bytes] | None], size: int, file: str) -> str:
    if size > limits.DUMP_FILE_BYTES:
        raise ContainerError(*too_large(file, limits.DUMP_FILE_BYTES).problems)
    data = io.BytesIO()
    try:
        shutil.copyfileobj(opener() or io.BytesIO(), data, limits.MIB)
    except _DAMAGE as error:
        raise _damaged(file, error) from error
    return decode(data.getvalue(), file)


class _LimitedTarFile(tarfile.TarFile):
    """A tar archive under any compression, read within our limits."""

    tarinfo = _StrictHeader

    def __init__(self, name: str, mode: Any, fileobj: IO[bytes]) -> None:
        limited: Any = _LimitedStream(fileobj, name)
        super().__init__(name, mode, limited)


def _in_tar(archive: tarfile.TarFile, file: str) -> Iterator[DumpFile]:
    with archive:
        while member := archive.next():
            # The module keeps every header, for a random access that we never make.
            archive.members.clear()  # type: ignore[attr-defined]
            opener = partial(archive.extractfile, member) if member.isreg() else io.BytesIO
            name = f"{file}/{member.name}"
            yield DumpFile(member.name, name, partial(_unpack, opener, member.size, name))


def _in_zip(stream: IO[bytes], file: str) -> Iterator[DumpFile]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            name = f"{file}/{member.filename}"
            read = partial(_unpack, partial(archive.open, member), member.file_size, name)
            yield DumpFile(member.filename.replace("\\", "/"), name, read)


def _in_single_file(raw: io.BufferedReader, file: str) -> Iterator[DumpFile]:
    raw.seek(0)
    head = raw.peek()
    decompress = next((f for mark, f in _DECOMPRESSORS.items() if head.startswith(mark)), None)
    with decompress(raw) if decompress else raw as stream:
        # Seeking measures a compressed file without holding it in memory.
        size = stream.seek(limits.DUMP_FILE_BYTES + 1) if decompress else raw.seek(0, os.SEEK_END)
        stream.seek(0)
        yield DumpFile("", file, partial(_unpack, lambda: stream, size, file))


def _in_file(path: Path) -> Iterator[DumpFile]:
    file = str(path)
    with path.open("rb") as raw:
        try:
            found = _in_tar(_LimitedTarFile.open(file, fileobj=raw), file)
        except tarfile.ReadError:
            # A zip archive is known by its end, so one that was cut short has only its name.
            is_zip = zipfile.is_zipfile(raw) or path.suffix == ".zip"
            found = _in_zip(raw, file) if is_zip else _in_single_file(raw, file)
        yield from found


def _read_regular(path: str) -> str:
    """Returns a file's text, or nothing for a dangling link or a pipe, which would block."""
    return read_text(Path(path), limits.DUMP_FILE_BYTES) if Path(path).is_file() else ""


def _in_folder(folder: Path) -> Iterator[DumpFile]:
    def refuse(error: OSError) -> None:
        raise _damaged(str(error.filename), error) from error

    # The folder's own path counts too: the user may point at a part of a must-gather.
    inside, given = folder.resolve().as_posix(), str(folder)
    for parent, folders, names in os.walk(given, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            file = f"{parent}/{name}"
            yield DumpFile(inside + file[len(given) :], file, partial(_read_regular, file))


def files_of(dump: Path) -> Iterator[DumpFile]:
    """Yields every file, in one pass. Only those whose `read` is called are opened."""
    try:
        if dump.is_dir():
            found = _in_folder(dump)
        elif dump.is_file():
            found = _in_file(dump)
        else:
            found = iter(
                [DumpFile("", str(dump), partial(read_text, dump, limits.DUMP_FILE_BYTES))]
            )
        for count, entry in enumerate(found):
            if count >= limits.DUMP_FILES:
                message = f"holds more than the limit of {limits.DUMP_FILES:,} files"
                raise BadInputError(Problem(message, str(dump)))
            yield entry
    except _DAMAGE as error:
        raise _damaged(str(dump), error) from error
