"""From manifests and a snapshot to a verdict."""

from datetime import datetime
from typing import NamedTuple

from gitops.contracts.verdict import State, Verdict, worst
from gitops.drift import find_drift
from gitops.judge.case import Case
from gitops.judge.cluster import cluster_checks
from gitops.judge.members import judge_nodes
from gitops.judge.unjudged import note_unjudged
from gitops.kube.snapshot import Snapshot
from gitops.stack.cluster_id import cluster_id
from gitops.stack.desired import Desired


class Judgement(NamedTuple):
    verdict: Verdict
    #: When the verdict can change with no change in Git or the cluster.
    next_deadline: datetime | None


def judge(desired: Desired, snapshot: Snapshot, now: datetime) -> Judgement:
    drift = find_drift(desired, snapshot)
    case = Case(desired, snapshot, now, drift)
    nodes = judge_nodes(case)
    checks = cluster_checks(case, nodes)
    note_unjudged(case)
    states = [check.state for check in checks]
    states += [State.READY if node.excused else node.state for node in nodes]
    verdict = Verdict(
        cluster=desired.name,
        cluster_id=cluster_id(snapshot),
        state=worst(states),
        manifest_digest=desired.digest,
        observed_at=now,
        checks=checks,
        nodes=nodes,
        drift=list(drift.drift),
        ignored_drift=list(drift.ignored),
        warnings=case.warnings,
        not_checked=[*case.limits, *drift.not_checked],
    )
    moments = [check.deadline for node in nodes for check in node.checks]
    moments += [check.deadline for check in checks]
    moments += [node.excused.until for node in nodes if node.excused]
    return Judgement(verdict, min(filter(None, moments), default=None))
