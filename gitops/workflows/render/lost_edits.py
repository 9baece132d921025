"""Says where a cluster's overlay, or its `objects:`, takes back what its spec says."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gitops.catalog.marks import GENERATED, OVERLAYS
from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import dotted_path, path_of, pointer_steps
from gitops.kube.quoting import some
from gitops.kube.yaml.reader import Document, read_documents
from gitops.plan.defaults import restates_a_default
from gitops.render.cancellations import Cancellation, Steps, cancellations
from gitops.sources.manifests.kustomize.kustomization import Kustomization, Reference, find
from gitops.sources.manifests.kustomize.targets import PATCH_LISTS, is_named_for, may_select
from gitops.sources.tree import Tree, real
from gitops.spec.findings import SpecFinding
from gitops.spec.loading.layers import locate
from gitops.spec.loading.loader import SpecFile
from gitops.spec.models.cluster import Cluster
from gitops.spec.vendors import VENDORS
from gitops.workflows.render.compiling import Compiled
from gitops.workflows.render.overlay import build_overlay, inputs_of

#: Without these, a group's nodes get no operands or the wrong devices.
_VITAL = ("nodes", "selector", "tolerateTaints", "mig", "timeSlicing", "mps")


def _patches(
    kustomization: Kustomization, folder: Path, tree: Tree
) -> Iterator[tuple[Problem, Any, Document]]:
    """Each patch's place, target and text. An inline one has the line of its entry."""
    for key in PATCH_LISTS:
        for index, entry in enumerate(kustomization.settings.get(key) or ()):
            entry = entry if isinstance(entry, dict) else {"path": entry}
            source = Reference(entry.get("path") or entry.get("patch") or "", (key, index))
            if source.is_inline or "path" not in entry:
                place = kustomization.problem("", source.place)
                documents = read_documents(source.target)
            else:
                place = Problem("", tree.name(real(folder / source.target)))
                documents = read_documents(tree.read(folder / source.target), with_lines=True)
            yield from ((place, entry.get("target"), document) for document in documents)


def _line_that_sets(key: Key, field: Steps, target: Any, patch: Document) -> int | None:
    """The line at which a patch replaces the field or deletes the object, if it does."""
    value = patch.value
    # An overlay may give the object another namespace before the patch is applied.
    stated = key._replace(namespace=key_of(value).namespace) if isinstance(value, dict) else key
    if not (may_select(target, key) if target else is_named_for(value, stated)):
        return None
    if isinstance(value, list):
        for index, operation in enumerate(value):
            steps = tuple(s for s in pointer_steps(str(operation.get("path"))) if not s.isdecimal())
            is_on_the_way = steps[: len(field)] == field[: len(steps)]
            if field and is_on_the_way and operation.get("op") != "test":
                return patch.line_of((index,))
        return None
    for depth, step in enumerate((*field, "")):
        if not isinstance(value, dict) or "$patch" in value or (field and depth == len(field)):
            return patch.line_of(field[:depth])
        if step not in value:
            break
        value = value[step]
    return None


def _place_in_overlay(
    key: Key, field: Steps, folders: list[tuple[Kustomization, Path]], tree: Tree
) -> str:
    """The last patch that does it, or else the overlay's kustomization."""
    for kustomization, folder in folders:
        for place, target, patch in reversed(list(_patches(kustomization, folder, tree))):
            if line := _line_that_sets(key, field, target, patch):
                return f"the patch at {place.file}:{place.line or line}"
    return folders[0][0].file


def _kustomizations(root: Path, name: str) -> list[tuple[Kustomization, Path]]:
    inputs = inputs_of(root / OVERLAYS / name, seen={real(root / GENERATED / name)})
    files = ((find(path), path) for path in inputs if path.is_dir())
    return [(Kustomization.read(file, Tree(root)), folder) for file, folder in files if file]


def _is_refused(spec: Cluster, found: Cancellation) -> bool:
    is_added = (
        spec.adopted
        and found.statement[0] == "nodeGroups"
        and found.statement[1] in spec.described_groups
    )
    is_vital = not set(_VITAL).isdisjoint(found.statement[2:4])
    return is_added and is_vital and spec.edition.labels_only_added_groups


def _finding(source: SpecFile, cause: str, alike: list[Cancellation]) -> SpecFinding:
    """All that one cause cancels, at the gravest of the statements."""
    found = max(alike, key=lambda each: _is_refused(source.spec, each))
    what = f"{path_of(found.field)} of {found.object}" if found.field else str(found.object)
    verb = "overrides" if found.field and not found.cause else "drops"
    message = f"is cancelled by {cause}, which {verb} {what}"
    if others := sorted(
        {dotted_path(e.statement) for e in alike if e.statement != found.statement}
    ):
        message += f", and so cancels {some(others, 2)} too"
    hint = "remove that, and read the plan" if found.cause else "remove that, or say the same there"
    return SpecFinding(found.statement, message, hint, warning=not _is_refused(source.spec, found))


def _cause(
    source: SpecFile, found: Cancellation, folders: list[tuple[Kustomization, Path]], tree: Tree
) -> str:
    if not found.cause:
        return _place_in_overlay(found.object, found.field, folders, tree)
    file, line = locate(source.layers, found.cause)
    return f"`{found.cause[2]}` at {file}:{line}"


def _unread(
    compiled: Compiled, built: list[Obj], folders: list[tuple[Kustomization, Path]], tree: Tree
) -> Iterator[SpecFinding]:
    """The other way round: the groups take the effect out of a patch."""
    for vendor in VENDORS:
        for obj, field, instead in vendor.unread_fields(compiled.rendering.spec, built):
            if not restates_a_default(obj, field):
                place = _place_in_overlay(key_of(obj), field, folders, tree)
                message = (
                    f"have different drivers, which cancels {place}: "
                    f"{path_of(field)} of {key_of(obj)} is not read"
                )
                hint = f"give the groups one driver, or patch each {instead.name}"
                yield SpecFinding(("nodeGroups",), message, hint, warning=True)


def lost_edits(root: Path, compiled: Compiled, restrictor: LoadRestrictor) -> list[Problem]:
    """The warnings. Raises where a group that was added to an adopted spec cannot work."""
    source, name, root = compiled.source, compiled.name, real(root)
    built, findings, folders = None, [], []
    try:
        folders = _kustomizations(root, name)
        if any(kustomization.why_kustomize for kustomization, _ in folders):
            own = f"{OVERLAYS}/{name}", f"{GENERATED}/{name}"
            built = build_overlay(root, *own, compiled.files, restrictor)
    except BadInputError as error:
        first = error.problems[0]
        message = f"the overlay does not build, so its patches are not checked: {first.message}"
        findings.append(Problem(message, first.file, first.line))
    if built is None and not source.spec.objects:
        return findings
    by_cause: dict[tuple[str, str], list[Cancellation]] = {}
    for found in cancellations(
        source.spec, compiled.rendering, built or compiled.rendering.objects
    ):
        cause = _cause(source, found, folders, Tree(root))
        by_cause.setdefault((cause, found.key), []).append(found)
    said = [_finding(source, cause, alike) for (cause, _), alike in by_cause.items()]
    said += _unread(compiled, built or [], folders, Tree(root))
    if mistakes := [finding for finding in said if not finding.warning]:
        raise BadInputError(*source.problems(mistakes))
    return findings + source.problems(said)
