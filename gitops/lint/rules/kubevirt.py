"""Whether KubeVirt's host devices agree with what binds and advertises them."""

import re
from collections.abc import Iterator
from itertools import product

from gitops.catalog import cards
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, items
from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import PCI_ID_FORM, PCI_ID_MISMATCH, REFUSED
from gitops.stack.kubevirt import PermittedDevice, host_devices
from gitops.stack.machine_configs import host_config

TWO_PROVIDERS = error(
    "two-providers",
    "KubeVirt and a vendor's plugin both advertise one resource, so a VM may get no device.",
    "Set externalResourceProvider: true, or give KubeVirt's resource another name",
)
PERMITTING_KINDS = (kinds.HYPER_CONVERGED, kinds.KUBEVIRT)
_PCI_ID = re.compile("[0-9a-f]{4}:[0-9a-f]{4}")


def pci_devices(obj: Obj) -> Iterator[tuple[FieldPath, PermittedDevice]]:
    return listed_devices(obj, "pciHostDevices")


def listed_devices(obj: Obj, key: str) -> Iterator[tuple[FieldPath, PermittedDevice]]:
    for parent in ((), ("virtualization",), ("configuration",)):
        place = ("spec", *parent, "permittedHostDevices", key)
        for index, entry in enumerate(items(obj, *place)):
            alone = {"spec": {"permittedHostDevices": {key: [entry]}}}
            yield from (((*place, index), device) for device in host_devices(alone))


def bound_at_boot(manifests: ManifestSet) -> set[str]:
    hosts = [pool.host for pool in manifests.stack.node_pools.values()]
    return {
        i for h in (*map(host_config, manifests.stack.machine_configs), *hosts) for i in h.vfio_ids
    }


@checks(PCI_ID_FORM, *PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED | symptoms.WRONG_COUNT)
def id_form(obj: Obj, _: ManifestSet) -> Faults:
    for place, device in pci_devices(obj):
        if not _PCI_ID.fullmatch(device.pci_id):
            fix = "Write vendor:device, such as 10DE:1EB8"
            yield Fault(f"{device.pci_id!r} matches no PCI device", place, fix)


@checks(REFUSED, *PERMITTING_KINDS)
def listed_twice(obj: Obj, _: ManifestSet) -> Faults:
    seen = set()
    for place, device in pci_devices(obj):
        if device.pci_id in seen:
            yield Fault(f"{device.pci_id} is listed twice", place, "Keep one of the two")
        seen.add(device.pci_id)


@checks(PCI_ID_MISMATCH, *PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED | symptoms.WRONG_COUNT)
def wrong_id(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in pci_devices(obj):
        if cause := _bound_instead(device, manifests) or _against_its_name(device):
            yield Fault(f"it permits {device.pci_id}, and {cause}", place)


def _bound_instead(device: PermittedDevice, manifests: ManifestSet) -> str:
    stack = manifests.stack
    binders = [
        ids
        for placement in stack.placements
        if (ids := placement.bound_ids()) is not None
        if not device.external or placement.offer(stack, None).allows(device.resource)
    ]
    is_operators = device.external and not binders
    # With no ids, the operator binds a list of its own, or the host does the binding.
    if is_operators or not all(binders):
        return ""
    bound = bound_at_boot(manifests).union(*binders)
    permitted = {other.pci_id for other in stack.host_devices}
    # Another card may be bound elsewhere. It is a slip only if a bound card goes unlisted.
    unlisted = [i for i in sorted(bound - permitted) if _is_near(i, device.pci_id)]
    is_slip = unlisted and device.pci_id not in bound
    return f"vfio-pci is given {', '.join(unlisted)}" if is_slip else ""


def _against_its_name(device: PermittedDevice) -> str:
    """A resource's name tells the vendor, and some vendors' tell a card from its VFs."""
    vendor_id, _, device_id = device.pci_id.partition(":")
    named = next((v for v in GPU_VENDORS if device.resource.startswith(v.resource_prefix)), None)
    if named is None:
        return ""
    if named.pci_id != vendor_id and _PCI_ID.fullmatch(device.pci_id):
        return f"{device.resource} is a device of vendor {named.pci_id}"
    modes = [mode for mode, name in named.passthrough_resources.items() if name == device.resource]
    for card, mode in product(cards.with_device(vendor_id, device_id)[:1], modes):
        is_vf = device_id == card.vf_id
        if mode.makes_vfs and card.vf_id and not is_vf:
            return f"{device.resource} is the {card.name}'s VF, {vendor_id}:{card.vf_id}"
        if is_vf and not mode.makes_vfs:
            return f"{device.resource} is the {card.name} itself, {vendor_id}:{card.ids[0]}"
    return ""


def _is_near(one: str, other: str) -> bool:
    """Whether two ids share the vendor or the device."""
    return one[:4] == other[:4] or one[-4:] == other[-4:]


def misnamed(place: FieldPath, device: PermittedDevice, names: list[str]) -> Faults:
    """`names` are those under which a vendor's plugin is known to advertise the device."""
    if device.external and names and device.resource not in names:
        message = f"{device.pci_id} is advertised as {names[0]}, and not as {device.resource}"
        yield Fault(message, (*place, "resourceName"), f"Use {names[0]}")


def also_advertised(place: FieldPath, device: PermittedDevice, providers: list[Obj]) -> Faults:
    """`providers` are the objects whose plugins give the device's name."""
    for provider in [] if device.external else providers[:1]:
        yield Fault(f"the plugin of {key_of(provider)} also advertises {device.resource}", place)
