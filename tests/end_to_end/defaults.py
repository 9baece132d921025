"""Every default that the plan knows of comes and goes, and no operator may act on that."""

from tests.end_to_end.fields import SETTINGS, TAINTS
from tests.end_to_end.lives import NO_RDMA, ON_26_7, VERSION
from tests.end_to_end.story import Step, Story
from tests.plan.restating import left_out, spelt_out


def _coming_and_going(*kinds):
    return (
        Step(
            "defaults spelt out", "nothing", patches=dict.fromkeys(kinds, spelt_out), is_idle=True
        ),
        Step("defaults left out", "nothing", patches=dict.fromkeys(kinds, left_out), is_idle=True),
        Step("as rendered", "nothing", patches={}, is_idle=True),
    )


def _driver_off(policy):
    return policy["spec"] | {"driver": policy["spec"]["driver"] | {"enabled": False}}


# With no toleration, `daemonsets` would go back to being empty, which server-side apply refuses.
NVIDIA = ON_26_7 | NO_RDMA | TAINTS
DEFAULTS = {
    "nvidia": Story(
        "nvidia-rdma", (Step("install", "nothing", NVIDIA), *_coming_and_going("ClusterPolicy"))
    ),
    "nvidia-per-group": Story(
        "nvidia-rdma",
        (
            Step("install", "nothing", NVIDIA | {f"{SETTINGS}.driverPerGroup": True}),
            *_coming_and_going("ClusterPolicy", "NVIDIADriver"),
            Step("driver.enabled off", "nothing", patches={"ClusterPolicy": _driver_off}),
            Step(
                "a version all the same",
                "2 evicted, 2 reloaded, 2 at once",
                {VERSION: "580.95.05"},
                patches={"ClusterPolicy": _driver_off},
            ),
        ),
    ),
    "amd": Story(
        "amd-containers",
        (
            Step("install", "2 rebooted, 2 drained, 1 at once", {"*.gpu.metrics": True}),
            *_coming_and_going("DeviceConfig"),
        ),
    ),
    "kernel-module": Story(
        "kernel-module", (Step("install", "nothing"), *_coming_and_going("Module"))
    ),
}
