"""AMD's modes and partitions, held to the cards that the manifests show."""

from gitops.catalog import amd, card_limits
from gitops.catalog.modes import Mode
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import CARD_MISMATCH, UNSUPPORTED
from gitops.stack.amd import partition_profiles, read_device_config


@checks(UNSUPPORTED, kinds.DEVICE_CONFIG)
def too_old_for_an_amd_card(obj: Obj, manifests: ManifestSet) -> Faults:
    for nodes in manifests.nodes_under(read_device_config(obj).selector, amd.VENDOR_ID):
        if limit := nodes.lack(card_limits.platform_too_old, manifests.openshift):
            yield Fault(limit, ("spec", "selector"), defect=limit)


@checks(CARD_MISMATCH, kinds.DEVICE_CONFIG)
def mode_and_partition(obj: Obj, manifests: ManifestSet) -> Faults:
    config = read_device_config(obj)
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
