"""The manifests to judge by: Git's, with the live value wherever `ignoreDrift` excuses a change."""

from contextlib import suppress
from typing import Any

from gitops.catalog import marks
from gitops.contracts.verdict import Drift, DriftType
from gitops.drift import DriftReport, diff
from gitops.errors import BadInputError
from gitops.kube.fields import Obj
from gitops.kube.kinds import split_api_version
from gitops.kube.objects import Key, key_of, kind_of, name_of, namespace_of
from gitops.kube.snapshot import Snapshot
from gitops.stack.components import Stack
from gitops.stack.desired import Desired
from gitops.stack.known_components import read_stack


def drifted_key(entry: Drift) -> Key:
    return Key(split_api_version(entry.api_version)[0], entry.kind, entry.namespace, entry.name)


def modified_paths(entries: list[Drift]) -> dict[Key, set[str]]:
    paths: dict[Key, set[str]] = {}
    for entry in entries:
        if entry.type is DriftType.MODIFIED:
            paths.setdefault(drifted_key(entry), set()).update(f.path for f in entry.fields)
    return paths


def _whole_value(place: tuple[Any, ...], manifest: Any, live: Any) -> tuple[str, ...]:
    """The path to the list, text or scalar that holds a change, which is taken as one."""
    if not (place and isinstance(manifest or {}, dict) and isinstance(live or {}, dict)):
        return ()
    step = place[0]
    if not isinstance(step, str):
        return ()
    return step, *_whole_value(place[1:], (manifest or {}).get(step), (live or {}).get(step))


def _taken(manifest: Any, live: Any, steps: tuple[str, ...]) -> Any:
    if not steps:
        return live
    manifest, step = manifest or {}, steps[0]
    return manifest | {step: _taken(manifest.get(step), (live or {}).get(step), steps[1:])}


def _with_live_values(manifest: Obj, live: Obj, excused: set[str], unexcused: set[str]) -> Obj:
    """A list or a document in which only some changes are excused stays as Git has it."""
    # Where Git leaves an image to the operator, any will do.
    changes = [
        change
        for change in diff(manifest, live, leaves=True)
        if change.old is not None or change.steps[-1] not in ("repository", "image", "version")
    ]
    taken, kept = (
        {_whole_value(change.place, manifest, live) for change in changes if change.path in paths}
        for paths in (excused, unexcused)
    )
    for steps in sorted(taken - kept):
        manifest = _taken(manifest, live, steps)
    return manifest


def stack_in_force(desired: Desired, snapshot: Snapshot, drift: DriftReport) -> Stack:
    """The expectations stay Git's: they are what a hot-fix is held to."""
    excused, unexcused = modified_paths(drift.ignored), modified_paths(drift.drift)
    if not excused:
        return read_stack(desired)
    objects = []
    for manifest in desired.objects:
        live = snapshot.peek(kind_of(manifest), name_of(manifest), namespace_of(manifest))
        if live and (key := key_of(live)) in excused and key.name != marks.EXPECTATIONS_NAME:
            manifest = _with_live_values(manifest, live, excused[key], unexcused.get(key, set()))
        objects.append(manifest)
    # A live value that cannot be read is no fix.
    with suppress(BadInputError):
        return read_stack(Desired(objects, desired.name))
    return read_stack(desired)
