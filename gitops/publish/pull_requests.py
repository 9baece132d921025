"""Keeps one pull request open while a cluster's verdict differs from the base branch's record.

The pull request's body carries the fingerprint that it proposes. So a closed one that still has
today's fingerprint was closed by a person, and stays closed.
"""

from functools import cached_property

from gitops.contracts.verdict import Verdict
from gitops.errors import BadInputError, Problem
from gitops.publish import documents, layout, messages
from gitops.publish.branches import Branches, Tip, until_pushed
from gitops.publish.fingerprints import fingerprint
from gitops.publish.forges.detection import connect, require_api
from gitops.publish.forges.forge import Forge, PullRequest
from gitops.report.verdict.markdown import markdown
from gitops.report.verdict.words import headline
from gitops.sources.git.repositories import TrackedBranch

_NOTE = (
    "Merging records this verdict, and changes no manifest. If you close this pull request, "
    "the next one opens when the verdict changes."
)
_MARKER_START = "<!-- gpu-gitops verdict "
_BASE_TRAILER = "Base-commit: "
_AGREED = "The cluster agrees with the verdict on the base branch again."


class Proposal:
    def __init__(self, branches: Branches, tracked: TrackedBranch, base: str | None) -> None:
        require_api(branches.remote.endpoint, "--publish pull-request")
        if base and base.startswith((layout.LIVE_PREFIX, layout.PROPOSAL_PREFIX)):
            message = "is the pull request's base, and cannot be a branch that verdicts go to"
            raise BadInputError(Problem(message, "--status-branch"))
        self._branches, self._tracked, self._base = branches, tracked, base
        self._remote = branches.remote
        self._settled: tuple[str, str | None, str | None] | None = None
        #: Of the open pull request.
        self.url: str | None = None

    @cached_property
    def _forge(self) -> Forge:
        return connect(self._remote.endpoint, self._branches.require_lead)

    def keep(self, verdict: Verdict) -> None:
        until_pushed(lambda: self._keep(verdict.model_copy(update={"valid_until": None})))

    def _keep(self, record: Verdict) -> None:
        base = self._branches.tip(self._base or self._tracked.name, record.cluster)
        head = self._branches.tip(layout.proposal_branch(record.cluster), record.cluster)
        mark = fingerprint(record)
        if self._settled == (mark, base.commit, head.commit):
            return
        self._settled = None
        latest = self._forge.latest_pull(head.branch)
        if latest and latest.state == "merged":
            # It may have been merged since the base was read.
            base = self._branches.tip(base.branch, record.cluster)
        head_commit = head.commit
        if _mark_of(base) == mark:
            self._withdraw(latest)
        elif latest and latest.state == "closed" and _marker(mark) in latest.body:
            self.url = None
        else:
            base = base if base.commit else self._start(base)
            head_commit = self._commit(record, head, base)
            self._propose(record, head.branch, base.branch, latest)
        self._settled = mark, base.commit, head_commit

    def _withdraw(self, latest: PullRequest | None) -> None:
        """Closes the pull request, and removes its marker.

        The marker goes from a closed one too, so that the same failure can be proposed again.
        """
        if latest and latest.state == "open":
            self._forge.edit_pull(latest, body=_AGREED, close=True)
        elif latest and latest.state == "closed" and _MARKER_START in latest.body:
            self._forge.edit_pull(latest, body=latest.body.replace(_MARKER_START, "<!-- was "))
        self.url = None

    def _start(self, base: Tip) -> Tip:
        commit = self._branches.add(base, {}, "Start the branch that records GPU verdicts")
        return Tip(base.branch, commit, base.stored)

    def _commit(self, record: Verdict, head: Tip, base: Tip) -> str | None:
        """Brings the pull request's branch up to date, and returns its tip.

        The base is merged in, so that the head never needs a forced push to stay mergeable.
        """
        replaces = f"Replaces-verdict: {_mark_of(base)}"
        previous = self._branches.message(head)
        built_on = previous.partition(_BASE_TRAILER)[2].strip()
        # After a rewrite of the base, merging an old head would bring back the dropped manifests.
        if (
            _mark_of(head) == fingerprint(record)
            and replaces in previous
            and (built_on == base.commit or self._remote.has_lately_held(base.branch, built_on))
        ):
            return head.commit
        change = messages.change_message(base.stored, record)
        message = f"{change}\n\n{replaces}\n{_BASE_TRAILER}{base.commit}"
        merge = None if built_on == base.commit else base
        return self._branches.add(head, documents.files(record), message, merge)

    def _propose(self, record: Verdict, head: str, base: str, latest: PullRequest | None) -> None:
        title = f"GPU verdict of {messages.word(record.cluster)}: {headline(record)}"
        marker = _marker(fingerprint(record))
        opening = f"{marker}\n{_NOTE}\n\n"
        body = opening + markdown(record, self._forge.body_limit - len(opening))
        if latest is None or latest.state != "open":
            latest = self._forge.open_pull(head, base, title, body)
        if marker not in latest.body or latest.base != base:
            self._forge.edit_pull(latest, title=title, body=body, base=base)
        self.url = latest.url


def _marker(mark: str) -> str:
    return f"{_MARKER_START}{mark} -->"


def _mark_of(tip: Tip) -> str:
    return fingerprint(tip.stored.verdict) if tip.stored.verdict else "none"
