"""The fleet's verdicts from Git alone, as they stand now or for one revision."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from gitops.contracts.reasons import Reason, publishing
from gitops.contracts.verdict import Check, State, Verdict, worst
from gitops.errors import did_you_mean
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.units import format_time
from gitops.publish import layout
from gitops.publish.branches import read_fleet
from gitops.publish.documents import Stored
from gitops.report.fleet import first_problem
from gitops.sources.git.checkouts import WorkTree
from gitops.sources.git.remote import Remote, branch_name
from gitops.sources.git.repositories import Repositories, checkout_revision
from gitops.workflows.waiting import Wait, read_until_settled

# Quick at first, and then gentle on a Git host that many pipelines poll.
_FIRST_REST, _LONGEST_REST = 0.5, 10.0


def is_fine(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and all(verdict.is_fine for verdict in verdicts)


def status(
    repositories: Repositories,
    clusters: Sequence[str],
    branch: str | None,
    revision: str | None,
    patience: timedelta,
    tell: Callable[[str], None],
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
) -> list[Verdict]:
    """The verdicts once all are fine, or when `patience` ends. `tell` hears of each wait."""
    branch = branch and branch_name(branch, "--status-branch")
    with ExitStack() as stack:
        wanted = None
        if revision is not None:
            tree = stack.enter_context(checkout_revision(repositories.tracked, revision))
            wanted = _WantedCommit(tree, load_restrictor)

        def read_once(_previous: Wait | None) -> tuple[list[Verdict], Wait | None]:
            verdicts = _read(repositories.status, branch, clusters)
            if wanted:
                verdicts = [wanted.applied_to(verdict) for verdict in verdicts]
            return verdicts, _waiting_for(verdicts)

        rests = _growing_rests()
        return read_until_settled(read_once, patience, tell, lambda _: next(rests))


def fleet_page(
    remote: Remote, verdicts: Sequence[Verdict], branch: str | None, since: datetime
) -> str:
    """The verdicts as a page of HTML, each with its history."""
    # No other format needs them.
    from gitops.report.html import page
    from gitops.workflows.history import fleet_histories

    histories = fleet_histories(remote, [verdict.cluster for verdict in verdicts], branch, since)
    return page(verdicts, histories, datetime.now(UTC))


def _growing_rests() -> Iterator[float]:
    rest = _FIRST_REST
    while True:
        yield rest
        rest = min(rest * 1.3, _LONGEST_REST)


def _waiting_for(verdicts: Sequence[Verdict]) -> Wait | None:
    for verdict in verdicts:
        if not verdict.is_fine:
            return Wait(f"Waiting for {verdict.cluster}: {first_problem(verdict)}")
    return None if verdicts else Wait("Waiting for a verdict")


def current(name: str, stored: Stored, now: datetime) -> Verdict:
    """What a stored verdict says about `now`."""
    verdict = stored.verdict
    if verdict is None:
        return _without_verdict(
            name, publishing.VERDICT_UNREADABLE, f"verdict.json {stored.damage}", now
        )
    said = f"it said {verdict.state} at {format_time(verdict.observed_at)}"
    if verdict.valid_until is None:
        return _as_unknown(
            verdict, publishing.VERDICT_NOT_LIVE.check(publishing.VERDICT_LINK, said)
        )
    if verdict.valid_until < now:
        message = f"valid until {format_time(verdict.valid_until)}; {said}"
        expired = publishing.VERDICT_EXPIRED.check(publishing.VERDICT_LINK, message)
        return _as_unknown(verdict, expired.model_copy(update={"since": verdict.valid_until}))
    return verdict


def _read(remote: Remote, branch: str | None, clusters: Sequence[str]) -> list[Verdict]:
    fleet, now = read_fleet(remote, branch, clusters), datetime.now(UTC)
    verdicts = [current(name, stored, now) for name, stored in fleet.items()]
    for name in {name for name in clusters if layout.slug(name) not in fleet}:
        message = f"{remote.url} has none on {branch or layout.live_branch(name)}"
        others = [
            b.removeprefix(layout.LIVE_PREFIX) for b in remote.heads(f"{layout.LIVE_PREFIX}*")
        ]
        if hint := did_you_mean(name, set(others) - {name}):
            message += f" ({hint})"
        verdicts.append(_without_verdict(name, publishing.NO_VERDICT, message, now))
    return sorted(verdicts, key=lambda verdict: verdict.cluster)


def _without_verdict(name: str, reason: Reason, message: str, now: datetime) -> Verdict:
    checks = [reason.check(publishing.VERDICT_LINK, message)]
    return Verdict(cluster=name, state=State.UNKNOWN, observed_at=now, checks=checks)


def _as_unknown(verdict: Verdict, check: Check) -> Verdict:
    """The verdict as Unknown, and each of its nodes too, for a script that looks at one node."""
    unknown = {"state": State.UNKNOWN, "checks": [check], "excused": None}
    nodes = [node.model_copy(update=unknown) for node in verdict.nodes]
    return verdict.model_copy(update={"state": State.UNKNOWN, "checks": [check], "nodes": nodes})


class _WantedCommit:
    """A commit, built for each cluster from the paths and options that its verdict names."""

    def __init__(self, tree: WorkTree, restrictor: LoadRestrictor) -> None:
        self._tree, self._restrictor = tree, restrictor
        self._digests: dict[tuple[tuple[str, ...], bool, LoadRestrictor], str] = {}

    def applied_to(self, verdict: Verdict) -> Verdict:
        if verdict.state is State.UNKNOWN and not verdict.manifest_digest:
            return verdict
        if verdict.paths and verdict.manifest_digest == self._digest(verdict):
            return verdict
        judged = verdict.revision[:12] if verdict.revision else "an unnamed revision"
        message = f"{judged} was judged, and {self._tree.revision[:12]} builds other manifests"
        checks = [
            *verdict.checks,
            publishing.REVISION_NOT_JUDGED.check(publishing.VERDICT_LINK, message),
        ]
        state = worst([verdict.state, State.UNKNOWN])
        return verdict.model_copy(update={"state": state, "checks": checks})

    def _digest(self, verdict: Verdict) -> str:
        # Reading the fleet alone needs none of the code that builds manifests.
        from gitops.workflows.check import load_desired

        is_free = verdict.load_restrictor == LoadRestrictor.NONE
        restrictor = LoadRestrictor.NONE if is_free else self._restrictor
        build = tuple(verdict.paths), verdict.gpu_only, restrictor
        if build not in self._digests:
            paths = [self._tree.path(path) for path in verdict.paths]
            desired = load_desired(
                paths, gpu_only=verdict.gpu_only, root=self._tree.root, load_restrictor=restrictor
            )
            self._digests[build] = desired.digest
        return self._digests[build]
