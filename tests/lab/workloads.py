"""Users' pods: placing them on nodes, and evicting them as a drain does."""

from tests.lab import claims
from tests.lab.api import ApiError, new
from tests.lab.objects import dig, name, namespace

NAMESPACE = "default"
IDLE = {"name": "workload", "image": "registry.example.com/workload:1"}


def _controller(cluster):
    marks = {"app": "workload"}
    template = {"metadata": {"labels": marks}, "spec": {"containers": [IDLE]}}
    wanted = {"selector": {"matchLabels": marks}, "template": template}
    return cluster.ensure(new("Deployment", "workload", NAMESPACE, spec=wanted))


def place(cluster, node, called, resource=None, **spec):
    """A pod that a controller owns, which holds one of `resource`. Nothing replaces it."""
    owner = _controller(cluster)
    limits = {"resources": {"limits": {resource: "1"}}} if resource else {}
    spec |= {"nodeName": node, "containers": [IDLE | limits]}
    return cluster.get("Pod", called, NAMESPACE) or cluster.ensure(
        new("Pod", called, NAMESPACE, owner=owner, spec=spec)
    )


def claim(cluster, node, called, class_name, count=1, marks=None):
    """A pod with a claim of its own, which the scheduler is to put on that node."""
    wanted = {"spec": claims.request(class_name, count)}
    cluster.ensure(new("ResourceClaimTemplate", called, NAMESPACE, spec=wanted))
    spec = {
        "nodeSelector": {"kubernetes.io/hostname": node},
        "resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": called}],
        "containers": [IDLE | {"resources": {"claims": [{"name": "gpus"}]}}],
    }
    return cluster.get("Pod", called, NAMESPACE) or cluster.ensure(
        new("Pod", called, NAMESPACE, labels=marks, owner=_controller(cluster), spec=spec)
    )


def is_workload(pod):
    return namespace(pod) == NAMESPACE


def holders(cluster, node, *prefixes):
    """The node's pods that hold a resource, or devices of a DRA driver, whose name starts so."""
    return [
        pod
        for pod in cluster.pods(name(node))
        for container in pod["spec"]["containers"]
        for limits in [dig(container, "resources.limits", {})]
        if any(key.startswith(prefixes) for key in (*limits, *claims.drivers_of(cluster, pod)))
    ]


def may_evict(pods, force, delete_empty_dir):
    """Whether `kubectl drain` with those flags takes all of them."""
    return all(
        (force or dig(pod, "metadata.ownerReferences"))
        and (delete_empty_dir or not any("emptyDir" in v for v in dig(pod, "spec.volumes", [])))
        for pod in pods
    )


def evict(cluster, pods):
    """Evicts through the API, which honours disruption budgets. Returns whether all pods went."""
    for pod in pods:
        path = f"/api/v1/namespaces/{namespace(pod)}/pods/{name(pod)}/eviction"
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name(pod)}}
        try:
            cluster.api.request("POST", path, body)
        except ApiError as error:
            if error.status != 429:
                raise
            return False
        cluster.forget("Pod")
    return True


def drain(cluster, node):
    return evict(cluster, filter(is_workload, cluster.pods(name(node))))
