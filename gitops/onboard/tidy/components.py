"""Moves the patches and resources that several overlays share into a Kustomize component.

The place of a merge's field is the identity of its object, and then its path.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from gitops.kube.fields import Obj, items, strings
from gitops.kube.quoting import some
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.draft import fresh_name
from gitops.onboard.importer.overlay import is_own_comment
from gitops.onboard.tidy import texts
from gitops.onboard.tidy.fields import leaves
from gitops.onboard.tidy.overlay import (
    Overlay,
    folded_manifest,
    save_kustomization,
)
from gitops.onboard.tidy.patches import Patch, read_patches, settings_in
from gitops.onboard.tidy.shares import (
    FILE,
    MOST_SHARED,
    NAMED,
    STEM,
    Fields,
    Share,
    as_mapping,
    best_share,
    free_path,
    is_in,
)
from gitops.onboard.tidy.workspace import Workspace
from gitops.render.files import KUSTOMIZATION
from gitops.spec.loading.layers import merge

COMPONENTS = "components"
_COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}


def _identity(patch: Patch) -> str:
    stated = {k: v for k, v in patch.document["metadata"].items() if k in ("name", "namespace")}
    return write_yaml(
        {key: patch.document[key] for key in ("apiVersion", "kind")} | {"metadata": stated}
    )


def _is_plain(patch: Patch) -> bool:
    return patch.is_merge and "target" not in patch.entry


def _patch_fields(patch: Patch) -> Fields:
    if _is_plain(patch):
        return {(_identity(patch), *path): value for path, value in leaves(patch.body)}
    return {(FILE, write_yaml(patch.entry)): write_yaml(patch.document)}


def _own_resources(work: Workspace, folder: str) -> list[str]:
    named = strings(settings_in(work, folder), "resources")
    inside = (
        name for name in named if os.path.normpath(name) == name and not name.startswith("..")
    )
    return [name for name in inside if (work.root / folder / name).is_file()]


def _overlay_fields(work: Workspace, overlay: Overlay) -> Fields:
    """Two patches of one object must keep their order, and so stay."""
    fields: Fields = {}
    for patch, reached in zip(overlay.patches, overlay.reached, strict=True):
        others = (other for key in reached for other in overlay.patches_of[key] if other != patch)
        if patch.file and not any(other.file for other in others):
            fields |= _patch_fields(patch)
    for name in _own_resources(work, overlay.folder):
        fields[FILE, name] = work.read(f"{overlay.folder}/{name}")
    return fields


def _hand_over(
    work: Workspace, overlay: Overlay, folder: str, fields: Fields
) -> list[tuple[str, texts.Comment]]:
    """Takes these fields out of an overlay, for a component. Gives the comments that go along."""
    share, patches, moved = Share([], fields), [], []
    for patch in overlay.patches:
        leaving = [p for p, v in _patch_fields(patch).items() if patch.file and is_in(share, p, v)]
        shorter = patch
        if leaving and _is_plain(patch):
            shorter = reduce(Patch.without, (path[1:] for path in leaving), patch)
            comments = texts.comments_in(work.read(patch.file))
            going = (
                c for c in comments if not (shorter.body and texts.holds(shorter.document, c.path))
            )
            moved += [(_identity(patch), comment) for comment in going]
        elif leaving:
            shorter = replace(patch, document=[])
            moved += [(leaving[0][1], c) for c in texts.comments_in(work.read(patch.file))]
        patches.append(shorter)
    overlay.with_patches(patches).save(work, moved=[comment for _, comment in moved])
    settings = settings_in(work, overlay.folder)
    files = [name for name in _own_resources(work, overlay.folder) if (FILE, name) in fields]
    for name in files:
        work.write(f"{overlay.folder}/{name}", None)
    lists: dict[str, list[Any]] = {
        "resources": [name for name in strings(settings, "resources") if name not in files],
        COMPONENTS: [*strings(settings, COMPONENTS), os.path.relpath(folder, overlay.folder)],
    }
    save_kustomization(work, overlay.folder, lists)
    return moved


def _make_component(work: Workspace, share: Share, overlays: Mapping[str, Overlay]) -> str:
    folder = free_path(work, f"{COMPONENTS}/{{}}", share.members)
    first = overlays[share.members[0]]
    files = [n for n in _own_resources(work, first.folder) if (FILE, n) in share.fields]
    for name in files:
        work.write(f"{folder}/{name}", share.fields[FILE, name])
    # Until the overlays name it, the component holds no patch.
    work.write(f"{folder}/{KUSTOMIZATION}", write_yaml(_COMPONENT))
    moved = [c for n in share.members for c in _hand_over(work, overlays[n], folder, share.fields)]
    entries: list[Obj] = []
    nested = as_mapping(share.fields)
    for patch in (patch for patch in first.patches if patch.file):
        label = _identity(patch) if _is_plain(patch) else write_yaml(patch.entry)
        if _is_plain(patch) and label in nested:
            document = merge(read_value(label), nested[label])
        elif (FILE, label) in share.fields:
            document = patch.document
        else:
            continue
        stem = os.path.splitext(os.path.basename(patch.file))[0]  # noqa: PTH119, PTH122
        path = (
            fresh_name(stem, [each["path"].removesuffix(".yaml") for each in entries], 100)
            + ".yaml"
        )
        comments = dict.fromkeys(
            c for owner, c in moved if owner == label and not is_own_comment(c.text)
        )
        text = texts.with_comments(write_yaml(document), list(comments))
        work.write(f"{folder}/{path}", folded_manifest(text))
        entries.append(patch.entry | {"path": path})
    lists = {key: value for key, value in (("resources", files), ("patches", entries)) if value}
    work.write(f"{folder}/{KUSTOMIZATION}", write_yaml(_COMPONENT | lists))
    return folder


def _join_components(work: Workspace, names: Sequence[str]) -> Iterator[str]:
    """Has a cluster that came later use a component of an earlier run, if it says all of that."""
    for path in sorted((work.origin / COMPONENTS).glob(f"{STEM}*/{KUSTOMIZATION}")):
        work.take(path.parent)
        folder = f"{COMPONENTS}/{path.parent.name}"
        settings, patches = settings_in(work, folder), list(read_patches(work, folder))
        is_known = settings.keys() <= {*_COMPONENT, "resources", "patches"}
        if not is_known or len(patches) != len(items(settings, "patches")):
            continue
        fields = {path: value for patch in patches for path, value in _patch_fields(patch).items()}
        for name in strings(settings, "resources"):
            is_file = name in _own_resources(work, folder)
            fields[FILE, name] = work.read(f"{folder}/{name}") if is_file else None
        for overlay in (Overlay.read(work, name) for name in names):
            held = Share([], _overlay_fields(work, overlay))
            if fields and all(is_in(held, *field) for field in fields.items()):
                comments = [comment for _, comment in _hand_over(work, overlay, folder, fields)]
                kept = [
                    texts.Comment((COMPONENTS,), c.text)
                    for c in comments
                    if not is_own_comment(c.text)
                ]
                save_kustomization(work, overlay.folder, {}, kept)
                yield f"{overlay.name} now uses {folder}"


def share_patches(work: Workspace, names: Sequence[str]) -> Iterator[str]:
    yield from _join_components(work, names)
    overlays: dict[str, Overlay] = {}
    held: dict[str, Fields] = {}
    changed = names
    while True:
        for name in changed:
            overlay = overlays[name] = Overlay.read(work, name)
            has_room = len(strings(settings_in(work, overlay.folder), COMPONENTS)) < MOST_SHARED
            held[name] = _overlay_fields(work, overlay) if has_room else {}
        if (share := best_share(held, 1)) is None:
            return
        folder, changed = _make_component(work, share, overlays), share.members
        yield f"{some(changed, NAMED)} now use {folder}"
