"""Finds the clusters of a repository, and plans those that differ from its base."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import nth, one_line
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.plan import plan
from gitops.plan.model import Action, ClusterPlan, Disruption, Note, NoteReason, Plan
from gitops.sources.cluster import ClusterSource
from gitops.sources.git.partial_checkouts import PartialCheckout
from gitops.sources.manifests import build_objects
from gitops.sources.manifests.kustomize import kustomization
from gitops.sources.manifests.kustomize.kustomization import Kustomization
from gitops.sources.tree import Tree, real
from gitops.stack.desired import Desired
from gitops.stack.needs import PLAN_NEEDS
from gitops.workflows.plan import node_pool_files, specs
from gitops.workflows.plan.trees import Trees

_CAUSE_LENGTH = 300
_NEW = "the base has no such cluster, so the plan takes it that none of this is applied yet"
_GONE = "the cluster leaves Git. The plan holds if its syncer prunes, and else nothing happens"


@dataclass(frozen=True)
class _ClusterFolder:
    name: str
    #: In the working tree, where it may be absent.
    folder: Path
    #: Whether the user named it.
    is_chosen: bool = False


def _is_cluster(folder: Path) -> bool:
    if (folder / SPEC_FILE).is_file():
        return True
    try:
        file = kustomization.find(folder)
        return file is not None and not Kustomization.read(file, Tree()).is_component
    except BadInputError:
        return True


def _cluster_folders(parent: Path) -> Iterator[Path]:
    """The clusters' folders below one.

    A folder with no kustomization may group clusters, as by region.
    """
    for folder in parent.glob("[!.]*/"):
        if _is_cluster(folder):
            yield folder
        elif not (folder.is_symlink() or kustomization.find(folder)):
            yield from _cluster_folders(folder)


def _clusters(root: Path, trees: Trees, wanted: Sequence[str]) -> list[_ClusterFolder]:
    """The wanted clusters, or all that either revision has.

    A word is the name of an overlay, or the path of any folder of manifests.
    """
    tops = (root / OVERLAYS, trees.at_base(root) / OVERLAYS)
    names = (str(folder.relative_to(top)) for top in tops for folder in _cluster_folders(top))
    found = {name: root / OVERLAYS / name for name in names}
    if not (found or wanted):
        hint = "run this at the top of the repository, or name a folder of manifests"
        raise BadInputError(Problem(f"no cluster under {root / OVERLAYS}", hint=hint))
    chosen, problems = {}, []
    for word in wanted:
        folder = found.get(word) or real(root / word.removesuffix(SPEC_FILE))
        if folder.is_relative_to(trees.head) and (
            folder.is_dir() or trees.at_base(folder).is_dir()
        ):
            name = str(folder.relative_to(tops[0])) if folder in found.values() else word
            chosen[folder] = _ClusterFolder(name, folder, True)
        else:
            problems.append(
                Problem(f"no cluster {one_line(word)!r}", hint=did_you_mean(word, found))
            )
    if problems:
        raise BadInputError(*problems)
    return list(chosen.values()) or [_ClusterFolder(*entry) for entry in sorted(found.items())]


def _build(folder: Path, top: Path, load_restrictor: LoadRestrictor) -> list[Obj]:
    """The objects that a cluster's folder builds to.

    A spec that was never rendered has no manifests yet, and neither has a deleted overlay.
    """
    if not folder.is_dir() or ((folder / SPEC_FILE).exists() and not kustomization.find(folder)):
        return []
    return build_objects([folder], top, load_restrictor)


def _build_base(trees: Trees, folder: Path) -> list[Obj]:
    """A kustomization fails on a folder that is postponed, where a plain folder would skip it."""
    at_base, checkout = trees.at_base(folder), trees.checkout
    if checkout.postponed:
        with suppress(BadInputError):
            if not at_base.is_dir() or kustomization.find(at_base):
                return _build(at_base, trees.base, trees.load_restrictor)
        checkout.complete(checkout.postponed)
    return _build(at_base, trees.base, trees.load_restrictor)


def _require_sound(objects: list[Obj], place: str) -> None:
    """Raises if the working tree's own objects are malformed.

    Tells a mistake of the working tree from one of the base, which a change may be mending.
    """
    try:
        plan([], objects)
    except BadInputError as error:
        raise BadInputError(*(Problem(str(p), place) for p in error.problems)) from error


def _plan(
    root: Path, trees: Trees, cluster: _ClusterFolder, snapshot: Snapshot | None
) -> ClusterPlan:
    after = _build(cluster.folder, trees.head, trees.load_restrictor)
    spec = specs.inspect(root, trees, cluster.folder)
    doubts, notes = list(spec.doubts), list(spec.notes)
    try:
        before = _build_base(trees, cluster.folder)
        found = plan(before, after, cluster.name, topology=spec.topology, snapshot=snapshot)
    except BadInputError as error:
        _require_sound(after, Tree(trees.head).name(cluster.folder))
        cause = one_line(str(error.problems[0]).replace(f"{trees.base}/", ""), _CAUSE_LENGTH)
        doubts.append(f"the base does not build, so anything may change: {cause}")
        before, found = after, ClusterPlan(name=cluster.name)
    type_ = "Added" if after and not before else "Removed" if before and not after else "Modified"
    if type_ != "Modified":
        notes.append(Note(reason=NoteReason.ASSUMED, message=_NEW if after else _GONE))
    unknown = [Disruption(action=Action.UNKNOWN, cause=cause) for cause in doubts]
    by_hand = node_pool_files.unannounced(node_pool_files.edited(root, trees, cluster.name), found)
    disruptions = sorted([*unknown, *by_hand, *found.disruptions], key=lambda d: d.action.rank)
    return found.model_copy(
        update={"type": type_, "disruptions": disruptions, "notes": notes + found.notes}
    )


def _read(source: ClusterSource, clusters: list[_ClusterFolder]) -> tuple[Snapshot, _ClusterFolder]:
    """A snapshot of the live cluster, and which of the planned ones it is.

    The cluster says which one it is by its expectations, unless there is only one to plan.
    """
    snapshot = source.read(PLAN_NEEDS)
    try:
        snapshot.require(kinds.NODE)
    except UnreadError as error:
        raise BadInputError(Problem(str(error), hint="the plan needs to list them")) from error
    name = Desired(snapshot.known(kinds.CONFIG_MAP), "?").name
    for cluster in clusters:
        if cluster.name == name or (len(clusters) == 1 and (cluster.is_chosen or name == "?")):
            return snapshot, cluster
    told = "does not say which one it is" if name == "?" else f"is {one_line(name)}"
    raise BadInputError(Problem(f"the cluster that was read {told}", hint="name one CLUSTER"))


def _is_untouched(root: Path, trees: Trees, cluster: _ClusterFolder) -> bool:
    return (
        trees.same_build(cluster.folder)
        and specs.is_unchanged(root, trees, cluster.folder)
        and not node_pool_files.edited(root, trees, cluster.name)
    )


def plan_against(
    root: Path,
    base: PartialCheckout,
    wanted: Sequence[str],
    source: ClusterSource | None,
    tell: Callable[[str], None],
    load_restrictor: LoadRestrictor,
) -> tuple[Plan, list[Problem]]:
    """The plan, which stands only if there are no mistakes, and the mistakes."""
    trees = Trees(base, load_restrictor)
    clusters = _clusters(root, trees, wanted)
    snapshot, live = _read(source, clusters) if source and source.given else (None, None)
    plans: list[ClusterPlan] = []
    problems: list[Problem] = []
    touched = [cluster for cluster in clusters if not _is_untouched(root, trees, cluster)]
    base.complete(root / GENERATED / cluster.name for cluster in touched)
    for index, cluster in enumerate(touched):
        tell(f"Planning {cluster.name}{nth(index, len(touched))}")
        try:
            plans.append(_plan(root, trees, cluster, snapshot if cluster is live else None))
        except BadInputError as error:
            problems += error.problems
    changed = sorted((p for p in plans if not p.is_empty), key=lambda p: (p.rank, p.name))
    unchanged = {cluster.name for cluster in clusters} - {found.name for found in changed}
    return Plan(base=base.commit.revision, clusters=changed, unchanged=sorted(unchanged)), problems
