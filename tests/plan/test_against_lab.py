"""The reboots that a plan forecasts are those that the lab's stand-ins then make."""

import pytest

from gitops.plan.model import Action
from gitops.sources.cluster import ClusterSource
from gitops.stack.needs import PLAN_NEEDS
from tests.end_to_end.overlay import on
from tests.plan.cases import AMD, GONE, RDMA, ROLE, T4, VF, file, find, machine_config

pytestmark = pytest.mark.lab

BLACKLIST = "/etc/modprobe.d/amdgpu-blacklist.conf"
FILE, OURS = "spec.config.storage.files.0", "MachineConfig/99-mi210-gpu-gitops"
SOURCE = f"{FILE}.contents.source"
NEW_DRIVER = AMD.group("gpu.driver.version", "6.4.3")
WITH_ARGUMENT = AMD.group("host.kernelArguments", ["hugepages=8"])
SSH_KEY = {"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["ssh-ed25519 AAAA"]}]}}
T4_ARGUMENTS = find(T4.objects, "MachineConfig")["spec"]["kernelArguments"]
BOTH, NONE = "gpu-0 gpu-1", ""


def _upgraded(group):
    gpu = group["gpu"] | {"driver": {"version": "580.105.08"}}
    return group | {"gpu": gpu, "rdma": group["rdma"] | {"driver": {"version": "25.04-0.6.1.0-3"}}}


# The edit, and the nodes that reboot.
EDITS = {
    "a kernel argument": (WITH_ARGUMENT, BOTH),
    "a file re-encoded": (AMD.patch(OURS, SOURCE, "data:,blacklist%20amdgpu%0A"), BOTH),
    "overwrite left to its default": (AMD.patch(OURS, f"{FILE}.overwrite", GONE), NONE),
    "a newer Ignition version": (AMD.patch(OURS, "spec.config.ignition.version", "3.4.0"), NONE),
    "a label on a MachineConfig": (AMD.patch(OURS, "metadata.labels.team", "gpu"), NONE),
    "a role that no pool takes": (AMD.patch(OURS, ("metadata", "labels", ROLE), "other"), BOTH),
    "the role becomes worker": (AMD.patch(OURS, ("metadata", "labels", ROLE), "worker"), NONE),
    "a MachineConfig renamed": (AMD.patch(OURS, "metadata.name", "98-mi210"), BOTH),
    "a worker file": (AMD.add(machine_config("50-a", "worker", file("/etc/a"))), BOTH),
    "a master file": (AMD.add(machine_config("50-a", "master", file("/etc/a"))), "master-0"),
    "a worker file that the pool's own overrides": (
        AMD.add(machine_config("99-z", "worker", file(BLACKLIST))),
        NONE,
    ),
    "a file that loses by name": (AMD.add(machine_config("00-a", "mi210", file(BLACKLIST))), NONE),
    "a file that wins by name": (AMD.add(machine_config("99-z", "mi210", file(BLACKLIST))), BOTH),
    "an SSH key": (AMD.add(machine_config("50-a", "worker", ignition=SSH_KEY)), NONE),
    "the signature policy": (
        AMD.add(machine_config("50-a", "worker", file("/etc/containers/policy.json", "{}"))),
        NONE,
    ),
    "a pause that is synced after the MachineConfig": (
        WITH_ARGUMENT.patch("MachineConfigPool", "spec.paused", True),
        BOTH,
    ),
    "maxUnavailable": (AMD.patch("MachineConfigPool", "spec.maxUnavailable", 2), NONE),
    "a node leaves its group": (AMD.group("nodes", ["gpu-0"]), "gpu-1"),
    "the group goes absent": (AMD.group("state", "absent"), BOTH),
    "a driver version": (NEW_DRIVER, BOTH),
    "a driver version, with no reboot": (
        NEW_DRIVER.group("gpu.driver.upgrade.reboot", False),
        NONE,
    ),
    "a driver version, by hand": (NEW_DRIVER.group("gpu.driver.rollout", "manual"), NONE),
    "a module parameter": (AMD.group("gpu.driver.parameters", ["debug=1"]), NONE),
    "the inbox driver": (AMD.group("gpu.driver", {"source": "inbox"}), BOTH),
    "kernel arguments reordered": (
        T4.patch("MachineConfig", "spec.kernelArguments", T4_ARGUMENTS[::-1]),
        "gpu-0",
    ),
    "a resource renamed": (T4.group("gpu.resourceName", "nvidia.com/t4"), NONE),
    "a pool deleted from Git": (T4.drop("MachineConfigPool"), NONE),
    "a group deleted outright": (T4.set("nodeGroups", {}), "gpu-0"),
    "the worker pool in place of its own": (T4.group("pool", "worker"), "gpu-0"),
    "an NVIDIA driver and DOCA": (
        RDMA.set("nodeGroups", {k: _upgraded(v) for k, v in RDMA.spec["nodeGroups"].items()}),
        NONE,
    ),
    "SR-IOV VFs": (
        RDMA.group("rdma.sriov.roce.interfaces", ["eno1np0"]).group("rdma.sriov.roce.vfs", 4),
        "gpu-0",
    ),
    "a single node's CPU": (VF.group("cpu", "amd"), "sno-0"),
    "a worker file on a single node": (
        VF.add(machine_config("50-a", "worker", file("/etc/a"))),
        NONE,
    ),
}
# Slow ones, whose like a story or another row holds to the lab too.
TOLD_ELSEWHERE = (
    *("a driver version", "a driver version, with no reboot", "a module parameter"),
    *("an NVIDIA driver and DOCA", "the group goes absent", "a kernel argument"),
    *("a MachineConfig renamed", "a worker file", "a master file", "a file that wins by name"),
)


def rebooted_by(lab, objects):
    before = lab.reboots()
    lab.sync(objects)
    return {node for node, count in lab.reboots().items() if count > before[node]}


def forecast(cluster):
    reboots = [d for d in cluster.disruptions if d.action is Action.REBOOT and not d.waits_for]
    # The lab's only node that no group lists is its master.
    masters = {"master-0" for d in reboots if "other control plane nodes" in d.other_nodes}
    return {node for d in reboots for node in d.nodes} | masters


def read(lab):
    return ClusterSource(lab.kubeconfig).read(PLAN_NEEDS)


def marks(name):
    return [on(EDITS[name][0].name), *[pytest.mark.extended] * (name in TOLD_ELSEWHERE)]


@pytest.mark.parametrize(
    ("edited", "nodes"),
    [pytest.param(*row, id=name, marks=marks(name)) for name, row in EDITS.items()],
)
def test_the_forecast_is_what_the_lab_does(converged, edited, nodes):
    example = next(each for each in (AMD, T4, RDMA, VF) if each.name == edited.name)
    lab = converged(edited.name)
    offline, live = example.to(edited), example.to(edited, read(lab))
    rebooted = rebooted_by(lab, edited.objects)
    assert forecast(offline) == forecast(live) == rebooted == set(nodes.split())


@on(T4.name)
def test_a_pause_that_only_the_cluster_knows_of_holds_the_reboot(converged):
    lab, edited = converged(T4.name), T4.group("cpu", "intel")
    lab.api.patch(lab.api.get("MachineConfigPool", "t4"), {"spec": {"paused": True}}, "kubectl")
    (reboot,) = T4.to(edited, read(lab)).disruptions
    assert "paused" in reboot.waits_for
    assert rebooted_by(lab, edited.objects) == set()
