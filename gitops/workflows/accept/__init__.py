"""`accept`: writes a cluster's drift into the working tree, all of it or none."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from gitops.accept.choosing import Rules, require_known
from gitops.accept.model import Acceptance, FileChange
from gitops.catalog.marks import OVERLAYS, SPEC_FILE
from gitops.drift import find_drift
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import one_line
from gitops.sources.cluster import ClusterSource
from gitops.sources.tree import real, repository_of
from gitops.stack.needs import needs
from gitops.workflows import writing
from gitops.workflows.accept.changing import require_rendered, require_same_cluster, work_out
from gitops.workflows.accept.earlier import of_working_tree
from gitops.workflows.accept.inputs import Inputs, spec_at
from gitops.workflows.check import load_desired


def _path_of(folder: Path, word: str) -> Path:
    """The word is the name of an overlay, or else the path of a spec or of manifests."""
    overlay, path = folder / OVERLAYS / word, folder / word
    if word.strip("./") and "/" not in word and os.path.isdir(overlay):  # noqa: PTH112
        return real(overlay)
    if not (word and os.path.exists(path)):  # noqa: PTH110 (Path.exists raises on an overlong name)
        names = [each.name for each in (folder / OVERLAYS).glob("[!.]*/")]
        hint = did_you_mean(Path(word).name, names) or f"name a folder, or one of {OVERLAYS}/"
        raise BadInputError(Problem(f"no cluster {one_line(word, 200)!r}", hint=hint))
    return real(path.parent if path.name == SPEC_FILE and spec_at(real(path.parent)) else path)


def _make(target: Path, change: FileChange, draft: Path) -> None:
    if (target.read_bytes() if os.path.lexists(target) else None) != change.old:
        raise OSError("it has changed since it was read")
    if change.new is not None:
        draft.write_bytes(change.new)
        if change.old is not None:
            shutil.copymode(target, draft)


def accept_drift(
    folder: Path,
    cluster: str,
    source: ClusterSource,
    only: Sequence[str] = (),
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    *,
    write: bool,
    tell: Callable[[str], None] = lambda _: None,
) -> Acceptance:
    """Where some of the drift cannot be removed, none is taken and nothing is written."""
    path = _path_of(real(folder), cluster)
    home = path if path.is_dir() else path.parent
    spec = spec_at(home)
    top = repository_of(spec.root if spec else home)
    with ExitStack() as locks:
        # `render` locks the folder that holds the overlays.
        for root in sorted({top, spec.root if spec else top}):
            locks.enter_context(writing.locked(root, read_only=not write))
        inputs = Inputs(top, [path])
        require_rendered(inputs, load_restrictor)
        desired = load_desired([Path(os.path.relpath(path))], load_restrictor=load_restrictor)
        if not desired.by_key:
            raise BadInputError(Problem("holds no manifests", cluster))
        tell(source.reading)
        report = find_drift(desired, source.read(needs(desired)))
        require_same_cluster(desired, report)
        require_known(only, desired, report)
        rules = Rules(only, is_unsynced=of_working_tree(inputs, load_restrictor).is_unsynced)
        found = work_out(inputs, desired, report, rules, load_restrictor, desired.name, tell)
        if found.has_failed:
            return replace(found, taken=[], files=[], plan=None, warnings=[])
        if write and found.files:
            makers = {c.path: partial(_make, top / c.path, c) for c in found.files}
            writing.write_whole(top, makers)
    return found
