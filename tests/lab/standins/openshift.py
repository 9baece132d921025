"""What an installed OpenShift holds, and its cluster version and image registry operators."""

from tests.lab.api import new
from tests.lab.objects import conditions, dig, name, now
from tests.lab.standins import olm, security
from tests.lab.standins.rendering import IGNITION, PREFIX, ROLE

RELEASE_IMAGE = "registry.example.com/release"
INTERNAL_REGISTRY = "image-registry.openshift-image-registry.svc:5000/"


def install(cluster, site):
    set_release(cluster, site.release)
    for role in _pools(cluster):
        spec = {
            "machineConfigSelector": {"matchLabels": {ROLE: role}},
            "nodeSelector": {"matchLabels": {f"node-role.kubernetes.io/{role}": ""}},
        }
        marks = {f"pools.operator.{PREFIX}{role}": "", f"{PREFIX}mco-built-in": ""}
        cluster.ensure(new("MachineConfigPool", role, labels=marks, spec=spec))
    for operator in ("image-registry", "service-ca", *["machine-config"] * (not site.is_hosted)):
        cluster.ensure(new("ClusterOperator", operator, spec={}))
    # Bare metal starts with no registry.
    registry = {"managementState": "Removed", "storage": {}}
    if site.has_registry:
        registry = {"managementState": "Managed", "storage": {"pvc": {"claim": "registry"}}}
    cluster.ensure(new("Config", "cluster", spec=registry | {"replicas": 1}))
    for space in site.namespaces:
        cluster.ensure(new("Namespace", space))
    security.install(cluster)
    olm.install(cluster)


def _pools(cluster):
    return () if "node-pools" in cluster.memory else ("master", "worker")


def set_release(cluster, release):
    """A new OS image in the base MachineConfigs is how an upgrade reaches the nodes."""
    cluster.memory["release"] = release
    spec = {"clusterID": "00000000-0000-4000-8000-000000000000"}
    version = cluster.ensure(new("ClusterVersion", "version", spec=spec))
    desired = {"version": release.version, "image": f"{RELEASE_IMAGE}:{release.version}"}
    entry = desired | {"state": "Completed", "verified": True}
    cluster.api.replace(
        version
        | {
            "status": {
                "desired": desired,
                "history": [entry | {"startedTime": now(), "completionTime": now()}],
                "availableUpdates": [],
                "observedGeneration": 1,
                "versionHash": release.version,
                "conditions": conditions(version, Available=(True, "AsExpected")),
            }
        },
        subresource="status",
    )
    for role in _pools(cluster):
        spec = {"osImageURL": desired["image"], "config": {"ignition": {"version": IGNITION}}}
        cluster.ensure(new("MachineConfig", f"00-{role}", labels={ROLE: role}, spec=spec))


def step(cluster):
    for operator in cluster.all("ClusterOperator"):
        reason, problem = "AsExpected", ""
        if name(operator) == "image-registry":
            reason, problem = _registry_state(cluster)
        if f"{name(operator)}-down" in cluster.faults:
            reason, problem = (
                "NoReplicasAvailable",
                "The deployment does not have available replicas",
            )
        wanted = conditions(
            operator,
            Available=(not problem, reason, problem),
            Degraded=(problem, reason, problem),
            Progressing=(False, reason),
        )
        cluster.set_status(operator, conditions=wanted)


def registry_accepts(cluster, image):
    return not image.startswith(INTERNAL_REGISTRY) or _registry_state(cluster)[0] == "Ready"


def _registry_state(cluster):
    """A reason and a problem. A removed registry has none, and so reads Available."""
    spec = dig(cluster.get("Config", "cluster"), "spec", {})
    backends = dig(spec, "storage", {}).keys() - {"managementState"}
    if spec.get("managementState") == "Removed":
        return "Removed", ""
    if not backends:
        return "StorageNotConfigured", "storage backend not configured"
    if len(backends) > 1:
        return "Error", "exactly one storage type should be configured at the same time"
    return "Ready", ""
