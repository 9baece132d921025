"""Renders and builds an overlay in a scratch folder, and compares the result with the originals."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gitops.catalog.marks import OVERLAYS
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import path_of
from gitops.onboard.importer.differences import changes
from gitops.onboard.importer.marking import ADDED, without_marks
from gitops.onboard.repository import cluster_files
from gitops.sources.manifests import build_objects
from gitops.workflows.render.compiling import Compiled, compile_cluster


@dataclass(frozen=True)
class Trial:
    compiled: Compiled
    built: list[Obj]


def _write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def try_out(name: str, overlay: Mapping[str, str]) -> Trial:
    """Renders and builds the overlay, as `render` and a syncer will later."""
    with tempfile.TemporaryDirectory(prefix="gpu-gitops-") as temporary:
        root = Path(temporary)
        _write(root, cluster_files(name, overlay, {}))
        compiled = compile_cluster(root, name)
        _write(root, cluster_files(name, {}, compiled.files))
        return Trial(compiled, build_objects([root / OVERLAYS / name], root))


def losses(originals: list[Obj], built: list[Obj]) -> dict[Key, str]:
    """What is wrong with each object that did not come through unchanged."""
    before, after = ({key_of(obj): obj for obj in side} for side in (originals, built))
    found = {key: "would be added" for key in after if key not in before and key not in ADDED}
    for key, original in before.items():
        if key not in after:
            found[key] = "would be lost"
            continue
        sides = without_marks(original, original), without_marks(after[key], original)
        if paths := [path_of(steps) for steps, _, _ in changes(*sides)]:
            found[key] = "would differ in " + ", ".join(paths)
    return found
