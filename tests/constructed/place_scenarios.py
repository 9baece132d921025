"""Hosted control planes, and plain Kubernetes with operators from Helm charts."""

from tests.constructed import changes as c
from tests.constructed.clusters import AMD
from tests.constructed.hosted_clusters import MARK, MARK_FILE, show_mark
from tests.constructed.parts import KERNEL, host_spec
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import JUST_NOW, manifest

hosted = On("hosted_amd")
JUST_SYNCED = c.expecting(appliedAt=JUST_NOW)


def _shows(value):
    return lambda world: show_mark(world, value)


def _settings(**pools):
    return lambda world: world.expect.update(nodePools=pools)


HOSTED = [
    hosted.fault(
        "The NodePool was never given the host settings",
        "NodePoolBehind",
        _shows(None),
        says="nodepools/gpu.yaml",
    ),
    hosted.fault("The node has older host settings", "NodePoolBehind", _shows("h0"), says="=h0"),
    hosted.wait(
        "Git's host settings have just changed", "NodePoolBehind", _shows("h0"), JUST_SYNCED
    ),
    hosted.wait(
        "The NodePool drains a node with older settings",
        "NodePoolBehind",
        *(_shows("h0"), JUST_SYNCED, c.cordon()),
    ),
    hosted.fault("A node with the right settings is cordoned", "Cordoned", JUST_SYNCED, c.cordon()),
    hosted.wait(
        "A NodePool updates the node in place",
        "ConfigUpdating",
        *(c.annotate(currentConfig="a", desiredConfig="b"), JUST_SYNCED),
        says="describe node",
    ),
    hosted.fault(
        "The label has the right mark, and the disk has not",
        "NodePoolBehind",
        *(_shows("h0"), c.label(MARK, "h1")),
    ),
    hosted.unknown(
        "The mark outlasts the NFD worker that read it", "NodePoolUnproved", c.unready("nfd-worker")
    ),
    hosted.fault(
        "A hosted node found memory for fewer huge pages",
        "HugePagesWrong",
        c.advertise("hugepages-1Gi", "63Gi"),
    ),
    hosted.fault(
        "The NodePool's settings do not suit the mode",
        "HostSettingWrong",
        _settings(gpu={"machineConfigs": {"99": host_spec((), MARK_FILE)}}),
        c.kernel_modules(amdkcl=False),
        says="amdgpu is not blacklisted",
    ),
    hosted.fine(
        "The NodePool keeps settings that Git has dropped",
        _settings(),
        warning="NodePoolExtraSettings",
    ),
]

chart = On("amd_chart")
OPERATOR = ("Deployment", "release-amd")
NO_POD = c.put(*OPERATOR, "status.availableReplicas", None)
UNLOADED = c.put("NodeModulesConfig", "gpu-1", "status.modules", [])


def _apart_from_git(world):
    world.forget("Deployment")


def _build_pod(phase):
    marks = {"module.name": "cards", "target-kernel": KERNEL, "pod-type": "build"}
    labels = {f"kmm.node.kubernetes.io/{key}": value for key, value in marks.items()}
    pod = manifest("Pod", "cards-build", AMD, labels, status={"phase": phase})
    return lambda world: world.store(pod, at=JUST_NOW)


CHARTS = [
    chart.fault(
        "The operator's Deployment is not there", "NotApplied", c.delete(*OPERATOR), nodes=BOTH
    ),
    chart.fault(
        "The operator's Deployment is scaled to zero",
        "OperatorFailed",
        c.put(*OPERATOR, "spec.replicas", 0),
        nodes=BOTH,
        says="kubectl -n",
    ),
    chart.wait(
        "The operator's pod has just gone",
        "OperatorInstalling",
        *(NO_POD, c.status(*OPERATOR, JUST_NOW, Available=False)),
        nodes=BOTH,
    ),
    chart.fault(
        "An operator that Helm installed apart from Git has no pod",
        "OperatorInstalling",
        *(_apart_from_git, NO_POD),
        nodes=BOTH,
    ),
    chart.unknown(
        "Its Deployment may not be read",
        "EvidenceUnread",
        _apart_from_git,
        c.unread("Deployment"),
        nodes=BOTH,
    ),
    chart.fault(
        "The operator's upgrade is stuck, and its old pod works on",
        "OperatorFailed",
        c.put(*OPERATOR, "status.replicas", 2),
        c.status(*OPERATOR, Progressing=(False, "ProgressDeadlineExceeded")),
        nodes=NONE,
    ),
    chart.fault(
        "A chart's NFD, in a namespace that Git does not name, no longer sees the module",
        "ModuleNotInKernel",
        c.kernel_modules(amdgpu=False),
        says="kubectl debug node/gpu-1 -it",
    ),
    chart.fine("A chart's NFD worker is down", c.unready("nfd-worker"), warning="DiscoveryDown"),
    chart.wait("KMM builds the driver in a pod", "ImageBuilding", UNLOADED, _build_pod("Running")),
    chart.fault("That pod has failed", "BuildFailed", UNLOADED, _build_pod("Failed")),
    chart.fine("It has failed, and the nodes have the image", _build_pod("Failed")),
]
