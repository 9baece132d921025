"""Each real operator as processes: what it needs to start, and how to tell that it rests."""

import base64
import json
import os
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import urllib3

from tests.lab import crds
from tests.lab.api import new
from tests.lab.daemon_sets import is_current
from tests.lab.objects import dig, is_deleted, labels, name
from tests.lab.process import Server, free_port
from tests.lab.real import bundles
from tests.lab.standins import amd_upgrades, amd_vfio, driver_upgrades, nvidia_driver, olm

NUDGED = "lab.example.com/nudged"
DRIVER_WANTED = "nvidia.com/gpu.deploy.driver"
OPERANDS_WANTED = "nvidia.com/gpu.deploy.operands"
FINISHED = (None, amd_upgrades.INSTALLED, amd_upgrades.UPGRADED)
WORK = re.compile(r"^(?:workqueue_depth|controller_runtime_active_workers)\{(.*)\} (\S+)$", re.M)
# It writes every object of NVIDIA's anew at each change of a pod or node, which takes a second.
SLOW = "clusterpolicy-controller"
STARTED = re.compile(r"^controller_runtime_max_concurrent_reconciles\{", re.M)


class Operator:
    """Runs while OLM's stand-in says that it is installed."""

    package: str
    bundle: bundles.Bundle

    def __init__(self, plane):
        self._plane = plane
        self._servers = []
        self._http = urllib3.PoolManager(retries=False, timeout=60)
        self._running = None
        self.is_paused = False

    def step(self, cluster):
        space = olm.running(cluster, self.package)
        wanted = space and (space, self._bundle(cluster))
        if wanted != self._running:
            self.stop()
            if wanted:
                self._running = wanted
                self._install(cluster, *wanted)
            cluster.writes += 1

    def stop(self):
        for server in self._servers:
            server.stop()
        self._servers, self._running, self.is_paused = [], None, False

    def pause(self, on):
        """Its controllers hang, and keep their memory. Its webhook goes on answering."""
        if self._running and on != self.is_paused:
            self._servers[-1].process.send_signal(signal.SIGSTOP if on else signal.SIGCONT)
            self.is_paused = on

    @property
    def is_active(self):
        return bool(self._running) and not self.is_paused

    def work(self, slow_too):
        """How many reconciles are queued or running."""
        for server in self._servers:
            server.require_running()
        queues = WORK.findall(self._metrics()) if self.is_active else []
        return sum(float(count) for marks, count in queues if slow_too or SLOW not in marks)

    def nudge(self, cluster):
        """Causes now the reconcile that it has queued for later.

        Returns for how many seconds timers that nothing can hurry may hold it up.
        """
        return 0

    def _bundle(self, cluster):
        return self.bundle

    def _install(self, cluster, space, bundle):
        if problems := bundle.missing():
            raise FileNotFoundError("\n".join(problems))
        for definition in definitions(bundle):
            cluster.ensure(definition)
        self._home = Path(tempfile.mkdtemp(prefix=f"{bundle.folder}-", dir=self._plane.folder))
        self._address = f"127.0.0.1:{free_port()}"
        self._env = bundle.environment() | {
            "OPERATOR_NAMESPACE": space,
            "KUBECONFIG": str(self._plane.kubeconfig),
            "TMPDIR": str(self._home),
        }
        self._start(cluster, space, bundle)
        self._servers[-1].wait_until(self._has_started)

    def _run(self, program, arguments, shown_at=None, **env):
        """`shown_at` is a path at which this process alone sees the folder `root`."""
        command = [program, *arguments]
        if shown_at:
            # The program is found from its folder, which the mount may hide.
            script = 'cd "$1" && mount --bind "$2" "$3" && shift 3 && exec "$@"'
            prefix = ["unshare", "--mount", "sh", "-c", script, "sh", program.parent]
            command = [*prefix, self._home / "root", shown_at, f"./{program.name}", *arguments]
        called = f"{program.parent.name}-{program.name}"
        server = Server(called, command[1:], self._plane.folder, self._env | env, command[0])
        self._servers.append(server)
        return server

    def _metrics(self):
        return self._http.request("GET", f"http://{self._address}/metrics").data.decode()

    def _has_started(self):
        """Every controller has filled its cache, and has workers."""
        try:
            page = self._metrics()
        except urllib3.exceptions.HTTPError:
            return False
        log = self._servers[-1].log.read_bytes()[self._servers[-1].log_start :]
        return 0 < len(STARTED.findall(page)) <= log.count(b"Starting workers")


class Nvidia(Operator):
    package = nvidia_driver.PACKAGE

    def _bundle(self, cluster):
        return bundles.nvidia(olm.release(cluster, self.package))

    def _start(self, cluster, space, bundle):
        shutil.copytree(bundle.path / "assets", self._home / "root/gpu-operator")
        shutil.copytree(bundle.path / "manifests", self._home / "root/gpu-operator/manifests")
        flags = [f"--metrics-bind-address={self._address}", "--health-probe-bind-address=0"]
        self._run(bundle.path / "gpu-operator", flags, "/opt")

    def nudge(self, cluster):
        """It looks at upgrades every two minutes, and at any node's change of this label."""
        label = nvidia_driver.UPGRADE.label
        states = [
            (labels(node).get(label), is_current(cluster, pod))
            for node in cluster.nodes()
            for pod in cluster.pods(name(node), "nvidia-driver-ctr")
        ]
        asking = [node for node in cluster.nodes() if labels(node).get(DRIVER_WANTED) == "true"]
        if self.is_active and asking and not states:
            # Once an earlier DaemonSet's pods are gone, only a timer of five seconds wakes it.
            return 8
        if not self.is_active or set(states) <= {(driver_upgrades.DONE, True)}:
            return 0
        spare = next(node for node in cluster.nodes() if not cluster.machines[name(node)].devices)
        changes = {label: driver_upgrades.DONE}
        if any(_is_missed_orphan(cluster, node) for node in cluster.nodes()):
            changes[OPERANDS_WANTED] = "false"
        for marks in (changes, dict.fromkeys(changes)):
            cluster.api.patch(spare, {"metadata": {"labels": marks}})
        # It evicts in the background, and looks every second for the pods to be gone.
        return 3 * any(state in (driver_upgrades.EVICTING, "drain-required") for state, _ in states)


def _is_missed_orphan(cluster, node):
    """It looks for those as certain labels change, and not as the garbage collector makes one."""
    return labels(node).get(nvidia_driver.UPGRADE.label) == driver_upgrades.DONE and any(
        not dig(pod, "metadata.ownerReferences")
        for pod in cluster.pods(name(node), "nvidia-driver-ctr")
    )


class Amd(Operator):
    package, bundle = "amd-gpu-operator", bundles.AMD

    def _start(self, cluster, space, bundle):
        """It detects OpenShift through an in-cluster configuration only."""
        account = self._home / "root/secrets/kubernetes.io/serviceaccount"
        account.mkdir(parents=True)
        (account / "token").write_text(self._plane.admin_token)
        shutil.copy(self._plane.certificate, account / "ca.crt")
        config = self._home / "config.yaml"
        config.write_text(
            json.dumps({"healthProbeBindAddress": "0", "metricsBindAddress": self._address})
        )
        server = urllib3.util.parse_url(self._plane.url)
        self._run(
            bundle.path / "manager",
            [f"--config={config}"],
            "/var/run",
            KUBERNETES_SERVICE_HOST=server.host,
            KUBERNETES_SERVICE_PORT=str(server.port),
        )

    def nudge(self, cluster):
        """During an upgrade it looks every 20 seconds, and at any change of its Module."""
        patience = 0
        for config in cluster.all("DeviceConfig") if self.is_active else []:
            workers = [pod for pod in cluster.all("Pod") if amd_vfio.ACTION in labels(pod)]
            if is_deleted(config) and not workers:
                # Its finalizer fails while a worker is there, and backs off.
                patience = max(patience, 60)
            nodes = dig(config, "status.nodeModuleStatus", {}).values()
            is_on = dig(config, "spec.driver.upgradePolicy.enable")
            pending = [node for node in nodes if is_on and node.get("status") not in FINISHED]
            for module in cluster.owned("Module", config) if pending else []:
                mark = {NUDGED: os.urandom(4).hex()}
                cluster.api.patch(module, {"metadata": {"annotations": mark}})
            for node in pending:
                # In the background it evicts, and then looks every ten seconds for the new driver.
                if node["status"] in (amd_upgrades.STARTED, "Reboot-In-Progress"):
                    # After an unload that claims have held up, KMM too is slow to go on.
                    is_slow = node.get("containerImage") or dig(config, "spec.draDriver.enable")
                    patience = max(patience, 15 if is_slow else 2)
        return patience


class Kmm(Operator):
    package, bundle = "kernel-module-management", bundles.KMM

    def _start(self, cluster, space, bundle):
        certificates = self._home / "k8s-webhook-server/serving-certs"
        certificates.mkdir(parents=True)
        shutil.copy(self._plane.certificate, certificates / "tls.crt")
        shutil.copy(self._plane.key, certificates / "tls.key")
        port = free_port()
        flags = [self._configure(cluster, space, "webhook", "0", port), "--enable-module"]
        webhook = self._run(bundle.path / "webhook-server", flags)
        webhook.wait_until(lambda: _accepts(port))
        self._register(cluster, bundle, port)
        flags = [self._configure(cluster, space, "manager", self._address, port)]
        self._run(bundle.path / "manager", flags)

    def _configure(self, cluster, space, called, metrics, port):
        config = {
            "healthProbeBindAddress": "0",
            "leaderElection": {"enabled": False},
            "metrics": {"bindAddress": metrics, "enableAuthnAuthz": False, "secureServing": False},
            "webhook": {"port": port},
        }
        data = {"controller_config.yaml": json.dumps(config)}
        return (
            f"--config={name(cluster.ensure(new('ConfigMap', f'lab-{called}', space, data=data)))}"
        )

    def _register(self, cluster, bundle, port):
        (csv,) = bundle.objects("ClusterServiceVersion")
        (hook,) = (
            hook
            for hook in csv["spec"]["webhookdefinitions"]
            if any(rule["resources"] == ["modules"] for rule in hook.get("rules", []))
        )
        client = {
            "url": f"https://127.0.0.1:{port}{hook['webhookPath']}",
            "caBundle": base64.b64encode(self._plane.certificate.read_bytes()).decode(),
        }
        kept = ("admissionReviewVersions", "failurePolicy", "rules", "sideEffects")
        webhook = {key: hook[key] for key in kept}
        webhook |= {"name": hook["generateName"], "clientConfig": client}
        cluster.ensure(new("ValidatingWebhookConfiguration", "kmm", webhooks=[webhook]))


def definitions(bundle):
    return list(map(crds.stored_version, bundle.objects("CustomResourceDefinition")))


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
