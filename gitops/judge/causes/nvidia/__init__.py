"""Causes that only NVIDIA's GPU operator has."""

import re

from gitops.catalog import card_limits, nvidia, rdma
from gitops.catalog.nfd import LABEL_PREFIX, OSTREE_LABEL
from gitops.contracts.reasons import devices, drivers, pods, symptoms
from gitops.contracts.reasons.symptoms import (
    GPU_DRIVER_FAILS,
    LAYOUT_FAILS,
    NO_POD,
    POD_FAILS,
    PULL_FAILS,
    WRONG_COUNT,
)
from gitops.judge.causes import images, sources
from gitops.judge.causes.case import Case, command, logs, look_at, restart, setting
from gitops.judge.causes.kubevirt import permitted_ids
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands import containers
from gitops.judge.operands.driver_versions import short_version
from gitops.judge.operands.pods import images_of
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.objects import key_of, name_of
from gitops.kube.quoting import some
from gitops.stack import nvidia as meaning
from gitops.stack.nvidia import ClusterPolicy, GpuDriver
from gitops.stack.nvidia.sharing import method_of
from gitops.stack.pod_settings import parse_image

rule = Table()
_MANAGER, _COMPILER = "k8s-driver-manager", "openshift-driver-toolkit-ctr"
_MANAGER_SOURCE = "NVIDIA/k8s-driver-manager:cmd/driver-manager/main.go"
_CONFIG_SOURCE = "NVIDIA/k8s-device-plugin:cmd/config-manager/main.go"
_OPERAND_FAILS = POD_FAILS.at("Toolkit", "Plugin", "Validator", "Mig", "Mps")
_NO_DRIVER = symptoms.of(drivers.MODULE_GONE).at("Driver")
_RENAMES = (devices.UNDECLARED_RESOURCE, devices.STALE_RESOURCE, devices.NOT_ADVERTISED)
_BAD_FOR_MIG = ("570.124.06", "570.133.20", "570.148.08", "570.158.01")
_DMESG = "oc debug node/{node} -- chroot /host dmesg"


def _driver_field(driver: GpuDriver, name: str, in_spec: str = "") -> str:
    return setting(driver.manifest, ".".join((*driver.path, name)), in_spec)


rule.by_words(
    "FabricManagerDown",
    POD_FAILS,
    "CUDA waits for the NVSwitch fabric manager.",
    sources.NVIDIA_TROUBLESHOOTING,
    r"system not yet initiali[sz]ed",
    "Read /var/log/fabricmanager.log in the container nvidia-driver-ctr on {node}, or start the "
    "fabric manager on a host that has its own driver",
)
rule.by_words(
    "GpuFaulty",
    POD_FAILS,
    "The driver reports a broken GPU.",
    sources.NVIDIA_TROUBLESHOOTING,
    r"infoROM is corrupted|fallen off the bus|GPU is lost|Unable to determine the device handle",
    f"Drain the node and have that GPU reset or replaced. Its Xid is in: {_DMESG}",
)
rule.by_words(
    "DriverUnresponsive",
    POD_FAILS,
    "The runtime's hook cannot use the driver that is loaded.",
    sources.NVIDIA_TROUBLESHOOTING,
    r"driver rpc error|driver/library version mismatch|nvidia-container-cli.{0,20}initialization "
    r"error",
    f"Look for NVRM and Xid lines, then drain and reboot the node: {_DMESG}",
)


rule.by_words(
    "DriverFindsNoGpu",
    POD_FAILS,
    "The driver is loaded, and has brought up no GPU.",
    "NVIDIA/gpu-operator#649",
    r"No devices were found",
    f"Look for the NVRM line that says why, such as RmInitAdapter failed: {_DMESG}",
    when=lambda case: nvidia.DRIVER_MODULE in case.seen.modules,
)


@rule(
    "PrecompiledImageMissing",
    PULL_FAILS.at("Driver"),
    "No precompiled driver image exists for the node's kernel.",
    "NVIDIA/cloud-native-docs:gpu-operator/precompiled-drivers.rst",
)
def precompiled_missing(case: Case) -> Diagnosis | None:
    driver, image = case.of(GpuDriver), images.pulled_image(case)
    kernel = case.node.info("kernelVersion")
    if not (driver and flag(driver.manifest, *driver.path, "usePrecompiled")):
        return None
    if not (kernel.rpartition(".")[0] in image and case.search(images.NOT_FOUND)):
        return None
    where = _driver_field(driver, "usePrecompiled", "gpu.driver.source")
    return Diagnosis(
        f"the driver is precompiled, and there is no image for kernel {kernel}: {image}",
        f"Build and push that image, or have the driver compiled on the node by {where}",
    )


@rule(
    "DriverUnfitForCard",
    GPU_DRIVER_FAILS | _NO_DRIVER,
    "The driver's branch or module type does not drive the node's card.",
    "NVIDIA/cloud-native-docs:gpu-operator/platform-support.rst",
    late=True,
)
def unfit_for_card(case: Case) -> Diagnosis | None:
    if not (driver := case.of(GpuDriver)) or driver.is_vgpu_manager:
        return None
    running = images_of(mapping(case.pod, "spec")).get(nvidia.DRIVER_CONTAINER, "")
    version = short_version(parse_image(running).version) or driver.image.version
    module_type = driver.env.get(meaning.MODULE_TYPE_VARIABLE, "")
    for card in case.cards(nvidia.VENDOR_ID):
        limit = card_limits.driver_too_new(card, version) or card_limits.driver_too_old(
            card, version
        )
        if limit:
            step = f"Set {_driver_field(driver, 'version', 'gpu.driver.version')} to one that does"
            return Diagnosis(f"driver {version} does not drive the node's card: {limit}", step)
        if limit := card_limits.wrong_module_type(card, module_type):
            where = _driver_field(driver, "kernelModuleType", "gpu.driver.kernelModuleType")
            step = f"Set {where} to {card.module_type}"
            return Diagnosis(f"{module_type} modules are asked for, and {limit}", step)
    return None


@rule(
    "NouveauLoaded",
    GPU_DRIVER_FAILS | _NO_DRIVER | _OPERAND_FAILS | symptoms.of(devices.NOT_ADVERTISED),
    "The kernel's own nouveau holds the cards.",
    sources.NVIDIA_TROUBLESHOOTING,
    late=True,
)
def nouveau_loaded(case: Case) -> Diagnosis | None:
    modules = case.seen.modules
    passed = any(pci_id.startswith(nvidia.VENDOR_ID) for pci_id in permitted_ids(case))
    if not (case.of(ClusterPolicy) or passed) or nvidia.DRIVER_MODULE in modules:
        return None
    if nvidia.INBOX_MODULE not in modules:
        return None
    evidence = f"NFD sees {nvidia.INBOX_MODULE} loaded, and not {nvidia.DRIVER_MODULE}"
    return Diagnosis(evidence, case.blacklisting([nvidia.INBOX_MODULE]))


@rule(
    "NvidiaDriverNotInstalled",
    _NO_DRIVER | _OPERAND_FAILS,
    "The operator is to leave the driver to the host, which has none.",
    "NVIDIA/gpu-operator#487",
    late=True,
)
def not_installed(case: Case) -> Diagnosis | None:
    policy, modules = case.of(ClusterPolicy), case.seen.modules
    if not (policy and modules) or "driver" in policy.enabled or nvidia.DRIVER_MODULE in modules:
        return None
    if policy.workload(case.node.labels) != nvidia.CONTAINER:
        return None
    if isinstance(policy, meaning.GpuCluster):
        return Diagnosis("there is no NVIDIADriver, and the host has loaded no driver", "Add one")
    where = setting(policy.manifest, "spec.driver.enabled", "gpu.driver.source")
    return Diagnosis(
        f"{key_of(policy.manifest)} has driver.enabled false, and the host has loaded no driver",
        f"Have the operator install the driver, by {where}",
    )


@rule(
    "WaitsForDoca",
    GPU_DRIVER_FAILS,
    "GPUDirect RDMA makes the driver wait for the DOCA driver, which nothing installs.",
    _MANAGER_SOURCE,
    late=True,
)
def waits_for_doca(case: Case) -> Diagnosis | None:
    driver = case.of(GpuDriver)
    at = containers.telling_container(case.pod)
    if not (driver and driver.needs_doca and at in (_MANAGER, nvidia.PEERMEM_CONTAINER)):
        return None
    if any(mapping(p, "spec", "ofedDriver") for p in case.snapshot.all(kinds.NIC_CLUSTER_POLICY)):
        return None
    return Diagnosis(
        f"rdma is enabled, so {at} waits for the DOCA (MOFED) driver, and no NicClusterPolicy has "
        "an ofedDriver",
        f"Add one, or turn off {_driver_field(driver, 'rdma.enabled', 'gpu.gpuDirect')}: DMA-BUF "
        f"needs neither",
    )


@rule(
    "PeermemWithoutHostDoca",
    GPU_DRIVER_FAILS,
    "nvidia-peermem is to load on the host's own DOCA driver, and the host runs the kernel's.",
    "NVIDIA/cloud-native-docs:gpu-operator/gpu-operator-rdma.rst",
)
def peermem_without_doca(case: Case) -> Diagnosis | None:
    driver, modules = case.of(GpuDriver), case.seen.modules
    if not (driver and modules and case.failing == nvidia.PEERMEM_CONTAINER) or driver.needs_doca:
        return None
    if rdma.DOCA_MODULE in modules:
        return None
    return Diagnosis(
        f"useHostMofed is set, and NFD does not see DOCA's (MOFED's) {rdma.DOCA_MODULE} loaded",
        f"Install DOCA by a NicClusterPolicy and unset "
        f"{_driver_field(driver, 'rdma.useHostMofed')}",
    )


@rule(
    "DriverDoesNotCompile",
    GPU_DRIVER_FAILS,
    "The container that compiles the driver fails. The driver's own only waits for it.",
    "NVIDIA/cloud-native-docs:openshift/troubleshooting-gpu-ocp.rst",
)
def does_not_compile(case: Case) -> Diagnosis | None:
    statuses = items(case.pod, "status", "containerStatuses")
    compilers = [status for status in statuses if status.get("name") == _COMPILER]
    if not any(map(containers.has_crashed, compilers)):
        return None
    driver, kernel = case.of(GpuDriver), case.node.info("kernelVersion")
    version = f" {driver.image.version}".rstrip() if driver else ""
    evidence = f"{_COMPILER} fails to compile driver{version} for kernel {kernel}"
    return Diagnosis(evidence, logs(case.pod, _COMPILER))


@rule(
    "OldDriverInUse",
    GPU_DRIVER_FAILS,
    "The driver manager fails while the previous driver is still loaded.",
    _MANAGER_SOURCE,
)
def old_driver_in_use(case: Case) -> Diagnosis | None:
    if case.failing != _MANAGER or nvidia.DRIVER_MODULE not in case.seen.modules:
        return None
    return Diagnosis(
        f"{_MANAGER} fails, and the {nvidia.DRIVER_MODULE} module that it is to unload is still "
        f"loaded",
        f"Stop what uses the GPUs, or drain and reboot the node. The log names it: "
        f"{logs(case.pod)}",
    )


@rule(
    "OperandLeftPaused",
    NO_POD,
    "A manager paused an operand by its node label, and never set the label back.",
    "NVIDIA/gpu-operator#491",
    late=True,
)
def left_paused(case: Case) -> Diagnosis | None:
    paused = sorted(
        key
        for key, value in case.node.labels.items()
        if key.startswith(nvidia.DEPLOY_LABEL_PREFIX) and (not value or "paused-for" in str(value))
    )
    if not set(paused).intersection(case.subject.labels or ()):
        return None
    labels = " ".join(command("{label}", label=f"{key}=true") for key in paused)
    return Diagnosis(
        f"{len(paused)} of the node's {nvidia.DEPLOY_LABEL_PREFIX}* labels are empty or "
        f"paused-for-…",
        case.fill("oc label node {node} --overwrite ") + labels,
    )


@rule(
    "NodeIsNotCoreOs",
    GPU_DRIVER_FAILS | (NO_POD | symptoms.IGNORED).at("Driver"),
    "The operator builds the driver for CoreOS, and the node runs another system.",
    "NVIDIA/gpu-operator#368",
    late=True,
)
def not_core_os(case: Case) -> Diagnosis | None:
    system = case.node.info("osImage")
    if (
        not (system and case.of(GpuDriver))
        or "CoreOS" in system
        or OSTREE_LABEL in case.node.labels
    ):
        return None
    return Diagnosis(
        f"the node runs {system}, for which OpenShift has no driver toolkit",
        "Move the cards to a CoreOS node, or install the driver on the host",
    )


def _layout(case: Case) -> tuple[ClusterPolicy, str] | None:
    policy, layout = case.of(ClusterPolicy), text(case.node.meant_labels, nvidia.MIG_CONFIG_LABEL)
    return (policy, layout) if policy and layout not in ("", nvidia.MIG_DISABLED) else None


def _relabel(case: Case, label: str, in_spec: str, choices: str) -> str:
    if case.context.has_spec and label in case.node.group.labels:
        return f"Set {in_spec} in the spec to one of {choices}"
    return case.fill(f"Set the label {label} of {{node}} to one of ") + choices


@rule(
    "MigLayoutUnknown",
    LAYOUT_FAILS,
    "The node's label names a MIG layout that the manager's ConfigMap does not have.",
    sources.NVIDIA_MIG,
)
def layout_unknown(case: Case) -> Diagnosis | None:
    if not (chosen := _layout(case)):
        return None
    policy, layout = chosen
    if not (own := meaning.mig_layouts(case.context.desired, policy)) or layout in own:
        return None
    has = some(sorted(own), 6)
    return Diagnosis(
        f"the node asks for {layout}, and ConfigMap {policy.config_map_of('migManager')} has {has}",
        _relabel(case, nvidia.MIG_CONFIG_LABEL, "gpu.mig", has),
    )


def _profiles(case: Case, policy: ClusterPolicy, layout: str) -> list[str]:
    """What a layout asks of every card. Empty where that depends on the card."""
    entries = items(meaning.mig_layouts(case.context.desired, policy), layout)
    if not entries:
        return [uniform[1]] if (uniform := meaning.UNIFORM_LAYOUT.fullmatch(layout)) else []
    unfiltered = (entry for entry in entries if "device-filter" not in entry)
    return sorted({name for entry in unfiltered for name in mapping(entry, "mig-devices")})


@rule(
    "CardHasNoMig",
    LAYOUT_FAILS | (NO_POD | symptoms.IGNORED).at("Mig"),
    "The node is labelled for a MIG layout, and its card cannot be split.",
    sources.NVIDIA_MIG,
)
def has_no_mig(case: Case) -> Diagnosis | None:
    if not (
        (chosen := _layout(case)) and case.node.labels.get(nvidia.MIG_CAPABLE_LABEL) == "false"
    ):
        return None
    card = case.node.labels.get(nvidia.PRODUCT_LABEL, "card")
    return Diagnosis(
        f"the node asks for {chosen[1]}, and its {card} is labelled "
        f"{nvidia.MIG_CAPABLE_LABEL}=false",
        "Remove gpu.mig from the spec, and share the card by gpu.timeSlicing"
        if case.context.has_spec
        else case.fill(f"oc label node {{node}} {nvidia.MIG_CONFIG_LABEL}-"),
    )


@rule(
    "MigProfileOfOtherCard",
    LAYOUT_FAILS | WRONG_COUNT,
    "The MIG layout has a profile that the node's card does not have.",
    "NVIDIA/gpu-operator#603",
)
def profile_of_other_card(case: Case) -> Diagnosis | None:
    if not ((chosen := _layout(case)) and (cards := case.cards(nvidia.VENDOR_ID))):
        return None
    plain = (name for name in _profiles(case, *chosen) if re.fullmatch(r"\dg\.\d+gb", name))
    unknown = [name for name in plain if all(c.mig and name not in c.mig for c in cards)]
    if not unknown:
        return None
    card = cards[0]
    prefix = "" if case.context.has_spec else "all-"
    return Diagnosis(
        f"{card.name} has no profile {', '.join(unknown)}, only {', '.join(card.mig)}",
        _relabel(case, nvidia.MIG_CONFIG_LABEL, "gpu.mig", ", ".join(prefix + p for p in card.mig)),
    )


@rule(
    "MigStrategyMismatch",
    LAYOUT_FAILS | WRONG_COUNT,
    "The MIG strategy cannot advertise the layout, or does so under other names than expected.",
    sources.NVIDIA_MIG,
)
def strategy_mismatch(case: Case) -> Diagnosis | None:
    if not (chosen := _layout(case)):
        return None
    (policy, layout), resource = chosen, case.subject.resource
    strategy = policy.mig_strategy or "single"
    where = setting(policy.manifest, "spec.mig.strategy", "gpu.mig.strategy")
    is_mixed = layout == "all-balanced" or len(_profiles(case, policy, layout)) > 1
    is_invalid = text(case.node.labels, nvidia.PRODUCT_LABEL).endswith("-MIG-INVALID")
    if strategy == "single" and is_mixed and is_invalid:
        evidence = f"{layout} has several profiles, and the strategy single takes one (MIG-INVALID)"
        return Diagnosis(evidence, f"Set {where} to mixed", _RENAMES)
    if strategy != "mixed" and resource.startswith(nvidia.MIG_RESOURCE_PREFIX):
        evidence = f"{resource} needs the strategy mixed, and the policy has {strategy}"
        return Diagnosis(evidence, f"Set {where} to mixed", _RENAMES)
    slices = [n for n in case.node.advertised_gpus if n.startswith(nvidia.MIG_RESOURCE_PREFIX)]
    is_unserved = resource == nvidia.GPU_RESOURCE and not case.node.capacity.get(resource)
    if strategy == "mixed" and is_unserved and slices:
        evidence = f"under the strategy mixed, the slices are called {some(slices, 3)}"
        return Diagnosis(evidence, f"Set {where} to single, or expect those names", _RENAMES)
    return None


@rule(
    "MigManagerGaveUp",
    LAYOUT_FAILS,
    "The MIG manager paused the operands and stopped. It tries again only when its label changes.",
    "NVIDIA/gpu-operator#2833",
    late=True,
)
def manager_gave_up(case: Case) -> Diagnosis | None:
    labels = case.node.labels
    paused = [key for key, value in labels.items() if "paused-for-mig-change" in str(value)]
    if not (paused and case.pod):
        return None
    return Diagnosis(
        f"the manager has left {some(sorted(paused), 3)} at paused-for-mig-change",
        "Stop the GPUs' clients, then restart the manager: " + restart(case.pod),
    )


@rule(
    "MigNeedsReboot",
    symptoms.of(devices.LAYOUT_FAILED),
    "A VM cannot reset its GPU to change the MIG mode, and the manager is not allowed to "
    "reboot it.",
    "NVIDIA/gpu-operator#668",
)
def needs_reboot(case: Case) -> Diagnosis | None:
    policy, labels = case.of(ClusterPolicy), case.node.labels
    is_guest = labels.get(f"{LABEL_PREFIX}cpu-cpuid.HYPERVISOR") == "true"
    if not (policy and is_guest and labels.get(nvidia.MIG_STATE_LABEL) == "failed"):
        return None
    if policy.pod_settings("migManager").env.get("WITH_REBOOT") == "true":
        return None
    return Diagnosis(
        "the node is a VM, where a change of MIG mode takes a reboot, and WITH_REBOOT is not set",
        "Drain and reboot the node, or let the manager do that by WITH_REBOOT under "
        + setting(policy.manifest, "spec.migManager.env"),
    )


@rule(
    "DriverBreaksMig",
    POD_FAILS.at("Plugin", "Validator"),
    "Under some R570 drivers, pods do not start on a node that has MIG slices.",
    sources.NVIDIA_RELEASE_NOTES,
    late=True,
)
def driver_breaks_mig(case: Case) -> Diagnosis | None:
    driver = case.of(GpuDriver)
    if not (driver and _layout(case) and driver.image.version in _BAD_FOR_MIG):
        return None
    return Diagnosis(
        f"driver {driver.image.version} is known to hold pods up beside MIG slices",
        f"Set {_driver_field(driver, 'version', 'gpu.driver.version')} to 570.172.08 or later",
    )


def _plugin_configs(case: Case) -> tuple[ClusterPolicy, Obj] | None:
    policy = case.of(ClusterPolicy)
    is_about_it = not case.subject.resource or nvidia.is_container_resource(case.subject.resource)
    if not (policy and policy.plugin_config and is_about_it):
        return None
    configs = meaning.plugin_configs(case.context.desired, policy)
    return (policy, configs) if configs else None


@rule(
    "PluginConfigKeyUnknown",
    POD_FAILS.at("Plugin", "Health") | WRONG_COUNT,
    "The node's label, or the policy's default, picks a key that the plugin's ConfigMap lacks.",
    _CONFIG_SOURCE,
)
def config_key_unknown(case: Case) -> Diagnosis | None:
    is_its_pod = (
        not case.failing or case.failing.startswith("config-manager") or case.link == "Plugin"
    )
    if not (is_its_pod and (held := _plugin_configs(case))):
        return None
    policy, configs = held
    if (key := policy.plugin_config_key(case.node.labels)) in ("", *configs):
        return None
    has, by = some(sorted(configs), 6), nvidia.PLUGIN_CONFIG_LABEL
    step = _relabel(case, by, "gpu.timeSlicing", has)
    if not case.node.labels.get(by):
        by = "devicePlugin.config.default"
        step = f"Set {setting(policy.manifest, f'spec.{by}')} to one of {has}"
    return Diagnosis(f"{by} picks {key}, and ConfigMap {policy.plugin_config} has {has}", step)


@rule(
    "PluginConfigNotPicked",
    WRONG_COUNT,
    "Neither a node label nor a default picks one of the plugin's configs, so it shares nothing.",
    _CONFIG_SOURCE,
)
def config_not_picked(case: Case) -> Diagnosis | None:
    if not (held := _plugin_configs(case)) or held[0].plugin_config_key(case.node.labels):
        return None
    (policy, configs), whole = held, case.node.allocatable.get(nvidia.GPU_RESOURCE, 0)
    wanted, is_renamed = (
        case.subject.count or 0,
        case.subject.resource.endswith(nvidia.SHARED_SUFFIX),
    )
    if not whole or not (is_renamed or (wanted > whole and wanted % whole == 0)):
        return None
    has = some(sorted(configs), 6)
    return Diagnosis(
        f"the node has no label {nvidia.PLUGIN_CONFIG_LABEL} and the policy no default, so none of "
        f"{has} in ConfigMap {policy.plugin_config} applies",
        f"Set {setting(policy.manifest, 'spec.devicePlugin.config.default')}, or that label",
        _RENAMES,
    )


@rule(
    "SharingRenamesResource",
    WRONG_COUNT,
    "The plugin's `renameByDefault` gives shared GPUs another name than is expected.",
    sources.NVIDIA_SHARING,
)
def sharing_renames(case: Case) -> Diagnosis | None:
    if not (held := _plugin_configs(case)):
        return None
    (policy, configs), resource = held, case.subject.resource
    plain = resource.removesuffix(nvidia.SHARED_SUFFIX)
    other = plain if plain != resource else resource + nvidia.SHARED_SUFFIX
    key, offer = (
        policy.plugin_config_key(case.node.labels),
        policy.plugin_offer(case.context.stack, case.node.labels),
    )
    if key not in configs or other not in offer.names or not case.node.allocatable.get(other):
        return None
    method = method_of(configs[key])
    is_set, place = other != plain, f"sharing.{method}.renameByDefault in the key {key}"
    holder = case.context.desired.get(kinds.CONFIG_MAP, policy.plugin_config) or policy.manifest
    return Diagnosis(
        f"renameByDefault is {str(is_set).lower()} for the node, so the plugin advertises {other}",
        f"Change {setting(holder, place, f'gpu.{method}.rename')}, or expect {other}",
        _RENAMES,
    )


@rule(
    "MpsNodeUnlabelled",
    NO_POD.at("Mps"),
    "Feature discovery has not marked the node for MPS, so the control daemon does not run there.",
    "NVIDIA/k8s-device-plugin:internal/lm/nvml.go",
    late=True,
)
def mps_unlabelled(case: Case) -> Diagnosis | None:
    policy = case.of(ClusterPolicy)
    if not (policy and "gfd" in policy.enabled) or case.node.labels.get(nvidia.MPS_LABEL) == "true":
        return None
    pods_here = case.snapshot.pods_on(case.node.name)
    discovery = next((p for p in pods_here if name_of(p).startswith(nvidia.FEATURE_DISCOVERY)), {})
    return Diagnosis(
        f"{nvidia.FEATURE_DISCOVERY} has not set {nvidia.MPS_LABEL}=true. It reads an edited "
        "config only when it starts, and refuses a card that is in MIG mode",
        f"Read its log, then restart the device plugin and it: {restart(discovery)}"
        if discovery
        else f"Find why {nvidia.FEATURE_DISCOVERY} has no pod on the node",
    )


@rule(
    "ToolkitTurnedOff",
    POD_FAILS.at("Plugin", "Validator"),
    "The ClusterPolicy turns the container toolkit off, and CoreOS has none of its own.",
    "NVIDIA/gpu-operator#487",
    late=True,
)
def toolkit_off(case: Case) -> Diagnosis | None:
    policy = case.of(ClusterPolicy)
    if not policy or "toolkit" in policy.enabled:
        return None
    if containers.telling_container(case.pod) != "toolkit-validation":
        return None
    return Diagnosis(
        f"toolkit-validation finds no toolkit, and {key_of(policy.manifest)} has toolkit.enabled "
        f"false",
        f"Set {setting(policy.manifest, 'spec.toolkit.enabled')} to true",
        (pods.POD_CRASHING, pods.POD_NOT_READY),
    )


@rule(
    "TestWorkloadFails",
    POD_FAILS.at("Validator"),
    "The validator waits for a test pod of its own, whose log holds the error.",
    "NVIDIA/cloud-native-docs:openshift/troubleshooting-gpu-ocp.rst",
)
def test_workload_fails(case: Case) -> Diagnosis | None:
    prefixes = {
        "cuda-validation": "nvidia-cuda-validator-",
        "plugin-validation": "nvidia-device-plugin-validator-",
    }
    prefix = prefixes.get(containers.telling_container(case.pod))
    for pod in case.snapshot.pods_on(case.node.name) if prefix else ():
        if not (prefix and name_of(pod).startswith(prefix)):
            continue
        title = f"its test pod {prefix.rstrip('-')}"
        if status := containers.crashed_container(pod):
            said = containers.last_words(status) or containers.how_it_fails(status)
            return Diagnosis(f"{title} fails: {said}", look_at(pod))
        if text(pod, "status", "reason") == "UnexpectedAdmissionError" and case.owner:
            said = containers.quotable(text(pod, "status", "message"))
            where = setting(case.owner, "spec.validator.plugin.env")
            step = f'Free a GPU, or set WITH_WORKLOAD to "false" under {where}'
            return Diagnosis(f'{title} is refused a GPU: "{said}"', step)
    return None


@rule(
    "GpuMarkedUnhealthy",
    WRONG_COUNT,
    "The plugin took a GPU out of use, which it does at a critical Xid and until it restarts.",
    sources.NVIDIA_TROUBLESHOOTING,
)
def marked_unhealthy(case: Case) -> Diagnosis | None:
    resource, node = case.subject.resource, case.node
    capacity, allocatable = node.capacity.get(resource, 0), node.allocatable.get(resource, 0)
    if not (case.pod and nvidia.is_container_resource(resource) and capacity > allocatable > 0):
        return None
    return Diagnosis(
        f"the plugin marks {capacity - allocatable} unhealthy, as it does at a critical Xid",
        f"{logs(case.pod)} | grep -iE 'xid|unhealthy'",
    )
