"""Turns manifests into a spec and an overlay that build to the same objects."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj, mapping
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import Key, key_of, labels_of
from gitops.kube.quoting import counted
from gitops.lint import Finding, cross_check
from gitops.onboard import repository
from gitops.onboard.draft import Draft, is_rendered
from gitops.onboard.importer import hand_written, rendered
from gitops.onboard.importer.matching import Match, match_objects
from gitops.onboard.importer.overlay import overlay_files
from gitops.onboard.importer.proof import Trial, losses, try_out
from gitops.onboard.trimming import shortened
from gitops.plan import plan
from gitops.sources.manifests import build
from gitops.sources.manifests.files import LoadedManifest
from gitops.spec.loading.loader import dump_spec
from gitops.spec.models.cluster import Cluster
from gitops.spec.node_pools import node_pools
from gitops.stack.desired import Desired
from gitops.stack.scope import gpu_only


@dataclass(frozen=True)
class Imported:
    name: str
    match: Match
    #: By path inside the overlay.
    overlay: dict[str, str]
    trial: Trial
    taken: list[LoadedManifest]
    #: What `--gpu-only` left where it is.
    left: list[LoadedManifest]
    findings: list[Finding]


def _as_applied(manifest: LoadedManifest) -> Obj:
    """The object with its annotations as text, which is what Kustomize makes of them."""
    obj = manifest.obj
    for key, value in labels_of(obj).items():
        if isinstance(value, dict | list):
            place = ("metadata", "labels", key)
            raise BadInputError(manifest.problem(f"label {key} should be text", place))
    annotations = {
        key: value if isinstance(value, str) else orjson.dumps(value).decode()
        for key, value in mapping(obj, "metadata", "annotations").items()
    }
    metadata = obj["metadata"] | {"annotations": annotations}
    return obj | {"metadata": metadata} if annotations else obj


def _matched(head: Obj, given: Desired, guess: Callable[[Draft], None]) -> Match:
    draft = Draft(head, given)
    guess(draft)
    return match_objects(draft)


def best_matches(head: Obj, objects: list[Obj]) -> list[Match]:
    """A match for each guess that renders. The one that leaves least outside the spec is first."""
    given = Desired(objects)
    guesses = [rendered.guess] if any(map(is_rendered, objects)) else []
    matches = []
    for guess in (*guesses, hand_written.guess):
        with suppress(BadInputError):
            matches.append(_matched(head, given, guess))
            if not matches[-1].remainder:
                break
    matches = matches or [_matched(head, given, hand_written.guess_nothing)]
    return sorted(matches, key=lambda found: found.remainder)


def _proved(found: Match, objects: list[Obj]) -> tuple[dict[str, str], Trial]:
    """An overlay that builds to exactly these objects, with its trial build.

    Merges read better and are tried first, but Kustomize merges some lists and retypes some values.
    """
    name = found.spec["name"]
    by_path: set[Key] = set()
    for is_last in (False, True):
        overlay = overlay_files(found, by_path)
        try:
            trial = try_out(name, overlay)
        except BadInputError:
            if is_last:
                raise
            by_path = set(map(key_of, objects))
            continue
        if not (lost := losses(objects, trial.built)):
            return overlay, trial
        by_path = set(lost)
    hint = "nothing was written; import the other objects, and keep this one where it is"
    raise BadInputError(*(Problem(f"{key} {what}", hint=hint) for key, what in lost.items()))


def _require_empty_plan(objects: list[Obj], built: list[Obj]) -> None:
    """Raises if `plan` sees a change. It has no opinion on a malformed object."""
    try:
        forecast = plan(objects, built)
    except BadInputError:
        return
    if not forecast.is_empty:
        changed = (f"{change.kind} {change.name}" for change in forecast.changes)
        causes = (*changed, *(disruption.cause for disruption in forecast.disruptions))
        raise BadInputError("the plan would not be empty: " + "; ".join(causes))


def _require_same_node_pools(objects: list[Obj], trial: Trial) -> None:
    """Their files lie outside the build, where no patch can make up for a wrong guess."""
    if node_pools(trial.compiled.rendering.spec) != Desired(objects).expectations.node_pools:
        message = "no spec was found that gives the NodePools the same host settings"
        raise BadInputError(Problem(message, hint="copy the cluster's own cluster.yaml instead"))


def _with_short_spec(head: Obj, found: Match, objects: list[Obj]) -> Match:
    spec = head | dump_spec(Cluster.model_validate(found.spec))
    return replace(found, spec=shortened(spec, objects))


def _findings(manifests: list[LoadedManifest]) -> list[Finding]:
    sources = {key_of(manifest.obj): manifest for manifest in manifests}
    return [
        replace(f, file=sources[f.object].file, line=sources[f.object].line_of(f.path))
        for f in cross_check(manifest.obj for manifest in manifests)
    ]


def import_manifests(
    root: Path,
    paths: Sequence[Path],
    name: str,
    openshift: str,
    *,
    only_gpu: bool = False,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    tell: Callable[[str], None] = lambda _: None,
) -> Imported:
    """Adds a cluster to the repository, made of the manifests at these paths.

    Writes nothing until the overlay is proved to build to the same objects.
    """
    head = repository.spec_head(name, openshift)
    repository.require_room(root, name)
    manifests = build(paths, with_lines=True, load_restrictor=load_restrictor, whole=not only_gpu)
    everything = [manifest.obj for manifest in manifests]
    kept = set(map(key_of, gpu_only(everything) if only_gpu else everything))
    taken = [manifest for manifest in manifests if key_of(manifest.obj) in kept]
    if not taken:
        what = "objects of the GPU stack" if manifests else "manifests"
        raise BadInputError(f"no {what} in {', '.join(map(str, paths))}")
    objects = list(map(_as_applied, taken))

    tell(f"Looking for a spec that gives {counted(len(objects), 'object')}")
    *richer, plainest = best_matches(head, objects)
    for candidate in (*richer, plainest):
        tell("Shortening the spec")
        found = _with_short_spec(head, candidate, objects)
        tell("Proving that the overlay builds the same objects")
        try:
            overlay, trial = _proved(found, objects)
            break
        except BadInputError:
            if candidate is plainest:
                raise

    _require_empty_plan(objects, trial.built)
    _require_same_node_pools(objects, trial)
    files = repository.cluster_files(name, overlay, trial.compiled.files)
    repository.add_cluster(root, name, files, {})
    left = [manifest for manifest in manifests if key_of(manifest.obj) not in kept]
    return Imported(name, found, overlay, trial, taken, left, _findings(taken))
