"""The Mps link: the control daemon, without which no pod can use its share of a card."""

from dataclasses import replace

from gitops.catalog import nvidia
from gitops.contracts.reasons import devices as reasons
from gitops.judge import labels, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import pod_names
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.stack.nvidia import ClusterPolicy
from gitops.stack.nvidia.sharing import mps_replicas
from gitops.stack.pod_settings import PodSettings


def _is_asked_for(context: Context, node: JudgedNode, policy: ClusterPolicy) -> bool | None:
    """None where Git does not hold the node's config."""
    key = policy.plugin_config_key(node.meant_labels)
    if not (policy.plugin_config and key):
        return False
    config = context.desired.document(policy.plugin_config, key)
    return bool(mps_replicas(config)) if config else None


def _plugin_left_behind(
    context: Context, node: JudgedNode, policy: ClusterPolicy, daemon: OperandRef
) -> LinkResult | None:
    """An edit alone proves nothing, since it may be of another node's key."""
    config_map = context.desired.get(kinds.CONFIG_MAP, policy.plugin_config)
    written = timestamps.data_written(context.peek(config_map)) if config_map else None
    plugin, *others = (
        pod_of(context, node, replace(daemon, title=name, name=name))
        for name in (nvidia.DEVICE_PLUGIN, nvidia.FEATURE_DISCOVERY, nvidia.MPS_DAEMON)
    )
    started = timestamps.transition(plugin, "Ready")
    if not (plugin and written and started and started < written):
        return None
    if not all((timestamps.created(pod) or written) > written for pod in others):
        return None
    message = f"{nvidia.DEVICE_PLUGIN} started before ConfigMap {policy.plugin_config} was edited"
    return found(reasons.MPS_NOT_READ, message, **pod_names(plugin))


def check_mps(
    context: Context, node: JudgedNode, policy: ClusterPolicy, daemon: OperandRef
) -> LinkResult | None:
    """The count is the same under time slicing, so only this link tells the two apart."""
    is_labelled = node.labels.get(nvidia.MPS_LABEL) == "true"
    is_asked_for = _is_asked_for(context, node, policy)
    if is_asked_for is False and is_labelled and "gfd" in policy.enabled:
        config_map = context.desired.get(kinds.CONFIG_MAP, policy.plugin_config)
        asked = (timestamps.changed(context.peek(m)) for m in (policy.manifest, config_map) if m)
        since = timestamps.latest(labels.label_clock(context, node), node.since, *asked)
        message = f"Git asks for no MPS here, and the node still has {nvidia.MPS_LABEL}=true"
        return found(reasons.MPS_LEFT_ON, message, since, namespace=daemon.namespace)
    if not (is_labelled if is_asked_for is None else is_asked_for):
        return None
    # It runs the plugin's image on the plugin's config, and takes none of its variables.
    plugin = policy.pod_settings("devicePlugin")
    settings = PodSettings(plugin.paths, plugin.image, config_maps=plugin.config_maps)
    running = check_operand(context, node, daemon, settings)
    stale = _plugin_left_behind(context, node, policy, daemon) if running.is_proof else None
    return stale or running
