"""The chain of a component that only names the pods that its operator runs on each node."""

from functools import partial

from gitops.judge import labels, nfd
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.running import check_operand
from gitops.kube.objects import key_of, namespace_of
from gitops.stack.components import Component, Placement


def _is_meant(context: Context, node: JudgedNode, placement: Placement) -> bool:
    """Whether it reaches the node, or is all that offers what the node must advertise."""
    if placement.reaches(node.name, node.meant_labels):
        return True
    offers = context.stack.offers_on(node.name, node.meant_labels)
    unserved = (name for name in node.group.resources if not any(o.allows(name) for o in offers))
    return node.expects(filter(placement.offer(context.stack, None).allows, unserved))


def _track(context: Context, node: JudgedNode, component: Component, placement: Placement) -> Track:
    manifest, wanted = placement.manifest, {**placement.hardware_labels, **placement.selector}
    links: list[Link] = [
        ("Hardware", partial(labels.missing_labels, context, node, wanted)),
        ("Accepted", partial(unapplied, context, manifest)),
    ]
    modules = placement.loads(context.stack)
    pods, home = placement.node_pods(), namespace_of(manifest)
    operands = [OperandRef(pod.daemon_set, home, manifest, pod.daemon_set) for pod in pods]
    for pod, operand in zip(pods, operands, strict=True):
        running = partial(check_operand, context, node, operand, pod.settings)
        links.append(("Driver" if pod.holds_driver else "Plugin", running))
        if pod.holds_driver:
            loaded = partial(nfd.missing_modules, context, node, modules, node.since)
            links.append(("Module", loaded))
    offer = placement.offer(context.stack, node.meant_labels, node.group.devices)
    return Track(
        Role.GPU,
        links,
        (component.operator,) if component.operator else (),
        name=str(key_of(manifest)),
        provides=offer.allows,
        implied=offer.due(node.offered),
        plugin_pod=lambda: pod_of(context, node, operands[-1]) if operands else None,
    )


class NodePodChecks(ComponentChecks):
    def __init__(self, component: Component) -> None:
        self.component = component

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        return [
            _track(context, node, self.component, placement)
            for placement in context.stack.of_component(self.component)
            if _is_meant(context, node, placement)
        ]
