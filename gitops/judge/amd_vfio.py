"""The Vfio link of AMD's passthrough modes.

The operator's ready label has no boot id, and outlives the binding in two ways: a reboot that
restarts the operator too, and a reload of GIM, which makes the virtual functions anew. The plugin
counts them whatever their driver. So the label counts only if it can be younger than both.
"""

from datetime import datetime, timedelta

from gitops.catalog import amd
from gitops.contracts.reasons import devices as reasons
from gitops.judge import clocks, nfd, pools
from gitops.judge.case import Case
from gitops.judge.daemon_sets import Operand, pod_of
from gitops.judge.findings import Finding, found, proved
from gitops.judge.modules import load_time
from gitops.judge.nodes import Node
from gitops.judge.pods import pod_failure
from gitops.kube import kinds
from gitops.kube.fields import items, number, text
from gitops.stack.amd import DeviceConfig

# KMM labels the node as it records a load, under the same manager's name as the operator.
_KMM_LABELLING = timedelta(seconds=1)
# After an upgrade with no reboot, the operator lifts its taint within a few passes.
_UNTAINTING = timedelta(minutes=1)
# A pod that waits for GIM can be Ready before KMM's worker has ended and been recorded.
_RECORDING = timedelta(seconds=1)


def operand(config: DeviceConfig, suffix: str) -> Operand:
    """The plugin's and the labeller's pods carry the same labels, so only the owner tells."""
    name = f"{config.name}-{suffix}"
    return Operand(name, config.namespace, config.manifest, name)


def _last_load(case: Case, node: Node, config: DeviceConfig) -> datetime | None:
    """KMM has one timestamp for all of a node's modules. A new load also remakes the plugin."""
    record = case.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    written = clocks.reported(record)
    if len(items(record, "status", "modules")) == 1:
        return written
    remade = clocks.created(pod_of(case, node, operand(config, amd.DEVICE_PLUGIN)))
    return min(written, remade) if written and remade else None


def _was_reloaded(case: Case, node: Node, config: DeviceConfig, loaded: datetime) -> bool:
    """Whether GIM was there earlier in this boot, and KMM has been given other orders since."""
    record = case.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    ordered, first_ordered = clocks.changed(record), clocks.created(record)
    if not (ordered and node.since and number(record, "metadata", "generation") > 1):
        return False
    # The labeller starts only once the driver is there, and stays when it goes.
    labeller = pod_of(case, node, operand(config, amd.NODE_LABELLER))
    witnessed = clocks.transition(labeller, "Ready")
    if witnessed and node.since <= witnessed < min(ordered, loaded - _RECORDING):
        return True
    is_only_module = len(items(record, "status", "modules")) == 1
    return bool(is_only_module and first_ordered and node.since < first_ordered < ordered <= loaded)


def _stale_label(case: Case, node: Node, config: DeviceConfig, label: str) -> Finding | None:
    labelled = clocks.labelled(node.obj, label)
    loaded = _last_load(case, node, config) if config.kernel_module else None
    removal = {"removal": f"{label}-"}
    if labelled and node.since and labelled < node.since:
        is_unloaded = nfd.missing_modules(case, node, ["vfio_pci"], None)
        if (is_unloaded and is_unloaded.falls_short) or (loaded and node.since <= loaded):
            return found(reasons.VFIO_STALE, "its ready label is from an earlier boot", **removal)
    if not (loaded and _was_reloaded(case, node, config, loaded)):
        return None
    message = f"{config.kernel_module} was loaded again in this boot, which remakes the VFs"
    if labelled is None:
        return found(reasons.VFIO_UNPROVED, message, **removal)
    is_untainted_later = config.upgrades_itself and not config.reboots_to_upgrade
    is_bound_since = labelled > loaded + (_UNTAINTING if is_untainted_later else _KMM_LABELLING)
    return None if is_bound_since else found(reasons.VFIO_STALE, message, **removal)


def _by_the_operator(
    case: Case, node: Node, config: DeviceConfig, since: datetime | None
) -> Finding | None:
    name = amd.vfio_worker_pod(config.name, node.name)
    worker = case.snapshot.get(kinds.POD, name, config.namespace)
    if worker and text(worker, "status", "phase") != "Succeeded":
        pending = found(
            reasons.VFIO_NOT_BOUND, "the vfio worker has not finished", clocks.created(worker)
        )
        return pod_failure(worker, "the vfio worker") or pending
    label = amd.vfio_ready_label(config.namespace, config.name)
    if label not in node.labels:
        return found(reasons.VFIO_NOT_BOUND, "the vfio worker has not reported success", since)
    bound_for = node.labels.get(amd.driver_type_label(config.namespace, config.name))
    if bound_for != config.driver_type:
        message = f"was set up for {bound_for or 'no mode'}, Git has {config.driver_type}"
        return found(reasons.VFIO_NOT_BOUND, message, since)
    # vfio-pci takes the ids that it was given at boot, whenever such a device appears.
    booted = pools.running_config(case, node)
    if config.vfio_ids and booted and booted.vfio_ids.issuperset(config.vfio_ids):
        return None
    case.cannot_see(reasons.VFIO_BY_LABEL)
    return _stale_label(case, node, config, label)


def check_vfio(case: Case, node: Node, config: DeviceConfig) -> Finding:
    """The worker succeeds with no device, so NFD is asked too."""
    since = clocks.latest(load_time(case, node), node.disturbed_by(case.peek(config.manifest)))
    return (
        _by_the_operator(case, node, config, since)
        or nfd.missing_devices(case, node, config.vfio_ids, since)
        or nfd.missing_modules(case, node, ["vfio_pci"], since)
        or proved("vfio-pci is bound")
    )
