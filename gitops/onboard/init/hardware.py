"""What the nodes of a cluster hold, as far as NFD and the operators' labels tell."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from gitops.catalog import cards, health, nfd, openshift, rdma
from gitops.kube.fields import MalformedError, Obj, items, mapping, strings, text, text_or_number
from gitops.kube.objects import labels_of
from gitops.kube.selectors import Labels, describe_taint
from gitops.onboard.vendors import vendor_readers
from gitops.onboard.vendors.vendor import DetectedCards
from gitops.stack.known_components import UPGRADE_TAINTS
from gitops.stack.kubevirt import PermittedDevice

#: Displays and accelerators, which leaves out bridges, audio functions and NVSwitches.
_GPU_CLASSES = ("03", "12")
_CPU_LABEL = nfd.LABEL_PREFIX + "cpu-model.vendor_id"
_CPU_VENDORS = {"intel": "intel", "genuineintel": "intel", "amd": "amd", "authenticamd": "amd"}
# Kubernetes and the operators set these for a while. They are no property of the node.
_TEMPORARY_TAINTS = (
    *(health.TAINT_PREFIX, "node.cloudprovider.kubernetes.io/", "UpdateInProgress"),
    *("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"),
    *UPGRADE_TAINTS,
)


@dataclass(frozen=True)
class NodeHardware:
    """What a node holds. Nodes for which all of this is equal are alike."""

    #: The most numerous first.
    gpus: tuple[DetectedCards, ...]
    nics: tuple[DetectedCards, ...]
    cpu: str
    taints: tuple[str, ...]


def _from_features(features: Obj, classes: dict[str, tuple[str, ...]]) -> list[DetectedCards]:
    """The devices in a NodeFeature that are of these PCI classes, which are given by vendor id."""
    counts: Counter[tuple[str, str]] = Counter()
    for element in items(features, "instances", nfd.PCI_FEATURE, "elements"):
        vendor, device, pci_class = (
            text_or_number(element, "attributes", name) for name in ("vendor", "device", "class")
        )
        if pci_class.startswith(classes.get(vendor, ())):
            counts[vendor, device] += 1
    # A host that makes virtual functions shows them beside their cards.
    made = {
        (vendor, card.vf_id)
        for vendor, device in counts
        for card in cards.with_device(vendor, device)
        if device in card.ids
    }
    return [DetectedCards(*pair, n) for pair, n in counts.most_common() if pair not in made]


def _passed_through(node: Obj, permitted: list[PermittedDevice]) -> list[DetectedCards]:
    """The whole cards that a node hands to VMs. KubeVirt names the id behind each resource."""
    found = []
    for device in permitted:
        vendor_id, _, device_id = device.pci_id.partition(":")
        count = text_or_number(node, "status", "capacity", device.resource)
        is_whole = any(device_id in card.ids for card in cards.with_device(vendor_id, device_id))
        if is_whole and count.isdecimal() and int(count):
            found.append(DetectedCards(vendor_id, device_id, int(count)))
    return found


def _cpu(labels: Labels, features: Obj, kernel_arguments: list[str]) -> str:
    if labels.get(openshift.ARCHITECTURE_LABEL) == openshift.ARM:
        return "arm"
    seen = text(features, "attributes", nfd.CPU_FEATURE, "elements", "vendor_id")
    # Sites that mix CPUs give both arguments, which then tell nothing.
    stated = [
        v for v, argument in openshift.IOMMU_ARGUMENTS.items() if argument in kernel_arguments
    ]
    known = _CPU_VENDORS.get((seen or labels.get(_CPU_LABEL, "")).lower())
    return known or (stated[0] if len(stated) == 1 else "")


def _gpus_and_nics(
    node: Obj, features: Obj, permitted: list[PermittedDevice]
) -> tuple[list[DetectedCards], list[DetectedCards]]:
    """A node's cards: from its NodeFeature where that can be read, and else from the Node."""
    readers = vendor_readers()
    with suppress(MalformedError):
        if mapping(features, "instances", nfd.PCI_FEATURE):
            classes = {id_: (*_GPU_CLASSES, *v.names.pci_classes) for id_, v in readers.items()}
            nics = _from_features(features, {rdma.VENDOR_ID: rdma.PCI_CLASSES})
            return _from_features(features, classes), nics
    labels = labels_of(node)
    labelled = [found for vendor in readers.values() if (found := vendor.cards_in_labels(labels))]
    has_nic = any(nfd.labelled_device(label, rdma.VENDOR_ID) for label in labels)
    nics = [DetectedCards(rdma.VENDOR_ID)] if has_nic else []
    return _passed_through(node, permitted) or labelled, nics


def _lasting_taints(node: Obj) -> set[str]:
    own = (taint["key"] for vendor in vendor_readers().values() for taint in vendor.own_taints)
    temporary = (*_TEMPORARY_TAINTS, *own)
    taints = items(node, "spec", "taints")
    return {describe_taint(t) for t in taints if not text(t, "key").startswith(temporary)}


def read_hardware(
    node: Obj,
    node_feature: Obj | None,
    running_config: Obj | None,
    permitted: list[PermittedDevice],
) -> NodeHardware:
    features = mapping(node_feature, "spec", "features")
    gpus, nics = _gpus_and_nics(node, features, permitted)
    # A card that the catalogue knows outranks, say, the board's own display.
    gpus.sort(key=lambda c: (not cards.with_device(c.vendor_id, c.device_id), -c.count, c))
    arguments = " ".join(strings(running_config, "spec", "kernelArguments")).split()
    return NodeHardware(
        tuple(gpus),
        tuple(sorted(nics)),
        _cpu(labels_of(node), features, arguments),
        tuple(sorted(_lasting_taints(node))),
    )
