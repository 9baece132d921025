"""Keeps one pull request open while a cluster has drift that Git can take in.

Its body carries a fingerprint of that drift. So a closed one that still has today's fingerprint
was closed by a person, and stays closed.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from functools import cached_property

from gitops.accept.model import Acceptance, FileChange, Why
from gitops.kube.limits import MANIFEST_BYTES
from gitops.kube.text_files import decode, encode_like
from gitops.publish import fingerprints, layout, messages
from gitops.publish.branches import Branches, Tip, until_pushed
from gitops.publish.documents import Stored
from gitops.publish.forges.detection import connect, require_api
from gitops.publish.forges.forge import Forge, PullRequest
from gitops.report.accept import amount, markdown
from gitops.sources.git.remote import Remote
from gitops.sources.git.repositories import TrackedBranch
from gitops.sources.git.store import Author

_NOTE = (
    "These fields were changed in the cluster. Merging makes Git say the same. If you close this "
    "pull request, the next one opens when the drift changes."
)
_GONE = "Closed, since none of this is left to propose."
_MARKER_START = "<!-- gpu-gitops drift "
_CHANGE_TRAILER, _BASE_TRAILER = "Change: ", "Base-commit: "
_OBJECTS_NAMED = 30


class DriftRequest:
    """`remote` holds the manifests. `may_write` is asked right before each write."""

    def __init__(
        self, remote: Remote, tracked: TrackedBranch, author: Author, may_write: Callable[[], bool]
    ) -> None:
        require_api(remote.endpoint, "--propose-drift")
        self._remote, self._tracked = remote, tracked
        self._branches = Branches(remote, author, may_write)
        self._settled: tuple[Acceptance, str, str | None] | None = None
        #: Of the open pull request.
        self.url: str | None = None

    @cached_property
    def _forge(self) -> Forge:
        return connect(self._remote.endpoint, self._branches.require_lead)

    def keep(self, found: Acceptance, revision: str) -> None:
        """`found` rests on that commit of the tracked branch, and holds nothing private."""
        until_pushed(lambda: self._keep(found, revision))

    def _keep(self, found: Acceptance, revision: str) -> None:
        branch = layout.drift_branch(found.cluster)
        head = Tip(branch, self._remote.heads(branch).get(branch), Stored())
        if self._settled == (found, revision, head.commit):
            return
        self._settled = None
        latest = self._forge.latest_pull(branch)
        # After a merge the drift is gone, which only a look at the new commit will show.
        if self._tracked.poll() != revision:
            return
        commit, marker = head.commit, f"{_MARKER_START}{_fingerprint(found)} -->"
        is_same = latest is not None and latest.body.startswith(marker)
        if not found.files:
            self._withdraw(latest)
        elif latest and latest.state == "closed" and is_same:
            self.url = None
        else:
            is_standing = latest is not None and latest.state == "open" and is_same
            commit = self._commit(found, head, revision, is_standing)
            self._propose(found, revision, marker, latest)
        self._settled = found, revision, commit

    def _withdraw(self, latest: PullRequest | None) -> None:
        """The marker goes from a closed one too, so that the same drift can be proposed again."""
        if latest and latest.state != "merged":
            is_marked = latest.body.startswith(_MARKER_START)
            rest = latest.body.partition("\n")[2] if is_marked else latest.body
            if latest.state == "open":
                self._forge.edit_pull(latest, body=f"{_GONE}\n\n{rest}", close=True)
            elif is_marked:
                self._forge.edit_pull(latest, body=rest or _GONE)
        self.url = None

    def _commit(self, found: Acceptance, head: Tip, revision: str, is_standing: bool) -> str | None:
        """Brings the branch up to date, with the base merged in so that no push is forced.

        A commit elsewhere in the repository moves nothing, and so starts no pipeline.
        """
        change = _CHANGE_TRAILER + _digest(repr(file) for file in found.files)
        previous = self._branches.message(head)
        built_on = previous.partition(_BASE_TRAILER)[2].strip()
        if is_standing and head.commit and not built_on:
            # A person has added to the branch, which is theirs until the drift changes.
            return head.commit
        if change in previous and (
            built_on == revision
            or (is_standing and self._remote.has_lately_held(self._tracked.name, built_on))
        ):
            return head.commit
        base = Tip(self._tracked.name, revision, Stored())
        message = f"{_message(found)}\n\n{change}\n{_BASE_TRAILER}{revision}"
        return self._branches.add(head, self._contents(found.files, base), message, base)

    def _contents(self, files: list[FileChange], base: Tip) -> dict[str, bytes | None]:
        """Each file as Git stores it, since a checkout may have changed its line endings."""
        commit = self._branches.fetched(base)
        stored = self._remote.store.read([(commit, file.path) for file in files], MANIFEST_BYTES)
        return {
            file.path: file.new and encode_like(old or b"", decode(file.new, file.path))
            for file, old in zip(files, stored, strict=True)
        }

    def _propose(
        self, found: Acceptance, revision: str, marker: str, latest: PullRequest | None
    ) -> None:
        base, title = self._tracked.name, _subject(found)
        opening = f"{marker}\n{_NOTE}\n\n"
        room = self._forge.body_limit - len(opening) - len(_GONE)
        body = opening + markdown(found, revision, room)
        if latest is None or latest.state != "open":
            latest = self._forge.open_pull(layout.drift_branch(found.cluster), base, title, body)
        if latest.body.strip() != body.strip() or latest.base != base:
            self._forge.edit_pull(latest, title=title, body=body, base=base)
        self.url = latest.url


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(parts)).encode()).hexdigest()[:32]


def _fingerprint(found: Acceptance) -> str:
    """Of the values alone: who wrote last, and when, changes with every other write."""
    withheld = (left.drift for left in found.left if left.why is Why.WITHHELD)
    drifts = (*(taken.drift for taken in found.taken), *withheld)
    return _digest((fingerprints.identity(d), fingerprints.drift_facts(d)) for d in drifts)


def _subject(found: Acceptance) -> str:
    return f"Accept the drift of {messages.word(found.cluster)}: {amount(found)}"


def _message(found: Acceptance) -> str:
    """Names only, as a forge would act on words such as `fixes #12` from a cluster."""
    lines = []
    for drift in (taken.drift for taken in found.taken[:_OBJECTS_NAMED]):
        authors = sorted({messages.word(f.manager) for f in drift.fields if f.manager})
        by = f", by {', '.join(authors)}" if authors else ""
        lines.append(f"- {messages.word(drift.kind)}/{messages.word(drift.name)}{by}")
    return "\n".join([_subject(found), "", *lines])
