"""`render`: compiles the specs of a repository, and writes `generated/`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitops.errors import Problem
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.render.files import KUSTOMIZATION, first_overlay
from gitops.workflows import writing
from gitops.workflows.render import compiling, generated_folder


class RenderResult(NamedTuple):
    #: The folders that were not as their specs say.
    stale: list[generated_folder.Update]
    warnings: list[Problem]


def _lost_edits(
    root: Path, cluster: compiling.Compiled, restrictor: LoadRestrictor
) -> list[Problem]:
    """Most overlays add nothing, and then the code that builds one is not even loaded."""
    path = root / compiling.OVERLAYS / cluster.name / KUSTOMIZATION
    is_plain = path.is_file() and path.read_bytes() == first_overlay(cluster.name).encode()
    if is_plain and not cluster.source.spec.objects:
        return []
    from gitops.workflows.render.lost_edits import lost_edits

    return lost_edits(root, cluster, restrictor)


def render_clusters(
    root: Path, wanted: Sequence[str], load_restrictor: LoadRestrictor, *, write: bool
) -> RenderResult:
    """Compares `generated/` with the specs of the wanted clusters, or of all, and updates it."""
    with writing.locked(root, read_only=not write):
        names = compiling.cluster_names(root, wanted)
        compiled = compiling.compile_clusters(root, names, load_restrictor)
        lost = [
            found for cluster in compiled for found in _lost_edits(root, cluster, load_restrictor)
        ]
        updates = [generated_folder.update_for(root, cluster) for cluster in compiled]
        if not wanted:
            updates += generated_folder.removals(root)
        if write:
            generated_folder.apply(root, updates)
    warnings = dict.fromkeys([*(each for cluster in compiled for each in cluster.warnings), *lost])
    return RenderResult([update for update in updates if update.is_stale], list(warnings))
