"""Makes imported specs short, in steps that each leave the clusters undisturbed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS
from gitops.errors import BadInputError, Problem
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.needs import Need
from gitops.kube.objects import key_of, kind_of
from gitops.kube.quoting import nth, one_line
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.onboard.tidy import bases, components, defaults, groups, host_files
from gitops.onboard.tidy.equivalence import Crds
from gitops.onboard.tidy.fields import exactly
from gitops.onboard.tidy.overlay import Overlay
from gitops.onboard.tidy.step import Said
from gitops.onboard.tidy.workspace import Workspace, built_upon
from gitops.plan import plan
from gitops.sources import crds as crd_files
from gitops.sources.cluster import ClusterSource
from gitops.sources.manifests import build_objects
from gitops.sources.tree import real
from gitops.sources.work_folder import WorkFolder, WorkFolderError
from gitops.stack.desired import Desired
from gitops.stack.needs import INIT_NEEDS, PLAN_NEEDS
from gitops.workflows import writing
from gitops.workflows.render import generated_folder
from gitops.workflows.render.compiling import Compiled, cluster_names, compile_clusters

_CAUSE_LENGTH = 400
#: What a step must keep of each object. With None it may change them, if that disrupts nothing.
_Kept = Callable[[Obj], bytes] | None


@dataclass
class StepReport:
    title: str
    #: By cluster, or under "" what is about several.
    said: dict[str, Said] = field(default_factory=dict)
    #: Why the step was not tried.
    skipped: str = ""


@dataclass(frozen=True)
class Tidied:
    names: list[str]
    steps: list[StepReport]
    #: The lines of the files that people maintain for these clusters, before and after.
    lines: tuple[int, int]
    #: The files outside `generated/` that were written or removed.
    changed: list[str]
    warnings: list[Problem]


class _Run:
    def __init__(
        self, work: Workspace, built: dict[str, list[Obj]], tell: Callable[[str], None]
    ) -> None:
        self._work, self.tell = work, tell
        self._first, self._built = built, dict(built)
        self.compiled: dict[str, Compiled] = {}
        #: The cluster that was read, under its name.
        self.snapshots: dict[str, Snapshot] = {}

    def _proved(self, name: str, kept: _Kept) -> tuple[Compiled, list[Obj]]:
        """Raises unless the real build, and the plan from where the run began, bear a step out."""
        compiled, built = self._work.build(name)
        if kept:
            before, after = (
                {key_of(o): kept(o) for o in each} for each in (self._built[name], built)
            )
            if differing := [key for key in before | after if before.get(key) != after.get(key)]:
                raise BadInputError(f"{differing[0]} of {name} would be built otherwise")
        if kept is exactly:
            return compiled, built
        topology = compiled.rendering.spec.openshift.topology
        forecast = plan(
            self._first[name], built, name, topology=topology, snapshot=self.snapshots.get(name)
        )
        if forecast.disruptions:
            worst = forecast.disruptions[0]
            raise BadInputError(f"the plan shows {worst.action}: {worst.cause}")
        return compiled, built

    def attempt(self, names: Sequence[str], step: Callable[[], Said], kept: _Kept) -> Said:
        """Keeps what the step writes only if it is proved for each of these clusters."""
        work, edits, said = self._work, self._work.edits, Said()
        try:
            with work.attempt():
                said = step()
                if work.edits == edits:
                    return said
                proved = {name: self._proved(name, kept) for name in names}
        except WorkFolderError:
            raise
        except BadInputError as error:
            return Said([], [f"not kept: {one_line(str(error.problems[0]), _CAUSE_LENGTH)}"])
        for name, (compiled, built) in proved.items():
            self.compiled[name], self._built[name] = compiled, built
        return said

    def each(
        self, title: str, names: Sequence[str], step: Callable[[Overlay], Said], kept: _Kept
    ) -> StepReport:
        report = StepReport(title)
        for index, name in enumerate(names):
            self.tell(f"{title}: {name}{nth(index, len(names))}")
            on_it = partial(lambda name: step(Overlay.read(self._work, name)), name)
            report.said[name] = self.attempt([name], on_it, kept)
        return report


def _steps(run: _Run, work: Workspace, names: list[str], crds: Crds) -> list[StepReport]:
    def drop_defaults(overlay: Overlay) -> Said:
        shorter, said = defaults.shortened(overlay, crds)
        edits = work.edits
        shorter.save(work)
        if not said.done and work.edits != edits:
            said.done.append("short lists now take one line")
        return said

    def real_groups(overlay: Overlay) -> Said:
        return groups.write_real_groups(work, overlay, run.snapshots[overlay.name])

    def shorten_groups(overlay: Overlay) -> Said:
        defaults.shortened(overlay, crds, is_imported=True)[0].save(work)
        return Said()

    def show_files(overlay: Overlay) -> Said:
        shown, said = host_files.with_host_texts(overlay)
        if said.done:
            shown.save(work)
        return said

    def share() -> Said:
        run.tell("Sharing")
        return Said([*bases.share_specs(work, names), *components.share_patches(work, names)])

    reports = [
        run.each("Defaults", names, drop_defaults, crds.meaning_of),
        run.each("Groups", [name for name in names if name in run.snapshots], real_groups, None),
    ]
    regrouped = [name for name, said in reports[1].said.items() if said.done]
    run.each("Groups", regrouped, shorten_groups, crds.meaning_of)
    reports += [
        run.each("Host files", names, show_files, exactly),
        StepReport("Sharing", {"": run.attempt(names, share, exactly)}),
    ]
    if not run.snapshots and any(Overlay.read(work, name).data.get("adopted") for name in names):
        reports[1].skipped = "give --kubeconfig or --dump to replace `adopted` by real groups"
    return reports


def _together(*needs: Need) -> list[Need]:
    """One need for each list, which keeps all that any of these keeps of it."""
    merged: dict[Need, Need] = {}
    for need in needs:
        known = merged.setdefault(replace(need, fields=()), need)
        fields = known.fields and need.fields and (*known.fields, *need.fields)
        merged[replace(need, fields=())] = replace(need, fields=fields)
    return list(merged.values())


def _read(source: ClusterSource, names: list[str]) -> dict[str, Snapshot]:
    """The cluster says which one it is by its expectations, unless there is only one to tidy."""
    snapshot = source.read(_together(*PLAN_NEEDS, *INIT_NEEDS))
    try:
        snapshot.require(kinds.NODE)
    except UnreadError as error:
        raise BadInputError(Problem(str(error), hint="the groups are made of them")) from error
    told = Desired(snapshot.known(kinds.CONFIG_MAP), "?").name.removeprefix("?")
    if told in names or (len(names) == 1 and not told):
        return {told or names[0]: snapshot}
    if told:
        raise BadInputError(
            f"the cluster that was read is {one_line(told, 80)}, and is not being tidied"
        )
    message = "the cluster that was read does not say which one it is"
    raise BadInputError(Problem(message, hint="name one CLUSTER"))


def _rendered_clusters(root: Path, names: list[str], restrictor: LoadRestrictor) -> list[Compiled]:
    compiled = compile_clusters(root, names, restrictor)
    hint = "run `gpu-gitops render`, and read its plan first"
    stale = [c.name for c in compiled if generated_folder.update_for(root, c).is_stale]
    if stale:
        raise BadInputError(
            *(
                Problem("is stale against its spec", f"{GENERATED}/{name}", hint=hint)
                for name in stale
            )
        )
    return compiled


def tidy_clusters(
    folder: Path,
    wanted: Sequence[str],
    crd_paths: Sequence[Path],
    source: ClusterSource,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    tell: Callable[[str], None] = lambda _: None,
) -> Tidied:
    """Tidies the wanted clusters, or all, and renders them. It writes all of that or nothing."""
    root = real(folder)
    with writing.locked(root), WorkFolder() as scratch:
        names = cluster_names(root, wanted)
        first = _rendered_clusters(root, names, load_restrictor)
        work, built = Workspace(root, real(scratch.path), load_restrictor), {}
        for index, name in enumerate(names):
            tell(f"Building {name}{nth(index, len(names))}")
            built[name] = build_objects(
                [Path(os.path.relpath(root / OVERLAYS / name))], None, load_restrictor
            )
            work.take_cluster(name)
        work.begin(first)
        in_use = {kind_of(obj) for objects in built.values() for obj in objects}
        crds = Crds([crd for path in crd_paths for crd in crd_files.from_files(path, in_use)])
        run = _Run(work, built, tell)
        run.snapshots = _read(source, names) if source.given else {}
        before = work.lines_of(names)
        # An edit of one of these would reach another cluster, which no step looks at.
        shared = {name: other for name, other in built_upon(root).items() if name in names}
        steps = _steps(run, work, [name for name in names if name not in shared], crds)
        if shared:
            why = {name: Said([], [f"{other} builds on it"]) for name, other in shared.items()}
            steps.append(StepReport("Left as they are", why))
        lines, changed = (before, work.lines_of(names)), work.commit()
    known = {warning.message for compiled in first for warning in compiled.warnings}
    fresh = (w for c in run.compiled.values() for w in c.warnings if w.message not in known)
    return Tidied(names, steps, lines, changed, list(dict.fromkeys(fresh)))
