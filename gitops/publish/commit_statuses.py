"""Shows the verdict on the commit that was judged."""

from functools import cached_property

from gitops.contracts.verdict import State, Verdict
from gitops.publish import layout
from gitops.publish.branches import Branches
from gitops.publish.forges.detection import NoForgeError, connect
from gitops.publish.forges.forge import Forge, Status
from gitops.report.verdict.words import headline
from gitops.sources.git.credentials import Endpoint
from gitops.sources.git.repositories import TrackedBranch

_STATES = {
    State.READY: "success",
    State.PROGRESSING: "pending",
    State.UNKNOWN: "error",
    State.NOT_READY: "failure",
}


class CommitStatus:
    def __init__(self, endpoint: Endpoint, branches: Branches, tracked: TrackedBranch) -> None:
        self._endpoint, self._branches, self._tracked = endpoint, branches, tracked
        self._posted: tuple[str, Status] | None = None

    @cached_property
    def _forge(self) -> Forge | None:
        try:
            return connect(self._endpoint, self._branches.require_lead)
        except NoForgeError:
            # A plain Git server has nowhere to show a status.
            return None

    def post(self, verdict: Verdict, branch: str) -> None:
        """Posts the commit status if it has changed. GitHub takes only 1,000 for a commit."""
        if not verdict.revision or not self._forge:
            return
        drifted = verdict.state is State.READY and verdict.drift
        in_place = self._branches.remote.url == self._endpoint.url
        status = Status(
            context=f"gpu-gitops/{layout.slug(verdict.cluster)}",
            state="failure" if drifted else _STATES[verdict.state],
            description=headline(verdict),
            link=self._forge.page(branch, layout.readme_path(verdict.cluster)) if in_place else "",
            branch=self._tracked.name,
        )
        if self._posted != (verdict.revision, status):
            self._posted = None
            self._forge.keep_status(verdict.revision, status)
            self._posted = verdict.revision, status
