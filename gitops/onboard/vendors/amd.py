"""A DeviceConfig, as a group's `gpu` and taints."""

from gitops.catalog import amd, cards, operators
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.onboard.common_fields import (
    block,
    eviction,
    module_taints,
    peek,
    rollout,
    signing,
    word,
    words,
)
from gitops.onboard.draft import Draft, is_ours
from gitops.render.parts import given

_IMAGES = {
    "nodeLabeller": ("devicePlugin", "nodeLabellerImage"),
    "metricsExporter": ("metricsExporter", "image"),
    "configManager": ("configManager", "image"),
    "utils": ("commonConfig", "utilsContainer", "image"),
    "init": ("commonConfig", "initContainerImage"),
}
_TOLERATIONS = (
    ("driver", "tolerations"),
    ("devicePlugin", "devicePluginTolerations"),
    ("devicePlugin", "nodeLabellerTolerations"),
    ("metricsExporter", "tolerations"),
    ("configManager", "configManagerTolerations"),
)


def card_of(device_config: Obj) -> Obj:
    """As much as its vfio ids tell, which for containers is the vendor alone."""
    driver = block(device_config, "spec", "driver")
    ids = [id_.lower() for id_ in words(driver, "vfioConfig", "deviceIDs")]
    mode = word(driver, "driverType")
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
        maxUnavailable=word(policy, "maxUnavailableNodes"),
        reboot=policy.get("rebootRequired"),
        drain=drains or None,
    ) | eviction(block(policy, "nodeDrainPolicy" if drains else "podDeletionPolicy"))


def _driver(driver: Obj, is_rendered: bool) -> Obj:
    if not driver or driver.get("enable") is False:
        return {"source": "inbox"}
    parameters = words(driver, "kernelModuleConfig", "parameters")
    policy = block(driver, "upgradePolicy")
    # Only our own output tells a prebuilt image, by leaving out how to build one.
    for_pods = driver.get("driverType") == Mode.CONTAINER
    prebuilt = is_rendered and for_pods and "useSourceImage" not in driver
    return given(
        version=word(driver, "version"),
        source="prebuilt" if prebuilt else None,
        image=word(driver, "image"),
        pullSecret=word(driver, "imageRegistrySecret", "name"),
        useSourceImage=driver.get("useSourceImage"),
        sign=signing(block(driver, "imageSign")),
        parameters=[p for p in parameters if not p.startswith(f"{amd.VF_COUNT_PARAMETER}=")],
        rollout=rollout(policy.get("enable")) if policy else None,
        upgrade=_upgrade(policy),
    )


def _vfs(driver: Obj) -> str:
    pairs = (p.partition("=") for p in words(driver, "kernelModuleConfig", "parameters"))
    return next((value for key, _, value in pairs if key == amd.VF_COUNT_PARAMETER), "")


def read_device_config(draft: Draft, group: str, obj: Obj, card: Obj) -> Obj:
    """Gives the group's fields. Images go to the operator's settings, which groups share."""
    draft.claim(kinds.DEVICE_CONFIG, group, obj)
    spec, settings = block(obj, "spec"), draft.settings(operators.AMD_GPU)
    driver, plugin = block(spec, "driver"), block(spec, "devicePlugin")
    for operand, path in _IMAGES.items():
        if image := word(spec, *path):
            settings.setdefault("images", {}).setdefault(operand, image)
    if peek(spec, "metricsExporter", "prometheus", "serviceMonitor", "enable") is False:
        settings["serviceMonitor"] = False
    mode = word(driver, "driverType") or Mode.CONTAINER
    gpu = card | given(
        mode=mode,
        vfs=_vfs(driver),
        driver=_driver(driver, is_ours(obj)),
        devicePlugin=given(
            enabled=plugin.get("enableDevicePlugin"),
            image=word(plugin, "devicePluginImage"),
            naming=word(plugin, "devicePluginArguments", amd.NAMING_ARGUMENT),
        ),
        labeller=plugin.get("enableNodeLabeller"),
        metrics=peek(spec, "metricsExporter", "enable") or None,
    )
    tolerated = next(filter(None, (module_taints(spec, *path) for path in _TOLERATIONS)), [])
    return given(tolerateTaints=tolerated, gpu=gpu)
