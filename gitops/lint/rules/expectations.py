"""Whether the manifests can give a node group what the expectations want of it."""

from collections.abc import Iterator
from itertools import combinations

from gitops.catalog import marks, nvidia, openshift, rdma, sriov
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, strings
from gitops.kube.objects import name_of
from gitops.kube.selectors import has_labels
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import NO_PLUGIN, OVERLAP, REFUSED, RESOURCE_MISMATCH
from gitops.stack.amd import is_gpu_resource
from gitops.stack.components import Stack
from gitops.stack.nvidia import is_container_resource
from gitops.stack.resources import Offer, nvidia_offer, offers_anywhere


def _offers_by_label(group: GroupExpectation, resource: str, stack: Stack) -> list[Offer]:
    """None unless the group states the labels that choose among NVIDIA's names."""
    chooses = not group.labels.keys().isdisjoint(
        (nvidia.MIG_CONFIG_LABEL, nvidia.PLUGIN_CONFIG_LABEL)
    )
    if not (chooses and is_container_resource(resource)) or stack.own_plugins:
        return []
    return [nvidia_offer(stack, policy, group.labels) for policy in stack.cluster_policies]


def _unadvertised(obj: Obj, manifests: ManifestSet) -> Iterator[tuple[str, Fault]]:
    if name_of(obj) != marks.EXPECTATIONS_NAME or manifests.unreadable:
        return
    anywhere = offers_anywhere(manifests.stack)
    for name, group in manifests.groups.items():
        for resource, count in group.resources.items():
            offers = _offers_by_label(group, resource, manifests.stack) or anywhere
            is_wanted = group.state == "present" and count != 0
            if is_wanted and not any(offer.allows(resource) for offer in offers):
                message = f"group {name} expects {resource}, which no plugin here advertises"
                yield resource, Fault(message, ("data", marks.EXPECTATIONS_KEY))


def _is_named_here(resource: str, stack: Stack) -> bool:
    """Whether the manifests run the plugin that names such resources."""
    if resource.startswith((nvidia.GPU_RESOURCE, nvidia.MIG_RESOURCE_PREFIX)):
        return any("devicePlugin" in policy.enabled for policy in stack.cluster_policies)
    if resource.startswith(f"{rdma.SHARED_PREFIX}/"):
        return bool(stack.nic_policies)
    if resource.startswith(sriov.RESOURCE_PREFIX):
        return bool(stack.sriov_policies)
    return is_gpu_resource(resource) and bool(stack.device_configs)


@checks(RESOURCE_MISMATCH, kinds.CONFIG_MAP)
def advertised_otherwise(obj: Obj, manifests: ManifestSet) -> Faults:
    for resource, fault in _unadvertised(obj, manifests):
        if _is_named_here(resource, manifests.stack):
            yield fault


@checks(NO_PLUGIN, kinds.CONFIG_MAP)
def plugin_turned_off(obj: Obj, manifests: ManifestSet) -> Faults:
    stack = manifests.stack
    for resource, fault in _unadvertised(obj, manifests):
        is_off = stack.cluster_policies and not _is_named_here(resource, stack)
        if is_off and is_container_resource(resource):
            yield fault._replace(fix="Set devicePlugin.enabled: true in the ClusterPolicy")


def _shared_nodes(one: GroupExpectation, other: GroupExpectation) -> str:
    if one.selector and other.selector:
        is_nested = has_labels(one.selector, other.selector) or has_labels(
            other.selector, one.selector
        )
        return "all the nodes of one" if is_nested else ""
    named = (
        g.nodes or [(g.selector or {}).get(openshift.HOSTNAME_LABEL, "")] for g in (one, other)
    )
    return min(set.intersection(*map(set, named)), default="")


@checks(OVERLAP, kinds.CONFIG_MAP)
def node_in_two_groups(obj: Obj, manifests: ManifestSet) -> Faults:
    if name_of(obj) == marks.EXPECTATIONS_NAME:
        for (first, one), (second, other) in combinations(manifests.groups.items(), 2):
            if shared := _shared_nodes(one, other):
                message = f"groups {first} and {second} both hold {shared}"
                yield Fault(message, ("data", marks.EXPECTATIONS_KEY))


@checks(REFUSED, kinds.CONFIG_MAP)
def outside_its_pool(obj: Obj, manifests: ManifestSet) -> Faults:
    """Only a pool that lists hostnames shows whom it leaves out."""
    for name, group in manifests.groups.items() if name_of(obj) == marks.EXPECTATIONS_NAME else ():
        pool = manifests.pools.get(group.pool or "")
        terms = items(pool.node_selector, "matchExpressions") if pool else []
        wanted = (openshift.HOSTNAME_LABEL, "In")
        by_name = [term for term in terms if (term.get("key"), term.get("operator")) == wanted]
        # A node's name may be the long form of its hostname.
        listed = {host.partition(".")[0] for term in by_name for host in strings(term, "values")}
        for node in group.nodes or ():
            if group.state == "present" and listed and node.partition(".")[0] not in listed:
                message = f"pool {group.pool} does not select {node} of group {name}"
                yield Fault(message, ("data", marks.EXPECTATIONS_KEY), "Add the node to the pool")
