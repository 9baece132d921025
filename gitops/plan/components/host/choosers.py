"""What a KubeletConfig or a pool's label may do beyond the pools and objects that are known."""

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.fields import dig
from gitops.kube.kinds import Kind
from gitops.kube.objects import key_of
from gitops.kube.snapshot import UnreadError
from gitops.plan.comparison import Comparison
from gitops.plan.components.host.generated import KINDS, Generated
from gitops.plan.components.host.pools import Pools
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.stack.kubelet import chooses


def _was_read(change: Comparison, *wanted: Kind) -> bool:
    if change.snapshot is None:
        return False
    try:
        for kind in wanted:
            change.snapshot.require(kind)
    except UnreadError:
        return False
    return True


def relabelled(change: Comparison, old: Pools, new: Pools, pool: str) -> str:
    """Why a pool's new labels may bring it a MachineConfig that `Generated` does not know."""
    was, now = old.labels(pool), new.labels(pool)
    edited = [key for key in was | now if was.get(key) != now.get(key)]
    if not edited or pool not in old.by_name:
        return ""
    others = (
        obj
        for obj in (*change.after.desired.objects, *change.live(kinds.CONTAINER_RUNTIME_CONFIG))
        if isinstance(obj.get("spec"), dict) and dig(obj, "spec", "machineConfigPoolSelector")
        if not key_of(obj).is_a(*KINDS)
    )
    if chooser := next((obj for obj in others if chooses(obj, was) != chooses(obj, now)), None):
        return f"label {edited[0]} of the pool changes, by which {key_of(chooser)} chooses it"
    usual = [key for key in edited if key.startswith(openshift.POOL_CHOOSING_LABELS)]
    if not usual or _was_read(change, *KINDS, kinds.CONTAINER_RUNTIME_CONFIG):
        return ""
    if usual != [openshift.POOL_LABEL_PREFIX + pool] or usual[0] in was:
        return f"label {usual[0]} of the pool changes, by which a KubeletConfig may choose it"
    # What selects this one was written for this pool, and has been failing for want of it.
    message = (
        f"pool {pool} gains the label {usual[0]}. It reboots if a KubeletConfig that Git does not"
        " hold selects that: give the plan a cluster to see"
    )
    change.forecast.note(NoteReason.ASSUMED, message)
    return ""


def forecast(change: Comparison, generated: Generated, old: Pools) -> None:
    for key in generated.unplaced():
        if _was_read(change, kinds.MACHINE_CONFIG_POOL):
            message = f"{key} chooses no pool of the cluster, and so reaches no node"
            change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
        else:
            cause = f"{key} changes the nodes of whichever pool it chooses, which Git does not hold"
            change.forecast.add(Impact(Action.REBOOT, cause, may=True))
    for pool, key in generated.stale:
        message = f"{key} no longer chooses pool {pool}, which keeps its settings until it is gone"
        change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
    inherited = sorted(generated.after[openshift.WORKER_POOL])
    for pool, chosen in generated.after.items():
        is_first = chosen and not (pool in old.by_name and generated.before[pool])
        if is_first and pool not in openshift.BUILT_IN_POOLS:
            for key in (key for key in inherited if key not in chosen):
                message = f"in pool {pool}, {min(chosen)} replaces {key} whole: nothing is merged"
                change.forecast.note(NoteReason.ASSUMED, message)
