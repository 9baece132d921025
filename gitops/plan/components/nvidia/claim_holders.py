"""Pods whose ResourceClaims keep a new driver off a node.

A module outlives its pod. The next pod's manager replaces it only once no pod there has a claim,
an admin's included, and under automatic upgrades it evicts none itself.
"""

from collections.abc import Iterable

from gitops.catalog import nvidia
from gitops.kube.fields import Obj, text
from gitops.kube.objects import name_of, namespace_of, owner_of
from gitops.kube.quoting import some
from gitops.plan.comparison import Comparison
from gitops.plan.model import NoteReason
from gitops.plan.nodes.node import PlannedNode

_NAMED = 3
_BLOCKS = "may not start while a pod holds a ResourceClaim on the GPUs"


def _holders(change: Comparison, node: PlannedNode) -> list[Obj]:
    pods, claims = change.snapshot.pods_on(node.name) if change.snapshot else [], change.claims
    return [p for p in pods if nvidia.DRA_DRIVER in claims.held_by(p) | claims.watched_by(p)]


def _of_the_site(pods: Iterable[Obj]) -> list[Obj]:
    """The manager stops the operator's own."""
    return [pod for pod in pods if text(owner_of(pod), "name") not in nvidia.DRA_CLIENTS]


def _note(change: Comparison, node: PlannedNode, driver: str, pods: list[Obj]) -> None:
    if pods or not change.snapshot:
        names = some([f"{namespace_of(pod)}/{name_of(pod)}" for pod in pods], _NAMED)
        message = f"{driver} {_BLOCKS}. First stop {names or 'any such pod'}"
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)


def note_return(change: Comparison, node: PlannedNode) -> None:
    """For a node that has no driver pod, and gets one."""
    group = change.before.groups.get(node.old_group)
    if change.snapshot or (group and nvidia.DRA_DRIVER in group.resources):
        _note(change, node, "the returning driver", _holders(change, node))


def note_replacement(change: Comparison, node: PlannedNode) -> None:
    """For a driver pod that is replaced outside the upgrade policy, which then evicts nothing."""
    _note(change, node, "the new driver", _of_the_site(_holders(change, node)))


def note_upgrade(change: Comparison, node: PlannedNode) -> None:
    """The upgrade policy evicts the pods that have taken a GPU, and none that only watches."""
    held_by = change.claims.held_by
    pods = [p for p in _of_the_site(_holders(change, node)) if nvidia.DRA_DRIVER not in held_by(p)]
    if pods:
        _note(change, node, "the upgrade evicts no pod with admin access, and its driver", pods)
