"""Each node's states over time, from the status branch alone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gitops.contracts.history import History
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube.quoting import one_line, some
from gitops.publish import layout
from gitops.publish.branches import read_fleet
from gitops.publish.timelines import read_histories
from gitops.sources.git.remote import Remote, branch_name

_NAMES = 6


def fleet_histories(
    remote: Remote, clusters: Sequence[str], branch: str | None, since: datetime | None
) -> dict[str, History]:
    """The history of each of these clusters that has one."""
    shared = branch and branch_name(branch, "--status-branch")
    heads = remote.heads(shared or f"{layout.LIVE_PREFIX}*")
    places = {cluster: shared or layout.live_branch(cluster) for cluster in clusters}
    existing = {cluster: place for cluster, place in places.items() if place in heads}
    return dict(read_histories(remote, existing, since, datetime.now(UTC).replace(microsecond=0)))


def history(
    remote: Remote, cluster: str, branch: str | None, nodes: Sequence[str], since: datetime | None
) -> History:
    """One cluster's history, with these nodes alone if any are named."""
    found = fleet_histories(remote, [cluster], branch, since).get(cluster)
    if found is None:
        shared = branch and branch_name(branch, "--status-branch")
        message = f"{remote.url} has no verdict of {one_line(cluster, 80)} on "
        message += shared or layout.live_branch(cluster)
        hint = _choices(cluster, list(read_fleet(remote, shared)))
        hint = hint or "give the --status-repo and --status-branch that the reconciler has"
        raise BadInputError(Problem(message, hint=hint))
    known = [node.name for node in found.nodes]
    for name in nodes:
        if name not in known:
            message = f"no verdict{' of that time' * bool(since)} has the node {one_line(name, 80)}"
            raise BadInputError(Problem(message, "--node", hint=_choices(name, known)))
    return replace(found, nodes=[n for n in found.nodes if n.name in nodes]) if nodes else found


def _choices(typed: str, names: list[str]) -> str:
    return did_you_mean(typed, names) or (f"it has {some(names, _NAMES)}" if names else "")
