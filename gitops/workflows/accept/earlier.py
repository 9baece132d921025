"""Tells a hot-fix from a change of Git that the cluster has yet to follow.

Both show as drift, and accepting the second would undo it. So a field is left alone where the
cluster agrees with an earlier version of Git, and has not been written since Git moved on.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from gitops.contracts.verdict import FieldDrift
from gitops.drift.managers import Managers, is_syncer
from gitops.drift.modified import modified_fields
from gitops.drift.paths import is_under
from gitops.errors import BadInputError, GitopsError
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import Key, key_of
from gitops.sources.git.checkouts import WorkTree, checkout_ref
from gitops.sources.git.process import run_git
from gitops.sources.git.store import LOCAL_SECONDS
from gitops.sources.manifests import build_objects
from gitops.workflows.accept.inputs import Inputs

# Of those that touched the cluster's files. A syncer that is further behind is stuck.
_COMMITS = 5

#: Gives the output of a Git command in the repository.
Git = Callable[..., str]
Checkout = Callable[[str], AbstractContextManager[WorkTree]]


@dataclass(frozen=True)
class _Version:
    #: When Git moved on from it, in seconds.
    left_at: int
    build: Callable[[], dict[Key, Obj]]

    @cached_property
    def objects(self) -> dict[Key, Obj]:
        return self.build()


class EarlierVersions:
    """Nothing is read from Git until a field is asked about, and no more than that takes."""

    def __init__(
        self,
        inputs: Inputs,
        restrictor: LoadRestrictor,
        checkout: Checkout,
        departures: Callable[[], list[tuple[str, int]]],
    ) -> None:
        self._inputs, self._restrictor = inputs, restrictor
        self._checkout, self._departures = checkout, departures

    @cached_property
    def _versions(self) -> list[_Version]:
        return [_Version(time, partial(self._build, commit)) for commit, time in self._departures()]

    def _build(self, commit: str) -> dict[Key, Obj]:
        with self._checkout(commit) as tree, suppress(BadInputError):
            paths = [tree.path(self._inputs.name(path)) for path in self._inputs.paths]
            return {key_of(o): o for o in build_objects(paths, tree.root, self._restrictor)}
        return {}

    def is_unsynced(self, key: Key, live: Obj, field: FieldDrift) -> bool:
        written_at = _written_at(live, field)
        for version in self._versions:
            if version.left_at <= written_at and not is_syncer(field.manager):
                break
            if manifest := version.objects.get(key):
                paths = (each.path for each in modified_fields(manifest, live).fields)
                if not any(is_under(p, field.path) or is_under(field.path, p) for p in paths):
                    return True
        return False


def _written_at(live: Obj, field: FieldDrift) -> float:
    """A field that is absent has no author. If a sync came after Git gained it, it was deleted."""
    managers = Managers(live).all
    syncers = [manager for manager in managers if manager.is_syncer] or managers
    times = [field.time] if field.time else [manager.time for manager in syncers]
    return max((time.timestamp() for time in times if time), default=float("inf"))


def _pathspecs(inputs: Inputs) -> list[str]:
    folders = {*inputs.reach.folders, *inputs.paths}
    loose = (file for file in inputs.reach.files if folders.isdisjoint(file.parents))
    inside = (path for path in (*folders, *loose) if path.is_relative_to(inputs.top))
    return sorted(f":(literal){inputs.name(path)}" for path in inside)


def departures(git: Git, tip: str, inputs: Inputs) -> list[tuple[str, int]]:
    """The commit before each of the last changes of the cluster's files, and when that came."""
    options = ("--first-parent", f"--max-count={_COMMITS}", "--parents", "--timestamp")
    lines = git("rev-list", *options, tip, "--", *_pathspecs(inputs)).splitlines()
    return [(words[2], int(words[0])) for words in map(str.split, lines) if words[2:]]


def of_working_tree(inputs: Inputs, restrictor: LoadRestrictor) -> EarlierVersions:
    """HEAD counts as an earlier version where the working tree differs from it."""

    def git(*arguments: str) -> str:
        finished = run_git(*arguments, folder=inputs.top, timeout=LOCAL_SECONDS)
        if finished.status:
            raise BadInputError(finished.cause)
        return finished.text

    def found() -> Iterator[tuple[str, int]]:
        # A folder outside Git, or with no commit yet, has no earlier version.
        with suppress(GitopsError, TimeoutError):
            listed = git("diff-index", "--name-only", "-z", "HEAD", "--", *_pathspecs(inputs))
            changed = (Path(inputs.top, name) for name in listed.split("\0") if name)
            if times := [int(path.stat().st_mtime) for path in changed if path.exists()]:
                yield "HEAD", max(times)
            yield from departures(git, "HEAD", inputs)

    checkout = partial(checkout_ref, inputs.top)
    return EarlierVersions(inputs, restrictor, checkout, lambda: list(found()))
