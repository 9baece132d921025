"""The NicClusterPolicy and SR-IOV policies, as `rdma` blocks and the operator's settings."""

from typing import get_args

from gitops.catalog import operators, rdma, sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.onboard import common_fields
from gitops.onboard.common_fields import block, blocks, parsed, peek, word, words
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.operators import NetworkOperand


def _spec(draft: Draft) -> Obj:
    return block(draft.first(kinds.NIC_CLUSTER_POLICY), "spec")


def doca_driver(draft: Draft) -> Obj | None:
    if not (driver := block(_spec(draft), "ofedDriver")):
        return None
    policy = block(driver, "upgradePolicy")
    upgrade = given(
        maxParallel=policy.get("maxParallelUpgrades"), drain=peek(policy, "drain", "enable")
    )
    return given(
        version=word(driver, "version"),
        image=common_fields.repository(driver),
        env=common_fields.env(driver),
        rollout=common_fields.rollout(policy.get("autoUpgrade")) if policy else None,
        upgrade=upgrade | common_fields.eviction(block(policy, "drain")),
    )


def shared_devices(draft: Draft) -> dict[str, Obj]:
    config = parsed(_spec(draft), "rdmaSharedDevicePlugin", "config")
    return {
        word(entry, "resourceName"): given(interfaces=names, rdmaHcaMax=entry.get("rdmaHcaMax"))
        for entry in blocks(config, "configList")
        if (names := words(entry, "selectors", "ifNames"))
    }


def whole_devices(draft: Draft) -> dict[str, dict[str, list[str]]]:
    entries = blocks(parsed(_spec(draft), "sriovDevicePlugin", "config"), "resourceList")
    return {
        word(entry, "resourceName"): given(
            interfaces=words(entry, "selectors", "pfNames"),
            pciAddresses=words(entry, "selectors", "pciAddresses"),
        )
        for entry in entries
    }


def _image(component: Obj) -> str:
    name, version = common_fields.repository(component), word(component, "version")
    return name and version and name + ("@" if version.startswith("sha256:") else ":") + version


def read_nic_policy(draft: Draft) -> None:
    """All but the driver and the resources, whose place in a spec depends on the groups."""
    if (policy := draft.first(kinds.NIC_CLUSTER_POLICY)) is None:
        return
    draft.claim(kinds.NIC_CLUSTER_POLICY, rdma.POLICY_NAME, policy)
    components = block(policy, "spec", "secondaryNetwork") | block(policy, "spec")
    images = {name: _image(block(components, name)) for name in get_args(NetworkOperand)}
    draft.settings(operators.NVIDIA_NETWORK).update(
        given(
            nicFeatureDiscovery="nicFeatureDiscovery" in components,
            telemetry="docaTelemetryService" in components,
            tolerateTaints=common_fields.taints(policy, "spec", "tolerations"),
            images=given(**images),
        )
    )


def read_sriov_config(draft: Draft) -> None:
    if config := draft.given.get(kinds.SRIOV_OPERATOR_CONFIG, sriov.CONFIG_NAME):
        draft.settings(operators.SRIOV)["instance"] = True
        draft.claim(kinds.SRIOV_OPERATOR_CONFIG, sriov.CONFIG_NAME, config)


def read_sriov_policy(draft: Draft, group: str, obj: Obj) -> None:
    spec = block(obj, "spec")
    resource = word(spec, "resourceName")
    draft.claim(kinds.SRIOV_NODE_POLICY, f"{group}-{resource.lower().replace('_', '-')}", obj)
    functions = {"interfaces": words(spec, "nicSelector", "pfNames")} | given(
        vfs=spec.get("numVfs"),
        vendor=word(spec, "nicSelector", "vendor"),
        deviceType=word(spec, "deviceType"),
        rdma=bool(spec.get("isRdma")),
        linkType=word(spec, "linkType"),
        mtu=spec.get("mtu"),
    )
    draft.groups[group].setdefault("rdma", {}).setdefault("sriov", {})[resource] = functions
