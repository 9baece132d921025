"""Devices that a node still advertises after whatever served them has gone."""

from gitops.catalog import operators, vendors
from gitops.contracts.reasons import devices as reasons
from gitops.judge.components import CHECKS, kubevirt
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found
from gitops.kube.snapshot import UnreadError
from gitops.stack.components import Placement
from gitops.stack.device_plugins import OwnPlugin
from gitops.stack.known_components import BY_OPERATOR
from gitops.stack.kubevirt import host_devices


def _provider_was_read(context: Context, resource: str) -> bool:
    """Whether the kind that would provide a name was read, so that the name can be called stale."""
    vendor = vendors.plugin_vendor(resource)
    kind = BY_OPERATOR[vendor.operator if vendor else operators.VIRTUALIZATION].kinds[0]
    # Where the operator never was, the name is from somebody's own plugin.
    if vendor and not context.snapshot.serves(kind):
        return False
    try:
        # These kinds live in one namespace, so a dump that holds one object has listed them.
        return bool(context.snapshot.known(kind)) or context.snapshot.all(kind) == []
    except UnreadError as error:
        if error.has_failed:
            raise
        return False


def _live_providers(context: Context) -> list[Placement]:
    """The cluster's objects of each operator's main kind."""
    return [
        checks.as_run(context, placement)
        for checks in CHECKS
        for kind in checks.component.kinds[:1]
        if (reader := checks.component.readers.get(kind))
        for placement in filter(None, map(reader, context.snapshot.known(kind)))
    ]


def _is_provided(context: Context, node: JudgedNode, resource: str) -> bool:
    stack, live = context.stack, context.once(_live_providers)
    permitted = (device for obj in kubevirt.allowlists(context) for device in host_devices(obj))
    return (
        any(placement.may_advertise(stack, resource, node.labels) for placement in live)
        or any(plugin.advertises(resource) for plugin in stack.of(OwnPlugin))
        or any(device.resource == resource for device in permitted)
    )


def check_stale_resources(context: Context, node: JudgedNode) -> LinkResult | None:
    """Finds devices on a node of no group that no live object permits or provides."""
    stale = [
        f"{resource}: {node.allocatable[resource]} allocatable"
        for resource in node.advertised_gpus
        if _provider_was_read(context, resource) and not _is_provided(context, node, resource)
    ]
    if not stale:
        return None
    message = f"{', '.join(stale)}, which nothing permits or provides"
    return found(reasons.STALE_RESOURCE, message, kubevirt.last_withdrawal(context))
