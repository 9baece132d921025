"""What an NVIDIA card, or the chosen release of the GPU operator, cannot do."""

from collections.abc import Iterator

from gitops.catalog import card_limits, channels, nvidia, operators, releases
from gitops.catalog.cards import Card
from gitops.kube import kinds
from gitops.kube.selectors import describe
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.checks.edition import MOVE
from gitops.spec.checks.fields import without_effect
from gitops.spec.checks.nvidia import dra, mig, mps, vgpu
from gitops.spec.checks.operators import only_without_groups
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.labels import can_label, labelling
from gitops.spec.models.cluster import Cluster, object_key
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import GpuOperand, NvidiaGpu
from gitops.spec.resources import passthrough_name
from gitops.spec.vendors import vendor_of
from gitops.spec.vendors.nvidia import (
    BUNDLED,
    NEEDS_OPEN_MODULES,
    VENDOR,
    ChosenDriver,
    chosen_drivers,
    driver_of_other_nodes,
    has_driver_per_group,
    own_layouts,
    parameters_identity,
    sandbox_stops_upgrades,
)
from gitops.stack.nvidia import SANDBOX_DEFECT, operand_off_defect

_SETTINGS = ("operators", operators.NVIDIA_GPU.key)


def _gpu(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    if not gpu.mode.for_vms:
        yield from without_effect(
            gpu.device_plugin, (*path, "devicePlugin"), ["enabled"], "for containers"
        )
    elif gpu.mode in VENDOR.modes:
        unused = ["driver", "gpu_direct", "mig", "time_slicing", "mps", "metrics"]
        yield from without_effect(gpu, path, unused, "on a card that goes to VMs")
    if gpu.mode in VENDOR.modes and gpu.mode.binds_vfio:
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
    if driver.source == "inbox":
        yield SpecFinding((*place, "source"), "CoreOS has no inbox driver that runs CUDA")
    if driver.version == BUNDLED and (driver.image or driver.source == "prebuilt"):
        yield SpecFinding((*place, "version"), "is of the operator's own image", "give a version")
    if driver.source == "prebuilt" and choice.gpu_direct & {"storage", "gdrcopy"}:
        message = "storage and gdrcopy are compiled with the driver"
        yield SpecFinding((*path, "gpuDirect"), message, "say driver.source: build")
    needing = ", ".join(sorted(choice.gpu_direct & NEEDS_OPEN_MODULES))
    only = card.module_type if card else ""
    if needing and "proprietary" in (only, driver.kernel_module_type):
        why = f"which cannot drive {card.name}" if card and only else "not the proprietary ones"
        yield SpecFinding((*path, "gpuDirect"), f"{needing} needs the open kernel modules, {why}")
    elif card and (limit := card_limits.wrong_module_type(card, driver.kernel_module_type)):
        yield SpecFinding((*place, "kernelModuleType"), limit)
    if card and (limit := card_limits.driver_too_new(card, driver.version or "")):
        yield SpecFinding((*place, "version"), limit)
    if card and (limit := card_limits.driver_too_old(card, driver.version or "")):
        yield warning((*place, "version"), f"is {driver.version}, and {limit}", defect=limit)


def _own_config_maps(spec: Cluster) -> Iterator[SpecFinding]:
    """A group's label must name an entry, which only a ConfigMap in the spec can be given."""
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    if settings.plugin_default and not settings.plugin_config:
        yield SpecFinding((*_SETTINGS, "pluginDefault"), "needs pluginConfig beside it")
    hint = "put it under the operator's configMaps"
    for name, gpu in VENDOR.gpus(spec).items():
        if gpu.sharing and settings.plugin_config not in (None, *settings.config_maps):
            message = f"cannot be added to ConfigMap {settings.plugin_config}"
            yield SpecFinding(in_group(name, "gpu", gpu.sharing_method), message, hint)
        if (
            gpu.mig
            and settings.mig_config not in (None, nvidia.STOCK_MIG_LAYOUTS)
            and not own_layouts(spec)
        ):
            message = (
                f"cannot be added to the {nvidia.LAYOUTS_KEY} of ConfigMap {settings.mig_config}"
            )
            yield SpecFinding(in_group(name, "gpu", "mig"), message, hint)


def _upgrades(spec: Cluster, choices: dict[str, ChosenDriver]) -> Iterator[SpecFinding]:
    automatic = [name for name, choice in choices.items() if choice.driver.rollout == "automatic"]
    since = releases.NVIDIA_DRIVER_UPGRADE_POLICY
    if automatic and sandbox_stops_upgrades(spec):
        message = "beside a group for VMs, the operator rolls no new driver out by itself"
        hint = (
            f"say driver.rollout: manual, or driverPerGroup: true on release "
            f"{releases.dotted(since)}, which reloads the drivers once"
        )
        yield warning(in_group(automatic[0], "gpu"), message, hint, SANDBOX_DEFECT)
    channel = installation.channel_of(spec, operators.NVIDIA_GPU)
    installed = channels.release_given(operators.NVIDIA_GPU.key, channel, spec.platform)
    rendered = installation.release_of(spec, operators.NVIDIA_GPU).version
    if installed and rendered < since <= installed and has_driver_per_group(spec):
        message = (
            f"channel {channel} gives {releases.dotted(installed)}, which upgrades these "
            "NVIDIADrivers by its own defaults, whatever rollout and upgrade say"
        )
        yield warning((*_SETTINGS, "release"), message, "leave it out once the operator is there")


def _plugin(spec: Cluster) -> Iterator[SpecFinding]:
    operands = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).operands
    for name, gpu in VENDOR.gpus(spec).items():
        needed: list[GpuOperand] = ["sandboxDevicePlugin" if gpu.mode.for_vms else "devicePlugin"]
        needed += ["vgpuDeviceManager"] if gpu.vgpu_type else []
        for operand in [*needed, "migManager"] if gpu.mig else needed:
            if operand in operands and operands[operand].enabled is False and not spec.adopted:
                message = f"group {name} is still expected to advertise what this would bring"
                hint = "turn it on, unless the overlay or the host stands in for it"
                path = (*_SETTINGS, "operands", operand, "enabled")
                yield warning(path, message, hint, operand_off_defect(operand))


def _release(spec: Cluster, choices: dict[str, ChosenDriver]) -> Iterator[SpecFinding]:
    release = installation.release_of(spec, operators.NVIDIA_GPU)
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    if any("storage" in choice.gpu_direct for choice in choices.values()):
        version = settings.gds_version or release.tag("gds")
        if failure := releases.FAILING.get(("gds", version)):
            message = f"GDS {version} {failure.symptom}"
            hint = f"say gdsVersion: {failure.way_out}"
            yield warning((*_SETTINGS, "gdsVersion"), message, hint, failure.symptom)
    if installation.stated_release(spec, operators.NVIDIA_GPU) not in (None, release.version):
        # Its row may come with a later release of ours, which would then change the default.
        for name, gpu in VENDOR.gpus(spec).items():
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


def _parameters(spec: Cluster) -> Iterator[SpecFinding]:
    message = "an edit of these reaches no node, since the operator notices only a new name"
    warned = set()
    for name, choice in chosen_drivers(spec).items():
        if not choice.driver.parameters:
            continue
        if not spec.edition.names_parameters_by_content:
            holder = in_group(name, "gpu") if name else ("operators", operators.NVIDIA_GPU.key)
            hint = f"{MOVE}, which reloads this driver once"
            yield warning((*holder, "driver", "parameters"), message, hint)
            continue
        for identity in map(parameters_identity, (name, "")):
            key = object_key(kinds.CONFIG_MAP, identity)
            if key not in warned and key in spec.objects and spec.objects[key].name:
                warned.add(key)
                hint = "change this name with each edit of driver.parameters, or leave it out"
                yield warning(
                    ("objects", key, "name"),
                    "is fixed, so an edit of the parameters reaches no node",
                    hint,
                )


def _other_nodes(spec: Cluster, choices: dict[str, ChosenDriver]) -> Iterator[SpecFinding]:
    """An adopted ClusterPolicy has one driver, for the nodes of an added group and for the rest."""
    settings = spec.operators.nvidia_gpu
    if not (spec.adopted and settings) or settings.driver_per_group:
        return
    is_split = has_driver_per_group(spec)
    for name, choice in choices.items():
        if name in spec.described_groups and choice != driver_of_other_nodes(spec):
            fate = "lose their driver" if is_split else "get this driver too"
            message = f"differs from the ClusterPolicy's, so the NVIDIA nodes in no group {fate}"
            hint = "state it under operators.nvidiaGpu, or give every node a group with `tidy`"
            yield warning(in_group(name, "gpu", "driver"), message, hint)


def _labels_by_card(spec: Cluster) -> Iterator[SpecFinding]:
    """NFD cannot see a group's selector, so its rule goes by the card."""
    for name, group in spec.groups.items():
        by_rule = labelling(spec, name).by_rule if group.selector else {}
        if acting := {k: v for k, v in by_rule.items() if k.startswith(nvidia.RESOURCE_PREFIX)}:
            message = f"NFD sets {describe(acting)} on every unlisted node with this card"
            if nvidia.MIG_CONFIG_LABEL in acting:
                message += ", which destroys any other MIG layout there"
            hint = "if the selector leaves any out, say nodeLabels: admin"
            yield warning(in_group(name, "selector"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if group.gpu and vendor_of(group.gpu) is VENDOR:
            yield from _gpu(group.gpu, in_group(name, "gpu"))
    choices = chosen_drivers(spec)
    gpus = VENDOR.gpus(spec)
    for name, choice in choices.items():
        card, path = (gpus[name].card, in_group(name, "gpu")) if name else (None, _SETTINGS)
        yield from _driver(choice, card, path)
        if choice.driver.tolerations is not None and not has_driver_per_group(spec):
            message, hint = "are an NVIDIADriver's, and none is rendered", "use the operator's own"
            yield warning((*path, "driver", "tolerations"), message, hint)
    yield from _release(spec, choices)
    yield from _upgrades(spec, choices)
    yield from _other_nodes(spec, choices)
    yield from _plugin(spec)
    yield from _own_config_maps(spec)
    features = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).gpu_direct
    # The others are the groups' default. This one brings the network operator to a group.
    yield from only_without_groups(spec, operators.NVIDIA_GPU, "gpu", gpuDirect="rdma" in features)
    yield from _parameters(spec)
    yield from mig.check(spec)
    yield from mps.check(spec)
    yield from vgpu.check(spec)
    yield from dra.check(spec)
    if can_label(spec):
        yield from _labels_by_card(spec)
