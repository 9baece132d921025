"""The Vfio link of AMD's passthrough modes.

The operator's ready label has no boot id, and outlives the binding in two ways: a reboot that
restarts the operator too, and a reload of GIM, which makes the virtual functions anew. The plugin
counts them whatever their driver. So the label counts only if it can be younger than both.
"""

from datetime import datetime, timedelta

from gitops.catalog import amd
from gitops.contracts.reasons import devices as reasons
from gitops.judge import nfd, timestamps
from gitops.judge.components.host import pools
from gitops.judge.components.kmm.modules import load_time
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import pod_failure
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import items, number, text
from gitops.stack.amd import DeviceConfig

# KMM labels the node as it records a load, under the same manager's name as the operator.
_KMM_LABELLING = timedelta(seconds=1)
# After an upgrade with no reboot, the operator lifts its taint within a few passes.
_UNTAINTING = timedelta(minutes=1)
# A pod that waits for GIM can be Ready before KMM's worker has ended and been recorded.
_RECORDING = timedelta(seconds=1)


def operand(config: DeviceConfig, suffix: str) -> OperandRef:
    """The plugin's and the labeller's pods carry the same labels, so only the owner tells."""
    name = f"{config.name}-{suffix}"
    return OperandRef(name, config.namespace, config.manifest, name)


def _last_load(context: Context, node: JudgedNode, config: DeviceConfig) -> datetime | None:
    """KMM has one timestamp for all of a node's modules. A new load also remakes the plugin."""
    record = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    written = timestamps.reported(record)
    if len(items(record, "status", "modules")) == 1:
        return written
    remade = timestamps.created(pod_of(context, node, operand(config, amd.DEVICE_PLUGIN)))
    return min(written, remade) if written and remade else None


def _was_reloaded(
    context: Context, node: JudgedNode, config: DeviceConfig, loaded: datetime
) -> bool:
    """Whether GIM was there earlier in this boot, and KMM has been given other orders since."""
    record = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    ordered, first_ordered = timestamps.changed(record), timestamps.created(record)
    if not (ordered and node.since and number(record, "metadata", "generation") > 1):
        return False
    # The labeller starts only once the driver is there, and stays when it goes.
    labeller = pod_of(context, node, operand(config, amd.NODE_LABELLER))
    witnessed = timestamps.transition(labeller, "Ready")
    if witnessed and node.since <= witnessed < min(ordered, loaded - _RECORDING):
        return True
    is_only_module = len(items(record, "status", "modules")) == 1
    return bool(is_only_module and first_ordered and node.since < first_ordered < ordered <= loaded)


def _stale_label(
    context: Context, node: JudgedNode, config: DeviceConfig, label: str
) -> LinkResult | None:
    labelled = timestamps.labelled(node.obj, label)
    loaded = _last_load(context, node, config) if config.kernel_module else None
    removal = {"removal": f"{label}-"}
    if labelled and node.since and labelled < node.since:
        is_unloaded = nfd.missing_modules(context, node, ["vfio_pci"], None)
        if (is_unloaded and is_unloaded.falls_short) or (loaded and node.since <= loaded):
            return found(reasons.VFIO_STALE, "its ready label is from an earlier boot", **removal)
    if not (loaded and _was_reloaded(context, node, config, loaded)):
        return None
    message = f"{config.kernel_module} was loaded again in this boot, which remakes the VFs"
    if labelled is None:
        return found(reasons.VFIO_UNPROVED, message, **removal)
    is_untainted_later = config.upgrades_itself and not config.reboots_to_upgrade
    is_bound_since = labelled > loaded + (_UNTAINTING if is_untainted_later else _KMM_LABELLING)
    return None if is_bound_since else found(reasons.VFIO_STALE, message, **removal)


def _by_the_operator(
    context: Context, node: JudgedNode, config: DeviceConfig, since: datetime | None
) -> LinkResult | None:
    name = amd.vfio_worker_pod(config.name, node.name)
    worker = context.snapshot.get(kinds.POD, name, config.namespace)
    if worker and text(worker, "status", "phase") != "Succeeded":
        pending = found(
            reasons.VFIO_NOT_BOUND, "the vfio worker has not finished", timestamps.created(worker)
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
    booted = pools.running_config(context, node)
    if config.vfio_ids and booted and booted.vfio_ids.issuperset(config.vfio_ids):
        return None
    context.cannot_see(reasons.VFIO_BY_LABEL)
    return _stale_label(context, node, config, label)


def check_vfio(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult:
    """The worker succeeds with no device, so NFD is asked too."""
    since = timestamps.latest(
        load_time(context, node), node.disturbed_by(context.peek(config.manifest))
    )
    return (
        _by_the_operator(context, node, config, since)
        or nfd.missing_devices(context, node, config.vfio_ids, since)
        or nfd.missing_modules(context, node, ["vfio_pci"], since)
        or proved("vfio-pci is bound")
    )
