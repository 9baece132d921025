"""What a NicClusterPolicy asks of the NVIDIA network operator."""

from dataclasses import dataclass

from gitops.catalog import rdma
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.selectors import Labels, affinity_admits
from gitops.stack.embedded import embedded
from gitops.stack.pod_settings import ImageSpec, read_image, stated_env


@dataclass(frozen=True)
class NicPlugin:
    #: Its key in the policy's spec.
    component: str
    daemon_set: str
    image: ImageSpec
    #: Each resource's entry in the plugin's config, by the name that nodes advertise.
    resources: dict[str, Obj]


@dataclass(frozen=True)
class NicPolicy:
    manifest: Obj
    affinity: Obj
    #: None where the host's own driver stays.
    driver: ImageSpec | None
    driver_env: dict[str, str]
    upgrades_itself: bool
    plugins: tuple[NicPlugin, ...]

    @property
    def resources(self) -> list[str]:
        return [resource for plugin in self.plugins for resource in plugin.resources]

    def selects(self, node: str, labels: Labels) -> bool:
        return labels.get(rdma.NFD_LABEL) == "true" and affinity_admits(self.affinity, node, labels)


_PLUGINS = (
    ("rdmaSharedDevicePlugin", rdma.SHARED_PLUGIN, "configList", rdma.SHARED_PREFIX),
    ("sriovDevicePlugin", rdma.HOST_DEVICE_PLUGIN, "resourceList", rdma.HOST_DEVICE_PREFIX),
)


def _read_plugin(spec: Obj, component: str, daemon_set: str, key: str, prefix: str) -> NicPlugin:
    resources = {
        f"{text(entry, 'resourcePrefix') or prefix}/{text(entry, 'resourceName')}": entry
        for entry in items(embedded(spec, component, "config"), key)
    }
    return NicPlugin(component, daemon_set, read_image(mapping(spec, component)), resources)


def read_nic_policy(manifest: Obj) -> NicPolicy:
    spec = mapping(manifest, "spec")
    driver = mapping(spec, "ofedDriver")
    return NicPolicy(
        manifest=manifest,
        affinity=mapping(spec, "nodeAffinity"),
        driver=read_image(driver) if driver else None,
        driver_env=stated_env(driver),
        upgrades_itself=flag(driver, "upgradePolicy", "autoUpgrade"),
        plugins=tuple(_read_plugin(spec, *row) for row in _PLUGINS if spec.get(row[0])),
    )
