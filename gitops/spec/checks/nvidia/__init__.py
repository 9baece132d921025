"""What an NVIDIA card, or the chosen release of the GPU operator, cannot do."""

from collections.abc import Iterator

from gitops.catalog import amd, card_limits, channels, nvidia, operators, releases
from gitops.catalog.cards import Card
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import usage
from gitops.spec.checks.fields import idle
from gitops.spec.driver_choices import (
    NEEDS_OPEN_MODULES,
    ChosenDriver,
    has_driver_objects,
    nvidia_drivers,
    sandbox_stops_upgrades,
)
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import GpuOperand, NvidiaGpu
from gitops.spec.resources import passthrough_name

_WHEN = "on an NVIDIA card"
_SETTINGS = ("operators", operators.NVIDIA_GPU.key)


def _gpu(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    yield from idle(gpu, path, ["vf_device_id", "labeller", "guest", "vfs", "partition"], _WHEN)
    yield from idle(gpu.device_plugin, (*path, "devicePlugin"), ["image", "naming"], _WHEN)
    if gpu.mode == amd.VF_PASSTHROUGH:
        message = f"{gpu.card.name} has no virtual functions without NVIDIA's licensed vGPU"
        yield SpecFinding((*path, "mode"), message, "use pf-passthrough")
    elif gpu.mode == amd.CONTAINER:
        yield from idle(gpu.device_plugin, (*path, "devicePlugin"), ["enabled"], "for containers")
    else:
        unused = ["driver", "gpu_direct", "mig", "time_slicing", "metrics"]
        yield from idle(gpu, path, unused, "on a card that goes to VMs")
        name = passthrough_name(gpu)
        card = name.removeprefix(nvidia.RESOURCE_PREFIX)
        if not name:
            message = f"the catalogue has no resource name for {gpu.card.name}"
            yield SpecFinding((*path, "mode"), message, "give resourceName")
        elif gpu.device_plugin.enabled and (card == name or card != card.upper()):
            message = "NVIDIA's plugin advertises the card's name in pci.ids, in upper case"
            hint = "leave it out, or say devicePlugin.enabled: false to choose a name"
            yield SpecFinding((*path, "resourceName"), message, hint)


def _driver(choice: ChosenDriver, card: Card | None, path: FieldPath) -> Iterator[SpecFinding]:
    driver, place = choice.driver, (*path, "driver")
    yield from idle(driver, place, ["sign", "use_source_image"], _WHEN)
    yield from idle(driver.upgrade, (*place, "upgrade"), ["reboot"], _WHEN)
    if driver.source == "inbox":
        yield SpecFinding((*place, "source"), "CoreOS has no inbox driver that runs CUDA")
    if driver.source == "prebuilt" and choice.direct & {"storage", "gdrcopy"}:
        message = "storage and gdrcopy are compiled with the driver"
        yield SpecFinding((*path, "gpuDirect"), message, "say driver.source: build")
    needing = ", ".join(sorted(choice.direct & NEEDS_OPEN_MODULES))
    only = card.module_type if card else ""
    if needing and "proprietary" in (only, driver.kernel_module_type):
        why = f"which cannot drive {card.name}" if card and only else "not the proprietary ones"
        yield SpecFinding((*path, "gpuDirect"), f"{needing} needs the open kernel modules, {why}")
    elif card and (limit := card_limits.wrong_module_type(card, driver.kernel_module_type)):
        yield SpecFinding((*place, "kernelModuleType"), limit)
    if card and (limit := card_limits.driver_too_new(card, driver.version or "")):
        yield SpecFinding((*place, "version"), limit)
    if card and (limit := card_limits.driver_too_old(card, driver.version or "")):
        yield warning((*place, "version"), f"is {driver.version}, and {limit}")


def _upgrades(spec: Cluster, choices: dict[str, ChosenDriver]) -> Iterator[SpecFinding]:
    automatic = [name for name, choice in choices.items() if choice.driver.rollout == "automatic"]
    since = releases.NVIDIA_DRIVER_UPGRADE_POLICY
    if automatic and sandbox_stops_upgrades(spec):
        message = "beside a passthrough group, the operator rolls no new driver out by itself"
        hint = (
            f"say driver.rollout: manual, or driverPerGroup: true on release "
            f"{releases.dotted(since)}, which reloads the drivers once"
        )
        yield warning(in_group(automatic[0], "gpu"), message, hint)
    channel = usage.channel_of(spec, operators.NVIDIA_GPU)
    installed = channels.release_given(operators.NVIDIA_GPU.key, channel, spec.platform)
    rendered = usage.release_of(spec, operators.NVIDIA_GPU).version
    if installed and rendered < since <= installed and has_driver_objects(spec):
        message = (
            f"channel {channel} gives {releases.dotted(installed)}, which upgrades these "
            "NVIDIADrivers by its own defaults, whatever rollout and upgrade say"
        )
        yield warning((*_SETTINGS, "release"), message, "leave it out once the operator is there")


def _plugin(spec: Cluster) -> Iterator[SpecFinding]:
    operands = (spec.operators.nvidia_gpu or NvidiaGpu()).operands
    for name, gpu in usage.gpus_under(spec, operators.NVIDIA_GPU).items():
        needed: list[GpuOperand] = ["sandboxDevicePlugin" if gpu.passed_ids else "devicePlugin"]
        for operand in [*needed, "migManager"] if gpu.mig else needed:
            if operand in operands and operands[operand].enabled is False and not spec.adopted:
                message = f"group {name} is still expected to advertise what this would bring"
                hint = "turn it on, unless the overlay or the host stands in for it"
                yield warning((*_SETTINGS, "operands", operand, "enabled"), message, hint)


def _release(spec: Cluster, choices: dict[str, ChosenDriver]) -> Iterator[SpecFinding]:
    release = usage.release_of(spec, operators.NVIDIA_GPU)
    settings = spec.operators.nvidia_gpu or NvidiaGpu()
    if any("storage" in choice.direct for choice in choices.values()):
        version = settings.gds_version or release.tag("gds")
        if failure := releases.FAILING.get(("gds", version)):
            message = f"GDS {version} {failure.symptom}"
            yield warning((*_SETTINGS, "gdsVersion"), message, f"say gdsVersion: {failure.way_out}")
    if usage.stated_release(spec, operators.NVIDIA_GPU) not in (None, release.version):
        # Its row may come with a later release of ours, which would then change the default.
        for name, gpu in usage.gpus_under(spec, operators.NVIDIA_GPU).items():
            if name in choices and not gpu.driver.version:
                message = "the catalogue has no default driver for this operator release"
                yield SpecFinding(in_group(name, "gpu"), message, "give driver.version")
    if choices and release.version < releases.NVIDIA_DRIVER_UPGRADE_POLICY:
        first = next(iter(choices))
        since = releases.dotted(releases.NVIDIA_DRIVER_UPGRADE_POLICY)
        for name in (n for n, choice in choices.items() if choice.policy != choices[first].policy):
            message = f"rollout and upgrade differ from group {first}, and are one for the cluster"
            hint = f"make them alike, or use operator release {since}"
            yield SpecFinding(in_group(name, "gpu", "driver"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if group.gpu and group.gpu.card.vendor == "nvidia":
            yield from _gpu(group.gpu, in_group(name, "gpu"))
    choices = nvidia_drivers(spec)
    gpus = usage.gpus_under(spec, operators.NVIDIA_GPU)
    for name, choice in choices.items():
        card, path = (gpus[name].card, in_group(name, "gpu")) if name else (None, _SETTINGS)
        yield from _driver(choice, card, path)
    yield from _release(spec, choices)
    yield from _upgrades(spec, choices)
    yield from _plugin(spec)
