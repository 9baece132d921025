"""`preflight`: builds the manifests, reads a cluster if one is given, and assesses an upgrade."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gitops.kube.load_restrictor import LoadRestrictor
from gitops.preflight import preflight
from gitops.preflight.model import Preflight
from gitops.sources.cluster import ClusterSource
from gitops.stack.needs import needs
from gitops.workflows.check import load_desired


def assess(
    paths: Sequence[Path],
    cluster: ClusterSource,
    to_version: str,
    *,
    from_version: str = "",
    kernel: str = "",
    gpu_only: bool = False,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    tell: Callable[[str], None] = lambda _: None,
) -> Preflight:
    desired = load_desired(paths, gpu_only=gpu_only, load_restrictor=load_restrictor)
    snapshot = None
    if cluster.given:
        tell(cluster.reading)
        snapshot = cluster.read(needs(desired))
    tell(f"Looking ahead to {to_version}")
    return preflight(
        desired, to_version, from_version=from_version, kernel=kernel, snapshot=snapshot
    )
