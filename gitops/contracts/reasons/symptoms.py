"""The ways in which a fault shows in a verdict. A cause, or a lint finding, names its own."""

from dataclasses import dataclass

from gitops.contracts.reasons import common, devices, drivers, host, networking, platform, pods
from gitops.contracts.reasons.registry import Reason


@dataclass(frozen=True)
class Symptom:
    #: Each a link and a reason code. An empty link stands for any.
    pairs: frozenset[tuple[str, str]]

    def __or__(self, other: "Symptom") -> "Symptom":
        return Symptom(self.pairs | other.pairs)

    def at(self, *links: str) -> "Symptom":
        return Symptom(frozenset((link, code) for link in links for _, code in self.pairs))

    def fits(self, link: str, reason: Reason) -> bool:
        return (link, reason.code) in self.pairs or ("", reason.code) in self.pairs


def of(*reasons: Reason) -> Symptom:
    return Symptom(frozenset(("", reason.code) for reason in reasons))


POD_FAILS = of(
    *(pods.POD_CRASHING, pods.POD_NOT_READY, pods.DRIVER_STARTING, pods.SIDE_OPERAND_DOWN),
    drivers.UPGRADE_FAILED,
)
PULL_FAILS = of(pods.IMAGE_PULL_FAILED, pods.SIDE_OPERAND_DOWN)
NO_POD = of(pods.POD_MISSING, pods.POD_REFUSED, pods.SCC_DENIED, pods.SIDE_OPERAND_DOWN)
#: An operator has made nothing of its object.
IGNORED = of(common.NOT_RECONCILED, pods.OPERAND_MISSING)
REFUSED = of(common.REJECTED)
INSTALLING = of(platform.OPERATOR_INSTALLING)
UNRESOLVED = of(platform.SUBSCRIPTION_FAILED)
NOT_INSTALLED = INSTALLING | UNRESOLVED | of(platform.OPERATOR_FAILED)
NO_GROUP = of(platform.OPERATOR_GROUP_CONFLICT)
NO_LABEL = of(host.LABEL_MISSING, common.NO_NODES_SELECTED, drivers.NO_DRIVER_SELECTS)
NO_IMAGE = of(drivers.BUILD_FAILED, drivers.IMAGE_BUILDING)
NO_MODULE = of(drivers.MODULE_NOT_LOADED, drivers.MODULE_GONE)
GPU_DRIVER_FAILS = POD_FAILS.at("Driver")
NIC_DRIVER_FAILS = POD_FAILS.at("RdmaDriver")
LAYOUT_FAILS = of(devices.LAYOUT_FAILED, devices.LAYOUT_PENDING)
WRONG_COUNT = of(
    *(devices.COUNT_MISMATCH, devices.NOT_ADVERTISED, devices.RDMA_EMPTY),
    *(devices.NOTHING_PROVIDES, devices.NO_PLUGIN_POD),
)
NOT_BOUND = of(devices.VFIO_NOT_BOUND)
NO_VFS = of(networking.SRIOV_SYNCING, networking.SRIOV_SYNC_FAILED, networking.VF_COUNT_WRONG)
NIC_PLUGIN_FAILS = POD_FAILS.at("RdmaPlugin")
NOT_PERMITTED = of(devices.NOT_PERMITTED, devices.TWO_PROVIDERS)
NOT_APPLIED = of(common.NOT_APPLIED)
CONFLICT = of(common.SELECTOR_CONFLICT)
OUTDATED = of(drivers.DRIVER_OUTDATED)
NO_REGISTRY = of(platform.REGISTRY_UNAVAILABLE)
HOST_DEGRADED = of(host.CONFIG_DEGRADED)
