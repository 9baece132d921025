"""An edit of each field that a spec can set for NVIDIA's, AMD's and KMM's operators.

The operators hang while each edit is synced, so the verdict must first notice that it has not
reached the nodes.
"""

from tests.end_to_end import acts
from tests.end_to_end.lives import ABSENT, NO_RDMA, ON_26_7, PLUGIN, VERSION
from tests.end_to_end.story import Step, Story
from tests.lab.sites import CONNECTX_7
from tests.lab.standins.openshift import INTERNAL_REGISTRY

AMD, KMM, NVIDIA = ("amd-gpu-operator", "kmm-operator"), ("kmm-operator",), ("gpu-operator",)
DRIVER, MODULE = "*.gpu.driver", "*.kernelModules.simple-kmod"
AMD_IMAGES, SETTINGS = "operators.amdGpu.images", "operators.nvidiaGpu"
REGISTRY = "registry.example.com/gpu"
SIGN = {"keySecret": "signing-key", "certSecret": "signing-cert"}
SECRETS = ("signing-key", "second-key", "signing-cert", "registry")
TAINTS = {"*.tolerateTaints": ["example.com/gpu:NoSchedule"]}
TOGETHER, IN_TURN = "2 reloaded, 2 at once", "2 evicted, 2 reloaded, 1 at once"

AMD_DRIVER = Story(
    "amd-containers",
    (
        Step(
            "install",
            "2 rebooted, 2 drained, 1 at once",
            {"defaults": 2},
            acts.create_secrets("openshift-amd-gpu", *SECRETS),
        ),
        Step("parameters", TOGETHER, {f"{DRIVER}.parameters": ["noretry=1", "ras_enable=1"]}),
        Step("one parameter less", TOGETHER, {f"{DRIVER}.parameters": ["noretry=1"]}),
        Step("no parameters", TOGETHER, {f"{DRIVER}.parameters": None}),
        Step("pullSecret", "nothing", {f"{DRIVER}.pullSecret": "registry"}),
        Step("useSourceImage", "nothing", {f"{DRIVER}.useSourceImage": False}),
        Step("tolerateTaints", "nothing", TAINTS),
        Step(
            "upgrade with no reboot",
            IN_TURN,
            {VERSION: "7.0.3", f"{DRIVER}.upgrade": {"reboot": False, "drain": True}},
        ),
        Step(
            "upgrade in parallel",
            "2 evicted, 2 reloaded, 2 at once",
            {
                VERSION: "7.0.4",
                f"{DRIVER}.upgrade": {
                    "reboot": False,
                    "maxParallel": 2,
                    "maxUnavailable": "100%",
                    "force": True,
                    "timeoutSeconds": 60,
                },
            },
        ),
        Step("sign", "nothing", {f"{DRIVER}.sign": SIGN}),
        Step("another key", "2 outdated", {f"{DRIVER}.sign.keySecret": "second-key"}),
        Step("signed upgrade", "2 evicted, 2 reloaded, 2 at once", {VERSION: "7.0.5"}),
        Step("image", TOGETHER, {f"{DRIVER}.image": f"{REGISTRY}/amdgpu", f"{DRIVER}.sign": None}),
        Step(
            "prebuilt",
            "nothing",
            {f"{DRIVER}.source": "prebuilt", f"{DRIVER}.useSourceImage": None},
        ),
        Step(
            "inbox",
            "2 rebooted, 2 drained, 2 evicted, 1 at once, 2 broken",
            {DRIVER: {"source": "inbox"}},
        ),
    ),
    delayed=AMD,
)


def _two_mi300x(place):
    place.machines = [m for m in place.machines if m.name in ("master-0", "mi300x-0", "mi300x-1")]


AMD_OPERANDS = Story(
    "mixed",
    (
        Step(
            "install",
            "2 rebooted, 2 drained, 1 at once",
            {"mi300x.minNodes": 2, "mi300x.gpu.partition": None, "operators": None}
            | dict.fromkeys(("networks", "nodeGroups.h100", "nodeGroups.a100", "nodeGroups.v100")),
        ),
        Step("metrics", "nothing", {"*.gpu.metrics": True}),
        Step("serviceMonitor", "nothing", {"operators.amdGpu.serviceMonitor": False}),
        Step("plugin image", "nothing", {"*.gpu.devicePlugin": PLUGIN}),
        Step(
            "partition",
            "2 drained, 2 evicted, 2 reloaded, 1 at once",
            {"*.gpu.partition": "cpx-nps4"},
            acts.take_manual_steps,
            is_awaited=True,
        ),
        Step("naming", "nothing", {"*.gpu.devicePlugin.naming": "mixed"}),
        *(
            Step(
                f"{name} image", "nothing", {f"{AMD_IMAGES}.{name}": f"{REGISTRY}/{name.lower()}:2"}
            )
            for name in ("nodeLabeller", "metricsExporter", "configManager", "init", "utils")
        ),
        Step("no labeller", "nothing", {"*.gpu.labeller": False}),
        Step("no metrics", "nothing", {"*.gpu.metrics": False}),
    ),
    _two_mi300x,
    AMD,
)

AMD_VFS = Story(
    "amd-vf",
    (
        Step("install", "1 rebooted, 1 at once", {"defaults": 2}),
        Step("vfs", "1 reloaded, 1 at once", {"*.gpu.vfs": 4}),
        Step("one VF again", "1 reloaded, 1 at once", {"*.gpu.vfs": None}),
        Step("naming", "nothing", {"*.gpu.devicePlugin.naming": "single"}),
        Step("no plugin", "nothing", {"*.gpu.devicePlugin": {"enabled": False}}),
        Step("resourceName", "nothing", {"*.gpu.resourceName": "amd.com/mi300x"}),
    ),
    delayed=AMD,
)


def _with_connectx(place):
    for machine in place.machines[1:]:
        machine.devices.append(CONNECTX_7)


ALL_THREE = "3 reloaded, 3 at once"
KERNEL = "${KERNEL_FULL_VERSION}"
DOCKERFILE = "ARG DTK_AUTO\nFROM ${DTK_AUTO}\nRUN make modules\n"
KERNEL_MODULE = Story(
    "kernel-module",
    (
        Step("install", "nothing", act=acts.create_secrets("openshift-kmm", *SECRETS)),
        Step("parameters", ALL_THREE, {f"{MODULE}.parameters": ["number=2"]}),
        Step("no parameters", ALL_THREE, {f"{MODULE}.parameters": None}),
        Step("modules", ALL_THREE, {f"{MODULE}.modules": ["simple_kmod", "other_kmod"]}),
        Step("removeInTree", ALL_THREE, {f"{MODULE}.removeInTree": ["mlx5_ib"]}),
        Step("pullSecret", "nothing", {f"{MODULE}.pullSecret": "registry"}),
        Step("tolerateTaints", "nothing", TAINTS),
        Step("git", ALL_THREE, {f"{MODULE}.build.git": "https://git.example.com/fork.git"}),
        Step("directory", ALL_THREE, {f"{MODULE}.build.directory": "linux"}),
        Step("makeArguments", ALL_THREE, {f"{MODULE}.build.makeArguments": ["DEBUG=1"]}),
        Step("baseImage", ALL_THREE, {f"{MODULE}.build.baseImage": f"{REGISTRY}/base:1"}),
        Step(
            "firmware",
            ALL_THREE,
            {f"{MODULE}.build.firmware": "blobs", f"{MODULE}.firmwarePath": "/firmware"},
        ),
        Step("dockerfile", ALL_THREE, {f"{MODULE}.build": {"dockerfile": DOCKERFILE}}),
        Step("sign", ALL_THREE, {f"{MODULE}.sign": SIGN}),
        Step(
            "pushed image",
            ALL_THREE,
            {f"{MODULE}.image": f"{INTERNAL_REGISTRY}openshift-kmm/kmod:{KERNEL}"},
        ),
        Step("same tag", "3 outdated", {f"{MODULE}.build.dockerfile": f"{DOCKERFILE}RUN true\n"}),
        Step(
            "image",
            ALL_THREE,
            {f"{MODULE}.image": f"{REGISTRY}/kmod:{KERNEL}"}
            | dict.fromkeys(f"{MODULE}.{key}" for key in ("build", "sign", "pullSecret")),
        ),
        # As the plan asks, since KMM unloads with an account in the earlier namespace.
        Step("absent first", ALL_THREE, ABSENT),
        Step("namespace", "nothing", {"*.state": None, f"{MODULE}.namespace": "drivers"}),
    ),
    _with_connectx,
    KMM,
)


def nvidia_driver(is_per_group, edition):
    """Both groups keep one driver, so that it is the ClusterPolicy's unless asked otherwise."""
    unseen = "2 outdated" if edition == 1 else IN_TURN
    in_parallel = "2 evicted, 2 reloaded, 2 at once"
    # Each NVIDIADriver has a rollout of its own.
    in_turn = in_parallel if is_per_group else IN_TURN
    switched = "2 reloaded, 2 at once" if is_per_group else in_parallel
    return Story(
        "nvidia-rdma",
        (
            Step(
                "install",
                "nothing",
                ON_26_7
                | NO_RDMA
                | {"*.gpu.gpuDirect": ["storage", "gdrcopy"]}
                | {"defaults": edition, f"{SETTINGS}.driverPerGroup": is_per_group},
            ),
            Step("parameters", in_turn, {f"{DRIVER}.parameters": ["NVreg_EnableMSI=1"]}),
            Step(
                "other parameters",
                unseen if edition == 1 else in_turn,
                {f"{DRIVER}.parameters": ["NVreg_EnableMSI=0"]},
            ),
            Step("no parameters", in_turn, {f"{DRIVER}.parameters": None}),
            Step("env", in_turn, {f"{DRIVER}.env": {"DEBUG": "1"}}),
            Step("image", in_turn, {f"{DRIVER}.image": f"{REGISTRY}/driver"}),
            Step("pullSecret", "nothing", {f"{DRIVER}.pullSecret": "registry"}),
            Step("tolerateTaints", "nothing", TAINTS),
            Step("gdsVersion", in_turn, {f"{SETTINGS}.gdsVersion": "2.99.1"}),
            Step("gdrcopyVersion", in_turn, {f"{SETTINGS}.gdrcopyVersion": "v2.9"}),
            Step(
                "gpuDirect",
                in_turn,
                {"*.gpu.gpuDirect": None}
                | dict.fromkeys(f"{SETTINGS}.{key}Version" for key in ("gds", "gdrcopy")),
            ),
            Step("kernelModuleType", in_turn, {f"{DRIVER}.kernelModuleType": "proprietary"}),
            Step("jobs with shared memory", "nothing", act=acts.run_jobs_with_shared_memory),
            Step(
                "upgrade",
                in_parallel,
                {
                    VERSION: "580.95.05",
                    f"{DRIVER}.upgrade": {
                        "maxParallel": 2,
                        "maxUnavailable": "100%",
                        "deleteEmptyDir": True,
                        "force": True,
                        "drain": True,
                        "timeoutSeconds": 60,
                    },
                },
            ),
            Step(
                "prebuilt",
                "2 reloaded, 2 at once",
                {f"{DRIVER}.source": "prebuilt", VERSION: "580"},
            ),
            Step("driverPerGroup", switched, {f"{SETTINGS}.driverPerGroup": not is_per_group}),
        ),
        delayed=NVIDIA,
    )


def _operand_steps(*operands):
    for name in operands:
        path = f"{SETTINGS}.operands.{name}"
        yield Step(f"{name} env", "nothing", {f"{path}.env": {"DEBUG": name}})
        yield Step(f"{name} limits", "nothing", {f"{path}.limits": {"memory": "1Gi"}})


LAYOUT = {"layout": [{"cards": [0], "profiles": {"1g.10gb": 2, "2g.20gb": 1}}]}
NVIDIA_OPERANDS = Story(
    "nvidia-rdma",
    (
        Step("install", "nothing", ON_26_7 | NO_RDMA),
        *_operand_steps("toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter"),
        *_operand_steps("migManager", "nodeStatusExporter", "validator"),
        Step("requests", "nothing", {f"{SETTINGS}.operands.devicePlugin.requests": {"cpu": "1"}}),
        Step(
            "metricsConfig",
            "nothing",
            {
                f"{SETTINGS}.metricsConfig": "counters",
                f"{SETTINGS}.configMaps": {"counters": {"dcgm-metrics.csv": "# None.\n"}},
            },
        ),
        Step("serviceMonitor", "nothing", {f"{SETTINGS}.serviceMonitor": False}),
        Step(
            "an operand off", "nothing", {f"{SETTINGS}.operands.nodeStatusExporter.enabled": False}
        ),
        Step("no metrics", "nothing", {"*.gpu.metrics": False, f"{SETTINGS}.metricsConfig": None}),
        Step("timeSlicing", "nothing", {"*.gpu.timeSlicing": 2}),
        Step("replicas", "nothing", {"*.gpu.timeSlicing": 4}),
        Step("rename", "nothing", {"*.gpu.timeSlicing": {"replicas": 4, "rename": True}}),
        Step("no timeSlicing", "nothing", {"*.gpu.timeSlicing": None}),
        Step("mig", "1 reloaded, 1 at once", {"a100-80gb.gpu.mig": "1g.10gb"}),
        Step(
            "strategy",
            "nothing",
            {"a100-80gb.gpu.mig": {"profile": "1g.10gb", "strategy": "mixed"}},
        ),
        Step("layout", "1 reloaded, 1 at once", {"a100-80gb.gpu.mig": LAYOUT}),
        Step("no mig", "1 reloaded, 1 at once", {"a100-80gb.gpu.mig": None}),
    ),
    delayed=NVIDIA,
)

NVIDIA_FOR_VMS = Story(
    "t4-passthrough",
    (
        Step(
            "install",
            "1 rebooted, 1 drained, 1 at once",
            ON_26_7 | {"*.gpu.devicePlugin": None, "*.gpu.resourceName": None},
        ),
        *_operand_steps("vfioManager", "sandboxDevicePlugin"),
    ),
    delayed=NVIDIA,
)

FIELDS = {
    "amd-driver": AMD_DRIVER,
    "amd-operands": AMD_OPERANDS,
    "amd-vfs": AMD_VFS,
    "kernel-module": KERNEL_MODULE,
    "nvidia-driver": nvidia_driver(is_per_group=False, edition=1),
    "nvidia-driver-per-group": nvidia_driver(is_per_group=True, edition=2),
    "nvidia-operands": NVIDIA_OPERANDS,
    "nvidia-for-vms": NVIDIA_FOR_VMS,
}
