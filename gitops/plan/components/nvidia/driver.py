"""How an edit, or an upgrade of the operator, replaces the NVIDIA driver pod of a node.

Releases differ in that. Each that the cluster may run is tried, and the worst outcome stands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from gitops.catalog import operators, releases
from gitops.catalog.releases import Version
from gitops.drift.changes import Change
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, mapping, text
from gitops.kube.objects import key_of
from gitops.plan import olm, rollouts, versions
from gitops.plan.comparison import Comparison
from gitops.plan.components.nvidia.setup import NodeSetup
from gitops.plan.edits import RewrittenList, in_words
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, Note, NoteReason
from gitops.stack.field_effects import FieldEffect
from gitops.stack.nvidia import GpuDriver

_OPERATOR = operators.NVIDIA_GPU
_AT_ONCE = "replaces every driver pod at once, outside the upgrade policy"
_SIDECARS = ("rdma", "gds", "gdrcopy")
#: From this release a new driver pod keeps a module that was installed the same way.
_KEEPS_THE_MODULE: Version = (26, 3)
#: From this release the upgrade policy evicts nothing for such a pod.
_RESTARTS_IN_PLACE: Version = (26, 7)


@dataclass
class Rollout:
    impacts: list[Impact] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    #: The policy under which the operator evicts GPU pods. None where it evicts none.
    evicts_under: Obj | None = None
    #: Whether the DaemonSet is made anew, which takes every operand off every node.
    replaces_all: bool = False

    @property
    def severity(self) -> list[tuple[int, bool, bool]]:
        ranks = ((-i.action.rank, not i.waits_for, not i.limits) for i in self.impacts)
        return sorted(ranks, reverse=True)


def release_steps(change: Comparison) -> list[tuple[Version, Version]]:
    """Each release that the operator may be at before the change, with the one after it."""
    possible = versions.possible_releases(change, _OPERATOR)
    installed = versions.installed_release(change, _OPERATOR)
    wanted = versions.channel_release(change, change.after, _OPERATOR)
    upgrade = olm.upgrade_of(change, _OPERATOR)
    revisions = (change.before,) if upgrade else (change.before, change.after)
    if any(_states_a_policy(driver) for revision in revisions for driver in revision.of(GpuDriver)):
        first = releases.NVIDIA_DRIVER_UPGRADE_POLICY
        possible = [release for release in possible if release >= first] or [first]
    if not upgrade:
        known = installed if change.before.desired.subscription(_OPERATOR) else installed or wanted
        return [(release, release) for release in ([known] if known else possible)]
    steps = list(product([installed] if installed else possible, [wanted] if wanted else possible))
    return [(old, new) for old, new in steps if old <= new] or steps


def _states_a_policy(driver: GpuDriver) -> bool:
    return dig(driver.manifest, *driver.path, "upgradePolicy") is not None


def worst_rollout(
    change: Comparison, old: NodeSetup, new: NodeSetup, steps: list[tuple[Version, Version]]
) -> Rollout:
    """The worst that any possible release does to a node that has a driver at both ends."""
    assert old.driver and new.driver
    found = [
        _ReleaseRollout(change, old, new, old.driver, new.driver, *step).run() for step in steps
    ]
    worst = max(found, key=lambda rollout: rollout.severity)
    if all(rollout.severity == worst.severity for rollout in found):
        return worst
    message = (
        f"nothing says which release of the {_OPERATOR.title} runs, so the plan takes the worst."
        " A channel such as v26.7 settles it, and so does a cluster to read"
    )
    notes = [*worst.notes, Note(reason=NoteReason.ASSUMED, message=message)]
    return replace(worst, impacts=[replace(i, may=True) for i in worst.impacts], notes=notes)


@dataclass
class _ReleaseRollout:
    change: Comparison
    old: NodeSetup
    new: NodeSetup
    old_driver: GpuDriver
    driver: GpuDriver
    old_release: Version
    release: Version
    rollout: Rollout = field(default_factory=Rollout)

    def run(self) -> Rollout:
        if not self.change.is_same(self.old_driver.manifest, self.driver.manifest):
            self._change_of_owner()
        elif not self._operator_upgrade():
            self._edit()
        return self.rollout

    def _note(self, reason: NoteReason, message: str) -> None:
        self.rollout.notes.append(Note(reason=reason, message=message))

    def _replace_all(self, cause: str, *, may: bool = False, waits_for: str = "") -> None:
        self.rollout.impacts.append(Impact(Action.DRIVER_RELOAD, cause, (), may, waits_for))
        self.rollout.replaces_all = True

    def _roll(
        self, cause: str, *, reinstalls: bool = True, may: bool = False, waits_for: str = ""
    ) -> None:
        """The DaemonSet is OnDelete, so only the upgrade policy or an admin replaces a pod."""
        if self.new.upgrades_itself(self.release):
            policy = self.new.upgrade_policy(self.release)
            stops_pods = reinstalls or self.release < _RESTARTS_IN_PLACE
            limits = rollouts.limits(policy, maxParallelUpgrades=1, maxUnavailable="25%")
            step = ""
            if stops_pods:
                self.rollout.evicts_under = policy
        else:
            stops_pods = reinstalls or self.release < _KEEPS_THE_MODULE
            limits, step = (1,), f"each driver pod to be deleted by hand ({self._why_held()})"
        action = Action.DRIVER_RELOAD if stops_pods else Action.POD_RESTART
        cause += "" if stops_pods else ". The driver pod restarts, and its module stays loaded"
        is_apart = self.new.has_own_policy(self.release)
        among = str(key_of((self.driver if is_apart else self.new.policy).manifest))
        impact = Impact(action, cause, limits, may, step, among=among)
        self.rollout.impacts.append(impact.after(waits_for))

    def _why_held(self) -> str:
        if flag(self.new.upgrade_policy(self.release), "autoUpgrade"):
            return "with sandbox workloads on, the operator ignores autoUpgrade"
        return "OnDelete, with no automatic upgrades"

    def _change_of_owner(self) -> None:
        owners = key_of(self.old_driver.manifest), key_of(self.driver.manifest)
        cause = f"the driver goes from {owners[0]} to {owners[1]}"
        was, now = (setup.policy.uses_driver_objects for setup in (self.old, self.new))
        if now and not was and self.new.has_own_policy(min(self.old_release, self.release)):
            self._roll(cause)
            message = "the old driver pods stay until each NVIDIADriver's policy replaces them"
            self._note(NoteReason.DRIVER_OBJECTS, message)
            return
        self._replace_all(cause)
        if was != now:
            way = "to NVIDIADriver objects" if now else "from NVIDIADriver"
            self._note(NoteReason.DRIVER_OBJECTS, f"the switch {way} {_AT_ONCE}")

    def _operator_upgrade(self) -> bool:
        """Forecasts an upgrade of the operator.

        True if that replaces every pod before an edit can.
        """
        if not (upgrade := olm.upgrade_of(self.change, _OPERATOR)):
            return False
        if self.old.has_own_policy(self.old_release) == self.new.has_own_policy(self.release):
            self._roll(upgrade.cause, may=True, waits_for=upgrade.waits_for)
            return False
        # The new operator names its DaemonSets by RHEL's major version. Where the name stays, it
        # still deletes a DaemonSet whose nodes it has not yet labelled as owned.
        openshift = versions.openshift_version(self.change)
        ends = self.old_release, self.release
        tags = {releases.nvidia_tag_suffix(openshift, end) for end in ends if openshift}
        cause = f"{upgrade.cause}. Release {releases.dotted(self.release)} {_AT_ONCE}"
        self._replace_all(cause, may=len(tags) < 2, waits_for=upgrade.waits_for)
        is_refused = _states_a_policy(self.driver) and self.old_release < self.release
        if is_refused:
            message = (
                f"the CRD of release {releases.dotted(self.old_release)} has no upgradePolicy, so"
                " the NVIDIADrivers do not sync until the operator is upgraded"
            )
            self._note(NoteReason.NOT_AUTOMATIC, message)
        return is_refused or not upgrade.waits_for

    def _edit(self) -> None:
        key, edits = key_of(self.driver.manifest), self.change.edits
        if cause := self._other_daemon_set():
            self._replace_all(f"{key}: {cause}, which {_AT_ONCE}", waits_for=self._immutable())
            return
        edited = list(
            filter(self._counts, edits.with_effect(self.driver.manifest, FieldEffect.DRIVER))
        )
        # What decides on a new install is sorted first, and the pod's template is not.
        installs = [edit for edit in edited if not isinstance(edit, RewrittenList)]
        restarts = edited + edits.with_effect(self.driver.manifest, FieldEffect.DRIVER_POD)
        cause = (
            in_words(key, installs) if installs else next(remounts(self.change, self.driver), "")
        )
        if cause:
            self._roll(cause)
            return
        if restarts := list(filter(self._counts, restarts)):
            self._roll(in_words(key, restarts), reinstalls=False)
        if self.new.upgrades_itself(self.release) and not self.old.upgrades_itself(self.release):
            self._roll(f"{key}: automatic upgrades begin, and replace any older driver", may=True)
        self._config_maps()

    def _other_daemon_set(self) -> str:
        drivers = self.old_driver, self.driver
        was, now = (flag(d.manifest, *d.path, "usePrecompiled") for d in drivers)
        if was != now:
            return f"the driver is {'now' if now else 'no longer'} precompiled"
        if not now and len(set(map(uses_toolkit, drivers))) > 1:
            return "the use of the Driver Toolkit changes"
        if len({text(d.manifest, "spec", "driverType") or "gpu" for d in drivers}) > 1:
            return "the driver's type changes"
        return ""

    def _immutable(self) -> str:
        """The CRD refuses another value, and lets the field come and go."""
        for name in ("usePrecompiled", "driverType"):
            was, now = (dig(d.manifest, "spec", name) for d in (self.old_driver, self.driver))
            if None not in (was, now) and was != now:
                return f"the NVIDIADriver to be deleted by hand: its {name} is immutable"
        return ""

    def _counts(self, edit: Change) -> bool:
        """Whether an edit acts. It does not on a sidecar that stays off, or an ignored field."""
        if edit.steps[-1] == "useOpenKernelModules":
            return self.release < releases.NVIDIA_MODULE_TYPE
        block = next((edit.steps[: n + 1] for n in (1, 2) if _is_sidecar(edit.steps, n)), None)
        drivers = self.old_driver, self.driver
        return block is None or any(flag(d.manifest, *block, "enabled") for d in drivers)

    def _config_maps(self) -> None:
        for name in self.driver.config_maps():
            for cause in self.change.edited_data(name):
                if self.release < _KEEPS_THE_MODULE:
                    step = "each driver pod to be deleted by hand: it reads the data as it starts"
                    impact = Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for=step)
                    self.rollout.impacts.append(impact)
                else:
                    message = (
                        f"{cause}, which reaches a node only at its next reboot or driver upgrade."
                        " Give the ConfigMap another name to roll it out, as `defaults: 2` does"
                    )
                    self._note(NoteReason.NOT_AUTOMATIC, message)


def uses_toolkit(driver: GpuDriver) -> bool:
    return flag(driver.manifest, "spec", "operator", "use_ocp_driver_toolkit", default=True)


def remounts(change: Comparison, driver: GpuDriver) -> Iterator[str]:
    """Each key of a ConfigMap is a mount of its own, and the mounts are part of the install."""
    for name in driver.config_maps():
        old, new = (
            revision.desired.get(kinds.CONFIG_MAP, name)
            for revision in (change.before, change.after)
        )
        if old and new and mapping(old, "data").keys() != mapping(new, "data").keys():
            yield f"{key_of(new)} gains or loses a file"


def _is_sidecar(steps: tuple[str, ...], depth: int) -> bool:
    return len(steps) > depth and steps[depth] in _SIDECARS
