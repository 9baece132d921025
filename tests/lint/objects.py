"""Short ways to build the manifests that the rules look at."""

import json

from tests.lab.api import new

ROLE = "machineconfiguration.openshift.io/role"
NFD = "feature.node.kubernetes.io/"
AMD_LABEL = {NFD + "amd-gpu": "true"}
PLUGIN = {"devicePluginImage": "example.com/plugin:1"}
IMAGE = {"repository": "example.com", "image": "driver"}
REQUIRED = ("daemonsets", "dcgm", "dcgmExporter", "devicePlugin", "driver", "gfd", "operator")


def discovery(name="nfd", namespace="openshift-nfd", config=None, **pci):
    content = config or json.dumps({"sources": {"pci": pci}})
    spec = {"workerConfig": {"configData": content}}
    return new("NodeFeatureDiscovery", name, namespace, spec=spec)


def feature_rule(labels, **wanted):
    expressions = {name: {"op": "In", "value": values} for name, values in wanted.items()}
    features = [{"feature": "pci.device", "matchExpressions": expressions}]
    spec = {"rules": [{"name": "gpu", "labels": labels, "matchFeatures": features}]}
    return new("NodeFeatureRule.nfd.openshift.io", "gpu", "openshift-nfd", spec=spec)


def policy(name="gpu", **spec):
    blank = {part: {} for part in (*REQUIRED, "nodeStatusExporter", "toolkit")}
    return new("ClusterPolicy", name, spec=blank | spec)


def sandboxed():
    return policy(sandboxWorkloads={"enabled": True}, sandboxDevicePlugin={"enabled": True})


def gpu_cluster(name="gpu-cluster", dra_driver=None, **spec):
    return new("GPUCluster", name, spec={"draDriver": dra_driver or {}} | spec)


def nvidia_driver(name, **spec):
    return new("NVIDIADriver", name, spec=spec)


def nic_policy(name="nic-cluster-policy", version="v1.5.3", resource="ib", port="eno1", **spec):
    config = {"configList": [{"resourceName": resource, "selectors": {"ifNames": [port]}}]}
    plugin = {"version": version, "config": json.dumps(config)}
    return new("NicClusterPolicy", name, spec={"rdmaSharedDevicePlugin": plugin} | spec)


def sriov_policy(name, ports="ens1", **spec):
    spec = {"resourceName": "vfs", "numVfs": 8, "nicSelector": {"pfNames": [ports]}} | spec
    return new("SriovNetworkNodePolicy", name, "sriov", spec=spec)


def sriov_network(resource):
    return new("SriovNetwork", "net", "sriov", spec={"resourceName": resource})


def device_config(name="gpu", selector=AMD_LABEL, spec=None, **driver):
    base = {"selector": selector, "driver": {"version": "8.1"} | driver, "devicePlugin": PLUGIN}
    return new("DeviceConfig", name, "openshift-amd-gpu", spec=base | (spec or {}))


def vf_config(*devices, **driver):
    vfio = {"deviceIDs": list(devices)}
    return device_config(driverType="vf-passthrough", vfioConfig=vfio, **driver)


def module(kernel_module, name="mine", namespace="kmm", selector=AMD_LABEL):
    loader = {"container": {"modprobe": {"moduleName": kernel_module}}}
    return new("Module", name, namespace, spec={"selector": selector, "moduleLoader": loader})


def permitted(*devices, external=True):
    entries = [
        {"pciDeviceSelector": pci_id, "resourceName": name, "externalResourceProvider": external}
        for pci_id, name in devices
    ]
    spec = {"permittedHostDevices": {"pciHostDevices": entries}}
    return new("HyperConverged", "kubevirt-hyperconverged", "openshift-cnv", spec=spec)


def machine_config(name="99-gpu", role="worker", arguments=(), **config):
    spec = {"kernelArguments": list(arguments)}
    if config:
        spec["config"] = {"ignition": {"version": "3.2.0"}} | config
    return new("MachineConfig", name, labels=role and {ROLE: role}, spec=spec)


def with_file(name="99-gpu", role="worker", source="data:,a", **entry):
    entry = {"path": "/etc/a", "contents": {"source": source}} | entry
    return machine_config(name, role, storage={"files": [entry]})


def one_of(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def hosts(*names):
    return one_of("kubernetes.io/hostname", *names)


def pool(name="gpu", nodes=None, **spec):
    selectors = {
        "machineConfigSelector": one_of(ROLE, "worker", name),
        "nodeSelector": nodes or hosts(name),
    }
    return new("MachineConfigPool", name, spec=selectors | spec)


def operator_group(namespace, *targets, name="group"):
    return new("OperatorGroup", name, namespace, spec={"targetNamespaces": list(targets)})


def subscription(package, namespace, **spec):
    return new("Subscription", package, namespace, spec={"name": package} | spec)


def gpu_operator(channel):
    return subscription(
        "gpu-operator-certified", "gpus", channel=channel, source="certified-operators"
    )


def config_map(name, data):
    return new("ConfigMap", name, "gpus", data=data)


def own_mig(profiles):
    """A ClusterPolicy and its ConfigMap, with one layout for the H100."""
    entry = {"device-filter": "0x233010DE", "mig-enabled": True, "mig-devices": profiles}
    content = json.dumps({"mig-configs": {"mine": [entry | {"devices": "all"}]}})
    return policy(migManager={"config": {"name": "mig"}}), config_map(
        "mig", {"config.yaml": content}
    )


def mig_nodes(device, layout):
    labels = {"nvidia.com/mig.config": layout}
    return {"devices": {f"10de:{device}": 1}, "labels": labels, "resources": {"nvidia.com/gpu": 1}}


def amd_card(device):
    return {"devices": {f"1002:{device}": 1}, "labels": AMD_LABEL}


def mapped(**mapping):
    obj = module("a")
    entry = {"regexp": "^.+$", "containerImage": "example.com/a:1"} | mapping
    obj["spec"]["moduleLoader"]["container"]["kernelMappings"] = [entry]
    return obj


def whole_nics(**selectors):
    entries = [{"resourceName": name, "selectors": each} for name, each in selectors.items()]
    return nic_policy(sriovDevicePlugin={"config": json.dumps({"resourceList": entries})})


def macvlan(ipam):
    return new("MacvlanNetwork", "net", spec={"ipam": ipam})


def expectations(openshift=None, **group):
    groups = {"gpu": {"nodes": ["a"]} | group}
    content = json.dumps({"cluster": "c", "openshift": openshift, "nodeGroups": groups})
    data = {"expectations.yaml": content}
    return new("ConfigMap", "gpu-gitops-expectations", "gpu-gitops", data=data)


def registry_on_block_storage(**spec):
    metadata = {"name": "images", "namespace": "openshift-image-registry"}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
    config = new("Config", "cluster", spec={"storage": {"pvc": {"claim": "images"}}} | spec)
    return [config, claim | {"spec": {"accessModes": ["ReadWriteOnce"]}}]
