"""How each operator is installed, and its settings that belong to no group."""

from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic.alias_generators import to_snake

from gitops.catalog import operators
from gitops.spec.models import values as v
from gitops.spec.models.drivers import DocaDriver, Driver
from gitops.spec.models.gpu import GpuDirect
from gitops.spec.models.networks import PoolName, SharedDevices
from gitops.spec.models.values import ANY_CASE, DISTINCT, UNQUOTED, Model, Taint

#: `v4.20.3` reads as `4.20`.
MinorVersion = Annotated[
    str,
    v.shaped(r"[vV]?\d{1,3}\.\d{1,3}(?:\.[\w.+-]+)?", "a version such as 4.20"),
    AfterValidator(lambda text: ".".join(str(int(n)) for n in text.lstrip("vV").split(".")[:2])),
    UNQUOTED,
]
GpuOperand = Literal[
    "toolkit",
    "devicePlugin",
    "gfd",
    "dcgm",
    "dcgmExporter",
    "migManager",
    "nodeStatusExporter",
    "validator",
    "vfioManager",
    "sandboxDevicePlugin",
    "vgpuManager",
    "vgpuDeviceManager",
    "draDriver",
]
AmdOperand = Literal[
    "nodeLabeller", "metricsExporter", "configManager", "utils", "init", "draDriver"
]
NetworkOperand = Literal[
    "rdmaSharedDevicePlugin",
    "sriovDevicePlugin",
    "ipoib",
    "nvIpam",
    "nicFeatureDiscovery",
    "docaTelemetryService",
]


class Install(Model):
    install: bool = Field(True, description="False for an operator that somebody else installs.")
    channel: v.Tag | None = Field(None, description="OLM channel. Absent takes the edition's.")
    approval: Annotated[Literal["Automatic", "Manual"], ANY_CASE] = Field(
        "Automatic", description="`Manual` holds upgrades, and the first install too."
    )
    catalog: v.DottedName | None = Field(None, description="The CatalogSource.")
    catalog_namespace: v.Name = Field(operators.CATALOG_NAMESPACE, description="Its namespace.")
    namespace: v.Name | None = Field(None, description="Where the operator runs.")
    starting_csv: v.Tag | None = Field(
        None, alias="startingCSV", description="The version of a first install. It is no ceiling."
    )
    config: v.Verbatim = Field({}, description="The Subscription's `spec.config`, verbatim.")
    config_maps: dict[v.DottedName, dict[str, Annotated[str, UNQUOTED]]] = Field(
        {}, description="ConfigMaps in its namespace: the `data` of each, by its name."
    )


class Released(Install):
    release: MinorVersion | None = Field(
        None, description="The release to render for, where the channel does not name one."
    )


class Nfd(Install):
    instance: bool | None = Field(
        None, description="Render the NodeFeatureDiscovery. Absent follows `install`."
    )
    image: v.Image | None = Field(None, description="The operand. Needed before OpenShift 4.17.")
    image_pull_policy: Annotated[Literal["Always", "IfNotPresent", "Never"], ANY_CASE] | None = (
        Field(None, description="Of the operand.")
    )
    worker_config: str | None = Field(None, description="The worker's configuration, verbatim.")
    rules: dict[v.DottedName, list[v.Verbatim]] = Field(
        {}, description="More NodeFeatureRules: the `spec.rules` of each, by its name."
    )
    tolerate_taints: list[Taint] = Field([], description="Taints beside those of the groups.")


class AmdGpu(Released):
    service_monitor: bool = Field(True, description="Have Prometheus scrape the exporters.")
    scc: bool = Field(True, description="Grant its operands their SCCs. False leaves that to you.")
    images: dict[Annotated[AmdOperand, ANY_CASE], v.Image] = Field(
        {}, description="Other images than the release's, by operand."
    )
    driver: Driver | None = Field(None, description="The default of each AMD group's driver.")


class Operand(Model):
    enabled: bool | None = Field(None, description="Absent follows from the groups.")
    env: v.Env = Field({}, description="Variables for its containers.")
    requests: dict[v.LabelKey, v.Tag] = Field({}, description="Resource requests.")
    limits: dict[v.LabelKey, v.Tag] = Field({}, description="Resource limits.")


class NvidiaGpu(Released):
    service_monitor: bool = Field(True, description="Have Prometheus scrape the DCGM exporter.")
    metrics_config: v.DottedName | None = Field(
        None, description="ConfigMap that holds the exporter's `dcgm-metrics.csv`."
    )
    driver_per_group: bool = Field(
        False, description="Render an NVIDIADriver for each group even while all are alike."
    )
    operands: dict[Annotated[GpuOperand, ANY_CASE], Operand] = Field(
        {}, description="Settings of each operand, by its name in the ClusterPolicy or GPUCluster."
    )
    compute_domains: bool | None = Field(
        None, description="Under DRA: multi-node NVLink. Absent is on for GB200 and GB300."
    )
    dra_feature_gates: dict[Annotated[str, v.shaped(r"[A-Za-z0-9]+", "a gate's name")], bool] = (
        Field(
            {},
            description="Of the DRA driver. `NVMLDeviceHealthCheck` has it taint a GPU that fails.",
        )
    )
    gds_version: v.Tag | None = Field(None, description="Absent takes the release's nvidia-fs.")
    gdrcopy_version: v.Tag | None = Field(None, description="Absent takes the release's gdrdrv.")
    driver: Driver | None = Field(
        None,
        description="The default of each NVIDIA group's driver. With no such group, every node's.",
    )
    gpu_direct: Annotated[list[GpuDirect], DISTINCT] = Field(
        [],
        description="The default of each NVIDIA group's, which must state `rdma` itself. "
        "With no such group, every node's.",
    )
    tolerate_taints: list[Taint] = Field(
        [],
        description="Taints beside those of the groups. An NVIDIADriver takes its group's alone.",
    )
    tolerations: v.Tolerations = Field(
        [], description="The operands' own list, in its order. Taints that it lacks are added."
    )
    update_strategy: Annotated[Literal["RollingUpdate", "OnDelete"], ANY_CASE] | None = Field(
        None, description="Of the operands' DaemonSets, but for the driver's."
    )
    cdi: bool | None = Field(None, description="Use CDI. Absent is on from release 25.10.")
    validation_workload: bool | None = Field(
        None, description="Have the validator run a pod that takes a GPU from the plugin."
    )
    mig_strategy: Literal["single", "mixed", "none", ""] | None = Field(
        None, description="While no group has MIG. `mixed` is also the default of each that does."
    )
    mig_config: v.DottedName | None = Field(
        None, description="Your own ConfigMap of MIG layouts. It gains those that groups need."
    )
    mig_default: Literal["all-disabled"] | None = Field(
        None, description="The layout that the operator gives a node with no label for one."
    )
    plugin_config: v.DottedName | None = Field(
        None, description="Your own ConfigMap for the device plugin. It gains what groups need."
    )
    plugin_default: v.Tag | None = Field(
        None, description="Its key for a node with no label, and a group that states no sharing."
    )


class NvidiaNetwork(Released):
    nic_feature_discovery: bool = Field(False, description="Label nodes with NIC features.")
    telemetry: bool = Field(False, description="Run the DOCA telemetry service.")
    images: dict[Annotated[NetworkOperand, ANY_CASE], v.Image] = Field(
        {}, description="Other images than the release's, by component."
    )
    driver: DocaDriver | None = Field(
        None,
        description="The default of each RDMA group's DOCA driver. With no such group, the driver "
        "of every node with a ConnectX.",
    )
    shared: dict[PoolName, SharedDevices] = Field(
        {}, description="With no RDMA group: resources `rdma/<name>`, on every such node."
    )
    tolerate_taints: list[Taint] = Field([], description="Taints beside those of the groups.")
    tolerations: v.Tolerations = Field(
        [], description="The operands' own list, in its order. Taints that it lacks are added."
    )


class Sriov(Install):
    instance: bool | None = Field(
        None,
        description="Render the SriovOperatorConfig, of which a cluster has one. Absent follows "
        "`install`, and is on under edition 1.",
    )


class Virtualization(Install):
    tolerate_taints: list[Taint] = Field(
        [], description="Taints for virt-handler. They replace the HyperConverged's whole list."
    )


#: The field of `Operators` for an operator's key. A render asks for one hundreds of times.
field_of = cache(to_snake)


class Operators(Model):
    nfd: Nfd | None = Field(None, description="Node Feature Discovery.")
    kmm: Install | None = Field(None, description="Kernel Module Management.")
    amd_gpu: AmdGpu | None = Field(None, description="The AMD GPU operator.")
    nvidia_gpu: NvidiaGpu | None = Field(None, description="The NVIDIA GPU operator.")
    nvidia_network: NvidiaNetwork | None = Field(None, description="NVIDIA's network operator.")
    sriov: Sriov | None = Field(None, description="The SR-IOV network operator.")
    virtualization: Virtualization | None = Field(
        None, description="OpenShift Virtualization, which is installed only if listed."
    )

    def listed(self, operator: operators.Operator) -> Install | None:
        """An operator's settings. None if the spec gives none, or has no field for them."""
        settings: Install | None = getattr(self, field_of(operator.key), None)
        return settings
