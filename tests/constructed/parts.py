"""What OpenShift, OLM, NFD and the DaemonSet controller leave in a healthy cluster."""

import base64

from tests.constructed.world import LONG_AGO, World, clone, conditions, manifest

NODES = ("gpu-0", "gpu-1")
KERNEL = "5.14.0-570.el9.x86_64"
OSTREE = "9.6.20250916-0"
FEATURE = "feature.node.kubernetes.io/"
ROLE = "machineconfiguration.openshift.io/role"
REGISTRY = "image-registry.openshift-image-registry.svc:5000"
NAMESPACES = {
    "nfd": "openshift-nfd",
    "kernel-module-management": "openshift-kmm",
    "amd-gpu-operator": "openshift-amd-gpu",
    "gpu-operator-certified": "nvidia-gpu-operator",
    "nvidia-network-operator": "nvidia-network-operator",
    "sriov-network-operator": "openshift-sriov-network-operator",
}


def host_spec(arguments=(), files=()):
    entries = [
        {
            "path": path,
            "mode": 420,
            "contents": {"source": "data:;base64," + base64.b64encode(content.encode()).decode()},
        }
        for path, content in dict(files).items()
    ]
    config = {"ignition": {"version": "3.2.0"}, "storage": {"files": entries}}
    return {"kernelArguments": list(arguments), "config": config}


def pool(name, roles, label):
    expression = {"key": ROLE, "operator": "In", "values": roles}
    spec = {
        "machineConfigSelector": {"matchExpressions": [expression]},
        "nodeSelector": {"matchLabels": {f"node-role.kubernetes.io/{label}": ""}},
    }
    return manifest("MachineConfigPool", name, spec=spec)


def add_node(world, name, pool_name="worker"):
    labels = {f"node-role.kubernetes.io/{role}": "" for role in ("worker", pool_name)}
    labels |= {f"{FEATURE}system-os_release.OSTREE_VERSION": OSTREE}
    info = {"bootID": "boot-2", "kernelVersion": KERNEL, "osImage": f"CoreOS {OSTREE} (Plow)"}
    status = {"conditions": conditions(Ready=True), "nodeInfo": info}
    status |= {"allocatable": {"cpu": "64"}, "capacity": {"cpu": "64"}}
    world.store(manifest("Node", name, labels=labels, spec={}, status=status))
    config = f"rendered-{pool_name}-1"
    world.annotate(name, currentConfig=config, desiredConfig=config, state="Done")


def add_pod(world, daemon_set, node):
    template, metadata = daemon_set["spec"]["template"], daemon_set["metadata"]
    labels = {"controller-revision-hash": "one", "pod-template-generation": "1"}
    containers = template["spec"]["containers"]
    status = {
        "phase": "Running",
        "conditions": conditions(Ready=True),
        "containerStatuses": [{"name": c["name"], "ready": True} for c in containers],
    }
    pod = manifest(
        "Pod",
        f"{metadata['name']}-{node}",
        metadata["namespace"],
        template["metadata"]["labels"] | labels,
        spec={"nodeName": node, "containers": containers},
        status=status,
    )
    return world.store(pod, daemon_set)


def add_revision(world, daemon_set, digest, revision):
    metadata = daemon_set["metadata"]
    labels = {"controller-revision-hash": digest}
    name = f"{metadata['name']}-{digest}"
    obj = manifest("ControllerRevision", name, metadata["namespace"], labels, revision=revision)
    world.store(obj, daemon_set)


def add_operand(world, name, namespace, owner, images=None, labels=None, selector=None):
    containers = [{"name": key, "image": v} for key, v in (images or {"main": "a/b:1"}).items()]
    template = {
        "metadata": {"labels": labels or {"app": "shared-by-all"}},
        "spec": {"containers": containers, "nodeSelector": selector or {}},
    }
    spec = {
        "template": template,
        "updateStrategy": {"type": "OnDelete" if labels else "RollingUpdate"},
    }
    obj = manifest("DaemonSet", name, namespace, spec=spec, status={"observedGeneration": 1})
    obj["metadata"]["annotations"] = {"deprecated.daemonset.template.generation": "1"}
    daemon_set = world.store(obj, owner)
    add_revision(world, daemon_set, "one", 1)
    for node in NODES:
        add_pod(world, daemon_set, node)


def install(world, *packages):
    for package in packages:
        namespace, csv = NAMESPACES[package], f"{package}.v1"
        world.sync(manifest("OperatorGroup", package, namespace))
        subscription = manifest("Subscription", package, namespace, spec={"name": package})
        world.sync(subscription, status={"installedCSV": csv, "state": "AtLatestKnown"})
        status = {"phase": "Succeeded", "lastTransitionTime": LONG_AGO}
        world.store(manifest("ClusterServiceVersion", csv, namespace, status=status))


def discover(world, labels, devices, modules):
    install(world, "nfd")
    instance = manifest("NodeFeatureDiscovery", "nfd", "openshift-nfd", spec={})
    live = world.sync(instance, status={"conditions": conditions(Available=True, Degraded=False)})
    add_operand(world, "nfd-worker", "openshift-nfd", live)
    elements = [
        {"attributes": dict(zip(("vendor", "device"), device.split(":"), strict=True))}
        for device in devices
    ]
    features = {
        "flags": {"kernel.loadedmodule": {"elements": {name: {} for name in ("xfs", *modules)}}},
        "instances": {"pci.device": {"elements": elements}},
    }
    for node in NODES:
        world.store(manifest("NodeFeature", node, "openshift-nfd", spec={"features": features}))
    mark(world, labels)


def mark(world, labels):
    for node in NODES:
        world.set("Node", node, "metadata.labels", labels)


def expect(world, resources):
    world.group.setdefault("resources", {}).update(resources)
    for node in NODES:
        for resource, count in resources.items():
            world.advertise(resource, count, node=node)


def permit(world, device, resource, external):
    """`device` is a PCI id, or the name of a mediated type."""

    def listed(pci_key):
        entry = {"resourceName": resource, "externalResourceProvider": external}
        if ":" in device:
            return {"permittedHostDevices": {"pciHostDevices": [entry | {pci_key: device}]}}
        return {"permittedHostDevices": {"mediatedDevices": [entry | {"mdevNameSelector": device}]}}

    status, spec = {"conditions": conditions(Available=True)}, listed("pciDeviceSelector")
    world.sync(manifest("HyperConverged", "hco", "openshift-cnv", spec=spec), status=status)
    spec = listed("pciVendorSelector")
    kubevirt = manifest("KubeVirt", "kubevirt", "openshift-cnv", spec={"configuration": spec})
    world.store(kubevirt, status=status)


def load_module(world, module, image, modprobe):
    """What KMM leaves once a Module is loaded on both nodes."""
    name, namespace = module["metadata"]["name"], module["metadata"]["namespace"]
    status = {"imagesStates": [{"image": image, "status": "Exists"}]}
    world.store(manifest("ModuleImagesConfig", name, namespace, status=status), module)
    config = {"containerImage": image, "kernelVersion": KERNEL, "modprobe": modprobe}
    entry = {"name": name, "namespace": namespace, "config": config}
    for node in NODES:
        parts = {
            "spec": {"modules": [entry]},
            "status": {"modules": [entry | {"bootId": "boot-2"}]},
        }
        world.store(manifest("NodeModulesConfig", node, **parts))
    mark(world, {f"kmm.node.kubernetes.io/{namespace}.{name}.ready": ""})


def openshift(host=None):
    """Two nodes in the group `gpu`, in a pool of their own if there are host settings."""
    world = World(expect={"nodeGroups": {"gpu": {"nodes": list(NODES)}}})
    world.store(manifest("ClusterVersion", "version", status={"desired": {"version": "4.19.1"}}))
    for name in ("service-ca", "machine-config", "image-registry"):
        status = {"conditions": conditions(Available=True, Degraded=False)}
        world.store(manifest("ClusterOperator", name, status=status))
    registry = {"managementState": "Managed", "storage": {"pvc": {}, "managementState": "Managed"}}
    world.store(manifest("Config", "cluster", spec=registry))
    world.store(pool("worker", ["worker"], "worker"))
    world.store(manifest("MachineConfig", "rendered-worker-1", spec=host_spec()))
    if host:
        world.sync(manifest("MachineConfig", "99-gpu", labels={ROLE: "gpu"}, spec=host))
        world.store(manifest("MachineConfig", "rendered-gpu-1", spec=clone(host)))
        world.sync(pool("gpu", ["worker", "gpu"], "gpu"))
    for name in ("worker", *["gpu"] * bool(host)):
        world.set("MachineConfigPool", name, "spec.configuration.name", f"rendered-{name}-1")
    for node in NODES:
        add_node(world, node, "gpu" if host else "worker")
    add_node(world, "cpu-0")
    return world
