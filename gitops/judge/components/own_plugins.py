"""The chain of a device plugin whose DaemonSet Git holds itself."""

from functools import partial

from gitops.catalog import vendors
from gitops.catalog.vendors import is_gpu_resource
from gitops.judge.applied import unapplied
from gitops.judge.chain import Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult
from gitops.kube.objects import namespace_of
from gitops.stack.device_plugins import COMPONENT, OwnPlugin


def _is_meant(node: JudgedNode, plugin: OwnPlugin, others: list[Track]) -> bool:
    """The vendors' own manifests run the plugin on every node, and it idles where no card is."""
    unserved = (n for n in node.group.resources if not any(t.provides(n) for t in others))
    is_needed = node.expects(filter(plugin.advertises, unserved))
    if not plugin.reaches(node.name, node.meant_labels):
        return False
    if plugin.vendor:
        return is_needed or plugin.vendor in node.gpu_vendors
    return is_needed or bool(plugin.selector or plugin.affinity)


def _running(
    context: Context, node: JudgedNode, plugin: OwnPlugin, operand: OperandRef
) -> LinkResult:
    problem = unapplied(context, plugin.manifest, "spec.template.spec.containers")
    return problem or check_operand(context, node, operand)


def _track(context: Context, node: JudgedNode, plugin: OwnPlugin) -> Track:
    namespace = plugin.namespace or namespace_of(context.peek(plugin.manifest) or {})
    operand = OperandRef(plugin.name, namespace, None, plugin.name)
    advertised = [name for name in filter(is_gpu_resource, node.offered) if plugin.advertises(name)]
    return Track(
        Role.OWN_PLUGIN,
        [("Plugin", partial(_running, context, node, plugin, operand))],
        after=(Role.GPU, Role.NIC_DRIVER),
        placements=[plugin],
        provides=plugin.advertises,
        implied=(advertised or [vendors.BY_PCI_ID[plugin.vendor].gpu_resource])
        if plugin.vendor
        else [],
        plugin_pod=partial(pod_of, context, node, operand),
    )


class OwnPluginChecks(ComponentChecks):
    component = COMPONENT

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        meant = (
            plugin for plugin in context.stack.of(OwnPlugin) if _is_meant(node, plugin, earlier)
        )
        return [_track(context, node, plugin) for plugin in meant]
