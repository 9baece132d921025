"""The garbage collector, at once. Beside real operators, Kubernetes' own runs instead."""

from tests.lab.objects import dig

# Kinds that stand-ins give an owner, and that nothing else might have read in this step.
DEPENDENTS = (
    "ConfigMap ControllerRevision DaemonSet DeviceClass MachineConfig NetworkAttachmentDefinition "
    "NodeFeature.nfd.k8s-sigs.io NodeFeature.nfd.openshift.io NodeFeatureRule.nfd.k8s-sigs.io Pod "
    "ResourceClaim ResourceClaimTemplate ResourceSlice"
)


def step(cluster):
    for kind in DEPENDENTS.split():
        cluster.all(kind)
    for obj in cluster.cached():
        for owner in dig(obj, "metadata.ownerReferences", []):
            kind = f"{owner['kind']}.{owner['apiVersion'].partition('/')[0]}"
            candidates = cluster.all(kind if owner["kind"] == "NodeFeatureRule" else owner["kind"])
            if not any(other["metadata"]["uid"] == owner["uid"] for other in candidates):
                cluster.delete(obj)
