"""The life of a cluster whose GPUs go through DRA, and an edit of each field that DRA has."""

from tests.end_to_end import acts
from tests.end_to_end.lives import ABSENT
from tests.end_to_end.story import Step, Story
from tests.lab.hardware import Machine

SETTINGS = "operators.nvidiaGpu."
NVIDIA, AMD = "h200.gpu.", "mi300x.gpu."
RESERVED = {"key": "example.com/reserved", "effect": "NoSchedule"}


def only(vendor):
    def prepare(site):
        site.machines = [m for m in site.machines if m.name.startswith(("master", vendor))]
        # KMM looks for a new image from some worker other than the one that it upgrades.
        site.machines += [Machine("cpu-0")] * (vendor == "mi300x")

    return prepare


ONLY_NVIDIA = {"nodeGroups.mi300x": None, f"{NVIDIA}driver.version": "595.91.07"}
ONLY_AMD = {"nodeGroups.h200": None, f"{AMD}driver.version": "30.20.1"}
CARDS = {"model": "H200-SXM", "count": 8, "allocation": "dra", "driver": {"version": "580.126.20"}}
SECOND_GROUP = {"nodes": ["h200-1"], "gpu": CARDS}

NVIDIA_LIFE = Story(
    "dra",
    (
        Step("install", "nothing", ONLY_NVIDIA),
        Step("node down", "1 broken", act=acts.power("h200-1", on=False)),
        Step("node back", "1 rebooted", act=acts.power("h200-1", on=True)),
        Step("operator restart", "nothing", act=acts.restart_operators),
        Step(
            "automatic upgrade",
            "2 evicted, 2 reloaded, 1 at once",
            {f"{NVIDIA}driver.version": "580.126.20"},
        ),
        Step(
            "manual upgrade",
            "2 outdated",
            {f"{NVIDIA}driver.version": "580.105.08", f"{NVIDIA}driver.rollout": "manual"},
        ),
        Step(
            "by hand",
            "2 evicted, 2 reloaded, 1 at once",
            act=acts.delete_nvidia_driver("h200-0", "h200-1"),
            is_awaited=True,
        ),
        Step(
            "kernel upgrade",
            "3 rebooted, 2 drained, 2 evicted, 2 at once",
            act=acts.upgrade_openshift,
        ),
        Step("absent", "2 reloaded, 2 at once", ABSENT),
        # The lab's driver outlives its pod, and so does a job that nobody has stopped.
        Step(
            "device plugin",
            "2 evicted, 2 reloaded, 2 at once",
            {"*.state": None, f"{NVIDIA}allocation": None},
        ),
        Step("absent again", "2 reloaded, 2 at once", ABSENT),
        Step(
            "back to DRA", "2 reloaded, 2 at once", {"*.state": None, f"{NVIDIA}allocation": "dra"}
        ),
    ),
    only("h200"),
)
NVIDIA_ONE_OF_TWO = Story(
    "dra",
    (
        Step(
            "install",
            "nothing",
            ONLY_NVIDIA | {"h200.nodes": ["h200-0"], "nodeGroups.spare": SECOND_GROUP},
        ),
        Step("one group absent", "1 reloaded, 1 at once", {"spare.state": "absent"}),
        # A job has outlived the old driver's pod, and its claim keeps the new driver out.
        Step(
            "that group back",
            "1 reloaded, 1 at once, 1 broken",
            {"spare.state": None, "spare.gpu.driver.version": "595.91.07"},
        ),
        Step("claims end", "2 evicted, 1 reloaded, 1 at once", act=acts.stop_pods_with_claims),
    ),
    only("h200"),
    # Or it and NFD undo each other's owner label between two waves, and the lab never rests.
    delayed=("gpu-operator",),
)
NVIDIA_FIELDS = Story(
    "dra",
    (
        Step("install", "nothing", ONLY_NVIDIA),
        Step("compute domains", "nothing", {f"{SETTINGS}computeDomains": True}),
        Step("gate", "nothing", {f"{SETTINGS}draFeatureGates": {"NVMLDeviceHealthCheck": True}}),
        Step("no gate", "nothing", {f"{SETTINGS}draFeatureGates": None}),
        Step("env", "nothing", {f"{SETTINGS}operands.draDriver.env": {"LOG_VERBOSITY": "6"}}),
        Step("limits", "nothing", {f"{SETTINGS}operands.draDriver.limits": {"memory": "1Gi"}}),
        Step("DCGM", "nothing", {f"{SETTINGS}operands.dcgm.enabled": True}),
        Step("no metrics", "nothing", {f"{NVIDIA}metrics": False}),
        Step("taints", "nothing", {"h200.tolerateTaints": [RESERVED["key"]]}),
        Step("no compute domains", "nothing", {f"{SETTINGS}computeDomains": None}),
    ),
    only("h200"),
    delayed=("gpu-operator",),
)
AMD_LIFE = Story(
    "dra",
    (
        Step("install", "1 rebooted, 1 drained, 1 at once", ONLY_AMD),
        Step("node down", "1 broken", act=acts.power("mi300x-0", on=False)),
        Step("node back", "1 rebooted", act=acts.power("mi300x-0", on=True)),
        Step("image", "nothing", {"operators.amdGpu.images.draDriver": "example.com/dra:v1.1.0"}),
        Step("upgrade", "1 broken", {f"{AMD}driver.version": "7.0.3"}),
        Step(
            "claims end",
            "1 rebooted, 1 evicted, 1 at once",
            act=acts.stop_pods_with_claims,
            is_awaited=True,
        ),
        Step("partition", "1 broken", {f"{AMD}partition": "cpx-nps4"}),
        Step(
            "partition taint",
            "1 drained, 1 evicted, 1 reloaded, 1 at once",
            act=acts.take_manual_steps,
            is_awaited=True,
        ),
        Step("absent", "1 rebooted, 1 drained, 1 evicted, 1 at once", ABSENT),
        Step(
            "device plugin",
            "1 rebooted, 1 drained, 1 at once",
            {"*.state": None, f"{AMD}allocation": None},
        ),
    ),
    only("mi300x"),
)


def one_worker(site):
    site.machines = [m for m in site.machines if m.name.startswith(("master", "mi300x"))]


AMD_ONE_WORKER = Story(
    "dra",
    (
        Step("install", "1 rebooted, 1 drained, 1 at once", ONLY_AMD | {f"{AMD}allocation": None}),
        Step(
            "upgrade",
            "1 evicted, 1 reloaded, 1 at once, 1 broken",
            {f"{AMD}driver.version": "7.0.3"},
        ),
    ),
    one_worker,
)

DRA = {
    "dra-nvidia": NVIDIA_LIFE,
    "dra-nvidia-one-of-two": NVIDIA_ONE_OF_TWO,
    "dra-nvidia-fields": NVIDIA_FIELDS,
    "dra-amd": AMD_LIFE,
    "amd-one-worker": AMD_ONE_WORKER,
}
