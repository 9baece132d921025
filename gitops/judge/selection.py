"""Which of Git's objects are meant for a node, even if the node has lost a label.

Otherwise a node that no operator selects would be asked for nothing, and pass.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol, TypeVar

from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.kube import kinds
from gitops.kube.fields import MalformedError
from gitops.kube.objects import labels_of
from gitops.kube.selectors import has_labels, lacking
from gitops.stack.components import Scope


class _Selecting(Protocol):
    @property
    def selector(self) -> dict[str, str]: ...


class _Selector(NamedTuple):
    selector: dict[str, str]


_T = TypeVar("_T", bound=_Selecting)


def selecting(node: JudgedNode, candidates: Sequence[_T]) -> list[_T]:
    return [c for c in candidates if has_labels(c.selector, node.meant_labels)]


def nearest(node: JudgedNode, candidates: Sequence[_T]) -> list[_T]:
    """The one whose selector the node misses by the least, if there is any."""
    return sorted(candidates, key=lambda c: len(lacking(c.selector, node.labels)))[:1]


def _selects_any(context: Context, group: str, selector: tuple[tuple[str, str], ...]) -> bool:
    """Whether the selector takes a node of the group, or with no group, any node."""
    for node in context.snapshot.known(kinds.NODE):
        with suppress(MalformedError):
            is_member = not group or context.expectations.node_groups[group].holds(node)
            if is_member and has_labels(dict(selector), labels_of(node)):
                return True
    return False


def meant_for_group(context: Context, node: JudgedNode, candidates: Sequence[_T]) -> list[_T]:
    """The candidates that select another node of this node's group."""
    if not node.group_name:
        return []
    return [
        candidate
        for candidate in candidates
        if context.once(_selects_any, node.group_name, tuple(candidate.selector.items()))
    ]


def are_groups_filled(context: Context) -> bool:
    """Whether each group has a node, so that no object can be for an empty or leaving one."""
    return all(
        group.state == "present" and context.once(_selects_any, name, ())
        for name, group in context.expectations.node_groups.items()
    )


def unreached(context: Context, candidates: Sequence[_T]) -> list[_T]:
    """The candidates that select no node, and have no empty group to account for that."""
    idle = [c for c in candidates if not context.once(_selects_any, "", tuple(c.selector.items()))]
    return idle if are_groups_filled(context) else []


def awaited_labels(context: Context, node: JudgedNode) -> dict[str, str]:
    """The labels that a node should have, if nothing selects it and its group states nothing."""
    group, stack = node.group, context.stack
    if not node.group_name or group.labels or group.resources or group.devices or group.pool:
        return {}
    wanted = (
        {**p.hardware_labels, **p.selector} for p in stack.operated if p.scope is not Scope.PART
    )
    candidates = [_Selector(labels) for labels in wanted if labels]
    meant = meant_for_group(context, node, candidates) or unreached(context, candidates)
    return next((candidate.selector for candidate in nearest(node, meant)), {})
