"""The nodes that a change is tried on, each with its labels before and after."""

from dataclasses import dataclass, field, replace

from gitops.catalog import openshift, rdma, vendors
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import annotation, labels_of, name_of
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import Snapshot
from gitops.plan.nodes.nfd_labels import (
    KnownHardware,
    certain_labels,
    labels_after,
    newly_discovered,
)
from gitops.plan.revision import Revision
from gitops.stack.components import Scope
from gitops.stack.known_components import BY_OPERATOR


@dataclass(frozen=True, eq=False)
class PlannedNode:
    """One node, or with no name all the nodes that its description fits."""

    name: str
    before: dict[str, str]
    description: str = ""
    after: dict[str, str] = field(default_factory=dict)
    old_group: str = ""
    new_group: str = ""
    hardware: KnownHardware = field(default_factory=KnownHardware)
    #: Labels that an admin has to set, as the new expectations say.
    by_admin: dict[str, str] = field(default_factory=dict)
    #: These are known only of a node that was read.
    taints: list[Obj] | None = None
    kernel: str = ""
    is_layered: bool = False

    @property
    def group(self) -> str:
        return self.new_group or self.old_group


def live_nodes(snapshot: Snapshot) -> list[PlannedNode]:
    return [
        PlannedNode(
            name_of(node),
            dict(labels_of(node)),
            taints=items(node, "spec", "taints"),
            kernel=text(node, "status", "nodeInfo", "kernelVersion"),
            is_layered=bool(annotation(node, openshift.CURRENT_IMAGE)),
        )
        for node in snapshot.all(kinds.NODE)
    ]


def _group_of(node: PlannedNode, revision: Revision) -> str:
    """Groups that share a selector differ by card, so a node keeps the one that it stands for."""
    holding = [
        (group.selector is not None, name != node.group, not _is_labelled(node, group), name)
        for name, group in revision.groups_for(node.name).items()
        if group.selector is None or has_labels(group.selector, node.before)
    ]
    return min(holding)[-1] if holding else ""


def _is_labelled(node: PlannedNode, group: GroupExpectation) -> bool:
    return has_labels(group.labels, node.before)


def _devices(node: PlannedNode, *groups: GroupExpectation | None) -> tuple[tuple[str, str], ...]:
    ids = [id_ for group in groups if group for ids in group.devices for id_ in ids.split("|")]
    found = [id_.lower().partition(":")[::2] for id_ in ids]
    return (*found, (rdma.VENDOR_ID, "")) if found and rdma.NFD_LABEL in node.before else (*found,)


def relabelled(node: PlannedNode, before: Revision, after: Revision) -> PlannedNode:
    """`node` has the labels that are known of it. NFD's rules and the expectations add theirs."""
    old_name, new_name = _group_of(node, before), _group_of(node, after)
    old, new = before.groups.get(old_name), after.groups.get(new_name)
    hardware = replace(node.hardware, name=node.name, devices=_devices(node, old, new))
    was_expected, expected = (group.labels if group else {} for group in (old, new))
    by_rule = certain_labels(after, hardware)
    by_admin = {
        key: value
        for key, value in expected.items()
        if key not in by_rule and was_expected.get(key) != value
    }
    first = node.before | was_expected
    if not before.has_expectations:
        first, by_admin = by_admin | first, {}
    if node.description or not node.name:
        first |= _vendor_labels(hardware)
        # The kubelet sets it, so no admin has to.
        first |= {k: v for k, v in expected.items() if k == openshift.ARCHITECTURE_LABEL}
        if before.has_expectations and not before.desired.expectations.lists_every_node:
            # An adopted cluster's first groups name the labels by which it selected all along.
            chosen = {
                pair
                for each in before.operated
                for s in each.example_labels()
                for pair in s.items()
            }
            first |= dict(expected.items() & chosen)
    first |= certain_labels(before, hardware)
    discovered = newly_discovered(_vendor_labels(hardware), before, after)
    last = labels_after(first, hardware, before, after) | discovered | by_admin
    for vendor in GPU_VENDORS:
        if vendor.is_discovered(first) and not vendor.is_discovered(last):
            last.pop(vendor.present_label, None)
    return replace(
        node,
        before=_as_operator_marks(first, before),
        after=_as_operator_marks(last, after),
        old_group=old_name,
        new_group=new_name,
        hardware=hardware,
        by_admin={key: value for key, value in by_admin.items() if first.get(key) != value},
    )


def _as_operator_marks(labels: dict[str, str], revision: Revision) -> dict[str, str]:
    """The labels, with those that an operator which finds its own nodes derives from NFD's."""
    return labels | {
        vendor.present_label: "true"
        for vendor in GPU_VENDORS
        if vendor.present_label and vendor.is_discovered(labels)
        if any(
            placement.scope is not Scope.PART
            for placement in revision.of_component(BY_OPERATOR[vendor.operator])
        )
    }


def _vendor_labels(hardware: KnownHardware) -> dict[str, str]:
    makers = (vendors.BY_PCI_ID.get(vendor_id) for vendor_id, _ in hardware.devices)
    return {key: value for maker in makers if maker for key, value in maker.worker_labels.items()}
