"""How two sets of manifests differ, object by object and by meaning."""

from collections.abc import Iterator
from typing import Any, Literal

from gitops.catalog import marks
from gitops.drift.changes import Change, diff
from gitops.drift.paths import Entry
from gitops.drift.privacy import WITHHELD
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, text
from gitops.kube.objects import Key, key_of
from gitops.kube.quoting import some
from gitops.plan.defaults import without_restated
from gitops.plan.known_fields import effect_of, fields_with
from gitops.plan.model import ChangedObject, FieldChange
from gitops.plan.revision import is_expectations
from gitops.stack.field_effects import FieldEffect

_OWN_MARKS = (f"{marks.NAMESPACE}/", marks.ARGO_PREFIX, marks.FLUX_PREFIX)
_FILES = ("spec", "config", "storage", "files")
_NAMED_CHANGES = 3
_VALUE_LENGTH = 60


def is_mark(change: Change) -> bool:
    """Whether it is a label or an annotation of ours or of a syncer's."""
    return change.steps[0] == "metadata" and change.steps[-1].startswith(_OWN_MARKS)


class RewrittenList(Change):
    """A list that means the same as before, as drift has it, and is written otherwise."""


def _rewritten(key: Key, old: Obj, new: Obj) -> Iterator[Change]:
    """What means the same, and is acted on all the same: the operator compares it as written."""
    lists = fields_with(key, FieldEffect.DRIVER) + fields_with(key, FieldEffect.DRIVER_POD)
    if key.is_a(kinds.CLUSTER_POLICY):
        # Of the operands, these take the cards from VMs as they restart.
        lists += [
            ("spec", block, *path)
            for block in ("vgpuManager", "vfioManager")
            for path in (("env",), ("imagePullSecrets",), ("driverManager", "env"))
        ]
    if key.is_a(kinds.MACHINE_CONFIG):
        lists = [("spec", "kernelArguments"), ("spec", "extensions")]
        earlier = {text(file, "path"): file for file in items(old, *_FILES)}
        for index, file in enumerate(items(new, *_FILES)):
            entry = (*_FILES, Entry(index, f"path={text(file, 'path')}", file))
            for name in ("contents", "mode"):
                if (was := earlier.get(text(file, "path"), file).get(name)) != file.get(name):
                    yield Change((*entry, name), was, file.get(name))
    for path in lists:
        before, after = dig(old, *path), dig(new, *path)
        if isinstance(before, list) and isinstance(after, list) and before != after:
            yield RewrittenList(path, before, after)


def _changes(key: Key, old: Obj, new: Obj) -> list[Change]:
    found = diff(old, new, leaves=True)
    paths = [change.path for change in found]
    unseen = (c for c in _rewritten(key, old, new) if not any(p.startswith(c.path) for p in paths))
    return sorted(without_restated(old, new, [*found, *unseen]), key=lambda change: change.path)


def contents(obj: Obj) -> list[Change]:
    """Every field of an object, as a change from nothing."""
    return diff({"apiVersion": obj["apiVersion"], "kind": obj["kind"]}, obj, leaves=True)


class Edits:
    def __init__(self, before: list[Obj], after: list[Obj]) -> None:
        self._old, self._new = ({key_of(o): o for o in objects} for objects in (before, after))
        self.added = {key: obj for key, obj in self._new.items() if key not in self._old}
        self.removed = {key: obj for key, obj in self._old.items() if key not in self._new}
        self.modified = {
            key: changes
            for key, obj in self._new.items()
            if self._old.get(key, obj) != obj and (changes := _changes(key, self._old[key], obj))
        }

    def with_effect(self, obj: Obj, effect: FieldEffect, *under: str) -> list[Change]:
        """The changes of one effect in an object, or only those below some keys of its spec."""
        key = key_of(obj)
        return [
            change
            for change in self.modified.get(key, ())
            if effect_of(key, change.steps) is effect and (not under or change.steps[1] in under)
        ]

    def cause(self, obj: Obj, effect: FieldEffect, *under: str) -> str:
        """An object's changes of one effect in words, or nothing if there are none."""
        changes = self.with_effect(obj, effect, *under)
        return in_words(key_of(obj), changes) if changes else ""

    def shown(self) -> list[ChangedObject]:
        """Taking objects under our management is no change: it adds marks and the expectations."""

        def news(changes: list[Change]) -> list[Change]:
            return [change for change in changes if not (is_mark(change) and change.old is None)]

        found = [_shown("Removed", obj, []) for obj in self.removed.values()]
        found += [
            _shown("Added", obj, news(contents(obj)))
            for key, obj in self.added.items()
            if not (is_expectations(obj) or (key.kind, key.name) == ("Namespace", marks.NAMESPACE))
        ]
        found += [
            _shown("Modified", self._new[key], news(changes))
            for key, changes in self.modified.items()
            if news(changes)
        ]
        return sorted(found, key=lambda change: (change.kind, change.namespace, change.name))


def _is_private(key: Key, change: Change) -> bool:
    in_secret = key.is_a(kinds.SECRET) and change.steps[0] != "metadata"
    return in_secret or "passwordHash" in f"{change.path}{change.old}{change.new}"


def _shown(
    type_: Literal["Added", "Modified", "Removed"], obj: Obj, changes: list[Change]
) -> ChangedObject:
    key = key_of(obj)

    def value(change: Change, held: Any) -> Any:
        return WITHHELD if held is not None and _is_private(key, change) else held

    return ChangedObject(
        type=type_,
        api_version=obj["apiVersion"],
        kind=key.kind,
        namespace=key.namespace,
        name=key.name,
        fields=[
            FieldChange(path=c.path, old=value(c, c.old), new=value(c, c.new)) for c in changes
        ],
    )


def in_words(key: Key, changes: list[Change]) -> str:
    def is_short(value: object) -> bool:
        return isinstance(value, str | int) and 0 < len(str(value)) <= _VALUE_LENGTH

    first = changes[0]
    if len(changes) == 1 and is_short(first.old) and is_short(first.new):
        old, new = (str(v).lower() if isinstance(v, bool) else v for v in (first.old, first.new))
        if not _is_private(key, first):
            return f"{key}: {first.path} goes from {old} to {new}"
    if all(isinstance(change, RewrittenList) for change in changes):
        return f"{key}: {first.path} is reordered, and the operator compares it as written"
    named = some([change.path for change in changes], _NAMED_CHANGES)
    return f"{key}: {named} {'change' if changes[1:] else 'changes'}"
