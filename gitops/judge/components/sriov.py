"""The SR-IOV chain. A node state says Succeeded on an empty spec too, so ports are compared."""

from datetime import datetime
from functools import partial

from gitops.catalog import operators, rdma, sriov
from gitops.contracts.reasons import common
from gitops.contracts.reasons import networking as reasons
from gitops.judge import labels, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.judge.selection import nearest, selecting
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, number, text
from gitops.kube.objects import annotation, holds, key_of, name_of, namespace_of
from gitops.stack.sriov import COMPONENT, SriovPolicy, vf_range
from gitops.stack.sriov_pools import pool_configs_of, rdma_mode


def _states_by_node(context: Context) -> dict[str, Obj]:
    return {name_of(state): state for state in context.snapshot.known(kinds.SRIOV_NODE_STATE)}


def _is_idle(state: Obj) -> bool:
    return all(
        annotation(state, key) in ("", "Idle") for key in (sriov.CURRENT_STATE, sriov.DESIRED_STATE)
    )


def _mode_in(state: Obj, part: str) -> str:
    return text(state, part, "system", "rdmaMode")


def _last_return(context: Context) -> datetime | None:
    """Nodes are drained one at a time, so one that waits is not overdue while others come back."""
    done = (
        name
        for name, state in context.once(_states_by_node).items()
        if _is_idle(state) and (items(state, "spec", "interfaces") or _mode_in(state, "spec"))
    )
    nodes = (context.snapshot.peek(kinds.NODE, name) for name in done)
    return timestamps.latest(
        *(timestamps.transition(node, "Ready") for node in nodes if holds(node, "Ready"))
    )


def _syncing(context: Context, node: JudgedNode, policy: SriovPolicy, message: str) -> LinkResult:
    since = timestamps.latest(
        timestamps.changed(context.peek(policy.manifest)), context.once(_last_return), node.since
    )
    waiting = found(
        reasons.SRIOV_SYNCING, f"{policy.name}: {message}", since, namespace=policy.namespace
    )
    return unapplied(context, policy.manifest, "spec") or waiting


def _is_group_of(group: Obj, policy: SriovPolicy) -> bool:
    # Another policy may feed the same resource, with its own setting.
    is_own = text(group, "policyName") == policy.name
    return (
        group.get("resourceName") == policy.resource_name
        and text(group, "deviceType") in ("", policy.device_type)
        and not (is_own and flag(group, "isRdma") != flag(policy.manifest, "spec", "isRdma"))
    )


def _is_ordered(state: Obj, port: Obj, policy: SriovPolicy, vfs: int) -> bool:
    return any(
        order.get("pciAddress") == port.get("pciAddress")
        and number(order, "numVfs") == vfs
        and any(_is_group_of(group, policy) for group in items(order, "vfGroups"))
        for order in items(state, "spec", "interfaces")
    )


def _unanswered_order(state: Obj) -> datetime | None:
    """When the node's spec was written, if its daemon has not reported since."""
    ordered, reported = timestamps.edited(state), timestamps.reported(state)
    return ordered if ordered and reported and reported < ordered else None


def _port_problem(
    context: Context,
    node: JudgedNode,
    state: Obj,
    port: Obj,
    policy: SriovPolicy,
    peers: list[SriovPolicy],
) -> LinkResult | None:
    name, sharing = text(port, "name"), [peer for peer in peers if peer.takes(port)]
    # Policies that share a port get the largest of their counts and MTUs.
    vfs, mtu = max(peer.vfs for peer in sharing), max(peer.mtu for peer in sharing)
    if not _is_ordered(state, port, policy, vfs):
        return _syncing(
            context, node, policy, f"{name} has no order for {vfs} {policy.device_type} VFs"
        )
    status = text(state, "status", "syncStatus")
    if status != "Succeeded" or not _is_idle(state):
        return _syncing(context, node, policy, f"the node state is {status or 'empty'}")
    made = number(port, "numVfs")
    if listed := items(port, "Vfs"):
        made = min(made, len(listed))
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
    # IPoIB may have no carrier on a port whose RDMA works.
    is_roce = flag(policy.manifest, "spec", "isRdma") and link_type == "eth"
    if is_roce and text(port, "linkSpeed") == sriov.NO_LINK_SPEED:
        message = f"{name} ({text(port, 'pciAddress')}) of {policy.resource} has no link"
        return found(reasons.LINK_DOWN, message, node.since)
    return None


def _virtual_functions(
    context: Context, node: JudgedNode, policy: SriovPolicy, peers: list[SriovPolicy]
) -> LinkResult:
    context.cannot_see(reasons.LINK_STATE)
    state = context.snapshot.get(kinds.SRIOV_NODE_STATE, node.name, policy.namespace) or {}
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
        return _syncing(context, node, policy, "the node has reported no ports")
    problems = (_port_problem(context, node, state, port, policy, peers) for port in ports)
    return (
        unapplied(context, policy.manifest)
        or next(filter(None, problems), None)
        or proved(f"{policy.name} is applied")
    )


def _of_policy(
    context: Context, node: JudgedNode, policy: SriovPolicy, peers: list[SriovPolicy]
) -> LinkResult:
    return _virtual_functions(context, node, policy, peers).about(Subject(manifest=policy.manifest))


def _other_pool_configs(context: Context, node: JudgedNode) -> list[Obj]:
    """Those that select the node, and that were never Git's."""
    ours = set(map(name_of, context.desired.of(kinds.SRIOV_POOL_CONFIG)))
    live = pool_configs_of(node.labels, context.snapshot.known(kinds.SRIOV_POOL_CONFIG))
    return [c for c in live if name_of(c) not in ours and key_of(c) not in context.orphans]


def _rdma_mode(
    context: Context, node: JudgedNode, configs: list[Obj], namespace: str
) -> LinkResult | None:
    """With no mode in Git, only that none is left of an earlier commit."""
    state = context.snapshot.get(kinds.SRIOV_NODE_STATE, node.name, namespace) or {}
    if not (configs or _mode_in(state, "spec")):
        return None
    others = _other_pool_configs(context, node)
    if len(rivals := configs + others) > 1:
        both = " and ".join(str(key_of(config)) for config in rivals)
        return found(common.SELECTOR_CONFLICT, f"{both} select it, so the operator applies neither")
    if others:
        return None
    config = next(iter(configs), None)
    if config and (problem := unapplied(context, config, "spec.rdmaMode", "spec.nodeSelector")):
        return problem
    wanted, status = rdma_mode(config), text(state, "status", "syncStatus")
    is_ordered, actual = _mode_in(state, "spec") == wanted, _mode_in(state, "status")
    if is_ordered and wanted in ("", actual):
        return proved(f"its RDMA devices are {wanted}") if wanted else None
    message = f"the RDMA mode is {actual or 'not reported'}, {wanted or 'the default'} expected"
    if status == "Failed":
        cause = text(state, "status", "lastSyncError") or message
        return found(reasons.SRIOV_SYNC_FAILED, cause, namespace=namespace)
    if is_ordered and status == "Succeeded" and _is_idle(state):
        since = _unanswered_order(state)
        return found(reasons.RDMA_MODE_WRONG, message, since, namespace=namespace)
    edited = timestamps.changed(context.peek(config) if config else context.live_expectations)
    since = timestamps.latest(edited, context.once(_last_return), node.since)
    return found(reasons.SRIOV_SYNCING, message, since, namespace=namespace)


def _ordered_vfs(context: Context, node: JudgedNode, resource: str) -> int:
    state = context.entry(node.name, _states_by_node)
    return sum(
        len(vf_range(f"#{text(group, 'vfRange')}", 0)[1])
        for order in items(state, "spec", "interfaces")
        for group in items(order, "vfGroups")
        if sriov.RESOURCE_PREFIX + text(group, "resourceName") == resource
    )


def _meant(context: Context, node: JudgedNode) -> list[SriovPolicy]:
    policies = [policy for policy in context.stack.of(SriovPolicy) if policy.vfs]
    chosen = selecting(node, policies)
    for resource in sorted({p.resource for p in policies} - {p.resource for p in chosen}):
        if node.expects([resource]):
            chosen += nearest(node, [p for p in policies if p.resource == resource])
    return chosen


class SriovChecks(ComponentChecks):
    component = COMPONENT

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        policies = _meant(context, node)
        configs = pool_configs_of(node.meant_labels, context.desired.of(kinds.SRIOV_POOL_CONFIG))
        if not (policies or (node.group_name and any(map(rdma_mode, configs)))):
            return []
        home = policies[0].namespace if policies else namespace_of(configs[0])
        home = home or operators.SRIOV.namespace
        daemon, plugin = (
            OperandRef(name, home, None, name)
            for name in (sriov.CONFIG_DAEMON, sriov.DEVICE_PLUGIN)
        )
        wanted = {key: value for policy in policies for key, value in policy.selector.items()}
        links: list[Link] = [
            ("Nic", partial(labels.missing_labels, context, node, wanted)),
            ("SriovDaemon", partial(check_operand, context, node, daemon)),
            *(
                ("VirtualFunctions", partial(_of_policy, context, node, p, policies))
                for p in policies
            ),
        ]
        if policies:
            links.append(("SriovPlugin", partial(check_operand, context, node, plugin)))
        resources = sorted({policy.resource for policy in policies})
        track = Track(
            Role.VIRTUAL_FUNCTIONS,
            links,
            (operators.SRIOV,),
            after=(Role.NIC_DRIVER,),
            placements=policies,
            provides=resources.__contains__,
            implied=resources,
            at_least=partial(_ordered_vfs, context, node),
            plugin_pod=partial(pod_of, context, node, plugin),
            closing=[("RdmaMode", partial(_rdma_mode, context, node, configs, home))],
        )
        return [track]

    def is_at_work(self, context: Context, node: JudgedNode) -> bool:
        return not _is_idle(context.entry(node.name, _states_by_node) or {})
