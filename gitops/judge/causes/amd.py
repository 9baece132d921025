"""Causes that only AMD's GPU operator has."""

from gitops.catalog import amd, card_limits
from gitops.catalog.vendors import AMD
from gitops.contracts.reasons import devices, drivers, symptoms
from gitops.contracts.reasons.symptoms import (
    LAYOUT_FAILS,
    NO_IMAGE,
    NO_LABEL,
    NO_MODULE,
    NOT_BOUND,
    POD_FAILS,
    WRONG_COUNT,
)
from gitops.judge import timestamps
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, restart, setting
from gitops.judge.causes.devices import gpu_count
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.kube import kinds
from gitops.kube.fields import items, text
from gitops.kube.objects import key_of
from gitops.kube.quoting import some
from gitops.stack.amd import DeviceConfig, partition_profiles, unpublished_version_defect

rule = Table()
_PARTITIONS = "ROCm/gpu-operator:docs/dcm/applying-partition-profiles.rst"
_RENAMES = (devices.UNDECLARED_RESOURCE, devices.STALE_RESOURCE)


@rule(
    "GuestSeesOnlyVfs",
    NO_LABEL,
    "The node is a VM with virtual functions, which have a label of their own.",
    "ROCm/gpu-operator#183",
)
def guest_sees_vfs(case: Case) -> Diagnosis | None:
    config, has_label = case.of(DeviceConfig), amd.VF_LABEL in case.node.labels
    if not config or amd.GPU_LABEL not in (case.subject.labels or ()):
        return None
    seen = case.seen.of_vendor(amd.VENDOR_ID)
    functions = {f"{amd.VENDOR_ID}:{card.vf_id}" for card in case.cards(amd.VENDOR_ID)}
    is_unmatched = seen and functions.issuperset(seen) and not case.is_on_other_nodes(amd.GPU_LABEL)
    if not (has_label or is_unmatched):
        return None
    has = ", ".join([*seen[:3], *([f"{amd.VF_LABEL}=true"] if has_label else [])])
    return Diagnosis(
        f"the node sees only virtual functions, and has {has}",
        f"Select {amd.VF_LABEL} by {setting(config.manifest, 'spec.selector', 'gpu.guest')}",
    )


@rule(
    "AmdDriverNotInstalled",
    NO_MODULE | POD_FAILS.at("Plugin"),
    "The DeviceConfig leaves the driver to the host, which has not loaded amdgpu.",
    sources.AMD_TROUBLESHOOTING,
    late=True,
)
def not_installed(case: Case) -> Diagnosis | None:
    config, modules = case.of(DeviceConfig), case.seen.modules
    if not (config and modules) or config.manages_driver or config.is_passthrough:
        return None
    if amd.GPU_MODULE in modules:
        return None
    where = setting(config.manifest, "spec.driver.enable", "gpu.driver.source")
    return Diagnosis(
        f"{key_of(config.manifest)} has driver.enable false, and the host has not loaded "
        f"{amd.GPU_MODULE}",
        f"Have the operator install the driver, by {where}; or see why the kernel's own failed: "
        + case.fill("oc debug node/{node} -- chroot /host dmesg"),
    )


@rule(
    "InboxDriverFirst",
    NO_MODULE | POD_FAILS.at("Module"),
    "The kernel's own amdgpu holds the cards, so the operator's driver cannot take them.",
    sources.AMD_LIMITATIONS,
    late=True,
)
def inbox_first(case: Case) -> Diagnosis | None:
    config, modules = case.of(DeviceConfig), case.seen.modules
    if not (config and config.kernel_module) or amd.OUT_OF_TREE_MODULE in modules:
        return None
    if amd.GPU_MODULE not in modules:
        return None
    evidence = (
        f"NFD sees the kernel's own {amd.GPU_MODULE} loaded, with no {amd.OUT_OF_TREE_MODULE}"
    )
    if amd.GPU_MODULE in case.booted.blacklisted_modules:
        step = f"Add the kernel argument modprobe.blacklist={amd.GPU_MODULE}. That reboots the pool"
        return Diagnosis(f"{evidence}, in spite of its blacklist", step)
    return Diagnosis(evidence, case.blacklisting([amd.GPU_MODULE]))


@rule(
    "DriverVersionUnpublished",
    NO_IMAGE,
    "AMD's package repository has the driver under another spelling of its version.",
    sources.AMD_LIMITATIONS,
)
def version_unpublished(case: Case) -> Diagnosis | None:
    config = case.of(DeviceConfig)
    if not (config and (defect := unpublished_version_defect(config))):
        return None
    where = setting(config.manifest, "spec.driver.version", "gpu.driver.version")
    return Diagnosis(defect, f"Set {where} to {config.driver_version.removesuffix('.0')}")


@rule(
    "DriverVersionNotStated",
    symptoms.of(drivers.BUILD_FAILED),
    "The build that fails is of the old driver that the operator takes when Git names none.",
    "ROCm/gpu-operator#406",
)
def version_not_stated(case: Case) -> Diagnosis | None:
    config = case.of(DeviceConfig)
    if not config or config.is_passthrough or text(config.manifest, "spec", "driver", "version"):
        return None
    where = setting(config.manifest, "spec.driver.version", "gpu.driver.version")
    return Diagnosis(
        f"{key_of(config.manifest)} has no driver.version, so the operator builds its old default, "
        f"{config.driver_version}",
        f"Set {where} to one that supports this OpenShift",
    )


@rule(
    "GimMadeNoVfs",
    NOT_BOUND | POD_FAILS.at("Vfio") | WRONG_COUNT,
    "GIM is loaded, and the cards have no virtual functions.",
    sources.AMD_VMS,
    late=True,
)
def no_vfs(case: Case) -> Diagnosis | None:
    config, cards = case.of(DeviceConfig), case.cards(amd.VENDOR_ID)
    if not (
        config and config.is_passthrough and config.kernel_module in case.seen.modules and cards
    ):
        return None
    functions = sorted({f"{amd.VENDOR_ID}:{card.vf_id}" for card in cards if card.vf_id})
    if not functions or case.seen.count(functions):
        return None
    return Diagnosis(
        f"{config.kernel_module} is loaded, and the {cards[0].name} shows no virtual function "
        f"{functions[0]}",
        case.fill(
            "Enable SR-IOV and ARI in the server's BIOS. GIM says what it lacks in: oc debug "
            "node/{node} -- chroot /host dmesg"
        ),
    )


@rule(
    "VfioIdsOfOtherCard",
    NOT_BOUND | POD_FAILS.at("Vfio") | WRONG_COUNT,
    "The DeviceConfig binds PCI ids that the node does not have.",
    sources.AMD_VMS,
    late=True,
)
def ids_of_other_card(case: Case) -> Diagnosis | None:
    config, seen = case.of(DeviceConfig), case.seen.of_vendor(amd.VENDOR_ID)
    if not (config and config.is_passthrough and config.vfio_ids and seen):
        return None
    possible = {f"{amd.VENDOR_ID}:{card.vf_id}" for card in case.cards(amd.VENDOR_ID)}
    if not possible.union(seen).isdisjoint(config.vfio_ids):
        return None
    where = setting(config.manifest, "spec.driver.vfioConfig.deviceIDs", "gpu.model")
    evidence = f"it binds {some(config.vfio_ids, 4)}, and the node has {some(seen, 4)}"
    return Diagnosis(evidence, f"Correct {where}")


@rule(
    "PartitionProfileUnknown",
    LAYOUT_FAILS | symptoms.of(devices.PARTITION_NEEDS_TAINT),
    "The node's label names a partition profile that the manager's ConfigMap does not have.",
    _PARTITIONS,
)
def profile_unknown(case: Case) -> Diagnosis | None:
    config, chosen = case.of(DeviceConfig), case.node.meant_labels.get(amd.PARTITION_LABEL)
    profiles = partition_profiles(case.context.desired, config) if config else {}
    if not (config and chosen and profiles) or chosen in profiles:
        return None
    has = some(sorted(profiles), 6)
    return Diagnosis(
        f"the node asks for {chosen}, and ConfigMap {config.config_map_of('configManager')} has "
        f"{has}",
        f"Add that profile, or set the node's label {amd.PARTITION_LABEL} to one of {has}",
    )


@rule(
    "PartitionOfOtherCard",
    LAYOUT_FAILS,
    "The profile asks for a partition that the node's card does not have.",
    _PARTITIONS,
)
def partition_of_other_card(case: Case) -> Diagnosis | None:
    config, chosen = case.of(DeviceConfig), text(case.node.meant_labels, amd.PARTITION_LABEL)
    if not (config and (cards := [c for c in case.cards(amd.VENDOR_ID) if c.partitions])):
        return None
    for entry in items(partition_profiles(case.context.desired, config), chosen, "profiles"):
        compute, memory = text(entry, "computePartition"), text(entry, "memoryPartition")
        name = f"{compute}-{memory}".lower()
        if compute and memory and (limit := card_limits.lacks_partition(cards[0], name)):
            holder = f"the profile in ConfigMap {config.config_map_of('configManager')}"
            where = "gpu.partition in the spec" if case.context.has_spec else holder
            return Diagnosis(f"profile {chosen} is {name}, and {limit}", f"Correct {where}")
    return None


@rule(
    "PluginOutlivedPartition",
    WRONG_COUNT,
    "The plugin tolerates the partition taint, so it was not restarted and has the old layout.",
    "ROCm/gpu-operator#382",
)
def outlived_partition(case: Case) -> Diagnosis | None:
    config = case.of(DeviceConfig)
    if not (config and case.pod and config.plugin_outlasts_partitioning):
        return None
    is_applied = case.node.labels.get(amd.PARTITION_STATE_LABEL) == "success"
    resource = case.subject.resource
    if not is_applied or case.node.allocatable.get(resource, 0) == case.subject.count:
        return None
    if case.node.capacity.get(resource, 0) > case.node.allocatable.get(resource, 0) > 0:
        return None
    where = setting(config.manifest, "spec.devicePlugin.devicePluginTolerations")
    return Diagnosis(
        f"the plugin tolerates the taint {amd.PARTITION_TAINT['key']}, so partitioning did not "
        f"restart it",
        f"Remove that toleration from {where}, and restart the plugin: {restart(case.pod)}",
        _RENAMES,
    )


@rule(
    "PluginCountsOldPartition",
    symptoms.of(devices.COUNT_MISMATCH),
    "The profile reports success, and the plugin, which counts once, has another partition's "
    "count.",
    "ROCm/gpu-operator#420",
)
def counts_old_partition(case: Case) -> Diagnosis | None:
    cards, wanted = case.cards(amd.VENDOR_ID), case.subject.count
    is_applied = case.node.labels.get(amd.PARTITION_STATE_LABEL) == "success"
    if not (is_applied and cards and case.pod and (present := gpu_count(case, AMD))):
        return None
    counts = {present * each: name for name, each in reversed(list(cards[0].partitions.items()))}
    offered = case.node.capacity.get(case.subject.resource, 0)
    if offered == wanted or not {offered, wanted} <= counts.keys():
        return None
    return Diagnosis(
        f"the plugin still counts the node's {present} {cards[0].name} as {counts[offered][:3]}",
        f"Restart the plugin. If the count stays, partition again under the taint: "
        f"{restart(case.pod)}",
    )


@rule(
    "NamingStrategyMismatch",
    WRONG_COUNT,
    "The plugin's naming strategy gives the GPUs another name than is expected.",
    "ROCm/gpu-operator:docs/device_plugin/device-plugin.md",
)
def naming_mismatch(case: Case) -> Diagnosis | None:
    config, resource = case.of(DeviceConfig), case.subject.resource
    others = [name for name in case.node.advertised_gpus if amd.is_gpu_resource(name)]
    if not (config and amd.is_gpu_resource(resource) and others) or resource in others:
        return None
    is_single = amd.resource_name(config.driver_type, config.naming, "any") == amd.GPU_RESOURCE
    if is_single == (resource == amd.GPU_RESOURCE):
        return None
    has, needs = ("single", "mixed") if is_single else ("mixed", "single")
    field = f"spec.devicePlugin.devicePluginArguments.{amd.NAMING_ARGUMENT}"
    return Diagnosis(
        f"{resource} needs the {amd.NAMING_ARGUMENT} {needs}, and under {has} the node has "
        f"{some(others, 3)}",
        f"Set {setting(config.manifest, field, 'gpu.devicePlugin.naming')} to {needs}",
        _RENAMES,
    )


@rule(
    "PluginOlderThanDriver",
    symptoms.of(devices.NOT_ADVERTISED),
    "The plugin looks for GPUs once, and started before the driver was loaded.",
    "ROCm/k8s-device-plugin#170",
    late=True,
)
def older_than_driver(case: Case) -> Diagnosis | None:
    config = case.of(DeviceConfig)
    record = case.snapshot.peek(kinds.NODE_MODULES_CONFIG, case.node.name)
    # KMM has one timestamp for all of a node's modules.
    if not (config and config.kernel_module and len(items(record, "status", "modules")) == 1):
        return None
    started, loaded = timestamps.transition(case.pod, "Ready"), timestamps.reported(record)
    if not (started and loaded and started < loaded):
        return None
    return Diagnosis(
        f"the plugin started before {config.kernel_module} was loaded", restart(case.pod)
    )
