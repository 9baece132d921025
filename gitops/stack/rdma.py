"""What a NicClusterPolicy asks of the NVIDIA network operator."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gitops.catalog import operators, rdma
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.selectors import Labels, affinity_admits, example_labels
from gitops.stack.components import (
    Component,
    Placement,
    RolloutSigns,
    Scope,
    Stack,
    operands_beside_operator,
)
from gitops.stack.embedded import embedded
from gitops.stack.field_effects import IMAGE_FIELDS, PROBE_FIELDS, fields_under
from gitops.stack.pod_settings import ImageSpec, read_image, stated_env
from gitops.stack.resources import Offer

#: Of a host device that is selected by `pfNames`.
PORT_NAME_DEFECT = "the plugin matches only VFs by their NIC's name"


@dataclass(frozen=True)
class NicPlugin:
    #: Its key in the policy's spec.
    component: str
    daemon_set: str
    image: ImageSpec
    #: Each resource's entry in the plugin's config, by the name that nodes advertise.
    resources: dict[str, Obj]


@dataclass(frozen=True)
class NicPolicy(Placement):
    scope = Scope.ONE_A_CLUSTER

    manifest: Obj
    selector: dict[str, str]
    affinity: Obj
    #: None where the host's own driver stays.
    driver: ImageSpec | None
    driver_env: dict[str, str]
    upgrades_itself: bool
    plugins: tuple[NicPlugin, ...]

    @property
    def resources(self) -> list[str]:
        return [resource for plugin in self.plugins for resource in plugin.resources]

    def reaches(self, node: str, labels: Labels) -> bool:
        return labels.get(rdma.NFD_LABEL) == "true" and affinity_admits(self.affinity, node, labels)

    def example_labels(self) -> Iterator[dict[str, str]]:
        required = mapping(self.affinity, "requiredDuringSchedulingIgnoredDuringExecution")
        for term in items(required, "nodeSelectorTerms"):
            yield from example_labels(term)

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        return Offer(frozenset(self.resources))

    def may_advertise(self, stack: Stack, resource: str, labels: Labels) -> bool:
        return resource in self.resources

    def owns_resource_name(self, resource: str) -> bool:
        return resource.startswith(f"{rdma.SHARED_PREFIX}/")

    def loads(self, stack: Stack) -> Sequence[str]:
        return ["mlx5_core"] if self.driver else []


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
        selector={},
        affinity=mapping(spec, "nodeAffinity"),
        driver=read_image(driver) if driver else None,
        driver_env=stated_env(driver),
        upgrades_itself=flag(driver, "upgradePolicy", "autoUpgrade"),
        plugins=tuple(_read_plugin(spec, *row) for row in _PLUGINS if spec.get(row[0])),
    )


def shared_plugin_defect(tag: str) -> str:
    """Why this version of the shared device plugin misses ports. Empty if it does not."""
    is_old = rdma.drops_ethernet_ports(tag)
    return "before v1.5.2 the plugin advertises 0 for Ethernet ports" if is_old else ""


_OPERANDS = (
    "rdmaSharedDevicePlugin sriovDevicePlugin nvIpam nicFeatureDiscovery docaTelemetryService"
    " secondaryNetwork.ipoib secondaryNetwork.cniPlugins secondaryNetwork.multus"
)
_EFFECTS = (
    fields_under("", driver="nodeAffinity tolerations")
    | fields_under(
        "ofedDriver",
        driver=f"{IMAGE_FIELDS} {PROBE_FIELDS} env containerResources forcePrecompiled"
        " certConfig repoConfig terminationGracePeriodSeconds",
        read="upgradePolicy",
    )
    | fields_under(_OPERANDS, pods=f"{IMAGE_FIELDS} config containerResources useCdi enableWebhook")
)

COMPONENT = Component(
    operator=operators.NVIDIA_NETWORK,
    deployment="nvidia-network-operator-controller-manager",
    kinds=(
        *(kinds.NIC_CLUSTER_POLICY, kinds.MACVLAN_NETWORK, kinds.IPOIB_NETWORK),
        *(kinds.HOST_DEVICE_NETWORK, kinds.IP_POOL),
    ),
    readers={kinds.NIC_CLUSTER_POLICY: read_nic_policy},
    unjudged_kinds=(("mellanox.com", "NicNodePolicy"),),
    nic_resource_prefixes=(f"{rdma.SHARED_PREFIX}/", f"{rdma.HOST_DEVICE_PREFIX}/"),
    listings=operands_beside_operator,
    rollout=RolloutSigns("the DOCA driver", rdma.DRIVER_COMPONENT, rdma.UPGRADE_STATE_LABEL),
    effects={kinds.NIC_CLUSTER_POLICY: _EFFECTS},
    finalized_kinds=(kinds.NIC_CLUSTER_POLICY,),
    health_check="rdma",
)
