"""The files of an imported overlay: the spec, the patches and the carried resources."""

import re
from collections.abc import Container

from gitops.catalog.marks import SPEC_FILE
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, key_of, name_of, namespace_of
from gitops.kube.paths import path_of
from gitops.kube.quoting import one_line
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.draft import fresh_name
from gitops.onboard.importer.differences import json_patch, merge_patch, overridden
from gitops.onboard.importer.matching import Match, Pair
from gitops.onboard.spec_text import spec_text
from gitops.render.files import KUSTOMIZATION, first_overlay

PATCHES = "patches"
RESOURCES = "resources"
_OVERRIDES = "# Overrides what the spec gives for "
_FILE_NAME_LENGTH = 100
_COMMENTS: dict[tuple[str, ...], str] = {
    ("adopted",): "Imported. The groups are the selectors that the manifests used, and nodes are\n"
    "judged by the manifests alone. Remove this once the groups say what each node holds.",
    ("objects",): "These keep each object as it was. `omit` drops what the site never had, and\n"
    "`unset` a field that it never set. Remove an entry to take ours, and read the plan.",
}


def is_own_comment(comment: str) -> bool:
    """Whether `import` wrote it to explain a key of the spec, or a patch."""
    lines = (line for text in _COMMENTS.values() for line in text.splitlines())
    return comment.startswith(_OVERRIDES) or comment.removeprefix("# ") in lines


def _file_name(folder: str, obj: Obj, files: dict[str, str]) -> str:
    taken = {path.removeprefix(f"{folder}/").removesuffix(".yaml") for path in files}
    return f"{folder}/{fresh_name(obj['kind'] + '-' + name_of(obj), taken, _FILE_NAME_LENGTH)}.yaml"


def _patch(pair: Pair, by_path: bool) -> tuple[str, Obj]:
    """The patch's text, and what its entry in the kustomization needs beside the path."""
    rendered = pair.manifest.obj
    replaced = ", ".join(map(path_of, overridden(rendered, pair.wanted)))
    comment = f"{_OVERRIDES}{one_line(replaced, 400)}\n" if replaced else ""
    if not by_path and (patch := merge_patch(rendered, pair.wanted)):
        return comment + write_yaml(patch), {}
    # Kustomize reads a target's fields as patterns.
    target = {"kind": rendered["kind"], "name": re.escape(name_of(rendered)).replace("\\-", "-")}
    if key_of(rendered).namespace:
        target["namespace"] = namespace_of(rendered)
    if group := key_of(rendered).group:
        target["group"] = group
    return comment + write_yaml(json_patch(rendered, pair.wanted)), {"target": target}


def overlay_files(match: Match, by_path: Container[Key]) -> dict[str, str]:
    """The overlay's files by path. Objects in `by_path` get a JSON patch instead of a merge."""
    files = {SPEC_FILE: spec_text(match.spec, _COMMENTS)}
    resources, patches = [], []
    for obj in match.carried:
        resources.append(_file_name(RESOURCES, obj, files))
        files[resources[-1]] = write_yaml(obj)
    for pair in match.pairs:
        if pair.needs_patch:
            path = _file_name(PATCHES, pair.wanted, files)
            files[path], entry = _patch(pair, key_of(pair.wanted) in by_path)
            patches.append({"path": path} | entry)
    listed = "".join(f"- {path}\n" for path in resources)
    files[KUSTOMIZATION] = (
        first_overlay(match.spec["name"])
        + listed
        + (write_yaml({PATCHES: patches}) if patches else "")
    )
    return files
