"""The chain of the NVIDIA network operator: the DOCA driver, and its device plugins."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from gitops.catalog import operators, rdma
from gitops.contracts.reasons import devices, networking
from gitops.contracts.verdict import Installed
from gitops.judge import labels, timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import operand_namespace
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.driver_versions import installed_by_pod, running_image
from gitops.judge.operands.drivers import PodDriver, check_driver
from gitops.judge.operands.pods import holds_driver, is_working
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, proved
from gitops.kube import kinds
from gitops.kube.fields import items, text
from gitops.kube.objects import key_of, name_of
from gitops.stack.components import Stack
from gitops.stack.pod_settings import ImageSpec, PodSettings
from gitops.stack.rdma import COMPONENT, NicPlugin, NicPolicy

_OPERATORS = (operators.NFD, operators.NVIDIA_NETWORK)


def _hardware(context: Context, node: JudgedNode, policy: NicPolicy) -> LinkResult:
    return (
        labels.missing_vendor_label(context, node, (rdma.NFD_LABEL,), rdma.VENDOR_ID)
        or (labels.stale_os_labels(context, node) if policy.driver else None)
        or proved("the network operator sees its NIC")
    )


def _accepted(context: Context, policy: NicPolicy) -> LinkResult:
    if problem := unapplied(context, policy.manifest):
        return problem
    live = context.live(policy.manifest) or {}
    state = text(live, "status", "state")
    if state == "ignore" or name_of(live) != rdma.POLICY_NAME:
        return rejected(live, f"the operator obeys only one named {rdma.POLICY_NAME}")
    errors = [s for s in items(live, "status", "appliedStates") if s.get("state") == "error"]
    if state == "error" or errors:
        causes = [f"{text(error, 'name')}: {text(error, 'message') or 'error'}" for error in errors]
        return rejected(live, "; ".join(causes) or text(live, "status", "reason") or state)
    if state not in ("ready", "notReady"):
        return not_reconciled(live, "it has no state")
    return proved(f"{key_of(live)} is accepted")


def _driver(context: Context, node: JudgedNode, policy: NicPolicy, image: ImageSpec) -> LinkResult:
    """The wait label is false with no driver pod too, so it counts only after the pod."""
    namespace = context.once(operand_namespace, operators.NVIDIA_NETWORK)
    rollout = COMPONENT.rollout
    driver = PodDriver(
        OperandRef(rollout.title, namespace, policy.manifest, component=rollout.pod_labels),
        policy.manifest,
        rdma.DRIVER_CONTAINER,
        (),
        (),
        PodSettings(
            tuple(f"spec.ofedDriver.{key}" for key in ("repository", "image", "version", "env")),
            image,
            policy.driver_env,
        ),
        {},
        (),
        rollout,
        policy.upgrades_itself,
        ("spec.ofedDriver.env",),
    )
    finding = check_driver(context, node, driver)
    if not finding.is_proof:
        return finding
    came_up = timestamps.transition(pod_of(context, node, driver.operand), "Ready")
    return (
        labels.missing_labels(context, node, {rdma.DRIVER_WAIT_LABEL: "false"}, came_up) or finding
    )


def _plugin(context: Context, node: JudgedNode, policy: NicPolicy, plugin: NicPlugin) -> LinkResult:
    context.cannot_see(networking.LINK_STATE)
    path = f"spec.{plugin.component}"
    settings = PodSettings((f"{path}.version",), plugin.image)
    finding = check_operand(context, node, operand(context, policy, plugin.daemon_set), settings)
    # No node shows which ports a resource stands for, so the live config must match Git.
    return (finding.is_proof and unapplied(context, policy.manifest, f"{path}.config")) or finding


def operand(context: Context, policy: NicPolicy, name: str) -> OperandRef:
    return OperandRef(
        name, context.once(operand_namespace, operators.NVIDIA_NETWORK), policy.manifest, name
    )


def _plugin_track(
    context: Context, node: JudgedNode, policy: NicPolicy, plugin: NicPlugin
) -> Track:
    daemon_set = operand(context, policy, plugin.daemon_set)
    is_shared = plugin.daemon_set == rdma.SHARED_PLUGIN
    return Track(
        Role.NIC_PLUGIN,
        [("RdmaPlugin", partial(_plugin, context, node, policy, plugin))],
        after=(Role.NIC_DRIVER,),
        placements=[policy],
        provides=plugin.resources.__contains__,
        implied=list(plugin.resources),
        plugin_pod=partial(pod_of, context, node, daemon_set),
        empty_reason=devices.RDMA_EMPTY if is_shared else devices.NOT_ADVERTISED,
    )


class RdmaChecks(ComponentChecks):
    component = COMPONENT
    policy_links: ClassVar = {kinds.NIC_CLUSTER_POLICY: "Nic"}

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        if not context.stack.of(NicPolicy):
            return []
        policy = context.stack.of(NicPolicy)[0]
        is_waited_for = node.group_name and any(Role.NIC_DRIVER in track.after for track in earlier)
        is_needed = node.expects(policy.resources) or (policy.driver and is_waited_for)
        if not (is_needed or policy.reaches(node.name, node.meant_labels)):
            return []
        links: list[Link] = [
            ("Nic", partial(_hardware, context, node, policy)),
            ("Accepted", partial(_accepted, context, policy)),
        ]
        if policy.driver:
            links.append(("RdmaDriver", partial(_driver, context, node, policy, policy.driver)))
        # The plugins run beside every such NIC, and matter where their resources are wanted.
        plugins = [
            p for p in policy.plugins if not node.group.resources or node.expects(p.resources)
        ]
        return [
            Track(Role.NIC_DRIVER, links, _OPERATORS, placements=[policy]),
            *(_plugin_track(context, node, policy, p) for p in plugins),
        ]

    def drivers(self, context: Context, node: JudgedNode, git: Stack) -> Iterable[Installed]:
        for policy in git.of(NicPolicy)[:1]:
            wanted = policy.driver if policy.reaches(node.name, node.meant_labels) else None
            image = running_image(context, node, COMPONENT, rdma.DRIVER_CONTAINER)
            yield from installed_by_pod("doca", image, wanted)

    def why_down(self, context: Context, node: JudgedNode) -> Iterable[str]:
        for pod in context.snapshot.pods_on(node.name):
            if holds_driver(pod, [COMPONENT]) and not is_working(pod):
                yield f"{name_of(pod)} may be the cause: its driver resets every ConnectX port"
