"""Publishes a verdict if it differs from the one in Git, or if a heartbeat is due.

Every decision rests on what Git and the forge hold, so a restart or a new leader needs no state.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

import tenacity

from gitops.contracts.verdict import Verdict
from gitops.errors import BadInputError, UnreachableError
from gitops.publish import documents, layout, messages
from gitops.publish.branches import Branches, read_fleet, until_pushed
from gitops.publish.commit_statuses import CommitStatus
from gitops.publish.fingerprints import fingerprint
from gitops.publish.forges.transport import RateLimitedError
from gitops.publish.onsets import dated
from gitops.publish.ownership import Ownership
from gitops.publish.pull_requests import Proposal
from gitops.publish.settings import PublishSettings
from gitops.sources.backoff import seconds_after
from gitops.sources.git.remote import branch_name
from gitops.sources.git.repositories import Repositories, TrackedBranch

# GitHub, GitLab and Gitea start no pipeline for a commit that says this.
_NO_PIPELINE = "[skip ci]"
_FORGE_WAIT = tenacity.wait_exponential(multiplier=2, max=timedelta(minutes=10))


@dataclass(frozen=True)
class Publication:
    """What one call of `Publisher.publish` did."""

    action: Literal["committed", "heartbeat", "unchanged"]
    branch: str
    commit: str
    #: Empty if nothing was committed.
    subject: str
    #: As it stands on the branch.
    verdict: Verdict
    #: When to publish again, even if nothing changes.
    next_due: datetime
    pull_request: str | None = None
    #: Why the pull request is not up to date. The status branch is, all the same.
    forge_error: UnreachableError | None = None
    warnings: tuple[str, ...] = ()


class RetryingTask:
    """Work on a forge, whose failure is kept and retried later instead of being raised."""

    def __init__(self) -> None:
        self.error: UnreachableError | None = None
        self.retry_at: datetime | None = None
        self._failures = 0

    def run(self, work: Callable[[], None], now: datetime) -> UnreachableError | None:
        """Makes one attempt unless it is before `retry_at`, and returns that attempt's error."""
        if self.retry_at and now < self.retry_at:
            return None
        try:
            work()
        except (UnreachableError, BadInputError) as error:
            self._failures += 1
            pause = timedelta(seconds=seconds_after(_FORGE_WAIT, self._failures))
            if isinstance(error, RateLimitedError):
                pause = max(pause, error.pause)
            self.error, self.retry_at = UnreachableError(str(error)), now + pause
        else:
            self.error, self.retry_at, self._failures = None, None, 0
        return self.error


class Publisher:
    """Writes verdicts to the status branch, the pull request and the commit status.

    `may_write` is asked right before each push and each write to a forge.
    """

    def __init__(
        self,
        repositories: Repositories,
        tracked: TrackedBranch,
        settings: PublishSettings,
        may_write: Callable[[], bool] = lambda: True,
    ) -> None:
        named = settings.status_branch and branch_name(settings.status_branch, "--status-branch")
        self._repository = str(repositories.tracked.url)
        self._heartbeat = settings.heartbeat
        self._branches = Branches(repositories.status, settings.author, may_write)
        self._shared_branch = None if settings.pull_request else named
        self._proposal = Proposal(self._branches, tracked, named) if settings.pull_request else None
        endpoint = repositories.writing_endpoint
        wanted = settings.commit_status and endpoint.token
        self._status = CommitStatus(endpoint, self._branches, tracked) if wanted else None
        self._proposing, self._posting = RetryingTask(), RetryingTask()
        self._ownership = Ownership()

    def publish(self, verdict: Verdict, now: datetime) -> Publication:
        """Publishes the verdict. Raises UnreachableError if its branch could not be updated.

        Raises NameTakenError if that branch is another cluster's.
        """
        verdict = documents.for_publishing(verdict)
        publication = until_pushed(lambda: self._write(verdict, now))
        if proposal := self._proposal:
            verdict = dated(verdict, publication.verdict)
            self._proposing.run(lambda: proposal.keep(verdict), now)
            publication = replace(
                publication, pull_request=proposal.url, forge_error=self._proposing.error
            )
        status = self._status
        if status and (
            error := self._posting.run(lambda: status.post(verdict, publication.branch), now)
        ):
            publication = replace(
                publication, warnings=(f"the commit status was not posted: {error}",)
            )
        retries = [task.retry_at for task in (self._proposing, self._posting) if task.retry_at]
        return replace(publication, next_due=min([publication.next_due, *retries]))

    def require_room(self) -> None:
        """Raises WorkFolderError if no commit could be made here now."""
        self._branches.remote.store.work.require_room()

    def last_published(self, cluster: str) -> Verdict | None:
        return self._branches.tip(self._branch_of(cluster), cluster).stored.verdict

    def cluster_of(self, paths: Sequence[str]) -> str | None:
        """Returns the name last published for these paths, for when the manifests cannot tell."""
        fleet = read_fleet(self._branches.remote, self._shared_branch)
        ours = (
            verdict
            for verdict in (stored.verdict for stored in fleet.values())
            if verdict and verdict.repository == self._repository
            if sorted(verdict.paths) == sorted(paths)
        )
        newest = max(ours, key=lambda verdict: verdict.observed_at, default=None)
        return newest.cluster if newest else None

    def _branch_of(self, cluster: str) -> str:
        return self._shared_branch or layout.live_branch(cluster)

    def _write(self, verdict: Verdict, now: datetime) -> Publication:
        tip = self._branches.tip(self._branch_of(verdict.cluster), verdict.cluster)
        old, verdict = tip.stored.verdict, self._ownership.claim(verdict, tip, now)
        is_alike = old is not None and fingerprint(old) == fingerprint(verdict)
        same = is_alike and tip.has_true_page and _origin(old) == _origin(verdict)
        if same and old and tip.commit and (due := self._due(old, now)) > now:
            return Publication("unchanged", tip.branch, tip.commit, "", old, due)

        valid_until = (now + 2 * self._heartbeat).replace(microsecond=0)
        verdict = dated(verdict, old).model_copy(update={"valid_until": valid_until})
        if same:
            message = messages.heartbeat_message(verdict)
        elif is_alike and _origin(old) == _origin(verdict):
            message = messages.restored_page_message(verdict)
        else:
            message = messages.change_message(tip.stored, verdict)
        commit = self._branches.add(tip, documents.files(verdict), f"{message}\n\n{_NO_PIPELINE}")
        self._ownership.written(verdict)
        subject, due = message.partition("\n")[0], self._due(verdict, now)
        action: Literal["heartbeat", "committed"] = "heartbeat" if same else "committed"
        return Publication(action, tip.branch, commit, subject, verdict, due)

    def _due(self, verdict: Verdict, now: datetime) -> datetime:
        # A promise further ahead than ours comes from a wrong clock or a longer heartbeat.
        if verdict.valid_until is None or verdict.valid_until > now + 3 * self._heartbeat:
            return now
        return max(verdict.valid_until, now) - self._heartbeat


def _origin(verdict: Verdict | None) -> object:
    """Returns the fields outside the fingerprint whose change also needs a commit."""
    return verdict and (verdict.cluster_id, verdict.load_restrictor)
