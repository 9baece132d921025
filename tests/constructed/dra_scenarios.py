"""Devices that DRA hands out: each link broken alone, and what only looks broken."""

from tests.constructed import changes as c
from tests.constructed.clusters import DOMAIN_CONTROLLER, NVIDIA, add_slice, device_class, gpus
from tests.constructed.table import BOTH, On
from tests.constructed.world import JUST_NOW, LONG_AGO, manifest, minutes_ago

on, amd = On("nvidia_dra"), On("amd_dra")
DRIVER, DOMAINS = "gpu.nvidia.com", "compute-domain.nvidia.com"
PLUGIN, VALIDATOR = "nvidia-dra-driver-kubelet-plugin", "nvidia-dra-validator"
CLUSTER, SLICE = ("GPUCluster", "gpu-cluster"), ("ResourceSlice", f"gpu-1-{DRIVER}")
AMD_SLICE = ("ResourceSlice", "gpu-1-gpu.amd.com")
XID = {"key": f"{DRIVER}/xid", "value": "79", "effect": "NoSchedule"}


def listing(devices, which=SLICE):
    return c.put(*which, "spec.devices", devices)


def tainted(taint):
    return listing([gpus(1)[0] | {"taints": [taint]}, *gpus(4)[1:]])


def another_slice(devices, generation, of):
    return lambda world: add_slice(world, "gpu-1", DRIVER, devices, "b", generation, of)


def taint_rule(**selector):
    spec = {
        "deviceSelector": selector,
        "taint": {"key": "example.com/repair", "effect": "NoExecute"},
    }
    return lambda world: world.store(manifest("DeviceTaintRule", "repair", spec=spec))


def selecting(expression):
    return c.put("DeviceClass", DRIVER, "spec.selectors", [{"cel": {"expression": expression}}])


def containers_started(at):
    def change(world):
        for pod in (o for o in world.live if o["kind"] == "Pod"):
            for status in pod["status"]["containerStatuses"]:
                status["state"] = {"running": {"startedAt": at}}

    return change


def cel(expression):
    return [{"cel": {"expression": expression}}]


ABSENT = (
    c.group(state="absent", resources={DRIVER: 0}),
    c.delete(*CLUSTER),
    c.delete("NVIDIADriver"),
    lambda world: world.forget("GPUCluster", "NVIDIADriver"),
    c.delete("ResourceSlice", f"gpu-0-{DRIVER}"),
)

USUAL_FOLDER = [{"name": "KUBELET_PLUGINS_DIRECTORY_PATH", "value": "/var/lib/kubelet/plugins"}]

SCENARIOS = [
    on.fault("The GPUCluster is not applied", "NotApplied", c.delete(*CLUSTER), nodes=BOTH),
    on.fault(
        "A ClusterPolicy stands beside the GPUCluster",
        "Rejected",
        lambda world: world.store(manifest("ClusterPolicy", "old", spec={})),
        nodes=BOTH,
        says="ClusterPolicy old",
    ),
    on.fault(
        "The driver under a GPUCluster crashes",
        "PodCrashing",
        c.failing("nvidia-driver", "CrashLoopBackOff"),
    ),
    on.fault(
        "The driver manager finds pods with claims",
        "PodCrashing",
        c.containers(
            "nvidia-driver",
            c.waiting("nvidia-driver-ctr"),
            init=[c.crashing("k8s-driver-manager", "pod(s) still hold GPU resource claims: a/b")],
        ),
        cause="ClaimsHoldTheDriver",
    ),
    on.fault(
        "The kubelet plugin crashes, and its slice stays",
        "PodCrashing",
        c.failing(PLUGIN, "CrashLoopBackOff"),
    ),
    on.fault("A slice outlives its plugin", "PodMissing", c.delete("Pod", f"{PLUGIN}-gpu-1")),
    on.fault(
        "A feature gate has not reached the plugin",
        "NotReconciled",
        c.commit(*CLUSTER, "spec.draDriver.featureGates", {"MPSSupport": True}),
        c.operand_template(PLUGIN, env=[{"name": "LOG_VERBOSITY", "value": "4"}]),
        nodes=BOTH,
        says="FEATURE_GATES",
    ),
    on.fault(
        "The kubelet's new folder has not reached the plugin",
        "NotReconciled",
        c.commit(*CLUSTER, "spec.hostPaths.kubeletRootDir", "/data/kubelet"),
        c.operand_template(PLUGIN, env=USUAL_FOLDER),
        nodes=BOTH,
        says="KUBELET_PLUGINS_DIRECTORY_PATH",
    ),
    on.fine("The plugin has the usual folder", c.operand_template(PLUGIN, env=USUAL_FOLDER)),
    on.fault(
        "Compute domains were turned off, and the plugin still runs them",
        "NotReconciled",
        c.commit(*CLUSTER, "spec.draDriver.computeDomains.enabled", False),
        nodes=BOTH,
    ),
    on.fault("The plugin runs, and publishes no slice", "SlicesMissing", c.delete(*SLICE)),
    on.wait(
        "The plugin has just started, and publishes no slice yet",
        "SlicesMissing",
        c.delete(*SLICE),
        c.status("Pod", f"{PLUGIN}-gpu-1", JUST_NOW, Ready=True),
    ),
    on.fault(
        "A slice outlives its boot",
        "SlicesStale",
        c.rebooted(minutes_ago(60)),
        containers_started(minutes_ago(60)),
    ),
    on.fault(
        "A slice is of an earlier node of that name",
        "SlicesStale",
        c.put(*SLICE, "metadata.ownerReferences", [{"kind": "Node", "uid": "Node gpu-0"}]),
    ),
    on.fine(
        "The node was out of reach, and its slice is older than its return",
        c.status("Node", "gpu-1", minutes_ago(60), Ready=True),
        containers_started(LONG_AGO),
    ),
    on.fine(
        "The plugin restarted, and found its slice as it wants it",
        c.status("Pod", f"{PLUGIN}-gpu-1", minutes_ago(60), Ready=True),
    ),
    on.fault(
        "The newest generation lacks a slice, and the one before is whole",
        "PoolIncomplete",
        another_slice(gpus(4), generation=2, of=2),
        says="generation 2 of pool gpu-1 has 1 of 2",
    ),
    on.fault("A pool lists a device twice", "PoolIncomplete", listing(gpus(2) * 2)),
    on.fine(
        "An earlier generation is left, with fewer devices",
        c.put(*SLICE, "spec.pool.generation", 2),
        another_slice(gpus(1), generation=1, of=1),
    ),
    on.fine(
        "A pool is spread over two slices",
        listing(gpus(4)[:2]),
        c.put(*SLICE, "spec.pool.resourceSliceCount", 2),
        another_slice(gpus(4)[2:], generation=1, of=2),
    ),
    on.fault("The slice holds no device", "NotAdvertised", listing([])),
    on.fault(
        "The slice lacks a GPU",
        "CountMismatch",
        listing(gpus(3)),
        says="3 allocatable, 4 expected",
        cause="PluginMissesCard",
    ),
    on.fault("The slice has a GPU too many", "CountMismatch", listing(gpus(5))),
    on.fault(
        "A GPU is still in MIG mode, with one instance",
        "CountMismatch",
        c.group(devices={"10de:20b5": 4}),
        listing(gpus(3) + gpus(1, "mig")),
        says="3 whole GPUs, 4 expected",
    ),
    on.fine(
        "A device has an attribute with no value",
        listing([{"name": "a", "attributes": {"b": None}}, *gpus(3)]),
    ),
    on.fault(
        "The slice lacks a GPU, and no count is stated",
        "CountMismatch",
        listing(gpus(3)),
        c.without_expectations,
        cause="PluginMissesCard",
    ),
    on.fine(
        "Each GPU is also offered for vfio, and as parts that could be cut from it",
        listing(
            [
                *gpus(4),
                *gpus(4, "vfio"),
                *(part | {"consumesCounters": [{"counterSet": "a"}]} for part in gpus(7, "mig")),
            ]
        ),
    ),
    on.fault(
        "The driver taints a GPU",
        "DeviceTainted",
        tainted(XID),
        says="3 allocatable, 4 expected",
        cause="DriverTaintedDevice",
    ),
    on.fine("A GPU's taint only informs", tainted(XID | {"effect": "None"})),
    on.fault(
        "A DeviceTaintRule takes a GPU",
        "DeviceTainted",
        taint_rule(driver=DRIVER, pool="gpu-1", device="gpu-2"),
        says="DeviceTaintRule repair",
    ),
    on.fine("A DeviceTaintRule is for another driver", taint_rule(driver="nic.example.com")),
    on.unknown(
        "A DeviceTaintRule goes by a device's capacity",
        "SelectorNotEvaluated",
        taint_rule(pool="gpu-1", selectors=cel("device.capacity['a'].b.isInteger()")),
    ),
    on.fault(
        "The DeviceClass is gone",
        "DeviceClassMissing",
        c.delete("DeviceClass", DRIVER),
        nodes=BOTH,
        cause="DeviceClassLost",
    ),
    on.fault(
        "The DeviceClass selects other devices",
        "DeviceClassMissing",
        selecting(f"device.attributes['{DRIVER}'].type == 'mig'"),
        nodes=BOTH,
        cause="DeviceClassLost",
    ),
    on.fine(
        "A class of the site's own selects the GPUs",
        c.delete("DeviceClass", DRIVER),
        lambda world: world.store(device_class("any", f"device.driver in ['{DRIVER}']")),
    ),
    on.unknown(
        "The only class that may select the GPUs goes by their memory",
        "SelectorNotEvaluated",
        selecting(
            f"device.driver == '{DRIVER}' && "
            f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity('1Gi'))"
        ),
        nodes=BOTH,
    ),
    on.fault(
        "The compute domain's devices are not published",
        "SlicesMissing",
        c.delete("ResourceSlice", f"gpu-1-{DOMAINS}"),
        says=DOMAINS,
    ),
    on.fault(
        "The compute domain's class is gone",
        "DeviceClassMissing",
        c.delete("DeviceClass", DOMAINS),
        nodes=BOTH,
    ),
    on.fault(
        "The compute domains' controller crashes",
        "PodCrashing",
        c.delete("Pod", DOMAIN_CONTROLLER),
        c.deployment_pod("nvidia-dra-driver-controller", NVIDIA, c.crashing("compute-domain")),
        nodes=BOTH,
        says="nvidia-dra-driver-controller",
    ),
    on.fault(
        "The compute domains' controller has no pod",
        "ControllerMissing",
        c.delete("Pod", DOMAIN_CONTROLLER),
        nodes=BOTH,
    ),
    on.fault("The validator cannot use its claim", "PodNotReady", c.unready(VALIDATOR)),
    on.fine(
        "The exporter under a GPUCluster is down",
        c.unready("nvidia-dcgm-exporter-dra"),
        warning="SideOperandDown",
    ),
    on.fault(
        "A device plugin's GPUs outlive the move to DRA",
        "StaleResource",
        c.advertise("nvidia.com/gpu", 4),
    ),
    on.unknown(
        "The slices cannot be read", "EvidenceUnread", c.unread("ResourceSlice"), nodes=BOTH
    ),
    on.unknown("A dump has no classes", "EvidenceUnread", c.uncollected("DeviceClass"), nodes=BOTH),
    on.unknown(
        "The taint rules cannot be read", "EvidenceUnread", c.unread("DeviceTaintRule"), nodes=BOTH
    ),
    on.fine("The cluster has no DeviceTaintRules", c.unserved("DeviceTaintRule")),
    on.unknown(
        "The cluster does not serve DRA",
        "DraNotServed",
        c.unserved("ResourceSlice", "DeviceClass"),
        nodes=BOTH,
    ),
    on.fault("An absent group's slice stays", "Leftovers", *ABSENT, says=f"4 {DRIVER}"),
    on.fault(
        "An absent group's validator cannot end",
        "ClaimNotReleased",
        *ABSENT,
        lambda world: world.store(
            manifest("Pod", "validator", NVIDIA, spec={"nodeName": "gpu-1"}),
            world.store(manifest("DaemonSet", VALIDATOR, NVIDIA)),
        ),
        c.put("Pod", "validator", "metadata.deletionTimestamp", LONG_AGO),
    ),
    amd.fault(
        "AMD's kubelet plugin crashes",
        "PodCrashing",
        c.failing("cards-dra-driver", "CrashLoopBackOff"),
    ),
    amd.fault(
        "AMD's kubelet plugin runs another image than Git's",
        "NotReconciled",
        c.commit("DeviceConfig", "cards", "spec.draDriver.image", "rocm/dra:2"),
        nodes=BOTH,
    ),
    amd.fault("AMD's plugin publishes no slice", "SlicesMissing", c.delete(*AMD_SLICE)),
    amd.fault(
        "AMD's slice still has an earlier partition",
        "CountMismatch",
        listing(gpus(32, "amdgpu-partition"), AMD_SLICE),
    ),
    amd.fault(
        "AMD's DeviceClass is gone",
        "DeviceClassMissing",
        c.delete("DeviceClass"),
        nodes=BOTH,
        cause="DeviceClassLost",
    ),
    amd.fault(
        "The exporter marks a GPU unhealthy, and its slice does not",
        "GpuUnhealthy",
        c.label("metricsexporter.amd.com.gpu.2.state", "unhealthy"),
    ),
]
