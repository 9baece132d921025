"""Node Feature Discovery's labels and operands."""

import re
from typing import NamedTuple

LABEL_PREFIX = "feature.node.kubernetes.io/"
OSTREE_LABEL = LABEL_PREFIX + "system-os_release.OSTREE_VERSION"
KERNEL_LABEL = LABEL_PREFIX + "kernel-version.full"
WORKER_DAEMON_SET = "nfd-worker"

PCI_FEATURE = "pci.device"
MODULES_FEATURE = "kernel.loadedmodule"
CPU_FEATURE = "cpu.model"
NAME_FEATURE = "system.name"
#: What a worker's `deviceLabelFields` can name, in the order in which a label has them.
PCI_LABEL_FIELDS = ("class", "vendor", "device", "subsystem_vendor", "subsystem_device")
#: NFD's prefix, and then no name of one of the worker's own sources.
FROM_A_RULE = re.compile(
    re.escape(LABEL_PREFIX) + "(?!(cpu|custom|kernel|memory|network|pci|storage|system|usb)-)"
)
_PCI_LABEL = re.compile(re.escape(LABEL_PREFIX) + r"pci-(\w+)\.(?:present|sriov\.capable)")


def pci_label(device: str) -> str:
    """`device` is the values of the worker's `deviceLabelFields`, joined by underscores."""
    return f"{LABEL_PREFIX}pci-{device}.present"


class LabelledDevice(NamedTuple):
    """A device's class and id, each empty where its label leaves it out."""

    pci_class: str
    device_id: str


def pci_label_values(label: str) -> list[str]:
    """The values in one of the worker's PCI labels. Empty for any other label."""
    match = _PCI_LABEL.fullmatch(label)
    return match[1].split("_") if match else []


def labelled_device(label: str, vendor_id: str) -> LabelledDevice | None:
    """What a PCI label says of a vendor's device, whichever fields the worker puts in it."""
    values = pci_label_values(label)
    if vendor_id not in values[:2]:
        return None
    position = values.index(vendor_id)
    return LabelledDevice("".join(values[:position]), "".join(values[position + 1 :][:1]))
