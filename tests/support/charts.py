"""What matters of the vendors' Helm charts: their names and labels, and what they leave out."""

from tests.lab.api import new

APP = "app.kubernetes.io/"
NFD = {f"{APP}name": "node-feature-discovery"}
OPERATORS = {
    "nvidia": {f"{APP}component": "gpu-operator"},
    "amd": {f"{APP}component": "amd-gpu"},
    "kmm": {f"{APP}component": "kmm", "control-plane": "controller"},
}
AMD_LABEL = "feature.node.kubernetes.io/amd-gpu"
_BY_HELM = {f"{APP}managed-by": "Helm", f"{APP}version": "v1.2.3"}


def _workload(kind, name, namespace, labels, container, **pod):
    containers = [{"image": "registry.example.com/operator:1"} | container]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return new(kind, name, namespace, labels=labels | _BY_HELM, spec=spec)


def operator(which, namespace="gpus"):
    name = f"release-{which}-charts-controller-manager-with-a-name-that-is-cut-short"
    return _workload("Deployment", name, namespace, OPERATORS[which], {"name": which})


def nfd_config(text="null", namespace="gpus"):
    return new("ConfigMap", "release-nfd", namespace, labels=NFD, data={"nfd-worker.conf": text})


def nfd(text="null", namespace="gpus"):
    """With no config, upstream labels a PCI device by its class and its vendor."""
    mount = {"name": "conf", "mountPath": "/etc/kubernetes/node-feature-discovery"}
    worker = {"name": "worker", "volumeMounts": [mount]}
    pod = {"volumes": [{"name": "conf", "configMap": {"name": "release-nfd"}}]}
    master = NFD | {"role": "master"}
    return [
        nfd_config(text, namespace),
        _workload("Deployment", "release-nfd-master", namespace, master, {"name": "master"}),
        _workload("DaemonSet", "release-nfd", namespace, NFD | {"role": "worker"}, worker, **pod),
    ]


def amd_rule(namespace=None):
    term = {
        "feature": "pci.device",
        "matchExpressions": {"vendor": {"op": "In", "value": ["1002"]}},
    }
    rule = {"name": "amd-gpu", "labels": {AMD_LABEL: "true"}, "matchFeatures": [term]}
    return new("NodeFeatureRule.nfd.k8s-sigs.io", "amd", namespace, spec={"rules": [rule]})


def device_config(namespace="gpus", **driver):
    spec = {"selector": {AMD_LABEL: "true"}, "driver": {"enable": False} | driver}
    spec["devicePlugin"] = {"enableDevicePlugin": True}
    return new("DeviceConfig", "default", namespace, spec=spec)
