"""Compiles the specs of a repository into the text of their files. Nothing is written here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.catalog.releases import RELEASES, Version
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import key_of
from gitops.kube.quoting import nth, one_line
from gitops.lint import Severity, cross_check
from gitops.render import render
from gitops.render.files import files_of
from gitops.render.rendering import Rendering
from gitops.spec import installation, usage
from gitops.spec.findings import SpecError, SpecFinding
from gitops.spec.loading.loader import SpecFile, load_spec
from gitops.spec.models.cluster import Cluster


@dataclass(frozen=True)
class Compiled:
    name: str
    rendering: Rendering
    #: The text of `generated/<name>/`, by path inside it.
    files: dict[str, str]
    warnings: list[Problem]
    source: SpecFile


def cluster_names(root: Path, wanted: Sequence[str] = ()) -> list[str]:
    """The names of all clusters, or of those wanted: each by its name, its folder or its spec."""
    found = sorted(path.parent.name for path in (root / OVERLAYS).glob(f"*/{SPEC_FILE}"))
    problems = [
        Problem("is not read", path.relative_to(root).as_posix(), hint=f"rename it to {SPEC_FILE}")
        for path in sorted((root / OVERLAYS).glob("*/cluster.yml"))
        if path.parent.name not in found
    ]
    if not (found or problems):
        hint = "run this at the top of the repository, or start one with `gpu-gitops init`"
        problems.append(Problem(f"no {OVERLAYS}/*/{SPEC_FILE} under {root}", hint=hint))
    named = {part for word in wanted for part in (root / word).parts[-2:]}.intersection(found)
    spellings = {
        path: name
        for name in named
        for path in (root / name, root / OVERLAYS / name, root / OVERLAYS / name / SPEC_FILE)
    }
    for word in wanted:
        if found and root / word not in spellings:
            hint = did_you_mean(Path(word).name, found) or f"a cluster is a folder of {OVERLAYS}/"
            problems.append(Problem(f"no cluster {one_line(word)!r}", hint=hint))
    if problems:
        raise BadInputError(*problems)
    return sorted({spellings[root / word] for word in wanted}) or found


def compile_spec(
    source: SpecFile, overlay: list[Obj] | None = None, inputs: Sequence[str] = ()
) -> Compiled:
    try:
        rendering = render(source.spec, overlay, inputs)
        lint_rendering(rendering)
    except SpecError as error:
        raise BadInputError(*source.problems(error.findings)) from error
    warnings = source.problems(rendering.warnings)
    return Compiled(source.spec.name, rendering, files_of(rendering), warnings, source)


def compile_cluster(
    root: Path, name: str, load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY
) -> Compiled:
    """Compiles one overlay's spec.

    A reconciler's rights follow from the built overlay, which takes a second pass.
    """
    source = load_spec(root / OVERLAYS / name / SPEC_FILE, root)
    spec = source.spec
    if not (spec.reconciler or spec.delivery):
        return compile_spec(source)
    from gitops.workflows.render.overlay import build_overlay, outside_inputs

    folders = f"{OVERLAYS}/{name}", f"{GENERATED}/{name}"
    inputs = outside_inputs(root, *folders) if spec.delivery else []
    compiled = compile_spec(source, None, inputs)
    if not spec.reconciler:
        return compiled
    if spec.reconciler.load_restrictor == "none":
        load_restrictor = LoadRestrictor.NONE
    overlay = build_overlay(root, *folders, compiled.files, load_restrictor)
    return compiled if overlay is None else compile_spec(source, overlay, inputs)


def compile_clusters(
    root: Path,
    names: Sequence[str],
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    tell: Callable[[str], None] = lambda _: None,
) -> list[Compiled]:
    """Compiles the specs of these overlays.

    Raises with the mistakes of every spec, so that none is written unless all compile.
    """
    compiled = []
    problems: list[Problem] = []
    for index, name in enumerate(names):
        tell(f"Compiling {name}{nth(index, len(names))}")
        try:
            compiled.append(compile_cluster(root, name, load_restrictor))
        except BadInputError as error:
            problems += error.problems
    if problems:
        # A mistake in a shared partial spec is the same one for each cluster.
        raise BadInputError(*dict.fromkeys(problems))
    return compiled


def _releases(spec: Cluster) -> dict[str, Version]:
    """The release of each operator that the spec uses.

    The spec knows each release that it renders for, which a channel may not tell.
    """
    known = (operator for operator in usage.used_operators(spec) if operator.key in RELEASES)
    return {operator.key: installation.release_of(spec, operator).version for operator in known}


def lint_rendering(rendering: Rendering) -> None:
    """Adds lint's warnings to a rendering, and raises SpecError for what cannot work."""
    # The overlay may stand in for an omitted object, or patch an adopted one: no fault is certain.
    is_whole = not rendering.omitted and not rendering.spec.adopted
    # The reason to omit an OperatorGroup is that the namespace has one.
    groups = [obj for obj in rendering.omitted if key_of(obj).is_a(kinds.OPERATOR_GROUP)]
    # The spec's own checks give these in the spec's words, and with the exact line.
    reported = {finding.defect for finding in rendering.findings if finding.defect}
    rendering.findings += [
        SpecFinding(
            rendering.origin(found.object),
            f"renders {found.object}, which breaks the rule {found.rule}: {found.message}",
            found.fix,
            warning=found.severity is Severity.WARNING or not is_whole,
        )
        for found in cross_check([*rendering.objects, *groups], _releases(rendering.spec))
        if found.defect not in reported
    ]
    if rendering.mistakes:
        raise SpecError(rendering.mistakes)
