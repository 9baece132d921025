"""What a group of vGPUs needs: a type that its card has, and a manager's image."""

from collections.abc import Iterator

from gitops.catalog import operators, vgpu
from gitops.catalog.modes import Mode
from gitops.errors import did_you_mean
from gitops.kube.quoting import some
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.checks.fields import without_effect
from gitops.spec.findings import SpecFinding, in_group
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu, Vgpu
from gitops.spec.models.operators import NvidiaGpu
from gitops.spec.vendors.nvidia import VENDOR, has_driver_per_group, vgpus_of
from gitops.stack.nvidia.vgpu import doubled_os_tag
from gitops.stack.pod_settings import parse_image

_OPERANDS = ("operators", operators.NVIDIA_GPU.key, "operands")


def _type(gpu: Gpu, stated: Vgpu, path: FieldPath) -> Iterator[SpecFinding]:
    types = vgpu.types_of(gpu.card)
    if misfit := vgpu.misfit(gpu.card, stated.type):
        hint = did_you_mean(stated.type, types) or f"use one of {some(list(types), 8)}"
        yield SpecFinding((*path, "vgpu", "type"), misfit, hint if types else "use pf-passthrough")
    elif gpu.resource_name and not vgpu.is_resource_of(stated.type, gpu.resource_name):
        message = "NVIDIA's plugin advertises the mediated device's own name"
        hint = f"leave it out, for {types[stated.type].resource}"
        yield SpecFinding((*path, "resourceName"), message, hint)


def _group(gpu: Gpu, path: FieldPath) -> Iterator[SpecFinding]:
    if gpu.mode is not Mode.VGPU:
        if not gpu.uses_dra:
            yield from without_effect(gpu, path, ["vgpu"], f"unless the mode is {Mode.VGPU}")
        return
    if gpu.vgpu is None:
        yield SpecFinding((*path, "mode"), "needs gpu.vgpu, with its type and managerImage")
        return
    yield from _type(gpu, gpu.vgpu, path)
    if not gpu.device_plugin.enabled:
        message = "vGPUs are made by NVIDIA's operator, whose plugin advertises them"
        yield SpecFinding((*path, "devicePlugin", "enabled"), message, "leave it out")
    place, tag = (*path, "vgpu", "managerImage"), parse_image(gpu.vgpu.manager_image).version
    if mistake := doubled_os_tag(tag):
        yield SpecFinding(place, mistake, "end the tag with the version")
    elif "$" in gpu.vgpu.manager_image:
        yield SpecFinding(place, "has a variable, which NVIDIA's operator does not fill in")


def _operands(spec: Cluster) -> Iterator[SpecFinding]:
    """An adopted ClusterPolicy has these blocks with no group."""
    stated = (spec.operators.nvidia_gpu or NvidiaGpu.blank()).operands
    manager = stated.get("vgpuManager")
    if manager and manager.enabled and not vgpus_of(spec) and not spec.adopted:
        message = f"has no image, which a group in the mode {Mode.VGPU} gives"
        yield SpecFinding((*_OPERANDS, "vgpuManager", "enabled"), message, "leave it out")
    elif manager and manager.enabled is False and vgpus_of(spec) and has_driver_per_group(spec):
        message = "has no effect on the NVIDIADrivers that run it"
        yield SpecFinding((*_OPERANDS, "vgpuManager", "enabled"), message, "leave it out")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    release = installation.release_of(spec, operators.NVIDIA_GPU).version
    for name, group in spec.groups.items():
        if not (gpu := group.gpu) or gpu.card.vendor != VENDOR.names.name:
            continue
        yield from _group(gpu, in_group(name, "gpu"))
        if group.present and gpu.vgpu_type and (limit := gpu.vgpu_type.too_new_for(release)):
            hint = f"change operators.{operators.NVIDIA_GPU.key}"
            yield SpecFinding(in_group(name, "gpu", "vgpu", "type"), limit, hint)
    yield from _operands(spec)
