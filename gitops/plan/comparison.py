"""All that the rules read: both ends of a change, the edits between them, and the nodes."""

from collections.abc import Iterator
from functools import cached_property

from gitops.catalog.releases import Version
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.objects import key_of, name_of
from gitops.kube.selectors import Labels, describe, lacking
from gitops.kube.snapshot import Snapshot
from gitops.plan.claims import Claims
from gitops.plan.edits import Edits
from gitops.plan.forecast import Forecast
from gitops.plan.nodes.node import PlannedNode, live_nodes, relabelled
from gitops.plan.nodes.synthetic_nodes import COMPACT, SINGLE_NODE, synthetic_nodes
from gitops.plan.revision import Revision, foreign_pools, is_protected


class Comparison:
    def __init__(
        self,
        before: list[Obj],
        after: list[Obj],
        topology: str,
        snapshot: Snapshot | None,
        openshift: Version | None = None,
    ) -> None:
        #: Set where the change is made on another release than the cluster runs today.
        self.openshift = openshift
        self.snapshot, self._topology = snapshot, topology
        self.edits = Edits(before, after)
        #: Gone from Git, and protected from pruning.
        self.kept = [obj for obj in self.edits.removed.values() if is_protected(obj)]
        self.before, self.after = Revision(before), Revision([*after, *self.kept])
        self.forecast = Forecast()

    @cached_property
    def pruned(self) -> list[Obj]:
        return [obj for obj in self.edits.removed.values() if not is_protected(obj)]

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.snapshot)

    @cached_property
    def foreign_pools(self) -> list[Obj]:
        return foreign_pools(self.before, self.after, self.snapshot)

    @cached_property
    def nodes(self) -> list[PlannedNode]:
        revisions = self.before, self.after
        if self.snapshot:
            found = live_nodes(self.snapshot)
        else:
            found = synthetic_nodes(*revisions, self.foreign_pools, self._topology)
        return [relabelled(node, *revisions) for node in found]

    @cached_property
    def is_single_node(self) -> bool:
        if self.after.desired.expectations.is_hosted:
            return False
        return len(self.nodes) == 1 if self.snapshot else self._topology == SINGLE_NODE

    @property
    def is_compact(self) -> bool:
        """Whether the spec says that the control plane runs workloads."""
        return self._topology in COMPACT

    def live(self, kind: Kind) -> list[Obj]:
        """Whatever was read of a kind."""
        return self.snapshot.known(kind) if self.snapshot else []

    def held(self, revision: Revision, kind: Kind) -> list[Obj]:
        """Git's objects of a kind at one end, and those that only the cluster has by then."""
        ours = self.before.desired.by_key.keys() | revision.desired.by_key.keys()
        names = {key.name for key in ours if key.is_a(kind)}
        return [
            *revision.desired.of(kind),
            *(o for o in self.live(kind) if name_of(o) not in names),
        ]

    def edited_data(self, name: str, namespace: str = "") -> Iterator[str]:
        """Says so, if the data of a ConfigMap that both ends hold is another."""
        for key, changes in self.edits.modified.items():
            is_it = (key.kind, key.name) == ("ConfigMap", name) and namespace in ("", key.namespace)
            if is_it and any(change.steps[0] != "metadata" for change in changes):
                yield f"{key} changes"

    def why_left(self, node: PlannedNode, owner: Obj, selector: Labels) -> str:
        """Why an object that selected a node no longer does."""
        if (key := key_of(owner)) not in self.after.desired.by_key:
            return f"{key} is removed"
        if lost := lacking(selector, node.after):
            return f"the nodes lose label {describe(lost)}, by which {key} selects them"
        return f"{key} no longer takes the nodes"

    @staticmethod
    def is_same(old: Obj, new: Obj) -> bool:
        return key_of(old) == key_of(new)
