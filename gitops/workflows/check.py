"""Judges a cluster by manifests: once, or until nothing is in progress any more."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from gitops.contracts.expectations import Step
from gitops.contracts.reasons import common
from gitops.contracts.verdict import State, Verdict
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import some
from gitops.kube.snapshot import Coverage, Snapshot
from gitops.report.verdict.causes import Cause, causes
from gitops.report.verdict.words import headline
from gitops.sources import manifests
from gitops.sources.cluster import ClusterSource
from gitops.stack import scope
from gitops.stack.desired import Desired
from gitops.stack.needs import needs
from gitops.workflows.waiting import Wait, read_until_settled

POLL_SECONDS = 2.0
# A large cluster is asked less often, so that waiting never keeps its API server busy.
_REST_PER_SECOND_READ = 3
_LONGEST_REST = 30.0
# Lists are read at slightly different moments, so a rollout can look broken for one read.
_CONFIRMING = Wait("Nothing is in progress. Reading once more to be sure")


def load_desired(
    paths: Sequence[Path],
    *,
    gpu_only: bool = False,
    root: Path | None = None,
    name: str | None = None,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
) -> Desired:
    """Builds the manifests. Where they name no cluster, it is `name`, or else the folder's."""
    objects = manifests.build_objects(paths, root, load_restrictor)
    name = name or manifests.fallback_name(paths)
    if gpu_only:
        return Desired(scope.gpu_only(objects), name, left_out=objects)
    return Desired(objects, name)


def _in_progress(verdict: Verdict) -> Cause | None:
    moving = (c for c in causes(verdict) if c.check.state is State.PROGRESSING and not c.excused)
    return next(moving, None)


def _awaits_sync(verdict: Verdict) -> bool:
    """Whether a manifest is not applied yet.

    No timestamp in a cluster says when Git changed, so the judge cannot call this Progressing.
    """
    unsynced = (common.NOT_APPLIED.code, common.API_NOT_SERVED.code)
    return any(cause.check.reason in unsynced for cause in causes(verdict) if not cause.excused)


def _waiting_for(verdict: Verdict, coverage: Sequence[Coverage], desired: Desired) -> Wait | None:
    """What may yet change a verdict that is not Ready."""
    opening = f"{headline(verdict)}. Waiting for"
    if cause := _in_progress(verdict):
        return Wait(f"{opening} {cause.title} on {some(cause.nodes, 2) or 'the cluster'}")
    if verdict.state is State.UNKNOWN and any(entry.is_transient for entry in coverage):
        return Wait(f"{opening} the API server to recover")
    if _awaits_sync(verdict):
        time_to_sync = desired.expectations.deadline(Step.SYNC)
        return Wait(f"{opening} Argo CD or Flux to apply the manifests", time_to_sync)
    return None


def _rest(seconds_read: float) -> float:
    return max(POLL_SECONDS, min(seconds_read * _REST_PER_SECOND_READ, _LONGEST_REST))


def check(
    desired: Desired, cluster: ClusterSource, patience: timedelta, tell: Callable[[str], None]
) -> Verdict:
    """The verdict once it is settled, or when `patience` ends. `tell` hears of each wait."""
    # Commands that only load manifests need not pay for this import.
    from gitops.judge.members import likely_judged
    from gitops.workflows.judging import judge_with_lint

    def judged(snapshot: Snapshot) -> tuple[Verdict, Sequence[Coverage]]:
        return judge_with_lint(desired, snapshot, snapshot.time).verdict, snapshot.coverage

    def judge_once(previous: Wait | None) -> tuple[Verdict, Wait | None]:
        verdict, coverage = cluster.examine(needs(desired), partial(likely_judged, desired), judged)
        if cluster.dump or verdict.state is State.READY:
            return verdict, None
        wait = _waiting_for(verdict, coverage, desired)
        if wait is None and previous is not None and previous is not _CONFIRMING:
            return verdict, _CONFIRMING
        return verdict, wait

    return read_until_settled(judge_once, patience, tell, _rest)
