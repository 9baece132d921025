"""The Driver link of the NVIDIA GPU operator, from a ClusterPolicy or from an NVIDIADriver."""

import re
from collections.abc import Iterator
from datetime import datetime

from gitops.catalog import nvidia, operators, releases
from gitops.contracts.reasons import common, drivers, networking, pods
from gitops.contracts.verdict import Installed
from gitops.drift.values import same_scalar
from gitops.judge import labels, nfd, timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import operand_namespace
from gitops.judge.operands.daemon_sets import OperandPod, OperandRef, locate
from gitops.judge.operands.driver_versions import installed_by_pod, running_image
from gitops.judge.operands.drivers import PodDriver, check_driver, hold_back
from gitops.judge.operands.pods import template_of
from gitops.judge.operands.running import differing_operand, env_of
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.judge.selection import nearest
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, strings, text
from gitops.kube.objects import condition, holds, key_of, name_of, namespace_of, uid_of
from gitops.kube.selectors import describe, has_labels, lacking
from gitops.stack import nvidia as meaning
from gitops.stack.components import Stack
from gitops.stack.desired import operator_of
from gitops.stack.nvidia import ClusterPolicy, GpuDriver
from gitops.stack.olm import installed_release
from gitops.stack.pod_settings import PodSettings, stated_env
from gitops.stack.rdma import NicPolicy
from gitops.stack.sriov import SriovPolicy

#: Reasons under which a ClusterPolicy says ready, having found nothing to do.
FOUND_NO_NODES = ("NoGPUNodes", "NFDLabelsMissing")
_SIDECARS = (nvidia.PEERMEM_CONTAINER, nvidia.GDS_CONTAINER, nvidia.GDRCOPY_CONTAINER)
_PARAMETER_FILE = re.compile(r"nvidia(-uvm|-modeset|-peermem)?\.conf")
_DIGEST_VARIABLE = "DRIVER_CONFIG_DIGEST"
# The API server's words for a write that lost a race. The operator's next pass clears it.
_WRITE_CONFLICT = "the object has been modified"


def refusal(live: Obj) -> LinkResult | None:
    state, error = text(live, "status", "state"), condition(live, "Error")
    if holds(live, "Error") and error.get("reason") != "OperandNotReady":
        cause = f"{text(error, 'reason')}: {text(error, 'message')}"
        # An NVIDIADriver reports its pods' state in the same way as a real error.
        if (
            error.get("reason") not in (*FOUND_NO_NODES, "DriverNotReady")
            and _WRITE_CONFLICT not in cause
        ):
            return rejected(live, cause)
    if state in ("ignored", "disabled"):
        return rejected(live, f"its state is {state}")
    return None if state in ("ready", "notReady") else not_reconciled(live, "it has no state")


def check_labels(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult:
    """Whether the node has the labels by which the operator finds it and picks its driver."""
    asked = timestamps.asked(context.peek(policy.manifest))
    return (
        labels.missing_vendor_label(context, node, nvidia.NFD_LABELS, nvidia.VENDOR_ID)
        or labels.stale_os_labels(context, node)
        or labels.missing_labels(context, node, {nvidia.PRESENT_LABEL: "true"}, asked)
        or proved("the operator sees its GPUs")
    )


def _release(context: Context) -> releases.Version:
    """The release of the operator that runs. One that OLM did not install counts as the newest."""
    subscriptions = context.snapshot.known(kinds.SUBSCRIPTION)
    installed = (
        installed_release(each)
        for each in subscriptions
        if operator_of(each) is operators.NVIDIA_GPU
    )
    return next(filter(None, installed), releases.RELEASES[operators.NVIDIA_GPU.key][-1].version)


def _pod_driver(context: Context, policy: ClusterPolicy, driver: GpuDriver) -> PodDriver:
    namespace, path = context.once(operand_namespace, operators.NVIDIA_GPU), ".".join(driver.path)
    hidden = tuple(f"{path}.{key}" for key in ("kernelModuleType", "kernelModuleConfig", "env"))
    visible = (f"{path}.{key}" for key in ("repository", "image", "version", "rdma"))
    settings = PodSettings(
        (*visible, *hidden, "spec.gds", "spec.gdrcopy"),
        driver.image,
        driver.env,
        (driver.parameters,) if driver.parameters else (),
    )
    rollout = meaning.COMPONENT.rollout
    has_peermem = nvidia.PEERMEM_CONTAINER in driver.sidecars
    return PodDriver(
        OperandRef(rollout.title, namespace, driver.manifest, component=rollout.pod_labels),
        driver.manifest,
        nvidia.DRIVER_CONTAINER,
        driver.sidecars,
        (nvidia.DRIVER_MODULE, nvidia.PEERMEM_MODULE) if has_peermem else (nvidia.DRIVER_MODULE,),
        settings,
        driver.sidecar_images,
        tuple(name for name in _SIDECARS if name not in driver.sidecars),
        rollout,
        meaning.upgrades_itself(policy, driver, context.once(_release)),
        hidden,
    )


def drivers_of(context: Context, node: JudgedNode, policy: ClusterPolicy) -> list[GpuDriver]:
    """Git's NVIDIADrivers for the node, or the live ones where another repository holds them."""
    if not policy.wants_driver(node.meant_labels):
        return []
    if not policy.uses_driver_objects:
        return [policy.driver]
    live = map(meaning.read_driver, context.snapshot.known(kinds.NVIDIA_DRIVER))
    return meaning.drivers_for(node.meant_labels, context.stack.of(GpuDriver) or live)


def driver_object_problem(
    context: Context, node: JudgedNode, chosen: list[GpuDriver]
) -> LinkResult | None:
    if not chosen:
        if not context.stack.of(GpuDriver):
            context.snapshot.require(kinds.NVIDIA_DRIVER)
        message, subject = "no NVIDIADriver selects it", Subject()
        for closest in nearest(node, context.stack.of(GpuDriver)):
            missing = lacking(closest.selector, node.labels)
            message += f": {name_of(closest.manifest)} asks for {describe(missing)}"
            subject = Subject(manifest=closest.manifest, labels=missing)
        return found(drivers.NO_DRIVER_SELECTS, message).about(subject)
    live = map(meaning.read_driver, context.snapshot.known(kinds.NVIDIA_DRIVER))
    claims = {
        name_of(d.manifest) for d in meaning.drivers_for(node.labels, live) if not d.is_fallback
    }
    claims |= {name_of(driver.manifest) for driver in chosen}
    if len(claims) > 1:
        message = f"NVIDIADrivers {' and '.join(sorted(claims))} both select it"
        return found(common.SELECTOR_CONFLICT, message)
    manifest = chosen[0].manifest
    return unapplied(context, manifest) or refusal(context.live(manifest) or {})


def unowned(
    context: Context, node: JudgedNode, driver: GpuDriver, operand: OperandRef
) -> LinkResult | None:
    name = name_of(driver.manifest)
    daemon_sets = context.snapshot.known(kinds.DAEMON_SET, operand.namespace)
    goes_by_owner = any(
        nvidia.DRIVER_OWNER_LABEL in mapping(template_of(each), "nodeSelector")
        for each in daemon_sets
    )
    is_selected = has_labels(driver.selector, node.labels)
    if not (goes_by_owner and is_selected) or nvidia.DRIVER_OWNER_LABEL in node.labels:
        return None
    since = timestamps.latest(
        labels.label_clock(context, node), timestamps.changed(context.peek(driver.manifest))
    )
    message = f"NVIDIADriver {name} selects it, and it lacks {nvidia.DRIVER_OWNER_LABEL}={name}"
    return found(drivers.DRIVER_UNOWNED, message, since, namespace=operand.namespace)


def _load_time(context: Context, node: JudgedNode, located: OperandPod) -> datetime | None:
    """The latest that the module can have been loaded."""
    started = timestamps.transition(located.pod, "Ready")
    if _DIGEST_VARIABLE not in (env_of(template_of(located.daemon_set)) or ()):
        return started
    # A new pod with the same digest takes the loaded module over.
    revisions = context.snapshot.owned(kinds.CONTROLLER_REVISION, uid_of(located.daemon_set))
    revised = timestamps.latest(*map(timestamps.created, (located.daemon_set, *revisions)))
    return min(filter(None, (started, timestamps.latest(revised, node.since))), default=None)


def _dropped_settings(
    context: Context, driver: GpuDriver, located: OperandPod
) -> LinkResult | None:
    """What the DaemonSet still has, though neither Git nor the live object asks for it."""
    live, template = context.live(driver.manifest) or {}, template_of(located.daemon_set)
    settings, variable = mapping(live, *driver.path), meaning.MODULE_TYPE_VARIABLE
    has_type = (env_of(template, nvidia.DRIVER_CONTAINER) or {}).get(variable)
    wanted_type = stated_env(settings).get(variable) or text(settings, "kernelModuleType") or "auto"
    left = [variable] if has_type and not same_scalar(("value",), wanted_type, has_type) else []
    left += [
        f"ConfigMap {name}"
        for source in (mapping(volume, "configMap") for volume in items(template, "volumes"))
        if (name := text(source, "name")) != text(settings, "kernelModuleConfig", "name")
        and any(_PARAMETER_FILE.fullmatch(text(entry, "key")) for entry in items(source, "items"))
    ]
    return not_reconciled(live, f"the driver has an earlier {', '.join(left)}") if left else None


def stale_parameters(
    context: Context, node: JudgedNode, driver: GpuDriver, located: OperandPod
) -> LinkResult | None:
    namespace = namespace_of(located.daemon_set)
    manifest = context.desired.get(kinds.CONFIG_MAP, driver.parameters, namespace)
    if not (manifest and located.is_current):
        return None
    if problem := unapplied(context, manifest, "data"):
        return problem
    live, loaded = context.live(manifest), _load_time(context, node, located)
    written = timestamps.data_written(live)
    is_edited = written != timestamps.created(live) and not flag(live, "immutable")
    if not (is_edited and written and loaded and loaded < written):
        return None
    message = f"the driver was loaded before its parameters were written to {key_of(manifest)}"
    if node.group.rollout == "manual":
        return hold_back(context, node, f"{message}. To load them: reboot the node")
    return found(drivers.PARAMETERS_NOT_LOADED, message)


def _warn_of_pod_settings(
    context: Context, node: JudgedNode, driver: GpuDriver, operand: OperandRef
) -> None:
    stated = mapping(driver.manifest, *driver.path)
    resources, secrets = mapping(stated, "resources"), tuple(strings(stated, "imagePullSecrets"))
    settings = PodSettings(resources=resources, pull_secrets=secrets)
    if (resources or secrets) and (
        differing := differing_operand(context, node, operand, settings)
    ):
        context.warn(differing.reason, differing.message, node.name, **differing.names)


def check(context: Context, node: JudgedNode, policy: ClusterPolicy) -> LinkResult | None:
    is_preinstalled = node.labels.get(nvidia.DRIVER_LABEL) == nvidia.PREINSTALLED
    if "driver" not in policy.enabled or is_preinstalled:
        context.cannot_see(drivers.HOST_DRIVER)
        return nfd.missing_modules(context, node, [nvidia.DRIVER_MODULE], node.since)
    chosen = drivers_of(context, node, policy)
    if policy.uses_driver_objects and (problem := driver_object_problem(context, node, chosen)):
        return problem
    driver, pod_driver = chosen[0], _pod_driver(context, policy, chosen[0])
    has_rdma = any(map(context.stack.of, (NicPolicy, SriovPolicy)))
    if has_rdma and nvidia.PEERMEM_CONTAINER not in driver.sidecars:
        context.cannot_see(networking.DMA_BUF)
    finding = check_driver(context, node, pod_driver)
    located = locate(context, node, pod_driver.operand) if finding.is_proof else None
    if isinstance(located, OperandPod):
        _warn_of_pod_settings(context, node, driver, pod_driver.operand)
        stale = _dropped_settings(context, driver, located)
        return stale or stale_parameters(context, node, driver, located) or finding
    is_absent = finding.reason in (pods.POD_MISSING, pods.OPERAND_MISSING)
    if is_absent and policy.uses_driver_objects:
        return unowned(context, node, driver, pod_driver.operand) or finding
    return finding


def installed(context: Context, node: JudgedNode, git: Stack) -> Iterator[Installed]:
    labels, wanted = node.meant_labels, list(git.of(GpuDriver))
    for policy in git.of(ClusterPolicy)[:1]:
        if not ("driver" in policy.enabled and policy.wants_driver(labels)):
            wanted = []
        elif not policy.uses_driver_objects:
            wanted = [policy.driver]
    is_operated = meaning.runs_operands(labels) and (
        labels.get(nvidia.DRIVER_LABEL) != nvidia.PREINSTALLED
    )
    chosen = meaning.drivers_for(labels, wanted) if is_operated else []
    chosen = [driver for driver in chosen if not driver.is_vgpu_manager]
    image = running_image(context, node, meaning.COMPONENT, nvidia.DRIVER_CONTAINER)
    reported = str(node.labels.get(nvidia.DRIVER_VERSION_LABEL) or "")
    if image or chosen:
        stated = chosen[0].image if chosen else None
        yield from installed_by_pod(nvidia.DRIVER_MODULE, image, stated, reported)
    elif reported:
        yield Installed(name=nvidia.DRIVER_MODULE, version=reported)
