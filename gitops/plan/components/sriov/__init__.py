"""What the SR-IOV operator does to each node when its policies, or its own settings, change."""

from collections.abc import Iterator
from dataclasses import replace

import orjson

from gitops.catalog import operators, rdma
from gitops.catalog.sriov import RDMA_ARGUMENTS
from gitops.kube import kinds
from gitops.kube.fields import dig, text
from gitops.kube.objects import key_of
from gitops.kube.selectors import describe, lacking
from gitops.plan import olm, rollouts
from gitops.plan.comparison import Comparison
from gitops.plan.components.host.pools import NodeHosts
from gitops.plan.components.sriov.setup import Daemon, SriovSetup
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.field_effects import FieldEffect
from gitops.stack.sriov import SriovPolicy

# A Mellanox card keeps its VF total and link type in firmware, and vfio-pci needs the IOMMU.
_MAY_REBOOT = ("nicSelector", "numVfs", "linkType", "deviceType", "externallyManaged", "priority")
_DRAINS = ("mtu", "isRdma", "eSwitchMode", "needVhostNet")
_DEFAULTS = {"deviceType": "netdevice", "priority": 99, "eSwitchMode": "legacy"}


def _asked(policies: list[SriovPolicy], fields: tuple[str, ...]) -> set[bytes]:
    rows = ([dig(p.manifest, "spec", f) or _DEFAULTS.get(f) for f in fields] for p in policies)
    return {orjson.dumps(row, option=orjson.OPT_SORT_KEYS) for row in rows}


def _why_reboot(old: list[SriovPolicy], new: list[SriovPolicy]) -> str:
    was, now = (_asked(policies, _MAY_REBOOT) for policies in (old, new))
    edited = [p for p in (*old, *new) if not _asked([p], _MAY_REBOOT) <= was & now]
    if any(text(p.nic_selector, "vendor").lower() in ("", rdma.VENDOR_ID) for p in edited):
        return "to set the firmware"
    had, has = (any(p.device_type == "vfio-pci" for p in policies) for policies in (old, new))
    return "to turn the IOMMU on" if has and not had else ""


def _cause(
    change: Comparison, node: PlannedNode, old: list[SriovPolicy], new: list[SriovPolicy]
) -> str:
    was, now = ({key_of(p.manifest): p for p in policies} for policies in (old, new))
    causes = [change.why_left(node, p.manifest, p.selector) for k, p in was.items() if k not in now]
    for key, policy in now.items():
        edit = change.edits.cause(policy.manifest, FieldEffect.READ)
        causes.append(edit if key in was else f"{key} takes the nodes")
    return "; ".join(filter(None, causes)) or "the config daemon reaches the nodes"


def _refusals(change: Comparison, old: Daemon, new: Daemon) -> Iterator[Impact]:
    """A syncer applies before it prunes, so a renamed policy meets the one that it replaces."""
    gone = [p for p in old.policies if key_of(p.manifest) in change.edits.removed]
    for policy in (p for p in new.policies if key_of(p.manifest) in change.edits.added):
        for other in gone:
            if port := policy.contested_port(other):
                keys = key_of(policy.manifest), key_of(other.manifest)
                message = (
                    f"the webhook refuses {keys[0]} while {keys[1]} overlaps it on {port}."
                    " Remove the old policy first, in a change of its own"
                )
                change.forecast.note(NoteReason.MANUAL_STEP, message)
                cause = f"the VFs of {port} go with {keys[1]}, and are made anew for {keys[0]}"
                yield Impact(Action.DRAIN, cause, new.limits)


def _functions(change: Comparison, node: PlannedNode, old: Daemon, new: Daemon) -> Iterator[Impact]:
    was, now = old.policies if old.selects_node else [], new.policies
    if _asked(was, _MAY_REBOOT + _DRAINS) != _asked(now, _MAY_REBOOT + _DRAINS):
        cause = _cause(change, node, was, now)
        if reason := _why_reboot(was, now):
            cause += f", which may take a reboot {reason}"
            yield Impact(Action.REBOOT, cause, new.limits, may=True)
        else:
            yield Impact(Action.DRAIN, cause, new.limits)
    yield from _refusals(change, old, new)
    for policy in now:
        if cause := change.edits.cause(policy.manifest, FieldEffect.PODS):
            yield rollouts.operand_pods(cause)
    if now and (upgrade := olm.upgrade_of(change, operators.SRIOV)):
        yield Impact(Action.DRAIN, upgrade.cause, new.limits, True, upgrade.waits_for)


def _stripped(daemon: Daemon, arguments: tuple[str, ...]) -> list[str]:
    """The daemon strips the argument of any other mode than its own."""
    others = (argument for mode, argument in RDMA_ARGUMENTS.items() if mode != daemon.rdma_mode)
    return [argument for argument in others if daemon.runs and argument in arguments]


def _kernel_arguments(
    hosts: NodeHosts, node: PlannedNode, old: Daemon, new: Daemon
) -> Iterator[Impact]:
    stripped = _stripped(new, hosts.after(node).kernel_arguments)
    if stripped and not _stripped(old, hosts.before(node).kernel_arguments):
        cause = (
            f"the SR-IOV config daemon strips {stripped[0]} from the kernel's arguments and"
            " reboots, which degrades the pool. Set a SriovNetworkPoolConfig's rdmaMode instead"
        )
        yield Impact(Action.REBOOT, cause, new.limits)
    elif new.runs and new.rdma_mode != (old.rdma_mode if old.runs else ""):
        cause = f"the SR-IOV config daemon sets the RDMA mode to {new.rdma_mode or 'the default'}"
        # No node is drained while it is in two pools.
        is_contested = any(len(daemon.pool_configs) > 1 for daemon in (old, new))
        yield Impact(Action.REBOOT, cause, new.limits, may=is_contested or not old.runs)


def _renamed_pool(change: Comparison, old: Daemon, new: Daemon) -> Iterator[Impact]:
    """A syncer applies before it prunes, so for a while two pool configs select the node."""
    gone, come = (
        [key for key in keys if key.is_a(kinds.SRIOV_POOL_CONFIG) and key.name in end.pool_configs]
        for keys, end in ((map(key_of, change.pruned), old), (change.edits.added, new))
    )
    if gone and come and new.runs and new.rdma_mode and new.rdma_mode == old.rdma_mode:
        cause = f"the operator clears the RDMA mode while {come[0]} stands beside {gone[0]}"
        yield Impact(Action.REBOOT, cause, new.limits, may=True)


def _plugin(change: Comparison, node: PlannedNode, old: Daemon, new: Daemon) -> Iterator[Impact]:
    """The config is the cluster's only one, and places the device plugin as well as the daemon."""
    if not (old.runs and old.policies):
        return
    if new.runs and old.selector != new.selector:
        yield rollouts.operand_pods("the SR-IOV daemons get another configDaemonNodeSelector")
    elif not new.runs:
        may = new.exists and not change.snapshot
        missing = describe(lacking(new.selector, new.labels))
        why = f"configDaemonNodeSelector wants {missing}" if new.exists else "its config is removed"
        yield Impact(Action.POD_RESTART, f"the SR-IOV device plugin stops: {why}", may=may)
        for name in sorted({policy.resource for policy in new.policies if policy.vfs}):
            cause = f"{name} goes with the SR-IOV device plugin"
            yield Impact(Action.RESOURCE_REMOVED, cause, may=may, resource=name)


def _other_teams(change: Comparison, before: SriovSetup, after: SriovSetup) -> None:
    edited = (*change.edits.added, *change.edits.modified, *map(key_of, change.pruned))
    key = next((key for key in edited if key.is_a(kinds.SRIOV_OPERATOR_CONFIG)), None)
    if key is None:
        return
    is_narrowed = (before.selector, before.exists) != (after.selector, after.exists)
    if not change.snapshot and is_narrowed and (after.selector or not after.exists):
        message = (
            f"{key} is the cluster's only one. Policies that Git does not hold stop working on the"
            " nodes that it no longer selects: give the plan a cluster to see them"
        )
        change.forecast.note(NoteReason.ASSUMED, message)
    for node in change.nodes if key in change.edits.added else ():
        for policy in after.on(node.after).policies:
            if (other := key_of(policy.manifest)) not in change.after.desired.by_key:
                message = f"Git takes over {key}, on which {other} depends there"
                change.forecast.note(NoteReason.ASSUMED, message, node)


def forecast(change: Comparison) -> None:
    before, after = SriovSetup(change, change.before), SriovSetup(change, change.after)
    if not (before.exists or after.exists):
        return
    hosts = NodeHosts(change)
    # The daemon selects on labels that the manifests may not tell of, so an edit still counts.
    is_edited = change.before.of(SriovPolicy) != change.after.of(SriovPolicy)
    for node in change.nodes:
        old, new = before.on(node.before), after.on(node.after)
        if len(new.pool_configs) > 1 and new.pool_configs != old.pool_configs:
            both = " and ".join(new.pool_configs)
            message = f"in SR-IOV pool configs {both} at once, so the operator applies neither"
            change.forecast.note(NoteReason.NODE_UNMANAGED, message, node)
        impacts = [*_kernel_arguments(hosts, node, old, new), *_plugin(change, node, old, new)]
        impacts += _renamed_pool(change, old, new)
        if old.selects_node or new.selects_node or is_edited:
            impacts += _functions(change, node, old, new)
        for impact in impacts:
            if after.never_drains and impact.action in (Action.REBOOT, Action.DRAIN):
                message = "disableDrain is on, so VFs change under the pods that use them"
                change.forecast.note(NoteReason.NO_DRAIN, message)
            if after.never_drains and impact.action is Action.DRAIN:
                impact = replace(impact, action=Action.DRIVER_RELOAD)
            change.forecast.add(impact, node)
    _other_teams(change, before, after)
