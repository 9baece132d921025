"""A real etcd and API server, and on request the DaemonSet controller and the scheduler."""

import fcntl
import json
import secrets
import shutil
import tempfile
from functools import partial
from pathlib import Path

import urllib3

from tests.lab import crds
from tests.lab.api import Api, ApiError, new
from tests.lab.certificates import self_signed
from tests.lab.etcd import Entry, Etcd
from tests.lab.process import Server, free_port, wait_for
from tests.lab.tools import CACHE, PACKAGES

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}
# The lab plays no service account controller, and taints its nodes itself.
ADMISSION_OFF = "ServiceAccount,TaintNodesByCondition"
DEVICE_TAINTS = "--feature-gates=DRADeviceTaints=true"
CRD_KEYS = "/registry/apiextensions.k8s.io/"


class ControlPlane:
    """A context manager. `api` and `kubeconfig` have every right; others go through RBAC."""

    controllers = "daemonset,resourceclaim-controller"

    def __init__(self, watch_cache=False):
        self._watch_cache = watch_cache
        self._servers = {}

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gpu-gitops-lab-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for server in reversed(self._servers.values()):
            server.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def reset(self):
        """Back to a cluster that holds the CRDs and nothing else."""
        self.restore(self._empty)

    def restore(self, saved):
        """Back to what `etcd.save()` gave, even if a test left the API server stopped."""
        written = self.etcd.restore(saved)
        if is_stopped := self._servers["api"].process.poll() is not None:
            self.start_api_server()
        if is_stopped or any(key.startswith(CRD_KEYS) for key in written):
            self.api.rediscover()
            self._await_crds()
        self._audit_offset = self._audit_log.stat().st_size

    def start_api_server(self, **env):
        server = self._servers["api"] = Server("kube-apiserver", self._arguments, self.folder, env)
        server.wait_until(self._is_ready)

    def stop_api_server(self):
        self._servers["api"].stop()

    def start_controllers(self, *more):
        """Starts the DaemonSet controller and the scheduler, unless they run."""
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        common += ["--kube-api-qps=1000", "--kube-api-burst=1000"]
        for name, extra in (
            ("kube-controller-manager", [f"--controllers={','.join([self.controllers, *more])}"]),
            ("kube-scheduler", [DEVICE_TAINTS]),
        ):
            if name not in self._servers:
                self._servers[name] = Server(name, common + extra, self.folder)

    def stop_controllers(self):
        for name in ("kube-controller-manager", "kube-scheduler"):
            if name in self._servers:
                self._servers.pop(name).stop()

    def token(self, namespace, account, seconds=3600):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        answer = self.api.request("POST", path, {"spec": {"expirationSeconds": seconds}})
        return answer["status"]["token"]

    def account_kubeconfig(self, namespace, account):
        """A kubeconfig with the rights of a ServiceAccount that exists."""
        user = {"token": self.token(namespace, account)}
        return self.write_kubeconfig(self.folder / f"{namespace}.{account}.kubeconfig", user)

    def write_kubeconfig(self, path, user, server=None):
        cluster = {"server": server or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": user}],
        }
        path.write_text(json.dumps(config))
        return path

    def audit(self):
        """The audit events of every ServiceAccount since the last reset."""
        lines = self._audit_log.read_bytes()[self._audit_offset :].split(b"\n")[:-1]
        return [json.loads(line) for line in lines]

    def _start(self):
        self.etcd = Etcd(self.folder)
        self._servers["etcd"] = self.etcd.server
        self._configure()
        self.etcd.server.wait_until(self.etcd.answers)

        # Installing the CRDs costs several times what starting does, so their keys are cached.
        server_version = next(iter(PACKAGES)).rpartition("=")[2]
        cache = CACHE / f"etcd-{server_version}-{crds.fingerprint()}.json"
        with cache.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not cache.exists():
                self._install_crds(cache)
                return
        self.etcd.restore({k: Entry(v) for k, v in json.loads(cache.read_bytes()).items()})
        self.start_api_server()
        self._await_crds()
        self._empty = self.etcd.save()

    def _install_crds(self, cache):
        self.start_api_server()
        for definition in crds.definitions():
            self.api.create(definition)
        self._await_crds()
        self._empty = self.etcd.save()
        staged = cache.with_suffix(".partial")
        staged.write_text(json.dumps({key: entry.value for key, entry in self._empty.items()}))
        staged.rename(cache)

    def _await_crds(self):
        for row in crds.upstream.SOURCES:
            blank = new(f"{row['kind']}.{row['name'].partition('.')[2]}", "")
            wait_for(partial(self.api.serves, blank), row["name"])

    def _configure(self):
        port, token = free_port(), secrets.token_hex(16)
        self.admin_token = token
        self.url = f"https://127.0.0.1:{port}"
        self.certificate, self.key = self_signed(self.folder)
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig", {"token": token})
        self.api = Api(self.url, token, self.certificate)
        self._audit_log, self._audit_offset = self.folder / "audit.log", 0
        self._audit_log.touch()
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (self.folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        self._arguments = [
            f"--etcd-servers={self.etcd.url}",
            "--etcd-compaction-interval=0",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://lab.invalid",
            f"--service-account-key-file={self.key}",
            f"--service-account-signing-key-file={self.key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
            DEVICE_TAINTS,
            "--runtime-config=resource.k8s.io/v1alpha3=true",
            f"--disable-admission-plugins={ADMISSION_OFF}",
            "--enable-priority-and-fairness=false",
            f"--watch-cache={str(self._watch_cache).lower()}",
            "--audit-policy-file=audit.json",
            f"--audit-log-path={self._audit_log}",
        ]

    def _is_ready(self):
        try:
            return self.api.request("GET", "/readyz") and self.api.get("Namespace", "default")
        except (ApiError, urllib3.exceptions.HTTPError):
            return False
