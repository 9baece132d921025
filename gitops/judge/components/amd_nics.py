"""The chain of AMD's NICs: the ionic driver, which KMM loads, and the plugin's count."""

from functools import partial

from gitops.catalog import kmm, operators
from gitops.catalog.amd_nics import MODULES, NFD_LABELS, NIC, VIRTUAL_NIC
from gitops.contracts.reasons import common, drivers, networking
from gitops.judge import labels, nfd, timestamps
from gitops.judge.applied import rejected, unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.kmm import modules
from gitops.judge.components.kmm.modules import WantedModule
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found, proved
from gitops.judge.selection import meant_for_group, nearest, selecting
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import condition, holds, key_of
from gitops.kube.selectors import lacking
from gitops.stack.amd_nics import COMPONENT, NetworkConfig
from gitops.stack.kmm import read_module
from gitops.stack.pod_settings import PodSettings, parse_image


def _accepted(context: Context, config: NetworkConfig, rivals: list[NetworkConfig]) -> LinkResult:
    """Its Ready condition says only that the operator's last pass had no error."""
    context.cannot_see(networking.LINK_STATE)
    if rivals:
        both = f"{key_of(config.manifest)} and {key_of(rivals[0].manifest)}"
        return found(common.SELECTOR_CONFLICT, f"{both} select it")
    if problem := unapplied(context, config.manifest):
        return problem
    live = context.live(config.manifest) or {}
    if holds(live, "Error"):
        return rejected(live, text(condition(live, "Error"), "message"))
    return proved(f"{key_of(live)} is in the cluster")


def _loader(context: Context, node: JudgedNode, config: NetworkConfig) -> WantedModule:
    def difference(entry: Obj) -> str:
        image = text(entry, "config", "containerImage")
        is_right = not config.driver_version or image.endswith(f"-{config.driver_version}")
        return (
            "" if is_right else f"runs {image.rpartition(':')[2]}, Git has {config.driver_version}"
        )

    def holdup() -> LinkResult | None:
        problem = unapplied(context, config.manifest, "spec.selector", "spec.driver.version")
        ordered = node.labels.get(kmm.version_label(config.namespace, config.name))
        if problem or not config.driver_version or ordered in (None, config.driver_version):
            return problem
        message = f"{config.name} runs {ordered}, Git has {config.driver_version}"
        if config.upgrades_itself:
            since = timestamps.changed(context.peek(config.manifest))
            return found(drivers.DRIVER_UPGRADING, message, since, namespace=config.namespace)
        command = modules.upgrade_command(node, loader)
        return found(drivers.DRIVER_OUTDATED, f"{message}. To upgrade: {command}")

    settings = config.driver_version, list(MODULES), config.driver_tolerations
    loader = WantedModule(config.namespace, config.name, *settings, difference, holdup, "")
    return loader


def _image(context: Context, node: JudgedNode, loader: WantedModule) -> LinkResult | None:
    module = context.snapshot.peek(kinds.MODULE, loader.name, loader.namespace)
    image = read_module(module).image_for(node.info("kernelVersion")) if module else ""
    return modules.check_image(context, node, loader, image) if image else None


def _driver_links(context: Context, node: JudgedNode, config: NetworkConfig) -> list[Link]:
    if not config.has_driver:
        return [("RdmaDriver", partial(nfd.missing_modules, context, node, MODULES, node.since))]
    loader = _loader(context, node, config)
    return [
        ("Image", partial(_image, context, node, loader)),
        ("RdmaDriver", partial(modules.check_module, context, node, loader)),
    ]


def _meant(context: Context, node: JudgedNode) -> list[NetworkConfig]:
    """A node that has lost NFD's label still has the resource's name, or peers with the label."""
    configs = context.stack.of(NetworkConfig)
    if chosen := selecting(node, configs):
        return chosen
    names = (NIC, VIRTUAL_NIC)
    if node.expects(names):
        return nearest(node, configs)
    had_nics = any(name in node.capacity for name in names)
    lapsed = [c for c in configs if lacking(c.selector, node.labels).keys() <= NFD_LABELS]
    return (lapsed if had_nics else meant_for_group(context, node, lapsed))[:1]


class AmdNicChecks(ComponentChecks):
    component = COMPONENT

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        if not (context.stack.of(NetworkConfig) and (meant := _meant(context, node))):
            return []
        config, *rivals = meant
        plugin, cni = (
            OperandRef(name, config.namespace, config.manifest, name)
            for name in (f"{config.name}-device-plugin", f"{config.name}-cni-plugins")
        )
        image = parse_image(config.plugin_image) if config.plugin_image else None
        settings = PodSettings(("spec.devicePlugin",), image)
        links: list[Link] = [
            ("Nic", partial(labels.missing_labels, context, node, config.selector)),
            ("Accepted", partial(_accepted, context, config, rivals)),
            *_driver_links(context, node, config),
            ("RdmaPlugin", partial(check_operand, context, node, plugin, settings)),
        ]
        offer = config.offer(context.stack, node.labels)
        track = Track(
            Role.NIC_PLUGIN,
            links,
            (operators.NFD,),
            name=str(key_of(config.manifest)),
            placements=[config],
            provides=offer.allows,
            implied=offer.due(node.offered),
            is_always_counted=True,
            plugin_pod=partial(pod_of, context, node, plugin),
        )
        if config.has_cni_plugins:
            track.closing.append(("Network", partial(check_operand, context, node, cni)))
        return [track]
