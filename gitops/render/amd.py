"""A DeviceConfig for each AMD group. The operator makes the KMM Module, so we never do."""

import json

from gitops.catalog import amd, operators, releases
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render import scc
from gitops.render.parts import (
    count_or_percent,
    given,
    module_tolerations,
    named,
    signing,
    tolerations,
)
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.labels import labelling
from gitops.spec.models.drivers import Driver
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import AmdGpu, AmdOperand
from gitops.spec.vendors.amd import VENDOR, has_module


def _image(out: Rendering, operand: AmdOperand) -> str | None:
    """An operand's image, or None where the operator's own default will do."""
    stated = (out.spec.operators.amd_gpu or AmdGpu.blank()).images.get(operand)
    image = stated or installation.release_of(out.spec, operators.AMD_GPU).images[operand]
    used = out.images.use(image)
    # Release 1.5.0 defaults the config manager to too old an image, and the DRA driver to `latest`.
    is_pinned = operand in ("configManager", "draDriver")
    return used if stated or out.spec.disconnected or is_pinned else None


def _upgrade_policy(driver: Driver, rollout: str) -> Obj:
    upgrade = driver.upgrade
    eviction = "nodeDrainPolicy" if upgrade.drain else "podDeletionPolicy"
    return {
        "enable": rollout == "automatic",
        "maxParallelUpgrades": upgrade.max_parallel,
        "maxUnavailableNodes": count_or_percent(upgrade.max_unavailable),
        "rebootRequired": upgrade.reboot,
        eviction: {"force": bool(upgrade.force), "timeoutSeconds": upgrade.timeout_seconds},
    }


def _module(out: Rendering, gpu: Gpu, taints: list[str]) -> Obj:
    driver, images = gpu.driver, out.images
    version = driver.version or out.spec.edition.amd_drivers[gpu.mode]
    from_source = None
    if not gpu.mode.for_vms and driver.source == "build":
        from_source = driver.use_source_image
    build = {}
    if from_source:
        rhel = releases.rhel_of(out.spec.platform)
        images.note(f"{amd.SOURCE_IMAGE}:{amd.source_tag(rhel, version)}")
        if out.spec.disconnected:
            build = {"sourceImageRepo": images.redirected(amd.SOURCE_IMAGE)}
    if driver.source == "prebuilt":
        images.note(f"{driver.image}:${{TAG}}")
    else:
        images.note(installation.release_of(out.spec, operators.AMD_GPU).images["buildBase"])
    vfs = [f"{amd.VF_COUNT_PARAMETER}={gpu.vfs}"] if gpu.vfs > 1 else []
    return given(
        version=version,
        image=driver.image and images.redirected(driver.image),
        imageRegistrySecret=named(driver.pull_secret),
        useSourceImage=from_source,
        imageBuild=build,
        imageSign=signing(driver.sign),
        kernelModuleConfig=given(parameters=[*vfs, *driver.parameters]),
        tolerations=module_tolerations(taints),
        upgradePolicy=_upgrade_policy(driver, VENDOR.rollout(out.spec, gpu)),
    )


def _device_plugin(out: Rendering, gpu: Gpu, taints: list[str]) -> Obj:
    plugin, release = gpu.device_plugin, installation.release_of(out.spec, operators.AMD_GPU)
    # Always explicit: with no `devicePlugin` block, the CRD's defaults do not apply.
    fields = given(
        enableDevicePlugin=gpu.has_device_plugin
        if release.version >= releases.AMD_PLUGIN_SWITCH
        else None,
        enableNodeLabeller=gpu.labeller,
    )
    if gpu.has_device_plugin:
        image = out.images.use(plugin.image or release.images["devicePlugin"])
        # Naming the default too would add a second argument, and two roll the pods at random.
        renamed = plugin.naming not in (None, "mixed" if gpu.passed_ids else "single")
        fields |= given(
            devicePluginImage=image if plugin.image or out.spec.disconnected else None,
            devicePluginArguments={amd.NAMING_ARGUMENT: plugin.naming} if renamed else None,
            devicePluginTolerations=tolerations(taints),
        )
    if gpu.labeller:
        image_field = given(nodeLabellerImage=_image(out, "nodeLabeller"))
        fields |= image_field | given(nodeLabellerTolerations=tolerations(taints))
    return fields


def _dra_driver(out: Rendering, taints: list[str]) -> Obj:
    """The operator's bundle gives its account an SCC, and the operator makes the DeviceClass."""
    return given(enable=True, image=_image(out, "draDriver"), tolerations=tolerations(taints))


def _config_manager(out: Rendering, name: str, partition: str, taints: list[str]) -> Obj:
    compute, memory = partition.upper().split("-")
    profiles = {partition: {"profiles": [{"computePartition": compute, "memoryPartition": memory}]}}
    config_map = out.add(
        kinds.CONFIG_MAP,
        f"{name}-partitions",
        Wave.DRIVER_INPUTS,
        f"The partition profile of group {name}. It applies once an admin taints a node.",
        {
            "data": {
                amd.PARTITION_CONFIG_KEY: json.dumps({amd.PARTITION_PROFILES: profiles}, indent=2)
            }
        },
        namespace=installation.namespace_of(out.spec, operators.AMD_GPU),
    )
    return given(
        enable=True,
        image=_image(out, "configManager"),
        config=named(config_map),
        configManagerTolerations=tolerations(taints),
    )


def _device_config(out: Rendering, name: str, gpu: Gpu) -> Obj:
    taints = out.spec.node_groups[name].tolerate_taints
    managed = gpu.driver.source != "inbox"
    driver = given(
        enable=managed, driverType=gpu.mode.value, vfioConfig=given(deviceIDs=list(gpu.passed_ids))
    )
    metrics = {}
    if gpu.metrics:
        monitored = (out.spec.operators.amd_gpu or AmdGpu.blank()).service_monitor
        metrics = given(
            enable=True,
            image=_image(out, "metricsExporter"),
            tolerations=tolerations(taints),
            prometheus={"serviceMonitor": {"enable": monitored}},
        )
    utils = given(image=_image(out, "utils"))
    return given(
        selector=labelling(out.spec, name).driver_selector,
        driver=driver | (_module(out, gpu, taints) if has_module(gpu) else {}),
        devicePlugin=_device_plugin(out, gpu, taints),
        draDriver=_dra_driver(out, taints) if gpu.uses_dra else None,
        metricsExporter=metrics,
        configManager=gpu.partition and _config_manager(out, name, gpu.partition, taints),
        commonConfig=given(initContainerImage=_image(out, "init"), utilsContainer=utils),
    )


def render(out: Rendering) -> None:
    namespace = installation.namespace_of(out.spec, operators.AMD_GPU)
    gpus = [g.gpu for g in VENDOR.groups(out.spec).values() if g.gpu]
    loaded = {gpu.mode for gpu in gpus if has_module(gpu)}
    # Only amdgpu brings firmware, for which a KMM worker must be privileged.
    for operand, account, wanted, privileged in (
        ("module loader", amd.LOADER_ACCOUNT, bool(loaded), Mode.CONTAINER in loaded),
        ("device plugin", amd.PLUGIN_ACCOUNT, any(g.has_device_plugin for g in gpus), True),
        ("node labeller", amd.LABELLER_ACCOUNT, any(gpu.labeller for gpu in gpus), True),
    ):
        if wanted and (out.spec.operators.amd_gpu or AmdGpu.blank()).scc:
            identity = "amd-" + operand.replace(" ", "-")
            scc.grant(out, identity, f"AMD's {operand}", namespace, account, privileged=privileged)
    for name, gpu in VENDOR.gpus(out.spec).items():
        why = f"Has the AMD operator run the {gpu.card.name} of group {name} in {gpu.mode} mode."
        body = {"spec": _device_config(out, name, gpu)}
        out.add(kinds.DEVICE_CONFIG, name, Wave.DRIVERS, why, body, namespace=namespace)
