"""What a ClusterPolicy or a GPUCluster, and its NVIDIADrivers, ask of the NVIDIA GPU operator."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gitops.catalog import nvidia, operators, releases, vendors
from gitops.catalog.card_limits import branch_of
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, items, mapping, strings, text, text_map
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.components import (
    Component,
    Placement,
    RolloutSigns,
    Scope,
    Stack,
    operands_beside_operator,
)
from gitops.stack.defaults import nvidia as defaults
from gitops.stack.desired import Desired, is_rendered
from gitops.stack.field_effects import IMAGE_FIELDS, PROBE_FIELDS, fields_under
from gitops.stack.nvidia.sharing import shared
from gitops.stack.nvidia.vgpu import config_on
from gitops.stack.pod_settings import ImageSpec, PodSettings, read_image, stated_env
from gitops.stack.rdma import NicPolicy
from gitops.stack.resources import Offer

MODULE_TYPE_VARIABLE = "KERNEL_MODULE_TYPE"
_ON_BY_DEFAULT = ("driver", *nvidia.CONTAINER_OPERANDS)
_OFF_BY_DEFAULT = ("nodeStatusExporter", "sandboxWorkloads", *nvidia.SANDBOX_OPERANDS)
_CONFIGURED = ("devicePlugin", "migManager", "dcgmExporter", "vgpuDeviceManager")
# Some releases write these over what the policy says.
_OPERATORS_ENV = re.compile(
    r"CDI_|CONTAINERD_|CRIO_|DEVICE_LIST_STRATEGY|DOCKER_|MIG_STRATEGY|NVIDIA_|RUNTIME|CONFIG_FILE"
)
_WORKLOADS = (nvidia.CONTAINER, nvidia.VM_PASSTHROUGH, nvidia.VM_VGPU)
_GPU_NODE = {nvidia.NFD_LABELS[0]: "true"}
_DRIVER_CONFIG_MAPS = ("kernelModuleConfig", "repoConfig", "certConfig", "licensingConfig")
#: What `upgrades_itself` says of a ClusterPolicy's own driver beside sandbox workloads.
SANDBOX_DEFECT = "the operator rolls no new driver out by itself while sandboxWorkloads is on"
UNIFORM_LAYOUT = re.compile(r"all-(\d+g\.\d+gb(?:\.me)?)")


@dataclass(frozen=True)
class GpuDriver(Placement):
    """The driver of a ClusterPolicy, or of one NVIDIADriver."""

    scope = Scope.PART
    hardware_labels = _GPU_NODE

    manifest: Obj
    #: Where in the manifest the driver's settings stand.
    path: tuple[str, ...]
    selector: dict[str, str]
    is_fallback: bool
    image: ImageSpec
    #: The containers that must run beside the driver's own.
    sidecars: tuple[str, ...]
    #: The images of those whose image Git chooses.
    sidecar_images: dict[str, ImageSpec]
    #: Of the driver's own container.
    env: dict[str, str]
    #: The ConfigMap that holds the modules' parameters, or empty.
    parameters: str
    needs_doca: bool
    #: None where it has no upgrade policy of its own.
    upgrades_itself: bool | None
    is_vgpu_manager: bool

    def reaches(self, node: str, labels: Labels) -> bool:
        return runs_operands(labels) and has_labels(self.selector, labels)

    def loads(self, stack: Stack) -> Sequence[str]:
        policies = policies_of(stack)
        is_in_force = any("driver" in p.enabled and p.uses_driver_objects for p in policies)
        return [nvidia.DRIVER_MODULE] if is_in_force else []

    def may_use_dra(self, stack: Stack) -> bool:
        """Another repository may hold a GPUCluster for it."""
        return not (policies_of(stack) or is_rendered(self.manifest))

    def config_maps(self) -> Iterable[str]:
        blocks = (mapping(self.manifest, *self.path, name) for name in _DRIVER_CONFIG_MAPS)
        return [text(block, "name") or text(block, "configMapName") for block in blocks]


@dataclass(frozen=True)
class ClusterPolicy(Placement):
    scope = Scope.ONE_A_CLUSTER
    hardware_labels = _GPU_NODE

    manifest: Obj
    selector: dict[str, str]
    #: The components that are on, by their key in the spec.
    enabled: frozenset[str]
    driver: GpuDriver
    vgpu_manager: GpuDriver
    uses_driver_objects: bool
    upgrades_itself: bool
    default_workload: str
    mig_strategy: str
    is_for_kata: bool
    #: The ConfigMap that holds time slicing and MPS, or empty.
    plugin_config: str

    def workload(self, labels: Labels) -> str:
        """The label counts only with sandboxing on, and a typo in it means the default."""
        if "sandboxWorkloads" not in self.enabled:
            return nvidia.CONTAINER
        chosen = labels.get(nvidia.WORKLOAD_LABEL, "")
        return chosen if chosen in _WORKLOADS else self.default_workload

    def pod_settings(self, component: str) -> PodSettings:
        """What it asks of the pods of one component, by that one's key in the spec."""
        settings = mapping(self.manifest, "spec", component)
        env = {k: v for k, v in stated_env(settings).items() if not _OPERATORS_ENV.match(k)}
        paths = [f"spec.{component}"]
        if component == "devicePlugin" and self.mig_strategy in ("single", "mixed"):
            env["MIG_STRATEGY"] = self.mig_strategy
            paths.append("spec.mig")
        mounted = self.config_map_of(component) if component in _CONFIGURED else ""
        return PodSettings(
            tuple(paths),
            read_image(settings),
            env,
            (mounted,) if mounted else (),
            mapping(settings, "resources"),
            tuple(strings(settings, "imagePullSecrets")),
        )

    def plugin_config_key(self, labels: Labels) -> str:
        default = text(self.manifest, "spec", "devicePlugin", "config", "default")
        return labels.get(nvidia.PLUGIN_CONFIG_LABEL) or default

    def mig_layout(self, labels: Labels) -> str:
        """What the MIG manager is told to make. Empty where it leaves the GPUs alone."""
        if "migManager" not in self.enabled or self.workload(labels) != nvidia.CONTAINER:
            return ""
        config = mapping(self.manifest, "spec", "migManager", "config")
        return labels.get(nvidia.MIG_CONFIG_LABEL) or str(
            config.get("default", nvidia.MIG_DISABLED)
        )

    def config_map_of(self, operand: str) -> str:
        """The ConfigMap that an operand names, by the operand's key in the spec. Else empty."""
        return text(self.manifest, "spec", operand, "config", "name")

    def wants_driver(self, labels: Labels) -> bool:
        return "driver" in self.enabled and self.workload(labels) == nvidia.CONTAINER

    def driver_on(self, stack: Stack, labels: Labels) -> GpuDriver | None:
        is_off = labels.get(nvidia.DRIVER_LABEL) in ("false", nvidia.PREINSTALLED)
        if is_off or not self.wants_driver(labels):
            return None
        if not self.uses_driver_objects:
            return self.driver
        return next(iter(drivers_for(labels, stack.of(GpuDriver))), None)

    @property
    def enables_vgpu_manager(self) -> bool:
        return {"sandboxWorkloads", "vgpuManager"} <= self.enabled

    @property
    def keeps_old_pods(self) -> bool:
        """Whether an operand's pod stays until somebody deletes it."""
        return text(self.manifest, "spec", "daemonsets", "updateStrategy") == "OnDelete"

    def wants_vgpu_manager(self, labels: Labels) -> bool:
        """With NVIDIADrivers, the operator runs none of its own, whatever `vgpuManager` says."""
        is_on = self.uses_driver_objects or "vgpuManager" in self.enabled
        return is_on and self.workload(labels) == nvidia.VM_VGPU

    def vgpu_manager_on(self, stack: Stack, labels: Labels) -> GpuDriver | None:
        if not self.wants_vgpu_manager(labels):
            return None
        if not self.uses_driver_objects:
            return self.vgpu_manager
        chosen = drivers_for(labels, stack.of(GpuDriver))
        return next((driver for driver in chosen if driver.is_vgpu_manager), None)

    def makes_vgpus(self, labels: Labels) -> bool:
        return self.workload(labels) == nvidia.VM_VGPU and "vgpuDeviceManager" in self.enabled

    @property
    def is_in_kata_mode(self) -> bool:
        return _is_in_kata_mode(self.manifest)

    @property
    def sandbox_plugin(self) -> str:
        """The key in the spec of the plugin that serves the nodes that are not for containers."""
        return "kataSandboxDevicePlugin" if self.is_in_kata_mode else "sandboxDevicePlugin"

    @property
    def runs_sandbox_plugin(self) -> bool:
        return {"sandboxWorkloads", self.sandbox_plugin} <= self.enabled

    @property
    def advertises_to_kubevirt(self) -> bool:
        return self.runs_sandbox_plugin and not self.is_in_kata_mode

    def plugin_offer(self, stack: Stack, labels: Labels) -> Offer:
        """What the plugin of a node's workload advertises, once the node has a driver."""
        if self.workload(labels) == nvidia.CONTAINER:
            return _container_offer(stack, self, labels)
        offer = _sandbox_offer(stack, self)
        if self.makes_vgpus(labels) and offer.alternative:
            return config_on(stack.desired, self.manifest, labels).offer() or offer
        return offer

    def reaches(self, node: str, labels: Labels) -> bool:
        return runs_operands(labels)

    def profiles(self, stack: Stack) -> Iterator[tuple[dict[str, str], object]]:
        desired = stack.desired
        for_pods, for_vms, for_vgpus = (_GPU_NODE | {nvidia.WORKLOAD_LABEL: w} for w in _WORKLOADS)
        pods = _GPU_NODE if self.workload({}) == nvidia.CONTAINER else for_pods
        vgpus = config_on(desired, self.manifest, {})
        for node, label, choices in (
            (pods, nvidia.MIG_CONFIG_LABEL, mig_layouts(desired, self)),
            (pods, nvidia.PLUGIN_CONFIG_LABEL, plugin_configs(desired, self)),
            (for_vgpus, nvidia.VGPU_CONFIG_LABEL, vgpus.own if self.makes_vgpus(for_vgpus) else {}),
        ):
            yield from ((node | {label: name}, choice) for name, choice in choices.items())
        # An edit of any of these may reach the nodes of a workload that is not the default.
        settings = [self.manifest, desired.subscription(operators.NVIDIA_GPU)]
        settings += [desired.get(kinds.CONFIG_MAP, name) for name in self.config_maps()]
        binds = {"sandboxWorkloads", "vfioManager"} <= self.enabled
        yield for_vms, (self.workload(for_vms), settings if binds else None)
        # Sample policies turn the device manager on, so alone it tells of no node.
        has_types = self.makes_vgpus(for_vgpus) and bool(vgpus.config_map or vgpus.stock_type)
        if has_types or self.enables_vgpu_manager:
            yield for_vgpus, settings
        if pods is for_pods and self.enabled & {"driver", "devicePlugin"}:
            yield for_pods, settings

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        if labels is None:
            containers, vms = _container_offer(stack, self, None), _sandbox_offer(stack, self)
            return Offer(containers.names, lambda name: containers.allows(name) or vms.allows(name))
        # The plugin waits for a driver, and perhaps none of Git's NVIDIADrivers takes the node.
        is_per_group = self.wants_driver(labels) and self.uses_driver_objects
        if is_per_group and not drivers_for(labels, stack.of(GpuDriver)):
            return Offer()
        return self.plugin_offer(stack, labels)

    def may_advertise(self, stack: Stack, resource: str, labels: Labels) -> bool:
        is_for_pods = self.workload(labels) == nvidia.CONTAINER
        is_vendors = resource.startswith(nvidia.RESOURCE_PREFIX)
        return is_vendors and nvidia.is_container_resource(resource) == is_for_pods

    def owns_resource_name(self, resource: str) -> bool:
        return "devicePlugin" in self.enabled and nvidia.is_container_resource(resource)

    def loads(self, stack: Stack) -> Sequence[str]:
        has_own = "driver" in self.enabled and not self.uses_driver_objects
        return [nvidia.DRIVER_MODULE] if has_own else []

    def has_driver_on(self, stack: Stack, labels: Labels) -> bool:
        return bool(self.driver_on(stack, labels) or self.vgpu_manager_on(stack, labels))

    def config_maps(self) -> Iterable[str]:
        drivers = (*self.driver.config_maps(), *self.vgpu_manager.config_maps())
        return [*map(self.config_map_of, _CONFIGURED), *drivers]

    def toleration_fields(self) -> Sequence[str]:
        return ("spec.daemonsets.tolerations",)


@dataclass(frozen=True)
class GpuCluster(ClusterPolicy):
    """To the operator, a policy whose drivers are NVIDIADrivers and whose plugin is DRA's."""

    compute_domains: bool
    feature_gates: dict[str, bool]
    #: Of the container that publishes the GPUs.
    plugin_env: dict[str, str]

    def reaches(self, node: str, labels: Labels) -> bool:
        """Under a GPUCluster, the operator heeds only each operand's own label."""
        switches = (labels.get(key) for key in (nvidia.DRIVER_LABEL, nvidia.DRA_PLUGIN_LABEL))
        return vendors.NVIDIA.is_labelled(labels) and set(switches) != {"false"}

    def profiles(self, stack: Stack) -> Iterator[tuple[dict[str, str], object]]:
        yield from ()

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        drivers = stack.of(GpuDriver)
        is_undriven = labels is not None and drivers and not drivers_for(labels, drivers)
        if is_undriven or (labels or {}).get(nvidia.DRA_PLUGIN_LABEL) == "false":
            return Offer()
        domains = [nvidia.COMPUTE_DOMAIN_DRIVER] if self.compute_domains else []
        return Offer(frozenset({nvidia.DRA_DRIVER, *domains}))

    def may_advertise(self, stack: Stack, resource: str, labels: Labels) -> bool:
        return False

    def owns_resource_name(self, resource: str) -> bool:
        return resource == nvidia.DRA_DRIVER

    def may_use_dra(self, stack: Stack) -> bool:
        return True


def policies_of(stack: Stack) -> list[ClusterPolicy]:
    """The objects that set the operator to work. It serves one alone."""
    return [*stack.of(ClusterPolicy), *stack.of(GpuCluster)]


def driver_too_old_for_dra(version: str) -> str:
    if 0 < branch_of(version) < nvidia.DRA_LEAST_BRANCH:
        return f"DRA needs driver {nvidia.DRA_LEAST_BRANCH} or later, not {version}"
    return ""


def rival_gates(gates: dict[str, bool]) -> str:
    """Why the DRA driver would not start with these feature gates. Empty if it would."""
    for pair in nvidia.DRA_RIVAL_GATES:
        if all(map(gates.get, pair)):
            return f"the DRA driver does not start with both {' and '.join(pair)}"
    in_force = dict.fromkeys(nvidia.DRA_DEFAULT_GATES, True) | gates
    for gate, needed in nvidia.DRA_DEPENDENT_GATES:
        if in_force.get(gate) and not in_force.get(needed):
            return f"the DRA driver does not start with {gate} on and {needed} off"
    return ""


def upgrades_itself(policy: ClusterPolicy, driver: GpuDriver, release: releases.Version) -> bool:
    """Whether that release of the operator replaces the driver's outdated pods."""
    if policy.uses_driver_objects and release >= releases.NVIDIA_DRIVER_UPGRADE_POLICY:
        return driver.upgrades_itself is not False
    return policy.upgrades_itself and "sandboxWorkloads" not in policy.enabled


def operand_off_defect(operand: str) -> str:
    """The defect of an operand that is off, though a group's resources depend on it."""
    return f"{operand} is off"


def plugin_configs(desired: Desired, policy: ClusterPolicy) -> Obj:
    """The device plugin's configs in Git, by the value of the node label that picks one."""
    keys = mapping(desired.get(kinds.CONFIG_MAP, policy.plugin_config), "data")
    return {key: desired.document(policy.plugin_config, key) for key in keys}


def _is_in_kata_mode(policy: Obj) -> bool:
    return text(policy, "spec", "sandboxWorkloads", "mode") == "kata"


def mig_layouts(desired: Desired, policy: ClusterPolicy) -> Obj:
    """The MIG layouts in Git, by the label value that picks one. Empty for the operator's own."""
    name = policy.config_map_of("migManager")
    return mapping(desired.document(name, nvidia.LAYOUTS_KEY), nvidia.MIG_LAYOUTS)


def runs_operands(labels: Labels) -> bool:
    return vendors.NVIDIA.is_labelled(labels) and labels.get(nvidia.OPERANDS_LABEL) != "false"


def _read_driver(manifest: Obj, *path: str) -> GpuDriver:
    spec, settings = mapping(manifest, "spec"), mapping(manifest, *path)
    peermem = flag(settings, "rdma", "enabled")
    module_type = text(settings, "kernelModuleType")
    sidecars = {
        nvidia.PEERMEM_CONTAINER: peermem,
        nvidia.GDS_CONTAINER: flag(spec, "gds", "enabled"),
        nvidia.GDRCOPY_CONTAINER: flag(spec, "gdrcopy", "enabled"),
    }
    return GpuDriver(
        manifest=manifest,
        path=path,
        selector=text_map(settings, "nodeSelector"),
        is_fallback=flag(settings, "default"),
        image=read_image(settings),
        sidecars=tuple(name for name, wanted in sidecars.items() if wanted),
        sidecar_images={
            name: read_image(mapping(spec, key))
            for name, key in ((nvidia.GDS_CONTAINER, "gds"), (nvidia.GDRCOPY_CONTAINER, "gdrcopy"))
            if sidecars[name]
        },
        env=({MODULE_TYPE_VARIABLE: module_type} if module_type else {}) | stated_env(settings),
        parameters=text(settings, "kernelModuleConfig", "name"),
        needs_doca=peermem and not flag(settings, "rdma", "useHostMofed"),
        upgrades_itself=dig(settings, "upgradePolicy", "autoUpgrade"),
        is_vgpu_manager=text(settings, "driverType") == nvidia.VGPU_DRIVER_TYPE,
    )


def _read_vgpu_manager(policy: Obj) -> GpuDriver:
    read = _read_driver(policy, "spec", "vgpuManager")
    return replace(read, sidecars=(), sidecar_images={}, is_vgpu_manager=True)


def read_driver(nvidia_driver: Obj) -> GpuDriver:
    return _read_driver(nvidia_driver, "spec")


def drivers_for(labels: Labels, drivers: Iterable[GpuDriver]) -> list[GpuDriver]:
    """More than one is a conflict. With no selector, an NVIDIADriver takes every GPU node."""
    matching = [driver for driver in drivers if has_labels(driver.selector, labels)]
    return [driver for driver in matching if not driver.is_fallback] or matching


def read_cluster_policy(manifest: Obj) -> ClusterPolicy:
    spec = mapping(manifest, "spec")
    uses_driver_objects = flag(spec, "driver", "useNvidiaDriverCRD")
    return ClusterPolicy(
        manifest=manifest,
        selector={},
        enabled=frozenset(
            component
            for component in _ON_BY_DEFAULT + _OFF_BY_DEFAULT
            if flag(spec, component, "enabled", default=component in _ON_BY_DEFAULT)
            # NVIDIADrivers run whatever `driver.enabled` says.
            or (component == "driver" and uses_driver_objects)
        ),
        driver=_read_driver(manifest, "spec", "driver"),
        vgpu_manager=_read_vgpu_manager(manifest),
        uses_driver_objects=uses_driver_objects,
        upgrades_itself=flag(spec, "driver", "upgradePolicy", "autoUpgrade"),
        default_workload=text(spec, "sandboxWorkloads", "defaultWorkload") or nvidia.CONTAINER,
        mig_strategy=text(spec, "mig", "strategy"),
        # Earlier releases have a manager for it in place of a mode.
        is_for_kata=_is_in_kata_mode(manifest) or flag(spec, "kataManager", "enabled"),
        plugin_config=text(spec, "devicePlugin", "config", "name"),
    )


def read_gpu_cluster(manifest: Obj) -> GpuCluster:
    spec, dra = mapping(manifest, "spec"), mapping(manifest, "spec", "draDriver")
    # Defaults apply only below a block that is there.
    has_exporter = dig(spec, "dcgmExporter") is not None
    has_domains = dig(dra, "computeDomains") is not None
    switches = {
        "driver": True,
        "draDriver": True,
        "dcgm": flag(spec, "dcgm", "enabled"),
        "dcgmExporter": flag(spec, "dcgmExporter", "enabled", default=has_exporter),
    }
    return GpuCluster(
        manifest=manifest,
        selector={},
        enabled=frozenset(name for name, is_on in switches.items() if is_on),
        driver=_read_driver(manifest, "spec", "driver"),
        vgpu_manager=_read_vgpu_manager(manifest),
        uses_driver_objects=True,
        upgrades_itself=False,
        default_workload=nvidia.CONTAINER,
        mig_strategy="",
        is_for_kata=False,
        plugin_config="",
        compute_domains=flag(dra, "computeDomains", "enabled", default=has_domains),
        feature_gates={
            gate: flag(dra, "featureGates", gate) for gate in mapping(dra, "featureGates")
        },
        plugin_env=stated_env(mapping(dra, "gpus", "kubeletPlugin")),
    )


def _unshared(stack: Stack, policy: ClusterPolicy, labels: Labels | None) -> Offer:
    whole = frozenset({nvidia.GPU_RESOURCE})
    if policy.mig_strategy != "mixed":
        return Offer(whole)
    layout = policy.mig_layout(labels or {})
    is_labelled = nvidia.MIG_CONFIG_LABEL in (labels or {}) and "migManager" in policy.enabled
    own = items(mig_layouts(stack.desired, policy), layout)
    if own:
        profiles = [name for entry in own for name in mapping(entry, "mig-devices")]
        has_whole = not all(flag(entry, "mig-enabled") for entry in own)
        names = frozenset(map(nvidia.mig_resource, profiles)) | (whole if has_whole else set())
        # An entry for other cards than the node's gives it nothing.
        is_settled = len(own) == 1 and "device-filter" not in own[0]
    elif uniform := UNIFORM_LAYOUT.fullmatch(layout):
        names, is_settled = frozenset({nvidia.mig_resource(uniform[1])}), True
    else:
        is_settled = layout in ("", nvidia.MIG_DISABLED)
        names = whole if is_settled else frozenset()
    return Offer(names, None if is_settled and is_labelled else nvidia.is_container_resource)


def _container_offer(stack: Stack, policy: ClusterPolicy, labels: Labels | None) -> Offer:
    if "devicePlugin" not in policy.enabled:
        return Offer()
    offer = _unshared(stack, policy, labels)
    if not policy.plugin_config:
        return offer
    configs = plugin_configs(stack.desired, policy)
    key = policy.plugin_config_key(labels or {})
    if labels is not None and key in configs:
        return shared(offer, configs[key])
    return Offer(offer.names, lambda name: offer.allows(name.removesuffix(nvidia.SHARED_SUFFIX)))


def _sandbox_offer(stack: Stack, policy: ClusterPolicy) -> Offer:
    """The name follows the pci.ids in the plugin's image, so no manifest states it."""
    if not policy.runs_sandbox_plugin:
        return Offer()
    return Offer(alternative=lambda name: _is_sandbox_resource(stack, name))


def _is_sandbox_resource(stack: Stack, resource: str) -> bool:
    """Whether it is a name of NVIDIA's that stands for no container's GPU and no NIC."""
    is_a_nic = any(resource in nics.resources for nics in stack.of(NicPolicy))
    is_vendors = resource.startswith(nvidia.RESOURCE_PREFIX)
    return is_vendors and not (is_a_nic or nvidia.is_container_resource(resource))


_CONTAINER_FIELDS = f"{IMAGE_FIELDS} env args resources"
# The first are those of the digest by which the operator decides on a new install.
_DRIVER_EFFECTS = {
    "driver": "repository image version env args kernelModuleType useOpenKernelModules rdma manager"
    " kernelModuleConfig licensingConfig repoConfig certConfig virtualTopology"
    " virtualTopologyConfig secretEnv",
    "driver_pod": f"imagePullPolicy imagePullSecrets resources hostNetwork {PROBE_FIELDS}"
    " manager.imagePullPolicy manager.imagePullSecrets",
    "read": "usePrecompiled upgradePolicy",
}
_SIDECAR_EFFECTS = fields_under(
    "gds gdrcopy",
    driver="enabled repository image version env",
    driver_pod="imagePullPolicy imagePullSecrets args",
)
_POD_FIELDS = "tolerations priorityClassName labels annotations podSecurityContext"
_OPERANDS = (
    "toolkit devicePlugin gfd dcgm dcgmExporter nodeStatusExporter validator migManager"
    " vfioManager sandboxDevicePlugin vgpuManager vgpuDeviceManager"
)
_EXPORTER_EFFECTS = fields_under(
    "dcgmExporter",
    pods="annotations hostPID hpcJobMapping enablePodLabels enablePodUID podLabelAllowlistRegex",
    none="serviceMonitor service",
)
_GPU_CLUSTER_EFFECTS = (
    fields_under("draDriver", pods=f"{IMAGE_FIELDS} featureGates gpus computeDomains")
    | fields_under("dcgm dcgmExporter", pods=f"enabled hostNetwork {_CONTAINER_FIELDS}")
    | fields_under("dcgmExporter", pods="config")
    | _EXPORTER_EFFECTS
    | fields_under("hostPaths", pods="driverInstallDir kubeletRootDir")
    | fields_under("daemonsets", pods=_POD_FIELDS, none="updateStrategy rollingUpdate")
)
_POLICY_EFFECTS = (
    fields_under("operator", read="use_ocp_driver_toolkit", none="defaultRuntime metrics")
    | fields_under("operator", pods="runtimeClass initContainer")
    | fields_under("daemonsets", driver_pod=_POD_FIELDS, read="updateStrategy rollingUpdate")
    | fields_under("driver", **_DRIVER_EFFECTS)
    | fields_under("driver", read="enabled useNvidiaDriverCRD")
    | _SIDECAR_EFFECTS
    | fields_under(_OPERANDS, pods=f"enabled hostNetwork {_CONTAINER_FIELDS}")
    | fields_under(" ".join(_CONFIGURED), pods="config")
    | fields_under("devicePlugin", pods="mps")
    | _EXPORTER_EFFECTS
    | fields_under("migManager", pods="gpuClientsConfig")
    | fields_under("vfioManager vgpuManager", pods="driverManager")
    | fields_under("vgpuManager", pods="kernelModuleConfig")
    | fields_under("validator", pods="plugin cuda driver toolkit vfioPCI vgpuManager vgpuDevices")
    | fields_under("toolkit", pods="installDir")
    | fields_under("mig", pods="strategy")
    | fields_under("cdi", pods="enabled", none="default")
    | fields_under("sandboxWorkloads", read="enabled defaultWorkload")
)

COMPONENT = Component(
    operator=operators.NVIDIA_GPU,
    deployment="gpu-operator",
    kinds=(kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER, kinds.GPU_CLUSTER),
    dra_kinds=(kinds.GPU_CLUSTER,),
    readers={
        kinds.CLUSTER_POLICY: read_cluster_policy,
        kinds.NVIDIA_DRIVER: read_driver,
        kinds.GPU_CLUSTER: read_gpu_cluster,
    },
    listings=operands_beside_operator,
    rollout=RolloutSigns(
        title="the NVIDIA driver",
        pod_labels=nvidia.DRIVER_COMPONENT,
        state_label=nvidia.UPGRADE_STATE_LABEL,
        switch_prefix=nvidia.DEPLOY_LABEL_PREFIX,
    ),
    effects={
        kinds.CLUSTER_POLICY: _POLICY_EFFECTS,
        kinds.GPU_CLUSTER: _GPU_CLUSTER_EFFECTS,
        kinds.NVIDIA_DRIVER: fields_under("", **_DRIVER_EFFECTS)
        | fields_under("", driver_pod=f"{_POD_FIELDS} nodeSelector", read="default driverType")
        | _SIDECAR_EFFECTS,
    },
    field_defaults={
        kinds.CLUSTER_POLICY: defaults.CLUSTER_POLICY,
        kinds.NVIDIA_DRIVER: defaults.DRIVER,
        kinds.GPU_CLUSTER: defaults.GPU_CLUSTER,
    },
    driver_kind=kinds.NVIDIA_DRIVER,
    finalized_kinds=(kinds.GPU_CLUSTER,),
    singletons=(kinds.CLUSTER_POLICY,),
    config_map_keys={
        "migManager": nvidia.LAYOUTS_KEY,
        "vgpuDeviceManager": nvidia.LAYOUTS_KEY,
        "devicePlugin": "",
    },
    health_check="nvidia",
)
