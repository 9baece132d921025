"""Whether KubeVirt's host devices agree with what binds and advertises them."""

import re
from collections.abc import Iterator

from gitops.catalog import amd, cards, nvidia
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import PCI_ID_FORM, PCI_ID_MISMATCH, REFUSED, RESOURCE_MISMATCH
from gitops.stack.kubevirt import PermittedDevice, host_devices
from gitops.stack.machine_configs import host_config
from gitops.stack.nvidia import is_container_resource

TWO_PROVIDERS = error(
    "two-providers",
    "KubeVirt and a vendor's plugin both advertise one resource, so a VM may get no device.",
    "Set externalResourceProvider: true, or give KubeVirt's resource another name",
)
_SUBJECTS = (kinds.HYPER_CONVERGED, kinds.KUBEVIRT)
_VENDOR_OF = {vendor.RESOURCE_PREFIX: vendor.VENDOR_ID for vendor in (amd, nvidia)}
_PCI_ID = re.compile("[0-9a-f]{4}:[0-9a-f]{4}")


def _pci_devices(obj: Obj) -> Iterator[tuple[FieldPath, PermittedDevice]]:
    for parent in ((), ("virtualization",), ("configuration",)):
        place = ("spec", *parent, "permittedHostDevices", "pciHostDevices")
        for index, entry in enumerate(items(obj, *place)):
            alone = {"spec": {"permittedHostDevices": {"pciHostDevices": [entry]}}}
            yield from (((*place, index), device) for device in host_devices(alone))


def _bound_at_boot(manifests: ManifestSet) -> set[str]:
    return {i for config in manifests.stack.machine_configs for i in host_config(config).vfio_ids}


def _runs_sandbox_plugin(manifests: ManifestSet) -> bool:
    needed = {"sandboxWorkloads", "sandboxDevicePlugin"}
    return any(
        needed <= policy.enabled
        and text(policy.manifest, "spec", "sandboxWorkloads", "mode") != "kata"
        for policy in manifests.stack.cluster_policies
    )


@checks(PCI_ID_FORM, *_SUBJECTS)
def id_form(obj: Obj, _: ManifestSet) -> Faults:
    for place, device in _pci_devices(obj):
        if not _PCI_ID.fullmatch(device.pci_id):
            fix = "Write vendor:device, such as 10DE:1EB8"
            yield Fault(f"{device.pci_id!r} matches no PCI device", place, fix)


@checks(REFUSED, *_SUBJECTS)
def listed_twice(obj: Obj, _: ManifestSet) -> Faults:
    seen = set()
    for place, device in _pci_devices(obj):
        if device.pci_id in seen:
            yield Fault(f"{device.pci_id} is listed twice", place, "Keep one of the two")
        seen.add(device.pci_id)


@checks(PCI_ID_MISMATCH, *_SUBJECTS)
def wrong_id(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in _pci_devices(obj):
        if cause := _bound_instead(device, manifests) or _against_its_name(device):
            yield Fault(f"it permits {device.pci_id}, and {cause}", place)


def _bound_instead(device: PermittedDevice, manifests: ManifestSet) -> str:
    configs = [config for config in manifests.stack.device_configs if config.is_passthrough]
    binders = [c for c in configs if not device.external or c.advertises(device.resource)]
    is_operators = device.external and not binders
    # With no ids, the operator binds a list of its own, or the host does the binding.
    if is_operators or not all(config.vfio_ids for config in binders):
        return ""
    bound = _bound_at_boot(manifests).union(*(config.vfio_ids for config in binders))
    permitted = {other.pci_id for other in manifests.stack.host_devices}
    # Another card may be bound elsewhere. It is a slip only if a bound card goes unlisted.
    unlisted = [i for i in sorted(bound - permitted) if _is_near(i, device.pci_id)]
    is_slip = unlisted and device.pci_id not in bound
    return f"vfio-pci is given {', '.join(unlisted)}" if is_slip else ""


def _against_its_name(device: PermittedDevice) -> str:
    """A resource's name tells the vendor, and AMD's tell a card from its VFs."""
    vendor, _, device_id = device.pci_id.partition(":")
    named = _VENDOR_OF.get(device.resource.partition("/")[0] + "/", vendor)
    if named != vendor and _PCI_ID.fullmatch(device.pci_id):
        return f"{device.resource} is a device of vendor {named}"
    for card in cards.with_device(vendor, device_id)[:1]:
        is_vf = device_id == card.vf_id
        if device.resource == amd.resource_name(amd.VF_PASSTHROUGH) and card.vf_id and not is_vf:
            return f"{device.resource} is the {card.name}'s VF, {vendor}:{card.vf_id}"
        if device.resource == amd.resource_name(amd.PF_PASSTHROUGH) and is_vf:
            return f"{device.resource} is the {card.name} itself, {vendor}:{card.ids[0]}"
    return ""


def _is_near(one: str, other: str) -> bool:
    """Whether two ids share the vendor or the device."""
    return one[:4] == other[:4] or one[-4:] == other[-4:]


@checks(RESOURCE_MISMATCH, *_SUBJECTS)
def unadvertised_name(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in _pci_devices(obj):
        names = _plugin_names(device, manifests) if device.external else []
        if names and device.resource not in names:
            message = f"{device.pci_id} is advertised as {names[0]}, and not as {device.resource}"
            yield Fault(message, (*place, "resourceName"), f"Use {names[0]}")
        elif device.external and _is_left_to_containers(device, manifests):
            message = f"no DeviceConfig here passes a GPU through, as {device.resource} needs"
            yield Fault(message, (*place, "resourceName"), "Set driver.driverType")


def _is_left_to_containers(device: PermittedDevice, manifests: ManifestSet) -> bool:
    configs = manifests.stack.device_configs
    is_amds = device.resource.startswith(amd.RESOURCE_PREFIX)
    may_pass = manifests.lacks(kinds.DEVICE_CONFIG) or any(c.is_passthrough for c in configs)
    return is_amds and bool(configs) and not may_pass


def _plugin_names(device: PermittedDevice, manifests: ManifestSet) -> list[str]:
    vendor, _, device_id = device.pci_id.partition(":")
    if vendor == amd.VENDOR_ID:
        configs = [c for c in manifests.stack.device_configs if c.is_passthrough and c.plugin]
        return [c.resource for c in [c for c in configs if device.pci_id in c.vfio_ids] or configs]
    if vendor != nvidia.VENDOR_ID or not _runs_sandbox_plugin(manifests):
        return []
    known = [
        card.sandbox_name for card in cards.with_device(vendor, device_id) if card.sandbox_name
    ]
    # The name follows the plugin's own pci.ids, so it is wrong only in case or as another card's.
    given = device.resource.removeprefix(nvidia.RESOURCE_PREFIX)
    is_anothers = known and any(c.sandbox_name == given for c in cards.CARDS)
    if (given.isupper() or given == device_id) and not is_anothers:
        return []
    return [nvidia.RESOURCE_PREFIX + name for name in known or [given.upper()]]


@checks(TWO_PROVIDERS, *_SUBJECTS)
def advertised_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in _pci_devices(obj):
        for provider in [] if device.external else _other_providers(device, manifests)[:1]:
            yield Fault(
                f"the plugin of {key_of(provider)} also advertises {device.resource}", place
            )


def _other_providers(device: PermittedDevice, manifests: ManifestSet) -> list[Obj]:
    stack, (vendor, _, device_id) = manifests.stack, device.pci_id.partition(":")
    names = [nvidia.RESOURCE_PREFIX + c.sandbox_name for c in cards.with_device(vendor, device_id)]
    by_sandbox = device.resource in names and _runs_sandbox_plugin(manifests)
    # Where the host binds the card, the operator may well leave that node alone.
    by_sandbox = by_sandbox and device.pci_id not in _bound_at_boot(manifests)
    return [
        config.manifest
        for config in stack.device_configs
        if config.plugin and config.resource == device.resource
    ] + [
        policy.manifest
        for policy in stack.cluster_policies
        if by_sandbox
        or ("devicePlugin" in policy.enabled and is_container_resource(device.resource))
    ]
