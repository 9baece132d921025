"""One pass: fetch, build, judge and publish."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from gitops.contracts.verdict import Verdict
from gitops.errors import GitopsError, UnreachableError
from gitops.publish.publisher import Publication, Publisher
from gitops.reconciler.builds import Build, Unbuilt, build_tip
from gitops.reconciler.proposer import Proposer
from gitops.reconciler.settings import ReconcileSettings
from gitops.reconciler.verdicts import OnJudged, Verdicts
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.live import read_cluster
from gitops.sources.git.repositories import Repositories, TrackedBranch


@dataclass(frozen=True)
class Pass:
    publication: Publication
    #: What was out of reach without preventing that.
    outage: UnreachableError | None
    #: The pull request that proposes the drift, or why there is none.
    drift_request: str | None = None
    obstacle: str = ""


def reconcile_once(settings: ReconcileSettings) -> Pass:
    with ExitStack() as stack:
        repositories = Repositories(settings.repo, settings.status_repo, settings.access)
        stack.enter_context(repositories)
        if not settings.publishing.propose_drift:
            return Pass(*_judge_and_publish(repositories, settings, lambda *_: None))
        proposer = stack.enter_context(Proposer(repositories, settings))
        publication, outage = _judge_and_publish(repositories, settings, proposer.notice)
        proposer.release()
        error = proposer.propose()
        return Pass(publication, outage or error, proposer.url, proposer.obstacle)


def _judge_and_publish(
    repositories: Repositories, settings: ReconcileSettings, on_judged: OnJudged
) -> tuple[Publication, UnreachableError | None]:
    target, tracked = settings.target, TrackedBranch(repositories.tracked, settings.branch)
    client = ApiClient.connect(settings.kubeconfig, settings.context)
    publisher = Publisher(repositories, tracked, settings.publishing)
    verdicts = Verdicts(client, str(repositories.tracked.url), target, publisher, on_judged)
    build: Build | None = None
    try:
        build = build_tip(tracked, target)
        verdict, outage = _verdict(client, verdicts, build)
    except UnreachableError as error:
        if build is None and repositories.status.url != repositories.tracked.url:
            with suppress(GitopsError):
                if unknown := verdicts.unbuilt(Unbuilt.unfetched(error)):
                    return publisher.publish(unknown, datetime.now(UTC)), error
        raise
    except Exception as error:
        if not isinstance(error, GitopsError):
            verdicts.publish_crash(build, error)
        raise
    publication = publisher.publish(verdict, datetime.now(UTC))
    return publication, outage or publication.forge_error


def _verdict(
    client: ApiClient, verdicts: Verdicts, build: Build
) -> tuple[Verdict, UnreachableError | None]:
    if isinstance(build, Unbuilt):
        unknown = verdicts.unbuilt(build)
        assert unknown, "a commit that was fetched always suggests a name"
        return unknown, None
    try:
        snapshot = read_cluster(client, build.needs)
    except UnreachableError as error:
        return verdicts.unreachable(build, str(error)), error
    return verdicts.judged(build, snapshot)[0], None
