"""What the NVIDIA network operator does to each node's NIC driver and plugins."""

from collections.abc import Iterator

from gitops.catalog import operators, rdma
from gitops.kube.fields import Obj, flag, mapping
from gitops.kube.objects import key_of
from gitops.kube.selectors import Labels
from gitops.plan import olm, rollouts
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.field_effects import FieldEffect
from gitops.stack.rdma import NicPolicy

_RESET = (
    "loading or unloading DOCA resets every ConnectX port and its VFs."
    " A node whose management link is one of them goes unreachable"
)


def _policy_for(revision: Revision, node: PlannedNode, labels: Labels) -> NicPolicy | None:
    return next(
        (policy for policy in revision.of(NicPolicy) if policy.reaches(node.name, labels)), None
    )


def forecast(change: Comparison) -> None:
    for node in change.nodes:
        old = _policy_for(change.before, node, node.before)
        new = _policy_for(change.after, node, node.after)
        for impact in _driver(change, node, old, new):
            change.forecast.add(impact, node)
            change.forecast.note(NoteReason.PORTS_RESET, _RESET)
        for impact in _plugins(change, node, old, new) if old else ():
            change.forecast.add(impact, node)


def _why_left(change: Comparison, node: PlannedNode, policy: NicPolicy) -> str:
    return change.why_left(node, policy.manifest, {rdma.NFD_LABEL: "true"})


def _upgrade_policy(policy: NicPolicy) -> Obj:
    return mapping(policy.manifest, "spec", "ofedDriver", "upgradePolicy")


def _rollout(cause: str, policy: Obj, *, may: bool = False) -> Impact:
    """The driver runs in an OnDelete DaemonSet, which the policy alone rolls."""
    if not flag(policy, "autoUpgrade"):
        step = "each driver pod to be deleted by hand (OnDelete, with no upgrade policy)"
        return Impact(Action.DRIVER_RELOAD, cause, (1,), may, step)
    action = Action.DRAIN if flag(policy, "drain", "enable") else Action.DRIVER_RELOAD
    return Impact(action, cause, rollouts.limits(policy, maxParallelUpgrades=1), may)


def _driver(
    change: Comparison, node: PlannedNode, old: NicPolicy | None, new: NicPolicy | None
) -> Iterator[Impact]:
    if old and old.driver and new and new.driver:
        policy = _upgrade_policy(new)
        if cause := change.edits.cause(new.manifest, FieldEffect.DRIVER):
            yield _rollout(f"{cause}, which reloads DOCA", policy)
        elif new.upgrades_itself and not old.upgrades_itself:
            cause = f"{key_of(new.manifest)}: autoUpgrade is now on, and replaces any older DOCA"
            yield _rollout(cause, policy, may=True)
        if upgrade := olm.upgrade_of(change, operators.NVIDIA_NETWORK):
            yield _rollout(upgrade.cause, policy, may=True).after(upgrade.waits_for)
    elif old and old.driver:
        cause = f"{key_of(new.manifest)} drops ofedDriver" if new else _why_left(change, node, old)
        yield Impact(Action.DRIVER_RELOAD, f"{cause}, so DOCA is unloaded")
    elif new and new.driver:
        cause = f"{key_of(new.manifest)} loads DOCA in place of the host's NIC driver"
        yield Impact(Action.DRIVER_RELOAD, cause)


def _plugins(
    change: Comparison, node: PlannedNode, old: NicPolicy, new: NicPolicy | None
) -> Iterator[Impact]:
    if new is None:
        if old.plugins:
            cause = f"{_why_left(change, node, old)}, so its device plugins stop"
            yield Impact(Action.POD_RESTART, cause)
        return
    placement = change.edits.cause(new.manifest, FieldEffect.DRIVER, "nodeAffinity", "tolerations")
    if cause := change.edits.cause(new.manifest, FieldEffect.PODS) or placement:
        yield rollouts.operand_pods(cause)
    if upgrade := olm.upgrade_of(change, operators.NVIDIA_NETWORK):
        yield rollouts.operand_pods(upgrade.cause).after(upgrade.waits_for)
