"""The ClusterPolicy and NVIDIADrivers, as the operator's settings and a group's driver."""

from typing import get_args

from gitops.catalog import nvidia, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.onboard import common_fields
from gitops.onboard.common_fields import block, peek, taints, word, words
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.operators import GpuOperand
from gitops.spec.vendors.nvidia import parameters_identity


def _taints(holder: Obj) -> list[str]:
    """Render adds the operator's own to any others."""
    found = taints(holder, "tolerations")
    return [taint for taint in found if taint != nvidia.DEFAULT_TAINT] or found


def _upgrade(policy: Obj) -> Obj:
    drains = peek(policy, "drain", "enable")
    return given(
        maxParallel=policy.get("maxParallelUpgrades"),
        maxUnavailable=word(policy, "maxUnavailable"),
        drain=drains or None,
    ) | common_fields.eviction(block(policy, "drain" if drains else "podDeletion"))


def _parameters(draft: Draft, group: str, driver: Obj) -> list[str]:
    identity, name = parameters_identity(group), word(driver, "kernelModuleConfig", "name")
    namespace = draft.namespace_of(operators.NVIDIA_GPU)
    return (draft.take_config_map(identity, name, namespace, "nvidia.conf") or "").split()


def _driver(draft: Draft, group: str, spec: Obj, driver: Obj) -> Obj:
    """`spec` holds the sidecars. In an NVIDIADriver it is the driver too."""
    shared = block(draft.first(kinds.CLUSTER_POLICY), "spec", "driver", "upgradePolicy")
    policy = block(driver, "upgradePolicy") or shared
    features = {
        "rdma": block(driver, "rdma"),
        "storage": block(spec, "gds"),
        "gdrcopy": block(spec, "gdrcopy"),
    }
    for sidecar in ("gds", "gdrcopy"):
        if version := word(spec, sidecar, "version"):
            draft.settings(operators.NVIDIA_GPU).setdefault(f"{sidecar}Version", version)
    is_open = driver.get("useOpenKernelModules")
    return given(
        driver=given(
            version=word(driver, "version"),
            source="prebuilt" if driver.get("usePrecompiled") else None,
            image=common_fields.repository(driver),
            pullSecret=next(iter(words(driver, "imagePullSecrets")), None),
            parameters=_parameters(draft, group, driver),
            kernelModuleType=word(driver, "kernelModuleType") or ("open" if is_open else None),
            env=common_fields.env(driver),
            rollout=common_fields.rollout(policy.get("autoUpgrade")) if policy else None,
            upgrade=_upgrade(policy),
        ),
        gpuDirect=[name for name, feature in features.items() if feature.get("enabled")],
    )


def policy_driver(draft: Draft) -> Obj:
    """The ClusterPolicy's `driver` and `gpuDirect`."""
    spec = block(draft.first(kinds.CLUSTER_POLICY), "spec")
    return _driver(draft, "", spec, block(spec, "driver"))


def read_nvidia_driver(draft: Draft, group: str, obj: Obj) -> Obj:
    draft.claim(kinds.NVIDIA_DRIVER, group, obj)
    draft.settings(operators.NVIDIA_GPU)["driverPerGroup"] = True
    spec = block(obj, "spec")
    return given(tolerateTaints=_taints(spec), gpu=_driver(draft, group, spec, spec))


def _operand(operand: Obj) -> Obj:
    amounts = {kind: block(operand, "resources", kind) for kind in ("requests", "limits")}
    return given(
        enabled=operand.get("enabled"),
        env=common_fields.env(operand),
        **{kind: {name: word(each, name) for name in each} for kind, each in amounts.items()},
    )


def read_cluster_policy(draft: Draft) -> None:
    """All but the driver, whose place in a spec depends on the groups."""
    if (policy := draft.first(kinds.CLUSTER_POLICY)) is None:
        return
    draft.claim(kinds.CLUSTER_POLICY, "gpu-cluster-policy", policy)
    spec = block(policy, "spec")
    draft.settings(operators.NVIDIA_GPU).update(
        given(
            serviceMonitor=peek(spec, "dcgmExporter", "serviceMonitor", "enabled"),
            metricsConfig=word(spec, "dcgmExporter", "config", "name"),
            tolerateTaints=_taints(block(spec, "daemonsets")),
            operands=given(**{name: _operand(block(spec, name)) for name in get_args(GpuOperand)}),
        )
    )
