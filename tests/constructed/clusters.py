"""One healthy cluster for each chain. Each has the nodes gpu-0, gpu-1 and cpu-0."""

import json
from functools import cache

from tests.constructed import parts
from tests.constructed.hosted_clusters import from_charts, hosted
from tests.constructed.parts import FEATURE, KERNEL, NODES, REGISTRY, add_operand, host_spec, mark
from tests.constructed.training_clusters import amd_nics, tuned_host, with_exclusive_rdma
from tests.constructed.world import conditions, manifest

AMD, NVIDIA = "openshift-amd-gpu", "nvidia-gpu-operator"
NETWORK, SRIOV = "nvidia-network-operator", "openshift-sriov-network-operator"
AMD_LABEL = f"{FEATURE}amd-gpu"
AMD_READY = f"kmm.node.kubernetes.io/{AMD}.cards.ready"
AMD_VERSION = f"kmm.node.kubernetes.io/version-module.{AMD}.cards"
VFIO_READY = f"gpu.operator.amd.com/{AMD}.cards.vfio.ready"
VFIO_MODE = f"gpu.operator.amd.com/{AMD}.cards.driver"
BLACKLIST = {"/etc/modprobe.d/amdgpu-blacklist.conf": "blacklist amdgpu\n"}
IOMMU = ("intel_iommu=on", "iommu=pt")
T4 = "nvidia.com/TU104GL_TESLA_T4"
DRIVER_LABELS = {"app.kubernetes.io/component": "nvidia-driver"}
VGPU = "nvidia.com/GRID_A100D-20C"


def amd_image(version):
    return f"{REGISTRY}/{AMD}/amdgpu_kmod:coreos-9.6-{KERNEL}-{version}"


def _amd(host, driver, devices, modules, resources, **spec):
    world = parts.openshift(host)
    parts.discover(world, {AMD_LABEL: "true", "amd.com/gpu.device-id": "74a1"}, devices, modules)
    parts.install(world, "kernel-module-management", "amd-gpu-operator")
    spec |= {"selector": {AMD_LABEL: "true"}, "driver": driver}
    spec.setdefault("devicePlugin", {"devicePluginImage": "rocm/plugin:1"})
    status = {"observedGeneration": 1, "conditions": conditions(Ready=(True, "OperatorReady"))}
    config = world.sync(manifest("DeviceConfig", "cards", AMD, spec=spec), status=status)
    selector = {AMD_LABEL: "true"}
    add_operand(world, "cards-node-labeller", AMD, config, selector=selector)
    if "version" in driver:
        image, modprobe = amd_image(driver["version"]), {"moduleName": modules[0]}
        container = {"kernelMappings": [{"literal": KERNEL, "containerImage": image}]}
        loader = {"moduleLoader": {"container": container}, "selector": selector}
        module = world.store(manifest("Module", "cards", AMD, spec=loader), config)
        parts.load_module(world, module, image, modprobe)
        mark(world, {AMD_VERSION: driver["version"]})
        selector = selector | {AMD_READY: ""}
    if spec["devicePlugin"].get("enableDevicePlugin", True):
        images = {"device-plugin": "rocm/plugin:1"}
        add_operand(world, "cards-device-plugin", AMD, config, images, selector=selector)
    if "driverType" in driver:
        mark(world, {VFIO_READY: "", VFIO_MODE: driver["driverType"]})
    parts.expect(world, resources)
    return world


def amd_containers():
    modules, resources = ["amdgpu", "amdkcl"], {"amd.com/gpu": 4}
    return _amd(host_spec((), BLACKLIST), {"version": "7.0"}, ["1002:74a1"] * 4, modules, resources)


def amd_inbox():
    return _amd(None, {"enable": False}, ["1002:74b5"] * 4, ["amdgpu"], {"amd.com/gpu": 4})


def amd_partitions():
    spec = {"configManager": {"enable": True}}
    world = _amd(None, {"enable": False}, ["1002:74a1"], ["amdgpu"], {"amd.com/gpu": 8}, **spec)
    add_operand(world, "cards-device-config-manager", AMD, world.get("DeviceConfig"))
    world.group["labels"] = {"dcm.amd.com/gpu-config-profile": "cpx"}
    mark(world, world.group["labels"] | {"dcm.amd.com/gpu-config-profile-state": "success"})
    return world


def amd_vf(plugin=True):
    driver = {
        "driverType": "vf-passthrough",
        "version": "9.3.K",
        "vfioConfig": {"deviceIDs": ["74b5"]},
    }
    devices, resources = ["1002:74a1", "1002:74b5"] * 8, {"amd.com/gpu_vf": 8}
    spec = {} if plugin else {"devicePlugin": {"enableDevicePlugin": False}}
    world = _amd(
        host_spec(IOMMU, BLACKLIST), driver, devices, ["gim", "vfio_pci"], resources, **spec
    )
    parts.permit(world, "1002:74B5", "amd.com/gpu_vf", plugin)
    return world


def amd_vf_without_plugin():
    return amd_vf(plugin=False)


def amd_pf():
    driver = {"driverType": "pf-passthrough", "vfioConfig": {"deviceIDs": ["74a1"]}}
    world = _amd(
        host_spec(IOMMU, BLACKLIST), driver, ["1002:74a1"], ["vfio_pci"], {"amd.com/gpu_pf": 1}
    )
    parts.permit(world, "1002:74A1", "amd.com/gpu_pf", True)
    return world


def kernel_module():
    world = parts.openshift()
    parts.install(world, "kernel-module-management")
    modprobe, template = {"moduleName": "simple_kmod"}, "quay.io/a/$MOD_NAME:${KERNEL_FULL_VERSION}"
    mappings = [{"regexp": r"el9\.x86_64$", "containerImage": template}]
    container = {"modprobe": modprobe, "kernelMappings": mappings}
    spec = {"selector": {"example.com/kmod": "yes"}, "moduleLoader": {"container": container}}
    module = world.sync(manifest("Module", "simple", "drivers", spec=spec))
    parts.load_module(world, module, f"quay.io/a/simple:{KERNEL}", modprobe)
    mark(world, spec["selector"])
    return world


def _nvidia(spec, host=None, labels=()):
    world = parts.openshift(host)
    labels = {
        f"{FEATURE}pci-10de.present": "true",
        "nvidia.com/gpu.present": "true",
        **dict(labels),
    }
    devices = [*["10de:20b5"] * 4, "15b3:101b"]
    parts.discover(world, labels, devices, ["nvidia", "nvidia_peermem", "vfio_pci"])
    parts.install(world, "gpu-operator-certified")
    spec |= {name: {"enabled": False} for name in ("gfd", "dcgm")}
    status = {"state": "ready", "conditions": conditions(Ready=(True, "Reconciled"))}
    return world, world.sync(manifest("ClusterPolicy", "policy", spec=spec), status=status)


def _container_operands(world, policy):
    names = ("container-toolkit-daemonset", "device-plugin-daemonset", "operator-validator")
    for name in (*names, "dcgm-exporter", "mig-manager"):
        add_operand(world, f"nvidia-{name}", NVIDIA, policy)


def _network(world, kind, name, namespace, spec, resource=None):
    network = manifest(kind, name, namespace, spec=spec | {"networkNamespace": "jobs"})
    live = world.sync(network, status={} if namespace else {"state": "ready"})
    config = json.dumps({"master": spec.get("master")})
    attachment = manifest("NetworkAttachmentDefinition", name, "jobs", spec={"config": config})
    attachment["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": resource}
    world.store(attachment, live)
    world.store(manifest("Namespace", "jobs"))


def shared_config(ethernet="eno1"):
    ports = {"ib": "ibp1", "eth": ethernet}
    entries = [{"resourceName": name, "selectors": {"ifNames": [p]}} for name, p in ports.items()]
    return json.dumps({"configList": entries})


def nvidia_rdma():
    driver = {"repository": "nvcr.io/nvidia", "image": "driver", "version": "580.1"}
    labels = {
        f"{FEATURE}pci-15b3.present": "true",
        "network.nvidia.com/operator.mofed.wait": "false",
    }
    host = host_spec(["module_blacklist=irdma"])
    world, policy = _nvidia({"driver": driver | {"rdma": {"enabled": True}}}, host, labels)
    images = dict.fromkeys(
        ("nvidia-driver-ctr", "nvidia-peermem-ctr"), "nvcr.io/nvidia/driver:580.1-rhel9"
    )
    add_operand(world, "nvidia-driver", NVIDIA, policy, images, DRIVER_LABELS)
    _container_operands(world, policy)
    parts.install(world, NETWORK)
    spec = {
        "ofedDriver": {"version": "25.04"},
        "rdmaSharedDevicePlugin": {"config": shared_config()},
    }
    nics = world.sync(
        manifest("NicClusterPolicy", "nic-cluster-policy", spec=spec), status={"state": "ready"}
    )
    images = {"mofed-container": "nvcr.io/doca-driver:25.04-rhcos"}
    add_operand(world, "mofed", NETWORK, nics, images, {"nvidia.com/ofed-driver": ""})
    for name in ("rdma-shared-dp-ds", "nv-ipam-node"):
        add_operand(world, name, NETWORK, nics)
    ipam = json.dumps({"type": "nv-ipam", "poolName": "addresses"})
    _network(world, "MacvlanNetwork", "roce", "", {"master": "eno1", "ipam": ipam})
    blocks = {"allocations": [{"nodeName": node} for node in NODES]}
    world.sync(manifest("IPPool", "addresses", NETWORK), status=blocks)
    parts.expect(world, {"nvidia.com/gpu": 4, "rdma/ib": 63, "rdma/eth": 63})
    return world


def nvidia_mig():
    """With its driver from an NVIDIADriver."""
    labels = {"nvidia.com/mig.config": "all-1g.10gb", "example.com/driver": "new"}
    applied = {
        "nvidia.com/mig.config.state": "success",
        "nvidia.com/gpu.product": "A100-MIG-1g.10gb",
    }
    world, policy = _nvidia({"driver": {"useNvidiaDriverCRD": True}}, None, labels | applied)
    spec = {"version": "580.1", "nodeSelector": {"example.com/driver": "new"}}
    driver = world.sync(manifest("NVIDIADriver", "new", spec=spec), status={"state": "ready"})
    images = {"nvidia-driver-ctr": "nvcr.io/nvidia/driver:580.1-rhel9"}
    add_operand(world, "nvidia-driver", NVIDIA, driver, images, DRIVER_LABELS, spec["nodeSelector"])
    _container_operands(world, policy)
    world.group["labels"] = {"nvidia.com/mig.config": "all-1g.10gb"}
    parts.expect(world, {"nvidia.com/gpu": 28})
    return world


def sharing(method, replicas=4):
    resources = [{"name": "nvidia.com/gpu", "replicas": replicas}]
    return json.dumps({"sharing": {method: {"resources": resources}}})


def nvidia_mps():
    labels = {"nvidia.com/mps.capable": "true"}
    spec = {"devicePlugin": {"config": {"name": "sharing", "default": "any"}}}
    world, policy = _nvidia(spec, None, labels)
    world.commit("ClusterPolicy", "policy", "spec.gfd.enabled", True)
    world.sync(manifest("ConfigMap", "sharing", NVIDIA, data={"any": sharing("mps")}))
    images = {"nvidia-driver-ctr": "nvcr.io/nvidia/driver:580.1-rhel9"}
    add_operand(world, "nvidia-driver", NVIDIA, policy, images, DRIVER_LABELS)
    _container_operands(world, policy)
    add_operand(world, "gpu-feature-discovery", NVIDIA, policy)
    add_operand(world, "nvidia-device-plugin-mps-control-daemon", NVIDIA, policy, selector=labels)
    parts.expect(world, {"nvidia.com/gpu": 16})
    return world


def gpus(count, kind="gpu"):
    return [{"name": f"{kind}-{n}", "attributes": {"type": {"string": kind}}} for n in range(count)]


def device_class(name, expression):
    return manifest("DeviceClass", name, spec={"selectors": [{"cel": {"expression": expression}}]})


def add_slice(world, node, driver, devices, suffix="", generation=1, of=1):
    pool = {"name": node, "generation": generation, "resourceSliceCount": of}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
    name = f"{node}-{driver}{suffix}"
    world.store(manifest("ResourceSlice", name, spec=spec), world.get("Node", node))


def _publish(world, driver, devices):
    world.store(device_class(driver, f"device.driver == '{driver}'"))
    for node in NODES:
        add_slice(world, node, driver, devices)


DOMAIN_CONTROLLER = "nvidia-dra-driver-controller-5d8f-x1"


def nvidia_dra():
    spec = {"draDriver": {"computeDomains": {"enabled": True}}, "dcgmExporter": {"enabled": True}}
    world, policy = _nvidia({})
    status = policy["status"]
    world.delete("ClusterPolicy")
    world.forget("ClusterPolicy")
    cluster = world.sync(manifest("GPUCluster", "gpu-cluster", spec=spec), status=status)
    image = {"repository": "nvcr.io/nvidia", "image": "driver", "version": "580.1"}
    driver = world.sync(manifest("NVIDIADriver", "all", spec=image), status=status)
    images = {"nvidia-driver-ctr": "nvcr.io/nvidia/driver:580.1-rhel9"}
    add_operand(world, "nvidia-driver", NVIDIA, driver, images, DRIVER_LABELS)
    images = dict.fromkeys(("gpus", "compute-domains"), "nvcr.io/nvidia/dra:1")
    add_operand(world, "nvidia-dra-driver-kubelet-plugin", NVIDIA, cluster, images)
    for name in ("nvidia-dra-validator", "nvidia-dcgm-exporter-dra"):
        add_operand(world, name, NVIDIA, cluster)
    running = {"phase": "Running", "conditions": conditions(Ready=True)}
    running["containerStatuses"] = [{"name": "compute-domain", "ready": True}]
    placed = {"nodeName": "cpu-0", "containers": [{"name": "compute-domain"}]}
    world.store(manifest("Pod", DOMAIN_CONTROLLER, NVIDIA, spec=placed, status=running))
    _publish(world, "gpu.nvidia.com", gpus(4))
    _publish(world, "compute-domain.nvidia.com", gpus(1, "channel") + gpus(1, "daemon"))
    world.group["resources"] = {"gpu.nvidia.com": 4}
    return world


def amd_dra():
    spec = {"devicePlugin": {"enableDevicePlugin": False}, "draDriver": {"enable": True}}
    world = _amd(None, {"enable": False}, ["1002:74a1"] * 4, ["amdgpu"], {}, **spec)
    add_operand(world, "cards-dra-driver", AMD, world.get("DeviceConfig"))
    _publish(world, "gpu.amd.com", gpus(4, "amdgpu"))
    world.group["resources"] = {"gpu.amd.com": 4}
    return world


def nvidia_sandbox():
    spec = {
        name: {"enabled": True}
        for name in ("sandboxWorkloads", "sandboxDevicePlugin", "vfioManager")
    }
    labels = {"nvidia.com/gpu.workload.config": "vm-passthrough"}
    world, policy = _nvidia(spec, host_spec(IOMMU), labels)
    for name in ("vfio-manager", "sandbox-validator", "sandbox-device-plugin-daemonset"):
        add_operand(world, f"nvidia-{name}", NVIDIA, policy)
    world.group["labels"] = labels
    parts.permit(world, "10DE:1EB8", T4, True)
    parts.expect(world, {T4: 1})
    return world


def nvidia_vgpu():
    blocks = ("sandboxWorkloads", "sandboxDevicePlugin", "vgpuDeviceManager")
    spec = {name: {"enabled": True} for name in blocks}
    image = {"repository": "r.example.com", "image": "vgpu-manager", "version": "580.1"}
    spec["vgpuManager"] = {"enabled": True} | image
    labels = {"nvidia.com/gpu.workload.config": "vm-vgpu", "nvidia.com/vgpu.config": "A100D-20C"}
    state = {"nvidia.com/vgpu.config.state": "success"}
    world, policy = _nvidia(spec, host_spec(IOMMU), labels | state)
    loaded = {"kernel.loadedmodule": {"elements": {"nvidia_vgpu_vfio": {}}}}
    for node in NODES:
        world.set("NodeFeature", node, "spec.features.flags", loaded)
    images = {"nvidia-vgpu-manager-ctr": "r.example.com/vgpu-manager:580.1-rhel9"}
    add_operand(world, "nvidia-vgpu-manager-daemonset", NVIDIA, policy, images)
    for name in ("vgpu-device-manager", "sandbox-validator", "sandbox-device-plugin-daemonset"):
        add_operand(world, f"nvidia-{name}", NVIDIA, policy)
    world.group["labels"] = labels
    parts.permit(world, "GRID A100D-20C", VGPU, True)
    parts.expect(world, {VGPU: 16})
    return world


def vfio_passthrough():
    files = {"/etc/modprobe.d/vfio.conf": "options vfio-pci ids=10de:1eb8\n"}
    world = parts.openshift(host_spec(IOMMU, files))
    parts.permit(world, "10DE:1EB8", T4, False)
    parts.expect(world, {T4: 1})
    return world


def sriov():
    world = parts.openshift()
    parts.install(world, "sriov-network-operator")
    spec = {"resourceName": "roce", "numVfs": 8, "mtu": 9000, "nicSelector": {"pfNames": ["eno5"]}}
    spec["nodeSelector"] = {"example.com/sriov": "yes"}
    world.sync(manifest("SriovNetworkNodePolicy", "roce", SRIOV, spec=spec))
    mark(world, spec["nodeSelector"])
    for name in ("sriov-network-config-daemon", "sriov-device-plugin"):
        add_operand(world, name, SRIOV, None)
    port = {"name": "eno5", "pciAddress": "0000:01:00.0", "numVfs": 8, "mtu": 9000}
    for node in NODES:
        order = {"interfaces": [port | {"vfGroups": [{"resourceName": "roce"}]}]}
        status = {"syncStatus": "Succeeded", "interfaces": [port | {"totalvfs": 16}]}
        world.store(manifest("SriovNetworkNodeState", node, SRIOV, spec=order, status=status))
    _network(world, "SriovNetwork", "roce", SRIOV, {"resourceName": "roce"}, "openshift.io/roce")
    parts.expect(world, {"openshift.io/roce": 8})
    return world


def exclusive_rdma():
    return with_exclusive_rdma(sriov())


def hosted_amd():
    return hosted(amd_containers(), BLACKLIST)


def amd_chart():
    return from_charts(amd_containers())


BUILDERS = {
    builder.__name__: cache(builder)
    for builder in (
        *(amd_containers, amd_inbox, amd_partitions, amd_vf, amd_vf_without_plugin, amd_pf),
        *(kernel_module, nvidia_rdma, nvidia_mig, nvidia_sandbox, vfio_passthrough, sriov),
        *(nvidia_dra, amd_dra, nvidia_mps, nvidia_vgpu),
        *(tuned_host, exclusive_rdma, amd_nics),
        *(hosted_amd, amd_chart),
    )
}


def healthy(name):
    return BUILDERS[name]().copy()
