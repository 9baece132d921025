"""NVIDIA's driver: in the ClusterPolicy while all groups are alike, else an NVIDIADriver each."""

from collections.abc import Sequence

from gitops.catalog import nvidia, operators, releases
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import (
    container_settings,
    count_or_percent,
    env_list,
    given,
    in_order,
    named,
    tolerations,
)
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.fingerprints import fingerprint
from gitops.spec.labels import labelling
from gitops.spec.models.drivers import Driver
from gitops.spec.models.gpu import Vgpu
from gitops.spec.models.operators import NvidiaGpu, Operand
from gitops.spec.vendors.nvidia import (
    BUNDLED,
    ChosenDriver,
    chosen_drivers,
    default_version,
    driver_holders,
    has_driver_per_group,
    parameters_identity,
    sandbox_stops_upgrades,
    vgpus_of,
)


def operand_tolerations(taints: list[str], listed: Sequence[str | Obj] | None) -> list[Obj]:
    """A list of ours replaces the operator's, so it repeats the one entry of that."""
    if listed is not None:
        return in_order(listed, taints)
    return tolerations([*taints, nvidia.DEFAULT_TAINT]) if taints else []


def _upgrade_policy(driver: Driver) -> Obj:
    upgrade = driver.upgrade
    eviction = {
        "force": bool(upgrade.force),
        "deleteEmptyDir": bool(upgrade.delete_empty_dir),
        "timeoutSeconds": upgrade.timeout_seconds,
    }
    return {
        "autoUpgrade": driver.rollout == "automatic",
        "maxParallelUpgrades": upgrade.max_parallel,
        "maxUnavailable": count_or_percent(upgrade.max_unavailable),
        "podDeletion": eviction,
        "drain": {"enable": bool(upgrade.drain)} | eviction,
    }


def _image(
    out: Rendering, component: str, version: str | None, repository: str | None = None
) -> Obj:
    release = installation.release_of(out.spec, operators.NVIDIA_GPU)
    repository = repository or release.images[component].rpartition(":")[0]
    return _for_the_os(out, f"{repository}:{version or release.tag(component)}")


def _for_the_os(out: Rendering, image: str) -> Obj:
    release = installation.release_of(out.spec, operators.NVIDIA_GPU).version
    return out.images.in_parts(image, f"-{releases.nvidia_tag_suffix(out.spec.platform, release)}")


def vgpu_manager(out: Rendering, stated: Vgpu) -> Obj:
    secrets = given(imagePullSecrets=stated.pull_secret and [stated.pull_secret])
    return _for_the_os(out, stated.manager_image) | secrets


def _parameters(out: Rendering, group: str, driver: Driver) -> Obj | None:
    if not driver.parameters:
        return None
    identity, by_content = parameters_identity(group), out.spec.edition.names_parameters_by_content
    is_held = driver.rollout == "manual" or sandbox_stops_upgrades(out.spec)
    lines = "".join(f"{parameter}\n" for parameter in driver.parameters)
    config_map = out.add(
        kinds.CONFIG_MAP,
        identity,
        Wave.DRIVER_INPUTS,
        "Parameters of the nvidia kernel module. A driver pod reads them as it starts.",
        {"data": {nvidia.PARAMETERS_KEY: lines}},
        name=f"{identity}-{fingerprint(driver.parameters)}" if by_content else identity,
        namespace=installation.namespace_of(out.spec, operators.NVIDIA_GPU),
        # A held node's pod mounts the previous one again after each reboot.
        outlives_git=by_content and is_held,
    )
    return named(config_map)


def _driver(out: Rendering, group: str, choice: ChosenDriver) -> Obj:
    driver = choice.driver
    module_type: Obj = {"kernelModuleType": driver.kernel_module_type}
    if (
        installation.release_of(out.spec, operators.NVIDIA_GPU).version
        < releases.NVIDIA_MODULE_TYPE
    ):
        module_type = {"useOpenKernelModules": driver.kernel_module_type == "open"}
    prebuilt = driver.source == "prebuilt"
    if prebuilt:
        default = installation.release_of(out.spec, operators.NVIDIA_GPU).images["driver"]
        tagged = f"{driver.image or default.rpartition(':')[0]}:{driver.version}"
        image = out.images.in_parts(tagged, "-${KERNEL_AND_OS}")
    elif driver.version != BUNDLED:
        image = _image(out, "driver", driver.version, driver.image)
    elif group and (gpu := out.spec.node_groups[group].gpu):
        # An NVIDIADriver must name its version.
        image = _image(out, "driver", default_version(out.spec, gpu.card))
    else:
        image = {}
    has_peermem = driver.peermem or "rdma" in choice.gpu_direct
    return (image | module_type) | given(
        usePrecompiled=prebuilt or None,
        imagePullSecrets=driver.pull_secret and [driver.pull_secret],
        kernelModuleConfig=_parameters(out, group, driver),
        env=env_list(driver.env),
        rdma={"enabled": True, "useHostMofed": False} if has_peermem else None,
    )


def _sidecars(out: Rendering, choice: ChosenDriver) -> Obj:
    settings = out.spec.operators.nvidia_gpu or NvidiaGpu.blank()
    is_bundled = choice.driver.version == BUNDLED and not has_driver_per_group(out.spec)
    return {
        component: {"enabled": True}
        | ({} if is_bundled and not version else _image(out, component, version))
        for component, feature, version in (
            ("gds", "storage", settings.gds_version),
            ("gdrcopy", "gdrcopy", settings.gdrcopy_version),
        )
        if feature in choice.gpu_direct
    }


def _nvidia_driver(
    out: Rendering, name: str, driver_type: str, driver: Driver, settings: Obj
) -> None:
    spec = given(
        driverType=driver_type,
        nodeSelector=labelling(out.spec, name).driver_selector,
        tolerations=operand_tolerations(
            out.spec.node_groups[name].tolerate_taints, driver.tolerations
        ),
    )
    spec |= settings
    release = installation.release_of(out.spec, operators.NVIDIA_GPU)
    if release.version >= releases.NVIDIA_DRIVER_UPGRADE_POLICY:
        spec["upgradePolicy"] = _upgrade_policy(driver)
    if release.version >= releases.NVIDIA_DRIVER_OWNERS:
        # The server would default it, but the CRD requires it, which a client checks first.
        spec["default"] = False
    why = f"The driver of group {name}, which may differ from that of other groups."
    out.add(kinds.NVIDIA_DRIVER, name, Wave.DRIVERS, why, {"spec": spec})


def render_drivers(out: Rendering) -> Obj:
    """Adds any NVIDIADrivers, and gives the ClusterPolicy's fields about drivers."""
    choices, per_group = chosen_drivers(out.spec), has_driver_per_group(out.spec)
    manager = (out.spec.operators.nvidia_gpu or NvidiaGpu.blank()).operands.get("vgpuManager")
    for name, stated in sorted(vgpus_of(out.spec).items()) if per_group else ():
        settings = vgpu_manager(out, stated) | container_settings(manager or Operand.blank())
        _nvidia_driver(out, name, nvidia.VGPU_DRIVER_TYPE, Driver(rollout="manual"), settings)
    if not choices:
        return {"driver": {"enabled": per_group} | given(useNvidiaDriverCRD=per_group or None)}
    first = next(iter(choices.values()))
    driver: Obj = {"enabled": True, "useNvidiaDriverCRD": per_group}
    policy = {"upgradePolicy": _upgrade_policy(first.driver)}
    if not per_group:
        return {"driver": driver | _driver(out, "", first) | policy} | _sidecars(out, first)
    for name in sorted(set(driver_holders(out.spec).values())):
        settings = _driver(out, name, choices[name]) | _sidecars(out, choices[name])
        _nvidia_driver(out, name, "gpu", choices[name].driver, settings)
    alike = all(choice.policy == first.policy for choice in choices.values())
    return {"driver": driver | (policy if alike else {})}
