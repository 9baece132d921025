"""DeviceConfigs, and the host settings that collide with AMD's operator."""

import re

from gitops.catalog import amd, card_limits, cards, charts
from gitops.catalog.modes import Mode
from gitops.contracts.reasons import symptoms
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, items, mapping, strings, text
from gitops.kube.objects import namespace_of
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules import shared
from gitops.lint.rules.dra import CANNOT_WORK
from gitops.lint.rules.shared import CARD_MISMATCH, UNSUPPORTED
from gitops.stack.amd import (
    DeviceConfig,
    blind_dra_driver_defect,
    default_plugin_defect,
    partition_profiles,
    read_device_config,
    reboot_pod_defect,
    unpublished_version_defect,
)
from gitops.stack.charts import is_labelled

OPERATOR_BLACKLIST = error(
    "operator-owned-blacklist",
    f"`driver.blacklist` or the file `{amd.RESERVED_BLACKLIST_PATH}` lets the AMD operator write "
    "or delete a host file, which degrades the pool.",
    "Blacklist amdgpu by a MachineConfig, in /etc/modprobe.d/amdgpu-blacklist.conf",
)
_DRIVER = ("spec", "driver")
_DEVICE_IDS = (*_DRIVER, "vfioConfig", "deviceIDs")
_DEVICE_ID = re.compile("[0-9a-f]{4}")
_PLUGIN_ARGUMENTS = (amd.NAMING_ARGUMENT, "driver_type")


@checks(OPERATOR_BLACKLIST, kinds.DEVICE_CONFIG, shows_as=symptoms.HOST_DEGRADED)
def blacklist_field(config: Obj, manifests: ManifestSet) -> Faults:
    """With no machine config operator, that field is the way to do it."""
    is_charts = namespace_of(config) == charts.AMD_NAMESPACE or is_labelled(config, charts.BY_HELM)
    is_plain = manifests.stack.is_for_plain_kubernetes or (
        is_charts and not manifests.stack.names_openshift
    )
    if dig(config, *_DRIVER, "blacklist") and not is_plain:
        yield Fault("driver.blacklist makes a pod edit /etc/modprobe.d", (*_DRIVER, "blacklist"))


@checks(OPERATOR_BLACKLIST, kinds.MACHINE_CONFIG, shows_as=symptoms.HOST_DEGRADED)
def reserved_file(config: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "config", "storage", "files")
    for index, entry in enumerate(items(config, *place)):
        if entry.get("path") == amd.RESERVED_BLACKLIST_PATH:
            yield Fault(f"older AMD operators delete {entry['path']}", (*place, index, "path"))


@checks(shared.NO_PLUGIN, kinds.DEVICE_CONFIG)
def no_plugin(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    if dig(obj, "spec", "devicePlugin") is None and not (config.dra or config.is_passthrough):
        yield Fault("with no devicePlugin, release 1.5 and later advertise no GPU", ("spec",))


@checks(shared.BAD_VERSION, kinds.DEVICE_CONFIG, shows_as=symptoms.NO_IMAGE)
def no_gim_version(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    is_gim = config.manages_driver and config.driver_type == Mode.VF_PASSTHROUGH
    if is_gim and config.driver_version == amd.FALLBACK_DRIVER_VERSION:
        message = f"the operator would build GIM {config.driver_version}, which does not exist"
        yield Fault(message, (*_DRIVER, "version"), "Set a version of GIM, such as 8.1.0.K")


@checks(UNSUPPORTED, kinds.DEVICE_CONFIG, shows_as=symptoms.NO_IMAGE)
def unpublished_version(obj: Obj, manifests: ManifestSet) -> Faults:
    if defect := unpublished_version_defect(manifests.read(read_device_config, obj)):
        yield Fault(defect, (*_DRIVER, "version"), "Drop the last .0", defect)


@checks(shared.REFUSED, kinds.DEVICE_CONFIG, shows_as=symptoms.REFUSED)
def two_ways_to_advertise(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    if config.dra and config.plugin:
        message, fix = (
            "the DRA driver cannot run beside the plugin",
            "Set enableDevicePlugin: false",
        )
        yield Fault(message, ("spec", "draDriver"), fix)


@checks(
    CANNOT_WORK,
    kinds.DEVICE_CONFIG,
    shows_as=symptoms.POD_FAILS.at("Plugin") | symptoms.WRONG_COUNT,
)
def dra_driver_finds_nothing(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    if config.dra and config.is_passthrough:
        message = f"the DRA driver waits for amdgpu, which {config.driver_type} does not load"
        yield Fault(message, ("spec", "draDriver"), "Use the device plugin for VMs")
    elif config.dra and (
        defect := blind_dra_driver_defect(config.driver_version, config.dra_image)
    ):
        yield Fault(defect, ("spec", "draDriver", "image"), "Change the image")


@checks(shared.REFUSED, kinds.DEVICE_CONFIG, shows_as=symptoms.REFUSED)
def plugin_arguments(obj: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "devicePlugin", "devicePluginArguments")
    for name in mapping(obj, *place):
        if name not in _PLUGIN_ARGUMENTS:
            fix = f"Use only {' and '.join(_PLUGIN_ARGUMENTS)}"
            yield Fault(f"the operator refuses the plugin argument {name}", (*place, name), fix)


@checks(
    shared.UNSUPPORTED,
    kinds.DEVICE_CONFIG,
    shows_as=symptoms.WRONG_COUNT | symptoms.POD_FAILS.at("Plugin"),
)
def default_plugin_for_vms(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    if config.plugin and (defect := default_plugin_defect(config.driver_type, config.plugin_image)):
        fix = "Set devicePluginImage, or enableDevicePlugin: false"
        yield Fault(defect, ("spec", "devicePlugin"), fix, defect)


@checks(shared.REFUSED, kinds.DEVICE_CONFIG, shows_as=symptoms.WRONG_COUNT)
def plugin_outlasts_partitioning(obj: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "devicePlugin", "devicePluginTolerations")
    if any(entry.get("key") == amd.PARTITION_TAINT["key"] for entry in items(obj, *place)):
        message = f"the partition taint {amd.PARTITION_TAINT['key']} must evict the device plugin"
        yield Fault(message, place, "Remove its toleration")


@checks(shared.HELD_UPGRADE, kinds.DEVICE_CONFIG)
def reboot_pod_kept_off(obj: Obj, manifests: ManifestSet) -> Faults:
    config, place = manifests.read(read_device_config, obj), (*_DRIVER, "upgradePolicy")
    reboots = config.upgrades_itself and flag(obj, *place, "rebootRequired", default=True)
    for entry in items(obj, *_DRIVER, "tolerations") if reboots and config.kernel_module else ():
        if defect := reboot_pod_defect(text(entry, "key"), text(entry, "effect")):
            yield Fault(
                defect, place, "Set rebootRequired: false, and reboot them yourself", defect
            )


@checks(shared.IGNORED_FIELD, kinds.DEVICE_CONFIG)
def without_effect(obj: Obj, manifests: ManifestSet) -> Faults:
    config, signing = manifests.read(read_device_config, obj), mapping(obj, *_DRIVER, "imageSign")
    if config.vfio_ids and not config.is_passthrough:
        fix = "Set driver.driverType, or remove vfioConfig"
        yield Fault("vfioConfig is ignored for containers", _DEVICE_IDS, fix)
    if bool(text(signing, "keySecret", "name")) != bool(text(signing, "certSecret", "name")):
        fix = "Set both keySecret and certSecret"
        yield Fault("with one Secret of the two, nothing is signed", (*_DRIVER, "imageSign"), fix)


@checks(shared.PCI_ID_FORM, kinds.DEVICE_CONFIG, shows_as=symptoms.NOT_BOUND)
def id_form(obj: Obj, _: ManifestSet) -> Faults:
    for index, device in enumerate(strings(obj, *_DEVICE_IDS)):
        if not _DEVICE_ID.fullmatch(device.lower()):
            yield Fault(f"{device} is not a bare device id", (*_DEVICE_IDS, index))


@checks(shared.PCI_ID_MISMATCH, kinds.DEVICE_CONFIG, shows_as=symptoms.NOT_BOUND)
def ids_to_bind(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    devices = [pci_id.partition(":")[2] for pci_id in config.vfio_ids]
    if not config.is_passthrough:
        return
    for index, device in enumerate(devices):
        for card in cards.with_device(amd.VENDOR_ID, device)[:1]:
            if config.driver_type == Mode.VF_PASSTHROUGH and card.vf_id not in ("", device):
                message = f"{device} is the {card.name} itself, and its VFs are {card.vf_id}"
                yield Fault(message, (*_DEVICE_IDS, index), f"Use {card.vf_id}")
    selected = _selected_devices(config, manifests)
    known = [cards.with_device(amd.VENDOR_ID, device) for device in selected]
    possible = {device for same in known for card in same for device in (*card.ids, card.vf_id)}
    # A card that the catalogue lacks may have any VF, but not that of a card that it has.
    is_certain = all(known) or all(cards.with_device(amd.VENDOR_ID, d) for d in devices)
    if devices and selected and is_certain and possible.union(selected).isdisjoint(devices):
        message = f"its nodes have device {', '.join(selected)}, and it binds {', '.join(devices)}"
        yield Fault(message, _DEVICE_IDS)


def _selected_devices(config: DeviceConfig, manifests: ManifestSet) -> list[str]:
    """The device ids for which NFD gives the labels that it selects on."""
    wanted = config.selector.items()
    rules = (r for k, v in wanted for r in manifests.rules_giving(k) if r.labels[k] == v)
    by_rule = [r.pci_values.get("device", []) for r in rules]
    found = sorted({device for devices in by_rule for device in devices})
    return found if all(by_rule) and all(map(_DEVICE_ID.fullmatch, found)) else []


@checks(UNSUPPORTED, kinds.DEVICE_CONFIG)
def too_old_for_an_amd_card(obj: Obj, manifests: ManifestSet) -> Faults:
    for nodes in manifests.nodes_under(
        manifests.read(read_device_config, obj).selector, amd.VENDOR_ID
    ):
        if limit := nodes.lack(card_limits.platform_too_old, manifests.openshift):
            yield Fault(limit, ("spec", "selector"), defect=limit)


@checks(CARD_MISMATCH, kinds.DEVICE_CONFIG, shows_as=symptoms.LAYOUT_FAILS)
def mode_and_partition(obj: Obj, manifests: ManifestSet) -> Faults:
    config = manifests.read(read_device_config, obj)
    profiles = partition_profiles(manifests.desired, config)
    for nodes in manifests.nodes_under(config.selector, amd.VENDOR_ID):
        if config.driver_type == Mode.VF_PASSTHROUGH and (
            limit := nodes.lack(card_limits.lacks_vfs)
        ):
            yield Fault(limit, ("spec", "driver", "driverType"), "Use pf-passthrough")
        chosen, place = nodes.labels.get(amd.PARTITION_LABEL), ("spec", "configManager", "config")
        if chosen and profiles and chosen not in profiles:
            hint = did_you_mean(chosen, profiles)
            yield Fault(f"nodes are labelled for the profile {chosen}, which it lacks", place, hint)
        for entry in items(profiles, chosen or "", "profiles"):
            name = f"{text(entry, 'computePartition')}-{text(entry, 'memoryPartition')}".lower()
            if limit := nodes.lack(card_limits.lacks_partition, name):
                yield Fault(f"profile {chosen} is {name}, and {limit}", place)
