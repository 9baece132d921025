"""What a DeviceConfig asks of the AMD GPU operator."""

import re
from dataclasses import dataclass

from gitops.catalog import amd, openshift
from gitops.kube.fields import Obj, dig, flag, mapping, strings, text, text_map
from gitops.kube.objects import name_of, namespace_of
from gitops.stack.desired import Desired

# AMD's network operator advertises `amd.com/nic` and `amd.com/vnic` beside these.
_GPU_RESOURCE = re.compile(re.escape(amd.RESOURCE_PREFIX) + r"(gpu.*|[a-z]px_nps\d+)")


def is_gpu_resource(resource: str) -> bool:
    return _GPU_RESOURCE.fullmatch(resource) is not None


@dataclass(frozen=True)
class DeviceConfig:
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

    @property
    def is_passthrough(self) -> bool:
        return self.driver_type != amd.CONTAINER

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
            is_gpu_resource(resource) if by_partition else resource == self.resource
        )


def partition_profiles(desired: Desired, config: DeviceConfig) -> Obj:
    """By the value of the node label that picks one. Empty where Git does not hold them."""
    name = text(config.manifest, "spec", "configManager", "config", "name")
    document = desired.document(name, amd.PARTITION_CONFIG_KEY) if config.partitions else {}
    return mapping(document, "gpu-config-profiles")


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
        driver_type=text(driver, "driverType") or amd.CONTAINER,
        manages_driver=flag(driver, "enable", default=has_driver),
        driver_version=text(driver, "version") or amd.FALLBACK_DRIVER_VERSION,
        driver_image=text(driver, "image")
        or f"{openshift.INTERNAL_REGISTRY}/$MOD_NAMESPACE/amdgpu_kmod",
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
    )
