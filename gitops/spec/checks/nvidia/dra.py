"""What cannot stand beside a GPUCluster, and what only that has."""

from collections.abc import Iterator

from gitops.catalog import operators
from gitops.spec.checks.fields import without_effect
from gitops.spec.findings import SpecFinding, in_group
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.operators import NvidiaGpu
from gitops.spec.vendors.nvidia import VENDOR, chosen_drivers, uses_dra
from gitops.stack.nvidia import driver_too_old_for_dra, rival_gates

_SETTINGS = ("operators", operators.NVIDIA_GPU.key)
_ONLY_FOR_DRA = ("compute_domains", "dra_feature_gates")
_ONLY_FOR_A_POLICY = (
    *("update_strategy", "cdi", "validation_workload", "mig_strategy", "mig_config"),
    *("mig_default", "plugin_config", "plugin_default"),
)
_OPERANDS = ("draDriver", "dcgm", "dcgmExporter")


def _beside_a_policy(spec: Cluster) -> Iterator[SpecFinding]:
    gpus = VENDOR.gpus(spec)
    first = next(name for name, gpu in gpus.items() if gpu.uses_dra)
    for name in (name for name, gpu in gpus.items() if not gpu.uses_dra):
        message = (
            f"needs a ClusterPolicy, and group {first} a GPUCluster: NVIDIA's operator serves "
            "only one of the two"
        )
        hint = "say allocation: dra in every NVIDIA group, or in none"
        yield SpecFinding(in_group(name, "gpu"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    settings, place = spec.operators.nvidia_gpu or NvidiaGpu.blank(), (*_SETTINGS, "operands")
    if not uses_dra(spec):
        # A group on its way out may leave its settings in place.
        if not any(group.gpu and group.gpu.uses_dra for group in VENDOR.groups(spec).values()):
            when = "with no group that says allocation: dra"
            yield from without_effect(settings, _SETTINGS, _ONLY_FOR_DRA, when)
            if "draDriver" in settings.operands:
                yield SpecFinding((*place, "draDriver"), f"has no effect {when}", "leave it out")
        return
    yield from _beside_a_policy(spec)
    yield from without_effect(settings, _SETTINGS, _ONLY_FOR_A_POLICY, "on a GPUCluster")
    if defect := rival_gates(settings.dra_feature_gates):
        yield SpecFinding((*_SETTINGS, "draFeatureGates"), defect)
    for name, operand in settings.operands.items():
        if name not in _OPERANDS:
            yield SpecFinding((*place, name), "is no operand of a GPUCluster", "leave it out")
        elif name == "draDriver" and operand.enabled is not None:
            yield SpecFinding((*place, name, "enabled"), "follows from allocation", "leave it out")
    for group, choice in chosen_drivers(spec).items():
        if limit := driver_too_old_for_dra(choice.driver.version or ""):
            yield SpecFinding(in_group(group, "gpu", "driver", "version"), limit)
