"""What the NVIDIA GPU operator runs on a node with given labels."""

from dataclasses import dataclass
from typing import Any

from gitops.catalog import nvidia, releases
from gitops.catalog.releases import Version
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping
from gitops.kube.selectors import Labels
from gitops.plan.revision import Revision
from gitops.stack.nvidia import (
    ClusterPolicy,
    GpuCluster,
    GpuDriver,
    mig_layouts,
    plugin_configs,
    policies_of,
    upgrades_itself,
)
from gitops.stack.nvidia.sharing import mps_replicas
from gitops.stack.nvidia.vgpu import VgpuConfig, config_on

_OWN_TOLERATION = {"key": nvidia.GPU_RESOURCE, "operator": "Exists", "effect": "NoSchedule"}


@dataclass(frozen=True)
class NodeSetup:
    policy: ClusterPolicy
    #: The labels by which the operator knows it for a GPU node.
    selector: dict[str, str]
    workload: str
    driver: GpuDriver | None
    plugin_key: str
    plugin_config: Obj
    #: By that config, or by the node's label where another repository holds the config.
    asks_for_mps: bool
    #: The layout that the MIG manager is told to make. Empty where it leaves the GPUs alone.
    mig: str
    #: None where the operator's own ConfigMap defines it.
    mig_layout: Any
    vgpu_manager: GpuDriver | None
    #: None where the operator makes no vGPUs.
    vgpus: VgpuConfig | None

    @property
    def uses_dra(self) -> bool:
        return isinstance(self.policy, GpuCluster)

    @property
    def any_driver(self) -> GpuDriver | None:
        return self.driver or self.vgpu_manager

    @property
    def shares_by_mps(self) -> bool:
        runs = self.workload == nvidia.CONTAINER and {"devicePlugin", "gfd"} <= self.policy.enabled
        return runs and self.asks_for_mps

    @property
    def holds_gpus(self) -> bool:
        return self.driver is not None or self.workload != nvidia.CONTAINER

    @property
    def tolerations(self) -> list[Obj]:
        """The tolerations of the pod that holds the GPUs.

        An NVIDIADriver's add to the operator's.
        """
        if (driver := self.any_driver) and self.policy.uses_driver_objects:
            return [_OWN_TOLERATION, *items(driver.manifest, "spec", "tolerations")]
        return items(self.policy.manifest, "spec", "daemonsets", "tolerations") or [_OWN_TOLERATION]

    def has_own_policy(self, release: Version) -> bool:
        """Whether its driver is upgraded apart from the others, by its NVIDIADriver's policy."""
        return self.policy.uses_driver_objects and release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY

    def upgrade_policy(self, release: Version) -> Obj:
        if self.driver and self.has_own_policy(release):
            return mapping(self.driver.manifest, "spec", "upgradePolicy")
        return mapping(self.policy.manifest, "spec", "driver", "upgradePolicy")

    def upgrades_itself(self, release: Version) -> bool:
        return self.driver is not None and upgrades_itself(self.policy, self.driver, release)


def setup_for(revision: Revision, labels: Labels) -> NodeSetup | None:
    policy = next(iter(policies_of(revision)), None)
    if not (policy and policy.reaches("", labels)):
        return None
    plugin_key, layout = policy.plugin_config_key(labels), policy.mig_layout(labels)
    config = plugin_configs(revision.desired, policy).get(plugin_key, {})
    is_unseen = policy.plugin_config and not revision.desired.get(
        kinds.CONFIG_MAP, policy.plugin_config
    )
    return NodeSetup(
        policy=policy,
        selector={label: "true" for label in nvidia.NFD_LABELS if label in labels},
        workload=policy.workload(labels),
        driver=policy.driver_on(revision, labels),
        plugin_key=plugin_key,
        plugin_config=config,
        asks_for_mps=labels.get(nvidia.MPS_LABEL) == "true"
        if is_unseen
        else bool(mps_replicas(config)),
        mig=layout,
        mig_layout=mig_layouts(revision.desired, policy).get(layout),
        vgpu_manager=policy.vgpu_manager_on(revision, labels),
        vgpus=config_on(revision.desired, policy.manifest, labels)
        if policy.makes_vgpus(labels)
        else None,
    )
