"""The links of a node that serves vGPUs: the manager's driver, and the mediated devices."""

from collections.abc import Iterator

from gitops.catalog import nvidia, operators
from gitops.contracts.reasons import devices, drivers, pods
from gitops.contracts.verdict import Installed
from gitops.judge import labels, nfd, timestamps
from gitops.judge.components.nvidia.driver import driver_object_problem, stale_parameters, unowned
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import operand_namespace
from gitops.judge.operands.daemon_sets import OperandPod, OperandRef, locate, pod_of
from gitops.judge.operands.driver_versions import installed_by_pod
from gitops.judge.operands.drivers import PodDriver, check_driver
from gitops.judge.operands.pods import images_of, is_working, pod_names
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import labels_of, name_of, owner_of
from gitops.kube.selectors import has_labels
from gitops.stack import nvidia as meaning
from gitops.stack.components import RolloutSigns, Stack
from gitops.stack.nvidia import ClusterPolicy, GpuDriver
from gitops.stack.nvidia.vgpu import config_on
from gitops.stack.pod_settings import PodSettings

_TITLE = "the vGPU manager"
_MODULES = (nvidia.DRIVER_MODULE, nvidia.VGPU_MODULE)


def _selecting(context: Context, node: JudgedNode) -> list[GpuDriver]:
    """Git's NVIDIADrivers for the node, or the live ones where another repository holds them."""
    live = map(meaning.read_driver, context.snapshot.known(kinds.NVIDIA_DRIVER))
    return meaning.drivers_for(node.meant_labels, context.stack.of(GpuDriver) or live)


def managers_of(context: Context, node: JudgedNode, policy: ClusterPolicy) -> list[GpuDriver]:
    if not policy.wants_vgpu_manager(node.meant_labels):
        return []
    if not policy.uses_driver_objects:
        return [policy.vgpu_manager]
    return [driver for driver in _selecting(context, node) if driver.is_vgpu_manager]


def _pod_driver(context: Context, policy: ClusterPolicy, manager: GpuDriver) -> PodDriver:
    namespace, path = context.once(operand_namespace, operators.NVIDIA_GPU), ".".join(manager.path)
    if policy.uses_driver_objects:
        container, rolls = nvidia.DRIVER_CONTAINER, False
    else:
        container, rolls = nvidia.VGPU_MANAGER_CONTAINER, not policy.keeps_old_pods
    hidden = (f"{path}.kernelModuleConfig", f"{path}.env")
    visible = (f"{path}.{key}" for key in ("repository", "image", "version"))
    mounted = (manager.parameters,) if manager.parameters else ()
    return PodDriver(
        operand=OperandRef(_TITLE, namespace, manager.manifest, container=container),
        manifest=manager.manifest,
        container=container,
        sidecars=(),
        # Its pod has no probe, so `_compiling` allows its modules more time.
        kernel_modules=(),
        settings=PodSettings((*visible, *hidden), manager.image, manager.env, mounted),
        sidecar_images={},
        unwanted=(),
        # No upgrade policy covers it.
        rollout=RolloutSigns(_TITLE),
        upgrades_itself=rolls,
        hidden_settings=hidden,
    )


def _compiling(context: Context, node: JudgedNode, pod: Obj) -> LinkResult | None:
    since = timestamps.latest(timestamps.transition(pod, "Ready"), node.since)
    absent = nfd.missing_modules(context, node, _MODULES, since)
    if absent and absent.reason is drivers.MODULE_GONE:
        message = f"{_TITLE} runs, and {absent.message}"
        return found(pods.DRIVER_STARTING, message, since, **pod_names(pod))
    return absent


def _manager_image(pod: Obj) -> str:
    """Empty for any other pod."""
    is_of_a_driver = has_labels(nvidia.VGPU_MANAGER_COMPONENT, labels_of(pod))
    container = nvidia.DRIVER_CONTAINER if is_of_a_driver else nvidia.VGPU_MANAGER_CONTAINER
    return images_of(mapping(pod, "spec")).get(container, "")


def _warn_of_orphans(context: Context, node: JudgedNode) -> None:
    """The switch to NVIDIADrivers leaves the policy's pod, and no upgrade ever replaces it."""
    for pod in context.snapshot.unnoted.pods_on(node.name):
        if _manager_image(pod) and not owner_of(pod):
            message = f"{name_of(pod)} is an earlier vGPU manager, which no DaemonSet owns"
            context.warn(devices.VGPU_MANAGER_ORPHANED, message, node.name, **pod_names(pod))


def check_manager(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult | None:
    chosen = managers_of(context, node, policy)
    if not chosen and "vgpuManager" not in policy.enabled:
        if policy.uses_driver_objects and not context.stack.of(GpuDriver):
            context.snapshot.require(kinds.NVIDIA_DRIVER)
        context.cannot_see(drivers.HOST_DRIVER)
        return nfd.missing_modules(context, node, _MODULES, node.since)
    if not chosen:
        message = (
            "useNvidiaDriverCRD turns vgpuManager off, and no NVIDIADriver of the type "
            f"{nvidia.VGPU_DRIVER_TYPE} selects the node"
        )
        return found(drivers.NO_DRIVER_SELECTS, message)
    if policy.uses_driver_objects and (
        problem := driver_object_problem(context, node, _selecting(context, node))
    ):
        return problem
    driver = _pod_driver(context, policy, chosen[0])
    finding = check_driver(context, node, driver)
    _warn_of_orphans(context, node)
    located = locate(context, node, driver.operand) if finding.is_proof else None
    if isinstance(located, OperandPod):
        loading = _compiling(context, node, located.pod)
        return loading or stale_parameters(context, node, chosen[0], located) or finding
    if policy.uses_driver_objects and finding.reason in (pods.POD_MISSING, pods.OPERAND_MISSING):
        return unowned(context, node, chosen[0], driver.operand) or finding
    return finding


def check_devices(
    context: Context, node: JudgedNode, policy: ClusterPolicy, manager: OperandRef
) -> LinkResult:
    """The state label outlives a reboot and a change of type, and the devices do neither."""
    running = check_operand(context, node, manager, policy.pod_settings("vgpuDeviceManager"))
    if not running.is_proof:
        return running
    config = config_on(context.desired, policy.manifest, node.meant_labels)
    state, pod = text(node.labels, nvidia.VGPU_STATE_LABEL), pod_of(context, node, manager) or {}
    if state == "failed":
        message = f"{config.name} could not be applied"
        return found(devices.LAYOUT_FAILED, message, **pod_names(pod))
    offer = config.offer()
    others = [name for name in node.advertised_gpus if offer and not offer.allows(name)]
    if state != "success":
        message = f"{config.name} is {state or 'not applied'}"
    elif previous := [name for name in others if name not in _passed_through(context)]:
        message = f"still has {', '.join(previous)}, not {config.name}"
    else:
        return proved(f"{config.name} is applied")
    since = timestamps.latest(
        timestamps.transition(pod, "Ready"), labels.label_clock(context, node)
    )
    return found(devices.LAYOUT_PENDING, message, since, **pod_names(pod)).advising(pods.LOGS)


def _passed_through(context: Context) -> set[str]:
    return {device.resource for device in context.stack.host_devices if device.pci_id}


def check_made_elsewhere(context: Context, node: JudgedNode) -> LinkResult | None:
    """Without NVIDIA's plugin, KubeVirt may advertise any of the types that it permits."""
    permitted = [d.resource for d in context.stack.host_devices if d.mdev_name and not d.external]
    if node.group.resources or not permitted or any(map(node.allocatable.get, permitted)):
        return None
    return found(devices.NO_PLUGIN_POD, f"advertises none of {', '.join(sorted(permitted))}")


def installed(context: Context, node: JudgedNode, git: Stack) -> Iterator[Installed]:
    policies = git.of(ClusterPolicy)[:1] if meaning.runs_operands(node.meant_labels) else []
    wanted = next((policy.vgpu_manager_on(git, node.meant_labels) for policy in policies), None)
    working = filter(is_working, context.snapshot.unnoted.pods_on(node.name))
    image = max(map(_manager_image, working), default="")
    yield from installed_by_pod(nvidia.VGPU_MODULE, image, wanted.image if wanted else None)
