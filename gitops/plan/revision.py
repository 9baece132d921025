"""What a cluster holds at one end of a change."""

from collections.abc import Iterable
from functools import cached_property

from gitops.catalog import marks, openshift
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.kube.label_index import LabelIndex
from gitops.kube.objects import annotation, key_of, labels_of
from gitops.kube.snapshot import Snapshot
from gitops.stack.components import Stack
from gitops.stack.desired import Desired
from gitops.stack.known_components import COMPONENTS
from gitops.stack.nfd import RULE_KINDS, LabelRule, Worker, read_label_rules
from gitops.stack.pools import Pool, read_pools

_NAME = "name"


def is_protected(obj: Obj) -> bool:
    """Whether the syncer leaves it in the cluster once it has left Git."""
    options = annotation(obj, marks.ARGO_OPTIONS).replace(" ", "").split(",")
    flux = annotation(obj, marks.FLUX_PRUNE) or labels_of(obj).get(marks.FLUX_PRUNE)
    return "Prune=false" in options or flux == "disabled"


def is_expectations(obj: Obj) -> bool:
    key = key_of(obj)
    return key.is_a(kinds.CONFIG_MAP) and key.name == marks.EXPECTATIONS_NAME


class Revision(Stack):
    def __init__(self, objects: Iterable[Obj]) -> None:
        super().__init__(Desired(objects), COMPONENTS)
        self.groups = self.desired.expectations.node_groups
        self.has_expectations = any(map(is_expectations, self.desired.of(kinds.CONFIG_MAP)))
        self.label_rules: list[LabelRule] = [
            rule
            for manifest in self.desired.of(kinds.NODE_FEATURE_DISCOVERY, *RULE_KINDS)
            for rule in read_label_rules(manifest)
        ]
        self.workers = list(map(Worker, self.desired.of(kinds.NODE_FEATURE_DISCOVERY)))

    def rules_for(self, node_name: str) -> list[LabelRule]:
        """Leaves out those that list other nodes alone."""
        return self._rules_by_node.candidates({_NAME: node_name})

    def groups_for(self, node_name: str) -> dict[str, GroupExpectation]:
        """Those that list the node, and all that have a selector."""
        return dict(self._groups_by_node.candidates({_NAME: node_name}))

    @cached_property
    def _rules_by_node(self) -> LabelIndex[LabelRule]:
        return LabelIndex(
            self.label_rules, lambda rule: {_NAME: names} if (names := rule.only_on) else {}
        )

    @cached_property
    def _groups_by_node(self) -> LabelIndex[tuple[str, GroupExpectation]]:
        return LabelIndex(
            self.groups.items(),
            lambda named: {_NAME: named[1].nodes or ()} if named[1].selector is None else {},
        )

    @cached_property
    def pool_manifests(self) -> dict[str, Obj]:
        return {key_of(pool).name: pool for pool in self.desired.of(kinds.MACHINE_CONFIG_POOL)}


def foreign_pools(before: Revision, after: Revision, snapshot: Snapshot | None) -> list[Obj]:
    """What Git does not say of pools: as the cluster has it, or else as the manifests imply."""
    if snapshot and (live := snapshot.known(kinds.MACHINE_CONFIG_POOL)):
        return [_not_from_git(pool, before.pool_manifests) for pool in live]
    revisions, ours = (before, after), after.pool_manifests | before.pool_manifests
    pools: list[Pool] = [
        p for s in revisions for p in read_pools(s.pool_manifests.values()).values()
    ]
    named = {group.pool for revision in revisions for group in revision.groups.values()}
    named |= {
        labels_of(config).get(openshift.ROLE_LABEL)
        for revision in revisions
        for config in revision.machine_configs
        if not any(pool.takes([config]) for pool in pools)
    }
    missing = (n for n in named if n and (n not in ours or _is_only_tuned(n, ours)))
    return [_usual_pool(n) for n in sorted(missing) if n not in openshift.BUILT_IN_POOLS]


def _not_from_git(live: Obj, ours: dict[str, Obj]) -> Obj:
    """What a live pool adds to the manifests, such as a pause that a person set."""
    name = key_of(live).name
    stated = mapping(ours.get(name), "spec")
    spec = {key: value for key, value in mapping(live, "spec").items() if key not in stated}
    return {"metadata": {"name": name}, "spec": spec}


def _is_only_tuned(name: str, ours: dict[str, Obj]) -> bool:
    return name in openshift.BUILT_IN_POOLS or not mapping(ours[name], "spec", "nodeSelector")


def _usual_pool(name: str) -> Obj:
    roles = {"key": openshift.ROLE_LABEL, "operator": "In", "values": [openshift.WORKER_POOL, name]}
    return {
        "metadata": {"name": name},
        "spec": {
            "nodeSelector": {"matchLabels": {openshift.NODE_ROLE_PREFIX + name: ""}},
            "machineConfigSelector": {"matchExpressions": [roles]},
        },
    }
