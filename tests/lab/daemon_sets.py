"""Builds DaemonSets, and tells when the real controller and scheduler have caught up with them."""

from tests.lab import claims
from tests.lab.api import new
from tests.lab.objects import (
    annotations,
    dig,
    has_labels,
    is_deleted,
    is_ready,
    is_selected,
    labels,
    name,
    share,
    tolerates,
)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
IMPLIED_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
    for key, effect in (
        ("not-ready", "NoExecute"),
        ("unreachable", "NoExecute"),
        ("unschedulable", "NoSchedule"),
    )
]


def container(called, image=None, script=None, **env):
    """A container's program is told nothing else, so an old pod acts on old settings."""
    variables = [{"name": key, "value": str(value)} for key, value in env.items()]
    made = {"name": called, "image": image or f"registry.example.com/{called}:1", "env": variables}
    return made | ({"command": ["sh", "-c", script]} if script else {})


def mounting(in_container, config_map, path, *keys):
    """Mounts a ConfigMap in the container, and returns the pod's fields for it."""
    in_container["volumeMounts"] = [{"name": config_map, "mountPath": path}]
    source = {"name": config_map, "items": [{"key": key, "path": key} for key in keys]}
    return {"volumes": [{"name": config_map, "configMap": source}]}


def daemon_set(owner, called, namespace, containers, *, pod_labels=None, strategy=None, **pod):
    pod_labels = pod_labels or {"app": called}
    spec = {
        "selector": {"matchLabels": pod_labels},
        "updateStrategy": {"type": strategy or "RollingUpdate"},
        "template": {"metadata": {"labels": pod_labels}, "spec": {"containers": containers} | pod},
    }
    return new("DaemonSet", called, namespace, labels=pod_labels, owner=owner, spec=spec)


def is_current(cluster, pod):
    """Whether the pod's DaemonSet has no newer revision for it. An orphan is outdated."""
    if not dig(pod, "metadata.ownerReferences"):
        return False
    owner = pod["metadata"]["ownerReferences"][0]
    daemons = cluster.get("DaemonSet", owner["name"], pod["metadata"]["namespace"])
    if daemons is None:
        return True
    generation = annotations(daemons)["deprecated.daemonset.template.generation"]
    if labels(pod)["pod-template-generation"] == generation:
        return True
    revisions = sorted(cluster.owned("ControllerRevision", daemons), key=lambda r: r["revision"])
    newest = labels(revisions[-1])["controller-revision-hash"] if revisions else None
    return labels(pod)["controller-revision-hash"] == newest


def is_available(daemons):
    """What the operators take for ready. A DaemonSet that wants no pod passes."""
    status = daemons["status"]
    return (
        status.get("observedGeneration") == daemons["metadata"]["generation"]
        and status["numberReady"] == status["desiredNumberScheduled"]
        and status.get("updatedNumberScheduled", 0) == status["desiredNumberScheduled"]
    )


def lagging(cluster):
    """The DaemonSets and pods on which the controller or the scheduler has work to do."""
    behind = [d for d in cluster.all("DaemonSet") if _is_behind(cluster, d)]
    return behind + [pod for pod in cluster.all("Pod") if _can_be_placed(cluster, pod)]


def _is_behind(cluster, daemons):
    if not is_deleted(daemons):
        return not _is_caught_up(cluster, daemons)
    # One that is deleted in the foreground waits for the kubelet to let its pods go.
    pods = cluster.owned("Pod", daemons)
    return not (pods and all(map(is_deleted, pods)))


def _can_be_placed(cluster, pod):
    spec = pod["spec"]
    return not (spec.get("nodeName") or is_deleted(pod)) and any(
        _node_of(pod) in (None, name(node))
        and _fits(spec, node)
        and tolerates(spec.get("tolerations", []), node)
        and not _is_repelled(cluster, spec, node)
        and claims.can_be_met(cluster, pod, node)
        for node in cluster.all("Node")
    )


def _is_repelled(cluster, spec, node):
    return any(
        other["spec"].get("nodeName") == name(node) and is_selected(other, term["labelSelector"])
        for term in dig(spec, f"affinity.podAntiAffinity.{REQUIRED}", [])
        for other in cluster.all("Pod")
    )


def _node_of(pod):
    """Where the pod is, or where its DaemonSet wants it."""
    terms = dig(pod, f"spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms", [{}])
    fields = terms[0].get("matchFields", [{"values": [None]}])
    return pod["spec"].get("nodeName") or fields[0]["values"][0]


def _is_caught_up(cluster, daemons):
    template = daemons["spec"]["template"]["spec"]
    tolerations = template.get("tolerations", []) + IMPLIED_TOLERATIONS
    matching = [node for node in cluster.all("Node") if _fits(template, node)]
    wanted = {name(node) for node in matching if tolerates(tolerations, node)}
    allowed = {name(node) for node in matching if tolerates(tolerations, node, ["NoExecute"])}
    known = set(map(name, cluster.all("Node")))
    pods = [pod for pod in cluster.owned("Pod", daemons) if _node_of(pod) in known]
    placed = {_node_of(pod): pod for pod in pods}
    staying = [pod for pod in pods if not is_deleted(pod)]
    counted = [pod for node, pod in placed.items() if node in wanted]
    expected = {
        "observedGeneration": daemons["metadata"]["generation"],
        "desiredNumberScheduled": len(wanted),
        "currentNumberScheduled": len(counted),
        "numberReady": sum(map(is_ready, counted)),
        "updatedNumberScheduled": sum(is_current(cluster, pod) for pod in counted),
    }
    return (
        all(daemons["status"].get(key, 0) == value for key, value in expected.items())
        and len(placed) == len(pods)
        and all(_node_of(pod) in allowed for pod in staying)
        and (wanted <= placed.keys() or _is_refused(cluster, daemons))
        # A pod that is leaving a node for good holds a rollout up too.
        and not _can_roll(cluster, daemons, staying, wanted, wanted | placed.keys())
    )


def _fits(template, node):
    terms = dig(template, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms", [{}])
    return has_labels(node, template.get("nodeSelector")) and any(
        is_selected(node, t) for t in terms
    )


def _is_refused(cluster, daemons):
    return cluster.api.get("ValidatingAdmissionPolicyBinding", name(daemons)) and any(
        event["reason"] == "FailedCreate"
        and event["involvedObject"]["uid"] == daemons["metadata"]["uid"]
        for event in cluster.api.list("Event", daemons["metadata"]["namespace"])
    )


def _can_roll(cluster, daemons, pods, wanted, counted):
    old = [pod for pod in pods if not is_current(cluster, pod)]
    if not old or dig(daemons, "spec.updateStrategy.type") == "OnDelete":
        return False
    limit = share(dig(daemons, "spec.updateStrategy.rollingUpdate.maxUnavailable"), len(wanted))
    serving = {pod["spec"]["nodeName"] for pod in pods if is_ready(pod)}
    return not all(map(is_ready, old)) or len(counted - serving) < limit
