"""What a change does to a component that only names the pods that its operator runs on each node.

Nothing says how such an operator paces a rollout, so a new driver is taken to reach all at once.
"""

from collections.abc import Iterator

from gitops.kube.objects import Key, key_of, namespace_of
from gitops.kube.selectors import Labels
from gitops.plan import olm, rollouts
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.components import Placement
from gitops.stack.field_effects import FieldEffect
from gitops.stack.known_components import BY_OPERATOR


def _on_node(revision: Revision, node: PlannedNode, labels: Labels) -> dict[Key, Placement]:
    return {key_of(p.manifest): p for p in revision.reaching(node.name, labels) if p.node_pods()}


def _worst_action(placement: Placement) -> Action:
    has_driver = any(pod.holds_driver for pod in placement.node_pods())
    return Action.DRIVER_RELOAD if has_driver else Action.POD_RESTART


def _edits(change: Comparison, placement: Placement) -> Iterator[Impact]:
    manifest = placement.manifest
    for effect in (FieldEffect.DRIVER, FieldEffect.DRIVER_POD):
        if cause := change.edits.cause(manifest, effect):
            yield Impact(Action.DRIVER_RELOAD, cause)
    if cause := change.edits.cause(manifest, FieldEffect.PODS):
        yield rollouts.operand_pods(cause)
    for name in placement.config_maps():
        for cause in change.edited_data(name, namespace_of(manifest)):
            yield Impact(_worst_action(placement), cause, may=True)
    for operator, component in BY_OPERATOR.items():
        is_its = key_of(manifest).is_a(*component.kinds)
        if is_its and (upgrade := olm.upgrade_of(change, operator)):
            yield Impact(_worst_action(placement), upgrade.cause, (), True, upgrade.waits_for)


def _impacts(change: Comparison, node: PlannedNode) -> Iterator[Impact]:
    old, new = _on_node(change.before, node, node.before), _on_node(change.after, node, node.after)
    for key, placement in (old | new).items():
        if key not in new:
            cause = change.why_left(node, placement.manifest, placement.selector)
            yield Impact(_worst_action(placement), f"{cause}, so its pods stop")
        elif key in old:
            yield from _edits(change, placement)
        elif _worst_action(placement) is Action.DRIVER_RELOAD:
            yield Impact(Action.DRIVER_RELOAD, f"{key} takes the nodes, and loads its driver")


def forecast(change: Comparison) -> None:
    if any(p.node_pods() for p in (*change.before.placements, *change.after.placements)):
        for node in change.nodes:
            for impact in _impacts(change, node):
                change.forecast.add(impact, node)
