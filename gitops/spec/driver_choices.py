"""The drivers that a spec asks for, with their defaults filled in."""

from dataclasses import dataclass

from gitops.catalog import amd, operators, releases
from gitops.catalog.card_limits import branch_of
from gitops.catalog.cards import Card
from gitops.spec import usage
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import DocaDriver, Driver, Upgrade
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.operators import NvidiaGpu, NvidiaNetwork

NEEDS_OPEN_MODULES = frozenset({"dma-buf", "storage"})


@dataclass(frozen=True)
class ChosenDriver:
    driver: Driver
    direct: frozenset[str]

    @property
    def policy(self) -> tuple[str, Upgrade]:
        return self.driver.rollout, self.driver.upgrade


def _default_version(spec: Cluster, card: Card | None) -> str:
    """The release's driver, or for an old card the last one before it that drives the card."""
    release = usage.release_of(spec, operators.NVIDIA_GPU)
    known = releases.RELEASES[operators.NVIDIA_GPU.key]
    tags = [r.tag("driver") for r in known if r.version <= release.version]
    last = card.last_branch if card else None
    return next(tag for tag in reversed(tags) if last is None or branch_of(tag) <= last)


def _resolved(spec: Cluster, driver: Driver, direct: list[str], card: Card | None) -> ChosenDriver:
    version = driver.version or _default_version(spec, card)
    if driver.source == "prebuilt" and not driver.version:
        # Precompiled images are tagged by branch.
        version = str(branch_of(version))
    module_type: str = driver.kernel_module_type
    # An older operator has no `auto`, and would load the proprietary modules.
    chooses = usage.release_of(spec, operators.NVIDIA_GPU).version >= releases.NVIDIA_MODULE_TYPE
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


def nvidia_drivers(spec: Cluster) -> dict[str, ChosenDriver]:
    """By group. A driver that is stated for no group has the name ""."""
    settings = spec.operators.nvidia_gpu or NvidiaGpu()
    if usage.stands_alone(spec, operators.NVIDIA_GPU):
        return {"": _resolved(spec, settings.driver or Driver(), list(settings.gpu_direct), None)}
    return {
        name: _resolved(spec, gpu.driver, list(gpu.gpu_direct), gpu.card)
        for name, gpu in usage.gpus_under(spec, operators.NVIDIA_GPU).items()
        if gpu.mode == amd.CONTAINER
    }


def has_driver_objects(spec: Cluster) -> bool:
    """Whether each group has an NVIDIADriver. If not, the ClusterPolicy holds the one driver."""
    choices = nvidia_drivers(spec)
    if not choices or "" in choices:
        return False
    first = next(iter(choices.values()))
    wanted = (spec.operators.nvidia_gpu or NvidiaGpu()).driver_per_group
    return wanted or any(choice != first for choice in choices.values())


def sandbox_stops_upgrades(spec: Cluster) -> bool:
    """With sandbox workloads on, the operator upgrades only the NVIDIADrivers of 26.7."""
    if not any(gpu.passed_ids for gpu in usage.gpus_under(spec, operators.NVIDIA_GPU).values()):
        return False
    release = usage.release_of(spec, operators.NVIDIA_GPU).version
    return not (release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY and has_driver_objects(spec))


def parameters_identity(group: str) -> str:
    """The end of the key of the ConfigMap that holds a driver's parameters."""
    return f"{group or 'nvidia'}-module-parameters"


def rollout_of(spec: Cluster, gpu: Gpu) -> str:
    is_single = spec.openshift.topology == "single-node"
    is_held = is_single and gpu.has_amd_module and spec.edition.holds_amd_on_single_node
    return "manual" if is_held else gpu.driver.rollout


def doca_driver(spec: Cluster) -> DocaDriver | None:
    """One NicClusterPolicy holds one driver, so the first that a group states is everyone's."""
    wanting = [group for group in spec.present_groups.values() if group.wants_doca]
    if not wanting:
        return (spec.operators.nvidia_network or NvidiaNetwork()).driver
    return next((group.rdma.driver for group in wanting if group.rdma.driver), DocaDriver())


def sriov_waits_for_doca(spec: Cluster) -> bool:
    """Loading DOCA destroys VFs, so the daemon waits for it. Other NICs would wait for ever."""
    functions = [f for group in spec.present_groups.values() for f in group.rdma.sriov.values()]
    return doca_driver(spec) is not None and all(f.is_mellanox for f in functions)
