"""HyperShift's NodePools, which live on another cluster and give a hosted one's nodes their config.

As upstream: any change of the text rolls out, one node at a time. `Replace` brings a machine with a
new name, and `InPlace` reboots. Nothing in the hosted cluster tells of a rollout that is to come.
"""

import json
from dataclasses import dataclass, replace

import yaml

from tests.lab.api import new
from tests.lab.hardware import KUBELET_FILE, Boot
from tests.lab.objects import dig, digest, name
from tests.lab.process import wait_for
from tests.lab.standins import kubelet, kubelet_config, rendering
from tests.lab.workloads import drain

LABEL = "hypershift.openshift.io/nodePool"
API_GROUP = rendering.PREFIX.rstrip("/")
ACCEPTED = ("MachineConfig", "KubeletConfig", "ContainerRuntimeConfig")


@dataclass
class NodePool:
    documents: tuple = ()
    upgrade_type: str = "Replace"

    @property
    def version(self):
        return digest(sorted(json.dumps(each, sort_keys=True) for each in self.documents), 5)


def install(cluster):
    """A hosted cluster serves none of the machine config operator's kinds."""
    cluster.memory["node-pools"] = {}
    for crd in cluster.api.list("CustomResourceDefinition"):
        if crd["spec"]["group"] == API_GROUP:
            cluster.api.delete(crd)
            wait_for(lambda crd=crd: not cluster.api.live(crd), f"{name(crd)} to go")


def configure(cluster, pool, config_maps, upgrade_type="Replace"):
    """Sets a NodePool's `spec.config`."""
    documents = [d for held in config_maps for d in yaml.safe_load_all(held["data"]["config"])]
    if refused := [d["kind"] for d in documents if d["kind"] not in ACCEPTED]:
        raise ValueError(f"unsupported config type: {refused[0]}")
    cluster.memory["node-pools"][pool] = NodePool(tuple(documents), upgrade_type)


def step(cluster):
    if (pools := cluster.memory.get("node-pools")) is None:
        return
    versions, busy = cluster.remembered("config of each machine"), set()
    for machine in sorted(cluster.machines.values(), key=lambda machine: machine.name):
        called = machine.labels[LABEL]
        pool = pools.get(called, NodePool())
        if machine.release is None:
            _write(cluster, machine, pool, versions)
            machine.power_on()
        elif versions[machine.name] != pool.version and called not in busy:
            busy.add(called)
            _roll(cluster, machine, pool, versions)


def _write(cluster, machine, pool, versions):
    configs = sorted((d for d in pool.documents if d["kind"] == "MachineConfig"), key=name)
    spec = rendering.merge(configs)
    machine.files = {f["path"]: rendering.content(f) for f in spec["config"]["storage"]["files"]}
    for config in (d for d in pool.documents if d["kind"] == "KubeletConfig"):
        settings = kubelet_config.STOCK | dig(config, "spec.kubeletConfig", {})
        machine.files[KUBELET_FILE] = json.dumps(settings, sort_keys=True)
    machine.kernel_arguments = tuple(" ".join(spec["kernelArguments"]).split())
    machine.release, versions[machine.name] = cluster.memory["release"], pool.version


def _roll(cluster, machine, pool, versions):
    node = cluster.get("Node", machine.name)
    if not dig(node, "spec.unschedulable"):
        cluster.cordon(node)
    elif not drain(cluster, node) or "slow-reboot" in machine.faults:
        return
    elif pool.upgrade_type == "InPlace":
        _write(cluster, machine, pool, versions)
        machine.reboot()
        cluster.cordon(node, False)
    else:
        cluster.delete(new("Node", cluster.machines.pop(machine.name).name))
        called = f"{machine.name.partition('.')[0]}.{pool.version}"
        successor = replace(machine, name=called, boot=Boot(), firmware_vfs={}, rdma_mode="")
        _write(cluster, successor, pool, versions)
        successor.power_on()
        kubelet.register(cluster, successor)
        cluster.forget()
