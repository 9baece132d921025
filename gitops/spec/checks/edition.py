"""What an older edition leaves unfixed, since the fix would disrupt a cluster."""

from collections.abc import Iterator

from gitops.catalog import amd, operators
from gitops.catalog.editions import NEWEST_EDITION
from gitops.kube import kinds
from gitops.spec import hosts, usage
from gitops.spec.driver_choices import nvidia_drivers, parameters_identity, sriov_waits_for_doca
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster, object_key

MOVE = f"say defaults: {NEWEST_EDITION}"


def _amd_binding(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.present_groups.items():
        if not (group.gpu and group.gpu.bound_by_amd):
            continue
        if not hosts.can_bind_amd_at_boot(spec, group):
            hint = "only a group with its own pool, or a single node, is bound by MachineConfig"
        elif not spec.edition.binds_amd_at_boot:
            hint = f"{MOVE} to bind them by MachineConfig, which reboots the nodes once"
        else:
            continue
        when = "a reboot that the operator misses"
        if group.gpu.mode == amd.VF_PASSTHROUGH:
            when = f"a reload of GIM, or {when}"
        message = f"the devices stay off vfio-pci after {when}"
        yield warning(in_group(name, "gpu", "mode"), message, hint)


def _amd_upgrade(spec: Cluster) -> Iterator[SpecFinding]:
    message = (
        "on a single node an automatic upgrade unloads the driver and never ends, since the "
        "operator's own taint keeps KMM from pulling the new one"
    )
    for name, gpu in usage.gpus_under(spec, operators.AMD_GPU).items():
        is_automatic = gpu.has_amd_module and gpu.driver.rollout == "automatic"
        if is_automatic and spec.openshift.topology == "single-node":
            path = in_group(name, "gpu", "driver", "rollout")
            if not spec.edition.holds_amd_on_single_node:
                yield warning(path, message, f"{MOVE} or rollout: manual")
            elif "rollout" in gpu.driver.model_fields_set:
                yield SpecFinding(path, message, "leave it out")


def _parameters(spec: Cluster) -> Iterator[SpecFinding]:
    message = "an edit of these reaches no node, since the operator notices only a new name"
    warned = set()
    for name, choice in nvidia_drivers(spec).items():
        if not choice.driver.parameters:
            continue
        if not spec.edition.names_parameters_by_content:
            holder = in_group(name, "gpu") if name else ("operators", operators.NVIDIA_GPU.key)
            hint = f"{MOVE}, which reloads this driver once"
            yield warning((*holder, "driver", "parameters"), message, hint)
            continue
        for identity in map(parameters_identity, (name, "")):
            key = object_key(kinds.CONFIG_MAP, identity)
            if key not in warned and key in spec.objects and spec.objects[key].name:
                warned.add(key)
                hint = "change this name with each edit of driver.parameters, or leave it out"
                yield warning(
                    ("objects", key, "name"),
                    "is fixed, so an edit of the parameters reaches no node",
                    hint,
                )


def _sriov_config(spec: Cluster) -> Iterator[SpecFinding]:
    settings = spec.operators.sriov
    if settings is None or settings.install or settings.instance is not None or spec.adopted:
        return
    path = ("operators", operators.SRIOV.key, "install")
    if usage.renders_sriov_config(spec) and not spec.omits(kinds.SRIOV_OPERATOR_CONFIG, "default"):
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


def check(spec: Cluster) -> Iterator[SpecFinding]:
    yield from _amd_binding(spec)
    yield from _amd_upgrade(spec)
    yield from _parameters(spec)
    yield from _sriov_config(spec)
    yield from _registry(spec)
