"""Plain Kubernetes: none of OpenShift's APIs, Ubuntu hosts, and operators from Helm charts.

An operator runs while its Deployment is available, which the real controllers decide.
"""

from tests.lab.api import new
from tests.lab.hardware import UBUNTU
from tests.lab.objects import dig, is_deleted, is_ready, labels, name, namespace
from tests.lab.process import wait_for

CONTROLLERS = "deployment,replicaset"
APP = "app.kubernetes.io/"
#: The labels of the Deployment that stands for each of OLM's packages.
PACKAGES = {
    "nfd": {f"{APP}name": "node-feature-discovery", "role": "master"},
    "kernel-module-management": {f"{APP}component": "kmm", "control-plane": "controller"},
    "amd-gpu-operator": {f"{APP}component": "amd-gpu"},
    "gpu-operator-certified": {f"{APP}component": "gpu-operator"},
}
RULES = "nodefeaturerules.nfd.k8s-sigs.io"
NVIDIA_RELEASE = (26, 7)


def is_plain(cluster):
    return cluster.memory.get("release") == UBUNTU


def install(cluster):
    cluster.memory["release"] = UBUNTU
    definitions = cluster.api.list("CustomResourceDefinition")
    gone = [d for d in definitions if name(d).endswith((".openshift.io", ".operators.coreos.com"))]
    (rules,) = (each for each in definitions if name(each) == RULES)
    gone.append(rules)
    for crd in gone:
        cluster.api.delete(crd)
    for crd in gone:
        wait_for(lambda crd=crd: not cluster.api.live(crd), f"{name(crd)} to go")
    # OpenShift's NFD keeps this kind in namespaces, and upstream's does not.
    cluster.api.create(new(rules["kind"], RULES, spec=rules["spec"] | {"scope": "Cluster"}))
    cluster.api.rediscover()
    wait_for(lambda: cluster.api.serves(new("NodeFeatureRule.nfd.k8s-sigs.io", "")), RULES)


def step(cluster):
    for machine in cluster.machines.values() if is_plain(cluster) else ():
        if machine.release is None:
            machine.release = UBUNTU
            machine.power_on()


def running(cluster, package):
    """The namespace in which the package's operator runs, or None."""
    for deployment in cluster.all("Deployment") if package in PACKAGES else ():
        is_it = PACKAGES[package].items() <= labels(deployment).items()
        if is_it and dig(deployment, "status.availableReplicas"):
            return namespace(deployment)
    return None


def lagging(cluster):
    """The Deployments whose status does not yet show their pods."""
    deployments = cluster.all("Deployment") if is_plain(cluster) else ()
    return [each for each in deployments if not _is_counted(cluster, each)]


def _is_counted(cluster, deployment):
    wanted = dig(deployment, "spec.selector.matchLabels").items()
    everyone = cluster.all("Pod", namespace(deployment))
    pods = [pod for pod in everyone if wanted <= labels(pod).items() and not is_deleted(pod)]
    status, replicas = deployment.get("status", {}), deployment["spec"]["replicas"]
    ready = sum(map(is_ready, pods))
    return (
        status.get("observedGeneration") == deployment["metadata"]["generation"]
        and (status.get("replicas", 0), status.get("availableReplicas", 0)) == (len(pods), ready)
        and len(pods) >= replicas >= ready
        and all(dig(pod, "status.conditions") for pod in pods)
    )
