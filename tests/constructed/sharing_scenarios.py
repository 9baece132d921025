"""Cards that are shared by MPS, split into vGPUs, or given to Kata containers."""

from tests.constructed import changes as c
from tests.constructed import parts
from tests.constructed.clusters import NVIDIA, T4, VGPU, sharing
from tests.constructed.table import BOTH, On
from tests.constructed.world import JUST_NOW, manifest, minutes_ago

mps, vgpu, sandbox = On("nvidia_mps"), On("nvidia_vgpu"), On("nvidia_sandbox")
POLICY, DAEMON = ("ClusterPolicy", "policy"), "mps-control-daemon"
SLICED = c.commit("ConfigMap", "sharing", "data.any", sharing("timeSlicing"))
UNLABELLED = c.label("nvidia.com/mps.capable", None), c.delete("Pod", f"{DAEMON}-gpu-1")
EDITED = c.put("ConfigMap", "sharing", "metadata.managedFields", [{"time": minutes_ago(60)}])


def _replaced(operand):
    return c.put("Pod", f"{operand}-gpu-1", "metadata.creationTimestamp", minutes_ago(50))


MPS = [
    mps.fault(
        "The MPS control daemon crashes", "PodCrashing", c.failing(DAEMON, "CrashLoopBackOff")
    ),
    mps.fault(
        "The MPS control daemon has no pod", "PodMissing", c.delete("Pod", f"{DAEMON}-gpu-1")
    ),
    mps.fault(
        "The node still slices time, at the count that MPS would give",
        "PodMissing",
        *UNLABELLED,
        cause="MpsNodeUnlabelled",
    ),
    mps.fault(
        "The daemon crashes under a config that another repository holds",
        "PodCrashing",
        c.forget("ConfigMap", "sharing"),
        c.failing(DAEMON, "CrashLoopBackOff"),
    ),
    mps.fault(
        "The daemon mounts another ConfigMap than Git's",
        "NotReconciled",
        c.put("DaemonSet", DAEMON, "spec.template.spec.volumes", [{"configMap": {"name": "old"}}]),
        nodes=BOTH,
    ),
    mps.fault(
        "The config was edited to time slicing, and MPS stays", "MpsLeftOn", SLICED, nodes=BOTH
    ),
    mps.fault(
        "The config was edited to MPS, and only feature discovery was restarted",
        "MpsNotRead",
        EDITED,
        _replaced("gpu-feature-discovery"),
        _replaced(DAEMON),
    ),
    mps.fine(
        "The node's label has picked an MPS config that was just added", EDITED, _replaced(DAEMON)
    ),
    mps.fine(
        "The config was edited to MPS, and the plugin was restarted too",
        EDITED,
        _replaced("gpu-feature-discovery"),
        _replaced(DAEMON),
        c.status("Pod", "device-plugin-daemonset-gpu-1", minutes_ago(50), Ready=True),
    ),
    mps.wait(
        "The config has just been edited to time slicing",
        "MpsLeftOn",
        SLICED,
        c.touch("ConfigMap", "sharing"),
        nodes=BOTH,
    ),
    mps.fault(
        "The plugin does not start with MPS under the mixed strategy",
        "PodCrashing",
        c.commit(*POLICY, "spec.mig.strategy", "mixed"),
        c.failing("device-plugin-daemonset", "CrashLoopBackOff"),
        cause="MistakeInGit",
    ),
]

MANAGER, MAKER = "vgpu-manager-daemonset", "vgpu-device-manager"
TYPE, STATE = "nvidia.com/vgpu.config", "nvidia.com/vgpu.config.state"
MEDIATED = "permittedHostDevices.mediatedDevices"
FAILED, UNLOADED = c.label(STATE, "failed"), c.kernel_modules(nvidia_vgpu_vfio=False)
PREVIOUS_TYPE = c.advertise(VGPU, 0), c.advertise("nvidia.com/GRID_A100D-40C", 8)
PER_GROUP = c.commit(*POLICY, "spec.driver.useNvidiaDriverCRD", True)


def _orphan(world):
    containers = [{"name": "nvidia-vgpu-manager-ctr", "image": "r.example.com/vgpu-manager:1"}]
    spec = {"nodeName": "gpu-1", "containers": containers}
    labels = {"controller-revision-hash": "old"}
    world.store(manifest("Pod", "earlier", NVIDIA, labels=labels, spec=spec))


def _own_configs(world):
    data = {"config.yaml": "vgpu-configs: {mine: [{vgpu-devices: {A100D-20C: 4}}]}"}
    world.sync(manifest("ConfigMap", "vgpus", NVIDIA, data=data))
    world.commit(*POLICY, "spec.vgpuDeviceManager.config.name", "vgpus")


def _parameters_edited(world):
    world.commit(*POLICY, "spec.vgpuManager.kernelModuleConfig.name", "parameters")
    live = world.sync(manifest("ConfigMap", "parameters", NVIDIA, data={"nvidia.conf": "a=1"}))
    owned = {"f:data": {"f:nvidia.conf": {}}}
    live["metadata"]["managedFields"] = [{"time": minutes_ago(60), "fieldsV1": owned}]
    template = world.get("DaemonSet", MANAGER)["spec"]["template"]["spec"]
    template["volumes"] = [{"configMap": {"name": "parameters"}}]


def _made_by_kubevirt(world):
    """The way that Red Hat documents: the operator only loads the driver."""
    for block, name in (
        ("vgpuDeviceManager", MAKER),
        ("sandboxDevicePlugin", "sandbox-device-plugin-daemonset"),
    ):
        world.commit(*POLICY, f"spec.{block}.enabled", False)
        world.delete("DaemonSet", name)
    entry = {"mdevNameSelector": "GRID A100D-20C", "resourceName": VGPU}
    world.commit("HyperConverged", "", f"spec.{MEDIATED}", [entry])
    world.set("KubeVirt", "", f"spec.configuration.{MEDIATED}", [entry])


def _manager_as_a_driver(world):
    world.delete("DaemonSet", MANAGER)
    spec = {"driverType": "vgpu-host-manager", "version": "580.1"}
    driver = world.sync(manifest("NVIDIADriver", "vgpu", spec=spec), status={"state": "ready"})
    images = {"nvidia-driver-ctr": "r.example.com/vgpu-manager:580.1-rhel9"}
    labels = {"app.kubernetes.io/component": "nvidia-vgpu-host-manager"}
    parts.add_operand(world, "nvidia-vgpu-host-manager", NVIDIA, driver, images, labels)


VGPUS = [
    vgpu.fault("The vGPU manager crashes", "PodCrashing", c.failing(MANAGER, "CrashLoopBackOff")),
    vgpu.fault("The vGPU manager is Ready, and has loaded nothing", "DriverStarting", UNLOADED),
    vgpu.wait(
        "The vGPU manager is still compiling",
        "DriverStarting",
        UNLOADED,
        c.status("Pod", f"{MANAGER}-gpu-1", JUST_NOW, Ready=True),
    ),
    vgpu.fault(
        "The vGPU manager runs another image than Git's",
        "NotReconciled",
        c.commit(*POLICY, "spec.vgpuManager.version", "580.2"),
        nodes=BOTH,
        says="580.2",
    ),
    vgpu.fault(
        "The vGPU manager was loaded before its parameters were edited",
        "ParametersNotLoaded",
        _parameters_edited,
        c.status("Pod", f"{MANAGER}-gpu-0", minutes_ago(50), Ready=True),
    ),
    vgpu.wait(
        "The node waits its turn for a new vGPU manager",
        "DriverUpgrading",
        c.new_revision(MANAGER, at=JUST_NOW),
    ),
    vgpu.fault(
        "NVIDIADrivers are turned on, and none runs the vGPU manager",
        "NoDriverSelectsNode",
        PER_GROUP,
        nodes=BOTH,
        says="vgpu-host-manager",
    ),
    vgpu.fine("An NVIDIADriver runs the vGPU manager", PER_GROUP, _manager_as_a_driver),
    vgpu.fault(
        "The NVIDIADriver's vGPU manager waits to be replaced by hand",
        "DriverOutdated",
        PER_GROUP,
        _manager_as_a_driver,
        c.new_revision("vgpu-host-manager"),
    ),
    vgpu.fine("An earlier vGPU manager still runs", _orphan, warning="VgpuManagerOrphaned"),
    vgpu.fault(
        "The vGPU manager is left to a host that has none",
        "ModuleNotInKernel",
        c.commit(*POLICY, "spec.vgpuManager.enabled", False),
        UNLOADED,
    ),
    vgpu.fault(
        "The device manager crashes under a label that says success",
        "PodCrashing",
        c.failing(MAKER, "CrashLoopBackOff"),
    ),
    vgpu.fault("The vGPUs could not be made", "LayoutFailed", FAILED),
    vgpu.fault("The vGPUs stay pending", "LayoutPending", c.label(STATE, "pending")),
    vgpu.fault(
        "Success is that of the previous type, with no expectations",
        "LayoutPending",
        c.without_expectations,
        *PREVIOUS_TYPE,
        says="still has nvidia.com/GRID_A100D-40C",
    ),
    vgpu.fault("The node is labelled for another type", "LabelMissing", c.label(TYPE, "A100D-40C")),
    vgpu.fault("One card has no vGPUs", "CountMismatch", c.advertise(VGPU, 12)),
    vgpu.fault(
        "The plugin finds no vGPU, with no expectations",
        "NotAdvertised",
        c.without_expectations,
        c.advertise(VGPU, 0),
    ),
    vgpu.fault(
        "The mediated device has not reached KubeVirt",
        "NotPermitted",
        c.put("KubeVirt", "", f"spec.configuration.{MEDIATED}", []),
        nodes=BOTH,
    ),
    vgpu.fault(
        "KubeVirt permits another mediated type under the name",
        "NotPermitted",
        lambda w: w.get("KubeVirt")["spec"]["configuration"]["permittedHostDevices"][
            "mediatedDevices"
        ][0].update(mdevNameSelector="GRID A100D-40C"),
        nodes=BOTH,
        says="mediated type",
    ),
    vgpu.fine("KubeVirt makes and advertises the vGPUs", _made_by_kubevirt),
    vgpu.fault(
        "KubeVirt has made no vGPU, with no expectations",
        "CountMismatchWithoutPlugin",
        _made_by_kubevirt,
        c.without_expectations,
        c.put("Node", "gpu-1", "status", {"capacity": None, "allocatable": None}),
    ),
    vgpu.fault(
        "The label names a type of another card",
        "LayoutFailed",
        c.group(labels=None),
        c.label(TYPE, "A10-4Q"),
        FAILED,
        cause="VgpuTypeOfOtherCard",
    ),
    vgpu.fault(
        "The label names a config that the site's ConfigMap lacks",
        "LayoutFailed",
        _own_configs,
        c.group(labels=None),
        c.label(TYPE, "mine", node="gpu-0"),
        FAILED,
        cause="VgpuConfigUnknown",
    ),
    vgpu.fault(
        "A VM held a vGPU while the type changed",
        "LayoutFailed",
        FAILED,
        *PREVIOUS_TYPE,
        cause="VgpuChangeNotRetried",
    ),
    vgpu.fault(
        "The kernel is too new for mediated devices",
        "LayoutFailed",
        FAILED,
        c.put("Node", "gpu-1", "status.nodeInfo.kernelVersion", "6.12.0-55.el10_0.x86_64"),
        cause="VgpuWithoutMdev",
    ),
    vgpu.fault(
        "SR-IOV is off in the BIOS",
        "PodNotReady",
        c.containers(MAKER, c.waiting("main"), init=[c.running("vgpu-manager-validation")]),
        cause="VgpuHasNoParents",
    ),
]

KATA_PLUGIN = "nvidia-kata-sandbox-device-plugin-daemonset"


def _for_kata(world):
    world.commit(*POLICY, "spec.sandboxWorkloads.mode", "kata")
    world.commit(*POLICY, "spec.kataSandboxDevicePlugin.enabled", True)
    parts.add_operand(world, KATA_PLUGIN, NVIDIA, world.get(*POLICY))


KATA = [
    sandbox.unknown(
        "The sandboxes are Kata's", "ModeNotJudged", _for_kata, nodes=BOTH, says="Kata"
    ),
    sandbox.unknown(
        "An earlier release's Kata manager is on",
        "ModeNotJudged",
        c.commit(*POLICY, "spec.kataManager.enabled", True),
        nodes=BOTH,
        says="Kata",
    ),
    sandbox.fault(
        "Kata's plugin has no DaemonSet",
        "OperandMissing",
        _for_kata,
        c.delete("DaemonSet", KATA_PLUGIN),
        nodes=BOTH,
    ),
    sandbox.fault(
        "Kata's plugin advertises no card",
        "NotAdvertised",
        _for_kata,
        *(c.advertise(T4, 0, node=node) for node in BOTH),
        nodes=BOTH,
    ),
    vgpu.unknown(
        "vGPUs are to go to Kata containers",
        "ModeNotJudged",
        c.commit(*POLICY, "spec.sandboxWorkloads.mode", "kata"),
        nodes=BOTH,
        says="Kata",
    ),
]
