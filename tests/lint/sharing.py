"""The cases of the rules for MPS and vGPU."""

import json

from tests.lab.api import new
from tests.lint import objects as o

KEY = "nvidia.com/device-plugin.config"


def mps(replicas=4, default="any", **spec):
    sharing = {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": replicas}]}}
    policy = o.policy(devicePlugin={"config": {"name": "c", "default": default}}, **spec)
    return policy, o.config_map("c", {"any": json.dumps({"sharing": sharing})})


def cards(device, **labels):
    return o.expectations(devices={f"10de:{device}": 1}, labels={KEY: "any"} | labels)


MANAGER = {"repository": "r.example.com", "image": "vgpu-manager", "version": "580.95.02"}
A10 = "nvidia.com/NVIDIA_A10-4Q"
PER_GROUP = {"useNvidiaDriverCRD": True}


def vgpus(manager=MANAGER, **spec):
    on = {"enabled": True}
    blocks = dict.fromkeys(("sandboxWorkloads", "sandboxDevicePlugin", "vgpuDeviceManager"), on)
    return o.policy(**blocks | {"vgpuManager": on | manager} | spec)


def split(device, config):
    labels = {"nvidia.com/gpu.workload.config": "vm-vgpu", "nvidia.com/vgpu.config": config}
    return o.expectations(devices={f"10de:{device}": None}, labels=labels)


def mediated(resource=A10, external=True):
    entry = {"mdevNameSelector": "NVIDIA A10-4Q", "resourceName": resource}
    devices = {"mediatedDevices": [entry | {"externalResourceProvider": external}]}
    spec = {"permittedHostDevices": devices}
    return new("HyperConverged", "kubevirt-hyperconverged", "openshift-cnv", spec=spec)


OWN_TYPES = (
    vgpus(vgpuDeviceManager={"enabled": True, "config": {"name": "c"}}),
    o.config_map("c", {"config.yaml": "vgpu-configs: {mine: []}"}),
)
FAULTS = [
    ("refused-by-operator", vgpus({})),
    ("refused-by-operator", vgpus({"version": "580.95.02"})),
    ("refused-by-operator", vgpus(MANAGER | {"version": "580.95.02-rhcos4.18"})),
    ("ignored-field", vgpus(driver=PER_GROUP), o.nvidia_driver("a")),
    ("card-mismatch", vgpus(), split("1eb8", "A10-4Q")),
    ("card-mismatch", vgpus(), split("2335", "H200X-70C"), o.gpu_operator("v24.9")),
    ("card-mismatch", *OWN_TYPES, split("2236", "A10-4Q")),
    (
        "card-mismatch",
        vgpus(vgpuDeviceManager={"enabled": True, "config": {"name": "c", "default": "mien"}}),
        OWN_TYPES[1],
    ),
    ("malformed", OWN_TYPES[0], o.config_map("c", {"config.yaml": "vgpu-configs: {mine: 4}"})),
    ("resource-name-mismatch", vgpus(), mediated("nvidia.com/A10-4Q")),
    ("two-providers", vgpus(), mediated(external=False)),
    ("mps-cannot-start", *mps(mig={"strategy": "mixed"})),
    ("mps-cannot-start", *mps(gfd={"enabled": False})),
    ("mps-cannot-start", *mps(49)),
    ("mps-cannot-start", *mps(17, ""), cards("1db1")),
    ("mps-cannot-start", *mps(), cards("2330", **{"nvidia.com/mig.config": "all-1g.10gb"})),
]
SOUND = {
    "vGPUs, from label to VM": [vgpus(), split("2236", "A10-4Q"), mediated()],
    "a vGPU config of the site's own": [*OWN_TYPES, split("2236", "mine")],
    "vGPUs that KubeVirt advertises": [vgpus(sandboxDevicePlugin={}), mediated(external=False)],
    "a vGPU manager that sandboxing leaves off": [vgpus({}, sandboxWorkloads={})],
    "a vGPU manager by an NVIDIADriver": [
        vgpus({}, driver=PER_GROUP),
        o.nvidia_driver("a", driverType="vgpu-host-manager"),
    ],
    "MPS at its limit": [*mps(48, mig={"strategy": "single"}), cards("27b8")],
    "an MPS config that no node picks": [*mps(default="", mig={"strategy": "mixed"})],
}
