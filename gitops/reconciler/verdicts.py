"""Makes the verdict to publish: the judge's, or Unknown with its cause."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from gitops.contracts.reasons import Reason
from gitops.contracts.reasons.publishing import (
    CLUSTER_UNREACHABLE,
    MANIFESTS_DO_NOT_BUILD,
    RECONCILER_FAILED,
)
from gitops.contracts.verdict import Drift, State, Verdict
from gitops.errors import BadInputError, GitopsError
from gitops.judge import Memory
from gitops.judge.hot_fixes import drifted_key
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import key_of
from gitops.kube.snapshot import Outcome, Snapshot
from gitops.publish.publisher import Publisher
from gitops.reconciler.builds import Build, Built, Unbuilt
from gitops.reconciler.settings import Target
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.live import read_cluster
from gitops.stack.cluster_id import ID_NEEDS, cluster_id
from gitops.workflows.judging import judge_with_lint

_LINK = "Reconciler"

#: Hears of each verdict that the judge gave, with what it was given.
OnJudged = Callable[[Built, Snapshot, Verdict], None]


class Verdicts:
    def __init__(
        self,
        client: ApiClient,
        repository: str,
        target: Target,
        publisher: Publisher,
        on_judged: OnJudged = lambda *_: None,
    ) -> None:
        self._on_judged = on_judged
        self._client, self._repository = client, repository
        self._target, self._publisher = target, publisher
        self._last_name: str | None = None
        self._last_id: str | None = None
        self._last_drift: list[Drift] | None = None
        self.memory = Memory()

    def judged(self, build: Built, snapshot: Snapshot) -> tuple[Verdict, datetime | None]:
        """Returns the judge's verdict, and when it changes even if nothing else does."""
        name = self._name(build)
        self._last_id = cluster_id(snapshot) or self._last_id
        try:
            judgement = judge_with_lint(build.desired, snapshot, snapshot.time, self.memory)
        except BadInputError as error:
            return self._unknown(name, build, MANIFESTS_DO_NOT_BUILD, str(error)), None
        drift = (*self._unseen_drift(name, snapshot), *judgement.verdict.drift)
        self._last_drift = list({drifted_key(each): each for each in drift}.values())
        verdict = judgement.verdict.model_copy(update={"drift": self._last_drift})
        verdict = self._placed(verdict, name, build)
        self._on_judged(build, snapshot, verdict)
        return verdict, judgement.next_deadline

    def unreachable(self, build: Built, cause: str) -> Verdict:
        return self._unknown(self._name(build), build, CLUSTER_UNREACHABLE, cause)

    def unbuilt(self, build: Unbuilt) -> Verdict | None:
        """Returns Unknown, or None if the cluster has no known name. Raises if Git is unreachable.

        Under a wrong name, the last Ready would stay in place under the right one.
        """
        self._last_name = (
            self._target.cluster
            or self._last_name
            or self._publisher.cluster_of(self._target.paths)
        )
        name = self._last_name or build.likely_name
        if name and not self._last_id:
            with suppress(GitopsError):
                self._last_id = cluster_id(read_cluster(self._client, ID_NEEDS))
        return self._unknown(name, build, build.reason, build.cause) if name else None

    def publish_crash(self, build: Build | None, error: Exception) -> None:
        """Publishes Unknown before a bug ends the process, so that Ready does not outlive it."""
        cause = f"it stopped with {type(error).__name__}"
        revision = build.revision if build else None
        with suppress(GitopsError):
            if verdict := self.unbuilt(Unbuilt(RECONCILER_FAILED, cause, revision)):
                self._publisher.publish(verdict, verdict.observed_at)

    def _unseen_drift(self, name: str, snapshot: Snapshot) -> list[Drift]:
        """Returns earlier drift of objects now unread, so that an API error clears none."""
        unread = [entry for entry in snapshot.coverage if entry.outcome is Outcome.UNREAD]
        if unread and self._last_drift is None:
            with suppress(GitopsError):
                published = self._publisher.last_published(name)
                self._last_drift = published.drift if published else []
        places = {(entry.group, entry.kind, entry.namespace) for entry in unread}
        seen = {key_of(obj) for obj in snapshot.objects} if unread else set()
        return [
            drift
            for drift in self._last_drift or ()
            if (key := drifted_key(drift)) not in seen
            and not places.isdisjoint((key.group, key.kind, n) for n in ("", key.namespace))
        ]

    def _name(self, build: Built) -> str:
        self._last_name = self._target.cluster or build.desired.name
        return self._last_name

    def _unknown(self, name: str, build: Build, reason: Reason, cause: str) -> Verdict:
        verdict = Verdict(
            cluster=name,
            state=State.UNKNOWN,
            manifest_digest=build.desired.digest if isinstance(build, Built) else None,
            observed_at=datetime.now(UTC),
            checks=[reason.check(_LINK, cause)],
        )
        return self._placed(verdict, name, build)

    def _placed(self, verdict: Verdict, name: str, build: Build) -> Verdict:
        restrictor = self._target.load_restrictor
        origin = {
            "cluster": name,
            "cluster_id": self._last_id,
            "repository": self._repository,
            "paths": list(self._target.paths),
            "gpu_only": self._target.gpu_only,
            "load_restrictor": None if restrictor is LoadRestrictor.ROOT_ONLY else restrictor.value,
            "revision": build.revision,
        }
        return verdict.model_copy(update=origin)
