"""The NicClusterPolicy and SR-IOV policies, as `rdma` blocks and the operator's settings."""

from typing import get_args

from gitops.catalog import operators, rdma, sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, strings, text, text_or_number
from gitops.onboard.common_fields import (
    embedded_or_empty,
    env,
    eviction,
    image_name,
    rollout,
    tagged_image,
    taints,
)
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.operators import NetworkOperand


def _spec(draft: Draft) -> Obj:
    return mapping(draft.first(kinds.NIC_CLUSTER_POLICY), "spec")


def doca_driver(draft: Draft) -> Obj | None:
    if not (driver := mapping(_spec(draft), "ofedDriver")):
        return None
    policy = mapping(driver, "upgradePolicy")
    upgrade = given(
        maxParallel=policy.get("maxParallelUpgrades"), drain=dig(policy, "drain", "enable")
    )
    return given(
        version=text_or_number(driver, "version"),
        image=image_name(driver),
        env=env(driver),
        rollout=rollout(policy.get("autoUpgrade")) if policy else None,
        upgrade=upgrade | eviction(mapping(policy, "drain")),
    )


def shared_devices(draft: Draft) -> dict[str, Obj]:
    config = embedded_or_empty(_spec(draft), "rdmaSharedDevicePlugin", "config")
    return {
        text(entry, "resourceName"): given(interfaces=names, rdmaHcaMax=entry.get("rdmaHcaMax"))
        for entry in items(config, "configList")
        if (names := strings(entry, "selectors", "ifNames"))
    }


def whole_devices(draft: Draft) -> dict[str, dict[str, list[str]]]:
    entries = items(embedded_or_empty(_spec(draft), "sriovDevicePlugin", "config"), "resourceList")
    return {
        text(entry, "resourceName"): given(
            interfaces=strings(entry, "selectors", "pfNames"),
            pciAddresses=strings(entry, "selectors", "pciAddresses"),
        )
        for entry in entries
    }


def read_nic_policy(draft: Draft) -> None:
    """Reads all but the driver and the resources, whose place in a spec depends on the groups."""
    if (policy := draft.first(kinds.NIC_CLUSTER_POLICY)) is None:
        return
    draft.claim(kinds.NIC_CLUSTER_POLICY, rdma.POLICY_NAME, policy)
    components = mapping(policy, "spec", "secondaryNetwork") | mapping(policy, "spec")
    images = {name: tagged_image(mapping(components, name)) for name in get_args(NetworkOperand)}
    draft.settings(operators.NVIDIA_NETWORK).update(
        given(
            nicFeatureDiscovery="nicFeatureDiscovery" in components,
            telemetry="docaTelemetryService" in components,
            tolerateTaints=taints(policy, "spec", "tolerations"),
            images=given(**images),
        )
    )


def read_for_all_nodes(draft: Draft) -> None:
    """Reads the driver and the shared resources as settings of the operator.

    They hold where no group uses it, and are dropped otherwise.
    """
    if draft.first(kinds.NIC_CLUSTER_POLICY):
        settings = draft.settings(operators.NVIDIA_NETWORK)
        with draft.attempt():
            settings["driver"] = doca_driver(draft)
        with draft.attempt():
            settings |= given(shared=shared_devices(draft))


def read_sriov_config(draft: Draft) -> None:
    if config := draft.given.get(kinds.SRIOV_OPERATOR_CONFIG, sriov.CONFIG_NAME):
        draft.settings(operators.SRIOV)["instance"] = True
        draft.claim(kinds.SRIOV_OPERATOR_CONFIG, sriov.CONFIG_NAME, config)


def read_sriov_policy(draft: Draft, group: str, obj: Obj) -> None:
    spec = mapping(obj, "spec")
    resource = text(spec, "resourceName")
    draft.claim(kinds.SRIOV_NODE_POLICY, f"{group}-{resource.lower().replace('_', '-')}", obj)
    names = strings(spec, "nicSelector", "pfNames")
    functions = given(
        interfaces=names,
        pciAddresses=None if names else strings(spec, "nicSelector", "rootDevices"),
        vfs=spec.get("numVfs"),
        vendor=text_or_number(spec, "nicSelector", "vendor"),
        deviceType=text(spec, "deviceType"),
        rdma=bool(spec.get("isRdma")),
        linkType=text(spec, "linkType"),
        mtu=spec.get("mtu"),
    )
    draft.groups[group].setdefault("rdma", {}).setdefault("sriov", {})[resource] = functions
