"""Judges a cluster by manifests: once, or until nothing is in progress any more."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from time import monotonic, sleep

from gitops.contracts.expectations import Step
from gitops.contracts.reasons import common
from gitops.contracts.verdict import State, Verdict
from gitops.errors import UnreachableError
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import some
from gitops.kube.snapshot import Snapshot
from gitops.report.findings import Finding, findings, headline
from gitops.sources import manifests
from gitops.sources.cluster import ClusterSource
from gitops.stack import scope
from gitops.stack.desired import Desired
from gitops.stack.needs import needs

POLL_SECONDS = 2.0
# A large cluster is asked less often, so that waiting never keeps its API server busy.
_REST_PER_SECOND_READ = 3
_LONGEST_REST = 30.0
# Lists are read at slightly different moments, so a rollout can look broken for one read.
_CONFIRMING = "Nothing is in progress. Reading once more to be sure"
_SYNCING = "Waiting for Argo CD or Flux to apply the manifests"
_PASSING = re.compile(r"HTTP (?:429|5\d\d)")


def load_desired(
    paths: Sequence[Path],
    *,
    gpu_only: bool = False,
    root: Path | None = None,
    name: str | None = None,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
) -> Desired:
    """`name` is the cluster's where the manifests give none. It defaults to the folder's."""
    objects = manifests.build_objects(paths, root, load_restrictor)
    name = name or manifests.fallback_name(paths)
    if gpu_only:
        return Desired(scope.gpu_only(objects), name, left_out=objects)
    return Desired(objects, name)


def _in_progress(verdict: Verdict) -> Finding | None:
    moving = (f for f in findings(verdict) if f.check.state is State.PROGRESSING and not f.excused)
    return next(moving, None)


def _awaits_sync(verdict: Verdict) -> bool:
    """No timestamp in a cluster says when Git changed, so the judge cannot call this a wait."""
    causes = [f.check for f in findings(verdict) if not f.excused]
    unsynced = (common.NOT_APPLIED.code, common.API_NOT_SERVED.code)
    return any(cause.reason in unsynced for cause in causes)


def _waiting_for(verdict: Verdict, snapshot: Snapshot) -> str:
    """What may yet change the answer, or nothing if it is settled."""
    if verdict.state is State.READY:
        return ""
    if finding := _in_progress(verdict):
        where = some(finding.nodes, 2) or "the cluster"
        return f"{headline(verdict)}. Waiting for {finding.title} on {where}"
    if verdict.state is State.UNKNOWN and any(_PASSING.match(c.cause) for c in snapshot.coverage):
        return f"{headline(verdict)}. Waiting for the API server to recover"
    return f"{headline(verdict)}. {_SYNCING}" if _awaits_sync(verdict) else ""


def _judge_once(desired: Desired, cluster: ClusterSource) -> tuple[Verdict, str]:
    # Commands that only load manifests need not pay for this import.
    from gitops.judge import judge

    snapshot = cluster.read(needs(desired))
    verdict = judge(desired, snapshot, snapshot.time).verdict
    return verdict, "" if cluster.dump else _waiting_for(verdict, snapshot)


def check(
    desired: Desired, cluster: ClusterSource, patience: timedelta, tell: Callable[[str], None]
) -> Verdict:
    """Judges again, within `patience`, until the answer is settled. `tell` hears of each step.

    A cluster that has answered once may go away for a while, as it does when its one node reboots.
    """
    end = monotonic() + patience.total_seconds()
    time_to_sync = desired.expectations.deadline(Step.SYNC).total_seconds()
    told, told_at = "", monotonic()
    while True:
        start = monotonic()
        try:
            verdict, waiting = _judge_once(desired, cluster)
        except UnreachableError as error:
            if not told or monotonic() >= end:
                raise
            waiting = f"Waiting: {error}"
        else:
            if not waiting and told not in ("", _CONFIRMING) and verdict.state is not State.READY:
                waiting = _CONFIRMING
            is_stuck = (
                waiting.endswith(_SYNCING) and waiting == told and start - told_at > time_to_sync
            )
            if not waiting or is_stuck or monotonic() >= end:
                return verdict
        if waiting != told:
            told, told_at = waiting, start
            tell(told)
        now = monotonic()
        rest = max(POLL_SECONDS, min((now - start) * _REST_PER_SECOND_READ, _LONGEST_REST))
        sleep(max(0, min(rest, end - now)))
