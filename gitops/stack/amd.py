"""What a DeviceConfig asks of the AMD GPU operator."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gitops.catalog import amd, cards, health, openshift, operators
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, items, mapping, strings, text, text_map
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.selectors import Labels, has_labels, untolerated
from gitops.stack.components import Component, Placement, RolloutSigns, Scope, Stack
from gitops.stack.defaults.amd import DEVICE_CONFIG
from gitops.stack.desired import Desired
from gitops.stack.field_effects import fields_under
from gitops.stack.listings import Listing, module_listings, operand_listings
from gitops.stack.pod_settings import parse_image
from gitops.stack.resources import Offer


@dataclass(frozen=True)
class DeviceConfig(Placement):
    scope = Scope.ONE_A_NODE

    manifest: Obj
    name: str
    namespace: str
    #: An empty one takes every node.
    selector: dict[str, str]
    driver_type: str
    #: Whether the operator loads the driver and binds vfio-pci. If not, the host does.
    manages_driver: bool
    driver_version: str
    driver_image: str
    parameters: list[str]
    upgrades_itself: bool
    reboots_to_upgrade: bool
    #: As `vendor:device`, in lower case.
    vfio_ids: list[str]
    plugin: bool
    #: With no `spec.devicePlugin`, operators before 1.5 run a plugin, and later ones do not.
    states_plugin: bool
    plugin_image: str
    naming: str
    labeller: bool
    metrics: bool
    partitions: bool
    dra: bool
    dra_image: str

    @property
    def is_passthrough(self) -> bool:
        return self.driver_type != Mode.CONTAINER

    @property
    def kernel_module(self) -> str:
        """What the operator's own Module loads. Empty where there is no such Module."""
        return amd.DRIVER_MODULES.get(self.driver_type, "") if self.manages_driver else ""

    @property
    def resource(self) -> str:
        """What its plugin advertises, unless the name follows a partition."""
        return amd.resource_name(self.driver_type, self.naming)

    def advertises(self, resource: str) -> bool:
        by_partition = not self.is_passthrough and self.naming == "mixed"
        return self.plugin and (
            amd.is_gpu_resource(resource) if by_partition else resource == self.resource
        )

    def config_map_of(self, operand: str) -> str:
        """The ConfigMap that an operand names, by the operand's key in the spec. Else empty."""
        return text(self.manifest, "spec", operand, "config", "name")

    def profiles(self, stack: Stack) -> Iterator[tuple[dict[str, str], object]]:
        for name, profile in partition_profiles(stack.desired, self).items():
            yield self.selector | {amd.PARTITION_LABEL: name}, profile

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        if self.dra:
            return Offer(frozenset({amd.DRA_DRIVER}))
        if not self.plugin:
            return Offer()
        if self.is_passthrough or self.naming != "mixed":
            return Offer(frozenset({self.resource}))
        return _offer_by_partition(stack, self, labels or {}, pci_ids)

    def may_advertise(self, stack: Stack, resource: str, labels: Labels) -> bool:
        return self.advertises(resource) and has_labels(self.selector, labels)

    def owns_resource_name(self, resource: str) -> bool:
        return amd.is_gpu_resource(resource) or resource == amd.DRA_DRIVER

    def may_use_dra(self, stack: Stack) -> bool:
        return self.dra

    def bound_ids(self) -> list[str] | None:
        return self.vfio_ids if self.is_passthrough else None

    def loads(self, stack: Stack) -> Sequence[str]:
        return [self.kernel_module] if self.kernel_module else []

    def kmm_images(self) -> Sequence[str]:
        return [self.driver_image] if self.kernel_module else []

    def config_maps(self) -> Iterable[str]:
        return map(self.config_map_of, ("configManager", "metricsExporter"))

    def toleration_fields(self) -> Sequence[str]:
        fields = {
            "spec.driver.tolerations": self.kernel_module,
            "spec.devicePlugin.devicePluginTolerations": self.plugin,
            "spec.devicePlugin.nodeLabellerTolerations": self.labeller,
            "spec.draDriver.tolerations": self.dra,
            "spec.configManager.configManagerTolerations": self.partitions,
        }
        return [field for field, is_used in fields.items() if is_used]

    @property
    def plugin_outlasts_partitioning(self) -> bool:
        """Whether the taint under which a partition changes leaves the plugin running."""
        place = (
            ("draDriver", "tolerations")
            if self.dra
            else ("devicePlugin", "devicePluginTolerations")
        )
        tolerations = items(self.manifest, "spec", *place)
        return not untolerated([amd.PARTITION_TAINT], tolerations)


def partition_profiles(desired: Desired, config: DeviceConfig) -> Obj:
    """The profiles in Git, by the value of the node label that picks one."""
    name = config.config_map_of("configManager")
    document = desired.document(name, amd.PARTITION_CONFIG_KEY) if config.partitions else {}
    return mapping(document, amd.PARTITION_PROFILES)


def driver_image(manifest: Obj, default_registry: str) -> str:
    stated = text(manifest, "spec", "driver", "image")
    return stated or f"{default_registry}/$MOD_NAMESPACE/amdgpu_kmod"


def read_device_config(manifest: Obj) -> DeviceConfig:
    spec = mapping(manifest, "spec")
    driver, plugin = mapping(spec, "driver"), mapping(spec, "devicePlugin")
    # The CRD's defaults apply only below a parent that is there.
    has_driver, has_plugin = (dig(spec, part) is not None for part in ("driver", "devicePlugin"))
    has_policy = dig(driver, "upgradePolicy") is not None
    devices = strings(driver, "vfioConfig", "deviceIDs")
    return DeviceConfig(
        manifest=manifest,
        name=name_of(manifest),
        namespace=namespace_of(manifest),
        selector=text_map(spec, "selector"),
        driver_type=text(driver, "driverType") or Mode.CONTAINER,
        manages_driver=flag(driver, "enable", default=has_driver),
        driver_version=text(driver, "version") or amd.FALLBACK_DRIVER_VERSION,
        driver_image=driver_image(manifest, openshift.INTERNAL_REGISTRY),
        parameters=strings(driver, "kernelModuleConfig", "parameters"),
        # The operator leaves upgrades alone only with no policy, or one that is switched off.
        upgrades_itself=flag(driver, "upgradePolicy", "enable", default=has_policy),
        reboots_to_upgrade=flag(driver, "upgradePolicy", "rebootRequired", default=True),
        vfio_ids=[f"{amd.VENDOR_ID}:{device.lower()}" for device in devices],
        plugin=flag(plugin, "enableDevicePlugin", default=has_plugin),
        states_plugin=has_plugin,
        plugin_image=text(plugin, "devicePluginImage"),
        naming=text(plugin, "devicePluginArguments", amd.NAMING_ARGUMENT),
        labeller=flag(plugin, "enableNodeLabeller", default=has_plugin),
        metrics=flag(spec, "metricsExporter", "enable"),
        partitions=flag(spec, "configManager", "enable"),
        dra=flag(spec, "draDriver", "enable"),
        dra_image=text(spec, "draDriver", "image"),
    )


def _is_container_resource(resource: str) -> bool:
    return amd.is_gpu_resource(resource) and not resource.startswith(f"{amd.GPU_RESOURCE}_")


def _partition_name(entry: Obj) -> str:
    compute, memory = text(entry, "computePartition"), text(entry, "memoryPartition")
    return amd.resource_name(Mode.CONTAINER, "mixed", f"{compute}-{memory}" if memory else "")


def _offer_by_partition(
    stack: Stack, config: DeviceConfig, labels: Labels, pci_ids: Iterable[str]
) -> Offer:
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
    name = amd.resource_name(Mode.CONTAINER, "mixed", next(whole, ""))
    return Offer(frozenset({name}), _is_container_resource)


def default_plugin_defect(mode: str, plugin_image: str | None) -> str:
    """Why a plugin that is on cannot serve the mode. Empty if it can."""
    is_unfit = mode != Mode.CONTAINER and not plugin_image
    return f"AMD's default plugin image cannot advertise devices in {mode}" if is_unfit else ""


def unpublished_version_defect(config: DeviceConfig) -> str:
    """Why no package has the driver's version. Empty if one may."""
    version = config.driver_version
    if config.kernel_module != amd.GPU_MODULE or not re.fullmatch(r"6\.\d\.0", version):
        return ""
    return f"AMD publishes driver {version} as {version.removesuffix('.0')}"


def blind_dra_driver_defect(driver_version: str, dra_image: str) -> str:
    """Why the DRA driver would find no GPU. Empty unless both versions say so."""
    tag = re.fullmatch(r"v?(0\.\d+\.\d+|1\.0\.0)", parse_image(dra_image).version)
    release = re.match(r"(\d{2})\.(\d{1,3})", driver_version)
    if tag and release and (int(release[1]), int(release[2])) >= (31, 40):
        return (
            f"DRA driver {tag[0]} finds no GPU under amdgpu {driver_version}: use v1.0.1 or later"
        )
    return ""


def reboot_pod_defect(taint_key: str, effect: str) -> str:
    """Why a taint of the nodes stops an upgrade's reboot. Empty if it does not."""
    is_lasting = taint_key and not taint_key.startswith((health.TAINT_PREFIX, "amd-"))
    if not is_lasting or effect == "PreferNoSchedule":
        return ""
    return f"the reboot pod cannot tolerate {taint_key}, so an upgrade reboots no node that has it"


def _listings(component: Component, stack: Stack) -> Iterator[Listing]:
    for config in stack.of(DeviceConfig):
        yield from operand_listings(config.namespace)
        yield from module_listings(config.namespace)
    if operators.AMD_GPU in stack.operators and (home := stack.namespace_of(operators.AMD_GPU)):
        # A DeviceConfig that has left Git can be held up by a pod of its own.
        yield Listing(kinds.POD, home)


def _vfio_labels(stack: Stack) -> list[str]:
    configs = (c for c in stack.of(DeviceConfig) if c.is_passthrough and c.manages_driver)
    home = stack.namespace_of(operators.AMD_GPU) or operators.AMD_GPU.namespace
    return [amd.vfio_ready_label(c.namespace or home, c.name) for c in configs]


_OPERANDS = "devicePlugin metricsExporter configManager draDriver"
_EFFECTS = (
    fields_under("", pods="selector")
    | fields_under(
        "driver",
        read="enable driverType version upgradePolicy vfioConfig tolerations",
        driver="image imageRegistryTLS kernelModuleConfig",
        new_images="imageSign imageBuild useSourceImage amdgpuInstallerRepoURL",
        none="imageRegistrySecret",
    )
    | fields_under(
        "devicePlugin",
        pods="enableDevicePlugin devicePluginImage devicePluginImagePullPolicy"
        " devicePluginArguments devicePluginTolerations enableNodeLabeller nodeLabellerImage"
        " nodeLabellerImagePullPolicy nodeLabellerArguments nodeLabellerTolerations"
        " kubeletSocketPath hostNetwork",
    )
    | fields_under(_OPERANDS, pods="imageRegistrySecret", read="upgradePolicy")
    | fields_under("metricsExporter configManager", pods="config")
    | fields_under(
        "metricsExporter configManager draDriver", pods="enable image imagePullPolicy selector"
    )
    | fields_under(
        "metricsExporter",
        pods="port tolerations rbacConfig resource podAnnotations podResourceAPISocketPath"
        " hostNetwork",
        none="prometheus serviceType nodePort serviceAnnotations",
    )
    | fields_under("configManager", pods="configManagerTolerations")
    | fields_under("draDriver", pods="tolerations cmdLineArguments")
    | fields_under(
        "commonConfig", pods="initContainerImage imageRegistrySecrets", none="utilsContainer"
    )
)

COMPONENT = Component(
    operator=operators.AMD_GPU,
    deployment="amd-gpu-operator-controller-manager",
    kinds=(kinds.DEVICE_CONFIG,),
    readers={kinds.DEVICE_CONFIG: read_device_config},
    listings=_listings,
    dated_labels=_vfio_labels,
    rollout=RolloutSigns(taint=amd.UPGRADE_TAINT_KEY),
    effects={kinds.DEVICE_CONFIG: _EFFECTS},
    field_defaults={kinds.DEVICE_CONFIG: DEVICE_CONFIG},
    driver_kind=kinds.DEVICE_CONFIG,
    loads_through_kmm=True,
    ready_label_owner=amd.owner_of_label,
    finalized_kinds=(kinds.DEVICE_CONFIG,),
    operator_namespace_kinds=(kinds.DEVICE_CONFIG,),
    config_map_keys={
        "configManager": amd.PARTITION_CONFIG_KEY,
        "metricsExporter": "config.json",
        "testRunner": "config.json",
    },
    health_check="amd",
)
