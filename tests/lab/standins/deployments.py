"""The Deployment controller, for the one Deployment that an operator waits for."""

from tests.lab.api import new
from tests.lab.objects import dig, labels, name, namespace


def _pod(cluster, deployment):
    """It prefers the control plane, as NVIDIA's template does."""
    node = max(cluster.nodes(), key=lambda n: "node-role.kubernetes.io/master" in labels(n))
    listed = dig(deployment, "spec.template.spec.containers")
    containers = [{"name": each["name"], "image": each["image"]} for each in listed]
    spec = {"nodeName": name(node), "containers": containers}
    return new("Pod", f"{name(deployment)}-0", namespace(deployment), owner=deployment, spec=spec)


def step(cluster):
    for deployment in cluster.all("Deployment"):
        if dig(deployment, "metadata.ownerReferences", [{}])[0].get("kind") == "GPUCluster":
            if not cluster.owned("Pod", deployment):
                cluster.ensure(_pod(cluster, deployment))
            counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
            generation = deployment["metadata"]["generation"]
            cluster.set_status(
                deployment, observedGeneration=generation, **dict.fromkeys(counts, 1)
            )
