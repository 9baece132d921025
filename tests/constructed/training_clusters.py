"""Healthy clusters with tuned hosts, with exclusive RDMA devices, and with AMD's NICs."""

import json

from tests.constructed import parts
from tests.constructed.parts import FEATURE, KERNEL, NODES, ROLE, host_spec
from tests.constructed.world import conditions, manifest

POOL_LABEL = {"pools.operator.machineconfiguration.openshift.io/gpu": ""}
PAGES = ["default_hugepagesz=1G", "hugepagesz=1G", "hugepages=64"]
ROUTES = [{"dst": "10.0.0.0/16", "gw": "10.0.0.1"}]
NICS = "kube-amd-network"
NIC_IMAGE = f"registry.example.com/ionic:coreos-9.6-{KERNEL}-1.117.5"


def kubelet_file(settings, arguments=()):
    return host_spec(arguments, {"/etc/kubernetes/kubelet.conf": settings})


def tuned_host():
    world = parts.openshift(host_spec(PAGES))
    world.group["pool"] = "gpu"
    world.commit("MachineConfigPool", "gpu", "metadata.labels", POOL_LABEL)
    spec = {"machineConfigPoolSelector": {"matchLabels": POOL_LABEL}}
    spec["kubeletConfig"] = {"cpuManagerPolicy": "static"}
    status = {"observedGeneration": 1, "conditions": conditions(Failure=False, Success=True)}
    live = world.sync(manifest("KubeletConfig", "gpu", spec=spec), status=status)
    made = manifest("MachineConfig", "99-gpu-generated-kubelet", labels={ROLE: "gpu"})
    world.store(made, live, spec=kubelet_file("static"))
    world.set("MachineConfig", "rendered-gpu-1", "spec", kubelet_file("static", PAGES))
    for node in NODES:
        world.advertise("hugepages-1Gi", "64Gi", node=node)
    return world


def attachment(routes=ROUTES, *chained):
    plugins = [{"type": "sriov", "ipam": {"routes": routes}}, *({"type": t} for t in chained)]
    return json.dumps({"plugins": plugins})


def with_exclusive_rdma(world):
    policy = world.get("SriovNetworkNodePolicy")
    spec = {"rdmaMode": "exclusive", "maxUnavailable": 1}
    spec["nodeSelector"] = {"matchLabels": policy["spec"]["nodeSelector"]}
    world.sync(
        manifest("SriovNetworkPoolConfig", "gpu", policy["metadata"]["namespace"], spec=spec)
    )
    for node in NODES:
        for part in ("spec", "status"):
            world.set("SriovNetworkNodeState", node, f"{part}.system.rdmaMode", "exclusive")
    network = {"metaPlugins": '{"type": "rdma"}', "ipam": json.dumps({"routes": ROUTES})}
    world.commit("SriovNetwork", "", "spec", network)
    world.set("NetworkAttachmentDefinition", "", "spec.config", attachment(ROUTES, "rdma"))
    return world


def amd_nics():
    """The group expects something else, as that of a spec does: no spec can name these NICs."""
    world = parts.openshift()
    parts.discover(world, {f"{FEATURE}amd-nic": "true"}, ["1dd8:1002"], ["ionic", "ionic_rdma"])
    spec = {"driver": {"version": "1.117.5"}, "secondaryNetwork": {"cniPlugins": {"enable": True}}}
    status = {"conditions": conditions(Ready=True)}
    live = world.sync(manifest("NetworkConfig", "nics", NICS, spec=spec), status=status)
    loader = {"container": {"kernelMappings": [{"literal": KERNEL, "containerImage": NIC_IMAGE}]}}
    module = world.store(manifest("Module", "nics", NICS, spec={"moduleLoader": loader}), live)
    parts.load_module(world, module, NIC_IMAGE, {"moduleName": "ionic_rdma"})
    for name in ("nics-device-plugin", "nics-cni-plugins"):
        parts.add_operand(world, name, NICS, live)
    parts.expect(world, {"example.com/other": 1})
    for node in NODES:
        world.advertise("amd.com/nic", 8, node=node)
    return world
