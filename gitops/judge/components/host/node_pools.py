"""The NodePool link: a hosted cluster's node has the host settings that Git holds for it.

The NodePool is on another cluster. The proof is the mark that the settings put on the node's disk.
"""

from datetime import datetime

from gitops.catalog import hosted
from gitops.contracts.expectations import Step
from gitops.contracts.reasons import host as reasons
from gitops.judge import labels, nfd, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import is_working
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import dig, mapping, text
from gitops.kube.objects import holds
from gitops.stack.machine_configs import HostConfig
from gitops.stack.node_pools import NodePool


def _mark(context: Context, node: JudgedNode) -> str:
    """The worker's own report goes first: a label outlasts a master that has stopped."""
    if report := nfd.report_of(context, node):
        return text(mapping(report, "spec", "labels"), hosted.MARK_LABEL)
    return text(node.labels, hosted.MARK_LABEL)


def _booted(context: Context, node: JudgedNode) -> NodePool | None:
    """The settings in Git whose mark the node shows."""
    mark = _mark(context, node) if context.stack.node_pools else ""
    pools = context.stack.node_pools.values()
    return next((pool for pool in pools if mark and mark == pool.mark), None)


def running_config(context: Context, node: JudgedNode) -> HostConfig | None:
    """What the node has of Git's settings. None if it has others, or is asked for none."""
    if pool := _booted(context, node):
        return pool.host
    has_none = context.stack.node_pool_of(node.group) and not _mark(context, node)
    return HostConfig() if has_none else None


def _rollout_clock(context: Context, mark: str) -> datetime | None:
    """When Git's settings last changed, or a node last came back with them."""
    returned = (
        timestamps.transition(node, "Ready")
        for node in context.snapshot.known(kinds.NODE)
        if dig(node, "metadata", "labels", hosted.MARK_LABEL) == mark and holds(node, "Ready")
    )
    return timestamps.latest(timestamps.changed(context.live_expectations), *returned)


def behind(context: Context, node: JudgedNode) -> LinkResult | None:
    """A finding if the node does not show the mark of its group's settings."""
    pool = context.stack.node_pool_of(node.group)
    if pool is None or ((mark := _mark(context, node)) and mark == pool.mark):
        return None
    since = context.once(_rollout_clock, pool.mark)
    if context.is_within(Step.SETTLE, started := labels.label_clock(context, node)):
        since = timestamps.latest(since, started)
    file = hosted.file_of(pool.name)
    message = f"shows {hosted.MARK_LABEL}={mark}" if mark else f"shows no {hosted.MARK_LABEL}"
    message += f", and {file} gives {pool.mark or 'none'}"
    return found(reasons.NODE_POOL_BEHIND, message, since, file=file)


def check_node_pool(context: Context, node: JudgedNode) -> LinkResult | None:
    pool = context.stack.node_pool_of(node.group)
    if pool is None:
        if context.expectations.is_hosted and text(node.labels, hosted.MARK_LABEL):
            return found(reasons.NODE_POOL_EXTRA, "has host settings that its group does not state")
        return None
    namespace, worker = context.once(nfd.home), nfd.worker_of(context, node)
    problem = behind(context, node)
    if worker and is_working(worker):
        return problem or proved(f"its disk has the mark of {hosted.file_of(pool.name)}")
    context.snapshot.require(kinds.POD, namespace)
    since = timestamps.latest(labels.label_clock(context, node), timestamps.created(worker))
    if context.is_within(Step.POD, since):
        message = "waits for its NFD worker, which reads the mark of its host settings"
        return found(reasons.NODE_STARTING, message, since)
    message = "no NFD worker runs on it, so nothing shows which host settings it has"
    return found(reasons.NODE_POOL_UNPROVED, message, namespace=namespace)


def left_behind(context: Context, node: JudgedNode) -> list[str]:
    """What a node of an absent group still has of that group's host settings."""
    if not (context.expectations.is_hosted and (mark := _mark(context, node))):
        return []
    own, kept = context.stack.node_pool_of(node.group), _booted(context, node)
    is_left = kept is None or (own is not None and own.mark == mark)
    return [f"the host settings {mark} of its NodePool"] if is_left else []
