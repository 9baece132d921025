"""The ways in which a spec might write the values around a change. All of them are guesses."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gitops.accept.carrying import as_text, changed_children, differs, is_scalar
from gitops.accept.goal import Steps
from gitops.drift.changes import are_mappings
from gitops.drift.embedded import parse_embedded
from gitops.errors import BadInputError
from gitops.kube import ignition
from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT

_MOST_WORDS = 3


class Pair(NamedTuple):
    """A value before and after, either of which may be ABSENT."""

    #: The keys that lead to it.
    names: Steps
    old: Any
    new: Any


def pairs_around(old: Any, new: Any, names: Steps = ()) -> Iterator[Pair]:
    """Each differing value and each value that holds one, in every spelling."""
    if not differs(old, new):
        return
    yield Pair(names, old, new)
    for spell in _SPELLINGS:
        with suppress(BadInputError):
            before, after = (v if v is ABSENT else spell(names, v) for v in (old, new))
            if before is not None and after is not None:
                yield from pairs_around(before, after, names)
    if isinstance(old, str) and isinstance(new, str) and "\n" in old:
        yield from _changed_words(names, old, new)
    for key, before, after in changed_children(old, new):
        yield from pairs_around(before, after, (*names, key) if key else names)


def _changed_words(names: Steps, old: str, new: str) -> Iterator[Pair]:
    """A value that was filled into a text, such as a Dockerfile."""
    before, after = old.split(), new.split()
    if len(before) == len(after):
        changed = dict.fromkeys((a, b) for a, b in zip(before, after, strict=True) if a != b)
        yield from (Pair(names, *words) for words in list(changed)[:_MOST_WORDS])


def _entries_with(value: Any, key: str) -> list[Obj] | None:
    is_such = isinstance(value, list) and are_mappings(value)
    return value if is_such and all(isinstance(e.get(key), str) for e in value) else None


def _document(names: Steps, value: Any) -> Any:
    return parse_embedded(names, value) if names and isinstance(value, str) else None


def _lines(_: Steps, value: Any) -> Any:
    return value.splitlines() if isinstance(value, str) and "\n" in value else None


def _options(_: Steps, value: Any) -> Any:
    """`[--poll=30s]` as `{poll: 30s}`. A bare flag is true."""
    if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        return None
    parts = (item.lstrip("-").partition("=") for item in value if "=" in item or item[:1] == "-")
    return {name: setting if sign else True for name, sign, setting in parts}


def _variables(_: Steps, value: Any) -> Any:
    entries = _entries_with(value, "name")
    if entries is None or any(entry.keys() - {"name", "value"} for entry in entries):
        return None
    return {entry["name"]: entry.get("value", "") for entry in entries}


def _taints(_: Steps, value: Any) -> Any:
    def taint(entry: Obj) -> str:
        parts = (("", entry["key"]), ("=", entry.get("value")), (":", entry.get("effect")))
        return "".join(sign + as_text(part) for sign, part in parts if part)

    entries = _entries_with(value, "key")
    return None if entries is None else [taint(entry) for entry in entries]


def _files(names: Steps, value: Any) -> Any:
    entries = _entries_with(value, "path")
    if entries is None or names[-1] != "files":
        return None
    files = map(ignition.decode_file, entries)
    return {
        file.path: {"content": (file.content or b"").decode(errors="replace")}
        | ({} if file.mode == ignition.DEFAULT_MODE else {"mode": f"{file.mode:04o}"})
        for file in files
    }


def _image_parts(value: Any) -> list[str] | None:
    keys = ("repository", "image", "version")
    is_image = isinstance(value, dict) and all(is_scalar(value.get(key)) for key in keys)
    return [str(value[key]) for key in keys] if is_image else None


def _image(_: Steps, value: Any) -> Any:
    parts = _image_parts(value)
    return parts and f"{parts[0]}/{parts[1]}{'@' if ':' in parts[2] else ':'}{parts[2]}"


def _repository(_: Steps, value: Any) -> Any:
    parts = _image_parts(value)
    return parts and f"{parts[0]}/{parts[1]}"


def _names(_: Steps, value: Any) -> Any:
    """`{keySecret: {name: a}}` as `{keySecret: a}`."""
    if not (isinstance(value, dict) and value):
        return None
    are_names = all(isinstance(v, dict) and v.keys() == {"name"} for v in value.values())
    return {key: child["name"] for key, child in value.items()} if are_names else None


def _only_item(_: Steps, value: Any) -> Any:
    is_single = isinstance(value, list) and len(value) == 1 and is_scalar(value[0])
    return value[0] if is_single else None


#: Each gives None for a value that it cannot spell.
_SPELLINGS = (
    *(_document, _lines, _options, _variables, _taints, _files),
    *(_image, _repository, _names, _only_item),
)
