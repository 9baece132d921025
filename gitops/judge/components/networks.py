"""The Network link: each secondary network on a node's devices has its attachment definition."""

from functools import partial

from gitops.catalog import rdma, sriov
from gitops.contracts.reasons import networking as reasons
from gitops.judge import timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link, Track
from gitops.judge.components.rdma import operand
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, number, strings, text
from gitops.kube.objects import annotation, key_of
from gitops.stack.embedded import embedded
from gitops.stack.networks import SRIOV_KINDS, SecondaryNetwork, main_plugin
from gitops.stack.rdma import NicPolicy
from gitops.stack.sriov_pools import has_rdma_plugin


def _stale_setting(attachment: Obj, network: SecondaryNetwork) -> str:
    """The SR-IOV operator's networks have no status that would tell of an edit not yet acted on."""
    config = embedded(attachment, "spec", "config")
    if not config:
        return ""
    isolates = has_rdma_plugin(text(network.manifest, "spec", "metaPlugins"))
    if isolates != has_rdma_plugin(text(attachment, "spec", "config")):
        return f"{'lacks' if isolates else 'still has'} the {sriov.RDMA_CNI} plugin"
    plugin, ipam = main_plugin(config), embedded(network.manifest, "spec", "ipam")
    has = mapping(plugin, "ipam")
    if items(has, "routes") != items(ipam, "routes"):
        return "has other routes than Git's"
    stale = [f"ipam.{key}" for key in sorted(has.keys() & ipam.keys()) if has[key] != ipam[key]]
    if "vlan" in plugin and number(plugin, "vlan") != number(network.manifest, "spec", "vlan"):
        stale.append("vlan")
    return f"has another {stale[0]} than Git's" if stale else ""


def _attachment_fault(attachment: Obj | None, network: SecondaryNetwork) -> str:
    if attachment is None:
        return "is missing"
    resource = annotation(attachment, sriov.RESOURCE_ANNOTATION)
    if network.resource not in ("", resource):
        return f"names {resource or 'no resource'}, Git has {network.resource}"
    config = embedded(attachment, "spec", "config")
    if not config and (network.interface or "config" in mapping(attachment, "spec")):
        return "is empty"
    interface = text(config, "master")
    if interface and network.interface not in ("", interface):
        return f"is on {interface}, Git has {network.interface}"
    return _stale_setting(attachment, network)


def check_network(context: Context, index: int) -> LinkResult:
    """Whether the stack's network at this position has its attachment definition."""
    network = context.stack.networks[index]
    if problem := unapplied(context, network.manifest):
        return problem
    live, namespace = context.live(network.manifest) or {}, network.target_namespace
    state = text(live, "status", "state")
    if state == "error":
        return rejected(live, text(live, "status", "reason") or state)
    if state != "ready" and not key_of(live).is_a(*SRIOV_KINDS):
        return not_reconciled(live, f"its state is {state or 'empty'}")
    attachment = context.snapshot.get(kinds.NETWORK_ATTACHMENT, network.name, namespace)
    if fault := _attachment_fault(attachment, network):
        message = f"attachment definition {namespace}/{network.name} {fault}"
        # The operator says ready only after it has made the definition.
        since = timestamps.edited(live) if state == "ready" else timestamps.changed(live)
        return found(reasons.ATTACHMENT_MISSING, message, since, namespace=namespace)
    return proved(f"{namespace}/{network.name} can be attached")


def _addresses(context: Context, node: JudgedNode, name: str) -> LinkResult | None:
    pool = context.snapshot.get(kinds.IP_POOL, name)
    if any(block.get("nodeName") == node.name for block in items(pool, "status", "allocations")):
        return None
    message = f"IPPool {name} " + ("has no block for it" if pool else "does not exist")
    since = timestamps.latest(timestamps.changed(pool), node.since)
    return found(reasons.NO_ADDRESSES, message, since).about(Subject(manifest=pool))


def _on_node(context: Context, node: JudgedNode, index: int) -> LinkResult:
    network, finding = context.stack.networks[index], context.once(check_network, index)
    helpers = [rdma.IPOIB_CNI] if key_of(network.manifest).is_a(kinds.IPOIB_NETWORK) else []
    if network.ip_pools:
        helpers.append(rdma.IPAM_NODE)
    for policy in context.stack.of(NicPolicy)[:1] if finding.is_proof else ():
        for name in helpers:
            if not (
                helper := check_operand(context, node, operand(context, policy, name))
            ).is_proof:
                return helper
    problems = (_addresses(context, node, pool) for pool in network.ip_pools if finding.is_proof)
    return next(filter(None, problems), finding)


def _rides_on(context: Context, network: SecondaryNetwork, resource: str) -> bool:
    if network.resource:
        return network.resource == resource
    plugins = (plugin for policy in context.stack.of(NicPolicy) for plugin in policy.plugins)
    shared = next((p.resources for p in plugins if p.daemon_set == rdma.SHARED_PLUGIN), {})
    if resource not in shared:
        return False
    interfaces = strings(shared[resource], "selectors", "ifNames")
    # A VLAN's interface is named after its port.
    return not interfaces or network.interface.partition(".")[0] in interfaces


def links(context: Context, node: JudgedNode, track: Track) -> list[Link]:
    resources = [r for r in track.implied if not node.group.resources or node.expects([r])]
    return [
        ("Network", partial(_on_node, context, node, index))
        for index, network in enumerate(context.stack.networks)
        if any(_rides_on(context, network, resource) for resource in resources)
    ]
