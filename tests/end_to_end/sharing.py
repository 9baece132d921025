"""Cards that pods share by MPS and VMs as vGPUs: their lives, and an edit of each field."""

from dataclasses import replace

from tests.end_to_end import acts
from tests.end_to_end.story import Step, Story
from tests.lab.objects import name
from tests.lab.sites import A10, L4, MASTER, several

NODES = ["gpu-0", "gpu-1"]
OPERATOR = "operators.nvidiaGpu"
AT_ONCE, IN_TURN = "2 reloaded, 2 at once", "2 reloaded, 1 at once"


def _site_of(card):
    def prepare(site):
        site.version, site.machines = "4.20.4", [MASTER, *several("gpu", 2, [card] * 2)]

    return prepare


def _install(outcome, group):
    spec = {"defaults": 2, "openshift": {"version": "4.20"}, "operators": None}
    return Step("install", outcome, spec | {"nodeGroups": {"cards": {"nodes": NODES} | group}})


def failing(container, reason="CrashLoopBackOff"):
    def act(lab):
        with lab.acting():
            lab.machines["gpu-1"].failing = {container: reason} if reason else {}

    return act


def fault(flag, on=True):
    def act(lab):
        with lab.acting():
            faults = lab.machines["gpu-1"].faults
            (faults.add if on else faults.discard)(flag)

    return act


def delete_pods(word, nodes=NODES):
    def act(lab):
        for node in nodes:
            with lab.acting("kubectl-delete") as cluster:
                for pod in cluster.pods(node):
                    if word in name(pod):
                        cluster.delete(pod)

    return act


def _vgpus(**settings):
    stated = {"type": "A10-4Q", "managerImage": f"{MANAGER}:580.95.02"}
    gpu = {"model": "A10", "count": 2, "mode": "vgpu", "vgpu": stated}
    step = _install("2 rebooted, 2 drained, 1 at once", {"cpu": "intel", "gpu": gpu})
    return replace(step, edit=step.edit | {"operators": {"nvidiaGpu": settings}})


def _with_gdrcopy(policy):
    return policy["spec"] | {"gdrcopy": {"enabled": True}}


MANAGER, VGPU = "registry.example.com/nvidia/vgpu-manager", "cards.gpu.vgpu"
NEW_MANAGER = {f"{VGPU}.managerImage": f"{MANAGER}:580.105.06"}
MPS = {"model": "L4", "count": 2, "mps": 4, "driver": {"version": "580.126.20"}}
SHARING = {
    "mps": Story(
        "t4-passthrough",
        (
            _install("nothing", {"gpu": MPS}),
            Step(
                "daemon down",
                "1 reloaded, 1 at once, 1 broken",
                act=failing("mps-control-daemon-ctr"),
            ),
            Step("daemon back", "nothing", act=failing("mps-control-daemon-ctr", None)),
            Step("reboot", "1 rebooted", act=acts.reboot("gpu-0")),
            Step("replicas", AT_ONCE, {"cards.gpu.mps": 3}),
            Step("rename", AT_ONCE, {"cards.gpu.mps": {"replicas": 3, "rename": True}}),
            Step("plugin's env", "nothing", {f"{OPERATOR}.operands.devicePlugin.env": {"A": "b"}}),
            Step(
                "plugin's memory",
                IN_TURN,
                {f"{OPERATOR}.operands.devicePlugin.limits": {"memory": "1Gi"}},
            ),
            Step("driver's pod", IN_TURN, {"cards.gpu.driver.pullSecret": "nvidia"}),
            Step("time slicing", AT_ONCE, {"cards.gpu.mps": None, "cards.gpu.timeSlicing": 4}),
            Step("and back", "nothing", {"cards.gpu.mps": 4, "cards.gpu.timeSlicing": None}),
            Step("whole cards", AT_ONCE, {"cards.gpu.mps": None}),
            Step("shared again", "nothing", {"cards.gpu.mps": 2}),
            Step("absent", AT_ONCE, {"cards.state": "absent"}),
        ),
        _site_of(L4),
    ),
    "vgpu": Story(
        "t4-passthrough",
        (
            _vgpus(),
            Step("reboot", "1 rebooted", act=acts.reboot("gpu-0")),
            Step("type", AT_ONCE, {f"{VGPU}.type": "A10-12Q"}),
            Step("manager", AT_ONCE, NEW_MANAGER),
            Step("pull secret", AT_ONCE, {f"{VGPU}.pullSecret": "nvidia"}),
            Step("manager's env", AT_ONCE, {f"{OPERATOR}.operands.vgpuManager.env": {"A": "b"}}),
            Step(
                "maker's env", "nothing", {f"{OPERATOR}.operands.vgpuDeviceManager.env": {"A": "b"}}
            ),
            Step("GDRCopy", AT_ONCE, patches={"ClusterPolicy": _with_gdrcopy}),
            Step("as rendered", AT_ONCE, patches={}),
            Step("a VM holds one", "nothing", act=fault("gpu-in-use")),
            Step("type under a VM", "1 reloaded, 1 at once, 1 broken", {f"{VGPU}.type": "A10-8C"}),
            Step("the VM stops", "1 broken", act=fault("gpu-in-use", on=False)),
            Step("retry", "1 reloaded, 1 at once", act=delete_pods("device-manager", ["gpu-1"])),
            Step(
                "absent", "2 rebooted, 2 drained, 2 evicted, 2 at once", {"cards.state": "absent"}
            ),
        ),
        _site_of(A10),
    ),
    "vgpu-per-group": Story(
        "t4-passthrough",
        (
            _vgpus(),
            Step("NVIDIADrivers", AT_ONCE + ", 2 astray", {f"{OPERATOR}.driverPerGroup": True}),
            Step("orphans", "nothing", act=delete_pods("vgpu-manager-daemonset")),
            Step("manager", "2 outdated", NEW_MANAGER),
            Step("by hand", IN_TURN, act=delete_pods("vgpu-host-manager"), is_awaited=True),
            Step("type", AT_ONCE, {f"{VGPU}.type": "A10-24C"}),
            Step("back to the policy", AT_ONCE, {f"{OPERATOR}.driverPerGroup": None}),
        ),
        _site_of(A10),
    ),
}
