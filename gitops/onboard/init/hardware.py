"""What the nodes of a cluster hold, as far as NFD and the operators' labels tell."""

from collections import Counter
from dataclasses import dataclass

from gitops.catalog import amd, cards, nfd, nvidia, openshift, rdma, vendors
from gitops.kube.fields import Obj
from gitops.kube.selectors import Labels, describe_taint
from gitops.onboard.common_fields import block, blocks, word, words
from gitops.stack.kubevirt import PermittedDevice

#: Displays and accelerators, which leaves out bridges, audio functions and NVSwitches.
_GPU_CLASSES = ("03", "12")
_CPU_LABEL = nfd.LABEL_PREFIX + "cpu-model.vendor_id"
_CPU_VENDORS = {"intel": "intel", "genuineintel": "intel", "amd": "amd", "authenticamd": "amd"}
# Kubernetes and the operators set these for a while. They are no property of the node.
_PASSING_TAINTS = (
    *("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "UpdateInProgress"),
    *("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"),
    *(amd.PARTITION_TAINT["key"], amd.UPGRADE_TAINT_KEY),
)


@dataclass(frozen=True, order=True)
class DetectedCards:
    vendor_id: str
    #: Empty where only a label tells of the card.
    device_id: str = ""
    #: 0 where it is not known.
    count: int = 0
    #: NVIDIA's name for it, where there is no id.
    product: str = ""


@dataclass(frozen=True)
class NodeHardware:
    """Nodes for which all of this is equal are alike."""

    #: The most numerous first.
    gpus: tuple[DetectedCards, ...]
    nics: tuple[DetectedCards, ...]
    cpu: str
    taints: tuple[str, ...]


def card_fields(vendor_id: str, device_ids: list[str]) -> Obj:
    """The fields of `gpu` that name the card with these ids."""
    found = cards.with_device(vendor_id, device_ids[0])
    fitting = [c for c in found if set(device_ids) <= {*c.ids, c.vf_id}]
    if not fitting:
        vendor = vendors.BY_PCI_ID[vendor_id].name
        return {"vendor": vendor, "deviceIds": device_ids}
    card = min(fitting, key=lambda card: len(card.ids))
    return {"model": card.name} | ({"guest": True} if device_ids == [card.vf_id] else {})


def _from_features(
    features: Obj, vendors: tuple[str, ...], classes: tuple[str, ...]
) -> list[DetectedCards]:
    devices = (
        block(e, "attributes") for e in blocks(features, "instances", nfd.PCI_FEATURE, "elements")
    )
    counts = Counter(
        (word(device, "vendor"), word(device, "device"))
        for device in devices
        if word(device, "vendor") in vendors and word(device, "class").startswith(classes)
    )
    # A host that makes virtual functions shows them beside their cards.
    made = {
        (vendor, card.vf_id)
        for vendor, device in counts
        for card in cards.with_device(vendor, device)
        if device in card.ids
    }
    return [DetectedCards(*pair, count) for pair, count in counts.most_common() if pair not in made]


def _pci_labels(labels: Obj, vendor_id: str) -> list[str] | None:
    """The device ids in NFD's labels of a vendor, whichever fields they hold. None for no label."""
    prefix, suffix = nfd.pci_label("|").split("|")
    named = [
        key.removeprefix(prefix).removesuffix(suffix).split("_")
        for key in labels
        if key.startswith(prefix) and key.endswith(suffix)
    ]
    own = [fields[fields.index(vendor_id) + 1 :] for fields in named if vendor_id in fields]
    return sorted({rest[0] for rest in own if rest}) if own else None


def _from_labels(labels: Obj) -> list[DetectedCards]:
    found = []
    ids = _pci_labels(labels, nvidia.VENDOR_ID)
    if ids is not None or labels.get(nvidia.PRESENT_LABEL) == "true":
        known = [id_ for id_ in ids or () if cards.with_device(nvidia.VENDOR_ID, id_)]
        product, count = word(labels, nvidia.PRODUCT_LABEL), word(labels, nvidia.COUNT_LABEL)
        # Under MIG the count is of instances.
        cards_seen = int(count) if count.isdecimal() and "-MIG-" not in product else 0
        name = product.partition("-MIG-")[0].removesuffix("-SHARED")
        found.append(DetectedCards(nvidia.VENDOR_ID, "".join(known[:1]), cards_seen, name))
    stated = [word(labels, label) for label in amd.DEVICE_ID_LABELS]
    listed = [
        i for i in _pci_labels(labels, amd.VENDOR_ID) or () if cards.with_device(amd.VENDOR_ID, i)
    ]
    device = next(filter(None, (*stated, *listed)), "")
    if device or amd.GPU_LABEL in labels or amd.VF_LABEL in labels:
        found.append(DetectedCards(amd.VENDOR_ID, device))
    return found


def _passed_through(node: Obj, permitted: list[PermittedDevice]) -> list[DetectedCards]:
    """KubeVirt names the id behind each resource that it hands out."""
    found = []
    for device in permitted:
        vendor_id, _, device_id = device.pci_id.partition(":")
        count = word(node, "status", "capacity", device.resource)
        is_whole = any(device_id in card.ids for card in cards.with_device(vendor_id, device_id))
        if is_whole and count.isdecimal() and int(count):
            found.append(DetectedCards(vendor_id, device_id, int(count)))
    return found


def _cpu(labels: Labels, features: Obj, kernel_arguments: list[str]) -> str:
    seen = word(features, "attributes", nfd.CPU_FEATURE, "elements", "vendor_id")
    # Sites that mix CPUs give both arguments, which then tell nothing.
    stated = [
        v for v, argument in openshift.IOMMU_ARGUMENTS.items() if argument in kernel_arguments
    ]
    known = _CPU_VENDORS.get((seen or labels.get(_CPU_LABEL, "")).lower())
    return known or (stated[0] if len(stated) == 1 else "")


def read_hardware(
    node: Obj,
    node_feature: Obj | None,
    running_config: Obj | None,
    permitted: list[PermittedDevice],
) -> NodeHardware:
    labels, features = block(node, "metadata", "labels"), block(node_feature, "spec", "features")
    if block(features, "instances", nfd.PCI_FEATURE):
        gpus = _from_features(features, tuple(vendors.BY_PCI_ID), _GPU_CLASSES)
        nics = _from_features(features, (rdma.VENDOR_ID,), rdma.PCI_CLASSES)
    else:
        gpus = _passed_through(node, permitted) or _from_labels(labels)
        nics = (
            [] if _pci_labels(labels, rdma.VENDOR_ID) is None else [DetectedCards(rdma.VENDOR_ID)]
        )
    taints = {
        describe_taint(taint)
        for taint in blocks(node, "spec", "taints")
        if not word(taint, "key").startswith(_PASSING_TAINTS)
    }
    # A card that the catalogue knows outranks, say, the board's own display.
    gpus.sort(key=lambda c: (not cards.with_device(c.vendor_id, c.device_id), -c.count, c))
    return NodeHardware(
        tuple(gpus),
        tuple(sorted(nics)),
        _cpu(labels, features, " ".join(words(running_config, "spec", "kernelArguments")).split()),
        tuple(sorted(taints)),
    )
