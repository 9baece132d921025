"""What a group of NVIDIA cards needs: a driver, a MIG layout and sharing, or VMs' devices."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gitops.catalog import marks, nvidia, openshift, operators, releases, vendors
from gitops.catalog.card_limits import branch_of
from gitops.catalog.cards import Card
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, flag, items, mapping, number
from gitops.kube.objects import key_of
from gitops.spec import installation
from gitops.spec.fingerprints import fingerprint
from gitops.spec.models.cluster import Cluster, object_key
from gitops.spec.models.drivers import Driver, Upgrade
from gitops.spec.models.gpu import Gpu, Mps, TimeSlicing, Vgpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.operators import NvidiaGpu
from gitops.spec.vendors.vendor import GpuHostNeeds, UnreadField, Vendor
from gitops.stack.embedded import embedded
from gitops.stack.nvidia.sharing import method_of

#: In place of a version: the ClusterPolicy names none, and the operator takes its own.
BUNDLED = "bundled"
WORKLOAD_VARIABLE = "WITH_WORKLOAD"
PLUGIN_CONFIGS = "device-plugin-config"
#: Under a GPUCluster the operator heeds these, and not the one label for all operands.
_DRA_SWITCHES = (nvidia.DRIVER_LABEL, nvidia.DRA_PLUGIN_LABEL, *nvidia.DRA_CLIENT_LABELS)
#: What the operator still reads of the ClusterPolicy's driver where there are NVIDIADrivers.
_ALWAYS_READ = ("enabled", "useNvidiaDriverCRD", "upgradePolicy")
NEEDS_OPEN_MODULES = frozenset({"dma-buf", "storage"})


@dataclass(frozen=True)
class ChosenDriver:
    driver: Driver
    gpu_direct: frozenset[str]

    @property
    def policy(self) -> tuple[str, Upgrade]:
        return self.driver.rollout, self.driver.upgrade


def default_version(spec: Cluster, card: Card | None) -> str:
    """The release's driver, or for an old card the last one before it that drives the card."""
    release = installation.release_of(spec, operators.NVIDIA_GPU)
    known = releases.RELEASES[operators.NVIDIA_GPU.key]
    tags = [r.tag("driver") for r in known if r.version <= release.version]
    last = card.last_branch if card else None
    return next(tag for tag in reversed(tags) if last is None or branch_of(tag) <= last)


def _resolved(
    spec: Cluster, driver: Driver, direct: Sequence[str], card: Card | None
) -> ChosenDriver:
    version = driver.version or default_version(spec, card)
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
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    return _resolved(spec, settings.driver or Driver.blank(), settings.gpu_direct, None)


def chosen_drivers(spec: Cluster) -> dict[str, ChosenDriver]:
    """Each group's driver with its defaults filled in. One for no group has the name "" here."""
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    if VENDOR.stands_alone(spec):
        return {"": driver_of_other_nodes(spec)}

    def features(gpu: Gpu) -> Sequence[str]:
        declines = "gpu_direct" in gpu.model_fields_set and not spec.adopted
        return gpu.gpu_direct or (() if declines else settings.gpu_direct)

    return {
        name: _resolved(spec, gpu.driver, features(gpu), gpu.card)
        for name, gpu in VENDOR.gpus(spec).items()
        if gpu.mode.has_driver
    }


def uses_dra(spec: Cluster) -> bool:
    """Whether the operator serves a GPUCluster, and so no ClusterPolicy."""
    return any(gpu.uses_dra for gpu in VENDOR.gpus(spec).values())


def vgpus_of(spec: Cluster) -> dict[str, Vgpu]:
    """The settings of each group that runs the vGPU manager."""
    gpus = VENDOR.gpus(spec).items()
    return {name: gpu.vgpu for name, gpu in gpus if gpu.vgpu and gpu.mode is Mode.VGPU}


def has_driver_per_group(spec: Cluster) -> bool:
    """Whether each group has an NVIDIADriver. If not, the ClusterPolicy holds the one driver."""
    choices = chosen_drivers(spec)
    managers = {(each.manager_image, each.pull_secret) for each in vgpus_of(spec).values()}
    if not (choices or managers) or "" in choices:
        return False
    first = next(iter(choices.values()), None)
    differ = len(managers) > 1 or any(choice != first for choice in choices.values())
    return (
        differ
        or (spec.operators.nvidia_gpu or NvidiaGpu.blank()).driver_per_group
        or uses_dra(spec)
    )


def driver_holders(spec: Cluster) -> dict[str, str]:
    """The group whose NVIDIADriver each runs: groups that would render the same one share it."""
    gpus, choices = VENDOR.gpus(spec), chosen_drivers(spec)
    holders = {name: name for name in choices}
    stating = [name for name in choices if name and gpus[name].selector]
    # A group that an entry under `objects:` names keeps its object.
    stating.sort(key=lambda name: object_key(kinds.NVIDIA_DRIVER, name) not in spec.objects)
    said = {n: (gpus[n].selector, choices[n], spec.node_groups[n].tolerate_taints) for n in stating}
    return holders | {n: next(first for first in said if said[first] == said[n]) for n in said}


def sandbox_stops_upgrades(spec: Cluster) -> bool:
    """Whether VMs' groups stop automatic upgrades. They spare only the NVIDIADrivers of 26.7."""
    if not any(gpu.mode.for_vms for gpu in VENDOR.gpus(spec).values()):
        return False
    release = installation.release_of(spec, operators.NVIDIA_GPU).version
    return not (release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY and has_driver_per_group(spec))


def parameters_identity(group: str) -> str:
    """The end of the key of the ConfigMap that holds a driver's parameters."""
    return f"{group or 'nvidia'}-module-parameters"


def _own_documents(spec: Cluster, config_map: str | None) -> dict[str, Obj]:
    """The keys of one of the operator's `configMaps`, less those that are no YAML."""
    data = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).config_maps.get(config_map or "", {})
    documents = {}
    for key in data:
        with suppress(MalformedError):
            documents[key] = embedded({key: str(data[key])}, key)
    return documents


def own_layouts(spec: Cluster) -> Obj:
    """The layouts in the site's own ConfigMap, by name."""
    name = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).mig_config
    layouts = _own_documents(spec, name).get(nvidia.LAYOUTS_KEY, {}).get(nvidia.MIG_LAYOUTS)
    return layouts if isinstance(layouts, dict) else {}


def own_plugin_configs(spec: Cluster) -> dict[str, Obj]:
    name = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).plugin_config
    return _own_documents(spec, name or PLUGIN_CONFIGS)


def profiles_by_card(entries: object, gpu: Gpu) -> list[Obj] | None:
    """What a layout of the MIG manager makes on each card of a node. None if it is malformed."""
    ids = {f"0x{id_}{gpu.card.vendor_id}" for id_ in gpu.card.ids}
    made: list[Obj] = [{} for _ in range(gpu.count or 1)]
    try:
        for entry in items({"layout": entries}, "layout"):
            named = entry.get("device-filter") or list(ids)
            if ids & {str(each).lower() for each in (named if type(named) is list else [named])}:
                chosen = entry.get("devices")
                profiles = mapping(entry, "mig-devices") if flag(entry, "mig-enabled") else {}
                for index in range(len(made)):
                    if chosen == "all" or (type(chosen) is list and index in chosen):
                        made[index] = profiles
    except MalformedError:
        return None
    return made


def sharing_in(config: Obj) -> Obj | None:
    """A plugin's config as a group's `timeSlicing` or `mps`, under that key.

    Empty if it shares nothing, and None if a group cannot say how it does.
    """
    try:
        sharing, method = mapping(config, "sharing"), method_of(config)
        resources = items(sharing, method, "resources")
        replicas = {number(resource, "replicas") for resource in resources}
        rename = flag(sharing, method, "renameByDefault")
    except MalformedError:
        return None
    is_partial = any(resource.keys() - {"name", "replicas"} for resource in resources)
    if is_partial or len(replicas) > 1 or min(replicas, default=2) < 2:
        return None
    return {method: {"replicas": replicas.pop(), "rename": rename}} if replicas else {}


def _shares_alike(config: Obj, gpu: Gpu) -> bool:
    method = gpu.sharing_method
    if not gpu.sharing or sharing_in(config) != {method: gpu.sharing.model_dump()}:
        return False
    shared = {str(each.get("name")) for each in config["sharing"][method]["resources"]}
    return shared >= unshared_resources(gpu).keys()


def _name_among(ours: str, theirs: Obj, is_alike: Callable[[Any], bool]) -> str:
    """The site's own name for the same thing, else ours, in a form that the site has not taken."""
    alike = [name for name, entry in theirs.items() if is_alike(entry)]
    if alike:
        return ours if ours in alike else alike[0]
    return f"{ours}-{marks.NAMESPACE}" if ours in theirs else ours


def mig_config_name(spec: Cluster, gpu: Gpu) -> str:
    if gpu.mig is None:
        return nvidia.MIG_DISABLED
    if not (theirs := own_layouts(spec)):
        return _usual_mig_name(gpu)
    wanted: list[Obj] = [{} for _ in range(gpu.count or 1)]
    for part in gpu.mig.parts(gpu.card):
        wanted = [
            dict(part.profiles) if i in (part.cards or [i]) else w for i, w in enumerate(wanted)
        ]
    return _name_among(_usual_mig_name(gpu), theirs, lambda e: profiles_by_card(e, gpu) == wanted)


def plugin_config_name(spec: Cluster, gpu: Gpu) -> str:
    theirs = own_plugin_configs(spec)
    default = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).plugin_default
    if default and _shares_alike(theirs.get(default, {}), gpu):
        return default
    return _name_among(_usual_plugin_name(gpu), theirs, lambda config: _shares_alike(config, gpu))


def _usual_mig_name(gpu: Gpu) -> str:
    assert gpu.mig
    if gpu.mig.profile:
        return f"all-{gpu.mig.profile}"
    layout = [(sorted(part.cards or ()), part.profiles) for part in gpu.mig.layout]
    return f"custom-{fingerprint([gpu.count, layout])}"


def _usual_plugin_name(gpu: Gpu) -> str:
    assert gpu.sharing
    name = f"{'mps' if gpu.mps else 'time-slicing'}-{gpu.sharing.replicas}"
    if gpu.sharing.rename:
        name += "-shared"
    sliced = sorted(unshared_resources(gpu))
    return name if sliced == [nvidia.GPU_RESOURCE] else f"{name}-{fingerprint(sliced)}"


def unshared_resources(gpu: Gpu) -> dict[str, int]:
    """What the device plugin finds on one node, before it shares any."""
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
    modes = (Mode.CONTAINER, Mode.PF_PASSTHROUGH, Mode.VGPU)
    fields = (
        *("devicePlugin.enabled", "resourceName", "metrics", "gpuDirect", "mig", "timeSlicing"),
        *("driver.version", "driver.source", "driver.image", "driver.pullSecret", "driver.env"),
        *("driver.parameters", "driver.rollout", "driver.kernelModuleType", "driver.upgrade.drain"),
        *("driver.upgrade.maxParallel", "driver.upgrade.maxUnavailable", "driver.upgrade.force"),
        *("driver.upgrade.deleteEmptyDir", "driver.upgrade.timeoutSeconds"),
        *("driver.peermem", "driver.tolerations", "allocation", "mps", "vgpu"),
    )
    dra_fields = ("allocation", "driver", "metrics", "gpuDirect")
    has_driver_without_groups = True

    def is_operated(self, gpu: Gpu) -> bool:
        return not is_bound_by_host(gpu)

    def with_settings(self, spec: Cluster, gpu: Gpu) -> Gpu:
        settings = spec.operators.nvidia_gpu
        if settings is None or gpu.mode.for_vms:
            return gpu
        if gpu.mig and not gpu.mig.strategy and settings.mig_strategy == "mixed":
            gpu = gpu.model_copy(update={"mig": gpu.mig.model_copy(update={"strategy": "mixed"})})
        default = own_plugin_configs(spec).get(settings.plugin_default or "", {})
        if gpu.sharing or gpu.unknown_mig_profiles or not (sharing := sharing_in(default)):
            return gpu
        if nvidia.MPS in sharing:
            shared = gpu.model_copy(update={"mps": Mps.model_construct(**sharing[nvidia.MPS])})
        else:
            slicing = TimeSlicing.model_construct(**sharing[nvidia.TIME_SLICING])
            shared = gpu.model_copy(update={"time_slicing": slicing})
        return shared if _shares_alike(default, shared) else gpu

    def mode_refusal(self, gpu: Gpu) -> tuple[str, str]:
        message = f"{gpu.card.name} has no virtual functions without NVIDIA's licensed vGPU"
        return message, f"use {Mode.PF_PASSTHROUGH} or {Mode.VGPU}"

    def container_resources(self, gpu: Gpu) -> dict[str, int]:
        if gpu.uses_dra:
            return {nvidia.DRA_DRIVER: gpu.count or 1}
        sharing = gpu.sharing
        suffix = nvidia.SHARED_SUFFIX if sharing and sharing.rename else ""
        return {
            name + suffix: count * (sharing.replicas if sharing else 1)
            for name, count in unshared_resources(gpu).items()
        }

    def passthrough_name(self, gpu: Gpu) -> str:
        """NVIDIA's plugin has a name of its own for each card. KubeVirt advertises any."""
        if gpu.mode is Mode.VGPU:
            return gpu.vgpu_type.resource if gpu.vgpu_type else ""
        name = gpu.card.sandbox_name or (gpu.model if is_bound_by_host(gpu) else None)
        return nvidia.RESOURCE_PREFIX + name if name else ""

    def setting_labels(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> dict[str, str]:
        if is_bound_by_host(gpu) or not group.present:
            # The operator takes every NVIDIA card in the cluster, unless told otherwise.
            switches = (nvidia.OPERANDS_LABEL, *(_DRA_SWITCHES if uses_dra(spec) else ()))
            return dict.fromkeys(switches, "false") if self.is_used(spec) else {}
        if gpu.uses_dra:
            return {}
        if gpu.vgpu_type:
            return {
                nvidia.WORKLOAD_LABEL: nvidia.VM_VGPU,
                nvidia.VGPU_CONFIG_LABEL: gpu.vgpu_type.name,
            }
        if gpu.mode.for_vms:
            return {nvidia.WORKLOAD_LABEL: nvidia.VM_PASSTHROUGH}
        labels = {nvidia.MIG_CONFIG_LABEL: mig_config_name(spec, gpu)} if gpu.card.mig else {}
        default = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).plugin_default
        if gpu.sharing and (name := plugin_config_name(spec, gpu)) != default:
            labels[nvidia.PLUGIN_CONFIG_LABEL] = name
        return labels

    def unchecked_labels(self, spec: Cluster) -> dict[str, dict[str, str]]:
        """The owner label, which the operator fails to set on a node listed after it joined.

        Only for listed nodes: a rule by card would also claim those that a selector leaves out.
        """
        release = installation.release_of(spec, operators.NVIDIA_GPU).version
        if release < releases.NVIDIA_DRIVER_OWNERS or not has_driver_per_group(spec):
            return {}
        holders = driver_holders(spec) | {name: name for name in vgpus_of(spec)}
        return {
            name: {nvidia.DRIVER_OWNER_LABEL: owner}
            for name, holder in holders.items()
            if not spec.omits(kinds.NVIDIA_DRIVER, holder)
            if spec.node_groups[name].nodes and spec.node_groups[name].node_labels == "nfd"
            if len(owner := spec.name_of(kinds.NVIDIA_DRIVER, holder)) <= openshift.MAX_LABEL_VALUE
        }

    def unread_fields(self, spec: Cluster, built: list[Obj]) -> list[UnreadField]:
        """With `driverPerGroup` the ClusterPolicy's were never read, and no edit has lost them."""
        if (spec.operators.nvidia_gpu or NvidiaGpu.blank()).driver_per_group:
            return []
        drivers = [mapping(obj, "spec") for obj in built if key_of(obj).is_a(kinds.NVIDIA_DRIVER)]
        return [
            UnreadField(obj, ("spec", "driver", name), kinds.NVIDIA_DRIVER)
            for obj in built
            if key_of(obj).is_a(kinds.CLUSTER_POLICY) and has_driver_per_group(spec)
            for name, value in mapping(obj, "spec", "driver").items()
            if name not in _ALWAYS_READ and all(each.get(name) != value for each in drivers)
        ]

    def rollout(self, spec: Cluster, gpu: Gpu) -> str:
        """No upgrade policy covers a vGPU manager, so only a rolling DaemonSet replaces one."""
        if gpu.mode is not Mode.VGPU:
            return gpu.driver.rollout
        strategy = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).update_strategy
        return "manual" if strategy == "OnDelete" or has_driver_per_group(spec) else "automatic"

    def host_needs(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> GpuHostNeeds:
        if not is_bound_by_host(gpu):
            return GpuHostNeeds()
        ids = frozenset(f"{nvidia.VENDOR_ID}:{device}" for device in gpu.passed_ids)
        return GpuHostNeeds(frozenset({nvidia.INBOX_MODULE}), ids)


VENDOR = Nvidia()
