"""Devices that a node still advertises after whatever served them has gone."""

from gitops.catalog import amd, nvidia
from gitops.contracts.reasons import devices as reasons
from gitops.judge.components import kubevirt
from gitops.judge.components.amd import as_run
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import UnreadError
from gitops.stack import nvidia as nvidia_meaning
from gitops.stack.amd import read_device_config
from gitops.stack.kmm import read_module
from gitops.stack.kubevirt import host_devices
from gitops.stack.rdma import read_nic_policy


def _was_read(context: Context, resource: str) -> bool:
    """Whether the kind that would provide a name was read, so that the name can be called stale."""
    kind = kinds.HYPER_CONVERGED
    if nvidia_meaning.is_container_resource(resource):
        kind = kinds.CLUSTER_POLICY
    elif resource.startswith(amd.RESOURCE_PREFIX):
        kind = kinds.DEVICE_CONFIG
    # Where the operator never was, the name is from somebody's own plugin.
    if kind is not kinds.HYPER_CONVERGED and not context.snapshot.serves(kind):
        return False
    try:
        # These kinds live in one namespace, so a dump that holds one object has listed them.
        return bool(context.snapshot.known(kind)) or context.snapshot.all(kind) == []
    except UnreadError as error:
        if error.has_failed:
            raise
        return False


def _is_provided(context: Context, node: JudgedNode, resource: str) -> bool:
    known = context.snapshot.known
    configs = (as_run(context, read_device_config(obj)) for obj in known(kinds.DEVICE_CONFIG))
    modules = map(read_module, known(kinds.MODULE))
    permitted = (device for obj in kubevirt.allowlists(context) for device in host_devices(obj))
    workloads = [
        nvidia_meaning.read_cluster_policy(p).workload(node.labels)
        for p in known(kinds.CLUSTER_POLICY)
    ]
    by_nvidia = resource.startswith(nvidia.RESOURCE_PREFIX) and any(
        nvidia_meaning.is_container_resource(resource) == (workload == nvidia.CONTAINER)
        for workload in workloads
    )
    return (
        by_nvidia
        or any(plugin.advertises(resource) for plugin in context.stack.own_plugins)
        or any(module.has_plugin and has_labels(module.selector, node.labels) for module in modules)
        or any(device.resource == resource for device in permitted)
        or any(
            config.advertises(resource) and has_labels(config.selector, node.labels)
            for config in configs
        )
        or any(
            resource in read_nic_policy(policy).resources
            for policy in known(kinds.NIC_CLUSTER_POLICY)
        )
    )


def check_abandoned(context: Context, node: JudgedNode) -> LinkResult | None:
    """For a node in no group: devices that no live object permits or provides."""
    stale = [
        f"{resource}: {node.allocatable[resource]} allocatable"
        for resource in node.advertised_gpus
        if _was_read(context, resource) and not _is_provided(context, node, resource)
    ]
    if not stale:
        return None
    message = f"{', '.join(stale)}, which nothing permits or provides"
    return found(reasons.STALE_RESOURCE, message, kubevirt.last_withdrawal(context))
