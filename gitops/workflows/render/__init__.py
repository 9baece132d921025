"""`render`: compiles the specs of a repository, and writes `generated/`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitops.catalog.marks import OVERLAYS
from gitops.errors import Problem
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.render.files import KUSTOMIZATION, first_overlay
from gitops.workflows import writing
from gitops.workflows.render import compiling, generated_folder

#: A worker costs about as much to start as it takes to compile this many.
_CLUSTERS_PER_WORKER = 10
#: Past this, start-up and writing are most of the time.
_MOST_WORKERS = 8


class _Outcome(NamedTuple):
    update: generated_folder.Update
    warnings: list[Problem]
    lost_edits: list[Problem]


class RenderResult(NamedTuple):
    #: The folders that were not as their specs say.
    stale: list[generated_folder.Update]
    warnings: list[Problem]


def _lost_edits(
    root: Path, cluster: compiling.Compiled, restrictor: LoadRestrictor
) -> list[Problem]:
    """Most overlays add nothing, and then the code that builds one is not even loaded."""
    path = root / OVERLAYS / cluster.name / KUSTOMIZATION
    if path.is_file():
        is_plain = path.read_bytes() == first_overlay(cluster.name).encode()
    else:
        is_plain = not generated_folder.has_overlay(root, cluster.name)
    if is_plain and not cluster.source.spec.objects:
        return []
    from gitops.workflows.render.lost_edits import lost_edits

    return lost_edits(root, cluster, restrictor)


def _outcomes(root: Path, names: Sequence[str], restrictor: LoadRestrictor) -> dict[str, _Outcome]:
    compiled = compiling.compile_clusters(root, names, restrictor)
    lost = [_lost_edits(root, cluster, restrictor) for cluster in compiled]
    return {
        name: _Outcome(generated_folder.update_for(root, cluster), cluster.warnings, edits)
        for name, cluster, edits in zip(names, compiled, lost, strict=True)
    }


def _from_workers(
    root: Path, names: Sequence[str], restrictor: LoadRestrictor, cpus: int
) -> dict[str, _Outcome]:
    """The outcomes of the clusters that have no mistake, or none if there are too few to share."""
    processes = min(cpus, len(names) // _CLUSTERS_PER_WORKER, _MOST_WORKERS)
    if processes < 2:
        return {}
    from gitops.workflows.render.workers import attempt

    return attempt(lambda name: _outcomes(root, [name], restrictor)[name], names, processes)


def render_clusters(
    root: Path,
    wanted: Sequence[str],
    load_restrictor: LoadRestrictor,
    *,
    write: bool,
    cpus: int = 1,
) -> RenderResult:
    """Compares `generated/` with the specs of the wanted clusters, or of all, and updates it.

    With several `cpus` it may fork, which only the owner of the process can allow.
    """
    with writing.locked(root, read_only=not write):
        names = compiling.cluster_names(root, wanted)
        done = _from_workers(root, names, load_restrictor, cpus)
        done |= _outcomes(root, [name for name in names if name not in done], load_restrictor)
        outcomes = [done[name] for name in names]
        updates = [outcome.update for outcome in outcomes]
        if not wanted:
            updates += generated_folder.removals(root)
        if write:
            generated_folder.apply(root, updates)
    warnings = [each for outcome in outcomes for each in outcome.warnings]
    warnings += [each for outcome in outcomes for each in outcome.lost_edits]
    stale = [update for update in updates if update.is_stale]
    return RenderResult(stale, list(dict.fromkeys(warnings)))
