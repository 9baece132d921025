"""What an AMD card, or the AMD operator, cannot do."""

from collections.abc import Iterator

from gitops.catalog import amd, card_limits, operators, releases
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import usage
from gitops.spec.checks.fields import idle
from gitops.spec.driver_choices import rollout_of
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup

_MODULE_FIELDS = ("version", "image", "pull_secret", "parameters", "rollout", "upgrade", "sign")


def _mode(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    card, makes_vfs = gpu.card, gpu.mode == amd.VF_PASSTHROUGH
    if (makes_vfs or gpu.guest) and (limit := card_limits.lacks_vfs(card)):
        hint = "use pf-passthrough or container" if gpu.model else "give vfDeviceId"
        yield SpecFinding((*path, "mode" if makes_vfs else "guest"), limit, hint)
    elif makes_vfs and gpu.has_amd_module and card.vf_id not in amd.AWAITED_VF_IDS:
        message = (
            f"the operator's vfio worker does not know VF id {card.vf_id}, and may never start"
        )
        yield warning((*path, "mode"), message, "check your operator release for a fix")
    if not makes_vfs:
        yield from idle(gpu, path, ["vfs"], "outside vf-passthrough")
    if gpu.mode != amd.CONTAINER:
        yield from idle(gpu, path, ["guest", "partition"], "outside container mode")
    elif gpu.guest:
        yield from idle(gpu, path, ["partition"], "on a guest")
    elif gpu.partition and (limit := card_limits.lacks_partition(card, gpu.partition)):
        yield SpecFinding((*path, "partition"), limit, did_you_mean(gpu.partition, card.partitions))


def _driver(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    driver = gpu.driver
    yield from idle(driver, path, ["kernel_module_type", "env"], "on an AMD card")
    yield from idle(driver.upgrade, (*path, "upgrade"), ["delete_empty_dir"], "on an AMD card")
    if not gpu.has_amd_module:
        yield from idle(driver, path, _MODULE_FIELDS, "where the operator loads no driver")
    elif driver.source == "prebuilt" and not driver.image:
        yield SpecFinding((*path, "source"), "a prebuilt driver needs image")
    elif driver.source == "prebuilt":
        yield from idle(driver, path, ["sign"], "on a prebuilt driver")
    if gpu.mode != amd.CONTAINER or driver.source != "build":
        yield from idle(driver, path, ["use_source_image"], "where amdgpu is not built")
    if any(p.startswith(f"{amd.VF_COUNT_PARAMETER}=") for p in driver.parameters):
        message = f"{amd.VF_COUNT_PARAMETER} changes the count that nodes must advertise"
        yield SpecFinding((*path, "parameters"), message, "say gpu.vfs instead")


def _plugin(spec: Cluster, gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    plugin, place = gpu.device_plugin, (*path, "devicePlugin")
    if not plugin.enabled:
        yield from idle(plugin, place, ["image", "naming"], "with the plugin off")
        if usage.release_of(spec, operators.AMD_GPU).version < releases.AMD_PLUGIN_SWITCH:
            since = releases.dotted(releases.AMD_PLUGIN_SWITCH)
            yield SpecFinding(
                (*place, "enabled"), f"the operator can turn it off only from {since}"
            )
    elif gpu.passed_ids:
        yield from idle(gpu, path, ["resource_name"], "while AMD's plugin names the resource")
        if not plugin.image:
            message = f"AMD's default plugin image cannot advertise devices in {gpu.mode}"
            hint = "give devicePlugin.image, or say devicePlugin.enabled: false"
            yield SpecFinding((*path, "mode"), message, hint, warning=spec.adopted)


def _group(spec: Cluster, name: str, group: NodeGroup, gpu: Gpu) -> Iterator[SpecFinding]:
    if gpu.passed_ids and gpu.driver.source != "inbox" and group.tolerate_taints:
        message = "the operator's vfio worker takes no tolerations, and may be kept off the nodes"
        yield warning(in_group(name, "tolerateTaints"), message)
    reboots = rollout_of(spec, gpu) == "automatic" and gpu.driver.upgrade.reboot
    if gpu.has_amd_module and reboots and group.barring_taints:
        message = "the operator's reboot pod cannot tolerate these, so an upgrade reboots no node"
        hint = "say gpu.driver.upgrade.reboot: false, and reboot the nodes yourself"
        yield warning(in_group(name, "tolerateTaints"), message, hint)
    if any(t.startswith(amd.PARTITION_TAINT["key"]) for t in group.tolerate_taints):
        message = "the partition taint must evict the device plugin"
        yield SpecFinding(in_group(name, "tolerateTaints"), message, "leave it out")
    for entry, module in group.kernel_modules.items() if gpu.has_amd_module else ():
        for each in set(module.modules) & set(amd.DRIVER_MODULES.values()):
            message = f"would be a second loader of {each}, beside the AMD operator's own Module"
            hint = "say gpu.driver.source: inbox, or drop this entry"
            yield SpecFinding(in_group(name, "kernelModules", entry, "modules"), message, hint)


def _leaving(spec: Cluster, name: str, group: NodeGroup, gpu: Gpu) -> Iterator[SpecFinding]:
    is_bound = gpu.bound_by_amd and gpu.mode == amd.PF_PASSTHROUGH
    if is_bound and not group.present and not spec.omits(kinds.DEVICE_CONFIG, name):
        message = "if a node reboots before its DeviceConfig is pruned, that deletion never ends"
        hint = f"first sync objects: {{DeviceConfig/{name}: {{omit: true}}}} alone"
        yield warning(in_group(name, "state"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if (gpu := group.gpu) and gpu.card.vendor == "amd":
            path = in_group(name, "gpu")
            yield from idle(gpu, path, ["gpu_direct", "mig", "time_slicing"], "on an AMD card")
            yield from _mode(gpu, path)
            yield from _driver(gpu, (*path, "driver"))
            yield from _plugin(spec, gpu, path)
            yield from _group(spec, name, group, gpu)
            yield from _leaving(spec, name, group, gpu)
