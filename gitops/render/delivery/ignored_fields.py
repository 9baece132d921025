"""`ignoreDrift` in each syncer's terms, so that neither undoes what Git excuses.

A syncer also stops applying Git's own changes to such a field. So a path that it cannot be told
exactly is warned of, and never widened.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from gitops.contracts.expectations import IgnoreRule
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of
from gitops.kube.paths import json_pointer, steps_of
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.spec.findings import warning

#: Maps of text, whose keys may have dots.
_TEXT_MAPS = ("labels", "annotations", "data", "nodeSelector", "matchLabels")
_NOT_CONTENT = {"apiVersion", "kind", "metadata", "status"}


class _KeyedEntry(NamedTuple):
    """A list's entry, such as `[name=PATH]`, with its index in Git if it is there."""

    key: str
    value: str
    position: int | None


_Place = tuple[str | int | _KeyedEntry, ...]


@dataclass(frozen=True)
class _IgnoredField:
    number: int
    rule: IgnoreRule
    #: The objects that it covers, of those that the renderer sees.
    objects: list[Obj]

    @property
    def types(self) -> list[tuple[str, str]]:
        """Groups and kinds. A rule names no group, and its kind in any letter case."""
        seen = {(key.group, key.kind) for key in map(key_of, self.objects)}
        known = (t for t in kinds.KNOWN if t[1].casefold() == self.rule.kind.casefold())
        return sorted(seen or known) or [("*", self.rule.kind)]

    def places(self, obj: Obj) -> list[_Place]:
        """The fields that the rule covers. Empty if its path leads into a document held as text."""
        if self.rule.path:
            place = _resolve(obj, steps_of(re.sub("[\"']", "", self.rule.path)), ())
            return [place] if place else []
        content = sorted(obj.keys() - _NOT_CONTENT if obj else ("data", "spec"))
        return [("metadata", "labels"), ("metadata", "annotations"), *((k,) for k in content)]

    def warn(self, out: Rendering, syncer: str) -> None:
        message = f"{syncer} cannot be told to leave exactly this alone, and may undo it"
        hint = "name the whole list or text that holds it"
        out.findings.append(warning(("ignoreDrift", self.number, "path"), message, hint))


def _resolve(value: Any, steps: list[str], place: _Place) -> _Place | None:
    """Reads a path as reports print it, or with dots for its brackets, as drift's rules do."""
    if not steps:
        return place
    in_text_map = bool(place) and place[-1] in _TEXT_MAPS
    if not isinstance(value, dict | list | None):
        return None
    if not (in_text_map or isinstance(value, dict)) and ("=" in steps[0] or steps[0].isdecimal()):
        entries = value or []
        step = _entry(entries, steps[0])
        position = step.position if isinstance(step, _KeyedEntry) else step
        below = entries[position] if position is not None and position < len(entries) else None
        return _resolve(below, steps[1:], (*place, step))
    fields = value if isinstance(value, dict) else {}
    fitting = (n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in fields)
    is_one_key = (in_text_map or "/" in steps[-1]) and not re.search("[./=]", steps[0])
    taken = next(fitting, len(steps) if is_one_key and (in_text_map or fields) else 1)
    key = ".".join(steps[:taken])
    return _resolve(fields.get(key, "" if in_text_map else None), steps[taken:], (*place, key))


def _entry(entries: list[Any], label: str) -> int | _KeyedEntry:
    if label.isdecimal():
        return int(label)
    key, _, value = label.partition("=")
    matches = (n for n, e in enumerate(entries) if isinstance(e, dict) and str(e.get(key)) == value)
    return _KeyedEntry(key, value, next(matches, None))


def _excuses(out: Rendering) -> Iterator[_IgnoredField]:
    for number, rule in enumerate(out.spec.ignore_drift):
        covered = [
            obj
            for obj in out.overlay or out.objects
            if (key := key_of(obj)).kind.casefold() == rule.kind.casefold()
            and rule.name in (None, key.name)
            and rule.namespace in (None, key.namespace)
        ]
        yield _IgnoredField(number, rule, covered)


def _has_entry(place: _Place) -> bool:
    return any(isinstance(step, _KeyedEntry) for step in place)


def _pointer(place: _Place) -> str:
    """RFC 6901, or nothing for an entry that Git lacks."""
    steps = [step.position if isinstance(step, _KeyedEntry) else step for step in place]
    return "" if None in steps else json_pointer(map(str, steps))


def _jq(place: _Place) -> str:
    def literal(value: str | int) -> str:
        return orjson.dumps(value).decode()

    return " | ".join(
        f".[]? | select((.[{literal(step.key)}] | tostring) == {literal(step.value)})"
        if isinstance(step, _KeyedEntry)
        else f".[{literal(step)}]"
        for step in place
    )


def for_argo_cd(out: Rendering) -> list[Obj]:
    """An Application's `ignoreDifferences`."""
    found = []
    for excuse in _excuses(out):
        each = [excuse.places(obj) for obj in excuse.objects or [{}]]
        if not all(each):
            excuse.warn(out, "Argo CD")
        places = [place for places in each for place in places]
        fields = given(
            jsonPointers=sorted({_pointer(p) for p in places if not _has_entry(p)}),
            jqPathExpressions=sorted({_jq(p) for p in places if _has_entry(p)}),
        )
        scope = given(name=excuse.rule.name, namespace=excuse.rule.namespace)
        found += [given(group=g, kind=k) | scope | fields for g, k in excuse.types if fields]
    return found


def for_flux(out: Rendering) -> list[Obj]:
    """A Kustomization's `ignore`. It knows an entry only by its index, which is each object's."""
    found = []
    for excuse in _excuses(out):
        pointers: dict[tuple[str | None, str | None], set[str]] = {}
        for obj in excuse.objects or [{}]:
            places, scope = excuse.places(obj), (excuse.rule.name, excuse.rule.namespace)
            if obj and any(map(_has_entry, places)):
                scope = key_of(obj).name, key_of(obj).namespace
            pointers.setdefault(scope, set()).update(map(_pointer, places) if places else [""])
        if any("" in paths for paths in pointers.values()):
            excuse.warn(out, "Flux")
        kind = "|".join(sorted({_pattern(kind) for _, kind in excuse.types}))
        for (name, namespace), paths in pointers.items():
            target = given(kind=kind, name=_pattern(name), namespace=_pattern(namespace))
            found += [{"target": target, "paths": sorted(paths - {""})}] if any(paths) else []
    return found


def _pattern(value: str | None) -> str:
    """Flux reads a target's fields as regular expressions."""
    return re.escape(value or "").replace("\\-", "-")
