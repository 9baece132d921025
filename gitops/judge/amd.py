"""The chains of the AMD GPU operator: containers, virtual functions, and whole cards for VMs."""

from dataclasses import replace
from functools import partial

from gitops.catalog import amd, operators
from gitops.contracts.reasons import common, devices, drivers
from gitops.judge import amd_driver, kubevirt, labels, nfd
from gitops.judge.amd_partitions import check_partition
from gitops.judge.amd_vfio import check_vfio, operand
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.case import Case
from gitops.judge.chain import Link, Track
from gitops.judge.daemon_sets import pod_of
from gitops.judge.findings import Finding, found, proved
from gitops.judge.host_settings import check_host_settings
from gitops.judge.nodes import Node
from gitops.judge.operands import check_operand, side_operand
from gitops.judge.selection import meant_for_group, nearest, selecting, unreached
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text, text_map
from gitops.kube.objects import condition, holds, is_observed, key_of, name_of, namespace_of
from gitops.kube.selectors import has_labels
from gitops.stack.amd import DeviceConfig, is_gpu_resource
from gitops.stack.images import parse_image
from gitops.stack.pod_settings import PodSettings
from gitops.stack.resources import amd_offer

_AMDGPU = amd.DRIVER_MODULES[amd.CONTAINER]


def as_run(case: Case, config: DeviceConfig) -> DeviceConfig:
    """Fills in what a manifest leaves to the syncer, or to the operator's release."""
    if not config.namespace:
        home = namespace_of(case.peek(config.manifest) or {}) or operators.AMD_GPU.namespace
        config = replace(config, namespace=home)
    if not config.states_plugin:
        name = operand(config, amd.DEVICE_PLUGIN).name
        runs = case.snapshot.peek(kinds.DAEMON_SET, name, config.namespace) is not None
        config = replace(config, plugin=runs)
    return config


def _host_settings(case: Case, node: Node, config: DeviceConfig) -> Finding | None:
    if config.is_passthrough:
        blacklisted = _AMDGPU if config.manages_driver else ""
        return check_host_settings(case, node, iommu=True, blacklisted=blacklisted)
    if not config.manages_driver:
        has_loader = any(_AMDGPU in m.kernel_modules for m in selecting(node, case.stack.modules))
        return check_host_settings(case, node, allowed="" if has_loader else _AMDGPU)
    is_kept_out = (
        flag(config.manifest, "spec", "driver", "blacklist")
        or amd.OUT_OF_TREE_MODULE in nfd.features(case, node).modules
    )
    return check_host_settings(case, node, blacklisted="" if is_kept_out else _AMDGPU)


def _hardware(case: Case, node: Node, config: DeviceConfig) -> Finding:
    live = case.snapshot.known(kinds.DEVICE_CONFIG)
    claims = {name_of(c) for c in live if has_labels(text_map(c, "spec", "selector"), node.labels)}
    claims |= {other.name for other in selecting(node, case.stack.device_configs)}
    if len(claims | {config.name}) > 1 and config.name in claims:
        message = f"DeviceConfigs {' and '.join(sorted(claims))} both select it"
        return found(common.SELECTOR_CONFLICT, message)
    return (
        nfd.missing_vendor(case, node, amd.VENDOR_ID)
        or labels.missing_labels(case, node, config.selector)
        or proved(f"{config.name} selects it")
    )


def _refusal(live: Obj) -> Finding | None:
    if not holds(live, "Error"):
        return None
    error = condition(live, "Error")
    cause = f"{text(error, 'reason')}: {text(error, 'message')}"
    if error.get("reason") == "NoMatchingNodes":
        return not_reconciled(live, cause)
    return rejected(live, cause)


def _accepted(case: Case, config: DeviceConfig) -> Finding:
    """Its Ready condition says only that a pass of the operator ended, so it is not consulted."""
    if problem := unapplied(case, config.manifest, "spec.driver.driverType", "spec.driver.enable"):
        return problem
    live = case.live(config.manifest) or {}
    if refusal := _refusal(live):
        return refusal
    if not is_observed(live):
        return not_reconciled(live, "the operator has not seen its last change")
    return proved(f"{key_of(live)} is accepted")


def _inbox_driver(case: Case, node: Node) -> Finding | None:
    case.cannot_see(drivers.HOST_DRIVER)
    return nfd.missing_modules(case, node, [_AMDGPU], node.since)


def _plugin(case: Case, node: Node, config: DeviceConfig) -> Finding:
    image = parse_image(config.plugin_image) if config.plugin_image else None
    plugin = operand(config, amd.DEVICE_PLUGIN)
    settings = PodSettings(("spec.devicePlugin.devicePluginImage",), image)
    return check_operand(case, node, plugin, settings)


def _no_plugin(case: Case, config: DeviceConfig) -> Finding:
    case.snapshot.require(kinds.DAEMON_SET, config.namespace)
    return found(devices.PLUGIN_NOT_CONFIGURED, f"{config.name} has no device plugin")


def _undescribed(node: Node, config: DeviceConfig) -> Finding | None:
    if any(label in node.labels for label in amd.DEVICE_ID_LABELS):
        return None
    names = {"namespace": config.namespace, "name": operand(config, amd.NODE_LABELLER).name}
    return found(devices.LABELS_MISSING, f"no {amd.DEVICE_ID_LABELS[0]} label", None, **names)


def _side_links(case: Case, node: Node, config: DeviceConfig) -> list[Link]:
    side = {amd.NODE_LABELLER: config.labeller, amd.METRICS_EXPORTER: config.metrics}
    running = (partial(side_operand, case, node, operand(config, n)) for n in side if side[n])
    described = [partial(_undescribed, node, config)] if config.labeller else []
    return [("Health", link) for link in (*running, *described)]


def _health(node: Node) -> Finding | None:
    unhealthy = sorted(
        key
        for key, value in node.labels.items()
        if value == "unhealthy" and key.startswith(amd.HEALTH_LABEL_PREFIX)
    )
    return found(devices.GPU_UNHEALTHY, f"unhealthy: {', '.join(unhealthy)}") if unhealthy else None


def _links(case: Case, node: Node, config: DeviceConfig) -> list[Link]:
    links: list[Link] = [
        ("HostSettings", partial(_host_settings, case, node, config)),
        ("Hardware", partial(_hardware, case, node, config)),
        ("Accepted", partial(_accepted, case, config)),
    ]
    if config.kernel_module:
        links += amd_driver.links(case, node, config)
    elif not config.is_passthrough:
        links.append(("Module", partial(_inbox_driver, case, node)))
    if config.is_passthrough and config.manages_driver:
        links.append(("Vfio", partial(check_vfio, case, node, config)))
    if config.partitions:
        manager = operand(config, amd.CONFIG_MANAGER)
        links.append(("Partition", partial(check_partition, case, node, manager)))
    if config.dra:
        links.append(("Plugin", lambda: found(common.UNSUPPORTED, "devices go through DRA")))
    elif config.plugin:
        links.append(("Plugin", partial(_plugin, case, node, config)))
    elif not (config.states_plugin or config.is_passthrough):
        links.append(("Plugin", partial(_no_plugin, case, config)))
    return [*links, *_side_links(case, node, config), ("Health", partial(_health, node))]


def _track(case: Case, node: Node, config: DeviceConfig) -> Track:
    offer = amd_offer(case.stack, config, node.meant_labels, node.group.devices)
    track = Track(
        "AMD",
        _links(case, node, config),
        (operators.NFD, *[operators.KMM] * bool(config.kernel_module), operators.AMD_GPU),
        provides=config.advertises,
        vfio_ids=config.vfio_ids * config.is_passthrough,
        is_counted=not config.dra
        and (config.states_plugin or config.plugin or config.is_passthrough),
        implied=offer.due(node.offered),
        plugin_pod=partial(pod_of, case, node, operand(config, amd.DEVICE_PLUGIN)),
    )
    if config.is_passthrough and config.plugin:
        permit = partial(
            kubevirt.check_permission, case, node, config.resource, config.vfio_ids, external=True
        )
        track.closing = [("KubeVirt", permit)]
    return track


def _configs(case: Case) -> list[DeviceConfig]:
    return [as_run(case, config) for config in case.stack.device_configs]


def _meant(case: Case, node: Node) -> list[DeviceConfig]:
    configs = case.once(_configs)
    if chosen := selecting(node, configs):
        return chosen[:1]
    expected = [name for name in node.group.resources if is_gpu_resource(name)]
    if node.group.labels or not node.expects(expected):
        return []
    providers = [config for config in configs if any(map(config.advertises, expected))]
    return nearest(
        node, meant_for_group(case, node, configs) or providers or unreached(case, configs)
    )


def tracks(case: Case, node: Node) -> list[Track]:
    return [_track(case, node, config) for config in _meant(case, node)]
