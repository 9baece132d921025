"""The NVIDIA GPU operator under a GPUCluster: labels, classes, the kubelet plugin and its users."""

from tests.lab import claims
from tests.lab.api import new
from tests.lab.containers import environment
from tests.lab.daemon_sets import container, daemon_set, is_available, mounting
from tests.lab.objects import conditions, dig, is_deleted, labels, name
from tests.lab.standins.nvidia_operands import DEPLOY

FINALIZER = "gpucluster.nvidia.com/dra-resourceclaim"
ADMIN_ACCESS = "resource.kubernetes.io/admin-access"
OPERANDS = ("driver", "dra-driver", "dra-validator", "dcgm-dra", "dcgm-exporter-dra")
CLAIM = "nvidia-admin-gpu"
# Its driver and the type of its devices, by the name of each class.
GPU_CLASSES = {
    "gpu.nvidia.com": (claims.NVIDIA, "gpu"),
    "mig.nvidia.com": (claims.NVIDIA, "mig"),
    "vfio.gpu.nvidia.com": (claims.NVIDIA, "vfio"),
}
DOMAIN_CLASSES = {
    "compute-domain-daemon.nvidia.com": (claims.COMPUTE_DOMAINS, "daemon"),
    "compute-domain-default-channel.nvidia.com": (claims.COMPUTE_DOMAINS, "channel"),
}


def switches(node):
    """It heeds each operand's own label, and not the one for all operands."""
    return {DEPLOY + key: labels(node).get(DEPLOY + key) or "true" for key in OPERANDS}


def report(cluster, obj, space, problem):
    state = {"Ready": (not problem, "Error" if problem else "Reconciled")}
    state["Error"] = (True, *problem) if problem else (False, "Ready")
    cluster.set_status(
        obj,
        state="notReady" if problem else "ready",
        namespace=space,
        conditions=conditions(obj, **state),
    )


def step(cluster, gpu_cluster, space):
    if is_deleted(gpu_cluster):
        _tear_down(cluster, gpu_cluster, space)
        return
    cluster.finalizer(gpu_cluster, FINALIZER)
    cluster.label(cluster.get("Namespace", space), {ADMIN_ACCESS: "true"})
    has_domains = dig(gpu_cluster, "spec.draDriver.computeDomains.enabled")
    classes = [
        claims.device_class(
            called,
            f"device.driver == '{driver}' && device.attributes['{driver}'].type == '{kind}'",
            gpu_cluster,
        )
        for called, (driver, kind) in (
            GPU_CLASSES | (DOMAIN_CLASSES if has_domains else {})
        ).items()
    ]
    cluster.own(gpu_cluster, "DeviceClass", classes)
    wanted = {"spec": claims.request(claims.NVIDIA, adminAccess=True)}
    cluster.ensure(new("ResourceClaimTemplate", CLAIM, space, owner=gpu_cluster, spec=wanted))
    live = cluster.own(gpu_cluster, "DaemonSet", _daemon_sets(gpu_cluster, space, has_domains))
    controllers = [_controller(gpu_cluster, space)] if has_domains else []
    cluster.own(gpu_cluster, "Deployment", controllers)
    waiting = ("OperandNotReady", "Waiting for operand pods to be ready")
    report(cluster, gpu_cluster, space, None if all(map(is_available, live)) else waiting)


def _tear_down(cluster, gpu_cluster, space):
    """Its own pods with claims go before the plugin. It does not wait for anybody else's."""
    for daemons in cluster.owned("DaemonSet", gpu_cluster):
        if dig(daemons, "spec.template.spec.resourceClaims"):
            cluster.delete(daemons)
    if not any(dig(pod, "spec.resourceClaims") for pod in cluster.all("Pod", space)):
        cluster.finalizer(gpu_cluster, FINALIZER, False)


def _controller(gpu_cluster, space):
    called = "nvidia-dra-driver-controller"
    pod = {"metadata": {"labels": {"app": called}}}
    pod["spec"] = {"containers": [container("compute-domain")]}
    spec = {"selector": {"matchLabels": {"app": called}}, "template": pod}
    return new("Deployment", called, space, owner=gpu_cluster, spec=spec)


def _container(called, settings, **env):
    made = container(called, **env | environment(settings))
    return made | {"resources": settings.get("resources", {})}


def _daemon_sets(gpu_cluster, space, has_domains):
    spec = gpu_cluster["spec"]

    def operand(called, switch, containers, at_once=False, **pod):
        if switch != "dra-driver":
            pod["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": CLAIM}]
        made = daemon_set(
            gpu_cluster,
            called,
            space,
            containers,
            nodeSelector={DEPLOY + switch: "true"},
            tolerations=dig(spec, "daemonsets.tolerations", []),
            **pod,
        )
        if at_once:
            made["spec"]["updateStrategy"]["rollingUpdate"] = {"maxUnavailable": "100%"}
        return made

    gates = sorted(dig(spec, "draDriver.featureGates", {}).items())
    env = {"NVIDIA_VISIBLE_DEVICES": "void"}
    if gates:
        env["FEATURE_GATES"] = ",".join(f"{gate}={str(on).lower()}" for gate, on in gates)
    plugins = [_container("gpus", dig(spec, "draDriver.gpus.kubeletPlugin", {}), **env)]
    plugins += [container("compute-domains", **env)] if has_domains else []
    first = [container("driver-validation")]
    yield operand(
        "nvidia-dra-driver-kubelet-plugin", "dra-driver", plugins, True, initContainers=first
    )
    yield operand(
        "nvidia-dra-validator", "dra-validator", [container("nvidia-dra-validator")], True
    )
    if has_engine := dig(spec, "dcgm.enabled"):
        yield operand("nvidia-dcgm-dra", "dcgm-dra", [_container("nvidia-dcgm-ctr", spec["dcgm"])])
    if dig(spec, "dcgmExporter.enabled", "dcgmExporter" in spec):
        called, settings = "nvidia-dcgm-exporter-dra", spec["dcgmExporter"]
        engine = {"DCGM_REMOTE_HOSTENGINE_INFO": "nvidia-dcgm-dra:5555"} if has_engine else {}
        main, counters = _container(called, settings, **engine), dig(settings, "config.name")
        volumes = mounting(main, counters, "/etc/dcgm-exporter/metrics.csv") if counters else {}
        yield operand(called, "dcgm-exporter-dra", [main], **volumes)


def refuse_both(cluster, gpu_cluster, policy, space):
    message = f'A ClusterPolicy CR "{name(policy)}" exists'
    report(cluster, gpu_cluster, space, ("PrerequisiteNotMet", message))
    report(cluster, policy, space, ("ReconcileFailed", "conflicting GPUCluster resource detected"))
