"""The nodes that a change is tried on, each with its labels before and after."""

from dataclasses import dataclass, field, replace

from gitops.catalog import nvidia, openshift, rdma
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
        for name, group in revision.groups.items()
        if (
            group.holds({"metadata": {"name": node.name}})
            if group.selector is None
            else has_labels(group.selector, node.before)
        )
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
    first |= certain_labels(before, hardware)
    discovered = newly_discovered(_vendor_labels(hardware), before, after)
    last = labels_after(first, hardware, before, after) | discovered | by_admin
    if _shows_nvidia(first) and not _shows_nvidia(last):
        last.pop(nvidia.PRESENT_LABEL, None)
    return replace(
        node,
        before=_as_operator_marks(first, before),
        after=_as_operator_marks(last, after),
        old_group=old_name,
        new_group=new_name,
        hardware=hardware,
        by_admin={key: value for key, value in by_admin.items() if first.get(key) != value},
    )


def _shows_nvidia(labels: dict[str, str]) -> bool:
    return any(labels.get(label) == "true" for label in nvidia.NFD_LABELS)


def _as_operator_marks(labels: dict[str, str], revision: Revision) -> dict[str, str]:
    """NVIDIA's operator derives its own label from NFD's, and takes it back when they go."""
    is_marked = revision.cluster_policies and _shows_nvidia(labels)
    return labels | {nvidia.PRESENT_LABEL: "true"} if is_marked else labels


def _vendor_labels(hardware: KnownHardware) -> dict[str, str]:
    has_nvidia = any(vendor == nvidia.VENDOR_ID for vendor, _ in hardware.devices)
    return {nvidia.NFD_LABELS[0]: "true"} if has_nvidia else {}
