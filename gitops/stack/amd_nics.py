"""What a NetworkConfig asks of AMD's network operator, which we judge and do not install."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gitops.catalog.amd_nics import MODULES, NIC, NIC_LABEL, VIRTUAL_LABEL, VIRTUAL_NIC
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, text, text_map, text_or_number
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.selectors import Labels
from gitops.stack.components import Component, Placement, Scope, Stack
from gitops.stack.listings import Listing, module_listings, operand_listings
from gitops.stack.resources import Offer


@dataclass(frozen=True)
class NetworkConfig(Placement):
    scope = Scope.ONE_A_NODE

    manifest: Obj
    name: str
    namespace: str
    selector: dict[str, str]
    #: False where the host's own driver stays.
    has_driver: bool
    #: Empty where the operator picks.
    driver_version: str
    driver_tolerations: list[Obj]
    upgrades_itself: bool
    plugin_image: str
    has_cni_plugins: bool

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        usual = VIRTUAL_NIC if VIRTUAL_LABEL in self.selector else NIC
        return Offer(frozenset({usual}), (NIC, VIRTUAL_NIC).__contains__)

    def loads(self, stack: Stack) -> Sequence[str]:
        return MODULES if self.has_driver else ()

    def toleration_fields(self) -> Sequence[str]:
        driver = ["spec.driver.tolerations"] if self.has_driver else []
        return [*driver, "spec.devicePlugin.devicePluginTolerations"]


def read_network_config(manifest: Obj) -> NetworkConfig:
    spec = mapping(manifest, "spec")
    return NetworkConfig(
        manifest=manifest,
        name=name_of(manifest),
        namespace=namespace_of(manifest),
        selector=text_map(spec, "selector") or {NIC_LABEL: "true"},
        has_driver=flag(spec, "driver", "enable", default=bool(mapping(spec, "driver"))),
        driver_version=text_or_number(spec, "driver", "version"),
        driver_tolerations=items(spec, "driver", "tolerations"),
        upgrades_itself=flag(spec, "driver", "upgradePolicy", "enable"),
        plugin_image=text(spec, "devicePlugin", "devicePluginImage"),
        has_cni_plugins=flag(spec, "secondaryNetwork", "cniPlugins", "enable"),
    )


def _listings(component: Component, stack: Stack) -> Iterator[Listing]:
    for config in stack.of(NetworkConfig):
        yield from operand_listings(config.namespace)
        yield from module_listings(config.namespace) if config.has_driver else ()


COMPONENT = Component(
    operator=None,
    kinds=(kinds.NETWORK_CONFIG,),
    readers={kinds.NETWORK_CONFIG: read_network_config},
    nic_resource_prefixes=(NIC, VIRTUAL_NIC),
    listings=_listings,
)
