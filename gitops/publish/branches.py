"""Reads the verdicts on status branches, and adds commits there without ever forcing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import tenacity

from gitops.catalog.marks import STATUS_FOLDER
from gitops.errors import GitopsError, UnreachableError
from gitops.publish import documents, layout
from gitops.publish.documents import Stored
from gitops.sources.git.remote import PushRejectedError, Remote
from gitops.sources.git.store import Author, Files

_Result = TypeVar("_Result")

# Clusters that share a branch take turns, and each lost race means that another one won.
_RACES = 20
# A host that is busy updating the ref refuses before the branch is seen to move.
_REFUSALS = 3
_TIPS_KEPT = 4


@dataclass(frozen=True)
class Tip:
    """The newest commit of a branch, with what it holds for one cluster."""

    branch: str
    #: None where the branch does not exist.
    commit: str | None
    stored: Stored
    #: Whether the page beside the verdict is the one that we would write for it.
    has_true_page: bool = False


class NotLeaderError(GitopsError):
    """Another replica leads now, so the write was not made."""


class _LostRaceError(PushRejectedError):
    """The branch moved between our read and our push."""


class Branches:
    def __init__(self, remote: Remote, author: Author, may_write: Callable[[], bool]) -> None:
        self.remote, self._author, self._may_write = remote, author, may_write
        self._parsed: dict[tuple[str, str], tuple[Stored, bool]] = {}

    def require_lead(self) -> None:
        if not self._may_write():
            raise NotLeaderError("this replica no longer leads, and publishes nothing")

    def tip(self, branch: str, cluster: str) -> Tip:
        """Returns the branch's tip. That costs one listing, and a fetch only if it has moved."""
        commit = self.remote.heads(branch).get(branch)
        if commit is None:
            return Tip(branch, None, Stored())
        if (commit, cluster) not in self._parsed:
            commit = self.remote.fetch({branch: commit})[branch]
            self._read(commit, cluster)
        return Tip(branch, commit, *self._parsed[commit, cluster])

    def message(self, tip: Tip) -> str:
        return self.remote.store.message(self.fetched(tip)) if tip.commit else ""

    def add(self, tip: Tip, files: Files, message: str, merge: Tip | None = None) -> str:
        """Commits the files on the tip, pushes, and returns the new commit.

        With `merge`, the commit starts from that tip's files, and has it as a parent too.
        """
        parents: Sequence[str] = [self.fetched(t) for t in (tip, merge) if t and t.commit]
        parents = list(dict.fromkeys(parents))
        # On a branch that people use too, the name may be taken by a file of theirs.
        is_shared = not tip.branch.startswith((layout.LIVE_PREFIX, layout.DRIFT_PREFIX))
        if is_shared and parents and self.remote.store.holds_file(parents[-1], STATUS_FOLDER):
            place = f"{tip.branch} of {self.remote.url}"
            raise UnreachableError(f"{place} has a file where the folder {STATUS_FOLDER} belongs")
        commit = self.remote.store.commit(files, f"{message}\n", parents, self._author)
        self.require_lead()
        try:
            self.remote.push(commit, tip.branch)
        except PushRejectedError as error:
            if self.remote.heads(tip.branch).get(tip.branch) != tip.commit:
                raise _LostRaceError(str(error)) from error
            raise
        return commit

    def fetched(self, tip: Tip) -> str:
        """Returns the tip's commit, and fetches it again if the store has been cleared."""
        assert tip.commit
        if self.remote.fetch({tip.branch: tip.commit})[tip.branch] != tip.commit:
            raise _LostRaceError(f"{tip.branch} of {self.remote.url} keeps moving")
        return tip.commit

    def _read(self, commit: str, cluster: str) -> None:
        wanted = [(commit, layout.verdict_path(cluster)), (commit, layout.readme_path(cluster))]
        content, page = self.remote.store.read(wanted, documents.VERDICT_BYTES)
        stored = documents.parse(content, cluster)
        has_true_page = stored.verdict is not None and documents.is_page_of(stored.verdict, page)
        self._parsed[commit, cluster] = stored, has_true_page
        if len(self._parsed) > _TIPS_KEPT:
            del self._parsed[next(iter(self._parsed))]


def until_pushed(attempt: Callable[[], _Result]) -> _Result:
    """Calls `attempt` again while its push is rejected, up to a limit.

    Each attempt must read the branch anew, since another writer may have done its work.
    """

    def give_up(state: tenacity.RetryCallState) -> bool:
        raced = state.outcome and isinstance(state.outcome.exception(), _LostRaceError)
        return state.attempt_number >= (_RACES if raced else _REFUSALS)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PushRejectedError),
        stop=give_up,
        wait=tenacity.wait_random_exponential(multiplier=0.1, max=2),
        reraise=True,
    )(attempt)


def read_fleet(
    remote: Remote, branch: str | None, clusters: Sequence[str] = ()
) -> dict[str, Stored]:
    """Returns the stored verdicts by folder name, with one listing and one fetch.

    Reads the shared `branch` if there is one, and else each cluster's own.
    """
    places = _on_shared_branch(remote, branch) if branch else _on_own_branches(remote, clusters)
    if clusters:
        places = {name: places[name] for name in map(layout.slug, clusters) if name in places}
    wanted = [
        (commit, path)
        for name, commit in places.items()
        for path in (layout.folder(name), layout.verdict_path(name))
    ]
    contents = remote.store.read(wanted, documents.VERDICT_BYTES)
    return {
        name: Stored(damage="is missing") if content is None else documents.parse(content, name)
        for name, folder, content in zip(places, contents[::2], contents[1::2], strict=True)
        # People name branches `status/...` too, and those have no such folder.
        if folder is not None
    }


def _on_own_branches(remote: Remote, clusters: Sequence[str]) -> dict[str, str]:
    patterns = [layout.live_branch(cluster) for cluster in clusters] or [f"{layout.LIVE_PREFIX}*"]
    heads = {branch: tip for branch, tip in remote.heads(*patterns).items() if _is_live(branch)}
    return {b.removeprefix(layout.LIVE_PREFIX): tip for b, tip in remote.fetch(heads).items()}


def _is_live(branch: str) -> bool:
    return branch == layout.live_branch(branch.removeprefix(layout.LIVE_PREFIX))


def _on_shared_branch(remote: Remote, branch: str) -> dict[str, str]:
    tip = remote.heads(branch).get(branch)
    if tip is None:
        return {}
    tip = remote.fetch({branch: tip})[branch]
    names = remote.store.folders(tip, STATUS_FOLDER)
    return {name: tip for name in names if name == layout.slug(name)}
