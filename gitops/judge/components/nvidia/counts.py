"""Why NVIDIA's plugin advertises another count: time slicing or a MIG layout has changed."""

from contextlib import suppress

from gitops.catalog import nvidia
from gitops.contracts.expectations import Step
from gitops.contracts.reasons import devices as reasons
from gitops.judge import labels, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import pod_names
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, namespace_of
from gitops.kube.snapshot import UnreadError
from gitops.stack.nvidia import ClusterPolicy


def _catching_up(context: Context, node: JudgedNode, pod: Obj) -> LinkResult | None:
    """A layout reports success, and a label picks a new config, before the plugin has counted."""
    is_split = node.labels.get(nvidia.MIG_CONFIG_LABEL, nvidia.MIG_DISABLED) != nvidia.MIG_DISABLED
    if not (is_split or nvidia.PLUGIN_CONFIG_LABEL in node.labels):
        return None
    relabelled = labels.label_clock(context, node, edits_only=True)
    since = timestamps.latest(timestamps.transition(pod, "Ready"), relabelled)
    if not context.is_within(Step.SETTLE, since):
        return None
    return found(reasons.RECOUNTING, "the plugin may not have caught up", since, **pod_names(pod))


def _stale_config(context: Context, policy: ClusterPolicy, pod: Obj) -> LinkResult | None:
    manifest = context.desired.get(kinds.CONFIG_MAP, policy.plugin_config, namespace_of(pod))
    if manifest is None:
        return None
    with suppress(UnreadError):
        if problem := unapplied(context, manifest, "data"):
            return problem
    edited, started = timestamps.edited(context.peek(manifest)), timestamps.transition(pod, "Ready")
    if edited and started and started < edited:
        message = f"the plugin started before the last edit of {key_of(manifest)}"
        return found(reasons.PLUGIN_CONFIG_STALE, message, **pod_names(pod))
    return None


def explain_count(
    context: Context, node: JudgedNode, policy: ClusterPolicy, pod: Obj
) -> LinkResult | None:
    return _catching_up(context, node, pod) or _stale_config(context, policy, pod)
