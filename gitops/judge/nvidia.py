"""The chains of the NVIDIA GPU operator: containers, and whole cards for VMs.

The ClusterPolicy's state is cluster-wide: it says ready with no GPU node, and notReady for all
when one node fails. So each node is judged by its own pods.
"""

from dataclasses import replace
from functools import partial

from gitops.catalog import nvidia, operators
from gitops.contracts.reasons import common, devices, host
from gitops.judge import clocks, kubevirt, labels, nvidia_driver
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.case import Case
from gitops.judge.chain import Link, Track
from gitops.judge.daemon_sets import Operand, pod_of
from gitops.judge.findings import Finding, found, proved
from gitops.judge.host_settings import check_host_settings
from gitops.judge.mig import check_mig
from gitops.judge.nodes import Node, is_gpu_resource
from gitops.judge.nvidia_counts import explain_count
from gitops.judge.olm import operand_namespace
from gitops.judge.operands import astray_operand, check_operand, side_operand
from gitops.kube import kinds
from gitops.kube.fields import mapping
from gitops.kube.objects import condition, holds, key_of, name_of
from gitops.stack import nvidia as meaning
from gitops.stack.nvidia import ClusterPolicy
from gitops.stack.pod_settings import PodSettings
from gitops.stack.resources import nvidia_offer

_MPS_DAEMON, _MPS_LABEL = "nvidia-device-plugin-mps-control-daemon", "nvidia.com/mps.capable"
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
}


def _operand(case: Case, policy: ClusterPolicy, name: str) -> Operand:
    return Operand(name, case.once(operand_namespace, operators.NVIDIA_GPU), policy.manifest, name)


def _hardware(case: Case, node: Node, policy: ClusterPolicy) -> Finding:
    if node.labels.get(nvidia.OPERANDS_LABEL) == "false":
        return found(host.LABEL_MISSING, f"{nvidia.OPERANDS_LABEL}=false keeps the operator off")
    asked = clocks.asked(case.peek(policy.manifest))
    return (
        labels.missing_vendor_label(case, node, nvidia.NFD_LABELS, nvidia.VENDOR_ID)
        or labels.stale_os_labels(case, node)
        or labels.missing_labels(case, node, {nvidia.PRESENT_LABEL: "true"}, asked)
        or proved("the operator sees its GPUs")
    )


def _accepted(case: Case, node: Node, policy: ClusterPolicy) -> Finding:
    if problem := unapplied(case, policy.manifest, "spec.sandboxWorkloads.enabled"):
        return problem
    live = case.live(policy.manifest) or {}
    born = clocks.created(live)
    for other in case.snapshot.known(kinds.CLUSTER_POLICY):
        if born and (clocks.created(other) or born) < born:
            return rejected(live, f"the operator obeys the older {name_of(other)}")
    for type_ in ("Ready", "Error"):
        if (
            holds(live, type_)
            and (cause := condition(live, type_).get("reason")) in nvidia_driver.BLIND
        ):
            waiting = not_reconciled(live, f"its state means nothing: {cause}")
            return replace(waiting, since=clocks.latest(waiting.since, node.since))
    return nvidia_driver.refusal(live) or proved(f"{key_of(live)} is accepted")


def _operand_link(
    case: Case, node: Node, policy: ClusterPolicy, link: str, component: str, name: str
) -> Link:
    settings = policy.pod_settings(component)
    return link, partial(check_operand, case, node, _operand(case, policy, name), settings)


def _operand_settings(case: Case) -> list[tuple[Operand, PodSettings | None]]:
    """Of each operand that the policy says something about. None for one that it turns off."""
    stated: list[tuple[Operand, PodSettings | None]] = []
    for policy in case.stack.cluster_policies[:1]:
        for component, name in _OPERANDS.items():
            operand, settings = _operand(case, policy, name), policy.pod_settings(component)
            if component not in policy.enabled and component != "validator":
                stated.append((operand, None))
            elif (
                settings.env or settings.config_maps or settings.resources or settings.pull_secrets
            ):
                stated.append((operand, settings))
    return stated


def _shares_by_mps(case: Case, node: Node, policy: ClusterPolicy) -> bool:
    key = policy.plugin_config_key(node.meant_labels)
    config = case.desired.document(policy.plugin_config, key) if policy.plugin_config else {}
    return bool(mapping(config, "sharing", "mps")) or node.labels.get(_MPS_LABEL) == "true"


def _container_track(case: Case, node: Node, policy: ClusterPolicy) -> Track:
    operand, link = partial(_operand, case, policy), partial(_operand_link, case, node, policy)
    has_plugin = "devicePlugin" in policy.enabled
    links: list[Link] = [("Driver", partial(nvidia_driver.check, case, node, policy))]
    if "toolkit" in policy.enabled:
        links.append(link("Toolkit", "toolkit", nvidia.TOOLKIT))
    if "migManager" in policy.enabled:
        manager = (operand(nvidia.MIG_MANAGER), policy.pod_settings("migManager"))
        links.append(("Mig", partial(check_mig, case, node, *manager)))
    if has_plugin and _shares_by_mps(case, node, policy):
        links.append(("Mps", partial(check_operand, case, node, operand(_MPS_DAEMON))))
    if has_plugin:
        links.append(link("Plugin", "devicePlugin", nvidia.DEVICE_PLUGIN))
    links.append(("Validator", partial(check_operand, case, node, operand(nvidia.VALIDATOR))))
    links += [
        ("Health", partial(side_operand, case, node, operand(name)))
        for component, name in _SIDE_OPERANDS.items()
        if component in policy.enabled
    ]
    implied = [] if node.group.resources else _due(case, node, policy)
    return Track(
        "NVIDIA",
        links,
        provides=lambda name: has_plugin and meaning.is_container_resource(name),
        implied=(implied or [nvidia.GPU_RESOURCE]) if has_plugin else [],
        plugin_pod=partial(pod_of, case, node, operand(nvidia.DEVICE_PLUGIN)),
        explain_count=partial(explain_count, case, node, policy),
    )


def _due(case: Case, node: Node, policy: ClusterPolicy) -> list[str]:
    return nvidia_offer(case.stack, policy, node.meant_labels).due(node.offered)


def _passthrough_track(case: Case, node: Node, policy: ClusterPolicy) -> Track:
    operand, link = partial(_operand, case, policy), partial(_operand_link, case, node, policy)
    has_plugin = "sandboxDevicePlugin" in policy.enabled
    links: list[Link] = [("HostSettings", partial(check_host_settings, case, node, iommu=True))]
    if "vfioManager" in policy.enabled:
        links.append(link("Vfio", "vfioManager", nvidia.VFIO_MANAGER))
    links.append(
        ("Validator", partial(check_operand, case, node, operand(nvidia.SANDBOX_VALIDATOR)))
    )
    if has_plugin:
        links.append(link("Plugin", "sandboxDevicePlugin", nvidia.SANDBOX_PLUGIN))
    offer = nvidia_offer(case.stack, policy, node.meant_labels)
    stated = [name for name in node.group.resources if node.expects([name])]
    names = offer.due(stated or filter(is_gpu_resource, node.offered))
    permit = partial(kubevirt.check_permission, case, node, external=True)
    return Track(
        "NVIDIA",
        links,
        provides=offer.allows,
        implied=names or [f"{nvidia.RESOURCE_PREFIX}*"] * has_plugin,
        plugin_pod=partial(pod_of, case, node, operand(nvidia.SANDBOX_PLUGIN)),
        closing=[("KubeVirt", partial(permit, name, ())) for name in names],
    )


def _expects_sandbox(case: Case, node: Node) -> bool:
    left_to_a_plugin = (device.resource for device in case.stack.host_devices if device.external)
    return node.expects(
        name
        for name in left_to_a_plugin
        if name.startswith(nvidia.RESOURCE_PREFIX) and not meaning.is_container_resource(name)
    )


def _not_sandboxed(case: Case, node: Node, policy: ClusterPolicy) -> Finding:
    wanted = {nvidia.WORKLOAD_LABEL: nvidia.VM_PASSTHROUGH}
    is_on = "sandboxWorkloads" in policy.enabled
    off = found(devices.SANDBOX_OFF, f"{key_of(policy.manifest)} runs it for containers")
    return (labels.missing_labels(case, node, wanted) if is_on else None) or off


def _workload_track(case: Case, node: Node, policy: ClusterPolicy) -> Track:
    workload = policy.workload(node.meant_labels)
    is_for_vms = node.group.labels.get(nvidia.WORKLOAD_LABEL, nvidia.CONTAINER) != nvidia.CONTAINER
    if workload == nvidia.CONTAINER and (is_for_vms or _expects_sandbox(case, node)):
        link: Link = ("Vfio", partial(_not_sandboxed, case, node, policy))
        return Track("NVIDIA", [link], is_counted=False)
    if workload == nvidia.VM_VGPU or (workload != nvidia.CONTAINER and policy.is_for_kata):
        served = "vGPUs" if workload == nvidia.VM_VGPU else "Kata containers"
        unsupported = found(common.UNSUPPORTED, f"the node serves {served}")
        return Track("NVIDIA", [("Plugin", lambda: unsupported)], is_counted=False)
    build = _passthrough_track if workload == nvidia.VM_PASSTHROUGH else _container_track
    return build(case, node, policy)


def policy_for(case: Case, node: Node) -> ClusterPolicy | None:
    policies = case.stack.cluster_policies
    if not policies and meaning.drivers_for(node.meant_labels, case.stack.nvidia_drivers):
        policies = list(map(meaning.read_cluster_policy, case.snapshot.all(kinds.CLUSTER_POLICY)))
    if not policies:
        return None
    is_open = not (node.group.resources or nvidia.OPERANDS_LABEL in node.meant_labels)
    is_meant = (
        meaning.runs_operands(node.meant_labels)
        or node.expects(filter(meaning.is_container_resource, node.group.resources))
        or _expects_sandbox(case, node)
        or (is_open and labels.renamed_label(node, nvidia.VENDOR_ID))
    )
    return policies[0] if is_meant else None


def tracks(case: Case, node: Node) -> list[Track]:
    policy = policy_for(case, node)
    if policy is None:
        return []
    track = _workload_track(case, node, policy)
    track.links[:0] = [
        ("Hardware", partial(_hardware, case, node, policy)),
        ("Accepted", partial(_accepted, case, node, policy)),
    ]
    track.links += [
        ("Health", partial(astray_operand, case, node, *each))
        for each in case.once(_operand_settings)
    ]
    track.operators = (operators.NFD, operators.NVIDIA_GPU)
    if any(driver.needs_doca for driver in nvidia_driver.drivers_of(case, node, policy)):
        track.after = ("DOCA",)
    return [track]
