"""What an older edition leaves unfixed, since the fix would disrupt a cluster."""

from collections.abc import Iterator

from gitops.catalog import operators
from gitops.catalog.editions import NEWEST_EDITION
from gitops.kube import kinds
from gitops.spec import hosts, installation
from gitops.spec.driver_defaults import unused_defaults
from gitops.spec.findings import SpecFinding, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.nics import sriov_waits_for_doca

MOVE = f"say defaults: {NEWEST_EDITION}"


def _sriov_config(spec: Cluster) -> Iterator[SpecFinding]:
    settings = spec.operators.sriov
    if settings is None or settings.install or settings.instance is not None or spec.adopted:
        return
    path = ("operators", operators.SRIOV.key, "install")
    if installation.renders_sriov_config(spec) and not spec.omits(
        kinds.SRIOV_OPERATOR_CONFIG, "default"
    ):
        message = "our SriovOperatorConfig replaces that of whoever installs the operator"
        if sriov_waits_for_doca(spec):
            message += ", and stops SR-IOV on every node without DOCA"
        yield warning(path, message, f"{MOVE} or instance: false; instance: true accepts it")
    elif sriov_waits_for_doca(spec):
        message = "nothing here makes the SR-IOV daemon wait for DOCA, whose load destroys VFs"
        hint = "agree on configDaemonNodeSelector with its owner, then say instance: false"
        yield warning(path, message, hint)


def _registry(spec: Cluster) -> Iterator[SpecFinding]:
    registry, path = spec.openshift.image_registry, ("openshift", "imageRegistry")
    if not registry or registry.storage != "pvc" or hosts.registry_runs_alone(spec):
        return
    if registry.claim:
        message = "must be ReadWriteMany, or the registry refuses it"
        hint = f"for a ReadWriteOnce claim {MOVE}, which runs the registry as one pod"
        yield warning((*path, "claim"), message, hint)
    elif spec.openshift.topology == "single-node":
        message = "with no claim the registry asks for ReadWriteMany, which local storage lacks"
        yield warning((*path, "storage"), message, "make a claim, and name it")


def _unused_defaults(spec: Cluster) -> Iterator[SpecFinding]:
    for unused in unused_defaults(spec):
        key = unused.operator.key
        message = f"is the default of no group, so {unused.operator.title} serves every node"
        hint = f"to leave the operator out, {MOVE} or {key}: null; install: true accepts it"
        yield warning(("operators", key, "driver"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    yield from _unused_defaults(spec)
    yield from _sriov_config(spec)
    yield from _registry(spec)
