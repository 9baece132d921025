"""Whether the manifests can give a node group what the expectations want of it."""

from collections.abc import Iterator
from itertools import combinations

from gitops.catalog import marks, openshift, vendors
from gitops.contracts.expectations import GroupExpectation
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, strings
from gitops.kube.objects import name_of
from gitops.kube.selectors import has_labels
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import OVERLAP, REFUSED, RESOURCE_MISMATCH
from gitops.stack.components import Scope, Stack
from gitops.stack.device_plugins import OwnPlugin
from gitops.stack.known_components import BY_OPERATOR
from gitops.stack.resources import Offer


def _offers_by_label(group: GroupExpectation, resource: str, stack: Stack) -> list[Offer]:
    """What a cluster-wide plugin offers a group. Empty unless its labels choose among the names."""
    vendor = vendors.plugin_vendor(resource)
    if not vendor or group.labels.keys().isdisjoint(vendor.layout_labels) or stack.of(OwnPlugin):
        return []
    placements = stack.of_component(BY_OPERATOR[vendor.operator])
    labels = (group.selector or {}) | group.labels
    return [p.offer(stack, labels) for p in placements if p.scope is Scope.ONE_A_CLUSTER]


def unadvertised(obj: Obj, manifests: ManifestSet) -> Iterator[tuple[str, Fault]]:
    if name_of(obj) != marks.EXPECTATIONS_NAME or manifests.unreadable:
        return
    anywhere = manifests.stack.offers_anywhere()
    for name, group in manifests.groups.items():
        for resource, count in group.resources.items():
            offers = _offers_by_label(group, resource, manifests.stack) or anywhere
            is_wanted = group.state == "present" and count != 0
            if is_wanted and not any(offer.allows(resource) for offer in offers):
                message = f"group {name} expects {resource}, which no plugin here advertises"
                yield resource, Fault(message, ("data", marks.EXPECTATIONS_KEY), about=resource)


@checks(RESOURCE_MISMATCH, kinds.CONFIG_MAP, shows_as=symptoms.WRONG_COUNT)
def advertised_otherwise(obj: Obj, manifests: ManifestSet) -> Faults:
    for resource, fault in unadvertised(obj, manifests):
        if any(placement.owns_resource_name(resource) for placement in manifests.stack.placements):
            yield fault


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
