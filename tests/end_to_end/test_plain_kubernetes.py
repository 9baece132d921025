"""Operators from Helm charts, on a cluster that serves none of OpenShift's APIs."""

import json

import pytest

from tests.end_to_end.overlay import Verdict
from tests.lab.api import new
from tests.lab.hardware import UBUNTU
from tests.lab.objects import labels
from tests.lab.sites import MI210, T4, Site, several
from tests.reconciler.process import Process
from tests.support import charts
from tests.support.cli import run
from tests.support.git import Origin

pytestmark = [pytest.mark.lab, pytest.mark.extended]

NODES = ("gpu-0", "gpu-1")
GROUPS = ["", "apps", "nvidia.com", "amd.com", "kmm.sigs.x-k8s.io", "nfd.k8s-sigs.io"]
GROUPS += ["mellanox.com", "kubevirt.io", "hco.kubevirt.io", "rbac.authorization.k8s.io"]


def as_text(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def install(lab, card, objects):
    lab.start(Site(UBUNTU.version, [*several("cpu", 1), *several("gpu", 2, [card] * 2)]))
    lab.sync([new("Namespace", "gpus"), *objects])


def reader(lab):
    """RBAC refuses a list before the server finds that it has no such API."""
    rule = {"apiGroups": GROUPS, "resources": ["*"]}
    role = new("ClusterRole", "reader", rules=[rule | {"verbs": ["list", "watch"]}])
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"}
    account = {"kind": "ServiceAccount", "name": "reader", "namespace": "gpus"}
    binding = new("ClusterRoleBinding", "reader", roleRef=reference, subjects=[account])
    for obj in (new("ServiceAccount", "reader", "gpus"), role, binding):
        lab.api.create(obj)
    return lab.plane.account_kubeconfig("gpus", "reader")


def verdicts(lab, folder, kubeconfig, *builds):
    """Of each build: from the cluster, and from its dump."""
    file, dump = folder / "manifests.json", folder / "dump.json"
    for objects in builds:
        file.write_text(as_text(objects))
        collected = run("collect", file, "--kubeconfig", kubeconfig, "--file", dump)
        assert collected.code == 0, collected.stderr
        yield from (Verdict(file, "--kubeconfig", kubeconfig), Verdict(file, "--dump", dump))


def test_amds_chart(lab, tmp_path):
    # Kustomize gives every custom resource the namespace, and upstream's rules have none.
    own = [charts.device_config(), charts.amd_rule("gpus")]
    whole = [*charts.nfd(), deployment := charts.operator("amd"), *own]
    install(lab, MI210, whole)
    kubeconfig = reader(lab)

    def judged():
        return verdicts(lab, tmp_path, kubeconfig, whole, own)

    for verdict in judged():
        assert (verdict.state, tuple(verdict.nodes), verdict.warnings) == ("Ready", NODES, [])
        assert not [entry for entry in verdict.drift if entry["type"] != "Orphaned"]
        limits = {limit["reason"] for limit in verdict.json["notChecked"]}
        assert limits == {"HostDriver", "NoMachineConfigApi", "WorkloadNotRun"}
        assert (
            verdict.json["clusterId"] == lab.api.get("Namespace", "kube-system")["metadata"]["uid"]
        )
        assert {"name": "amd-gpu-operator", "version": "1.2.3"} in verdict.json["inventory"][
            "operators"
        ]

    started = run("init --kubeconfig", kubeconfig, cwd=tmp_path)
    assert "this cluster is no OpenShift" in started.stderr

    with lab.acting():
        lab.machines["gpu-1"].boot.modules = {"ext4"}
    for verdict in judged():
        assert verdict.broken == {"gpu-1": "Progressing ModuleNotInKernel"}
    lab.reboot("gpu-1")

    with lab.acting():
        for machine in lab.machines.values():
            machine.failing["amd"] = "CrashLoopBackOff"
    for verdict in judged():
        assert verdict.broken == dict.fromkeys(NODES, "Progressing OperatorInstalling")
        first = verdict.nodes["gpu-0"]["checks"][0]
        assert first["cause"] == "OperatorPodDown" and first["next"].startswith("kubectl -n gpus")

    with lab.acting():
        lab.api.patch(deployment, {"spec": {"replicas": 0}})
    for verdict in judged():
        assert verdict.broken == dict.fromkeys(NODES, "NotReady OperatorFailed")


def test_nvidias_chart_under_the_reconciler(lab, tmp_path):
    parts = ("toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "nodeStatusExporter")
    spec = {part: {"enabled": part == "devicePlugin"} for part in (*parts, "driver")}
    policy = new("ClusterPolicy", "cluster-policy", spec=spec | {"operator": {}, "daemonsets": {}})
    policy["spec"]["mig"] = {"strategy": "single"}
    policy["spec"]["driver"] = {
        "repository": "nvcr.io/nvidia",
        "image": "driver",
        "version": "595.91.07",
    }
    install(lab, T4, [*charts.nfd(), charts.operator("nvidia"), policy])
    node = lab.api.get("Node", "gpu-0")
    assert "feature.node.kubernetes.io/pci-0302_10de.present" in labels(node)

    origin = Origin(tmp_path)
    origin.commit({"gpu/policy.json": as_text([policy])})
    options = ["--repo", origin.url, "--path", "gpu", "--kubeconfig", reader(lab)]
    process = Process(tmp_path / "run", ["reconcile", *options, "--debounce=100ms", "--poll=1s"])

    def await_states(*states):
        def holds():
            if "status/gpu" not in origin.branches():
                return False
            nodes = json.loads(origin.read("status/gpu", "status/gpu/verdict.json"))["nodes"]
            return [node["state"] for node in nodes] == list(states)

        process.wait_for(holds, f"the verdict to say {states}")

    try:
        await_states("Ready", "Ready")
        with lab.acting():
            lab.machines["gpu-1"].faults.add("unhealthy-gpu")
        await_states("Ready", "NotReady")
    finally:
        process.stop()
