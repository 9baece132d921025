"""What the NVIDIA GPU operator does to each node's driver and operands."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gitops.catalog import nvidia, releases
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items
from gitops.kube.objects import Key, key_of, name_of, namespace_of, owner_of
from gitops.kube.quoting import some
from gitops.plan import olm, tolerations, workloads
from gitops.plan.comparison import Comparison
from gitops.plan.components.nvidia import claim_holders, dra, operands, vgpu
from gitops.plan.components.nvidia.driver import Rollout, release_steps, worst_rollout
from gitops.plan.components.nvidia.setup import NodeSetup, setup_for
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.nvidia import policies_of

_NAMED_PODS = 3


class _GpuNodes:
    def __init__(self, change: Comparison) -> None:
        self._change, self._forecast = change, change.forecast
        self._steps = release_steps(change)
        self._rollouts: dict[tuple[Key, Key], Rollout] = {}

    def run(self) -> None:
        change = self._change
        drivers: Counter[str] = Counter()
        for node in change.nodes:
            old, new = setup_for(change.before, node.before), setup_for(change.after, node.after)
            for impact in (*_mig(change, old, new), *self._impacts(node, old, new)):
                self._forecast.add(impact, node)
            if new and new.driver:
                drivers.update({str(key_of(o.manifest)) for o in (new.driver, new.policy)})
        self._forecast.populations.update(drivers)

    def _impacts(
        self, node: PlannedNode, old: NodeSetup | None, new: NodeSetup | None
    ) -> Iterator[Impact]:
        if old and new:
            rollout = self._driver(node, old, new)
            # A new driver pod takes all operands off its node, even where it keeps the module.
            yield from (
                map(operands.with_mps_daemon, rollout.impacts)
                if old.shares_by_mps
                else rollout.impacts
            )
            for note in rollout.notes:
                self._forecast.note(note.reason, note.message)
            if rollout.evicts_under is not None:
                yield from self._undeletable_pods(node, rollout, rollout.evicts_under)
                claim_holders.note_upgrade(self._change, node)
            for impact in operands.impacts(self._change, old, new):
                yield replace(impact, limits=()) if rollout.replaces_all else impact
            if old.workload == new.workload == nvidia.VM_VGPU:
                yield from vgpu.impacts(self._change, node, old, new)
            if new.shares_by_mps and not old.shares_by_mps and old.workload == new.workload:
                message = "MPS needs each card to itself. Stop the pods that hold one now"
                self._forecast.note(NoteReason.MANUAL_STEP, message, node)
            if old.uses_dra and new.uses_dra:
                yield from dra.untolerated(node, old, new)
                dra.note_lost_domains(self._change, node, old, new)
                if rollout.replaces_all:
                    claim_holders.note_replacement(self._change, node)
            if old.holds_gpus and new.holds_gpus:
                owner = key_of((new.any_driver or new.policy).manifest)
                yield from tolerations.no_longer_tolerated(
                    node, owner, old.tolerations, new.tolerations, by_daemon_set=True
                )
        elif old:
            cause = self._change.why_left(node, old.policy.manifest, old.selector)
            action = Action.DRIVER_RELOAD if old.holds_gpus else Action.POD_RESTART
            yield Impact(action, f"{cause}, so NVIDIA's pods leave the nodes")
            dra.note_departure(self._change, node)
        elif new and new.holds_gpus:
            cause = f"{key_of(new.policy.manifest)} takes the nodes, and loads its driver"
            yield Impact(Action.DRIVER_RELOAD, cause)
            claim_holders.note_return(self._change, node)

    def _driver(self, node: PlannedNode, old: NodeSetup, new: NodeSetup) -> Rollout:
        if old.workload != new.workload:
            cause = f"the workload goes from {old.workload} to {new.workload}"
            self._forecast.note(NoteReason.ABSENT_FIRST, f"{cause}. {olm.VIA_ABSENT}", node)
        elif old.any_driver and new.any_driver and self._loses_its_owner(node, new):
            cause = f"the nodes lose label {nvidia.DRIVER_OWNER_LABEL} until the operator sets it"
            cause += " again, and with it their driver pods"
        elif old.driver and new.driver:
            owners = key_of(old.driver.manifest), key_of(new.driver.manifest)
            if owners not in self._rollouts:
                self._rollouts[owners] = worst_rollout(self._change, old, new, self._steps)
            return self._rollouts[owners]
        elif old.driver:
            cause = self._change.why_left(node, old.driver.manifest, old.driver.selector)
            cause += ", so its driver is unloaded"
        elif new.driver:
            cause = f"{key_of(new.driver.manifest)} takes the nodes, and loads its driver"
            self._overlooked(node, new)
            claim_holders.note_return(self._change, node)
        else:
            if new.vgpu_manager and not old.vgpu_manager:
                self._overlooked(node, new)
            return Rollout()
        return Rollout([Impact(Action.DRIVER_RELOAD, cause)])

    def _needs_an_owner(self, setup: NodeSetup) -> bool:
        newest = max(release for _, release in self._steps)
        return setup.policy.uses_driver_objects and newest >= releases.NVIDIA_DRIVER_OWNERS

    def _loses_its_owner(self, node: PlannedNode, new: NodeSetup) -> bool:
        label = nvidia.DRIVER_OWNER_LABEL
        return self._needs_an_owner(new) and label in node.before and label not in node.after

    def _overlooked(self, node: PlannedNode, new: NodeSetup) -> None:
        """The operator looks at a node with no owner only when one of its own objects changes."""
        edits = self._change.edits
        is_woken = any(
            key.is_a(kinds.NVIDIA_DRIVER, kinds.CLUSTER_POLICY, kinds.GPU_CLUSTER)
            for key in (*edits.added, *edits.modified)
        )
        is_labelled = nvidia.DRIVER_OWNER_LABEL in node.after
        # The edit wakes it before NFD has labelled the node, unless the label is there already.
        is_seen = is_woken and setup_for(self._change.after, node.before) == new
        if self._needs_an_owner(new) and not (is_labelled or is_seen):
            message = (
                "a node that is already in the cluster may get no driver until the NVIDIA GPU"
                " operator's pod is restarted"
            )
            self._forecast.note(NoteReason.MANUAL_STEP, message, node)

    def _undeletable_pods(
        self, node: PlannedNode, rollout: Rollout, policy: Obj
    ) -> Iterator[Impact]:
        """A drain is only the fallback, where the policy may not delete a GPU pod."""
        pods = self._change.snapshot.pods_on(node.name) if self._change.snapshot else []
        names = [
            f"{namespace_of(pod)}/{name_of(pod)}"
            for pod in pods
            if any(map(nvidia.is_container_resource, workloads.held_by(pod)))
            or nvidia.DRA_DRIVER in self._change.claims.held_by(pod)
            if _is_undeletable(pod, policy)
        ]
        if not names:
            return
        cause = "the upgrade may not delete a GPU pod with an emptyDir or with no controller"
        if flag(policy, "drain", "enable"):
            cause += ", and falls back to a drain"
            yield replace(rollout.impacts[0], action=Action.DRAIN, cause=cause)
        else:
            message = (
                f"{cause}: {some(names, _NAMED_PODS)}. It fails, and the node stays cordoned. Stop"
                " the pod first, or set the policy's deleteEmptyDir or force"
            )
            self._forecast.note(NoteReason.MANUAL_STEP, message, node)


def _is_undeletable(pod: Obj, policy: Obj) -> bool:
    has_scratch = any("emptyDir" in volume for volume in items(pod, "spec", "volumes"))
    is_bare = not flag(owner_of(pod), "controller")
    return (has_scratch and not flag(policy, "podDeletion", "deleteEmptyDir")) or (
        is_bare and not flag(policy, "podDeletion", "force")
    )


def forecast(change: Comparison) -> None:
    if policies_of(change.before) or policies_of(change.after):
        _GpuNodes(change).run()
        dra.note_swap(change)


def _mig(change: Comparison, old: NodeSetup | None, new: NodeSetup | None) -> Iterator[Impact]:
    """The manager stops every user of the GPUs, and reboots where they cannot be reset."""
    if not (new and new.mig):
        return
    was = old.mig if old and old.mig else nvidia.MIG_DISABLED
    if was != new.mig:
        cause = f"the MIG layout goes from {was} to {new.mig}, which may take a reboot"
        yield Impact(Action.REBOOT, cause, may=True)
    elif old and old.mig_layout and new.mig_layout and old.mig_layout != new.mig_layout:
        restart = next(operands.restarts(change, old, new, "migManager"), None)
        step = "the MIG manager to restart, or the node's label to change"
        step = restart.waits_for if restart else step
        yield Impact(Action.REBOOT, f"MIG layout {new.mig} changes", may=True, waits_for=step)
