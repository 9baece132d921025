"""What a change of each field does. A field that is not listed here is Unknown.

An entry covers all that lies below it, so none stands for a block whose fields may differ.
"""

from collections.abc import Mapping
from enum import Enum, auto

from gitops.drift.changes import Change
from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key
from gitops.kube.paths import steps_of
from gitops.stack.networks import NETWORK_KINDS

Steps = tuple[str, ...]


class Effect(Enum):
    #: Changes the driver that a node should run.
    DRIVER = auto()
    #: Changes the pod of NVIDIA's driver, and not what that installs.
    DRIVER_POD = auto()
    #: Restarts an operand's pods.
    PODS = auto()
    #: Applies to the pods that start after it.
    NEW_PODS = auto()
    #: Applies to the images that KMM builds after it, which are only those that are missing.
    NEW_IMAGES = auto()
    #: A rule of its own reads the field.
    READ = auto()
    #: Touches nothing that runs.
    NONE = auto()


def _under(parents: str, **by_effect: str) -> dict[Steps, Effect]:
    """`parents` and each value are lists of dotted paths, with spaces between."""
    return {
        ("spec", *filter(None, parent.split(".")), *path.split(".")): Effect[effect.upper()]
        for parent in parents.split() or [""]
        for effect, paths in by_effect.items()
        for path in paths.split()
    }


_IMAGE = "repository image version imagePullPolicy imagePullSecrets"
_CONTAINER = f"{_IMAGE} env args resources"
_PROBES = "startupProbe livenessProbe readinessProbe"
# The first are those of the digest by which the operator decides on a new install.
_NVIDIA_DRIVER = {
    "driver": "repository image version env args kernelModuleType useOpenKernelModules rdma manager"
    " kernelModuleConfig licensingConfig repoConfig certConfig virtualTopology"
    " virtualTopologyConfig secretEnv",
    "driver_pod": f"imagePullPolicy imagePullSecrets resources hostNetwork {_PROBES}"
    " manager.imagePullPolicy manager.imagePullSecrets",
    "read": "usePrecompiled upgradePolicy",
}
_NVIDIA_SIDECARS = _under(
    "gds gdrcopy",
    driver="enabled repository image version env",
    driver_pod="imagePullPolicy imagePullSecrets args",
)
_NVIDIA_POD = "tolerations priorityClassName labels annotations podSecurityContext"
_NVIDIA_OPERANDS = (
    "toolkit devicePlugin gfd dcgm dcgmExporter nodeStatusExporter validator migManager"
    " vfioManager sandboxDevicePlugin"
)
_AMD_OPERANDS = "devicePlugin metricsExporter configManager draDriver"
_NIC_OPERANDS = (
    "rdmaSharedDevicePlugin sriovDevicePlugin nvIpam nicFeatureDiscovery docaTelemetryService"
    " secondaryNetwork.ipoib secondaryNetwork.cniPlugins secondaryNetwork.multus"
)

_DEVICE_CONFIG = (
    _under("", pods="selector")
    | _under(
        "driver",
        read="enable driverType version upgradePolicy vfioConfig tolerations",
        driver="image imageRegistryTLS kernelModuleConfig",
        new_images="imageSign imageBuild useSourceImage amdgpuInstallerRepoURL",
        none="imageRegistrySecret",
    )
    | _under(
        "devicePlugin",
        pods="enableDevicePlugin devicePluginImage devicePluginImagePullPolicy"
        " devicePluginArguments devicePluginTolerations enableNodeLabeller nodeLabellerImage"
        " nodeLabellerImagePullPolicy nodeLabellerArguments nodeLabellerTolerations"
        " kubeletSocketPath hostNetwork",
    )
    | _under(_AMD_OPERANDS, pods="imageRegistrySecret", read="upgradePolicy")
    | _under("metricsExporter configManager", pods="config")
    | _under(
        "metricsExporter configManager draDriver", pods="enable image imagePullPolicy selector"
    )
    | _under(
        "metricsExporter",
        pods="port tolerations rbacConfig resource podAnnotations podResourceAPISocketPath"
        " hostNetwork",
        none="prometheus serviceType nodePort serviceAnnotations",
    )
    | _under("configManager", pods="configManagerTolerations")
    | _under("draDriver", pods="tolerations cmdLineArguments")
    | _under("commonConfig", pods="initContainerImage imageRegistrySecrets", none="utilsContainer")
)
_CLUSTER_POLICY = (
    _under("operator", read="use_ocp_driver_toolkit", none="defaultRuntime metrics")
    | _under("operator", pods="runtimeClass initContainer")
    | _under("daemonsets", driver_pod=_NVIDIA_POD, read="updateStrategy rollingUpdate")
    | _under("driver", **_NVIDIA_DRIVER)
    | _under("driver", read="enabled useNvidiaDriverCRD")
    | _NVIDIA_SIDECARS
    | _under(_NVIDIA_OPERANDS, pods=f"enabled hostNetwork {_CONTAINER}")
    | _under("devicePlugin dcgmExporter migManager", pods="config")
    | _under(
        "dcgmExporter",
        pods="annotations hostPID hpcJobMapping enablePodLabels enablePodUID"
        " podLabelAllowlistRegex",
        none="serviceMonitor service",
    )
    | _under("migManager", pods="gpuClientsConfig")
    | _under("vfioManager", pods="driverManager")
    | _under("validator", pods="plugin cuda driver toolkit vfioPCI")
    | _under("toolkit", pods="installDir")
    | _under("mig", pods="strategy")
    | _under("cdi", pods="enabled", none="default")
    | _under("sandboxWorkloads", read="enabled defaultWorkload")
)
_NIC_POLICY = (
    _under("", driver="nodeAffinity tolerations")
    | _under(
        "ofedDriver",
        driver=f"{_IMAGE} {_PROBES} env containerResources forcePrecompiled certConfig repoConfig"
        " terminationGracePeriodSeconds",
        read="upgradePolicy",
    )
    | _under(_NIC_OPERANDS, pods=f"{_IMAGE} config containerResources useCdi enableWebhook")
)
_MODULE = (
    _under("", read="selector", pods="devicePlugin tolerations imageRepoSecret")
    | _under("", none="imageRebuildTriggerGeneration moduleLoader.serviceAccountName")
    | _under(
        "moduleLoader.container",
        driver="modprobe imagePullPolicy version",
        read="kernelMappings containerImage inTreeModulesToRemove inTreeModuleToRemove registryTLS",
        new_images="build sign kernelMappings.build kernelMappings.sign",
    )
)
_DISCOVERY = (
    _under("operand", pods="image imagePullPolicy servicePort workerTolerations masterTolerations")
    | _under("workerConfig.configData", pods="core.sleepInterval sources.pci sources.custom")
    | _under("", pods="topologyUpdater extraLabelNs")
)
NFD_RULE_FIELDS = ("name", "labels", "annotations", "matchFeatures", "matchAny")
_HOST_DEVICES = "permittedHostDevices.pciHostDevices permittedHostDevices.mediatedDevices"

_FIELDS: dict[Kind, dict[Steps, Effect]] = {
    kinds.DEVICE_CONFIG: _DEVICE_CONFIG,
    kinds.CLUSTER_POLICY: _CLUSTER_POLICY,
    kinds.NVIDIA_DRIVER: _under("", **_NVIDIA_DRIVER)
    | _under("", driver_pod=f"{_NVIDIA_POD} nodeSelector", read="default driverType")
    | _NVIDIA_SIDECARS,
    kinds.NIC_CLUSTER_POLICY: _NIC_POLICY,
    kinds.MODULE: _MODULE,
    kinds.SRIOV_NODE_POLICY: _under(
        "",
        read="nodeSelector nicSelector numVfs linkType deviceType isRdma mtu eSwitchMode priority"
        " needVhostNet externallyManaged",
        pods="resourceName excludeTopology",
    ),
    kinds.SRIOV_OPERATOR_CONFIG: _under(
        "",
        read="configDaemonNodeSelector disableDrain",
        none="enableInjector enableOperatorWebhook logLevel",
    ),
    kinds.SRIOV_POOL_CONFIG: _under("", read="nodeSelector maxUnavailable rdmaMode"),
    **dict.fromkeys(
        NETWORK_KINDS,
        _under(
            "",
            read="networkNamespace",
            new_pods="ipam master mode mtu resourceName vlan vlanQoS spoofChk trust linkState"
            " capabilities metaPlugins logLevel",
        ),
    ),
    kinds.IP_POOL: _under("", new_pods="subnet gateway perNodeBlockSize exclusions nodeSelector"),
    kinds.NODE_FEATURE_DISCOVERY: _DISCOVERY,
    **dict.fromkeys(
        (kinds.NODE_FEATURE_RULE, kinds.UPSTREAM_NODE_FEATURE_RULE),
        _under("rules", read=" ".join(NFD_RULE_FIELDS)),
    ),
    kinds.MACHINE_CONFIG: _under(
        "",
        read="kernelArguments kernelType extensions osImageURL config.storage.files"
        " config.systemd.units config.passwd.users config.ignition.version",
    ),
    kinds.MACHINE_CONFIG_POOL: _under(
        "", read="nodeSelector machineConfigSelector paused maxUnavailable"
    ),
    kinds.HYPER_CONVERGED: _under(". virtualization", read=_HOST_DEVICES)
    | _under("workloads.nodePlacement deployment.nodePlacements.workload", pods="tolerations"),
    kinds.KUBEVIRT: _under("configuration", read=_HOST_DEVICES),
    kinds.REGISTRY_CONFIG: _under("", pods="managementState storage replicas rolloutStrategy"),
    kinds.SUBSCRIPTION: _under(
        "",
        read="channel source sourceNamespace installPlanApproval name",
        pods="config",
        none="startingCSV",
    ),
    kinds.OPERATOR_GROUP: _under("", pods="targetNamespaces selector", none="upgradeStrategy"),
    kinds.NAMESPACE: {},
}
_BY_NAME = {(kind.group, kind.name): fields for kind, fields in _FIELDS.items()}

_NVIDIA_DEFAULTS = {
    "kernelModuleType": "auto",
    "imagePullPolicy": "IfNotPresent",
    "installDir": "/usr/local/nvidia",
    "runtimeClass": "nvidia",
    "mode": "kubevirt",
    **dict.fromkeys(("hostNetwork", "useHostMofed", "useOpenKernelModules"), False),
}
_TLS_DEFAULTS = dict.fromkeys(("insecure", "insecureSkipTLSVerify"), False)
#: By the field's own name: what its CRD or its operator takes it for where it is absent.
_DEFAULTS: dict[Kind, Mapping[str, object]] = {
    kinds.CLUSTER_POLICY: _NVIDIA_DEFAULTS,
    kinds.NVIDIA_DRIVER: _NVIDIA_DEFAULTS,
    kinds.DEVICE_CONFIG: _TLS_DEFAULTS,
    kinds.MODULE: {"dirName": "/opt", "imagePullPolicy": "IfNotPresent"},
}


def spells_out_a_default(key: Key, change: Change) -> bool:
    """Whether a field comes or goes with the value that it has anyway."""
    defaults = next((found for kind, found in _DEFAULTS.items() if key.is_a(kind)), {})
    name = change.steps[-1]
    return name in defaults and all(v in (None, defaults[name]) for v in (change.old, change.new))


def knows(key: Key) -> bool:
    return (key.group, key.kind) in _BY_NAME


def fields_with(key: Key, effect: Effect) -> list[Steps]:
    return [s for s, found in _BY_NAME.get((key.group, key.kind), {}).items() if found is effect]


def effect_of(key: Key, steps: Steps) -> Effect | None:
    """A block that comes or goes as one value does the worst that any field of it does."""
    fields = _BY_NAME.get((key.group, key.kind), {})
    covering = (fields[steps[:n]] for n in range(len(steps), 0, -1) if steps[:n] in fields)
    below = (effect for path, effect in fields.items() if path[: len(steps)] == steps)
    return next(covering, None) or min(below, key=lambda effect: effect.value, default=None)


def may_disrupt(key: Key, path: str) -> bool:
    """Whether some value of a field, named as reports print it, would touch what runs."""
    steps = tuple(steps_of(path.partition("[")[0]))
    harmless = (Effect.NONE, Effect.NEW_PODS, Effect.NEW_IMAGES)
    has_fields = bool(_BY_NAME.get((key.group, key.kind))) and steps[:1] == ("spec",)
    return has_fields and (len(steps) == 1 or effect_of(key, steps) not in harmless)
