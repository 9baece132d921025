"""Turns a file, however an editor or a shell saved it, into text with plain newlines."""

import codecs
import difflib
import json
import re
import sys
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube.limits import MIB

#: Stands for `-`. It is not opened, which fails where the standard input is a socket.
STANDARD_INPUT = Path("/dev/stdin")
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BOM = "\ufeff"


def too_large(file: str, limit: int) -> BadInputError:
    return BadInputError(Problem(f"larger than the limit of {limit // MIB} MiB", file))


def read_text(path: Path, limit: int, file: str = "") -> str:
    """Returns a file's text. `file` is the name that errors show, if not the path."""
    file = file or str(path)
    return decode(read_bytes(path, limit, file), file)


def read_bytes(path: Path, limit: int, file: str) -> bytes:
    try:
        if path == STANDARD_INPUT and sys.stdin:
            data = sys.stdin.buffer.read(limit + 1)
        elif path.stat().st_size > limit:
            raise too_large(file, limit)
        else:
            with path.open("rb") as stream:
                # A pipe has no size to ask for, so the read is bounded too.
                data = stream.read() if path.is_file() else stream.read(limit + 1)
    except OSError as error:
        raise BadInputError(Problem(f"cannot be read: {error.strerror}", file)) from error
    if len(data) > limit:
        raise too_large(file, limit)
    return data


def decode(data: bytes, file: str) -> str:
    """Returns UTF-8, UTF-16 or UTF-32 bytes as text, without a BOM and with plain newlines."""
    try:
        content = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = Problem("not UTF-8 or UTF-16 text", file, line, "save the file as UTF-8")
        raise BadInputError(problem) from error
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    suspect = "<<<<<<<" in content or ">>>>>>>" in content
    if suspect and (marker := _CONFLICT_MARKER.search(content)):
        line = content.count("\n", 0, marker.start()) + 1
        raise BadInputError(Problem("a leftover merge conflict", file, line, "resolve the merge"))
    return content


def plain_newlines(content: str) -> str:
    """Returns text without a BOM, and with plain newlines."""
    return content.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def with_newlines_of(original: str, edited: str) -> str:
    """Undoes `plain_newlines`. Old lines keep their endings, and new ones end as the first."""
    mark = _BOM if original.startswith(_BOM) else ""
    if "\r" not in original:
        return mark + edited
    saved, lines = _LINE.findall(original.removeprefix(_BOM)), _LINE.findall(edited)
    ending = saved[0][len(saved[0].rstrip("\r\n")) :]
    matcher = difflib.SequenceMatcher(None, [*map(plain_newlines, saved)], lines, autojunk=False)
    result = [line.replace("\n", ending) for line in lines]
    for old, new, size in matcher.get_matching_blocks():
        result[new : new + size] = saved[old : old + size]
    return mark + "".join(result)


def encode_like(original: bytes, edited: str) -> bytes:
    """Undoes `decode`: returns edited text with the encoding, BOM and newlines of its file."""
    encoding = json.detect_encoding(original).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if original.startswith(codecs.BOM_UTF16_LE) else "-be"
    return with_newlines_of(original.decode(encoding), edited).encode(encoding)
