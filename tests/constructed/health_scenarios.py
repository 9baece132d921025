"""What a node's conditions and taints say, and statuses that another node's trouble spoils."""

from tests.constructed import changes as c
from tests.constructed.clusters import IOMMU
from tests.constructed.parts import ROLE, host_spec
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import JUST_NOW, LONG_AGO, conditions, manifest, minutes_ago

on, gpus = On("amd_vf"), On("nvidia_rdma")
KUBERNETES = "node.kubernetes.io/"
XID = c.node_condition("GpuMemWatch", message="GPU:0 XID 95")
NFD, NFD_CSV = ("Subscription", "nfd"), ("ClusterServiceVersion", "nfd.v1")
NO_NFD = c.status("NodeFeatureDiscovery", Available=False)
CPU_NODE_DOWN = c.status("Node", "cpu-0", Ready=False)


def _installing(*earlier):
    phases = [
        {"phase": phase, "reason": reason, "lastTransitionTime": at}
        for phase, reason, at in (*earlier, ("Installing", "InstallWaiting", JUST_NOW))
    ]
    return c.put(*NFD_CSV, "status", phases[-1] | {"conditions": phases})


def _unresolved(reason, message):
    return c.status(*NFD, ResolutionFailed=(True, reason, message))


def _another_teams_argument(world):
    spec = {"kernelArguments": ["iommu=off"]}
    world.store(manifest("MachineConfig", "99-other", labels={ROLE: "gpu"}, spec=spec))
    rendered = world.get("MachineConfig", "rendered-gpu-1")
    rendered["spec"]["kernelArguments"] = host_spec([*IOMMU, "iommu=off"])["kernelArguments"]


NODES = [
    *(
        on.fault(f"The node has {type_}", "NodeTakesNoPods", c.node_condition(type_), says=type_)
        for type_ in ("DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable")
    ),
    on.fault(
        "The node is marked out of service",
        "NodeTakesNoPods",
        c.taint(f"{KUBERNETES}out-of-service", "NoExecute"),
    ),
    on.fault(
        "The unreachable taint stays on a Ready node",
        "NodeStarting",
        c.taint(f"{KUBERNETES}unreachable"),
    ),
    on.wait(
        "The node is back, and its taint is not yet lifted",
        "NodeStarting",
        c.status("Node", "gpu-1", JUST_NOW, Ready=True),
        c.taint(f"{KUBERNETES}not-ready"),
    ),
    on.fault(
        "The node's deletion hangs",
        "NodeLeaving",
        c.put("Node", "gpu-1", "metadata.deletionTimestamp", LONG_AGO),
    ),
    gpus.fault("NVSentinel reports a memory fault", "HardwareFault", XID, says="XID 95"),
    gpus.fault("NVSentinel has cordoned the node", "HardwareFault", XID, c.cordon(), says="XID 95"),
    gpus.fault(
        "A check of NVSentinel's that is not on our list fails",
        "HardwareFault",
        c.node_condition("InfiniBandStateCheck", reason="InfiniBandStateCheckIsNotHealthy"),
    ),
    on.fault(
        "AMD's problem detector reports a fault",
        "HardwareFault",
        c.node_condition("AMDGPUUnhealthy", message="ECC errors"),
        says="ECC errors",
    ),
    on.fault(
        "A condition of AMD's problem detector denies a good word",
        "HardwareFault",
        c.node_condition("AMDGPUNotReady"),
    ),
    on.fault("AMD's operator is repairing a GPU", "HardwareFault", c.taint("amd-gpu-unhealthy")),
    on.fault(
        "A condition of the site's own monitor is true",
        "HardwareFault",
        c.expecting(healthConditions={"fail": ["CoolantLeak"]}),
        c.node_condition("CoolantLeak"),
    ),
    gpus.fine(
        "Git ignores the condition", XID, c.expecting(healthConditions={"ignore": ["GpuMemWatch"]})
    ),
    gpus.fine(
        "Conditions that are false, or say nothing of health",
        c.node_condition("GpuMemWatch", "False"),
        c.node_condition("DiskPressure", "False"),
        *map(c.node_condition, ("GpuDriverReady", "AMDGPUHealthy", "EtcdIsVoter")),
        c.node_condition("AMDGPUDriverUpToDate"),
    ),
    gpus.fine(
        "NVSentinel cannot reach DCGM",
        c.node_condition("GpuDcgmConnectivityFailure"),
        warning="HealthMonitorBlind",
    ),
    on.fine(
        "The node has lost its NFD worker",
        c.delete("Pod", "nfd-worker-gpu-1"),
        warning="DiscoveryDown",
    ),
    on.unknown(
        "The NFD worker is gone, and its last report lacks the driver",
        "NodeFeaturesStale",
        c.delete("Pod", "nfd-worker-gpu-1"),
        c.kernel_modules(gim=False),
    ),
    on.fault(
        "Another team's kernel argument turns the IOMMU off",
        "ConfigOverridden",
        _another_teams_argument,
        nodes=BOTH,
        says="iommu=off",
    ),
]

STATUSES = [
    on.fine(
        "NFD is not Available for a worker on a node with no GPU",
        NO_NFD,
        c.outsider_fails("nfd-worker"),
        warning="TroubleElsewhere",
        says="cpu-0",
    ),
    on.fine(
        "NFD is not Available for a node with no GPU that is down, whatever its pod last said",
        NO_NFD,
        CPU_NODE_DOWN,
        warning="TroubleElsewhere",
        says="cpu-0",
    ),
    on.fault(
        "NFD's master is down, and so is a worker elsewhere",
        "NotReconciled",
        c.status("NodeFeatureDiscovery", Available=(False, "NFDMasterDeploymentDegraded")),
        c.outsider_fails("nfd-worker"),
        nodes=NONE,
    ),
    gpus.fine(
        "The ClusterPolicy says notReady for a pod outside the groups",
        c.put("ClusterPolicy", "", "status.state", "notReady"),
        c.outsider_fails("nvidia-operator-validator"),
        warning="TroubleElsewhere",
    ),
    on.fine(
        "The machine config operator is degraded by a node with no GPU",
        c.status("ClusterOperator", "machine-config", Available=True, Degraded=True),
        CPU_NODE_DOWN,
        warning="TroubleElsewhere",
    ),
    on.fine(
        "Another catalog is down",
        c.commit(*NFD, "spec.source", "redhat-operators"),
        _unresolved("ErrorPreventedResolution", "error using catalogsource x/community-operators:"),
        warning="SubscriptionImpaired",
    ),
    on.fault(
        "The operator's own catalog is down",
        "SubscriptionFailed",
        c.commit(*NFD, "spec.source", "redhat-operators"),
        _unresolved("ErrorPreventedResolution", "error using catalogsource x/redhat-operators:"),
        nodes=NONE,
    ),
    on.fine(
        "Another Subscription of the namespace cannot be resolved",
        _unresolved("ConstraintsNotSatisfiable", "no operators found, subscription mesh exists"),
        warning="SubscriptionImpaired",
    ),
    on.fault(
        "OLM starts a crashing operator's install again and again",
        "OperatorFailed",
        _installing(("Failed", "InstallCheckFailed", JUST_NOW)),
        nodes=BOTH,
    ),
    on.wait(
        "An operator restarts, and once timed out long ago",
        "OperatorInstalling",
        _installing(
            ("Failed", "InstallCheckFailed", LONG_AGO),
            ("Succeeded", "InstallSucceeded", LONG_AGO),
            ("Failed", "ComponentUnhealthy", minutes_ago(1)),
        ),
        nodes=BOTH,
    ),
    on.fault(
        "A MachineConfig's kind is in capitals",
        "MisspeltKind",
        lambda world: world.git.append(manifest("MachineConfig", "a") | {"kind": "MACHINECONFIG"}),
        nodes=NONE,
    ),
    on.fine(
        "A kind with no chain reports its own failure",
        c.synced(
            manifest("Service", "x", "a") | {"apiVersion": "a.intel.com/v1", "kind": "GpuPlugin"},
            status={"conditions": conditions(Ready=(False, "PluginFailed"))},
        ),
        warning="ObjectFailing",
        says="PluginFailed",
    ),
]
