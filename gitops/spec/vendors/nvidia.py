"""What a group of NVIDIA cards needs: a driver, a MIG layout and time slicing, or passthrough."""

from collections.abc import Sequence
from dataclasses import dataclass

from gitops.catalog import nvidia, openshift, operators, releases, vendors
from gitops.catalog.card_limits import branch_of
from gitops.catalog.cards import Card
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.spec import installation
from gitops.spec.fingerprints import fingerprint
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import Driver, Upgrade
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.operators import NvidiaGpu
from gitops.spec.vendors.vendor import GpuHostNeeds, Vendor

NEEDS_OPEN_MODULES = frozenset({"dma-buf", "storage"})


@dataclass(frozen=True)
class ChosenDriver:
    driver: Driver
    gpu_direct: frozenset[str]

    @property
    def policy(self) -> tuple[str, Upgrade]:
        return self.driver.rollout, self.driver.upgrade


def _default_version(spec: Cluster, card: Card | None) -> str:
    """The release's driver, or for an old card the last one before it that drives the card."""
    release = installation.release_of(spec, operators.NVIDIA_GPU)
    known = releases.RELEASES[operators.NVIDIA_GPU.key]
    tags = [r.tag("driver") for r in known if r.version <= release.version]
    last = card.last_branch if card else None
    return next(tag for tag in reversed(tags) if last is None or branch_of(tag) <= last)


def _resolved(
    spec: Cluster, driver: Driver, direct: Sequence[str], card: Card | None
) -> ChosenDriver:
    version = driver.version or _default_version(spec, card)
    if driver.source == "prebuilt" and not driver.version:
        # Precompiled images are tagged by branch.
        version = str(branch_of(version))
    module_type: str = driver.kernel_module_type
    # An older operator has no `auto`, and would load the proprietary modules.
    chooses = (
        installation.release_of(spec, operators.NVIDIA_GPU).version >= releases.NVIDIA_MODULE_TYPE
    )
    for_card = card and card.module_type == "open" and not chooses
    if module_type == "auto" and (for_card or NEEDS_OPEN_MODULES.intersection(direct)):
        module_type = "open"
    upgrade = driver.upgrade
    if upgrade.delete_empty_dir is None and spec.edition.evicts_empty_dirs:
        upgrade = upgrade.model_copy(update={"delete_empty_dir": True})
    filled = driver.model_copy(
        update={"version": version, "kernel_module_type": module_type, "upgrade": upgrade}
    )
    return ChosenDriver(filled, frozenset(direct))


def driver_of_other_nodes(spec: Cluster) -> ChosenDriver:
    """What the operator's own settings give a node that is in no group."""
    settings = spec.operators.nvidia_gpu or NvidiaGpu()
    return _resolved(spec, settings.driver or Driver(), settings.gpu_direct, None)


def chosen_drivers(spec: Cluster) -> dict[str, ChosenDriver]:
    """Each group's driver with its defaults filled in. One for no group has the name "" here."""
    settings = spec.operators.nvidia_gpu or NvidiaGpu()
    if VENDOR.stands_alone(spec):
        return {"": driver_of_other_nodes(spec)}
    return {
        name: _resolved(spec, gpu.driver, gpu.gpu_direct or settings.gpu_direct, gpu.card)
        for name, gpu in VENDOR.gpus(spec).items()
        if gpu.mode.has_driver
    }


def has_driver_per_group(spec: Cluster) -> bool:
    """Whether each group has an NVIDIADriver. If not, the ClusterPolicy holds the one driver."""
    choices = chosen_drivers(spec)
    if not choices or "" in choices:
        return False
    first = next(iter(choices.values()))
    wanted = (spec.operators.nvidia_gpu or NvidiaGpu()).driver_per_group
    return wanted or any(choice != first for choice in choices.values())


def sandbox_stops_upgrades(spec: Cluster) -> bool:
    """Whether passthrough stops automatic upgrades. It spares only the NVIDIADrivers of 26.7."""
    if not any(gpu.passed_ids for gpu in VENDOR.gpus(spec).values()):
        return False
    release = installation.release_of(spec, operators.NVIDIA_GPU).version
    return not (release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY and has_driver_per_group(spec))


def parameters_identity(group: str) -> str:
    """The end of the key of the ConfigMap that holds a driver's parameters."""
    return f"{group or 'nvidia'}-module-parameters"


def mig_config_name(gpu: Gpu) -> str:
    if gpu.mig is None:
        return nvidia.MIG_DISABLED
    if gpu.mig.profile:
        return f"all-{gpu.mig.profile}"
    layout = [(sorted(part.cards or ()), part.profiles) for part in gpu.mig.layout]
    return f"custom-{fingerprint([gpu.count, layout])}"


def plugin_config_name(gpu: Gpu) -> str:
    assert gpu.time_slicing
    name = f"time-slicing-{gpu.time_slicing.replicas}"
    if gpu.time_slicing.rename:
        name += "-shared"
    sliced = sorted(unshared_resources(gpu))
    return name if sliced == [nvidia.GPU_RESOURCE] else f"{name}-{fingerprint(sliced)}"


def unshared_resources(gpu: Gpu) -> dict[str, int]:
    """What the device plugin finds on one node, before time slicing."""
    instances, whole = gpu.mig_instances()
    if gpu.mig and gpu.mig.naming == "single":
        return {nvidia.GPU_RESOURCE: instances.total()}
    found = {nvidia.mig_resource(profile): count for profile, count in sorted(instances.items())}
    return found | ({nvidia.GPU_RESOURCE: whole} if whole else {})


def is_bound_by_host(gpu: Gpu) -> bool:
    """Whether a MachineConfig binds the cards to vfio-pci, with no operator."""
    return gpu.mode is Mode.PF_PASSTHROUGH and not gpu.device_plugin.enabled


class Nvidia(Vendor):
    names = vendors.NVIDIA
    modes = (Mode.CONTAINER, Mode.PF_PASSTHROUGH)
    fields = (
        *("devicePlugin.enabled", "resourceName", "metrics", "gpuDirect", "mig", "timeSlicing"),
        *("driver.version", "driver.source", "driver.image", "driver.pullSecret", "driver.env"),
        *("driver.parameters", "driver.rollout", "driver.kernelModuleType", "driver.upgrade.drain"),
        *("driver.upgrade.maxParallel", "driver.upgrade.maxUnavailable", "driver.upgrade.force"),
        *("driver.upgrade.deleteEmptyDir", "driver.upgrade.timeoutSeconds"),
    )
    has_driver_without_groups = True

    def is_operated(self, gpu: Gpu) -> bool:
        return not is_bound_by_host(gpu)

    def mode_refusal(self, gpu: Gpu) -> tuple[str, str]:
        message = f"{gpu.card.name} has no virtual functions without NVIDIA's licensed vGPU"
        return message, f"use {Mode.PF_PASSTHROUGH}"

    def container_resources(self, gpu: Gpu) -> dict[str, int]:
        slicing = gpu.time_slicing
        suffix = nvidia.SHARED_SUFFIX if slicing and slicing.rename else ""
        return {
            name + suffix: count * (slicing.replicas if slicing else 1)
            for name, count in unshared_resources(gpu).items()
        }

    def passthrough_name(self, gpu: Gpu) -> str:
        """NVIDIA's plugin has a name of its own for each card. KubeVirt advertises any."""
        name = gpu.card.sandbox_name or (gpu.model if is_bound_by_host(gpu) else None)
        return nvidia.RESOURCE_PREFIX + name if name else ""

    def setting_labels(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> dict[str, str]:
        if is_bound_by_host(gpu) or not group.present:
            # The operator takes every NVIDIA card in the cluster, unless told otherwise.
            return {nvidia.OPERANDS_LABEL: "false"} if self.is_used(spec) else {}
        if gpu.passed_ids:
            return {nvidia.WORKLOAD_LABEL: nvidia.VM_PASSTHROUGH}
        labels = {nvidia.MIG_CONFIG_LABEL: mig_config_name(gpu)} if gpu.card.mig else {}
        if gpu.time_slicing:
            labels[nvidia.PLUGIN_CONFIG_LABEL] = plugin_config_name(gpu)
        return labels

    def unchecked_labels(self, spec: Cluster) -> dict[str, dict[str, str]]:
        """The owner label, which the operator fails to set on a node listed after it joined.

        Only for listed nodes: a rule by card would also claim those that a selector leaves out.
        """
        release = installation.release_of(spec, operators.NVIDIA_GPU).version
        if release < releases.NVIDIA_DRIVER_OWNERS or not has_driver_per_group(spec):
            return {}
        return {
            name: {nvidia.DRIVER_OWNER_LABEL: owner}
            for name, gpu in self.gpus(spec).items()
            if not (gpu.passed_ids or spec.omits(kinds.NVIDIA_DRIVER, name))
            if spec.node_groups[name].nodes and spec.node_groups[name].node_labels == "nfd"
            if len(owner := spec.name_of(kinds.NVIDIA_DRIVER, name)) <= openshift.MAX_LABEL_VALUE
        }

    def host_needs(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> GpuHostNeeds:
        if not is_bound_by_host(gpu):
            return GpuHostNeeds()
        ids = frozenset(f"{nvidia.VENDOR_ID}:{device}" for device in gpu.passed_ids)
        return GpuHostNeeds(frozenset({nvidia.INBOX_MODULE}), ids)


VENDOR = Nvidia()
