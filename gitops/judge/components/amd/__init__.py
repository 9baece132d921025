"""The chains of the AMD GPU operator: containers, virtual functions, and whole cards for VMs."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from gitops.catalog import amd, charts, operators, vendors
from gitops.contracts.reasons import common, devices, dra, drivers
from gitops.contracts.verdict import Installed
from gitops.judge import labels, nfd
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components import kubevirt
from gitops.judge.components.amd import driver, removal
from gitops.judge.components.amd.partitions import check_partition
from gitops.judge.components.amd.vfio import check_vfio, operand
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.host.settings import check_host_settings
from gitops.judge.context import Context
from gitops.judge.dra import Published
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import pod_of
from gitops.judge.operands.running import check_operand, side_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.judge.selection import meant_for_group, nearest, selecting, unreached
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text, text_map
from gitops.kube.objects import condition, holds, is_observed, key_of, name_of, namespace_of
from gitops.kube.selectors import has_labels
from gitops.stack.amd import COMPONENT, DeviceConfig, driver_image
from gitops.stack.components import Placement, Stack
from gitops.stack.kmm import Module
from gitops.stack.pod_settings import PodSettings, parse_image


def _as_run(context: Context, config: DeviceConfig) -> DeviceConfig:
    """Fills in what a manifest leaves to the syncer, or to the operator's release."""
    if not config.namespace:
        home = namespace_of(context.peek(config.manifest) or {}) or operators.AMD_GPU.namespace
        config = replace(config, namespace=home)
    if context.is_plain:
        config = replace(config, driver_image=driver_image(config.manifest, charts.AMD_REGISTRY))
    if not config.states_plugin:
        name = operand(config, amd.DEVICE_PLUGIN).name
        runs = context.snapshot.peek(kinds.DAEMON_SET, name, config.namespace) is not None
        config = replace(config, plugin=runs)
    return config


def _host_settings(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult | None:
    if config.is_passthrough:
        blacklisted = amd.GPU_MODULE if config.manages_driver else ""
        return check_host_settings(context, node, iommu=True, blacklisted=blacklisted)
    if not config.manages_driver:
        has_loader = any(
            amd.GPU_MODULE in m.kernel_modules for m in selecting(node, context.stack.of(Module))
        )
        return check_host_settings(context, node, allowed="" if has_loader else amd.GPU_MODULE)
    is_kept_out = (
        flag(config.manifest, "spec", "driver", "blacklist")
        or amd.OUT_OF_TREE_MODULE in nfd.features(context, node).modules
    )
    return check_host_settings(context, node, blacklisted="" if is_kept_out else amd.GPU_MODULE)


def _hardware(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult:
    live = context.snapshot.known(kinds.DEVICE_CONFIG)
    claims = {name_of(c) for c in live if has_labels(text_map(c, "spec", "selector"), node.labels)}
    claims |= {other.name for other in selecting(node, context.stack.of(DeviceConfig))}
    if len(claims | {config.name}) > 1 and config.name in claims:
        message = f"DeviceConfigs {' and '.join(sorted(claims))} both select it"
        return found(common.SELECTOR_CONFLICT, message)
    return (
        nfd.missing_vendor(context, node, amd.VENDOR_ID)
        or labels.missing_labels(context, node, config.selector)
        or proved(f"{config.name} selects it")
    )


def _refusal(live: Obj) -> LinkResult | None:
    if not holds(live, "Error"):
        return None
    error = condition(live, "Error")
    cause = f"{text(error, 'reason')}: {text(error, 'message')}"
    if error.get("reason") == "NoMatchingNodes":
        return not_reconciled(live, cause)
    return rejected(live, cause)


def _accepted(context: Context, config: DeviceConfig) -> LinkResult:
    """Whether the operator took the DeviceConfig.

    Its Ready condition says only that a pass ended.
    """
    if problem := unapplied(
        context, config.manifest, "spec.driver.driverType", "spec.driver.enable"
    ):
        return problem
    live = context.live(config.manifest) or {}
    if refusal := _refusal(live):
        return refusal
    if not is_observed(live):
        return not_reconciled(live, "the operator has not seen its last change")
    return proved(f"{key_of(live)} is accepted")


def _inbox_driver(context: Context, node: JudgedNode) -> LinkResult | None:
    context.cannot_see(drivers.HOST_DRIVER)
    return nfd.missing_modules(context, node, [amd.GPU_MODULE], node.since)


def _plugin(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult:
    image = parse_image(config.plugin_image) if config.plugin_image else None
    plugin = operand(config, amd.DEVICE_PLUGIN)
    settings = PodSettings(("spec.devicePlugin.devicePluginImage",), image)
    return check_operand(context, node, plugin, settings)


def _published(context: Context, node: JudgedNode, config: DeviceConfig) -> Published:
    return Published(context, node, amd.DRA_DRIVER, operand(config, amd.DRA_PLUGIN))


def _kubelet_plugin(context: Context, node: JudgedNode, config: DeviceConfig) -> LinkResult:
    if not config.metrics:
        context.cannot_see(dra.HEALTH_NOT_PUBLISHED)
    image = parse_image(config.dra_image) if config.dra_image else None
    settings = PodSettings(("spec.draDriver.image",), image)
    return check_operand(context, node, operand(config, amd.DRA_PLUGIN), settings)


def _no_plugin(context: Context, config: DeviceConfig) -> LinkResult:
    context.snapshot.require(kinds.DAEMON_SET, config.namespace)
    return found(devices.PLUGIN_NOT_CONFIGURED, f"{config.name} has no device plugin")


def _undescribed(node: JudgedNode, config: DeviceConfig) -> LinkResult | None:
    if any(label in node.labels for label in amd.DEVICE_ID_LABELS):
        return None
    names = {"namespace": config.namespace, "name": operand(config, amd.NODE_LABELLER).name}
    return found(devices.LABELS_MISSING, f"no {amd.DEVICE_ID_LABELS[0]} label", None, **names)


def _side_links(context: Context, node: JudgedNode, config: DeviceConfig) -> list[Link]:
    side = {amd.NODE_LABELLER: config.labeller, amd.METRICS_EXPORTER: config.metrics}
    running = (partial(side_operand, context, node, operand(config, n)) for n in side if side[n])
    described = [partial(_undescribed, node, config)] if config.labeller else []
    return [("Health", link) for link in (*running, *described)]


def _health(node: JudgedNode) -> LinkResult | None:
    unhealthy = sorted(
        key.removeprefix(amd.HEALTH_LABEL_PREFIX).removesuffix(".state")
        for key, value in node.labels.items()
        if value == "unhealthy" and key.startswith(amd.HEALTH_LABEL_PREFIX)
    )
    said = (f"GPU {gpu} ({amd.HEALTH_LABEL_PREFIX}{gpu}.state)" for gpu in unhealthy)
    return found(devices.GPU_UNHEALTHY, f"unhealthy: {', '.join(said)}") if unhealthy else None


def _links(context: Context, node: JudgedNode, config: DeviceConfig) -> list[Link]:
    links: list[Link] = [
        ("HostSettings", partial(_host_settings, context, node, config)),
        ("Hardware", partial(_hardware, context, node, config)),
        ("Accepted", partial(_accepted, context, config)),
    ]
    if config.kernel_module:
        links += driver.links(context, node, config)
    elif not config.is_passthrough:
        links.append(("Module", partial(_inbox_driver, context, node)))
    if config.is_passthrough and config.manages_driver:
        links.append(("Vfio", partial(check_vfio, context, node, config)))
    if config.partitions:
        manager = operand(config, amd.CONFIG_MANAGER)
        links.append(("Partition", partial(check_partition, context, node, manager)))
    if config.dra:
        links.append(("Plugin", partial(_kubelet_plugin, context, node, config)))
        links += _published(context, node, config).links()
    elif config.plugin:
        links.append(("Plugin", partial(_plugin, context, node, config)))
    elif not (config.states_plugin or config.is_passthrough):
        links.append(("Plugin", partial(_no_plugin, context, config)))
    return [*links, *_side_links(context, node, config), ("Health", partial(_health, node))]


def _track(context: Context, node: JudgedNode, config: DeviceConfig) -> Track:
    offer = config.offer(context.stack, node.meant_labels, node.group.devices)
    loader = [operators.KMM] if config.kernel_module else []
    track = Track(
        Role.GPU,
        _links(context, node, config),
        (operators.NFD, *loader, operators.AMD_GPU),
        name=vendors.AMD.name,
        placements=[config],
        provides=config.advertises,
        vfio_ids=config.bound_ids() or [],
        is_counted=config.dra or config.states_plugin or config.plugin or config.is_passthrough,
        implied=offer.due(node.offered),
        plugin_pod=partial(pod_of, context, node, operand(config, amd.DEVICE_PLUGIN)),
    )
    if config.dra:
        track.dra_driver = amd.DRA_DRIVER
        track.counts.append(("Resource", _published(context, node, config).count))
    if config.is_passthrough and config.plugin:
        permit = partial(
            kubevirt.check_permission,
            context,
            node,
            config.resource,
            config.vfio_ids,
            external=True,
        )
        track.closing = [("KubeVirt", permit)]
    return track


def _configs(context: Context) -> list[DeviceConfig]:
    return [_as_run(context, config) for config in context.stack.of(DeviceConfig)]


def _meant(context: Context, node: JudgedNode) -> list[DeviceConfig]:
    configs = context.once(_configs)
    if chosen := selecting(node, configs):
        return chosen[:1]
    expected = [n for n in node.group.resources if amd.is_gpu_resource(n) or n == amd.DRA_DRIVER]
    if node.group.labels or not node.expects(expected):
        return []
    providers = [config for config in configs if any(map(config.advertises, expected))]
    return nearest(
        node, meant_for_group(context, node, configs) or providers or unreached(context, configs)
    )


class AmdChecks(ComponentChecks):
    component = COMPONENT

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        return [_track(context, node, config) for config in _meant(context, node)]

    def drivers(self, context: Context, node: JudgedNode, git: Stack) -> Iterable[Installed]:
        for config in selecting(node, git.of(DeviceConfig))[:1]:
            yield from driver.installed(context, node, config)

    def as_run(self, context: Context, placement: Placement) -> Placement:
        assert isinstance(placement, DeviceConfig)
        return _as_run(context, placement)

    def is_at_work(self, context: Context, node: JudgedNode) -> bool:
        return driver.is_upgrading(context, node)

    def failed_upgrade(self, context: Context, node: JudgedNode) -> LinkResult | None:
        return driver.failed_upgrade(context, node) or driver.blocked_reboot(context, node)

    def stuck_removal(
        self, context: Context, node: JudgedNode, retired: list[Obj]
    ) -> LinkResult | None:
        return removal.stuck_removal(context, node, retired)

    def left_behind(self, context: Context, node: JudgedNode) -> LinkResult | None:
        return removal.unmanaged_module(context, node)
