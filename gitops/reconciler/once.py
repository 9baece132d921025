"""One pass: fetch, build, judge and publish."""

from contextlib import suppress
from datetime import UTC, datetime

from gitops.contracts.verdict import Verdict
from gitops.errors import GitopsError, UnreachableError
from gitops.publish.publisher import Publication, Publisher
from gitops.publish.settings import PublishSettings
from gitops.reconciler.builds import Build, Unbuilt, build_tip
from gitops.reconciler.settings import Target
from gitops.reconciler.verdicts import Verdicts
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.live import read_cluster
from gitops.sources.git.repositories import Repositories, TrackedBranch


def reconcile_once(
    client: ApiClient,
    repositories: Repositories,
    tracked: TrackedBranch,
    target: Target,
    publishing: PublishSettings,
) -> tuple[Publication, UnreachableError | None]:
    """What was published, and what was out of reach without preventing that."""
    publisher = Publisher(repositories, tracked, publishing)
    verdicts = Verdicts(client, str(repositories.tracked.url), target, publisher)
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
    outcome = publisher.publish(verdict, datetime.now(UTC))
    return outcome, outage or outcome.forge_error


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
