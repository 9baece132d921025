"""Cards that pods share by MPS, from install to removal, with an edit of each field."""

from tests.end_to_end import acts
from tests.end_to_end.story import Step, Story
from tests.lab.sites import L4, MASTER, several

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
            Step("time slicing", AT_ONCE, {"cards.gpu.mps": None, "cards.gpu.timeSlicing": 4}),
            Step("and back", "nothing", {"cards.gpu.mps": 4, "cards.gpu.timeSlicing": None}),
            Step("whole cards", AT_ONCE, {"cards.gpu.mps": None}),
            Step("shared again", "nothing", {"cards.gpu.mps": 2}),
            Step("absent", AT_ONCE, {"cards.state": "absent"}),
        ),
        _site_of(L4),
    ),
}
