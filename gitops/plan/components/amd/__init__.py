"""What the AMD GPU operator does to each node when its DeviceConfig, or its labels, change."""

from collections.abc import Iterator

from gitops.catalog import amd, operators
from gitops.catalog.modes import Mode
from gitops.kube.fields import items, mapping, text_map
from gitops.kube.objects import key_of
from gitops.kube.selectors import Labels, describe_taint, has_labels
from gitops.plan import olm, rollouts, tolerations
from gitops.plan.comparison import Comparison
from gitops.plan.components.amd import driver as amd_drivers
from gitops.plan.components.amd.image_lookup import ImageLookup
from gitops.plan.components.host.pools import NodeHosts
from gitops.plan.edits import in_words
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.amd import DeviceConfig, partition_profiles
from gitops.stack.field_effects import FieldEffect

_TAINT = describe_taint(amd.PARTITION_TAINT)


def _config_for(revision: Revision, labels: Labels) -> DeviceConfig | None:
    return next(iter(revision.selecting(DeviceConfig, labels)), None)


def forecast(change: Comparison) -> None:
    hosts, lookup = NodeHosts(change), ImageLookup(change)
    for node in change.nodes:
        old, new = _config_for(change.before, node.before), _config_for(change.after, node.after)
        if old and new and change.is_same(old.manifest, new.manifest):
            driver = amd_drivers.DriverEdit(change, hosts, lookup, node)
            impacts = [*driver.impacts(old, new), *_operands(change, old, new)]
            impacts += _kept_off(node, old, new)
        else:
            impacts = list(_handover(change, node, old, new))
        for impact in (*impacts, *_partition(change, node, old, new)):
            change.forecast.add(impact, node)
        if old:
            _stuck_finalizer(change, node, old)
        if old and new and old.driver_type != new.driver_type:
            message = f"the mode goes from {old.driver_type} to {new.driver_type}. {olm.VIA_ABSENT}"
            change.forecast.note(NoteReason.ABSENT_FIRST, message, node)
    lookup.warn()


def _handover(
    change: Comparison, node: PlannedNode, old: DeviceConfig | None, new: DeviceConfig | None
) -> Iterator[Impact]:
    managed = any(config and config.manages_driver for config in (old, new))
    action = Action.DRIVER_RELOAD if managed else Action.POD_RESTART
    if old and new:
        yield Impact(action, f"nodes go from {key_of(old.manifest)} to {key_of(new.manifest)}")
        message = "the AMD operator keeps a node's old claim until its own pod is restarted"
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)
    elif old:
        goes = "driver is unloaded" if managed else "pods stop"
        yield Impact(action, f"{change.why_left(node, old.manifest, old.selector)}, so its {goes}")
    elif new and managed:
        yield Impact(action, f"{key_of(new.manifest)} takes the nodes, and loads its driver")


def _running(config: DeviceConfig) -> list[str]:
    """The operands that are on, by their keys.

    The node labeller's fields are under the plugin's.
    """
    switches = {
        "devicePlugin": config.plugin or config.labeller,
        "metricsExporter": config.metrics,
        "configManager": config.partitions,
        "draDriver": config.dra,
    }
    return [operand for operand, is_on in switches.items() if is_on]


def _ran(config: DeviceConfig, field: str) -> bool:
    """Whether the pods that a field of an operand speaks of were there to restart."""
    if "nodelabeller" in field.lower():
        return config.labeller
    return config.plugin or "deviceplugin" not in field.lower()


def _operands(change: Comparison, old: DeviceConfig, new: DeviceConfig) -> Iterator[Impact]:
    key, manifest = key_of(new.manifest), new.manifest
    # Each operand's pods hold the selector, the init container and what that waits for.
    shared = change.edits.with_effect(manifest, FieldEffect.PODS, "commonConfig", "selector")
    if (old.driver_type, old.kernel_module) != (new.driver_type, new.kernel_module):
        driver = change.edits.with_effect(manifest, FieldEffect.READ, "driver")
        shared += [edit for edit in driver if edit.steps[-1] in ("enable", "driverType")]
    upgrade = olm.upgrade_of(change, operators.AMD_GPU)
    for operand in _running(old):
        policy = mapping(manifest, "spec", operand, "upgradePolicy")
        own = change.edits.with_effect(manifest, FieldEffect.PODS, operand)
        own = [edit for edit in own if _ran(old, "".join(edit.steps[2:3]))]
        for edits in filter(None, (own, shared)):
            yield rollouts.operand_pods(in_words(key, edits), policy.get("upgradeStrategy"), policy)
        if upgrade:
            restart = rollouts.operand_pods(upgrade.cause, policy.get("upgradeStrategy"), policy)
            yield restart.after(upgrade.waits_for)
    metrics = new.config_map_of("metricsExporter") if old.metrics else ""
    yield from map(rollouts.operand_pods, change.edited_data(metrics, new.namespace))


def _kept_off(node: PlannedNode, old: DeviceConfig, new: DeviceConfig) -> Iterator[Impact]:
    if old.dra and new.dra:
        was, now = (items(c.manifest, "spec", "draDriver", "tolerations") for c in (old, new))
        yield from tolerations.plugin_kept_off(node, key_of(new.manifest), was, now, amd.DRA_DRIVER)
        yield from _deselected(node, old, new)


def _deselected(node: PlannedNode, old: DeviceConfig, new: DeviceConfig) -> Iterator[Impact]:
    """The kubelet plugin may have a selector of its own. Only a cluster tells all the labels."""
    was, now = (text_map(c.manifest, "spec", "draDriver", "selector") for c in (old, new))
    is_guess = node.taints is None
    ran = has_labels(was, node.before) or (is_guess and not has_labels(now, was))
    if ran and not has_labels(now, node.after):
        cause = f"{key_of(new.manifest)}: spec.draDriver.selector no longer takes the nodes"
        yield Impact(Action.RESOURCE_REMOVED, cause, may=is_guess, resource=amd.DRA_DRIVER)


def _stuck_finalizer(change: Comparison, node: PlannedNode, old: DeviceConfig) -> None:
    """A reboot starts a vfio worker, which cannot take a card back from amdgpu."""
    key = key_of(old.manifest)
    binds = old.manages_driver and old.driver_type == Mode.PF_PASSTHROUGH
    if binds and key not in change.after.desired.by_key and change.forecast.reboots(node):
        message = (
            f"delete {key} before the nodes reboot. If the reboot comes before the prune, the"
            " finalizer waits for ever for a vfio worker that cannot succeed"
        )
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)


def _profile(
    revision: Revision, config: DeviceConfig | None, labels: Labels
) -> tuple[str, object] | None:
    name = labels.get(amd.PARTITION_LABEL)
    if not (config and config.partitions and name):
        return None
    return name, partition_profiles(revision.desired, config).get(name)


def _partition(
    change: Comparison, node: PlannedNode, old: DeviceConfig | None, new: DeviceConfig | None
) -> Iterator[Impact]:
    was, wanted = _profile(change.before, old, node.before), _profile(change.after, new, node.after)
    if wanted and wanted != was:
        message = f"taint each node with {_TAINT}, wait for profile {wanted[0]}, and untaint it"
        change.forecast.note(NoteReason.MANUAL_STEP, message)
        cause = f"the GPUs are partitioned as {wanted[0]}, under a taint that evicts every pod"
        yield Impact(Action.DRAIN, cause, (1,), waits_for=f"an admin to set the taint {_TAINT}")
    elif was and not wanted:
        message = f"the GPUs stay partitioned as {was[0]}: only another profile undoes one"
        change.forecast.note(NoteReason.NOT_AUTOMATIC, message, node)
