"""A simulated OpenShift cluster: the real control plane, and stand-ins stepped until they rest."""

import contextlib
import copy
import itertools
import threading
import time

import urllib3

from tests.lab import daemon_sets, operands, syncer
from tests.lab.api import ApiError, new
from tests.lab.cluster import Cluster
from tests.lab.hardware import RELEASES, UBUNTU, Machine
from tests.lab.objects import dig, labels, name
from tests.lab.standins import (
    amd,
    charts,
    deployments,
    garbage,
    housekeeping,
    kmm,
    kubelet,
    kubevirt,
    machine_config,
    network,
    nfd,
    node_pools,
    nvidia,
    olm,
    openshift,
    resource_slices,
    sriov,
)

# By name, in the order in which they take a step.
STAND_INS = {
    "cluster-version-operator": openshift,
    "olm": olm,
    "machine-config-controller": machine_config,
    "hypershift-operator": node_pools,
    "host-installer": charts,
    "kube-controller-manager": housekeeping,
    "garbage-collector": garbage,
    "deployment-controller": deployments,
    "kubelet": kubelet,
    "kubelet-plugin": resource_slices,
    "nfd-master": nfd,
    "amd-gpu-operator": amd,
    "kmm-operator": kmm,
    "virt-operator": kubevirt,
    "gpu-operator": nvidia,
    "network-operator": network,
    "sriov-network-operator": sriov,
}
# Two real operators write under one name, so the API cannot tell whose write came last.
FIELD_MANAGERS = {"amd-gpu-operator": "manager", "kmm-operator": "manager"}
PARTITION_TAINT = {"key": "amd-dcm", "value": "up", "effect": "NoExecute"}
MAX_STEPS, PATIENCE = 400, 120


class Lab:
    stand_ins = STAND_INS

    def __init__(self, plane):
        self.plane = plane
        self.api = plane.api
        self.kubeconfig = plane.kubeconfig
        self.cluster = Cluster(plane.api, plane.etcd)
        self.stopped = set()
        # Each is called after every step of the stand-ins.
        self.observers = []
        self._synced = {}
        self._lock = threading.RLock()

    @property
    def machines(self):
        return self.cluster.machines

    def start(self, site, late_crds=False):
        """Installs OpenShift on an empty control plane. `late_crds` holds back operators' CRDs."""
        if is_plain := site.release == UBUNTU:
            charts.install(self.cluster)
        self.plane.start_controllers(*[charts.CONTROLLERS] * is_plain)
        if late_crds:
            olm.withhold_crds(self.cluster)
        with self.acting("cluster-bootstrap") as cluster:
            if site.is_hosted:
                node_pools.install(cluster)
            if not is_plain:
                openshift.install(cluster, site)
            if site.has_virtualization:
                kubevirt.install(cluster)
            for machine in site.machines:
                kubelet.register(cluster, machine)
        return self

    def settle(self, until=None):
        """Steps the stand-ins until nothing changes, or until `until()` holds."""
        with self._lock:
            self.cluster.forget()
            for _ in range(MAX_STEPS):
                self._await_controllers()
                if (until and until()) or not self._step():
                    return
            raise TimeoutError(f"the stand-ins did not come to rest in {MAX_STEPS} steps")

    def sync(self, objects, using=syncer.ARGO_CD, prune=True):
        """Applies each wave and lets it settle, then prunes in the reverse order."""
        with self._lock:
            self.settle()
            for wave in syncer.waves(objects):
                revision = self.plane.etcd.revision()
                using.apply(self.plane, wave)
                if self.plane.etcd.revision() != revision:
                    self.settle()
            wanted = {syncer.identity(obj): obj for obj in objects}
            gone = [obj for key, obj in self._synced.items() if prune and key not in wanted]
            for wave in reversed(syncer.waves(filter(using.may_prune, gone))):
                for obj in wave:
                    self.api.delete(obj)
                self.settle()
            self._synced = wanted if prune else self._synced | wanted

    def converge(self, objects, using=syncer.ARGO_CD):
        """Syncs, and takes the steps that are left to an administrator."""
        self.sync(objects, using)
        self.approve_install_plans()
        self.partition_gpus()

    def approve_install_plans(self):
        with self.acting("kubectl-patch") as cluster:
            for plan in cluster.all("InstallPlan"):
                cluster.patch(plan, {"spec": {"approved": True}})

    def partition_gpus(self, *only):
        """Puts AMD's partition taint on each node whose profile waits for it, and lifts it."""
        state = f"{operands.amd.PROFILE}-state"
        waiting = [name(n) for n in self.api.list("Node") if labels(n).get(state) == "failure"]
        waiting = [node for node in waiting if node in only or not only]
        for on in (True, False) if waiting else ():
            with self.acting("kubectl-taint") as cluster:
                for node in waiting:
                    cluster.taint(cluster.get("Node", node), PARTITION_TAINT, on)

    def reboot(self, node):
        with self.acting():
            self.machines[node].reboot()

    def restart_operators(self):
        with self.acting():
            self._end_operators()

    def add(self, machine):
        with self.acting() as cluster:
            kubelet.register(cluster, machine)

    def remove(self, node):
        with self.acting() as cluster:
            cluster.delete(new("Node", node))
            return self.machines.pop(node)

    def replace(self, node, faults=()):
        """A new machine with the same name and cards, and nothing on its disk."""
        old = self.remove(node)
        self.add(Machine(node, old.devices, old.roles, old.taints, old.cpu, faults=set(faults)))

    def upgrade(self, version, until=None):
        """Rolls another OpenShift release, and so another kernel, over the pools."""
        with self.acting("cluster-version-operator", settle=False) as cluster:
            openshift.set_release(cluster, RELEASES[version])
            self.settle(until)

    def configure_node_pool(self, pool, config_maps, upgrade_type="Replace"):
        """Does on the management cluster what the admin of a hosted one has to."""
        with self.acting() as cluster:
            node_pools.configure(cluster, pool, config_maps, upgrade_type)

    def reboots(self):
        return {called: machine.reboots for called, machine in self.machines.items()}

    def save(self):
        held = (self.machines, self.cluster.faults, self.cluster.memory, self.stopped, self._synced)
        return self.plane.etcd.save(), copy.deepcopy(held)

    def restore(self, saved):
        """Back to what `save` gave, far faster than converging again."""
        # A running controller would act on the mix of old and new that its caches hold meanwhile.
        self.plane.stop_controllers()
        self.plane.restore(saved[0])
        self.plane.start_controllers()
        cluster = self.cluster
        held = copy.deepcopy(saved[1])
        cluster.machines, cluster.faults, cluster.memory, self.stopped, self._synced = held
        cluster.forget()
        return self

    @contextlib.contextmanager
    def running(self):
        """Settles in the background after every change, and outlasts an API server restart."""
        stop, errors = threading.Event(), []

        def follow():
            seen = None
            while not stop.wait(0.1):
                try:
                    if (revision := self.plane.etcd.revision()) != seen:
                        self.settle()
                        seen = revision
                except urllib3.exceptions.HTTPError:
                    continue
                except Exception as error:
                    errors.append(error)
                    return

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()
        if errors:
            raise errors[0]

    @contextlib.contextmanager
    def acting(self, manager="lab", settle=True):
        """Gives the cluster to change under a field manager's name, and settles afterwards."""
        with self._lock:
            self.cluster.forget()
            self.cluster.manager = manager
            yield self.cluster
            if settle:
                self.settle()

    def _step(self):
        """Returns whether anything changed."""
        cluster = self.cluster
        before = cluster.writes, repr(self.machines)
        for manager, stand_in in self.stand_ins.items():
            if stand_in is kubelet and self._only_node_rebooted():
                self._end_operators()
            if manager not in self.stopped:
                cluster.manager = FIELD_MANAGERS.get(manager, manager)
                try:
                    stand_in.step(cluster)
                except ApiError as error:
                    if error.status not in (404, 409):
                        raise
                    # Somebody else changed the object. Read everything again, as a controller does.
                    cluster.forget()
                    cluster.writes += 1
        for observer in self.observers:
            observer()
        return (cluster.writes, repr(self.machines)) != before

    def _only_node_rebooted(self):
        """A single node takes every operator down with it."""
        nodes = self.cluster.nodes()
        boots = [machine.boot.id for machine in self.machines.values()]
        return len(nodes) == 1 and [dig(nodes[0], "status.nodeInfo.bootID")] != boots

    def _end_operators(self):
        """They start again at their next step, and remember nothing."""
        self.cluster.memory.pop("operators", None)

    def _await_controllers(self):
        """Stand-ins step only while the real controllers rest, which makes a run repeatable."""
        deadline = time.monotonic() + PATIENCE
        for attempt in itertools.count(1):
            self.cluster.forget()
            if not (behind := daemon_sets.lagging(self.cluster) + charts.lagging(self.cluster)):
                return
            if time.monotonic() > deadline:
                names = ", ".join(map(name, behind))
                raise TimeoutError(f"the controllers did not catch up with {names}")
            # It ignores a deleted node, and backs off after a refusal. Any edit wakes it.
            for obj in behind if attempt % 10 == 0 else []:
                with contextlib.suppress(ApiError):
                    self.cluster.annotate(obj, {"lab.example.com/woken": str(time.time())})
            time.sleep(0.05)
