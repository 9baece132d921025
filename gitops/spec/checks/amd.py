"""What an AMD card, or the AMD operator, cannot do."""

import re
from collections.abc import Iterator

from gitops.catalog import amd, card_limits, operators, releases
from gitops.catalog.modes import Mode
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.checks.edition import MOVE
from gitops.spec.checks.fields import without_effect
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.vendors.amd import VENDOR, can_bind_at_boot, has_module, is_bound_by_operator
from gitops.stack.amd import blind_dra_driver_defect, default_plugin_defect, reboot_pod_defect

_MODULE_FIELDS = ("version", "image", "pull_secret", "parameters", "rollout", "upgrade", "sign")
_PREBUILT = "say driver.source: prebuilt, with driver.image"


def _mode(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    card, makes_vfs = gpu.card, gpu.mode.makes_vfs
    if (makes_vfs or gpu.guest) and (limit := card_limits.lacks_vfs(card)):
        hint = "use pf-passthrough or container" if gpu.model else "give vfDeviceId"
        yield SpecFinding((*path, "mode" if makes_vfs else "guest"), limit, hint)
    elif makes_vfs and has_module(gpu) and card.vf_id not in amd.AWAITED_VF_IDS:
        message = (
            f"the operator's vfio worker does not know VF id {card.vf_id}, and may never start"
        )
        yield warning((*path, "mode"), message, "check your operator release for a fix")
    if not makes_vfs:
        yield from without_effect(gpu, path, ["vfs"], "outside vf-passthrough")
    if gpu.mode.for_vms:
        yield from without_effect(gpu, path, ["guest", "partition"], "outside container mode")
    elif gpu.guest:
        yield from without_effect(gpu, path, ["partition"], "on a guest")
    elif gpu.partition and (limit := card_limits.lacks_partition(card, gpu.partition)):
        yield SpecFinding((*path, "partition"), limit, did_you_mean(gpu.partition, card.partitions))


def _driver(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    driver = gpu.driver
    if not has_module(gpu):
        yield from without_effect(
            driver, path, _MODULE_FIELDS, "where the operator loads no driver"
        )
    elif driver.source == "prebuilt" and not driver.image:
        yield SpecFinding((*path, "source"), "a prebuilt driver needs image")
    elif driver.source == "prebuilt":
        yield from without_effect(driver, path, ["sign"], "on a prebuilt driver")
    if gpu.mode.for_vms or driver.source != "build":
        yield from without_effect(driver, path, ["use_source_image"], "where amdgpu is not built")
    if any(p.startswith(f"{amd.VF_COUNT_PARAMETER}=") for p in driver.parameters):
        message = f"{amd.VF_COUNT_PARAMETER} changes the count that nodes must advertise"
        yield SpecFinding((*path, "parameters"), message, "say gpu.vfs instead")


def _plugin(spec: Cluster, gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    plugin, place = gpu.device_plugin, (*path, "devicePlugin")
    if not plugin.enabled:
        yield from without_effect(plugin, place, ["image", "naming"], "with the plugin off")
        if installation.release_of(spec, operators.AMD_GPU).version < releases.AMD_PLUGIN_SWITCH:
            since = releases.dotted(releases.AMD_PLUGIN_SWITCH)
            yield SpecFinding(
                (*place, "enabled"), f"the operator can turn it off only from {since}"
            )
    elif gpu.passed_ids:
        yield from without_effect(
            gpu, path, ["resource_name"], "while AMD's plugin names the resource"
        )
        if defect := default_plugin_defect(gpu.mode, plugin.image):
            hint = "give devicePlugin.image, or say devicePlugin.enabled: false"
            yield SpecFinding((*path, "mode"), defect, hint, spec.adopted, defect)


def _group(spec: Cluster, name: str, group: NodeGroup, gpu: Gpu) -> Iterator[SpecFinding]:
    if gpu.passed_ids and gpu.driver.source != "inbox" and group.tolerate_taints:
        message = "the operator's vfio worker takes no tolerations, and may be kept off the nodes"
        yield warning(in_group(name, "tolerateTaints"), message)
    reboots = VENDOR.rollout(spec, gpu) == "automatic" and gpu.driver.upgrade.reboot
    for taint in group.tolerate_taints if has_module(gpu) and reboots else ():
        if defect := reboot_pod_defect(re.split("[=:]", taint)[0], taint.partition(":")[2]):
            hint = "say gpu.driver.upgrade.reboot: false, and reboot the nodes yourself"
            yield warning(in_group(name, "tolerateTaints"), defect, hint, defect)
    if any(t.startswith(amd.PARTITION_TAINT["key"]) for t in group.tolerate_taints):
        message = "the partition taint must evict the device plugin"
        yield SpecFinding(in_group(name, "tolerateTaints"), message, "leave it out")
    for entry, module in group.kernel_modules.items() if has_module(gpu) else ():
        for each in set(module.modules) & set(amd.DRIVER_MODULES.values()):
            message = f"would be a second loader of {each}, beside the AMD operator's own Module"
            hint = "say gpu.driver.source: inbox, or drop this entry"
            yield SpecFinding(in_group(name, "kernelModules", entry, "modules"), message, hint)


def _dra_driver(spec: Cluster, gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    image = spec.operators.amd_gpu.images.get("draDriver") if spec.operators.amd_gpu else None
    if gpu.uses_dra and (defect := blind_dra_driver_defect(gpu.driver.version or "", image or "")):
        yield SpecFinding((*path, "driver", "version"), defect)


def _leaving(spec: Cluster, name: str, group: NodeGroup, gpu: Gpu) -> Iterator[SpecFinding]:
    is_bound = is_bound_by_operator(gpu) and gpu.mode == Mode.PF_PASSTHROUGH
    if is_bound and not group.present and not spec.omits(kinds.DEVICE_CONFIG, name):
        message = "if a node reboots before its DeviceConfig is pruned, that deletion never ends"
        hint = f"first sync objects: {{DeviceConfig/{name}: {{omit: true}}}} alone"
        yield warning(in_group(name, "state"), message, hint)


def _binding(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in VENDOR.groups(spec).items():
        if not (group.present and group.gpu and is_bound_by_operator(group.gpu)):
            continue
        if not can_bind_at_boot(spec, group, group.gpu):
            hint = "only a group with its own pool, or a single node, is bound by MachineConfig"
        elif not spec.edition.binds_amd_at_boot:
            hint = f"{MOVE} to bind them by MachineConfig, which reboots the nodes once"
        else:
            continue
        when = "a reboot that the operator misses"
        if group.gpu.mode.makes_vfs:
            when = f"a reload of GIM, or {when}"
        message = f"the devices stay off vfio-pci after {when}"
        yield warning(in_group(name, "gpu", "mode"), message, hint)


def _single_node_upgrade(spec: Cluster) -> Iterator[SpecFinding]:
    message = (
        "on a single node an automatic upgrade unloads the driver and never ends, since the "
        "operator's own taint keeps KMM from pulling the new one"
    )
    for name, gpu in VENDOR.gpus(spec).items():
        is_automatic = has_module(gpu) and gpu.driver.rollout == "automatic"
        if is_automatic and spec.openshift.topology == "single-node":
            path = in_group(name, "gpu", "driver", "rollout")
            if not spec.edition.holds_amd_on_single_node:
                yield warning(path, message, f"{MOVE} or rollout: manual")
            elif "rollout" in gpu.driver.model_fields_set:
                yield SpecFinding(path, message, "leave it out")


def _reserved_file(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if amd.RESERVED_BLACKLIST_PATH in group.host.files:
            message = "the AMD operator takes this path for its own, and deletes the file"
            path = in_group(name, "host", "files", amd.RESERVED_BLACKLIST_PATH)
            yield SpecFinding(path, message, "use blacklistModules")


def _build_without_internet(name: str, gpu: Gpu) -> Iterator[SpecFinding]:
    path = in_group(name, "gpu", "driver")
    if not (has_module(gpu) and gpu.driver.source == "build"):
        return
    if gpu.mode.makes_vfs:
        message = "the build of GIM needs the internet, for GitHub, EPEL and CentOS"
        yield SpecFinding(path, message, _PREBUILT)
    elif not gpu.driver.use_source_image:
        message = "the build from RPMs needs the internet, for AMD's repository"
        yield SpecFinding((*path, "useSourceImage"), message, f"leave it out, or {_PREBUILT}")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in VENDOR.groups(spec).items():
        if gpu := group.gpu:
            path = in_group(name, "gpu")
            yield from _mode(gpu, path)
            yield from _driver(gpu, (*path, "driver"))
            yield from _plugin(spec, gpu, path)
            yield from _dra_driver(spec, gpu, path)
            yield from _group(spec, name, group, gpu)
            yield from _leaving(spec, name, group, gpu)
    for name, gpu in VENDOR.gpus(spec).items() if spec.disconnected else ():
        yield from _build_without_internet(name, gpu)
    yield from _reserved_file(spec)
    yield from _binding(spec)
    yield from _single_node_upgrade(spec)
