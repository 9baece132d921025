"""Reads AMD's nodes and DeviceConfigs back into a group's `gpu` and taints."""

from collections.abc import Iterator

from gitops.catalog import amd, cards, marks, operators, vendors
from gitops.catalog.modes import Mode
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, mapping, strings, text, text_or_number
from gitops.kube.objects import Key, labels_of, name_of
from gitops.kube.paths import without
from gitops.kube.selectors import Labels, has_labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.common_fields import (
    Word,
    eviction,
    matched_device_ids,
    module_taints,
    rollout,
    signing,
    under,
)
from gitops.onboard.draft import Draft, is_rendered
from gitops.onboard.vendors.vendor import DetectedCards, VendorReader
from gitops.render.parts import given
from gitops.spec.models.cluster import object_key
from gitops.stack.amd import read_device_config
from gitops.stack.desired import Desired

_IMAGES = {
    "nodeLabeller": ("devicePlugin", "nodeLabellerImage"),
    "metricsExporter": ("metricsExporter", "image"),
    "configManager": ("configManager", "image"),
    "draDriver": ("draDriver", "image"),
    "utils": ("commonConfig", "utilsContainer", "image"),
    "init": ("commonConfig", "initContainerImage"),
}
_TOLERATIONS = (
    ("driver", "tolerations"),
    ("devicePlugin", "devicePluginTolerations"),
    ("devicePlugin", "nodeLabellerTolerations"),
    ("draDriver", "tolerations"),
    ("metricsExporter", "tolerations"),
    ("configManager", "configManagerTolerations"),
)


def _card_of(device_config: Obj) -> Obj:
    """The card that a DeviceConfig's vfio ids name. Without them, only the vendor is known."""
    driver = mapping(device_config, "spec", "driver")
    ids = [id_.lower() for id_ in strings(driver, "vfioConfig", "deviceIDs")]
    mode = text(driver, "driverType")
    if not ids or mode not in (Mode.VF_PASSTHROUGH, Mode.PF_PASSTHROUGH):
        return {"vendor": "amd"}
    if len(found := cards.with_device(amd.VENDOR_ID, ids[0])) == 1:
        return {"model": found[0].name}
    stated = {"vfDeviceId": ids[0]} if mode == Mode.VF_PASSTHROUGH else {"deviceIds": ids}
    return {"vendor": "amd"} | stated


def _upgrade(policy: Obj) -> Obj:
    drains = "nodeDrainPolicy" in policy
    return given(
        maxParallel=policy.get("maxParallelUpgrades"),
        maxUnavailable=text_or_number(policy, "maxUnavailableNodes"),
        reboot=policy.get("rebootRequired"),
        drain=drains or None,
    ) | eviction(mapping(policy, "nodeDrainPolicy" if drains else "podDeletionPolicy"))


def _driver(driver: Obj, was_rendered: bool) -> Obj:
    if not driver or driver.get("enable") is False:
        return {"source": "inbox"}
    parameters = strings(driver, "kernelModuleConfig", "parameters")
    policy = mapping(driver, "upgradePolicy")
    # Only our own output tells a prebuilt image, by leaving out how to build one.
    for_pods = driver.get("driverType") == Mode.CONTAINER
    prebuilt = was_rendered and for_pods and "useSourceImage" not in driver
    return given(
        version=text_or_number(driver, "version"),
        source="prebuilt" if prebuilt else None,
        image=text(driver, "image"),
        pullSecret=text(driver, "imageRegistrySecret", "name"),
        useSourceImage=driver.get("useSourceImage"),
        sign=signing(mapping(driver, "imageSign")),
        parameters=[p for p in parameters if not p.startswith(f"{amd.VF_COUNT_PARAMETER}=")],
        rollout=rollout(policy.get("enable")) if policy else None,
        upgrade=_upgrade(policy),
    )


def _vfs(driver: Obj) -> str:
    pairs = (p.partition("=") for p in strings(driver, "kernelModuleConfig", "parameters"))
    return next((value for key, _, value in pairs if key == amd.VF_COUNT_PARAMETER), "")


def _read_device_config(draft: Draft, group: str, obj: Obj, card: Obj) -> Obj:
    """Gives the group's fields. Images go to the operator's settings, which groups share."""
    draft.claim(kinds.DEVICE_CONFIG, group, obj)
    spec, settings = mapping(obj, "spec"), draft.settings(operators.AMD_GPU)
    driver, plugin = mapping(spec, "driver"), mapping(spec, "devicePlugin")
    for operand, path in _IMAGES.items():
        if image := text(spec, *path):
            settings.setdefault("images", {}).setdefault(operand, image)
    if dig(spec, "metricsExporter", "prometheus", "serviceMonitor", "enable") is False:
        settings["serviceMonitor"] = False
    mode = text(driver, "driverType") or Mode.CONTAINER
    gpu = card | given(
        mode=mode,
        vfs=_vfs(driver),
        driver=_driver(driver, is_rendered(obj)),
        devicePlugin=given(
            enabled=plugin.get("enableDevicePlugin"),
            image=text(plugin, "devicePluginImage"),
            naming=text(plugin, "devicePluginArguments", amd.NAMING_ARGUMENT),
        ),
        labeller=plugin.get("enableNodeLabeller"),
        metrics=dig(spec, "metricsExporter", "enable") or None,
    )
    if flag(spec, "draDriver", "enable") and not plugin.get("enableDevicePlugin"):
        gpu = without(gpu, ("devicePlugin",)) | {"allocation": "dra"}
    tolerated = next(filter(None, (module_taints(spec, *path) for path in _TOLERATIONS)), [])
    return given(tolerateTaints=tolerated, gpu=gpu)


class AmdReader(VendorReader):
    own_taints = (amd.PARTITION_TAINT,)

    def running_setup(self, snapshot: Snapshot, node: Obj, found: DetectedCards) -> Obj:
        labels = labels_of(node)
        for config in map(read_device_config, snapshot.known(kinds.DEVICE_CONFIG)):
            if has_labels(config.selector, labels):
                loaded = given(version=config.kernel_module and config.driver_version)
                plugin = given(enabled=config.plugin, image=config.plugin_image)
                return given(
                    mode=config.driver_type,
                    driver=loaded if config.manages_driver else {"source": "inbox"},
                    allocation="dra" if config.dra else None,
                    devicePlugin=None if config.dra else plugin,
                    partition=labels.get(amd.PARTITION_LABEL),
                )
        return {}

    def words(self, key: Key, group: str, spec: Obj) -> Iterator[Word]:
        if not key.is_a(kinds.DEVICE_CONFIG):
            return
        settings = ("operators", operators.AMD_GPU.key)
        omitted: Word = {
            ("objects", object_key(kind, f"{marks.NAMESPACE}-amd-{operand}")): None
            for kind in (kinds.SCC, kinds.ROLE, kinds.ROLE_BINDING)
            for operand in ("module-loader", "device-plugin", "node-labeller")
        }
        yield under(settings, scc=False) | omitted
        yield under(("nodeGroups", group, "gpu", "driver"), useSourceImage=False)
        yield under(("nodeGroups", group, "gpu"), labeller=False)

    def sharing_on(self, built: Desired, labels: Labels, card: Obj) -> Obj:
        return card | given(partition=labels.get(amd.PARTITION_LABEL))

    def read_hand_written(self, draft: Draft) -> None:
        for obj in draft.given.of(kinds.DEVICE_CONFIG):
            with draft.attempt():
                selector = mapping(obj, "spec", "selector")
                name = draft.add_group(name_of(obj), selector, {amd.GPU_LABEL: "true"})
                draft.groups[name] |= _read_device_config(draft, name, obj, _card_of(obj))

    def read_rendered_settings(self, draft: Draft) -> None:
        # A mirror shows in other images too, but only this one has no field of its own.
        path = "/" + amd.SOURCE_IMAGE.partition("/")[2]
        for config in draft.given.of(kinds.DEVICE_CONFIG):
            if source := text(config, "spec", "driver", "imageBuild", "sourceImageRepo"):
                draft.data["disconnected"] = {"mirror": source.removesuffix(path)}

    def rendered_group(
        self, draft: Draft, name: str, expected: GroupExpectation, card: Obj, pci_id: str
    ) -> Obj:
        obj = draft.object_of_group(kinds.DEVICE_CONFIG, "selector", name, expected)
        if obj is None:
            return {"gpu": card}
        fields = _read_device_config(draft, name, obj, card)
        gpu = fields["gpu"]
        if partition := expected.labels.get(amd.PARTITION_LABEL):
            gpu["partition"] = partition
            profiles = text(obj, "spec", "configManager", "config", "name")
            namespace = draft.namespace_of(operators.AMD_GPU)
            draft.claim_config_map(f"{name}-partitions", profiles, namespace)
        for passed in strings(obj, "spec", "driver", "vfioConfig", "deviceIDs"):
            permitted = draft.permitted_device(f"{amd.VENDOR_ID}:{passed}")
            gpu |= given(resourceName=text(permitted, "resourceName"))
            if "deviceIds" in card and gpu["mode"] == Mode.VF_PASSTHROUGH:
                gpu["vfDeviceId"] = passed
        return fields

    def absent_group(self, draft: Draft, name: str, expected: GroupExpectation) -> Obj:
        """The card is one that the hardware rule still matches, and that no other group has."""
        rule = draft.nfd_rule(marks.HARDWARE_RULE, amd.GPU_LABEL.rpartition("/")[2])
        ids = set(matched_device_ids(rule))
        groups = draft.given.expectations.node_groups.values()
        present = " ".join(devices for group in groups for devices in group.devices)
        matched = [c for c in cards.CARDS if c.vendor == self.names.name and set(c.ids) <= ids]
        if not matched:
            return {}
        card = min(matched, key=lambda card: (card.ids[0] in present, -len(card.ids)))
        # Its own pool came with the blacklist that the operator's driver needs.
        driver = {} if expected.pool or expected.node_pool else {"driver": {"source": "inbox"}}
        return {"gpu": {"model": card.name} | driver}

    def shows_single_node(self, bound_on_master: set[str]) -> bool:
        return any(pci_id.startswith(amd.VENDOR_ID) for pci_id in bound_on_master)


READER = AmdReader(vendors.AMD)
