"""The chain of a GPUCluster: an NVIDIADriver's pod, the kubelet plugin, and what it publishes."""

from dataclasses import replace
from functools import partial

from gitops.catalog import nvidia, operators, vendors
from gitops.contracts.reasons import dra as reasons
from gitops.drift.values import same_scalar
from gitops.judge import labels, timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.nvidia import driver as nvidia_driver
from gitops.judge.context import Context
from gitops.judge.dra import Published
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import operand_namespace
from gitops.judge.operands.daemon_sets import OperandRef, known_daemon_set
from gitops.judge.operands.pods import images_of, pod_names, pod_problem, template_of
from gitops.judge.operands.running import check_operand, differing_operand, env_of, side_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import is_terminating, key_of, name_of, owner_of
from gitops.stack import nvidia as meaning
from gitops.stack.nvidia import GpuCluster, GpuDriver
from gitops.stack.pod_settings import PodSettings

_TELEMETRY = {"dcgm": nvidia.DRA_DCGM, "dcgmExporter": nvidia.DRA_DCGM_EXPORTER}
_GPUS, _COMPUTE_DOMAINS = "gpus", "compute-domains"
_GATES_VARIABLE, _PLUGINS_VARIABLE = "FEATURE_GATES", "KUBELET_PLUGINS_DIRECTORY_PATH"


def _operand(context: Context, cluster: GpuCluster, name: str) -> OperandRef:
    namespace = context.once(operand_namespace, operators.NVIDIA_GPU)
    return OperandRef(name, namespace, cluster.manifest, name)


def _accepted(context: Context, cluster: GpuCluster) -> LinkResult:
    if problem := unapplied(context, cluster.manifest):
        return problem
    live = context.live(cluster.manifest) or {}
    # The operator stops at once, and its status follows within a minute.
    for policy in context.snapshot.known(kinds.CLUSTER_POLICY)[:1]:
        return rejected(live, f"the operator serves neither while there is {key_of(policy)}")
    return nvidia_driver.refusal(live) or proved(f"{key_of(live)} is accepted")


def _with_driver_as_run(context: Context, cluster: GpuCluster) -> GpuCluster:
    """With no NVIDIADriver anywhere, the hosts bring the driver."""
    if context.stack.of(GpuDriver) or context.snapshot.known(kinds.NVIDIA_DRIVER):
        return cluster
    return replace(cluster, enabled=cluster.enabled - {"driver"})


def _template_difference(template: Obj, cluster: GpuCluster) -> str:
    """A GPUCluster has no observed generation, so only its DaemonSet shows an edit's effect."""
    if (_COMPUTE_DOMAINS in images_of(template)) != cluster.compute_domains:
        return f"{'lacks' if cluster.compute_domains else 'still runs'} {_COMPUTE_DOMAINS}"
    if (env := env_of(template, _GPUS)) is None:
        return ""
    gates = sorted(cluster.feature_gates.items())
    wanted = {_GATES_VARIABLE: ",".join(f"{gate}={str(on).lower()}" for gate, on in gates)}
    if _PLUGINS_VARIABLE in env:
        root = text(cluster.manifest, "spec", "hostPaths", "kubeletRootDir") or nvidia.KUBELET_ROOT
        wanted[_PLUGINS_VARIABLE] = f"{root}/plugins"
    stale = [
        name
        for name, value in (wanted | cluster.plugin_env).items()
        if not same_scalar(("value",), value, env.get(name, ""))
    ]
    return f"lacks Git's {', '.join(stale)}" if stale else ""


def _plugin(context: Context, node: JudgedNode, cluster: GpuCluster) -> LinkResult:
    plugin = _operand(context, cluster, nvidia.DRA_PLUGIN)
    finding = check_operand(context, node, plugin, cluster.pod_settings("draDriver"))
    daemon_set = known_daemon_set(context, node, plugin) if finding.is_proof else None
    if daemon_set and (difference := _template_difference(template_of(daemon_set), cluster)):
        live = context.live(cluster.manifest) or cluster.manifest
        waiting = not_reconciled(live, f"{plugin.title} {difference}")
        return unapplied(context, cluster.manifest, "spec.draDriver") or waiting
    if not cluster.feature_gates.get(nvidia.DRA_HEALTH_GATE):
        context.cannot_see(reasons.HEALTH_NOT_PUBLISHED)
    return finding


def _controller(context: Context) -> LinkResult | None:
    """No compute domain forms without it, on any node."""
    namespace = context.once(operand_namespace, operators.NVIDIA_GPU)
    beside = context.snapshot.all(kinds.POD, namespace)
    pods = [pod for pod in beside if name_of(pod).startswith(f"{nvidia.DRA_CONTROLLER}-")]
    if not pods:
        clusters = context.snapshot.known(kinds.GPU_CLUSTER)
        since = timestamps.latest(*map(timestamps.changed, clusters))
        message = f"{nvidia.DRA_CONTROLLER} has no pod"
        return found(reasons.CONTROLLER_MISSING, message, since, namespace=namespace)
    problems = [pod_problem(context, pod, nvidia.DRA_CONTROLLER) for pod in pods]
    return problems[0] if all(problems) else None


def _side_links(context: Context, node: JudgedNode, cluster: GpuCluster) -> list[Link]:
    amounts = mapping(cluster.manifest, "spec", "draDriver", "gpus", "kubeletPlugin", "resources")
    plugin = (_operand(context, cluster, nvidia.DRA_PLUGIN), PodSettings(resources=amounts))
    links: list[Link] = [("Health", partial(differing_operand, context, node, *plugin))]
    for component, name in _TELEMETRY.items():
        operand, is_on = _operand(context, cluster, name), component in cluster.enabled
        settings = cluster.pod_settings(component) if is_on else None
        links += [("Health", partial(side_operand, context, node, operand))] if is_on else []
        links.append(("Health", partial(differing_operand, context, node, operand, settings)))
    return links


def track(context: Context, node: JudgedNode, stated: GpuCluster) -> Track:
    cluster = _with_driver_as_run(context, stated)
    operand = partial(_operand, context, cluster)
    published = partial(Published, context, node, plugin=operand(nvidia.DRA_PLUGIN))
    gpus = published(nvidia.DRA_DRIVER)
    domains = published(nvidia.COMPUTE_DOMAIN_DRIVER).links() if cluster.compute_domains else []
    controller = [("ComputeDomains", partial(context.once, _controller))] if domains else []
    drivers = nvidia_driver.drivers_of(context, node, cluster)
    return Track(
        Role.GPU,
        [
            ("Hardware", partial(nvidia_driver.check_labels, context, node, cluster)),
            ("Accepted", partial(_accepted, context, cluster)),
            ("Driver", partial(nvidia_driver.check, context, node, cluster)),
            ("Plugin", partial(_plugin, context, node, cluster)),
            *gpus.links(),
            *(("ComputeDomains", link) for _, link in domains),
            *controller,
            ("Validator", partial(check_operand, context, node, operand(nvidia.DRA_VALIDATOR))),
            *_side_links(context, node, cluster),
        ],
        (operators.NFD, operators.NVIDIA_GPU),
        name=vendors.NVIDIA.name,
        after=(Role.NIC_DRIVER,) if any(driver.needs_doca for driver in drivers) else (),
        placements=[cluster, *drivers[:1]],
        dra_driver=nvidia.DRA_DRIVER,
        counts=[("Resource", gpus.count)],
    )


def cluster_for(context: Context, node: JudgedNode) -> GpuCluster | None:
    """Git's GPUCluster, or the live one where Git holds only the node's driver."""
    stack, meant = context.stack, node.meant_labels
    clusters = stack.of(GpuCluster)
    if not meaning.policies_of(stack) and meaning.drivers_for(meant, stack.of(GpuDriver)):
        live = context.snapshot.unnoted.known(kinds.GPU_CLUSTER)
        clusters = list(map(meaning.read_gpu_cluster, live))
    if not clusters:
        return None
    is_open = not (node.group.resources or nvidia.DRA_PLUGIN_LABEL in meant)
    is_meant = (
        clusters[0].reaches(node.name, meant)
        or node.expects([nvidia.DRA_DRIVER])
        or (is_open and labels.renamed_label(node, nvidia.VENDOR_ID))
    )
    return clusters[0] if is_meant else None


def stuck_pod(context: Context, node: JudgedNode) -> LinkResult | None:
    """An operand of the operator's that holds a claim, and has outlasted the kubelet plugin."""
    pods = context.snapshot.unnoted.pods_on(node.name)
    by_owner = {text(owner_of(pod), "name"): pod for pod in pods}
    for pod in () if nvidia.DRA_PLUGIN in by_owner else map(by_owner.get, nvidia.DRA_CLIENTS):
        if pod and is_terminating(pod):
            message = f"pod {name_of(pod)} cannot give its claim back"
            since = timestamps.deleted(pod)
            return found(reasons.CLAIM_NOT_RELEASED, message, since, **pod_names(pod))
    return None
