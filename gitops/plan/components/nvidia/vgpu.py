"""What takes a node's vGPUs away: another type, or a new pod of the vGPU manager."""

from collections.abc import Iterator
from dataclasses import replace

from gitops.catalog import operators
from gitops.kube.fields import flag
from gitops.kube.objects import key_of
from gitops.plan import olm
from gitops.plan.comparison import Comparison
from gitops.plan.components.nvidia import operands
from gitops.plan.components.nvidia.driver import remounts, uses_toolkit
from gitops.plan.components.nvidia.setup import NodeSetup
from gitops.plan.edits import in_words
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.field_effects import FieldEffect
from gitops.stack.nvidia import GpuDriver

_BY_HAND = "each vGPU manager's pod to be deleted by hand (no upgrade policy covers it)"
_REMADE = "so the vGPUs are removed and made anew"


def _type_change(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    if not new.vgpus:
        return
    was, now = old.vgpus, new.vgpus
    if was is None:
        cause = f"the device manager is turned on, and replaces any vGPUs but {now.name}"
        yield Impact(Action.DRIVER_RELOAD, cause, may=True)
    elif was.name != now.name:
        yield Impact(
            Action.DRIVER_RELOAD, f"the type goes from {was.name} to {now.name}, {_REMADE}"
        )
    elif was.config_map != now.config_map:
        if not was.own or was.own.get(was.name) != now.own.get(now.name):
            cause = f"{now.name} comes from another ConfigMap, {_REMADE} if it differs"
            yield Impact(Action.DRIVER_RELOAD, cause, may=True)
    elif was.own.get(was.name) != now.own.get(now.name):
        step = "the device manager to restart, or the node's label to change"
        restart = next(operands.restarts(change, old, new, "vgpuDeviceManager"), None)
        step = restart.waits_for if restart else step
        yield Impact(Action.DRIVER_RELOAD, f"{now.name} changes, {_REMADE}", waits_for=step)


def _toolkit_edits(change: Comparison, was: GpuDriver, now: GpuDriver) -> Iterator[str]:
    """The operator gives the pod's Driver Toolkit these settings of the containers' driver."""
    key = key_of(now.manifest)
    for sidecar in ("gds", "gdrcopy"):
        if len({flag(each.manifest, "spec", sidecar, "enabled") for each in (was, now)}) > 1:
            yield f"{key}: spec.{sidecar}.enabled changes, and the vGPU manager's pod takes it too"
    edits = change.edits.with_effect(now.manifest, FieldEffect.DRIVER_POD, "driver")
    if edits := [edit for edit in edits if edit.steps[2:3] == ("resources",)]:
        yield f"{in_words(key, edits)}, and the vGPU manager's pod takes it too"


def _of_a_policy(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    """With no probe, its pod is Ready before it has compiled, and the rollout does not wait."""
    was, now = old.policy.vgpu_manager, new.policy.vgpu_manager
    if uses_toolkit(was) != uses_toolkit(now):
        cause = "the use of the Driver Toolkit changes, which replaces the vGPU manager's DaemonSet"
        yield Impact(Action.DRIVER_RELOAD, f"{cause}, {_REMADE}")
        return
    causes = [
        *remounts(change, now),
        *(_toolkit_edits(change, was, now) if uses_toolkit(now) else ()),
    ]
    restarts = [operands.restart_of(new, cause) for cause in causes]
    for restart in (*operands.restarts(change, old, new, "vgpuManager"), *restarts):
        cause = f"{restart.cause}. The vGPU manager reloads its driver, {_REMADE}"
        limits = restart.limits if restart.waits_for else ()
        yield replace(restart, action=Action.DRIVER_RELOAD, cause=cause, limits=limits)


def _of_a_driver(change: Comparison, was: GpuDriver, manager: GpuDriver) -> Iterator[Impact]:
    if len({flag(each.manifest, "spec", "usePrecompiled") for each in (was, manager)}) > 1:
        cause = f"{key_of(manager.manifest)}: usePrecompiled changes, which replaces its DaemonSet"
        yield Impact(Action.DRIVER_RELOAD, f"{cause}, {_REMADE}")
    edits = [
        edit
        for effect in (FieldEffect.DRIVER, FieldEffect.DRIVER_POD)
        for edit in change.edits.with_effect(manager.manifest, effect)
    ]
    if edits:
        cause = f"{in_words(key_of(manager.manifest), edits)}, {_REMADE}"
        yield Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for=_BY_HAND)
    if upgrade := olm.upgrade_of(change, operators.NVIDIA_GPU):
        cause = f"{upgrade.cause}, which may replace the vGPU manager's DaemonSet"
        yield Impact(Action.DRIVER_RELOAD, cause, may=True, waits_for=upgrade.waits_for)


def _manager(
    change: Comparison, node: PlannedNode, old: NodeSetup, new: NodeSetup
) -> Iterator[Impact]:
    was, now = old.vgpu_manager, new.vgpu_manager
    if was and now and change.is_same(was.manifest, now.manifest):
        is_apart = new.policy.uses_driver_objects
        yield from _of_a_driver(change, was, now) if is_apart else _of_a_policy(change, old, new)
        for cause in change.edited_data(now.parameters):
            yield Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for=_BY_HAND)
    elif was or now:
        owners = (str(key_of(each.manifest)) if each else "none" for each in (was, now))
        yield Impact(Action.DRIVER_RELOAD, "the vGPU manager goes from " + " to ".join(owners))
        if was and new.policy.uses_driver_objects and not old.policy.uses_driver_objects:
            message = "the switch to NVIDIADrivers can leave the old vGPU manager's pod running"
            change.forecast.note(NoteReason.ABSENT_FIRST, f"{message}. {olm.VIA_ABSENT}", node)


def impacts(change: Comparison, node: PlannedNode, old: NodeSetup, new: NodeSetup) -> list[Impact]:
    """For a node that has the same workload at both ends."""
    found = [*_type_change(change, old, new), *_manager(change, node, old, new)]
    if found:
        message = "nothing stops a VM for a change of vGPUs, which fails while one holds a device"
        change.forecast.note(NoteReason.MANUAL_STEP, f"{message}. Stop them first", node)
    return found
