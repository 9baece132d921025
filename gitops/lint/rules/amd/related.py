"""Whether KubeVirt, NFD and the hosts' settings agree with the DeviceConfigs."""

from gitops.catalog import amd, operators
from gitops.catalog.modes import Mode
from gitops.catalog.nfd import FROM_A_RULE
from gitops.contracts.expectations import GroupExpectation
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules import hosts, kubevirt
from gitops.lint.rules.nfd import NO_LABEL, is_given
from gitops.lint.rules.shared import RESOURCE_MISMATCH
from gitops.stack.amd import DeviceConfig


@checks(RESOURCE_MISMATCH, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def permitted_under_another_name(obj: Obj, manifests: ManifestSet) -> Faults:
    configs = manifests.stack.of(DeviceConfig)
    serving = [config for config in configs if config.is_passthrough and config.plugin]
    may_pass = manifests.lacks(kinds.DEVICE_CONFIG) or any(c.is_passthrough for c in configs)
    for place, device in kubevirt.pci_devices(obj):
        if device.pci_id.startswith(f"{amd.VENDOR_ID}:"):
            binding = [config for config in serving if device.pci_id in config.vfio_ids] or serving
            yield from kubevirt.misnamed(place, device, [config.resource for config in binding])
        is_amds = device.external and device.resource.startswith(amd.RESOURCE_PREFIX)
        if is_amds and configs and not may_pass:
            message = f"no DeviceConfig here passes a GPU through, as {device.resource} needs"
            yield Fault(message, (*place, "resourceName"), "Set driver.driverType")


@checks(kubevirt.TWO_PROVIDERS, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def advertised_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    configs = [config for config in manifests.stack.of(DeviceConfig) if config.plugin]
    for place, device in kubevirt.pci_devices(obj):
        providers = [config.manifest for config in configs if config.resource == device.resource]
        yield from kubevirt.also_advertised(place, device, providers)


@checks(hosts.HOST_CONFLICT, kinds.MACHINE_CONFIG, shows_as=symptoms.NO_MODULE)
def kept_from_the_driver(obj: Obj, manifests: ManifestSet) -> Faults:
    def needs(group: GroupExpectation) -> tuple[list[str], str]:
        placements = manifests.stack.reaching("", (group.selector or {}) | group.labels)
        configs = [each for each in placements if isinstance(each, DeviceConfig)]
        has_loader = any(amd.GPU_MODULE in each.loads(manifests.stack) for each in placements)
        is_for_pods = any(not config.is_passthrough for config in configs)
        is_inbox = is_for_pods and not has_loader and hosts.group_cards(group, amd.VENDOR_ID)
        is_driven = any(config.driver_type != Mode.PF_PASSTHROUGH for config in configs)
        return [amd.GPU_MODULE] if is_inbox else [], amd.VENDOR_ID if is_driven else ""

    return hosts.conflicts(obj, manifests, needs)


@checks(NO_LABEL, kinds.DEVICE_CONFIG, shows_as=symptoms.NO_LABEL)
def nothing_gives_the_label(config: Obj, manifests: ManifestSet) -> Faults:
    # With no NFD here, its rules are kept elsewhere too.
    if (
        manifests.desired.of(kinds.NODE_FEATURE_DISCOVERY)
        or manifests.stack.deployments[operators.NFD]
    ):
        for label in mapping(config, "spec", "selector"):
            if FROM_A_RULE.match(label) and not is_given(manifests, label):
                yield Fault(f"no NFD rule gives {label}", ("spec", "selector", label), about=label)
