"""One site that is large in one way: in its groups, or in its hand-written objects."""

from itertools import cycle

import yaml

from tests.lab.api import new

NODES_IN_A_GROUP = 10
ROLE = "machineconfiguration.openshift.io/role"
SRIOV = "openshift-sriov-network-operator"
GROUPS = (
    {"gpu": {"model": "MI300X", "count": 8, "driver": {"version": "7.0"}}},
    {"gpu": {"model": "H100-SXM", "count": 8}},
    {"gpu": {"model": "L4", "count": 2, "timeSlicing": 4}},
    {"cpu": "intel", "gpu": {"model": "T4", "count": 2, "mode": "pf-passthrough"}},
)


def write_groups(root, count, argument="pci=realloc=off", nodes=NODES_IN_A_GROUP, with_argument=1):
    """Only the first groups have the kernel argument."""
    groups = {
        f"g{index}": {"nodes": [f"g{index}-{n}" for n in range(nodes)]} | group
        for index, group in zip(range(count), cycle(GROUPS), strict=False)
    }
    for index in range(with_argument):
        groups[f"g{index}"]["host"] = {"kernelArguments": [argument]}
    spec = {"apiVersion": "gpu-gitops/v1", "kind": "Cluster", "name": "site", "defaults": 2}
    spec |= {"openshift": {"version": "4.20"}, "nodeGroups": groups}
    (root / "overlays/site").mkdir(parents=True, exist_ok=True)
    (root / "overlays/site/cluster.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))


def machine_config(index):
    """All are of one pool."""
    file = {"path": f"/etc/site/{index}.conf", "mode": 420}
    file["contents"] = {"source": f"data:,value%3D{index}%0A"}
    config = {"ignition": {"version": "3.2.0"}, "storage": {"files": [file]}}
    return {
        "apiVersion": "machineconfiguration.openshift.io/v1",
        "kind": "MachineConfig",
        "metadata": {"name": f"99-site-{index}", "labels": {ROLE: "worker"}},
        "spec": {"config": config, "kernelArguments": [f"site.flag{index}=1"]},
    }


def sriov_policy(index):
    """Each is for one host."""
    return {
        "apiVersion": "sriovnetwork.openshift.io/v1",
        "kind": "SriovNetworkNodePolicy",
        "metadata": {"name": f"host-{index}", "namespace": SRIOV},
        "spec": {
            "resourceName": "rail",
            "nodeSelector": {"kubernetes.io/hostname": f"host-{index}"},
            "nicSelector": {"vendor": "15b3", "pfNames": ["ens1f0"]},
            "numVfs": 8,
            "deviceType": "netdevice",
            "isRdma": True,
        },
    }


def _host(index):
    return {"kubernetes.io/hostname": f"host-{index}"}


def device_config(index):
    spec = {"selector": _host(index), "driver": {"enable": True, "version": "7.0"}}
    spec["devicePlugin"] = {"enableDevicePlugin": True}
    return new("DeviceConfig", f"d{index}", "openshift-amd-gpu", spec=spec)


def config_map(index):
    return new("ConfigMap", f"c{index}", "openshift-amd-gpu", data={"a": str(index)})


def module(index):
    mapping = {"regexp": "^.+$", "containerImage": "example.com/lustre:${KERNEL_FULL_VERSION}"}
    container = {"modprobe": {"moduleName": "lustre"}, "kernelMappings": [mapping]}
    spec = {"selector": _host(index), "moduleLoader": {"container": container}}
    return new("Module", f"m{index}", "openshift-kmm", spec=spec)


def rail(index):
    """All are for the same nodes, each with its own port and resource."""
    policy = sriov_policy(index)
    policy["spec"] |= {"resourceName": f"rail{index}", "nodeSelector": {"rails": "true"}}
    policy["spec"]["nicSelector"]["pfNames"] = [f"ens{index}"]
    return policy


def clashing(index):
    """Of four kinds in turn. Each clashes with all of its kind, or names what is not there."""
    match index % 4:
        case 0:
            obj = machine_config(index)
            obj["spec"]["config"]["storage"]["files"][0]["path"] = "/etc/site.conf"
        case 1:
            obj = device_config(index)
            obj["spec"]["selector"] = _host(0)
        case 2:
            obj = sriov_policy(index)
            obj["spec"]["nodeSelector"] = _host(0)
        case _:
            spec = {"resourceName": f"other{index}"}
            obj = new("SriovNetwork", f"n{index}", spec=spec)
    return obj


MIXED = (machine_config, device_config, config_map, module, rail)


def write_objects(folder, count, makers=(machine_config, sriov_policy)):
    folder.mkdir(parents=True)
    for index, make in zip(range(count), cycle(makers), strict=False):
        (folder / f"{index}.yaml").write_text(yaml.safe_dump(make(index)))
