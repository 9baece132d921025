"""Watches what a change does to running work: which pods go, and on how many nodes at once."""

import contextlib
from dataclasses import dataclass, field

from tests.lab import claims, workloads
from tests.lab.objects import dig, has_taint, name, namespace
from tests.lab.standins.amd_upgrades import TAINT as AMD_UPGRADE

GPU_PREFIXES = ("amd.com/", "nvidia.com/")


@dataclass
class Effects:
    """Each set holds nodes."""

    rebooted: set = field(default_factory=set)
    # A pod that uses no device went.
    drained: set = field(default_factory=set)
    # The pod that held a GPU went.
    evicted: set = field(default_factory=set)
    # With no reboot, a driver was unloaded, the cards were split anew, or MPS was stopped.
    reloaded: set = field(default_factory=set)
    loaded: set = field(default_factory=set)
    # A DaemonSet's pod went.
    restarted: set = field(default_factory=set)
    resources_gone: set = field(default_factory=set)
    # The nodes that were out of service together, at each moment.
    moments: list = field(default_factory=list)

    @property
    def disturbed(self):
        return self.rebooted | self.drained | self.evicted | self.reloaded

    def at_once(self, among=None):
        nodes = self.disturbed if among is None else among
        return max((len(moment & nodes) for moment in self.moments), default=0)


@contextlib.contextmanager
def recording(lab):
    """Gives each worker two pods to lose. The effects are whole when the block ends."""
    _place_workloads(lab)
    effects, cluster = Effects(), lab.cluster
    pods = {pod["metadata"]["uid"]: pod for node in lab.machines for pod in cluster.pods(node)}
    boots = {node: machine.boot for node, machine in lab.machines.items()}
    first = {node: _serving(machine) for node, machine in lab.machines.items()}
    last, resources = dict(first), _resources(lab)

    def observe():
        out = {name(node) for node in cluster.nodes() if _takes_no_pods(node)}
        for node, machine in lab.machines.items():
            now, is_same_boot = _serving(machine), machine.boot is boots.get(node)
            had = first.get(node, {})
            if is_same_boot and (had.keys() - now.keys() or _replaced(had, last[node], now)):
                effects.reloaded.add(node)
                out.add(node)
            # An NVIDIA driver outlives its pod, but nothing can use it then.
            if had.keys() & (machine.boot.drivers.keys() - machine.modules):
                out.add(node)
            last[node] = now
        effects.moments.append(out)

    lab.observers.append(observe)
    try:
        yield effects
    finally:
        lab.observers.remove(observe)
    for node, machine in lab.machines.items():
        if machine.boot is not boots.get(node, machine.boot):
            effects.rebooted.add(node)
        elif _serving(machine).keys() - first.get(node, {}).keys():
            effects.loaded.add(node)
        if first.get(node, {}).keys() & (machine.boot.drivers.keys() - machine.modules):
            effects.reloaded.add(node)
    effects.reloaded -= effects.rebooted
    effects.resources_gone = resources - _resources(lab)
    _find_lost_pods(lab, pods, effects)


def _place_workloads(lab):
    with lab.acting("kubectl-create") as cluster:
        for node in cluster.nodes():
            machine = lab.machines[name(node)]
            if "worker" in machine.roles and machine.is_up and not _takes_no_pods(node):
                workloads.place(cluster, machine.name, f"web-{machine.name}")
                gpus = [r for r in machine.boot.resources if r.startswith(GPU_PREFIXES)]
                held = workloads.holders(cluster, node, *GPU_PREFIXES)
                for pod in held:
                    if not dig(pod["spec"]["containers"][0], "resources.limits").keys() & gpus:
                        cluster.delete(pod)
                if gpus:
                    workloads.place(cluster, machine.name, f"job-{machine.name}", gpus[0])
                for driver in machine.boot.devices.keys() & {claims.AMD, claims.NVIDIA}:
                    if claims.has_free_device(cluster, machine.name, driver):
                        workloads.claim(cluster, machine.name, f"claimer-{machine.name}", driver)


def _serving(machine):
    """What a GPU's user depends on. Loading a driver again makes another object."""
    shares = {"mps": machine.boot.mps, "vgpus": machine.boot.vgpus}
    shares = {key: repr(value) for key, value in shares.items() if value}
    return machine.boot.drivers | {"layout": repr((machine.mig, machine.partition))} | shares


def _replaced(first, last, now):
    def differs(old, new):
        # What comes back was counted while it was away, and the next node may be away by now.
        return old not in (None, new) if isinstance(new, str) else old is not new

    return any(differs(last.get(key), now.get(key)) for key in first)


def _takes_no_pods(node):
    keys = (AMD_UPGRADE["key"], "amd-dcm", "node.kubernetes.io/unreachable")
    return dig(node, "spec.unschedulable") or any(has_taint(node, key) for key in keys)


def _resources(lab):
    boots = (machine.boot for machine in lab.machines.values())
    return {key for boot in boots for key, n in (boot.resources | boot.devices).items() if n}


def _find_lost_pods(lab, before, effects):
    lab.cluster.forget()
    left = {pod["metadata"]["uid"] for node in lab.machines for pod in lab.cluster.pods(node)}
    for pod in (pod for uid, pod in before.items() if uid not in left):
        node, owners = pod["spec"]["nodeName"], dig(pod, "metadata.ownerReferences", [])
        if namespace(pod) == workloads.NAMESPACE:
            holds_gpu = dig(pod["spec"]["containers"][0], "resources")
            (effects.evicted if holds_gpu else effects.drained).add(node)
        elif any(owner["kind"] == "DaemonSet" for owner in owners):
            effects.restarted.add(node)
