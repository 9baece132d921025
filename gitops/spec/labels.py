"""The node labels by which operators find and configure a group, and who sets them.

A listed node gets its group's name as `gpu-gitops/group`. NFD cannot see a selector's labels, so
an unlisted node gets the id of its card, and the group's own selector narrows that down. What a
driver selects follows from its group alone: another group must never cost a node its driver.
"""

from dataclasses import dataclass

from gitops.catalog import marks, openshift
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.nics import on_rdma_nodes
from gitops.spec.vendors import vendor_of

Labels = dict[str, str]


@dataclass(frozen=True)
class Labelling:
    #: What the object that holds its GPU driver selects.
    driver_selector: Labels
    #: What its Modules and SR-IOV policies select.
    member_selector: Labels
    by_rule: Labels
    by_admin: Labels
    #: All that its nodes must carry, beside the group's own selector.
    expected: Labels


def _settings(spec: Cluster, group: NodeGroup) -> Labels:
    """Labels that tell an operator what to do with a node."""
    return vendor_of(group.gpu).setting_labels(spec, group, group.gpu) if group.gpu else {}


def _card_ids(group: NodeGroup) -> set[tuple[str, str]]:
    gpu = group.gpu
    return {(gpu.card.vendor, id_) for id_ in gpu.visible_ids} if gpu else set()


def rivals_of(spec: Cluster, name: str) -> list[str]:
    """The other selected groups that NFD cannot tell from this one, having the same card."""
    group = spec.node_groups[name]
    return [
        other_name
        for other_name, other in spec.groups.items()
        if other_name != name and group.selector and other.selector
        if _card_ids(group) & _card_ids(other)
    ]


def _identity(name: str, group: NodeGroup) -> Labels:
    gpu = group.gpu
    has_driver = gpu and vendor_of(gpu).is_operated(gpu)
    if not (group.present or (gpu and vendor_of(gpu).keeps_label_when_absent)):
        return {}
    if group.nodes:
        is_selected = has_driver or group.kernel_modules or group.rdma.uses_sriov_operator
        return {marks.GROUP_LABEL: name} if is_selected else {}
    if not (has_driver and gpu and gpu.visible_ids and group.node_labels == "nfd"):
        return {}
    # The last id is the one that an MI250X shares with an MI250.
    return {marks.GROUP_LABEL: f"pci.{gpu.card.vendor_id}.{gpu.visible_ids[-1]}"}


def _contested(spec: Cluster, name: str, labels: Labels) -> set[str]:
    """The keys that a rule by PCI id would set wrongly on another group's nodes."""
    keys = set()
    own = _identity(name, spec.node_groups[name])
    for rival_name in rivals_of(spec, name):
        rival = spec.node_groups[rival_name]
        # A group's label does nothing on the nodes of one that has none.
        wanted = own | _identity(rival_name, rival) | _settings(spec, rival)
        if not rival.present:
            # On its way out, it still bears what it had.
            wanted |= _settings(spec, rival.model_copy(update={"state": "present"}))
        keys |= {key for key, value in labels.items() if wanted.get(key) != value}
    return keys


def labelling(spec: Cluster, name: str) -> Labelling:
    group = spec.node_groups[name]
    by_nfd = group.node_labels == "nfd"
    identity = _identity(name, group)
    labels = identity | _settings(spec, group)
    if group.nodes and on_rdma_nodes(spec, group):
        labels[marks.RDMA_LABEL] = "true"
    hardware = {}
    if group.gpu and group.present and by_nfd and not group.gpu.selector:
        hardware = vendor_of(group.gpu).hardware_labels(group.gpu)
    selector = dict(sorted((group.selector or {}).items()))
    stated = dict(sorted((group.gpu.selector or {}).items())) if group.gpu else {}
    by_admin = _contested(spec, name, labels) if by_nfd else set(labels)
    arm = {openshift.ARCHITECTURE_LABEL: openshift.ARM} if group.cpu == "arm" else {}
    return Labelling(
        driver_selector=stated or selector | identity | hardware,
        member_selector=selector or identity,
        by_rule={key: value for key, value in labels.items() if key not in by_admin},
        by_admin={key: value for key, value in labels.items() if key in by_admin},
        expected=dict(sorted((labels | hardware | stated | arm).items())),
    )


def can_label(spec: Cluster) -> bool:
    """Whether labels can be worked out, which they cannot from a MIG layout that is refused."""
    return not any(g.gpu and g.gpu.unknown_mig_profiles for g in spec.node_groups.values())
