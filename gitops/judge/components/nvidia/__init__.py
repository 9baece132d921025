"""The chains of the NVIDIA GPU operator: containers, and whole cards or vGPUs for VMs.

The ClusterPolicy's state is cluster-wide: it says ready with no GPU node, and notReady for all
when one node fails. So each node is judged by its own pods.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from gitops.catalog import nvidia, operators, vendors
from gitops.catalog.vendors import is_gpu_resource
from gitops.contracts.reasons import common, devices, host
from gitops.contracts.verdict import Installed
from gitops.judge import labels, timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components import kubevirt
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.host.settings import check_host_settings
from gitops.judge.components.nvidia import dra, vgpu
from gitops.judge.components.nvidia import driver as nvidia_driver
from gitops.judge.components.nvidia.counts import explain_count
from gitops.judge.components.nvidia.mig import check_mig
from gitops.judge.components.nvidia.mps import check_mps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import operand_namespace
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import holds_driver
from gitops.judge.operands.running import check_operand, differing_operand, side_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping
from gitops.kube.objects import condition, holds, key_of, name_of
from gitops.stack import nvidia as meaning
from gitops.stack.components import Stack
from gitops.stack.nvidia import ClusterPolicy, GpuDriver
from gitops.stack.pod_settings import PodSettings

_SIDE_OPERANDS = {
    "gfd": nvidia.FEATURE_DISCOVERY,
    "dcgm": nvidia.DCGM,
    "dcgmExporter": nvidia.DCGM_EXPORTER,
}
_OPERANDS = _SIDE_OPERANDS | {
    "nodeStatusExporter": "nvidia-node-status-exporter",
    "toolkit": nvidia.TOOLKIT,
    "devicePlugin": nvidia.DEVICE_PLUGIN,
    "migManager": nvidia.MIG_MANAGER,
    "validator": nvidia.VALIDATOR,
    "vfioManager": nvidia.VFIO_MANAGER,
    "sandboxDevicePlugin": nvidia.SANDBOX_PLUGIN,
    "vgpuDeviceManager": nvidia.VGPU_DEVICE_MANAGER,
    "kataSandboxDevicePlugin": nvidia.KATA_PLUGIN,
}
_DRIVER_MANAGER, _PAUSED_FOR_DRIVER = "k8s-driver-manager", "paused-for-driver-upgrade"


def _operand(context: Context, policy: ClusterPolicy, name: str) -> OperandRef:
    return OperandRef(
        name, context.once(operand_namespace, operators.NVIDIA_GPU), policy.manifest, name
    )


def _hardware(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult:
    if node.labels.get(nvidia.OPERANDS_LABEL) == "false":
        message = f"{nvidia.OPERANDS_LABEL}=false keeps the operator off"
        return found(host.LABEL_MISSING, message, label=f"{nvidia.OPERANDS_LABEL}-").advising(
            host.SET_LABEL
        )
    return nvidia_driver.check_labels(context, node, policy)


def _accepted(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult:
    if problem := unapplied(context, policy.manifest, "spec.sandboxWorkloads.enabled"):
        return problem
    live = context.live(policy.manifest) or {}
    born = timestamps.created(live)
    for other in context.snapshot.known(kinds.CLUSTER_POLICY):
        if born and (timestamps.created(other) or born) < born:
            return rejected(live, f"the operator obeys the older {name_of(other)}")
    for type_ in ("Ready", "Error"):
        if (
            holds(live, type_)
            and (cause := condition(live, type_).get("reason")) in nvidia_driver.FOUND_NO_NODES
        ):
            waiting = not_reconciled(live, f"its state means nothing: {cause}")
            return replace(waiting, since=timestamps.latest(waiting.since, node.since))
    return nvidia_driver.refusal(live) or proved(f"{key_of(live)} is accepted")


def _operand_link(
    context: Context, node: JudgedNode, policy: ClusterPolicy, link: str, component: str, name: str
) -> Link:
    settings = policy.pod_settings(component)
    return link, partial(check_operand, context, node, _operand(context, policy, name), settings)


def _operand_settings(context: Context) -> list[tuple[OperandRef, PodSettings | None]]:
    """Each operand that the policy speaks of, with its settings, or None if it is turned off."""
    stated: list[tuple[OperandRef, PodSettings | None]] = []
    for policy in context.stack.of(ClusterPolicy)[:1]:
        for component, name in _OPERANDS.items():
            operand, settings = _operand(context, policy, name), policy.pod_settings(component)
            if component not in policy.enabled and component != "validator":
                stated.append((operand, None))
            elif (
                settings.env or settings.config_maps or settings.resources or settings.pull_secrets
            ):
                stated.append((operand, settings))
    return stated


def _container_track(context: Context, node: JudgedNode, policy: ClusterPolicy) -> Track:
    operand, link = (
        partial(_operand, context, policy),
        partial(_operand_link, context, node, policy),
    )
    has_plugin = "devicePlugin" in policy.enabled
    links: list[Link] = [("Driver", partial(nvidia_driver.check, context, node, policy))]
    if "toolkit" in policy.enabled:
        links.append(link("Toolkit", "toolkit", nvidia.TOOLKIT))
    if "migManager" in policy.enabled:
        manager = (operand(nvidia.MIG_MANAGER), policy.pod_settings("migManager"))
        links.append(("Mig", partial(check_mig, context, node, *manager)))
    if has_plugin:
        links.append(("Mps", partial(check_mps, context, node, policy, operand(nvidia.MPS_DAEMON))))
        links.append(link("Plugin", "devicePlugin", nvidia.DEVICE_PLUGIN))
    links.append(("Validator", partial(check_operand, context, node, operand(nvidia.VALIDATOR))))
    links += [
        ("Health", partial(side_operand, context, node, operand(name)))
        for component, name in _SIDE_OPERANDS.items()
        if component in policy.enabled
    ]
    implied = [] if node.group.resources else _due(context, node, policy)
    return Track(
        Role.GPU,
        links,
        provides=lambda name: has_plugin and nvidia.is_container_resource(name),
        implied=(implied or [nvidia.GPU_RESOURCE]) if has_plugin else [],
        plugin_pod=partial(pod_of, context, node, operand(nvidia.DEVICE_PLUGIN)),
        explain_count=partial(explain_count, context, node, policy),
    )


def _due(context: Context, node: JudgedNode, policy: ClusterPolicy) -> list[str]:
    return policy.plugin_offer(context.stack, node.meant_labels).due(node.offered)


def _vm_links(context: Context, node: JudgedNode, policy: ClusterPolicy) -> list[Link]:
    """What readies the cards for VMs, whole or as vGPUs."""
    links: list[Link] = [("HostSettings", partial(check_host_settings, context, node, iommu=True))]
    if policy.workload(node.meant_labels) == nvidia.VM_VGPU:
        links.append(("Driver", partial(vgpu.check_manager, context, node, policy)))
        if policy.makes_vgpus(node.meant_labels):
            manager = _operand(context, policy, nvidia.VGPU_DEVICE_MANAGER)
            links.append(("Vgpu", partial(vgpu.check_devices, context, node, policy, manager)))
    elif "vfioManager" in policy.enabled:
        links.append(
            _operand_link(context, node, policy, "Vfio", "vfioManager", nvidia.VFIO_MANAGER)
        )
    validator = _operand(context, policy, nvidia.SANDBOX_VALIDATOR)
    return [*links, ("Validator", partial(check_operand, context, node, validator))]


def _vm_track(context: Context, node: JudgedNode, policy: ClusterPolicy) -> Track:
    links, plugin = _vm_links(context, node, policy), policy.sandbox_plugin
    if has_plugin := plugin in policy.enabled:
        links.append(_operand_link(context, node, policy, "Plugin", plugin, _OPERANDS[plugin]))
    offer = policy.plugin_offer(context.stack, node.meant_labels)
    stated = [name for name in node.group.resources if node.expects([name])]
    names = offer.due(stated or filter(is_gpu_resource, node.offered))
    permit = partial(kubevirt.check_permission, context, node, external=True)
    closing: list[Link] = [("KubeVirt", partial(permit, name, ())) for name in names]
    if policy.workload(node.meant_labels) == nvidia.VM_VGPU:
        closing += (
            [] if has_plugin else [("Resource", partial(vgpu.check_made_elsewhere, context, node))]
        )
    elif policy.is_for_kata:
        message = "the node serves Kata containers, whose runtime and guests are not judged"
        closing = [("Kata", lambda: found(common.UNSUPPORTED, message))]
    return Track(
        Role.GPU,
        links,
        provides=offer.allows,
        implied=names or ([f"{nvidia.RESOURCE_PREFIX}*"] if has_plugin else []),
        plugin_pod=partial(pod_of, context, node, _operand(context, policy, _OPERANDS[plugin])),
        closing=closing,
    )


def _expects_sandbox(context: Context, node: JudgedNode) -> bool:
    left_to_a_plugin = (device.resource for device in context.stack.host_devices if device.external)
    return node.expects(
        name
        for name in left_to_a_plugin
        if name.startswith(nvidia.RESOURCE_PREFIX) and not nvidia.is_container_resource(name)
    )


def _not_sandboxed(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult:
    is_mediated = any(
        d.mdev_name and node.expects([d.resource]) for d in context.stack.host_devices
    )
    wanted = {nvidia.WORKLOAD_LABEL: nvidia.VM_VGPU if is_mediated else nvidia.VM_PASSTHROUGH}
    is_on = "sandboxWorkloads" in policy.enabled
    off = found(devices.SANDBOX_OFF, f"{key_of(policy.manifest)} runs it for containers")
    return (labels.missing_labels(context, node, wanted) if is_on else None) or off


def _workload_track(context: Context, node: JudgedNode, policy: ClusterPolicy) -> Track:
    workload = policy.workload(node.meant_labels)
    is_for_vms = node.group.labels.get(nvidia.WORKLOAD_LABEL, nvidia.CONTAINER) != nvidia.CONTAINER
    if workload == nvidia.CONTAINER and (is_for_vms or _expects_sandbox(context, node)):
        link: Link = ("Vfio", partial(_not_sandboxed, context, node, policy))
        return Track(Role.GPU, [link], is_counted=False)
    if workload == nvidia.VM_VGPU and policy.is_in_kata_mode:
        unsupported = found(common.UNSUPPORTED, "the node is to serve vGPUs to Kata containers")
        return Track(Role.GPU, [("Kata", lambda: unsupported)], is_counted=False)
    build = _container_track if workload == nvidia.CONTAINER else _vm_track
    return build(context, node, policy)


def _policy_for(context: Context, node: JudgedNode) -> ClusterPolicy | None:
    policies = context.stack.of(ClusterPolicy)
    if not policies and meaning.drivers_for(node.meant_labels, context.stack.of(GpuDriver)):
        policies = list(
            map(meaning.read_cluster_policy, context.snapshot.all(kinds.CLUSTER_POLICY))
        )
    if not policies:
        return None
    is_open = not (node.group.resources or nvidia.OPERANDS_LABEL in node.meant_labels)
    is_meant = (
        meaning.runs_operands(node.meant_labels)
        or node.expects(filter(nvidia.is_container_resource, node.group.resources))
        or _expects_sandbox(context, node)
        or (is_open and labels.renamed_label(node, nvidia.VENDOR_ID))
    )
    return policies[0] if is_meant else None


def _is_reloading(context: Context, node: JudgedNode) -> bool:
    """A driver pod that a person deleted cordons the node itself, with no upgrade label."""
    deploys = (v for key, v in node.labels.items() if key.startswith(nvidia.DEPLOY_LABEL_PREFIX))
    return any(str(value).endswith(_PAUSED_FOR_DRIVER) for value in deploys) or any(
        status.get("name") == _DRIVER_MANAGER and not mapping(status, "state", "terminated")
        for pod in context.snapshot.unnoted.pods_on(node.name)
        if holds_driver(pod, [meaning.COMPONENT])
        for status in items(pod, "status", "initContainerStatuses")
    )


class NvidiaChecks(ComponentChecks):
    component = meaning.COMPONENT
    policy_links: ClassVar = dict.fromkeys(meaning.COMPONENT.kinds, "Validator")

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        if cluster := dra.cluster_for(context, node):
            return [dra.track(context, node, cluster)]
        policy = _policy_for(context, node)
        if policy is None:
            return []
        track = _workload_track(context, node, policy)
        track.links[:0] = [
            ("Hardware", partial(_hardware, context, node, policy)),
            ("Accepted", partial(_accepted, context, node, policy)),
        ]
        track.links += [
            ("Health", partial(differing_operand, context, node, *each))
            for each in context.once(_operand_settings)
        ]
        track.name = vendors.NVIDIA.name
        track.operators = (operators.NFD, operators.NVIDIA_GPU)
        drivers = nvidia_driver.drivers_of(context, node, policy)
        track.placements = [policy, *(drivers or vgpu.managers_of(context, node, policy))[:1]]
        if any(driver.needs_doca for driver in drivers):
            track.after = (Role.NIC_DRIVER,)
        return [track]

    def drivers(self, context: Context, node: JudgedNode, git: Stack) -> Iterable[Installed]:
        return (*nvidia_driver.installed(context, node, git), *vgpu.installed(context, node, git))

    def stuck_removal(
        self, context: Context, node: JudgedNode, retired: list[Obj]
    ) -> LinkResult | None:
        return dra.stuck_pod(context, node)

    def is_at_work(self, context: Context, node: JudgedNode) -> bool:
        is_splitting = node.labels.get(nvidia.MIG_STATE_LABEL) == "rebooting"
        return is_splitting or super().is_at_work(context, node) or _is_reloading(context, node)
