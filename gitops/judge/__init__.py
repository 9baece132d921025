"""Judges each node from the manifests in Git and a snapshot of the cluster. Pure: no I/O."""

from datetime import datetime
from typing import NamedTuple

from gitops.contracts.verdict import State, Verdict, worst
from gitops.drift import find_drift
from gitops.judge.cluster import cluster_checks
from gitops.judge.cluster.unjudged import note_unjudged
from gitops.judge.context import Context
from gitops.judge.inventory import inventory
from gitops.judge.kubectl import for_kubectl
from gitops.judge.members import judge_nodes
from gitops.judge.memory import Memory
from gitops.judge.versions import warn_of_versions
from gitops.kube.snapshot import Snapshot
from gitops.stack.cluster_id import cluster_id
from gitops.stack.desired import Desired
from gitops.stack.mistakes import Linter

__all__ = ["Judgement", "Memory", "judge"]


class Judgement(NamedTuple):
    verdict: Verdict
    #: When the verdict can change with no change in Git or the cluster.
    next_deadline: datetime | None


def judge(
    desired: Desired,
    snapshot: Snapshot,
    now: datetime,
    linter: Linter = lambda _: (),
    memory: Memory | None = None,
) -> Judgement:
    """A broken link cites what `linter` finds, if that can be its cause.

    With the `memory` of earlier passes, only nodes whose evidence has changed are judged again.
    """
    drift = find_drift(desired, snapshot)
    context = Context(desired, snapshot, now, drift, linter, memory)
    nodes = judge_nodes(context)
    checks = cluster_checks(context, nodes)
    note_unjudged(context)
    warn_of_versions(context)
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
        warnings=context.warnings,
        not_checked=[*context.limits, *drift.not_checked],
        # Last, so that what it looks at adds nothing to the limits.
        inventory=inventory(context, desired, nodes),
    )
    verdict = for_kubectl(verdict) if context.is_plain else verdict
    moments = [check.deadline for node in nodes for check in node.checks]
    moments += [check.deadline for check in checks]
    moments += [node.excused.until for node in nodes if node.excused]
    return Judgement(verdict, min(filter(None, moments), default=None))
