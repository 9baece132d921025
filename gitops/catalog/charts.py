"""How the operators' Helm charts label what they install. Names follow the release, so vary."""

from gitops.catalog import operators

_APP = "app.kubernetes.io/"
VERSION_LABEL = _APP + "version"
BY_HELM = {_APP + "managed-by": "Helm"}
NFD = {_APP + "name": "node-feature-discovery"}
NFD_WORKER = NFD | {"role": "worker"}
#: In the worker's ConfigMap.
NFD_WORKER_KEY = "nfd-worker.conf"

#: The labels of each operator's Deployment. NFD has no operator, and its master does the work.
DEPLOYMENTS = {
    operators.NFD: NFD | {"role": "master"},
    operators.KMM: {_APP + "component": "kmm", "control-plane": "controller"},
    operators.AMD_GPU: {_APP + "component": "amd-gpu"},
    operators.NVIDIA_GPU: {_APP + "component": "gpu-operator"},
    operators.NVIDIA_NETWORK: {_APP + "name": "network-operator"},
    operators.SRIOV: {_APP + "name": "sriov-network-operator"},
}
#: Where AMD's guide installs its chart.
AMD_NAMESPACE = "kube-amd-gpu"
#: Where AMD's operator keeps driver images unless told, if the cluster is no OpenShift.
AMD_REGISTRY = "image-registry:5000"
