"""One site that is large in one way: in its groups, or in its hand-written objects."""

from itertools import cycle

import yaml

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


def write_objects(folder, count):
    folder.mkdir(parents=True)
    makers = cycle((machine_config, sriov_policy))
    for index, make in zip(range(count), makers, strict=False):
        (folder / f"{index}.yaml").write_text(yaml.safe_dump(make(index)))
