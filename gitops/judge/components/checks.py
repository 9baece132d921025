"""What the judge asks of each component. All but its tracks have an answer by default."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from gitops.contracts.verdict import Installed
from gitops.judge.chain import Track
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.drivers import failed_upgrade, is_upgrading
from gitops.judge.results import LinkResult
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.stack.components import Component, Placement, Stack


class ComponentChecks:
    component: Component
    #: By a kind whose one status speaks of many nodes: the link that each of those nodes has.
    policy_links: ClassVar[Mapping[Kind, str]] = {}

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        """The component's part of a node's chain, given the parts of the components before it."""
        raise NotImplementedError

    def drivers(self, context: Context, node: JudgedNode, git: Stack) -> Iterable[Installed]:
        """For the inventory: those that it runs on the node, or that Git asks it to."""
        return ()

    def as_run(self, context: Context, placement: Placement) -> Placement:
        """A live object, with what it leaves to the operator's release filled in."""
        return placement

    def is_at_work(self, context: Context, node: JudgedNode) -> bool:
        """Whether its operator has taken the node out of service."""
        return is_upgrading(node, self.component.rollout)

    def failed_upgrade(self, context: Context, node: JudgedNode) -> LinkResult | None:
        """The failed driver upgrade that has left a node cordoned, if there is one."""
        return failed_upgrade(node, self.component.rollout)

    def why_down(self, context: Context, node: JudgedNode) -> Iterable[str]:
        """How it may have cut off a node that is not Ready."""
        return ()

    def stuck_removal(
        self, context: Context, node: JudgedNode, retired: list[Obj]
    ) -> LinkResult | None:
        """Why one of these live objects, which have left Git, will never leave the node."""
        return None

    def left_behind(self, context: Context, node: JudgedNode) -> LinkResult | None:
        """What its operator keeps on the node for an object in Git that no longer asks for it."""
        return None
