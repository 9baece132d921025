"""The Module that the AMD operator makes for amdgpu or GIM, held to what the DeviceConfig says."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from string import Template

from gitops.catalog import amd, kmm
from gitops.contracts.reasons import drivers as reasons
from gitops.contracts.verdict import Installed
from gitops.judge import nfd, timestamps
from gitops.judge.applied import not_reconciled, unapplied
from gitops.judge.chain import Link
from gitops.judge.components.host import pools
from gitops.judge.components.kmm import modules
from gitops.judge.components.kmm.modules import WantedModule
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.missing_pods import blocking_taint
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, strings, text
from gitops.kube.objects import name_of, namespace_of
from gitops.stack.amd import DeviceConfig
from gitops.stack.kmm import read_module

_SETTINGS = (
    "spec.selector",
    "spec.driver.version",
    "spec.driver.image",
    "spec.driver.kernelModuleConfig",
)
_UPGRADING = ("Upgrade-Started", "Upgrade-In-Progress", "Reboot-In-Progress")
# The operator gives amdgpu this by itself, on a node that sees only a VF.
_GUEST_PARAMETER = "ip_block_mask=0x7f"
_INBOX = "inbox"
_RETRY_LABEL = "operator.amd.com/gpu-driver-upgrade-state=upgrade-required"


def _upgrade_status(live: Obj | None, node: JudgedNode) -> str:
    return text(live, "status", "nodeModuleStatus", node.name, "status")


def _failure(live: Obj | None, node: JudgedNode) -> LinkResult | None:
    status = _upgrade_status(live, node)
    if live and status.endswith(("-Failed", "-Timed-Out")):
        return found(reasons.UPGRADE_FAILED, f"{name_of(live)}: {status}", retry=_RETRY_LABEL)
    return None


def failed_upgrade(context: Context, node: JudgedNode) -> LinkResult | None:
    configs = context.snapshot.known(kinds.DEVICE_CONFIG)
    return next(filter(None, (_failure(live, node) for live in configs)), None)


def blocked_reboot(context: Context, node: JudgedNode) -> LinkResult | None:
    name = f"amd-gpu-operator-{node.name}-reboot-worker"
    namespaces = {namespace_of(live) for live in context.snapshot.known(kinds.DEVICE_CONFIG)}
    pods = (context.snapshot.peek(kinds.POD, name, namespace) for namespace in sorted(namespaces))
    if any(pod and not text(pod, "spec", "nodeName") for pod in pods):
        return blocking_taint(node, [], name, reasons.REBOOT_BLOCKED)
    return None


def is_upgrading(context: Context, node: JudgedNode) -> bool:
    configs = context.snapshot.known(kinds.DEVICE_CONFIG)
    in_status = any(_upgrade_status(live, node) in _UPGRADING for live in configs)
    return in_status or bool(node.taint(amd.UPGRADE_TAINT_KEY))


def _image_difference(config: DeviceConfig, image: str) -> str:
    """The operator makes the tag from the OS, the kernel, the mode and the version."""
    repository = Template(config.driver_image).safe_substitute(
        MOD_NAMESPACE=config.namespace, MOD_NAME=config.name
    )
    if not image.endswith(f"-{config.driver_version}"):
        return f"runs {image.rpartition(':')[2]}, Git has {config.driver_version}"
    return "" if image.startswith(f"{repository}:") else f"runs {image}, Git has {repository}"


def _difference(config: DeviceConfig, entry: Obj) -> str:
    module = text(entry, "config", "modprobe", "moduleName")
    if module != config.kernel_module:
        return f"has {module} loaded, Git has {config.kernel_module}"
    if text(entry, "version") not in ("", config.driver_version):
        return f"runs {text(entry, 'version')}, Git has {config.driver_version}"
    loaded_with = set(strings(entry, "config", "modprobe", "parameters"))
    if absent := set(config.parameters) - loaded_with:
        return f"was loaded without {' '.join(sorted(absent))}"
    if extra := loaded_with - {*config.parameters, _GUEST_PARAMETER}:
        return f"was loaded with {' '.join(sorted(extra))}, which Git lacks"
    return _image_difference(config, text(entry, "config", "containerImage"))


def _last_upgrade(context: Context, namespace: str, name: str, version: str) -> datetime | None:
    upgraded = (
        timestamps.changed(config, status_too=True)
        for config in context.snapshot.known(kinds.NODE_MODULES_CONFIG)
        for entry in items(config, "status", "modules")
        if (entry.get("namespace"), entry.get("name")) == (namespace, name)
        and text(entry, "config", "containerImage").endswith(f"-{version}")
    )
    live = context.snapshot.peek(kinds.DEVICE_CONFIG, name, namespace)
    return timestamps.latest(timestamps.changed(live), *upgraded)


def _upgrading(context: Context, config: DeviceConfig, message: str) -> LinkResult:
    since = context.once(_last_upgrade, config.namespace, config.name, config.driver_version)
    return found(reasons.DRIVER_UPGRADING, message, since, namespace=config.namespace)


def _loader(context: Context, node: JudgedNode, config: DeviceConfig) -> WantedModule:
    def holdup() -> LinkResult | None:
        problem = unapplied(context, config.manifest, *_SETTINGS)
        ordered = node.labels.get(kmm.version_label(config.namespace, config.name))
        if problem or ordered in (None, config.driver_version):
            return problem
        message = f"{config.name} runs {ordered}, Git has {config.driver_version}"
        if not modules.is_loaded(context, node, loader):
            message = f"{config.name} is not loaded: {modules.NOT_RESTORED}"
        if config.upgrades_itself:
            return _upgrading(context, config, message)
        command = modules.upgrade_command(node, loader)
        return found(reasons.DRIVER_OUTDATED, f"{message}. To upgrade: {command}")

    module = context.snapshot.peek(kinds.MODULE, config.name, config.namespace)
    loader = WantedModule(
        config.namespace,
        config.name,
        config.driver_version,
        [config.kernel_module],
        items(module, "spec", "tolerations")
        or items(config.manifest, "spec", "driver", "tolerations"),
        partial(_difference, config),
        holdup,
        text(config.manifest, "spec", "driver", "imageSign", "keySecret", "name"),
    )
    return loader


def _module_image(context: Context, namespace: str, name: str, kernel: str) -> str:
    module = context.snapshot.get(kinds.MODULE, name, namespace)
    return read_module(module).image_for(kernel) if module else ""


def _image(
    context: Context, node: JudgedNode, config: DeviceConfig, loader: WantedModule
) -> LinkResult | None:
    kernel = node.info("kernelVersion")
    image = context.once(_module_image, config.namespace, config.name, kernel)
    if modules.is_held_back(context, node, loader) or (
        image and not _image_difference(config, image)
    ):
        return modules.check_image(context, node, loader, image)
    if problem := unapplied(context, config.manifest, *_SETTINGS):
        return problem
    shortfall = f"the operator has made no Module with {config.driver_version} for kernel {kernel}"
    waiting = not_reconciled(context.live(config.manifest) or {}, shortfall)
    since = timestamps.latest(waiting.since, node.since)
    return found(waiting.reason, waiting.message, since, **waiting.names)


def _inbox_driver(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult:
    """No mere suspicion on a node that booted with no blacklist, which an earlier link reports."""
    message = f"{config.kernel_module} is loaded, and {amd.OUT_OF_TREE_MODULE} is not"
    booted = pools.running_config(context, node)
    is_kept_out = booted is None or config.kernel_module in booted.blacklisted_modules
    if is_kept_out or flag(config.manifest, "spec", "driver", "blacklist"):
        return found(reasons.INBOX_DRIVER_SUSPECTED, message)
    return found(reasons.MODULE_GONE, message, node.since)


def _module(
    context: Context, node: JudgedNode, config: DeviceConfig, loader: WantedModule
) -> LinkResult:
    status = _upgrade_status(context.peek(config.manifest), node)
    if failure := _failure(context.peek(config.manifest), node):
        return failure
    finding = modules.check_module(context, node, loader)
    if not finding.is_proof:
        return finding
    if status in _UPGRADING:
        return _upgrading(context, config, f"{config.name}: {status}")
    loaded = nfd.features(context, node).modules
    # modprobe reports success if the kernel's own amdgpu got there first.
    if loaded and not config.is_passthrough and amd.OUT_OF_TREE_MODULE not in loaded:
        return _inbox_driver(context, node, config)
    # Under a taint KMM keeps the module and takes its label, which evicts the plugin.
    if kmm.ready_label(config.namespace, config.name) not in node.labels:
        return blocking_taint(node, loader.tolerations, f"the driver of {config.name}") or finding
    return finding


def links(context: Context, node: JudgedNode, config: DeviceConfig) -> list[Link]:
    loader = _loader(context, node, config)
    return [
        ("Image", partial(_image, context, node, config, loader)),
        ("Module", partial(_module, context, node, config, loader)),
    ]


def installed(context: Context, node: JudgedNode, config: DeviceConfig) -> Iterator[Installed]:
    unmanaged = "none" if config.is_passthrough else _INBOX
    wanted = config.driver_version if config.kernel_module else unmanaged
    if entry := modules.loaded_entry(context, node, config.namespace, config.name):
        image = text(entry, "config", "containerImage")
        is_wanted = image.endswith(f"-{wanted}")
        version = text(entry, "version") or (wanted if is_wanted else image.rpartition("-")[2])
        name = text(entry, "config", "modprobe", "moduleName")
        yield Installed(name=name, version=version, in_git=None if version == wanted else wanted)
    elif config.kernel_module:
        yield Installed(name=config.kernel_module, version=None, in_git=wanted)
    elif not config.is_passthrough:
        is_loaded = amd.GPU_MODULE in nfd.features(context, node).modules or node.advertised_gpus
        yield Installed(name=amd.GPU_MODULE, version=_INBOX if is_loaded else None)
