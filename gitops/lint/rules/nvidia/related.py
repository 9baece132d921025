"""Whether KubeVirt, the expectations and the hosts' settings agree with the ClusterPolicy."""

from gitops.catalog import cards, nvidia
from gitops.contracts.expectations import GroupExpectation
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.lint.manifest_set import Faults, ManifestSet, checks
from gitops.lint.rules import hosts, kubevirt
from gitops.lint.rules.expectations import unadvertised
from gitops.lint.rules.shared import NO_PLUGIN, RESOURCE_MISMATCH
from gitops.stack.kubevirt import PermittedDevice
from gitops.stack.nvidia import ClusterPolicy, operand_off_defect


def _runs_sandbox_plugin(manifests: ManifestSet) -> bool:
    return any(policy.advertises_to_kubevirt for policy in manifests.stack.of(ClusterPolicy))


def _sandbox_names(device: PermittedDevice) -> list[str]:
    """A name follows the plugin's pci.ids, so it is wrong only in case or as another card's."""
    vendor, _, device_id = device.pci_id.partition(":")
    known = [c.sandbox_name for c in cards.with_device(vendor, device_id) if c.sandbox_name]
    given = device.resource.removeprefix(nvidia.RESOURCE_PREFIX)
    is_anothers = known and any(card.sandbox_name == given for card in cards.CARDS)
    if vendor != nvidia.VENDOR_ID or ((given.isupper() or given == device_id) and not is_anothers):
        return []
    return [nvidia.RESOURCE_PREFIX + name for name in known or [given.upper()]]


@checks(RESOURCE_MISMATCH, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def permitted_under_another_name(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in kubevirt.pci_devices(obj) if _runs_sandbox_plugin(manifests) else ():
        yield from kubevirt.misnamed(place, device, _sandbox_names(device))


@checks(kubevirt.TWO_PROVIDERS, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def advertised_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    for place, device in kubevirt.pci_devices(obj):
        known = cards.with_device(*device.pci_id.partition(":")[::2])
        is_its_name = device.resource in [nvidia.RESOURCE_PREFIX + c.sandbox_name for c in known]
        # Where the host binds the card, the operator may well leave that node alone.
        is_left_to_it = device.pci_id not in kubevirt.bound_at_boot(manifests)
        by_sandbox = is_its_name and is_left_to_it and _runs_sandbox_plugin(manifests)
        policies = manifests.stack.of(ClusterPolicy)
        providers = [
            p.manifest for p in policies if by_sandbox or p.owns_resource_name(device.resource)
        ]
        yield from kubevirt.also_advertised(place, device, providers)


@checks(hosts.HOST_CONFLICT, kinds.MACHINE_CONFIG, shows_as=symptoms.GPU_DRIVER_FAILS)
def kept_from_the_driver(obj: Obj, manifests: ManifestSet) -> Faults:
    def needs(group: GroupExpectation) -> tuple[list[str], str]:
        for_vms = {device.resource for device in manifests.stack.host_devices}
        is_driven = any(map(nvidia.is_for_pods, group.resources.keys() - for_vms))
        is_driven |= group.labels.get(nvidia.WORKLOAD_LABEL) == nvidia.VM_VGPU
        return [], nvidia.VENDOR_ID if is_driven else ""

    return hosts.conflicts(obj, manifests, needs)


@checks(NO_PLUGIN, kinds.CONFIG_MAP, shows_as=symptoms.WRONG_COUNT)
def plugin_turned_off(obj: Obj, manifests: ManifestSet) -> Faults:
    policies = manifests.stack.of(ClusterPolicy)
    if policies and not any("devicePlugin" in policy.enabled for policy in policies):
        fix = "Set devicePlugin.enabled: true in the ClusterPolicy"
        for resource, fault in unadvertised(obj, manifests):
            if nvidia.is_container_resource(resource):
                yield fault._replace(fix=fix, defect=operand_off_defect("devicePlugin"))
