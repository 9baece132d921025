"""What a group of AMD cards needs: for containers, as virtual functions, or whole for VMs."""

from gitops.catalog import amd, cards, operators, vendors
from gitops.catalog.modes import Mode
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import Driver
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.vendors.vendor import GpuHostNeeds, Vendor


def has_module(gpu: Gpu) -> bool:
    """Whether the operator loads amdgpu or GIM through KMM."""
    return gpu.mode in amd.DRIVER_MODULES and gpu.driver.source != "inbox"


def is_bound_by_operator(gpu: Gpu) -> bool:
    """Whether the operator's worker binds the devices to vfio-pci."""
    return bool(gpu.passed_ids) and gpu.driver.source != "inbox"


def can_bind_at_boot(spec: Cluster, group: NodeGroup, gpu: Gpu) -> bool:
    """Whether a MachineConfig may bind them too. In a shared pool it would take others' cards."""
    topology = spec.openshift.topology
    is_alone = topology == "single-node" or not (spec.openshift.is_all_masters or group.pool)
    return is_bound_by_operator(gpu) and (is_alone or gpu.mode.makes_vfs)


class Amd(Vendor):
    names = vendors.AMD
    modes = (Mode.CONTAINER, Mode.VF_PASSTHROUGH, Mode.PF_PASSTHROUGH)
    fields = (
        *("vfDeviceId", "devicePlugin", "resourceName", "metrics", "labeller", "guest", "vfs"),
        "allocation",
        *("partition", "driver.version", "driver.source", "driver.image", "driver.pullSecret"),
        *("driver.parameters", "driver.rollout", "driver.sign", "driver.useSourceImage"),
        *("driver.upgrade.maxParallel", "driver.upgrade.maxUnavailable", "driver.upgrade.drain"),
        *("driver.upgrade.force", "driver.upgrade.timeoutSeconds", "driver.upgrade.reboot"),
    )
    dra_fields = (
        "allocation",
        "driver",
        "vfDeviceId",
        "metrics",
        "labeller",
        "guest",
        "vfs",
        "partition",
    )
    keeps_label_when_absent = True

    @property
    def operators(self) -> tuple[Operator, ...]:
        """AMD's watches Modules, and does not start without their CRD."""
        return *super().operators, operators.KMM

    def unfit_defaults(self, gpu: Gpu, default: Driver) -> set[str]:
        if not has_module(gpu):
            return set(Driver.model_fields) - ({"source"} if gpu.mode.has_driver else set())
        unfit = {"sign"} if gpu.driver.source == "prebuilt" else set()
        if gpu.mode.makes_vfs or gpu.driver.source != "build":
            unfit.add("use_source_image")
        # amdgpu and GIM are two modules, each with versions and parameters of its own.
        if gpu.mode.makes_vfs != (default.version or "").endswith(amd.GIM_VERSION_SUFFIX):
            unfit |= {"version", "parameters"}
        return unfit

    def container_resources(self, gpu: Gpu) -> dict[str, int]:
        if not gpu.device_plugin.enabled:
            return {}
        # A card that can be split reports its partition even while it is whole.
        splits = {} if gpu.guest else gpu.card.partitions
        partition = gpu.partition or next(iter(splits), "")
        name = amd.resource_name(gpu.mode, gpu.device_plugin.naming or "", partition)
        return {
            amd.DRA_DRIVER if gpu.uses_dra else name: (gpu.count or 1) * splits.get(partition, 1)
        }

    def passthrough_name(self, gpu: Gpu) -> str:
        return amd.resource_name(gpu.mode, gpu.device_plugin.naming or "")

    def hardware_rules(self, spec: Cluster) -> dict[str, dict[str, list[str]]]:
        in_use = [group.gpu.card for group in self.groups(spec).values() if group.gpu]
        known = in_use or [card for card in cards.CARDS if card.vendor == self.names.name]
        by_label = {
            amd.GPU_LABEL: [id_ for card in known for id_ in card.ids],
            amd.VF_LABEL: [card.vf_id for card in known if card.vf_id],
        }
        return {
            label: {"vendor": [amd.VENDOR_ID], "device": ids}
            for label, ids in by_label.items()
            if ids
        }

    def hardware_labels(self, gpu: Gpu) -> dict[str, str]:
        return {amd.VF_LABEL if gpu.guest else amd.GPU_LABEL: "true"}

    def setting_labels(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> dict[str, str]:
        return {amd.PARTITION_LABEL: gpu.partition} if gpu.partition and group.present else {}

    def host_needs(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> GpuHostNeeds:
        amdgpu = frozenset({amd.GPU_MODULE})
        if not (has_module(gpu) or gpu.passed_ids):
            return GpuHostNeeds(inbox_modules=amdgpu)
        if not (spec.edition.binds_amd_at_boot and can_bind_at_boot(spec, group, gpu)):
            return GpuHostNeeds(amdgpu)
        # The operator's worker binds by address, and misses a GIM reload or its own restart.
        ids = frozenset(f"{amd.VENDOR_ID}:{device}" for device in gpu.passed_ids if device)
        return GpuHostNeeds(amdgpu, ids, frozenset({amd.VFIO_OPTION}))

    def eviction_taint(self, gpu: Gpu) -> Obj | None:
        return amd.PARTITION_TAINT if gpu.partition else None

    def rollout(self, spec: Cluster, gpu: Gpu) -> str:
        is_single = spec.openshift.topology == "single-node"
        is_held = is_single and has_module(gpu) and spec.edition.holds_amd_on_single_node
        return "manual" if is_held else gpu.driver.rollout

    def module_kind(self, gpu: Gpu) -> Kind | None:
        return kinds.DEVICE_CONFIG if has_module(gpu) else None


VENDOR = Amd()
