"""Moves what the specs of several clusters share into a base that they extend."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gitops.kube.fields import Obj
from gitops.kube.quoting import some
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.spec_text import SCHEMA_FILE, in_field_order, schema_line
from gitops.onboard.tidy import texts
from gitops.onboard.tidy.fields import leaves, overriding
from gitops.onboard.tidy.overlay import (
    EXTENDS,
    Overlay,
    as_typed,
    folded_spec,
)
from gitops.onboard.tidy.shares import (
    MOST_SHARED,
    NAMED,
    STEM,
    Fields,
    Share,
    as_mapping,
    best_share,
    free_path,
    line_count,
)
from gitops.onboard.tidy.workspace import Workspace
from gitops.spec.loading.layers import merge
from gitops.spec.models.cluster import Cluster
from gitops.stack.field_effects import Steps

BASES = "shared"
#: What a cluster may lack of a base that exists, and still extend it.
_MOST_NULLS = 3
#: These are about one cluster, even where two say the same.
_OWN = ("name", "adopted", "maintenance", EXTENDS)
#: Maps that make sense only as a whole.
_WHOLE = ("selector", "config", "labels", "annotations")


def _is_whole(path: Steps) -> bool:
    return path[-1] in _WHOLE or path[-2:-1] == ("machineConfigs",)


def _extended(overlay: Overlay) -> list[str]:
    named = overlay.own.get(EXTENDS) or []
    return named if isinstance(named, list) else [named]


def _spec_fields(overlay: Overlay) -> Fields:
    fields = leaves({k: v for k, v in overlay.own.items() if k not in _OWN}, _is_whole)
    return {path: value for path, value in fields if value is not None and path[-1] != "nodes"}


def _extending(overlay: Overlay, file: str, base: Obj) -> Overlay:
    """The same spec, said with the help of one more base."""
    inherited = merge(overlay.inherited, base)
    own = overriding(overlay.data, inherited)
    named = {EXTENDS: [*_extended(overlay), os.path.relpath(file, overlay.folder)]}
    head = {key: own[key] for key in ("apiVersion", "kind", "name") if key in own}
    return replace(overlay, own=head | named | own, inherited=inherited)


def _make_base(work: Workspace, share: Share, overlays: Mapping[str, Overlay]) -> str:
    file, base = free_path(work, f"{BASES}/{{}}.yaml", share.members), as_mapping(share.fields)
    said = {name: texts.comments_in(work.read(overlays[name].file)) for name in share.members}
    by_all = set.intersection(*map(set, said.values()))
    work.write(file, write_yaml(in_field_order(Cluster, base)))
    moved: dict[texts.Comment, None] = {}
    for name in share.members:
        shorter = _extending(overlays[name], file, base)
        leaving = [
            comment
            for comment in said[name]
            if comment.path and texts.holds(base, comment.path)
            if comment in by_all or not texts.holds(shorter.own, comment.path)
        ]
        moved |= dict.fromkeys(leaving)
        shorter.save(work, moved=leaving)
    head = schema_line(1) if work.exists(SCHEMA_FILE) else ""
    work.write(file, head + folded_spec(texts.with_comments(work.read(file), list(moved))))
    return file


def _join_bases(work: Workspace, names: Sequence[str]) -> Iterator[str]:
    """Has a cluster extend a base that was made for others."""
    for path in sorted((work.root / BASES).glob(f"{STEM}*.yaml")):
        file = f"{BASES}/{path.name}"
        base = read_value(work.read(file), file, as_typed)
        if not isinstance(base, dict) or base.keys() & set(_OWN):
            continue
        for overlay in (Overlay.read(work, name) for name in names):
            named = _extended(overlay)
            if os.path.relpath(file, overlay.folder) in named or len(named) >= MOST_SHARED:
                continue
            shorter = _extending(overlay, file, base)
            nulls = sum(value is None for _, value in leaves(shorter.own))
            if nulls <= _MOST_NULLS and line_count(shorter.own) < line_count(overlay.own):
                shorter.save(work)
                yield f"{overlay.name} now extends {file}"


def share_specs(work: Workspace, names: Sequence[str]) -> Iterator[str]:
    for path in (work.origin / BASES).glob(f"{STEM}*.yaml"):
        work.take(path)
    # Either may open the way for the other, and a second run must find nothing.
    while done := [*_join_bases(work, names), *_make_bases(work, names)]:
        yield from done


def _make_bases(work: Workspace, names: Sequence[str]) -> Iterator[str]:
    overlays: dict[str, Overlay] = {}
    held: dict[str, Fields] = {}
    changed = names
    while True:
        for name in changed:
            overlay = overlays[name] = Overlay.read(work, name)
            held[name] = _spec_fields(overlay) if len(_extended(overlay)) < MOST_SHARED else {}
        # A second base must be worth a reader's trouble.
        is_first = not any(map(_extended, overlays.values()))
        if (share := best_share(held, 1 if is_first else 8)) is None:
            return
        file, changed = _make_base(work, share, overlays), share.members
        yield f"{some(changed, NAMED)} now extend {file}"
