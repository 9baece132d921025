"""The Deployment controller, for the one Deployment that an operator waits for. It makes no pod."""

from tests.lab.objects import dig


def step(cluster):
    for deployment in cluster.all("Deployment"):
        if dig(deployment, "metadata.ownerReferences", [{}])[0].get("kind") == "GPUCluster":
            counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
            generation = deployment["metadata"]["generation"]
            cluster.set_status(
                deployment, observedGeneration=generation, **dict.fromkeys(counts, 1)
            )
