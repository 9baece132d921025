"""The cases of the rules for tuned hosts and rails."""

import json

from tests.lab.api import new
from tests.lint import objects as o

LABEL = "pools.operator.machineconfiguration.openshift.io/"
ROLE = "node-role.kubernetes.io/"


def kubelet(name="a", pool="worker", **settings):
    selector = {"matchLabels": {LABEL + pool: ""}} if pool else {}
    spec = {"machineConfigPoolSelector": selector, "kubeletConfig": settings}
    return new("KubeletConfig", name, spec=spec)


def profile(role="gpu", **cpu):
    return new("PerformanceProfile", "p", spec={"nodeSelector": {ROLE + role: ""}, "cpu": cpu})


def image(name, pool):
    return new("MachineOSConfig", name, spec={"machineConfigPool": {"name": pool}})


def mode(rdma_mode="exclusive", name="a", **spec):
    spec = {"rdmaMode": rdma_mode, "maxUnavailable": 1} | spec
    return new("SriovNetworkPoolConfig", name, "sriov", spec=spec)


def definition(resource="", config=None, name="net", **ipam):
    text = config or json.dumps({"plugins": [{"type": "sriov", "ipam": ipam}]})
    obj = new("NetworkAttachmentDefinition", name, "jobs", spec={"config": text})
    obj["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": resource}
    return obj


def routed(gateway):
    routes = [{"dst": "10.0.0.0/16", "gw": gateway}]
    return definition(type="whereabouts", range="10.0.0.0/24", routes=routes)


def by_address(address):
    return o.sriov_policy("vf", nicSelector={"rootDevices": [address]})


def chaining(plugins):
    return NETWORK | {"spec": NETWORK["spec"] | {"metaPlugins": plugins}}


BARE = o.pool(nodes={"matchLabels": {ROLE + "gpu": ""}})
POOL = BARE | {"metadata": {"name": "gpu", "labels": {LABEL + "gpu": ""}}}
VFS = o.sriov_policy("vf", isRdma=True)
RESOURCE = "openshift.io/" + VFS["spec"]["resourceName"]
CHAINED = definition(RESOURCE, '{"plugins": [{"type": "sriov"}, {"type": "rdma"}]}')
NETWORK = new(
    "SriovNetwork", "net", "sriov", spec={"resourceName": "a", "networkNamespace": "jobs"}
)

FAULTS = [
    ("chooses-no-pool", kubelet(pool="gpu"), BARE),
    ("chooses-no-pool", kubelet(pool="gpus"), POOL),
    ("chooses-no-pool", profile("other"), POOL),
    ("kubelet-settings-replaced", kubelet(), kubelet("b")),
    ("kubelet-settings-replaced", kubelet(pool="gpu"), profile(), POOL),
    ("kubelet-settings-replaced", kubelet(maxPods=500), kubelet("b", "gpu"), POOL),
    ("refused-by-operator", kubelet(pool="")),
    ("refused-by-operator", kubelet(featureGates={"A": True})),
    ("refused-by-operator", kubelet(cpuManagerPolicy="Static")),
    ("refused-by-operator", kubelet(reservedSystemCPUs="3-0")),
    ("refused-by-operator", kubelet(memoryManagerPolicy="Static")),
    ("refused-by-operator", profile(reserved="0-3", isolated="3-63")),
    ("refused-by-operator", image("gpu", "gpu"), image("b", "gpu")),
    ("refused-by-operator", kubelet(staticPodPath="/etc/pods")),
    ("refused-by-operator", kubelet(maxPods="500")),
    ("refused-by-operator", kubelet(reservedSystemCPUs=0)),
    ("refused-by-operator", kubelet() | {"spec": kubelet()["spec"] | {"logLevel": 11}}),
    ("ignored-field", kubelet(cpuManagerPolicie="static")),
    ("ignored-field", kubelet(reservedSystemCPU="0-3")),
    *(("refused-by-operator", mode(maxUnavailable=n)) for n in (0, -1, "2", "0%", "101%")),
    ("refused-by-operator", mode(ovsHardwareOffloadConfig={"name": "offload"})),
    *(("refused-by-operator", by_address(a)) for a in ("0000:4F:00.0", "4f:00.0")),
    ("malformed", chaining('[{"type": "rdma"}]')),
    ("misplaced-object", mode(), o.subscription("sriov-network-operator", "other")),
    ("os-image-misnamed", image("layered", "gpu")),
    ("os-image-not-inherited", image("worker", "worker"), POOL),
    ("sriov-pool-unlimited", mode(maxUnavailable=None)),
    ("overlapping-selectors", mode(), mode(name="b")),
    ("rdma-mode-mismatch", mode(), VFS, definition(RESOURCE)),
    ("rdma-mode-mismatch", mode("shared"), VFS, CHAINED),
    ("resource-name-mismatch", VFS, definition("openshift.io/typo")),
    ("refused-by-operator", NETWORK, definition()),
    ("bad-address", routed("10.1.0.1")),
]
SOUND = {
    "settings that only look alike": [kubelet(cpuManagerPolicyOptions={}, kubeReservedCgroup="/a")],
    "a share of a pool, and a port by address": [
        mode(maxUnavailable="100%"),
        by_address("0000:4f:00.0"),
    ],
    "two chained plugins": [chaining('{"type": "tuning"}, {"type": "rdma"}')],
    "a KubeletConfig whose pool is elsewhere": [kubelet(pool="gpu", reservedSystemCPUs="0,2-3")],
    "a pool that repeats the worker's": [kubelet(maxPods=9), kubelet("b", "gpu", maxPods=9), POOL],
    "a profile of its pool": [profile(reserved="0-3", isolated="4-63"), POOL],
    "an image for each pool": [image("worker", "worker"), image("gpu", "gpu"), POOL],
    "exclusive devices with their plugin": [mode(), VFS, CHAINED],
    "a definition on another team's resource": [VFS, definition("amd.com/nic")],
    "a route by a router of the range": [routed("10.0.0.1")],
}
