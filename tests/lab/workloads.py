"""Users' pods: placing them on nodes, and evicting them as a drain does."""

from tests.lab.api import ApiError, new
from tests.lab.objects import dig, name, namespace

NAMESPACE = "default"


def place(cluster, node, called, resource=None, **spec):
    """A pod that a controller owns, which holds one of `resource`. Nothing replaces it."""
    marks = {"app": "workload"}
    idle = {"name": "workload", "image": "registry.example.com/workload:1"}
    template = {"metadata": {"labels": marks}, "spec": {"containers": [idle]}}
    wanted = {"selector": {"matchLabels": marks}, "template": template}
    owner = cluster.ensure(new("Deployment", "workload", NAMESPACE, spec=wanted))
    limits = {"resources": {"limits": {resource: "1"}}} if resource else {}
    spec |= {"nodeName": node, "containers": [idle | limits]}
    return cluster.get("Pod", called, NAMESPACE) or cluster.ensure(
        new("Pod", called, NAMESPACE, owner=owner, spec=spec)
    )


def is_workload(pod):
    return namespace(pod) == NAMESPACE


def holders(cluster, node, *prefixes):
    """The node's pods that request a resource whose name starts so."""
    return [
        pod
        for pod in cluster.pods(name(node))
        for container in pod["spec"]["containers"]
        if any(key.startswith(prefixes) for key in dig(container, "resources.limits", {}))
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
