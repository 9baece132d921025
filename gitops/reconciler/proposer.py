"""Works out what `accept` would write for the drift just judged, and keeps it in a pull request."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Self

from gitops.accept.choosing import Rules, choose
from gitops.accept.model import Acceptance
from gitops.contracts.verdict import DriftType, FieldDrift, Verdict
from gitops.drift import DriftReport, find_drift, redact
from gitops.drift.managers import is_syncer
from gitops.errors import BadInputError, UnreachableError
from gitops.kube.fields import Obj
from gitops.kube.objects import Key
from gitops.kube.snapshot import Snapshot
from gitops.publish.drift_requests import DriftRequest
from gitops.publish.fingerprints import identity
from gitops.publish.publisher import RetryingTask
from gitops.reconciler.builds import Built
from gitops.reconciler.settings import ReconcileSettings
from gitops.sources.git.checkouts import WorkTree
from gitops.sources.git.remote import Remote
from gitops.sources.git.repositories import Repositories, TrackedBranch, checkout_commit
from gitops.sources.work_folder import WorkFolderError, own_files
from gitops.workflows.accept import earlier
from gitops.workflows.accept.changing import require_rendered, require_same_cluster, work_out
from gitops.workflows.accept.inputs import Inputs

# Other clusters' commits lie between this one's.
_HISTORY_DEPTH = 50


@dataclass(frozen=True)
class _Sighting:
    """The drift that one pass saw."""

    cluster: str
    build: Built
    report: DriftReport


class Proposer:
    """It has a store of its own, so that it may have a thread of its own."""

    def __init__(
        self,
        repositories: Repositories,
        settings: ReconcileSettings,
        may_write: Callable[[], bool] = lambda: True,
    ) -> None:
        self._target, self._task = settings.target, RetryingTask()
        self._remote = Remote(repositories.writing_endpoint)
        try:
            self._tracked = TrackedBranch(self._remote, settings.branch)
            author = settings.publishing.author
            self._request = DriftRequest(self._remote, self._tracked, author, may_write)
        except BadInputError:
            self._remote.close()
            raise
        self._noticed: _Sighting | None = None
        self._released: _Sighting | None = None
        self._last: tuple[object, Acceptance | None] | None = None
        #: Why the present drift, or some of it, cannot be proposed.
        self.obstacle = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._remote.close()

    @property
    def url(self) -> str | None:
        return self._request.url

    def notice(self, build: Built, snapshot: Snapshot, verdict: Verdict) -> None:
        """Takes in a pass. One in which a drifted object could not be read proves nothing."""
        report = find_drift(build.desired, snapshot) if verdict.drift else DriftReport([], [], [])
        modified = (drift for drift in verdict.drift if drift.type is DriftType.MODIFIED)
        is_whole = {*map(identity, report.drift)}.issuperset(map(identity, modified))
        self._noticed = _Sighting(verdict.cluster, build, report) if is_whole else None

    def release(self) -> None:
        """Lets the last pass be proposed, now that it is published. So one rate limit holds."""
        self._released = self._noticed

    def hold(self) -> None:
        """Drops the pass that was released. By the time this replica leads again, it is old."""
        self._released = None

    def propose(self) -> UnreachableError | None:
        """Returns the error of an attempt that failed. The next one waits its turn."""
        if (sighting := self._released) is None:
            return None
        return self._task.run(partial(self._propose, sighting), datetime.now(UTC))

    def _propose(self, sighting: _Sighting) -> None:
        revision = sighting.build.revision
        facts = sighting.cluster, revision, [redact(drift) for drift in sighting.report.drift]
        if self._last is None or self._last[0] != facts:
            if self._tracked.poll() != revision:
                return
            self._last = facts, self._accepted(sighting)
        if found := self._last[1]:
            self._request.keep(found, revision)

    def _accepted(self, sighting: _Sighting) -> Acceptance | None:
        """None where the repository stands in the way, which no retry would mend."""
        desired, self.obstacle = sighting.build.desired, ""
        try:
            require_same_cluster(desired, sighting.report)
            choice = choose(desired, sighting.report, Rules(is_public=True))
            found = Acceptance(sighting.cluster, left=choice.left)
            if choice.wanted:
                with self._tracked.checkout() as tree, own_files():
                    if tree.revision != sighting.build.revision:
                        raise UnreachableError(f"{self._tracked.name} moved while it was read")
                    found = self._work_out(tree, sighting)
        except WorkFolderError:
            raise
        except BadInputError as error:
            self.obstacle = str(error.problems[0])
            return None
        failed = (left.why.value for left in found.left if left.why.is_failure)
        self.obstacle = next(failed, "")
        return found

    def _work_out(self, tree: WorkTree, sighting: _Sighting) -> Acceptance:
        restrictor = self._target.load_restrictor
        inputs = Inputs(tree.root, [tree.path(path) for path in self._target.paths])
        require_rendered(inputs, restrictor)

        def git(*arguments: str) -> str:
            return self._remote.store.run(*arguments).text

        def departures() -> list[tuple[str, int]]:
            self._remote.fetch_commits([self._tracked.name], _HISTORY_DEPTH)
            return earlier.departures(git, tree.revision, inputs)

        checkout = partial(checkout_commit, self._remote)
        versions = earlier.EarlierVersions(inputs, restrictor, checkout, departures)

        def is_unsynced(key: Key, live: Obj, field: FieldDrift) -> bool:
            # Nobody is here to say that a syncer's value is a hot-fix after all.
            return is_syncer(field.manager) or versions.is_unsynced(key, live, field)

        rules = Rules(is_public=True, is_unsynced=is_unsynced)
        desired, report = sighting.build.desired, sighting.report
        return work_out(inputs, desired, report, rules, restrictor, name=sighting.cluster)
