"""Carries each finding's `since` from one verdict on a status branch to the next.

The branch is the only memory, so a restart loses no time. Across an expired verdict nothing is
carried, since nobody saw whether the finding held.
"""

from datetime import datetime

from gitops.contracts.verdict import Check, State, Verdict


def dated(verdict: Verdict, previous: Verdict | None) -> Verdict:
    """Returns the verdict with a `since` on each check that is not Ready."""
    now = verdict.observed_at.replace(microsecond=0)
    if not (previous and _leads_up_to(previous, verdict)):
        previous = Verdict(cluster=verdict.cluster, state=State.UNKNOWN, observed_at=now)
    last_seen = min(previous.observed_at, now)

    def with_times(checks: list[Check], earlier: list[Check], was_ready: bool) -> list[Check]:
        known = {(check.check, check.reason): check for check in reversed(earlier)}

        def since(check: Check) -> datetime:
            if same := known.get((check.check, check.reason)):
                return min(same.since or min(check.since or now, last_seen), now)
            # An old timestamp can turn into a finding, as when Git starts to ask for more.
            is_refuted = was_ready and check.since and check.since < last_seen
            return now if is_refuted else check.since or now

        return [check.model_copy(update={"since": since(check)}) for check in checks]

    before = {node.name: node for node in previous.nodes}
    nodes = []
    for node in verdict.nodes:
        if node.checks:
            was = before.get(node.name)
            is_new_fault = was is not None and was.state is State.READY
            checks = with_times(node.checks, was.checks if was else [], is_new_fault)
            node = node.model_copy(update={"checks": checks})
        nodes.append(node)
    checks = with_times(verdict.checks, previous.checks, previous.state is State.READY)
    return verdict.model_copy(update={"checks": checks, "nodes": nodes})


def _leads_up_to(previous: Verdict, verdict: Verdict) -> bool:
    is_same_cluster = previous.cluster_id in (None, verdict.cluster_id) or not verdict.cluster_id
    until = previous.valid_until
    return is_same_cluster and until is not None and verdict.observed_at <= until
