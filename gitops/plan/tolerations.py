"""What an edit of a driver's tolerations does: nothing, unless a taint then keeps it off."""

from collections.abc import Iterator

from gitops.catalog import health
from gitops.kube.fields import Obj, text
from gitops.kube.objects import Key
from gitops.kube.selectors import describe_taint, untolerated
from gitops.plan.forecast import Impact
from gitops.plan.model import Action
from gitops.plan.nodes.node import PlannedNode

_EFFECTS = ("NoSchedule", "NoExecute")
CORDON = {"key": health.CORDON_TAINT, "effect": "NoSchedule"}


def lasting(taints: list[Obj]) -> list[Obj]:
    return [taint for taint in taints if not text(taint, "key").startswith(health.TAINT_PREFIX)]


def likely_taints(node: PlannedNode, tolerations: list[Obj]) -> list[Obj]:
    """The node's own. With no cluster to read, those that somebody saw a need to tolerate."""
    if node.taints is not None:
        return node.taints
    return lasting(
        [
            {"key": text(each, "key") or "*", "value": text(each, "value"), "effect": effect}
            for each in tolerations
            for effect in ([text(each, "effect")] if text(each, "effect") else _EFFECTS)
        ]
    )


def _lost(node: PlannedNode, old: list[Obj], new: list[Obj], by_daemon_set: bool) -> list[Obj]:
    """A DaemonSet's pods tolerate a cordon and a node in trouble without being told to."""
    taints = likely_taints(node, old) if old != new else []
    taints = lasting(taints) if by_daemon_set else taints
    return [] if untolerated(taints, old) else untolerated(taints, new)


def plugin_kept_off(
    node: PlannedNode, owner: Key, old: list[Obj], new: list[Obj], dra_driver: str
) -> Iterator[Impact]:
    """A kubelet plugin that is kept off a node takes the node's devices with it."""
    if lost := _lost(node, old, new, by_daemon_set=True):
        cause = f"{owner} no longer tolerates {describe_taint(lost[0])}"
        cause += f", so a node with that taint stops offering {dra_driver}"
        yield Impact(Action.RESOURCE_REMOVED, cause, may=node.taints is None, resource=dra_driver)


def no_longer_tolerated(
    node: PlannedNode, owner: Key, old: list[Obj], new: list[Obj], *, by_daemon_set: bool = False
) -> Iterator[Impact]:
    if lost := _lost(node, old, new, by_daemon_set):
        cause = f"{owner} no longer tolerates {describe_taint(lost[0])}"
        cause += ", so a node with that taint loses its driver"
        yield Impact(Action.DRIVER_RELOAD, cause, may=node.taints is None)
