"""What the selectors and rules in manifests give away about a cluster's nodes."""

from collections.abc import Iterator

from gitops.catalog import marks, nfd, openshift, rdma
from gitops.catalog.vendors import GPU_VENDORS
from gitops.kube.fields import mapping
from gitops.kube.objects import Key, key_of
from gitops.kube.selectors import lacking
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.nfd import wanted_values

# Any worker may hold a ConnectX card, so the worse case is that each does.
ANY_WORKER = {
    openshift.WORKER_LABEL: "",
    rdma.NFD_LABEL: "true",
    rdma.DRIVER_WAIT_LABEL: "false",
}
Labels = dict[str, str]


def operator_selectors(revision: Revision) -> Iterator[tuple[Key, Labels]]:
    for placement in revision.operated:
        yield from ((key_of(placement.manifest), each) for each in placement.example_labels())


def _profiles(revision: Revision) -> dict[tuple[tuple[str, str], ...], object]:
    """What a node gets by a label of its own, by all the labels that such a node has."""
    found = (pair for placement in revision.placements for pair in placement.profiles(revision))
    return {tuple(labels.items()): profile for labels, profile in found}


def edited_profiles(before: Revision, after: Revision) -> list[Labels]:
    """An admin may have labelled nodes for a profile, where nothing in Git does."""
    new = _profiles(after)
    return [dict(labels) for labels, was in _profiles(before).items() if new.get(labels) != was]


def rule_names(revision: Revision) -> Iterator[str]:
    for rule in revision.label_rules:
        for terms in rule.alternatives:
            for term in terms:
                yield from wanted_values(mapping(term, "matchExpressions").get("nodename"))


def implied(
    node: PlannedNode, revisions: tuple[Revision, Revision], selectors: list[tuple[Key, Labels]]
) -> Labels:
    """What else a node must carry, for the labels and resources that it has to be of any use."""
    found: Labels = {}
    if not node.hardware.devices:
        groups = (
            revision.groups[node.group] for revision in revisions if node.group in revision.groups
        )
        names = [*node.before, *node.after, *(name for g in groups for name in g.resources)]
        for vendor in GPU_VENDORS:
            signs = (vendor.gpu_resource, *vendor.layout_labels)
            if any(name.startswith(signs) or vendor.is_plugin_resource(name) for name in names):
                found[vendor.nfd_labels[0]] = "true"
    for _, selector in selectors if node.name else ():
        missing = lacking(selector, node.before)
        held = selector.keys() - missing.keys() - ANY_WORKER.keys()
        of_hardware = {key for key in missing if key.startswith(nfd.LABEL_PREFIX)}
        is_singled_out = any(not key.startswith(nfd.LABEL_PREFIX) for key in held)
        if is_singled_out and of_hardware == missing.keys() and not node.hardware.devices:
            found |= missing
        elif marks.GROUP_LABEL in held:
            found |= {key: value for key, value in missing.items() if key not in of_hardware}
    return found
