"""The extended resources that the manifests make a node advertise.

Given no labels, each function answers for some node: what any choice of labels could bring.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gitops.catalog import amd, cards, nvidia
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.selectors import Labels, has_labels
from gitops.stack import nvidia as nvidia_meaning
from gitops.stack.amd import DeviceConfig, is_gpu_resource, partition_profiles
from gitops.stack.components import Stack
from gitops.stack.nvidia import ClusterPolicy, is_container_resource

_UNIFORM_LAYOUT = re.compile(r"all-(\d+g\.\d+gb(?:\.me)?)")


@dataclass(frozen=True)
class Offer:
    """What one device plugin advertises."""

    #: As far as the manifests tell.
    names: frozenset[str] = frozenset()
    #: Where the hardware or something outside Git has a say: whether a name can appear in their
    #: place. None where the manifests settle it.
    alternative: Callable[[str], bool] | None = None

    def allows(self, resource: str) -> bool:
        return resource in self.names or bool(self.alternative and self.alternative(resource))

    def due(self, advertised: Iterable[str]) -> list[str]:
        """What a node must advertise. What it does advertise settles what is open."""
        chosen = list(filter(self.allows, advertised)) if self.alternative else []
        return sorted(chosen or self.names)


def _is_amd_container_resource(resource: str) -> bool:
    return is_gpu_resource(resource) and not resource.startswith(f"{amd.GPU_RESOURCE}_")


def _partition_name(entry: Obj) -> str:
    compute, memory = text(entry, "computePartition"), text(entry, "memoryPartition")
    return amd.resource_name(amd.CONTAINER, "mixed", f"{compute}-{memory}" if memory else "")


def amd_offer(
    stack: Stack, config: DeviceConfig, labels: Labels | None = None, pci_ids: Iterable[str] = ()
) -> Offer:
    """`pci_ids` are the node's devices, as `vendor:device`, where something states them."""
    if config.dra or not config.plugin:
        return Offer()
    if config.is_passthrough or config.naming != "mixed":
        return Offer(frozenset({config.resource}))
    labels = labels or {}
    profile = mapping(
        partition_profiles(stack.desired, config), labels.get(amd.PARTITION_LABEL, "")
    )
    names = frozenset(map(_partition_name, items(profile, "profiles")))
    if names and amd.GPU_RESOURCE not in names:
        return Offer(names)
    devices = {labels.get(label, "") for label in amd.DEVICE_ID_LABELS}
    devices |= {pci_id.removeprefix(f"{amd.VENDOR_ID}:") for pci_id in pci_ids}
    # A card that can be split reports its partition even while it is whole, and keeps the last.
    whole = (
        next(iter(card.partitions), "")
        for card in cards.CARDS
        if card.vendor_id == amd.VENDOR_ID and devices.intersection(card.ids)
    )
    name = amd.resource_name(amd.CONTAINER, "mixed", next(whole, ""))
    return Offer(frozenset({name}), _is_amd_container_resource)


def _unshared(stack: Stack, policy: ClusterPolicy, labels: Labels | None) -> Offer:
    whole = frozenset({nvidia.GPU_RESOURCE})
    if policy.mig_strategy != "mixed":
        return Offer(whole)
    layout = policy.mig_layout(labels or {})
    is_labelled = nvidia.MIG_CONFIG_LABEL in (labels or {}) and "migManager" in policy.enabled
    own = items(nvidia_meaning.mig_layouts(stack.desired, policy), layout)
    if own:
        profiles = [name for entry in own for name in mapping(entry, "mig-devices")]
        has_whole = not all(flag(entry, "mig-enabled") for entry in own)
        names = frozenset(map(nvidia.mig_resource, profiles)) | (whole if has_whole else set())
        # An entry for other cards than the node's gives it nothing.
        is_settled = len(own) == 1 and "device-filter" not in own[0]
    elif uniform := _UNIFORM_LAYOUT.fullmatch(layout):
        names, is_settled = frozenset({nvidia.mig_resource(uniform[1])}), True
    else:
        is_settled = layout in ("", nvidia.MIG_DISABLED)
        names = whole if is_settled else frozenset()
    return Offer(names, None if is_settled and is_labelled else is_container_resource)


def _shared(offer: Offer, plugin_config: Obj) -> Offer:
    """Sharing may add a suffix to the names that it lists."""
    methods = (mapping(plugin_config, "sharing", method) for method in ("timeSlicing", "mps"))
    renamed = {
        nvidia.RESOURCE_PREFIX + text(entry, "name").removeprefix(nvidia.RESOURCE_PREFIX)
        for method in methods
        if flag(method, "renameByDefault")
        for entry in items(method, "resources")
    }
    names = frozenset(name + nvidia.SHARED_SUFFIX * (name in renamed) for name in offer.names)
    return Offer(names, offer.alternative)


def _container_offer(stack: Stack, policy: ClusterPolicy, labels: Labels | None) -> Offer:
    if "devicePlugin" not in policy.enabled:
        return Offer()
    offer = _unshared(stack, policy, labels)
    if not policy.plugin_config:
        return offer
    configs = nvidia_meaning.plugin_configs(stack.desired, policy)
    key = policy.plugin_config_key(labels or {})
    if labels is not None and key in configs:
        return _shared(offer, configs[key])
    return Offer(offer.names, lambda name: offer.allows(name.removesuffix(nvidia.SHARED_SUFFIX)))


def _sandbox_offer(stack: Stack, policy: ClusterPolicy) -> Offer:
    """The name follows the pci.ids in the plugin's image, so no manifest states it."""
    if not {"sandboxWorkloads", "sandboxDevicePlugin"} <= policy.enabled:
        return Offer()
    return Offer(alternative=lambda name: is_sandbox_resource(stack, name))


def is_sandbox_resource(stack: Stack, resource: str) -> bool:
    """Whether it is a name of NVIDIA's that stands for no container's GPU and no NIC."""
    is_a_nic = any(resource in nics.resources for nics in stack.nic_policies)
    is_vendors = resource.startswith(nvidia.RESOURCE_PREFIX)
    return is_vendors and not (is_a_nic or is_container_resource(resource))


def nvidia_offer(stack: Stack, policy: ClusterPolicy, labels: Labels | None = None) -> Offer:
    if labels is None:
        containers, vms = _container_offer(stack, policy, None), _sandbox_offer(stack, policy)
        return Offer(containers.names, lambda name: containers.allows(name) or vms.allows(name))
    if policy.workload(labels) == nvidia.CONTAINER:
        return _container_offer(stack, policy, labels)
    return _sandbox_offer(stack, policy)


def _awaits_a_driver(stack: Stack, policy: ClusterPolicy, labels: Labels) -> bool:
    """The plugin waits for a driver, and none of Git's NVIDIADrivers takes the node."""
    is_wanted = "driver" in policy.enabled and policy.workload(labels) == nvidia.CONTAINER
    is_per_group = is_wanted and policy.uses_driver_objects
    return is_per_group and not nvidia_meaning.drivers_for(labels, stack.nvidia_drivers)


def offers_on(stack: Stack, node: str, labels: Labels, pci_ids: Iterable[str] = ()) -> list[Offer]:
    """Of each operator's plugin that the labels bring to a node."""
    configs = [config for config in stack.device_configs if has_labels(config.selector, labels)]
    sriov = (p for p in stack.sriov_policies if p.vfs and has_labels(p.selector, labels))
    return [
        *(amd_offer(stack, config, labels, pci_ids) for config in configs[:1]),
        *(
            nvidia_offer(stack, policy, labels)
            for policy in stack.cluster_policies[:1]
            if nvidia_meaning.runs_operands(labels) and not _awaits_a_driver(stack, policy, labels)
        ),
        *(Offer(frozenset(p.resources)) for p in stack.nic_policies[:1] if p.selects(node, labels)),
        *(Offer(frozenset({policy.resource})) for policy in sriov),
    ]


def offers_anywhere(stack: Stack) -> list[Offer]:
    """Of each plugin in the manifests, KubeVirt's own among them."""
    served = (device.resource for device in stack.host_devices if not device.external)
    return [
        *(amd_offer(stack, config) for config in stack.device_configs),
        *(nvidia_offer(stack, policy) for policy in stack.cluster_policies),
        *(Offer(frozenset(policy.resources)) for policy in stack.nic_policies),
        *(Offer(frozenset({policy.resource})) for policy in stack.sriov_policies if policy.vfs),
        *(Offer(alternative=plugin.advertises) for plugin in stack.own_plugins),
        Offer(frozenset(served)),
    ]
