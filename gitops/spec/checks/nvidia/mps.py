"""Where sharing by MPS cannot work."""

from collections.abc import Iterator

from gitops.catalog import card_limits
from gitops.spec.findings import SpecFinding, in_group
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.operators import NvidiaGpu
from gitops.spec.vendors.nvidia import VENDOR
from gitops.stack.nvidia.sharing import MPS_BESIDE_MIXED, MPS_ON_MIG, MPS_WITHOUT_DISCOVERY

_SLICE = "use timeSlicing instead"


def _mixed_by(spec: Cluster, settings: NvidiaGpu) -> str:
    """What makes the cluster's one MIG strategy `mixed`. Empty if it is another."""
    split = {name: gpu.mig for name, gpu in VENDOR.gpus(spec).items() if gpu.mig}
    if not split:
        return "migStrategy" if settings.mig_strategy == "mixed" else ""
    return next((f"group {name}" for name, mig in split.items() if mig.naming == "mixed"), "")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    settings = spec.operators.nvidia_gpu or NvidiaGpu.blank()
    discovery = settings.operands.get("gfd")
    for name, gpu in VENDOR.gpus(spec).items():
        if not gpu.mps or gpu.uses_dra or gpu.mode.for_vms:
            continue
        path = in_group(name, "gpu", "mps")
        if gpu.time_slicing:
            yield SpecFinding(path, "and timeSlicing share the same cards", "keep one of the two")
        if gpu.mig:
            yield SpecFinding(path, MPS_ON_MIG, _SLICE)
        elif cause := _mixed_by(spec, settings):
            yield SpecFinding(path, f"{MPS_BESIDE_MIXED}, which {cause} sets for all", _SLICE)
        if limit := card_limits.too_many_mps_clients(gpu.card, gpu.mps.replicas):
            yield SpecFinding(path, limit)
        if discovery and discovery.enabled is False:
            yield SpecFinding(path, MPS_WITHOUT_DISCOVERY, "turn operands.gfd on")
