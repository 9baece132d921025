"""Which of the NVIDIA GPU operator's pods restart on a node, besides its driver's."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from gitops.catalog import nvidia, operators
from gitops.drift.changes import Change
from gitops.kube.fields import flag, mapping
from gitops.kube.objects import key_of
from gitops.plan import olm, rollouts
from gitops.plan.comparison import Comparison
from gitops.plan.components.nvidia import dra
from gitops.plan.components.nvidia.setup import NodeSetup
from gitops.plan.edits import in_words
from gitops.plan.forecast import Impact
from gitops.plan.model import Action
from gitops.stack.field_effects import IMAGE_FIELDS, FieldEffect

_FOR_CONTAINERS = (
    *("toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "nodeStatusExporter"),
    *("migManager", "mig", "cdi", "operator"),
)
_FOR_VMS = ("vfioManager", "sandboxDevicePlugin")
_FOR_VGPUS = ("vgpuDeviceManager", "sandboxDevicePlugin")
#: Blocks that no switch of their own turns off.
_SETTINGS = ("mig", "cdi", "operator", "validator")
#: The pods of other operands say whether these run.
_SEEN_BY_OTHERS = ("toolkit", "devicePlugin", "dcgm")
_BY_HAND = "the pods to be restarted by hand: they read the ConfigMap as they start"
_ENDS_SHARES = "which ends the work of every pod that shares a card"


def _runs(setup: NodeSetup, operand: str) -> bool:
    is_on = operand in setup.policy.enabled or flag(
        setup.policy.manifest, "spec", operand, "enabled"
    )
    return is_on or operand in _SETTINGS


def _edits(change: Comparison, old: NodeSetup, new: NodeSetup, *operands: str) -> list[Change]:
    """An operand that starts, or that stays off, restarts nothing."""
    found = []
    for operand in operands:
        was, now = _runs(old, operand), _runs(new, operand)
        edits = change.edits.with_effect(new.policy.manifest, FieldEffect.PODS, operand)
        if was and now and operand not in _SETTINGS:
            found += [edit for edit in edits if edit.steps[2:] != ("enabled",)]
        elif was or (now and operand in _SEEN_BY_OTHERS):
            found += edits
    return found


def restart_of(setup: NodeSetup, cause: str) -> Impact:
    daemon_sets = mapping(setup.policy.manifest, "spec", "daemonsets")
    strategy, rolling = daemon_sets.get("updateStrategy"), mapping(daemon_sets, "rollingUpdate")
    return rollouts.operand_pods(cause, strategy, rolling)


def restarts(
    change: Comparison,
    old: NodeSetup,
    new: NodeSetup,
    *operands: str,
    only: Callable[[Change], bool] = lambda _: True,
) -> Iterator[Impact]:
    manifest = new.policy.manifest
    edits = list(filter(only, _edits(change, old, new, *operands)))
    if edits := edits + change.edits.with_effect(manifest, FieldEffect.DRIVER_POD, "daemonsets"):
        yield restart_of(new, in_words(key_of(manifest), edits))
    elif old.policy.keeps_old_pods and not new.policy.keeps_old_pods:
        cause = f"{key_of(manifest)}: rolling updates begin, and replace any older pod"
        yield replace(restart_of(new, cause), may=True)
    if upgrade := olm.upgrade_of(change, operators.NVIDIA_GPU):
        yield restart_of(new, upgrade.cause).after(upgrade.waits_for)


def impacts(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    key, old_key = key_of(new.policy.manifest), key_of(old.policy.manifest)
    if key != old_key:
        cause = f"{key} replaces {old_key}, and all of its pods"
        yield Impact(Action.DRIVER_RELOAD if new.holds_gpus else Action.POD_RESTART, cause)
    if old.workload != new.workload or old.uses_dra != new.uses_dra:
        return
    if new.uses_dra:
        yield from dra.restarts(change, old, new)
    elif new.workload == nvidia.CONTAINER:
        yield from restarts(change, old, new, *_FOR_CONTAINERS, "validator")
        yield from _plugin(change, old, new)
        yield from _mps_daemon(change, old, new)
    elif new.workload == nvidia.VM_VGPU:
        yield from restarts(change, old, new, *_FOR_VGPUS, "validator")
    else:
        yield from restarts(change, old, new, *_FOR_VMS, "validator")
        yield from _vfio_manager(change, old, new)


def _plugin(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    if old.plugin_key != new.plugin_key:
        names = (key or "none" for key in (old.plugin_key, new.plugin_key))
        cause = "the device plugin's config goes from " + " to ".join(names)
        yield Impact(Action.POD_RESTART, cause)
    elif old.plugin_config != new.plugin_config:
        cause = f"the device plugin's config {new.plugin_key} changes"
        yield replace(restart_of(new, cause), waits_for=_BY_HAND)
    for cause in change.edited_data(new.policy.config_map_of("dcgmExporter")):
        yield replace(restart_of(new, cause), waits_for=_BY_HAND)
    for sidecar in ("gds", "gdrcopy"):
        was, now = (flag(s.policy.manifest, "spec", sidecar, "enabled") for s in (old, new))
        if was != now and _runs(new, "devicePlugin"):
            yield restart_of(new, f"the device plugin is told that {sidecar} is {_switch(now)}")


def _restarts_mps_daemon(edit: Change) -> bool:
    """It takes the plugin's settings but for these, and only the validator's image."""
    block, name = edit.steps[1], "".join(edit.steps[2:3])
    if block == "validator":
        return name in ("", *IMAGE_FIELDS.split())
    return block != "devicePlugin" or name not in ("env", "args")


def _mps_daemon(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    """Every pod's CUDA work goes through the control daemon's server, and ends with it."""
    if not old.shares_by_mps:
        return
    if old.plugin_key != new.plugin_key or not (_runs(new, "devicePlugin") and _runs(new, "gfd")):
        fate = "starts anew" if new.shares_by_mps else "stops"
        yield Impact(Action.DRIVER_RELOAD, f"the MPS control daemon {fate}, {_ENDS_SHARES}")
        return
    blocks = ("devicePlugin", "mig", "cdi", "operator", "validator")
    found = list(restarts(change, old, new, *blocks, only=_restarts_mps_daemon))
    if old.plugin_config != new.plugin_config:
        found.append(
            replace(restart_of(new, f"config {new.plugin_key} changes"), waits_for=_BY_HAND)
        )
    if edits := _edits(change, old, new, "gfd"):
        # It withdraws its labels as it stops, and NFD may look before the next pod is up.
        cause = f"{in_words(key_of(new.policy.manifest), edits)}, so {nvidia.MPS_LABEL} can lapse"
        found.append(replace(restart_of(new, cause), may=True))
    yield from map(with_mps_daemon, found)


def with_mps_daemon(restart: Impact) -> Impact:
    """What a restart of pods comes to, if the control daemon is among them."""
    if restart.action is not Action.POD_RESTART:
        return restart
    cause = f"{restart.cause}. The MPS control daemon restarts, {_ENDS_SHARES}"
    return replace(restart, action=Action.DRIVER_RELOAD, cause=cause)


def _switch(is_on: bool) -> str:
    return "on" if is_on else "off"


def _vfio_manager(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    """What a restart of the VFIO manager does: it unbinds every GPU, whatever VM holds one."""
    was, now = _runs(old, "vfioManager"), _runs(new, "vfioManager")
    if was != now:
        cause = f"the VFIO manager is turned {_switch(now)}, and the GPUs change drivers"
        yield Impact(Action.DRIVER_RELOAD, cause)
    elif now:
        for restart in restarts(change, old, new, "vfioManager"):
            cause = f"{restart.cause}. The VFIO manager unbinds the GPUs as it restarts"
            yield replace(restart, action=Action.DRIVER_RELOAD, cause=cause, may=True)
