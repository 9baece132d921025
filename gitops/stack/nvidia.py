"""What a ClusterPolicy and its NVIDIADrivers ask of the NVIDIA GPU operator."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gitops.catalog import nvidia, releases
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, mapping, strings, text, text_map
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.desired import Desired
from gitops.stack.pod_settings import ImageSpec, PodSettings, read_image, stated_env

MODULE_TYPE_VARIABLE = "KERNEL_MODULE_TYPE"
_ON_BY_DEFAULT = ("driver", "toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager")
_OFF_BY_DEFAULT = ("nodeStatusExporter", "sandboxWorkloads", "sandboxDevicePlugin", "vfioManager")
_CONFIGURED = ("devicePlugin", "migManager", "dcgmExporter")
# Some releases write these over what the policy says.
_OPERATORS_ENV = re.compile(
    r"CDI_|CONTAINERD_|CRIO_|DEVICE_LIST_STRATEGY|DOCKER_|MIG_STRATEGY|NVIDIA_|RUNTIME|CONFIG_FILE"
)
_WORKLOADS = (nvidia.CONTAINER, nvidia.VM_PASSTHROUGH, nvidia.VM_VGPU)


@dataclass(frozen=True)
class GpuDriver:
    """The driver of a ClusterPolicy, or of one NVIDIADriver."""

    manifest: Obj
    #: Where in the manifest the driver's settings stand.
    path: tuple[str, ...]
    selector: dict[str, str]
    is_fallback: bool
    image: ImageSpec
    #: The containers that must run beside the driver's own.
    sidecars: tuple[str, ...]
    #: The images of those whose image Git chooses.
    sidecar_images: dict[str, ImageSpec]
    #: Of the driver's own container.
    env: dict[str, str]
    #: The ConfigMap that holds the modules' parameters, or empty.
    parameters: str
    needs_doca: bool
    #: None where it has no upgrade policy of its own.
    upgrades_itself: bool | None


@dataclass(frozen=True)
class ClusterPolicy:
    manifest: Obj
    #: The components that are on, by their key in the spec.
    enabled: frozenset[str]
    driver: GpuDriver
    uses_driver_objects: bool
    upgrades_itself: bool
    default_workload: str
    mig_strategy: str
    is_for_kata: bool
    #: The ConfigMap that holds time slicing, or empty.
    plugin_config: str

    def workload(self, labels: Labels) -> str:
        """The label counts only with sandboxing on, and a typo in it means the default."""
        if "sandboxWorkloads" not in self.enabled:
            return nvidia.CONTAINER
        chosen = labels.get(nvidia.WORKLOAD_LABEL, "")
        return chosen if chosen in _WORKLOADS else self.default_workload

    def pod_settings(self, component: str) -> PodSettings:
        """What it asks of the pods of one component, by that one's key in the spec."""
        settings = mapping(self.manifest, "spec", component)
        env = {k: v for k, v in stated_env(settings).items() if not _OPERATORS_ENV.match(k)}
        paths = [f"spec.{component}"]
        if component == "devicePlugin" and self.mig_strategy in ("single", "mixed"):
            env["MIG_STRATEGY"] = self.mig_strategy
            paths.append("spec.mig")
        mounted = text(settings, "config", "name") if component in _CONFIGURED else ""
        return PodSettings(
            tuple(paths),
            read_image(settings),
            env,
            (mounted,) if mounted else (),
            mapping(settings, "resources"),
            tuple(strings(settings, "imagePullSecrets")),
        )

    def plugin_config_key(self, labels: Labels) -> str:
        default = text(self.manifest, "spec", "devicePlugin", "config", "default")
        return labels.get(nvidia.PLUGIN_CONFIG_LABEL) or default

    def mig_layout(self, labels: Labels) -> str:
        """What the MIG manager is told to make. Empty where it leaves the GPUs alone."""
        if "migManager" not in self.enabled or self.workload(labels) != nvidia.CONTAINER:
            return ""
        config = mapping(self.manifest, "spec", "migManager", "config")
        return labels.get(nvidia.MIG_CONFIG_LABEL) or str(
            config.get("default", nvidia.MIG_DISABLED)
        )


def upgrades_itself(policy: ClusterPolicy, driver: GpuDriver, release: releases.Version) -> bool:
    """Whether that release of the operator replaces the driver's outdated pods."""
    if policy.uses_driver_objects and release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY:
        return driver.upgrades_itself is not False
    return policy.upgrades_itself and "sandboxWorkloads" not in policy.enabled


def plugin_configs(desired: Desired, policy: ClusterPolicy) -> Obj:
    """By the value of the node label that picks one. Empty where Git does not hold them."""
    keys = mapping(desired.get(kinds.CONFIG_MAP, policy.plugin_config), "data")
    return {key: desired.document(policy.plugin_config, key) for key in keys}


def mig_layouts(desired: Desired, policy: ClusterPolicy) -> Obj:
    """By the value of the node label that picks one. Empty where the operator's own apply."""
    name = text(policy.manifest, "spec", "migManager", "config", "name")
    return mapping(desired.document(name, "config.yaml"), "mig-configs")


def is_gpu_node(labels: Labels) -> bool:
    return any(labels.get(key) == "true" for key in (*nvidia.NFD_LABELS, nvidia.PRESENT_LABEL))


def runs_operands(labels: Labels) -> bool:
    return is_gpu_node(labels) and labels.get(nvidia.OPERANDS_LABEL) != "false"


def is_container_resource(resource: str) -> bool:
    whole = resource.removesuffix(".shared") == nvidia.GPU_RESOURCE
    return whole or resource.startswith(nvidia.MIG_RESOURCE_PREFIX)


def _read_driver(manifest: Obj, *path: str) -> GpuDriver:
    spec, settings = mapping(manifest, "spec"), mapping(manifest, *path)
    peermem = flag(settings, "rdma", "enabled")
    module_type = text(settings, "kernelModuleType")
    sidecars = {
        nvidia.PEERMEM_CONTAINER: peermem,
        nvidia.GDS_CONTAINER: flag(spec, "gds", "enabled"),
        nvidia.GDRCOPY_CONTAINER: flag(spec, "gdrcopy", "enabled"),
    }
    return GpuDriver(
        manifest=manifest,
        path=path,
        selector=text_map(settings, "nodeSelector"),
        is_fallback=flag(settings, "default"),
        image=read_image(settings),
        sidecars=tuple(name for name, wanted in sidecars.items() if wanted),
        sidecar_images={
            name: read_image(mapping(spec, key))
            for name, key in ((nvidia.GDS_CONTAINER, "gds"), (nvidia.GDRCOPY_CONTAINER, "gdrcopy"))
            if sidecars[name]
        },
        env=({MODULE_TYPE_VARIABLE: module_type} if module_type else {}) | stated_env(settings),
        parameters=text(settings, "kernelModuleConfig", "name"),
        needs_doca=peermem and not flag(settings, "rdma", "useHostMofed"),
        upgrades_itself=dig(settings, "upgradePolicy", "autoUpgrade"),
    )


def read_driver(nvidia_driver: Obj) -> GpuDriver:
    return _read_driver(nvidia_driver, "spec")


def drivers_for(labels: Labels, drivers: Iterable[GpuDriver]) -> list[GpuDriver]:
    """More than one is a conflict. With no selector, an NVIDIADriver takes every GPU node."""
    matching = [driver for driver in drivers if has_labels(driver.selector, labels)]
    return [driver for driver in matching if not driver.is_fallback] or matching


def read_cluster_policy(manifest: Obj) -> ClusterPolicy:
    spec = mapping(manifest, "spec")
    return ClusterPolicy(
        manifest=manifest,
        enabled=frozenset(
            component
            for component in _ON_BY_DEFAULT + _OFF_BY_DEFAULT
            if flag(spec, component, "enabled", default=component in _ON_BY_DEFAULT)
        ),
        driver=_read_driver(manifest, "spec", "driver"),
        uses_driver_objects=flag(spec, "driver", "useNvidiaDriverCRD"),
        upgrades_itself=flag(spec, "driver", "upgradePolicy", "autoUpgrade"),
        default_workload=text(spec, "sandboxWorkloads", "defaultWorkload") or nvidia.CONTAINER,
        mig_strategy=text(spec, "mig", "strategy"),
        is_for_kata=text(spec, "sandboxWorkloads", "mode") == "kata",
        plugin_config=text(spec, "devicePlugin", "config", "name"),
    )
