"""How far a set of objects is from what it must become. An edit is kept only if it comes nearer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gitops.drift import Change, diff
from gitops.drift.paths import Path
from gitops.drift.values import ORDERED_LISTS
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import Key
from gitops.kube.paths import ABSENT, value_at

Steps = tuple[str, ...]
_FILES = ("spec", "config", "storage", "files")
_ARGUMENTS = ("spec", "kernelArguments")


class Field(NamedTuple):
    """A value that an edit sets as one: a scalar, a list, or a mapping that goes."""

    key: Key
    #: Through mappings alone. Empty for an object that comes or goes.
    steps: Steps


class Gap(NamedTuple):
    """One difference in a field. A list may have several, which different edits close."""

    field: Field
    detail: str


@dataclass(frozen=True)
class Goal:
    #: Every object, changed or not.
    wanted: Mapping[Key, Obj]
    #: Of those that change. An edit may also state in them what the cluster has anyway.
    live: Mapping[Key, Obj]

    def gaps(self, objects: Mapping[Key, Obj]) -> frozenset[Gap]:
        found = [Gap(Field(key, ()), "") for key in objects.keys() ^ self.wanted.keys()]
        for key, obj in objects.items():
            if key in self.wanted and obj != self.wanted[key]:
                found += self._gaps_of(key, obj)
        return frozenset(found)

    def _gaps_of(self, key: Key, obj: Obj) -> Iterator[Gap]:
        wanted = self.wanted[key]
        changes = diff(obj, wanted, leaves=True)
        if key in self.live and any(change.new is None for change in changes):
            unlike = {change.steps for change in diff(obj, self.live[key], leaves=True)}
            changes = [c for c in changes if c.new is not None or _touches(c.steps, unlike)]
        exact = (_FILES, _ARGUMENTS) if key.is_a(kinds.MACHINE_CONFIG) else ()
        for change in changes:
            if change.steps[:4] not in exact and change.steps not in exact:
                field = Field(key, _whole_value(change.place, obj, wanted))
                yield from (Gap(field, detail) for detail in _details(change))
        # The same meaning in other bytes is another MachineConfig, and so another reboot.
        for steps in exact:
            old, new = (_entries(value_at(side, steps), steps) for side in (obj, wanted))
            field = Field(key, _whole_value(steps, obj, wanted))
            differing = (name for name in old | new if old.get(name) != new.get(name))
            yield from (Gap(field, f"{name} {old.get(name)}") for name in differing)


def _touches(steps: Steps, others: set[Steps]) -> bool:
    return any(steps[: len(other)] == other[: len(steps)] for other in others)


def _entries(value: Any, steps: Steps) -> Obj:
    """A MachineConfig's files by path, or its arguments as one."""
    if value is ABSENT or not value:
        return {}
    if steps == _FILES and isinstance(value, list) and all(type(e) is dict for e in value):
        return {str(entry.get("path")): entry for entry in value}
    return {"": value}


def _whole_value(place: Path, old: Any, new: Any) -> Steps:
    step = place[0] if place else None
    is_open = isinstance(new, dict) and (old is None or isinstance(old, dict))
    if not (isinstance(step, str) and is_open):
        return ()
    return step, *_whole_value(place[1:], (old or {}).get(step), new.get(step))


def _details(change: Change) -> list[str]:
    old, new = change.old, change.new
    if isinstance(old or [], list) and isinstance(new or [], list):
        before, after = ({repr(item) for item in side or ()} for side in (old, new))
        if differing := [f"{change.steps} {item}" for item in before ^ after]:
            is_ordered = change.steps[-1] in ORDERED_LISTS
            return [*differing, *([f"{change.steps} order"] if is_ordered else [])]
    return [f"{change.steps} {old!r} {new!r}"]


def fields_of(gaps: frozenset[Gap]) -> list[Field]:
    return sorted({gap.field for gap in gaps})


def rewritten(field: Field, built: Obj, wanted: Obj) -> bool:
    """Whether Git has a list or a text in another order or layout than the cluster."""
    ours, theirs = (value_at(side, field.steps) for side in (built, wanted))
    return isinstance(ours, list | str) and type(ours) is type(theirs) and ours != theirs
