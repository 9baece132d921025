"""Causes that any operator's pods can have, and those in NFD and in the operators themselves."""

from tests.constructed import changes as c
from tests.constructed.clusters import AMD, AMD_LABEL, NVIDIA, T4, amd_image
from tests.constructed.parts import FEATURE, KERNEL, OSTREE
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import LONG_AGO, manifest

nvidia, amd, kmm = On("nvidia_rdma"), On("amd_containers"), On("kernel_module")
PLUGIN, DRIVER, CARDS = "nvidia-device-plugin-daemonset", "nvidia-driver", "cards-device-plugin"
CTR, NFD = "nvidia-driver-ctr", "openshift-nfd"
NOT_STARTED = c.containers(PLUGIN, c.waiting("main", "ContainerCreating"))
MOUNTS = c.put("Pod", f"{PLUGIN}-gpu-1", "spec.volumes", [{"configMap": {"name": "slices"}}])
NO_AMD_LABEL, NO_PCI_LABEL = c.label(AMD_LABEL, None), c.label(f"{FEATURE}pci-10de.present", None)
MASTER_CRASHES = c.deployment_pod("nfd-master", NFD, c.crashing("nfd-master"))
NO_VALIDATOR = c.delete("DaemonSet", "nvidia-operator-validator")
TAGS = {"tags": [{"name": "9.6.20250801-0"}]}
OTHER_TOOLKIT = c.store(manifest("ImageStream", "driver-toolkit", "openshift", spec=TAGS))
BUILD_FAILS = c.store(
    manifest(
        "ModuleBuildSignConfig",
        "cards",
        AMD,
        status={"images": [{"image": amd_image("7.0"), "status": "Failure"}]},
    )
)


def pull_fails(message):
    return c.containers(DRIVER, c.waiting(CTR, "ImagePullBackOff", "Back-off")), c.pod_event(
        DRIVER, "Failed", f"Failed to pull image: {message}"
    )


def worker_says(words):
    status = {"containerStatuses": [c.crashing("worker", words)]}
    worker = manifest("Pod", "kmm-worker-gpu-1-simple", "drivers", status=status)
    return c.put("NodeModulesConfig", "gpu-1", "status.modules", []), c.store(worker)


def build(**status):
    labels = {"module.name": "cards", "target-kernel": KERNEL}
    labels = {f"kmm.node.kubernetes.io/{key}": value for key, value in labels.items()}
    return c.store(
        manifest("Build", "cards-build", AMD, labels, status={"phase": "Failed", **status})
    )


def amd_rule(*devices):
    wanted = {"vendor": {"op": "In", "value": ["1002"]}, "device": {"op": "In", "value": devices}}
    features = [{"feature": "pci.device", "matchExpressions": wanted}]
    rules = [{"name": "amd", "labels": {AMD_LABEL: "true"}, "matchFeatures": features}]
    return c.synced(manifest("NodeFeatureRule", "amd", NFD, spec={"rules": rules}))


def template(operand, **spec):
    return c.put("DaemonSet", operand, "spec.template.spec", spec)


def without_nfd(world):
    world.forget("NodeFeatureDiscovery")
    world.delete("NodeFeatureDiscovery")
    labels = world.get("Node", "gpu-1")["metadata"]["labels"]
    for key in [key for key in labels if key.startswith(FEATURE)]:
        del labels[key]


def unused(world):
    for node in BOTH:
        world.advertise("amd.com/gpu", 0, node=node)


def installed(csv):
    return (
        c.put("Subscription", "gpu-operator-certified", "status.installedCSV", csv),
        c.put("ClusterServiceVersion", "certified.v1", "metadata.name", csv),
    )


def moved_to_default(world):
    for obj in (*world.git, *world.live):
        if obj["metadata"]["name"].startswith("cards"):
            obj["metadata"]["namespace"] = "default"


PODS = [
    nvidia.fault(
        "The plugin's ConfigMap is nowhere",
        "PodNotReady",
        NOT_STARTED,
        MOUNTS,
        cause="ConfigMapMissing",
        says=f"ConfigMap slices is not in {NVIDIA}",
    ),
    nvidia.fault(
        "The plugin's ConfigMap is in another namespace",
        "PodNotReady",
        NOT_STARTED,
        MOUNTS,
        c.synced(manifest("ConfigMap", "slices", "kube-system")),
        cause="ConfigMapMissing",
        says=f"metadata.namespace of ConfigMap kube-system/slices to {NVIDIA}",
    ),
    nvidia.fault(
        "A pod has not started, and its ConfigMap is there",
        "PodNotReady",
        NOT_STARTED,
        MOUNTS,
        c.store(manifest("ConfigMap", "slices", NVIDIA)),
        says="no container has started",
    ),
    nvidia.fault(
        "A pod has not started, and ConfigMaps may not be listed",
        "PodNotReady",
        NOT_STARTED,
        MOUNTS,
        c.uncollected("ConfigMap"),
        says="it mounts ConfigMap slices",
    ),
    nvidia.fault(
        "A Secret cannot be mounted",
        "PodNotReady",
        NOT_STARTED,
        c.pod_event(
            PLUGIN, "FailedMount", 'SetUp failed for volume "a" : secret "licence" not found'
        ),
        cause="SecretMissing",
        says=f"Secret licence is not in {NVIDIA}",
    ),
    nvidia.fault(
        "A mount failed once, and the pod has since started and crashed",
        "PodCrashing",
        c.containers(PLUGIN, c.crashing("main")),
        c.pod_event(PLUGIN, "FailedMount", 'secret "licence" not found'),
        says=f"logs {PLUGIN}-gpu-1 -c main",
    ),
    nvidia.fault(
        "A host path is not there",
        "PodNotReady",
        NOT_STARTED,
        c.pod_event(
            PLUGIN, "FailedMount", "hostPath type check failed: /etc/rhsm is not a directory"
        ),
        cause="HostPathMissing",
        says="/etc/rhsm",
    ),
    nvidia.fault(
        "CRI-O has no handler for the RuntimeClass",
        "PodNotReady",
        NOT_STARTED,
        c.pod_event(PLUGIN, "FailedCreatePodSandBox", "failed to find runtime handler nvidia"),
        cause="RuntimeHandlerMissing",
        says="runtime handler nvidia",
    ),
    nvidia.fault(
        "The pod gets no network",
        "PodNotReady",
        NOT_STARTED,
        c.pod_event(PLUGIN, "FailedCreatePodSandBox", "no IP addresses available in range"),
        cause="PodSetUpFails",
        says="no IP addresses",
    ),
    nvidia.fault(
        "The plugin is killed for its memory",
        "PodCrashing",
        c.containers(PLUGIN, c.crashing("main", reason="OOMKilled", code=137)),
        c.put(
            "Pod",
            f"{PLUGIN}-gpu-1",
            "spec.containers",
            [{"name": "main", "resources": {"limits": {"memory": "64Mi"}}}],
        ),
        cause="OutOfMemory",
        says="memory limit of 64Mi",
    ),
    nvidia.fault(
        "The cluster's default node selector reaches an operand",
        "PodNotReady",
        c.unscheduled(PLUGIN, "0/3 nodes are available", nodeSelector={"pool": "shared"}),
        cause="NamespaceSelectorAdded",
        says="pool=shared",
    ),
    nvidia.fault(
        "The node has no memory left for the plugin",
        "PodNotReady",
        c.unscheduled(PLUGIN, "0/3 nodes are available: 1 Insufficient memory."),
        cause="NodeFull",
        says="too little memory",
    ),
    amd.fault(
        "Another listener has the plugin's port",
        "PodCrashing",
        c.containers(CARDS, c.crashing("device-plugin", "listen :5000: address already in use")),
        cause="PortTaken",
        says=":5000",
    ),
    amd.fault(
        "The node is out of inotify instances",
        "PodCrashing",
        c.containers(CARDS, c.crashing("device-plugin", "watcher: too many open files")),
        cause="WatchLimitReached",
        says="fs.inotify.max_user_instances",
    ),
    kmm.fault(
        "Secure Boot refuses the module",
        "PodCrashing",
        *worker_says("modprobe: ERROR: could not insert 'simple_kmod': Required key not available"),
        cause="ModuleUnsigned",
        says="Secure Boot",
    ),
    kmm.fault(
        "The image holds another kernel's module",
        "PodCrashing",
        *worker_says(
            "modprobe: FATAL: Module simple_kmod not found in directory /opt/lib/modules/5"
        ),
        cause="ModuleForOtherKernel",
        says="built for the node's kernel",
    ),
    nvidia.fault(
        "The startup probe kills a slow driver",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR, code=137)),
        c.pod_event(DRIVER, "Unhealthy", "Startup probe failed: timed out"),
        cause="ProbeKillsContainer",
        says="Startup probe failed",
    ),
    nvidia.fault(
        "A driver that exits by itself fails its probe too",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR, "make failed")),
        c.pod_event(DRIVER, "Unhealthy", "Startup probe failed"),
        says="exit code 1): make failed",
    ),
    nvidia.fault(
        "A hand-written ClusterPolicy lacks a toleration",
        "TaintNotTolerated",
        c.taint("example.com/tier"),
        c.delete("Pod", f"{PLUGIN}-gpu-1"),
        c.delete("Pod", "operator-validator-gpu-1"),
        cause="TolerationMissing",
        says="spec.daemonsets.tolerations of ClusterPolicy policy,",
    ),
    amd.fault(
        "The plugin's ServiceAccount is gone",
        "PodMissing",
        c.delete("Pod", f"{CARDS}-gpu-1"),
        template(CARDS, serviceAccountName="plugin"),
        cause="ServiceAccountMissing",
        says="service account plugin",
    ),
]

IMAGES = [
    nvidia.fault(
        "The driver has no tag for this OS",
        "ImagePullFailed",
        *pull_fails("manifest unknown"),
        cause="ImageNotInRegistry",
        says="does not have nvcr.io/nvidia/driver:580.1-rhel9",
    ),
    nvidia.fault(
        "The registry wants credentials",
        "ImagePullFailed",
        *pull_fails("unauthorized: authentication required"),
        cause="PullNotAuthorized",
        says="add a pull secret",
    ),
    nvidia.fault(
        "The pull secret is not in the namespace",
        "ImagePullFailed",
        *pull_fails("unauthorized"),
        c.pod_event(
            DRIVER,
            "FailedToRetrieveImagePullSecret",
            "Unable to retrieve some image pull secrets (ngc); attempting",
        ),
        cause="PullSecretMissing",
        says="pull secret ngc",
    ),
    nvidia.fault(
        "The mirror's certificate is not trusted",
        "ImagePullFailed",
        *pull_fails("pinging container registry m: x509: certificate signed by unknown authority"),
        cause="RegistryUntrusted",
        says="additionalTrustedCA",
    ),
    nvidia.fault(
        "The registry limits pulls",
        "ImagePullFailed",
        *pull_fails("toomanyrequests"),
        cause="PullRateLimited",
        says="rate of pulls",
    ),
    nvidia.fault(
        "The registry is out of reach",
        "ImagePullFailed",
        *pull_fails("dial tcp: i/o timeout"),
        cause="RegistryUnreachable",
        says="cannot reach the registry",
    ),
    nvidia.fault(
        "The driver toolkit lacks the node's OS, by the operator's label",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR)),
        c.put(
            "Pod",
            f"{DRIVER}-gpu-1",
            "metadata.labels",
            {"openshift.driver-toolkit.rhcos-image-missing": "true"},
        ),
        cause="ToolkitTagMissing",
        says=f"lacks the tag {OSTREE}",
    ),
    amd.fault(
        "The driver toolkit lacks the node's OS, by its ImageStream",
        "BuildFailed",
        BUILD_FAILS,
        OTHER_TOOLKIT,
        nodes=BOTH,
        cause="ToolkitTagMissing",
        says="and has 9.6.20250801-0",
    ),
    nvidia.fault(
        "A driver that is not compiled in the toolkit crashes",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR)),
        OTHER_TOOLKIT,
    ),
    amd.fault(
        "The build may not push",
        "BuildFailed",
        BUILD_FAILS,
        build(reason="PushImageToRegistryFailed"),
        nodes=BOTH,
        cause="BuildCannotPush",
        says="cannot be pushed",
    ),
    amd.fault(
        "A step of the build fails",
        "BuildFailed",
        BUILD_FAILS,
        build(
            reason="DockerBuildFailed", logSnippet="STEP 7\nError: no match for amdgpu-dkms\nexit"
        ),
        nodes=BOTH,
        cause="BuildStepFails",
        says="no match for amdgpu-dkms",
    ),
]

LABELS = [
    nvidia.fault(
        "nfd-master crashes on a pinned image",
        "LabelMissing",
        NO_PCI_LABEL,
        MASTER_CRASHES,
        c.commit("NodeFeatureDiscovery", "nfd", "spec.operand.image", "example.com/nfd:v4.14"),
        cause="NfdImagePinned",
        says="example.com/nfd:v4.14, and OpenShift is 4.19",
    ),
    nvidia.fault(
        "nfd-master crashes on the right image",
        "LabelMissing",
        NO_PCI_LABEL,
        MASTER_CRASHES,
        c.commit("NodeFeatureDiscovery", "nfd", "spec.operand.image", "example.com/nfd:v4.19"),
        cause="NfdMasterDown",
        says="logs nfd-master-5d8f-x1 -c nfd-master",
    ),
    nvidia.fault(
        "The node's NFD worker crashes before it has reported",
        "LabelMissing",
        NO_PCI_LABEL,
        c.containers("nfd-worker", c.crashing("main")),
        cause="NfdWorkerFails",
        says="logs nfd-worker-gpu-1",
    ),
    nvidia.fault(
        "A taint keeps NFD's worker off a node",
        "LabelMissing",
        NO_PCI_LABEL,
        c.taint("example.com/team", "NoExecute"),
        c.put("Pod", "nfd-worker-gpu-1", "spec.nodeName", "cpu-0"),
        cause="NfdWorkerKeptOff",
        says="spec.operand.workerTolerations",
    ),
    nvidia.fault(
        "There is no NodeFeatureDiscovery",
        "LabelMissing",
        c.put("Pod", "nfd-worker-gpu-1", "spec.nodeName", "cpu-0"),
        without_nfd,
        cause="NfdNotStarted",
        says="add a NodeFeatureDiscovery",
    ),
    amd.fault(
        "NFD's rule does not list a new card",
        "LabelMissing",
        NO_AMD_LABEL,
        amd_rule("740f"),
        cause="NfdRuleMissesDevice",
        says="devices 740f, and the node has 1002:74a1",
    ),
    amd.fault(
        "NFD's rule lists the card, and the label is gone",
        "LabelMissing",
        NO_AMD_LABEL,
        amd_rule("74a1"),
    ),
    On("amd_partitions").fault(
        "A DeviceConfig selects no node, for NFD's rule lists another card",
        "NoNodesSelected",
        c.on_both(AMD_LABEL, None),
        amd_rule("740f"),
        c.without_expectations,
        unused,
        nodes=NONE,
        cause="NfdRuleMissesDevice",
        says="the node has 1002:74a1",
    ),
    nvidia.fault(
        "NFD does not label the InfiniBand class",
        "LabelMissing",
        c.label(f"{FEATURE}pci-15b3.present", None),
        c.has_devices("10de:20b5", "15b3:101b", pci_class="0207"),
        cause="NfdSkipsDeviceClass",
        says="has the class 0207",
    ),
    amd.fault(
        "A node's label is misspelt",
        "LabelMissing",
        NO_AMD_LABEL,
        c.label("example.com/amd-gpus", "true"),
        cause="SelectorNearMiss",
        says="the node has example.com/amd-gpus=true",
    ),
    amd.fault(
        "No rule gives the label",
        "LabelMissing",
        c.on_both(AMD_LABEL, None),
        nodes=BOTH,
        cause="NoRuleGivesLabel",
        says="gives it for 1002:74a1",
    ),
]

OPERATORS = [
    nvidia.fault(
        "nfd-master is up for a moment between two crashes",
        "LabelMissing",
        NO_PCI_LABEL,
        c.deployment_pod("nfd-master", NFD, c.crashing("nfd-master") | {"state": {"running": {}}}),
        cause="NfdMasterDown",
        says="fails (exit code 1)",
    ),
    nvidia.fine(
        "The cluster was upgraded, and its manifests were not",
        c.expecting(openshift="4.18"),
        warning="OpenShiftDiffers",
        says="OpenShift 4.18, and the cluster runs 4.19",
    ),
    nvidia.fine(
        "An operator's release is too old for this OpenShift",
        *installed("gpu-operator-certified.v24.9.2"),
        warning="OperatorUnsupported",
        says="4.12 to 4.17, and the cluster runs 4.19",
    ),
    nvidia.fine(
        "An operator names the last OpenShift that it allows",
        c.put(
            "ClusterServiceVersion",
            "nfd.v1",
            "metadata.annotations",
            {"olm.properties": '[{"type": "olm.maxOpenShiftVersion", "value": 4.18}]'},
        ),
        warning="OperatorUnsupported",
        says="up to 4.18",
    ),
    nvidia.fine(
        "An operator's release declares this OpenShift",
        *installed("gpu-operator-certified.v25.3.4"),
        c.expecting(openshift="4.19"),
    ),
    nvidia.fine(
        "The exporter is killed for its memory",
        c.containers("dcgm-exporter", c.crashing("main", reason="OOMKilled")),
        warning="SideOperandDown",
        says="Cause: container main was OOMKilled",
    ),
    nvidia.fault(
        "A monitor names a GPU at the end of a long message",
        "HardwareFault",
        c.node_condition("GpuMemWatch", message="errors; " * 90 + "GPU:3 PCI:0000:5d:00.0"),
        says="GPU 3: GpuMemWatch",
    ),
    kmm.fault(
        "The operator's namespace has no OperatorGroup",
        "OperatorInstalling",
        c.forget("OperatorGroup"),
        c.delete("OperatorGroup"),
        c.put("Subscription", "", "status", None),
        nodes=BOTH,
        cause="OperatorGroupMissing",
        says="openshift-kmm has no OperatorGroup",
    ),
    On("amd_inbox").fault(
        "The DeviceConfig is not beside its operator",
        "PodMissing",
        moved_to_default,
        c.delete("Pod", f"{CARDS}-gpu-1"),
        cause="OutsideOperatorNamespace",
        says=f"to {AMD}",
    ),
    nvidia.fault(
        "The operator is killed for its memory",
        "OperandMissing",
        NO_VALIDATOR,
        c.deployment_pod("gpu-operator", NVIDIA, c.crashing("operator", reason="OOMKilled")),
        nodes=BOTH,
        cause="OperatorOutOfMemory",
        says="spec.config.resources.limits.memory of Subscription",
    ),
    kmm.fault(
        "KMM's own pod cannot start",
        "ModuleNotLoaded",
        c.rebooted(),
        c.deployment_pod("kmm-operator-controller", "openshift-kmm", c.crashing("manager")),
        cause="OperatorPodDown",
        says="-n openshift-kmm logs kmm-operator-controller-5d8f-x1 -c manager",
    ),
    nvidia.fault(
        "Only the manifests show why the label is missing",
        "LabelMissing",
        c.on_both(f"{FEATURE}pci-10de.present", None),
        c.commit(
            "NodeFeatureDiscovery",
            "nfd",
            "spec.workerConfig.configData",
            "core: {labelSources: [cpu]}",
        ),
        nodes=BOTH,
        cause="MistakeInGit",
        says="lint finds [nfd-blinds-operator]",
    ),
]

VALIDATOR, POLICY = "nvidia-operator-validator", ("ClusterPolicy", "policy")
PIN = {"repository": "nvcr.io/nvidia", "image": "validator", "version": "v25.10.1"}
NO_GPU_LEFT = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "Available: 0"}
BY_HOSTNAME = {"feature": "kubernetes.label", "matchExpressions": {"name": {"op": "Exists"}}}
SITE_RULE = {"name": "amd", "labels": {AMD_LABEL: "true"}, "matchFeatures": [BY_HOSTNAME]}

PODS += [
    nvidia.fault(
        "The runtime cannot stop the plugin's old pod",
        "PodTerminating",
        c.put("Pod", f"{PLUGIN}-gpu-1", "metadata.deletionTimestamp", LONG_AGO),
        c.pod_event(PLUGIN, "FailedKillPod", "no runtime for nvidia is configured"),
        cause="PodCannotStop",
        says="no runtime for nvidia",
    ),
    nvidia.fault(
        "The plugin waits for a step at which the validator fails",
        "PodNotReady",
        c.containers(PLUGIN, c.waiting("main"), init=[c.running("toolkit-validation")]),
        c.containers(VALIDATOR, c.waiting("main"), init=[c.crashing("toolkit-validation")]),
        cause="AwaitedPodFails",
        says=f"logs {VALIDATOR}-gpu-1 -c toolkit-validation",
    ),
    nvidia.fault(
        "The driver's probe finds no GPU",
        "DriverStarting",
        c.containers(DRIVER, c.running(CTR)),
        c.pod_event(DRIVER, "Unhealthy", "Startup probe failed: No devices were found"),
        cause="DriverFindsNoGpu",
        says="dmesg",
    ),
    nvidia.fault(
        "Jobs hold every GPU, and the validator's test pod asks for one",
        "PodCrashing",
        c.containers(VALIDATOR, c.waiting("main"), init=[c.crashing("plugin-validation")]),
        c.store(
            manifest(
                "Pod",
                "nvidia-device-plugin-validator-x",
                NVIDIA,
                spec={"nodeName": "gpu-1"},
                status=NO_GPU_LEFT,
            )
        ),
        cause="TestWorkloadFails",
        says="WITH_WORKLOAD",
    ),
    kmm.fault(
        "KMM's worker cannot mount a Secret",
        "ModuleNotLoaded",
        *worker_says(""),
        c.put("Pod", "gpu-1-simple", "status.containerStatuses", [c.waiting("worker")]),
        c.event("Pod", "gpu-1-simple", "FailedMount", 'secret "pull" not found'),
        cause="SecretMissing",
        says="Secret pull is not in drivers",
    ),
    nvidia.fault(
        "An image's digest is cut short",
        "ImagePullFailed",
        c.containers(DRIVER, c.waiting(CTR, "InvalidImageName", "invalid checksum digest length")),
        cause="ImageNameInvalid",
        says="at spec.driver of ClusterPolicy policy",
    ),
    nvidia.fault(
        "No SCC admits NFD's worker",
        "LabelMissing",
        NO_PCI_LABEL,
        c.refused("nfd-worker", "unable to validate against any security context constraint"),
        cause="NfdWorkerRefused",
        says="security context constraint",
    ),
]

#: No rule knows these, and the evidence is told all the same.
UNEXPLAINED = [
    nvidia.fault(
        "The driver's last words are those of its cleanup",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR, "Could not resolve Linux kernel\nUnmounting rootfs")),
        says=f'the first error of {CTR} is "Could not resolve Linux kernel"',
    ),
    nvidia.fault(
        "A quota keeps the operator's own pod from being made",
        "OperatorInstalling",
        c.put("ClusterServiceVersion", "certified.v1", "status.phase", "Installing"),
        c.store(
            manifest("Event", "e", NVIDIA, involvedObject={"kind": "ReplicaSet", "name": "a"}),
            type="Warning",
            reason="FailedCreate",
            message="exceeded quota",
        ),
        nodes=BOTH,
        says='ReplicaSet a last had the event FailedCreate "exceeded quota"',
    ),
    On("vfio_passthrough").fault(
        "KubeVirt counts none, and nothing shows why",
        "NotAdvertised",
        c.advertise(T4, 0),
        says="permittedHostDevices has 10de:1eb8 with externalResourceProvider false",
    ),
    nvidia.fault(
        "The driver's probe fails",
        "DriverStarting",
        c.containers(DRIVER, c.running(CTR)),
        c.pod_event(DRIVER, "Unhealthy", "Startup probe failed: timed out"),
        says='timed out"; ClusterPolicy policy asks for version 580.1; the node has 4',
    ),
    nvidia.fault(
        "The plugin crashes on a variable",
        "PodCrashing",
        c.commit(*POLICY, "spec.devicePlugin.env", [{"name": "FAIL_ON_INIT", "value": "x"}]),
        c.containers(PLUGIN, c.crashing("main")),
        says="asks for the variables FAIL_ON_INIT; the node has 4 of 10de:20b5",
    ),
    nvidia.fault(
        "An image that Git pins is not pulled, and the events are gone",
        "ImagePullFailed",
        c.commit(*POLICY, "spec.validator", PIN),
        c.put(
            "Pod",
            f"{PLUGIN}-gpu-1",
            "spec.initContainers",
            [{"name": "a", "image": "nvcr.io/nvidia/validator:v25.10.1"}],
        ),
        c.containers(PLUGIN, c.waiting("main"), init=[c.waiting("a", "ImagePullBackOff")]),
        says="at spec.validator of ClusterPolicy policy",
    ),
    nvidia.fault(
        "The pods' PriorityClass does not exist",
        "PodRefused",
        c.commit(*POLICY, "spec.daemonsets.priorityClassName", "high"),
        c.refused(PLUGIN, "no PriorityClass with name high was found"),
        says="Git has high at spec.daemonsets.priorityClassName",
    ),
    nvidia.fault(
        "The operator says why it makes no DaemonSet",
        "OperandMissing",
        NO_VALIDATOR,
        c.status(*POLICY, Ready=False, Error=(True, "OperandNotReady", "invalid image path")),
        nodes=BOTH,
        says='ClusterPolicy policy says "invalid image path"',
    ),
    nvidia.fault(
        "A pod beside the failing one is refused a GPU",
        "PodCrashing",
        c.containers(VALIDATOR, c.waiting("main"), init=[c.crashing("validation")]),
        c.store(manifest("Pod", "test", NVIDIA, spec={"nodeName": "gpu-1"}, status=NO_GPU_LEFT)),
        says="pod test: the pod has failed: UnexpectedAdmissionError",
    ),
    amd.fault(
        "NFD's rule asks for a feature that no node has",
        "LabelMissing",
        NO_AMD_LABEL,
        c.synced(manifest("NodeFeatureRule", "amd", NFD, spec={"rules": [SITE_RULE]})),
        says="openshift-nfd/amd gives it for kubernetes.label (name Exists)",
    ),
    nvidia.fault(
        "The shared plugin finds no port",
        "RdmaResourceEmpty",
        c.advertise("rdma/eth", 0),
        says='selects {"ifNames": ["eno1"]}; the node has 15b3:101b',
    ),
    On("sriov").fault(
        "The SR-IOV plugin counts too few",
        "CountMismatch",
        c.commit("SriovNetworkNodePolicy", "roce", "spec.isRdma", True),
        c.advertise("openshift.io/roce", 6),
        says="numVfs 8, isRdma true, mtu 9000; the node has eno5 (numVfs 8",
    ),
]

CAUSES = PODS + IMAGES + LABELS + OPERATORS + UNEXPLAINED
