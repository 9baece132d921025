"""The Mps link: the control daemon, without which no pod can use its share of a card."""

from gitops.catalog import nvidia
from gitops.contracts.reasons import devices as reasons
from gitops.judge import labels, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef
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
    return check_operand(context, node, daemon, settings)
