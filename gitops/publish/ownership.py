"""Keeps two clusters that have one name from overwriting each other's verdict."""

from datetime import datetime

from gitops.contracts.verdict import State, Verdict
from gitops.errors import BadInputError, Problem
from gitops.kube.quoting import one_line
from gitops.kube.units import format_time
from gitops.publish import layout
from gitops.publish.branches import Tip


class NameTakenError(BadInputError):
    """The branch holds a valid verdict that is, or may be, another cluster's."""


class Ownership:
    def __init__(self) -> None:
        #: When the verdict that we last wrote was observed.
        self._last_written: datetime | None = None

    def claim(self, verdict: Verdict, tip: Tip, now: datetime) -> Verdict:
        """Returns the verdict as it may replace the tip's. Raises if it may not."""
        old = tip.stored.verdict
        if not (old and old.cluster_id and old.valid_until and old.valid_until > now):
            return verdict
        if verdict.cluster_id == old.cluster_id:
            return verdict
        holder = (
            f"{tip.branch} holds the verdict of the cluster with the id "
            f"{one_line(old.cluster_id, 80)}, valid until {format_time(old.valid_until)}"
        )
        if verdict.cluster_id:
            hint = (
                "give each cluster its own name; if this one replaces the other, "
                f"delete {layout.verdict_path(verdict.cluster)} from that branch"
            )
            ours = one_line(verdict.cluster_id, 80)
            raise NameTakenError(Problem(f"{holder}, and this one's is {ours}", hint=hint))
        # A cluster that cannot be read must not stay Ready, so bad news needs no id. But a writer
        # who has answered it since can read the cluster, and knows better.
        is_answered = self._last_written is not None and old.observed_at > self._last_written
        if verdict.state is State.READY or is_answered:
            hint = "the id is read from the ClusterVersion"
            raise NameTakenError(Problem(f"{holder}, and this one's is not known", hint=hint))
        return verdict.model_copy(update={"cluster_id": old.cluster_id})

    def written(self, verdict: Verdict) -> None:
        self._last_written = verdict.observed_at
