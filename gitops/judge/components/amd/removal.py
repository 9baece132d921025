"""What the AMD operator leaves on a node, and why a DeviceConfig's deletion does not end."""

from gitops.catalog import amd
from gitops.contracts.reasons import devices as reasons
from gitops.judge import timestamps
from gitops.judge.applied import unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import pod_failure, pod_names
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import is_terminating, key_of, name_of, namespace_of
from gitops.stack.amd import DeviceConfig


def stuck_removal(context: Context, node: JudgedNode, objects: list[Obj]) -> LinkResult | None:
    for config in (obj for obj in objects if key_of(obj).is_a(kinds.DEVICE_CONFIG)):
        name = amd.vfio_worker_pod(name_of(config), node.name)
        worker = context.snapshot.peek(kinds.POD, name, namespace_of(config))
        if worker and is_terminating(config) and (failure := pod_failure(worker, name)):
            message = f"{key_of(config)} is not removed; {failure.message}"
            return found(reasons.REMOVAL_STUCK, message, None, **pod_names(worker))
    return None


def unmanaged_module(context: Context, node: JudgedNode) -> LinkResult | None:
    """The Module of a DeviceConfig that is still in Git, and no longer wants one."""
    unmanaged = {
        config.name: config
        for config in context.stack.of(DeviceConfig)
        if not config.kernel_module and not context.desired.get(kinds.MODULE, config.name)
    }
    record = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name) if unmanaged else None
    for entry in items(record, "spec", "modules") + items(record, "status", "modules"):
        namespace, name = text(entry, "namespace"), text(entry, "name")
        if (config := unmanaged.get(name)) and config.namespace in ("", namespace):
            message = f"Module {namespace}/{name} still loads a driver that Git no longer asks for"
            module = context.snapshot.get(kinds.MODULE, name, namespace)
            if module is None or is_terminating(module):
                since = timestamps.latest(timestamps.deleted(module), timestamps.changed(record))
                return found(reasons.LEFTOVERS, message, since)
            left = found(reasons.MODULE_LEFT_BEHIND, message, namespace=namespace, name=name)
            return unapplied(context, config.manifest, "spec.driver") or left
    return None
