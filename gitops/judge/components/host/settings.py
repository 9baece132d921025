"""What a mode needs of the host, whichever MachineConfig provides it.

Git may hold no MachineConfig, or a wrong one, so the node's own config is asked. Where that was
not read there is nothing to object to, and the link does not apply.
"""

from collections.abc import Iterable

from gitops.catalog import openshift
from gitops.contracts.reasons import host as reasons
from gitops.judge import nfd
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found, proved


def check_host_settings(
    context: Context,
    node: JudgedNode,
    *,
    iommu: bool = False,
    blacklisted: str = "",
    allowed: str = "",
    vfio_ids: Iterable[str] = (),
) -> LinkResult | None:
    """`blacklisted` and `allowed` are kernel modules."""
    if iommu:
        context.cannot_see(reasons.FIRMWARE)
    config = pools.running_config(context, node)
    if config is None:
        if not (context.is_hosted or context.is_plain):
            context.cannot_see(reasons.HOST_SETTINGS_NOT_SEEN)
        return None
    # AMD processors turn the IOMMU on with no argument. So do Arm's, which have none to give.
    is_on = config.enables_iommu or node.labels.get(openshift.ARCHITECTURE_LABEL) == openshift.ARM
    iommu_is_off = iommu and not is_on and not nfd.features(context, node).has_iommu
    unbound = sorted(set(vfio_ids) - config.vfio_ids)
    faults = {
        "no kernel argument turns the IOMMU on": iommu_is_off,
        f"{blacklisted} is not blacklisted": blacklisted
        and blacklisted not in config.blacklisted_modules,
        f"{allowed} is blacklisted, and nothing else loads it": allowed
        and allowed in config.blacklisted_modules,
        f"vfio-pci is not given {', '.join(unbound)}": unbound,
    }
    if message := "; ".join(fault for fault, applies in faults.items() if applies):
        return found(reasons.HOST_SETTING_WRONG, message)
    return proved("its machine config suits the mode")
