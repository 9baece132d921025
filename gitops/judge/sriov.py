"""The SR-IOV chain. A node state says Succeeded on an empty spec too, so ports are compared."""

from datetime import datetime
from functools import partial

from gitops.catalog import operators, rdma, sriov
from gitops.contracts.reasons import networking as reasons
from gitops.judge import clocks, labels
from gitops.judge.applied import unapplied
from gitops.judge.case import Case
from gitops.judge.chain import Link, Track
from gitops.judge.daemon_sets import Operand, pod_of
from gitops.judge.findings import Finding, found, proved
from gitops.judge.nodes import Node
from gitops.judge.operands import check_operand
from gitops.judge.selection import nearest, selecting
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, number, text
from gitops.kube.objects import annotation, holds, name_of
from gitops.stack.sriov import SriovPolicy


def _states_by_node(case: Case) -> dict[str, Obj]:
    return {name_of(state): state for state in case.snapshot.known(kinds.SRIOV_NODE_STATE)}


def _is_idle(state: Obj) -> bool:
    return all(
        annotation(state, key) in ("", "Idle") for key in (sriov.CURRENT_STATE, sriov.DESIRED_STATE)
    )


def is_draining(case: Case, node: Node) -> bool:
    return not _is_idle(case.once(_states_by_node).get(node.name, {}))


def _last_return(case: Case) -> datetime | None:
    """Nodes are drained one at a time, so one that waits is not overdue while others come back."""
    done = (
        name
        for name, state in case.once(_states_by_node).items()
        if _is_idle(state) and items(state, "spec", "interfaces")
    )
    nodes = (case.snapshot.peek(kinds.NODE, name) for name in done)
    return clocks.latest(
        *(clocks.transition(node, "Ready") for node in nodes if holds(node, "Ready"))
    )


def _syncing(case: Case, node: Node, policy: SriovPolicy, message: str) -> Finding:
    since = clocks.latest(
        clocks.changed(case.peek(policy.manifest)), case.once(_last_return), node.since
    )
    waiting = found(
        reasons.SRIOV_SYNCING, f"{policy.name}: {message}", since, namespace=policy.namespace
    )
    return unapplied(case, policy.manifest, "spec") or waiting


def _is_ordered(state: Obj, port: Obj, policy: SriovPolicy, vfs: int) -> bool:
    return any(
        order.get("pciAddress") == port.get("pciAddress")
        and number(order, "numVfs") == vfs
        and any(
            group.get("resourceName") == policy.resource_name
            and text(group, "deviceType") in ("", policy.device_type)
            for group in items(order, "vfGroups")
        )
        for order in items(state, "spec", "interfaces")
    )


def _unanswered_order(state: Obj) -> datetime | None:
    """When the node's spec was written, if its daemon has not reported since."""
    ordered, reported = clocks.edited(state), clocks.reported(state)
    return ordered if ordered and reported and reported < ordered else None


def _port_problem(
    case: Case, node: Node, state: Obj, port: Obj, policy: SriovPolicy, peers: list[SriovPolicy]
) -> Finding | None:
    name, sharing = text(port, "name"), [peer for peer in peers if peer.takes(port)]
    # Policies that share a port get the largest of their counts and MTUs.
    vfs, mtu = max(peer.vfs for peer in sharing), max(peer.mtu for peer in sharing)
    if not _is_ordered(state, port, policy, vfs):
        return _syncing(
            case, node, policy, f"{name} has no order for {vfs} {policy.device_type} VFs"
        )
    status = text(state, "status", "syncStatus")
    if status != "Succeeded" or not _is_idle(state):
        return _syncing(case, node, policy, f"the node state is {status or 'empty'}")
    made = min(number(port, "numVfs"), len(items(port, "Vfs")) or vfs + 1)
    link_type = text(port, "linkType").lower()
    faults = {
        f"{made} VFs, {vfs} expected": made != vfs,
        f"MTU {number(port, 'mtu')}, {mtu} expected": 0 < number(port, "mtu") < mtu,
        f"{link_type}, {policy.link_type} expected": link_type
        and policy.link_type not in ("", link_type),
    }
    if message := "; ".join(fault for fault, applies in faults.items() if applies):
        since = _unanswered_order(state)
        return found(
            reasons.VF_COUNT_WRONG, f"{name}: {message}", since, namespace=policy.namespace
        )
    return None


def _virtual_functions(
    case: Case, node: Node, policy: SriovPolicy, peers: list[SriovPolicy]
) -> Finding:
    case.cannot_see(reasons.LINK_STATE)
    state = case.snapshot.get(kinds.SRIOV_NODE_STATE, node.name, policy.namespace) or {}
    reported = items(state, "status", "interfaces")
    ports = [port for port in reported if policy.takes(port)]
    if reported and not ports:
        message = f"{policy.name} selects none of {', '.join(text(p, 'name') for p in reported)}"
        return found(reasons.NIC_NOT_FOUND, message, namespace=policy.namespace)
    status = text(state, "status", "syncStatus")
    # The operator turns SR-IOV on in a ConnectX's firmware by itself, and reboots.
    is_answered = status == "Failed" or (
        status == "Succeeded" and _is_idle(state) and not _unanswered_order(state)
    )
    if incapable := [
        text(port, "name")
        for port in ports
        if not (number(port, "totalvfs") or number(port, "numVfs"))
        and (is_answered or text(port, "vendor") != rdma.VENDOR_ID)
    ]:
        return found(reasons.SRIOV_OFF_IN_FIRMWARE, f"{', '.join(incapable)} reports no totalvfs")
    if status == "Failed":
        cause = text(state, "status", "lastSyncError") or "no cause is given"
        return found(reasons.SRIOV_SYNC_FAILED, cause, namespace=policy.namespace)
    if not reported:
        return _syncing(case, node, policy, "the node has reported no ports")
    problems = (_port_problem(case, node, state, port, policy, peers) for port in ports)
    return (
        unapplied(case, policy.manifest)
        or next(filter(None, problems), None)
        or proved(f"{policy.name} is applied")
    )


def _meant(case: Case, node: Node) -> list[SriovPolicy]:
    policies = [policy for policy in case.stack.sriov_policies if policy.vfs]
    chosen = selecting(node, policies)
    for resource in sorted({p.resource for p in policies} - {p.resource for p in chosen}):
        if node.expects([resource]):
            chosen += nearest(node, [p for p in policies if p.resource == resource])
    return chosen


def tracks(case: Case, node: Node) -> list[Track]:
    policies = _meant(case, node)
    if not policies:
        return []
    daemon, plugin = (
        Operand(name, policies[0].namespace, None, name)
        for name in (sriov.CONFIG_DAEMON, sriov.DEVICE_PLUGIN)
    )
    wanted = {key: value for policy in policies for key, value in policy.selector.items()}
    links: list[Link] = [
        ("Nic", partial(labels.missing_labels, case, node, wanted)),
        ("SriovDaemon", partial(check_operand, case, node, daemon)),
        *(
            ("VirtualFunctions", partial(_virtual_functions, case, node, p, policies))
            for p in policies
        ),
        ("SriovPlugin", partial(check_operand, case, node, plugin)),
    ]
    resources = sorted({policy.resource for policy in policies})
    track = Track(
        "SR-IOV",
        links,
        (operators.SRIOV,),
        after=("DOCA",),
        provides=resources.__contains__,
        implied=resources,
        plugin_pod=partial(pod_of, case, node, plugin),
    )
    return [track]
