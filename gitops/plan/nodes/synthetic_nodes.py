"""With no cluster to read: a node for each name in the manifests, and one for each selector."""

from dataclasses import replace

from gitops.catalog import marks, openshift
from gitops.catalog.vendors import GPU_VENDORS
from gitops.kube.fields import Obj, mapping, text, text_map
from gitops.kube.objects import name_of
from gitops.kube.selectors import describe, example_labels, has_labels
from gitops.plan.nodes.inferred_labels import (
    ANY_WORKER,
    Labels,
    edited_profiles,
    implied,
    operator_selectors,
    rule_names,
)
from gitops.plan.nodes.nfd_labels import KnownHardware, matches
from gitops.plan.nodes.node import PlannedNode, relabelled
from gitops.plan.revision import Revision

SINGLE_NODE = "single-node"
COMPACT = (SINGLE_NODE, "compact")
_MASTER = openshift.NODE_ROLE_PREFIX + openshift.MASTER_POOL
_CONTROL_PLANE = openshift.NODE_ROLE_PREFIX + "control-plane"


class _SyntheticNodes:
    def __init__(self, before: Revision, after: Revision, topology: str) -> None:
        self._revisions, self._topology = (before, after), topology
        self.nodes: dict[object, PlannedNode] = {}

    def add(self, labels: Labels, group: str = "", description: str = "") -> None:
        name = labels.get(openshift.HOSTNAME_LABEL, "")
        description = description or f"nodes with {describe(labels)}"
        is_master = _MASTER in labels or _CONTROL_PLANE in labels
        if is_master or self._topology == SINGLE_NODE:
            labels = labels | {_MASTER: ""}
        if not is_master or self._topology in COMPACT or group:
            labels = ANY_WORKER | labels
        if name:
            known = self.nodes.get(name)
            self.nodes[name] = PlannedNode(name, labels | (known.before if known else {}), name)
        elif group or not any(node.before == labels for node in self.nodes.values()):
            self.nodes[group, describe(labels)] = PlannedNode(
                "", labels, description, new_group=group
            )

    def add_groups(self, foreign_pools: list[Obj]) -> None:
        roles = {name_of(p): mapping(p, "spec", "nodeSelector") for p in foreign_pools}
        roles[openshift.MASTER_POOL] = {"matchLabels": {_MASTER: ""}}
        # Git moves no node into a pool that it does not hold, so the first one named stands.
        pools: dict[str, str] = {}
        for revision in self._revisions:
            for name, group in revision.groups.items():
                usual = openshift.MASTER_POOL if self._topology in COMPACT else ""
                members = [{openshift.HOSTNAME_LABEL: node} for node in group.nodes or ()]
                for labels in members if group.selector is None else [group.selector]:
                    pool = pools.get(describe(labels)) or group.pool or usual
                    pools[describe(labels)] = pool
                    role = text_map(roles.get(pool), "matchLabels")
                    self.add(labels | role, name, f"nodes with {describe(labels)}")

    def add_pools(self, pools: list[Obj]) -> None:
        for pool in pools:
            for labels in example_labels(mapping(pool, "spec", "nodeSelector")):
                if labels and marks.EMPTIED_LABEL not in labels:
                    self.add(labels)

    def add_operators(self) -> None:
        """A selector that changes may take nodes that no group speaks of."""
        old, new = (list(operator_selectors(revision)) for revision in self._revisions)
        for key, node in self.nodes.items():
            more = implied(relabelled(node, *self._revisions), self._revisions, old)
            self.nodes[key] = replace(node, before=more | node.before)
        known = [relabelled(node, *self._revisions) for node in self.nodes.values()]
        on_both = {key for key, _ in old} & {key for key, _ in new}
        for key, labels in old + new:
            is_taken = any(
                has_labels(labels, n.before) or has_labels(labels, n.after) for n in known
            )
            is_edited = key in on_both and ((key, labels) in old) != ((key, labels) in new)
            by_group = marks.GROUP_LABEL in labels or marks.RDMA_LABEL in labels
            may_take_more = self._has_other_nodes or (is_edited and not self._knows_hardware)
            if not is_taken or (may_take_more and not by_group):
                self.add(labels, description="" if labels else "all workers")

    def add_profiles(self) -> None:
        for labels in [] if self._knows_hardware else edited_profiles(*self._revisions):
            self.add(labels)

    def add_rules(self) -> None:
        """Where no expectations say what the nodes hold, a rule's own terms must."""
        for revision, other in (self._revisions, self._revisions[::-1]):
            for rule in [] if self._knows_hardware else revision.label_rules:
                is_edited = all(rule.source != twin.source for twin in other.label_rules)
                if is_edited and matches(rule, KnownHardware()) is None:
                    labels = dict(ANY_WORKER)
                    for vendor in GPU_VENDORS:
                        if any(key.startswith(vendor.resource_prefix) for key in rule.labels):
                            labels |= vendor.worker_labels
                    words = f"nodes that NFD rule {text(rule.source, 'name')} matches"
                    self.nodes[id(rule)] = PlannedNode(
                        "", labels, words, hardware=KnownHardware(matches=rule)
                    )

    @property
    def _has_other_nodes(self) -> bool:
        """Whether the groups were added beside nodes that only the manifests select."""
        return any(revision.desired.expectations.added_groups for revision in self._revisions)

    @property
    def _knows_hardware(self) -> bool:
        return not self._has_other_nodes and any(
            group.devices for revision in self._revisions for group in revision.groups.values()
        )


def synthetic_nodes(
    before: Revision, after: Revision, foreign_pools: list[Obj], topology: str
) -> list[PlannedNode]:
    found = _SyntheticNodes(before, after, topology)
    found.add_groups(foreign_pools)
    if topology != SINGLE_NODE or not found.nodes:
        if not after.desired.expectations.is_hosted:
            found.add({_MASTER: ""}, description="other control plane nodes")
        found.add({}, description="other workers")
        for revision in (before, after):
            found.add_pools([*revision.pool_manifests.values(), *foreign_pools])
            for name in rule_names(revision):
                found.add({openshift.HOSTNAME_LABEL: name})
    found.add_rules()
    found.add_profiles()
    found.add_operators()
    return list(found.nodes.values())
