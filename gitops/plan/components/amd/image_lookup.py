"""Whether an upgrade leaves KMM a node on which to look for the new image.

The operator taints a node before the Module names that image. KMM's pull pod and its build
tolerate no taint, and the operator lifts its own only once the new driver runs.
"""

from collections import defaultdict

from gitops.catalog import amd
from gitops.kube.objects import Key
from gitops.kube.selectors import untolerated
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Limits, at_once
from gitops.plan.model import NoteReason
from gitops.plan.nodes.node import PlannedNode

_STALLS = "KMM cannot look for the new image, and the upgrade stalls with no driver"
_LIFT = f"until an admin removes taint {amd.UPGRADE_TAINT_KEY}"


class ImageLookup:
    def __init__(self, change: Comparison) -> None:
        self._change = change
        self._upgrades: dict[tuple[Key, Limits], list[PlannedNode]] = defaultdict(list)

    def taints(self, node: PlannedNode, config: Key, limits: Limits) -> None:
        """Records a node that an automatic upgrade takes."""
        self._upgrades[config, limits].append(node)

    def _may_take_all(self, free: list[PlannedNode]) -> bool:
        """Each DeviceConfig has a limit of its own."""
        left = len(free)
        for (_, limits), nodes in self._upgrades.items():
            most = at_once(limits, nodes, len(nodes))
            left -= min(len(set(nodes) & set(free)), most) if isinstance(most, int) else 0
        return left == 0

    def _warning(self) -> str:
        change = self._change
        if change.is_single_node:
            return f"the operator taints the only node. {_STALLS}, {_LIFT}"
        if change.snapshot:
            free = [node for node in change.nodes if not untolerated(node.taints or [], [])]
            if not free:
                return f"every node has a taint. {_STALLS}, until one has none"
            message = f"the operator may taint every node that has no taint. {_STALLS}, {_LIFT}"
            return message if self._may_take_all(free) else ""
        known = [node for node in change.nodes if node.name or node.group]
        if change.is_compact or not all(node.name for node in known):
            return ""
        message = f"unless the cluster has another worker with no taint, {_STALLS}, {_LIFT}"
        return message if known and self._may_take_all(known) else ""

    def warn(self) -> None:
        if self._upgrades and (message := self._warning()):
            self._change.forecast.note(NoteReason.MANUAL_STEP, message)
