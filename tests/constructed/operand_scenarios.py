"""What the pods and the counts of every chain share."""

from tests.constructed import changes as c
from tests.constructed import consistency, parts
from tests.constructed.table import BOTH, On
from tests.constructed.world import JUST_NOW, LONG_AGO

on, vf = On("amd_containers"), On("amd_vf")
CONFIG, PLUGIN = ("DeviceConfig", "cards"), "cards-device-plugin"
SCC_MESSAGE = (
    "Error creating: pods is forbidden: unable to validate against any security context constraint"
)


def _rolled_back(world):
    """The template changed and changed back, so the old pods are current by their hash alone."""
    daemon_set = world.get("DaemonSet", PLUGIN)
    daemon_set["metadata"]["annotations"]["deprecated.daemonset.template.generation"] = "3"
    parts.add_revision(world, daemon_set, "two", 2)
    world.set("ControllerRevision", f"{PLUGIN}-one", "revision", 3)


def _surge(world):
    world.set("Pod", f"{PLUGIN}-gpu-1", "metadata", {"name": "old", "deletionTimestamp": JUST_NOW})
    parts.add_pod(world, world.get("DaemonSet", PLUGIN), "gpu-1")


OPERANDS = [
    on.fault(
        "Only the labeller's look-alike pod is there",
        "PodMissing",
        c.delete("Pod", f"{PLUGIN}-gpu-1"),
    ),
    on.fault(
        "The pod belongs to an earlier DaemonSet",
        "PodMissing",
        c.put("Pod", f"{PLUGIN}-gpu-1", "metadata.ownerReferences", [{"uid": "old"}]),
        c.allow(consistency.missing_owner),
    ),
    on.fault(
        "The plugin has no DaemonSet", "OperandMissing", c.delete("DaemonSet", PLUGIN), nodes=BOTH
    ),
    on.fault("An SCC denies the pod", "SccDenied", c.refused(PLUGIN, SCC_MESSAGE)),
    on.fault("A quota refuses the pod", "PodRefused", c.refused(PLUGIN, "exceeded quota")),
    on.fault(
        "The plugin's image cannot be pulled",
        "ImagePullFailed",
        c.failing(PLUGIN, "ImagePullBackOff"),
        c.advertise("amd.com/gpu", 0),
    ),
    on.fault("The plugin crashes", "PodCrashing", c.failing(PLUGIN, "CrashLoopBackOff")),
    on.wait("The plugin is starting", "PodNotReady", c.unready(PLUGIN, JUST_NOW)),
    on.fault(
        "The pod is Ready and being deleted",
        "PodTerminating",
        c.put("Pod", f"{PLUGIN}-gpu-1", "metadata.deletionTimestamp", LONG_AGO),
    ),
    on.wait(
        "A rolling update has not reached the node",
        "RollingOut",
        c.new_revision(PLUGIN, at=JUST_NOW),
    ),
    on.fault(
        "OnDelete keeps an old plugin pod",
        "PodOutdated",
        c.new_revision(PLUGIN),
        c.put("DaemonSet", PLUGIN, "spec.updateStrategy.type", "OnDelete"),
    ),
    on.unknown(
        "A pod may be old, and revisions were not collected",
        "EvidenceUnread",
        c.new_revision(PLUGIN),
        c.unread("ControllerRevision"),
    ),
    on.fault(
        "The DaemonSet's status is for an earlier generation",
        "NotReconciled",
        c.put("DaemonSet", PLUGIN, "metadata.generation", 2),
        nodes=BOTH,
    ),
    on.fault(
        "The plugin runs another image than Git's",
        "NotApplied",
        c.edit_git(*CONFIG, "spec.devicePlugin.devicePluginImage", "rocm/plugin:2"),
        nodes=BOTH,
    ),
    on.fault(
        "A taint keeps the plugin off",
        "TaintNotTolerated",
        c.taint("team"),
        c.delete("Pod", f"{PLUGIN}-gpu-1"),
        cause="TolerationMissing",
    ),
    on.fine("A pod predates a rollback", _rolled_back),
    on.fine("A surge puts two pods on the node", _surge),
    on.fine("A taint came after the pods, and evicts nothing", c.taint("team", "PreferNoSchedule")),
    on.fault(
        "An SCC event is older than a pod that was admitted",
        "PodMissing",
        c.refused(PLUGIN, SCC_MESSAGE),
        c.put("Event", "", "lastTimestamp", LONG_AGO),
        c.made("Pod", f"{PLUGIN}-gpu-0"),
        c.status("Pod", f"{PLUGIN}-gpu-0", JUST_NOW, Ready=True),
    ),
    on.fault(
        "The operator has answered a new DeviceConfig, and made no plugin",
        "OperandMissing",
        c.made(*CONFIG),
        c.delete("DaemonSet", PLUGIN),
        nodes=BOTH,
    ),
]

COUNTS = [
    on.fault(
        "One device too few",
        "CountMismatch",
        c.advertise("amd.com/gpu", 3),
        says="3 allocatable, 4 expected",
        cause="DriverMissesCard",
    ),
    on.fault("One device too many", "CountMismatch", c.advertise("amd.com/gpu", 5)),
    on.fault(
        "A device is unhealthy, and no count is stated",
        "CountMismatch",
        lambda w: w.group.update(resources={"amd.com/gpu": None}),
        c.advertise("amd.com/gpu", 3, 4),
        says="unhealthy",
    ),
    on.fault(
        "The plugin is Ready and advertises nothing", "NotAdvertised", c.advertise("amd.com/gpu", 0)
    ),
    on.wait(
        "The plugin has only just started",
        "NotAdvertised",
        c.advertise("amd.com/gpu", 0),
        c.status("Pod", f"{PLUGIN}-gpu-1", JUST_NOW, Ready=True),
    ),
    vf.fault(
        "The devices come under the wrong name",
        "NotAdvertised",
        c.advertise("amd.com/gpu_vf", 0),
        c.advertise("amd.com/gpu", 8),
    ),
    vf.fault(
        "A name from the previous mode lingers", "StaleResource", c.advertise("amd.com/gpu", 8)
    ),
    on.fault(
        "Git has dropped the DeviceConfig, and still expects its devices",
        "NothingProvides",
        c.forget("DeviceConfig"),
        nodes=BOTH,
    ),
    on.fault(
        "Another team's plugin falls short of a stated count",
        "CountMismatchWithoutPlugin",
        c.group(resources={"example.com/fpga": 1}),
        c.advertise("example.com/fpga", 1, node="gpu-0"),
    ),
    on.fault(
        "A node in no group advertises what nothing provides",
        "StaleResource",
        c.advertise("amd.com/gpu", 4, node="cpu-0"),
        nodes=("cpu-0",),
    ),
    on.fine("An old name lingers at zero", c.advertise("amd.com/gpu_vf", 0)),
    on.fine("Another team advertises its own resource", c.advertise("example.com/fpga", 2)),
    on.fine(
        "A thousand is written 1k",
        c.group(resources={"amd.com/gpu": 1000}),
        c.advertise("amd.com/gpu", "1k"),
        c.advertise("amd.com/gpu", "1k", node="gpu-0"),
    ),
    vf.fault(
        "An undeclared name is there, and the allowlist was never edited",
        "StaleResource",
        c.made("HyperConverged"),
        c.advertise("amd.com/gpu", 8),
    ),
    On("nvidia_mig").fault(
        "A Module's plugin runs beside NVIDIA's, whose count is short",
        "NotAdvertised",
        c.on_both("nvidia.com/mig.config", None),
        c.group(labels=None, resources={"nvidia.com/mig-1g.10gb": 7}),
        c.advertise("nvidia.com/mig-1g.10gb", 7, node="gpu-0"),
        c.module_with_plugin,
        says="nvidia-device-plugin",
    ),
    On("kernel_module").fine(
        "With no expectations, a Module's own plugin advertises GPUs",
        c.without_expectations,
        c.module_with_plugin,
        c.advertise("amd.com/gpu", 4),
    ),
    On("kernel_module").fine(
        "Somebody's own plugin serves GPUs, with no operator",
        c.without_expectations,
        c.unserved("ClusterPolicy"),
        c.advertise("nvidia.com/gpu", 4),
    ),
]
