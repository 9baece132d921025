"""A lab in which NVIDIA's, AMD's and KMM's operators and the garbage collector are real."""

import time
from pathlib import Path

from tests.lab import crds
from tests.lab.api import new
from tests.lab.cluster import Cluster
from tests.lab.control_plane import ControlPlane
from tests.lab.hardware import RELEASES
from tests.lab.lab import PATIENCE, STAND_INS, Lab
from tests.lab.objects import dig, digest, labels
from tests.lab.process import wait_for
from tests.lab.real import bundles, operators
from tests.lab.standins import builds
from tests.lab.standins.kmm_nodes import PREFIX

OPERATORS = {
    "amd-gpu-operator": operators.Amd,
    "kmm-operator": operators.Kmm,
    "gpu-operator": operators.Nvidia,
}
# OpenShift's own kinds that the operators read, and the lab otherwise does without.
PLATFORM = (
    ("builds.build.openshift.io", "Build", "Namespaced"),
    ("imagestreams.image.openshift.io", "ImageStream", "Namespaced"),
    ("proxies.config.openshift.io", "Proxy", "Cluster"),
)
# Long enough for a write to reach the operators' queues.
QUIET = 0.08


class RealControlPlane(ControlPlane):
    controllers = f"{ControlPlane.controllers},garbagecollector"

    def __init__(self):
        # The kernel gives some namespaces a few tunnel devices, which are down and have no route.
        routes = Path("/proc/net/route").read_text().splitlines()[1:]
        if routes:
            raise PermissionError("the real operators run only under `make test-real`")
        super().__init__(watch_cache=True)
        self.operators = {manager: kind(self) for manager, kind in OPERATORS.items()}

    def __exit__(self, *_):
        self.stop_controllers()
        super().__exit__()

    def stop_controllers(self):
        for operator in self.operators.values():
            operator.stop()
        super().stop_controllers()

    def _start(self):
        """The garbage collector looks for new kinds only every 30 seconds, so all exist at once."""
        super()._start()
        cluster = Cluster(self.api, self.etcd)
        for called, kind, scope in PLATFORM:
            row = {"name": called, "kind": kind, "scope": scope, "version": "v1", "status": "no"}
            cluster.ensure(crds.schemaless(row))
        for bundle in bundles.REQUIRED:
            for definition in operators.definitions(bundle):
                cluster.ensure(definition)
        for _, kind, _ in PLATFORM:
            wait_for(lambda kind=kind: self.api.serves(new(kind, "")), kind)
        self._empty = self.etcd.save()


class RealLab(Lab):
    """Stand-ins step only while the operators rest, as they do beside the real controllers."""

    def __init__(self, plane):
        super().__init__(plane)
        self.stand_ins = STAND_INS | plane.operators | {"build-controller": builds}
        del self.stand_ins["garbage-collector"]

    def start(self, site, late_crds=False):
        with self.acting("cluster-bootstrap", settle=False) as cluster:
            cluster.ensure(new("Namespace", "openshift"))
            cluster.ensure(new("Proxy", "cluster", spec={}))
            tags = [
                {"name": release.ostree, "from": {"kind": "DockerImage", "name": _toolkit(release)}}
                for release in RELEASES.values()
            ]
            cluster.ensure(new("ImageStream", "driver-toolkit", "openshift", spec={"tags": tags}))
        return super().start(site, late_crds)

    def settle(self, until=None):
        """Also sits out the operators' timers, for as long as a rollout is under way."""
        super().settle(until)
        seen, since = self._observed(), time.monotonic()
        while not (until and until()):
            patience = max(o.nudge(self.cluster) for o in self.plane.operators.values())
            time.sleep(min(1, patience))
            super().settle(until)
            if seen != (seen := self._observed()):
                since = time.monotonic()
            elif time.monotonic() - since >= patience:
                return

    def _observed(self):
        """Changes whenever a rollout has moved, which a nudge alone does not do."""
        nodes = [(node["metadata"]["labels"], node["spec"]) for node in self.cluster.nodes()]
        pods = [pod["metadata"]["resourceVersion"] for pod in self.cluster.all("Pod")]
        return digest([nodes, pods, repr(self.machines)], 16)

    def _step(self):
        revision = self.plane.etcd.revision()
        if super()._step():
            return True
        self._await_controllers(slow_too=True)
        return self.plane.etcd.revision() != revision

    def _end_operators(self):
        for operator in self.plane.operators.values():
            operator.stop()

    def _await_controllers(self, slow_too=False):
        for manager, operator in self.plane.operators.items():
            operator.pause(manager in self.stopped)
        wait_for(lambda: self._rests(slow_too), "the real operators to rest", PATIENCE, interval=0)

    def _rests(self, slow_too):
        revision = self.plane.etcd.revision()
        time.sleep(QUIET)
        if self.plane.etcd.revision() != revision:
            self._end_pull_pods()
            return False
        if any(operator.work(slow_too) for operator in self.plane.operators.values()):
            time.sleep(QUIET)
            return False
        super()._await_controllers()
        return self.plane.etcd.revision() == revision

    def _end_pull_pods(self):
        """KMM may write its status back and forth until the kubelet has let such a pod go."""
        self.cluster.forget("Pod")
        for pod in self.cluster.all("Pod"):
            is_stopping = dig(pod, "metadata.deletionGracePeriodSeconds")
            if is_stopping and f"{PREFIX}image-owner" in labels(pod):
                self.cluster.delete(pod, force=True)


def _toolkit(release):
    return f"registry.example.com/driver-toolkit@sha256:{digest(release.ostree, 64)}"
