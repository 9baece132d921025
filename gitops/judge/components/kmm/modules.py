"""The Image and Module links of a KMM Module, whether Git holds it or an operator made it.

KMM's ready label and its counts survive a reboot. Only the node's NodeModulesConfig, with the id
of this boot, proves a load.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from gitops.catalog import kmm
from gitops.contracts.reasons import drivers as reasons
from gitops.contracts.reasons.common import NOT_COLLECTED
from gitops.contracts.reasons.pods import IMAGE_PULL_FAILED
from gitops.judge import nfd, timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.drivers import hold_back
from gitops.judge.operands.missing_pods import blocking_taint
from gitops.judge.operands.pods import images_of, is_working, pod_failure, pod_names, way_to_look
from gitops.judge.platform import registry_failure
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import labels_of, name_of
from gitops.kube.quoting import shell_word
from gitops.kube.selectors import has_labels, untolerated
from gitops.stack.kmm import kernel_name, tag_kernel
from gitops.stack.known_components import MODULE_OWNERS

NOT_RESTORED = "KMM does not load an earlier version again once it has dropped it"


@dataclass(frozen=True)
class WantedModule:
    """A Module on one node, and what Git wants it to load."""

    namespace: str
    name: str
    #: Empty if a change of image reaches every node by itself.
    version: str
    kernel_modules: list[str]
    tolerations: list[Obj]
    #: How an entry of the NodeModulesConfig differs from Git. Empty if it does not.
    difference: Callable[[Obj], str]
    #: Why KMM has not been told to load Git's driver, if that is the case.
    holdup: Callable[[], LinkResult | None]
    #: The Secret whose key is to sign the image, or empty.
    signing_key: str


def _entry(context: Context, node: JudgedNode, loader: WantedModule, part: str) -> Obj:
    config = context.snapshot.get(kinds.NODE_MODULES_CONFIG, node.name)
    ours = (loader.namespace, loader.name)
    entries = items(config, part, "modules")
    return next((e for e in entries if (e.get("namespace"), e.get("name")) == ours), {})


def _is_from_this_boot(loaded: Obj, node: JudgedNode) -> bool:
    kernel = kernel_name(node.info("kernelVersion"))
    same_kernel = kernel != "" and text(loaded, "config", "kernelVersion") == kernel
    return same_kernel and node.info("bootID") != "" and loaded.get("bootId") == node.info("bootID")


def is_loaded(context: Context, node: JudgedNode, loader: WantedModule) -> bool:
    return _is_from_this_boot(_entry(context, node, loader, "status"), node)


def loaded_entry(context: Context, node: JudgedNode, namespace: str, name: str) -> Obj:
    """KMM's record of a Module that it loaded in this boot. Empty if none is known."""
    config = context.snapshot.unnoted.peek(kinds.NODE_MODULES_CONFIG, node.name)
    ours = (
        entry
        for entry in items(config, "status", "modules")
        if entry.get("name") == name and namespace in ("", entry.get("namespace"))
    )
    return next((entry for entry in ours if _is_from_this_boot(entry, node)), {})


def is_held_back(context: Context, node: JudgedNode, loader: WantedModule) -> bool:
    """Whether a manual rollout has left the previous driver loaded, with no upgrade ordered."""
    if node.group.rollout != "manual" or not loader.version:
        return False
    ordered = node.labels.get(kmm.version_label(loader.namespace, loader.name))
    loaded = _entry(context, node, loader, "status")
    return (
        ordered not in (None, loader.version)
        and _is_from_this_boot(loaded, node)
        and mapping(loaded, "config") == mapping(_entry(context, node, loader, "spec"), "config")
    )


def upgrade_command(node: JudgedNode, loader: WantedModule) -> str:
    label = f"{kmm.version_label(loader.namespace, loader.name)}={loader.version}"
    return f"oc label node {shell_word(node.name)} --overwrite {shell_word(label)}"


def load_time(context: Context, node: JudgedNode) -> datetime | None:
    config = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
    return timestamps.latest(node.since, timestamps.edited(config, status_too=True))


def _statuses(obj: Obj | None, key: str, image: str) -> list[str]:
    return [text(e, "status") for e in items(obj, "status", key) if e.get("image") == image]


def _loaded_images(context: Context) -> set[str]:
    records = context.snapshot.known(kinds.NODE_MODULES_CONFIG)
    entries = (entry for record in records for entry in items(record, "status", "modules"))
    return {text(entry, "config", "containerImage") for entry in entries}


def _failed_build(
    context: Context, loader: WantedModule, image: str, kernel: str
) -> LinkResult | None:
    builds = context.snapshot.peek(kinds.MODULE_BUILD_SIGN_CONFIG, loader.name, loader.namespace)
    if "Failure" not in _statuses(builds, "images", image):
        return None
    # KMM lists images in the order in which they were first asked for.
    failed = [
        e.get("image") for e in items(builds, "status", "images") if e.get("status") == "Failure"
    ]
    is_followed = any(
        tag_kernel(kernel) in str(later) for later in failed[failed.index(image) + 1 :]
    )
    names = {"namespace": loader.namespace, "name": loader.name}
    if is_followed or (len(failed) > 1 and image in context.once(_loaded_images)):
        message = f"KMM has marked {image} as failed, along with another build for kernel {kernel}"
        return found(reasons.IMAGE_WRITTEN_OFF, message, None, **names)
    return found(
        reasons.BUILD_FAILED, f"could not build {image} for kernel {kernel}", None, **names
    )


def _failed_pull(context: Context, namespace: str, name: str, image: str) -> LinkResult | None:
    """The failure of KMM's pull pod. With nothing to build, KMM never calls an image missing."""
    wanted = {kmm.IMAGE_OWNER_LABEL: name, kmm.PULL_TYPE_LABEL: "until-success"}
    pulling = (
        pod_failure(pod, f"KMM's pull of {image}")
        for pod in context.snapshot.known(kinds.POD, namespace)
        if has_labels(wanted, labels_of(pod)) and image in images_of(mapping(pod, "spec")).values()
    )
    return next((f for f in pulling if f and f.reason is IMAGE_PULL_FAILED), None)


def build_record(context: Context, loader: WantedModule, image: str) -> Obj | None:
    """KMM's record of its builds, if the image is among them."""
    builds = context.snapshot.peek(kinds.MODULE_BUILD_SIGN_CONFIG, loader.name, loader.namespace)
    return builds if "Success" in _statuses(builds, "images", image) else None


def _other_key(context: Context, loader: WantedModule, image: str) -> LinkResult | None:
    """KMM signs an image that it built earlier, and never one that it has signed."""
    builds = build_record(context, loader, image) if loader.signing_key else None
    orders = (order for order in items(builds, "spec", "images") if order.get("image") == image)
    key = next((text(order, "sign", "keySecret", "name") for order in orders), loader.signing_key)
    if key == loader.signing_key:
        return None
    message = f"{image} is not signed by {loader.signing_key}"
    if key:
        return found(reasons.IMAGE_OUTDATED, message)
    asked = (context.snapshot.peek(kind, loader.name, loader.namespace) for kind in MODULE_OWNERS)
    since = timestamps.latest(*map(timestamps.changed, asked))
    return found(reasons.IMAGE_BUILDING, message, since, namespace=loader.namespace)


def _build_pod(
    context: Context, node: JudgedNode, loader: WantedModule, image: str
) -> LinkResult | None:
    """The KMM in AMD's chart builds in a pod of its own, which is all that tells of the build."""
    kernel = node.info("kernelVersion")
    has = text(
        loaded_entry(context, node, loader.namespace, loader.name), "config", "containerImage"
    )
    wanted = {kmm.MODULE_LABEL: loader.name, kmm.KERNEL_LABEL: kernel_name(kernel)}
    for pod in context.snapshot.known(kinds.POD, loader.namespace) if has != image else ():
        phase, labels = text(pod, "status", "phase"), labels_of(pod)
        if has_labels(wanted, labels) and labels.get(kmm.POD_TYPE_LABEL) in ("build", "sign"):
            names = pod_names(pod)
            if phase == "Failed":
                message = f"could not build {image} for kernel {kernel}"
                return found(reasons.BUILD_FAILED, message, **names).advising(way_to_look(pod))
            if phase != "Succeeded":
                message = f"{image} for kernel {kernel}: {name_of(pod)} is {phase or 'new'}"
                return found(reasons.IMAGE_BUILDING, message, timestamps.created(pod), **names)
    return None


def check_image(
    context: Context, node: JudgedNode, loader: WantedModule, image: str
) -> LinkResult | None:
    if problem := registry_failure(context, image):
        return problem
    if is_held_back(context, node, loader):
        return proved("the previous driver's image is in use")
    if not context.snapshot.serves(kinds.MODULE_IMAGES_CONFIG):
        context.cannot_see(NOT_COLLECTED, "Image is not judged: this KMM keeps no record of images")
        return _build_pod(context, node, loader, image)
    what = f"{image} for kernel {node.info('kernelVersion')}"
    if failure := _failed_build(context, loader, image, node.info("kernelVersion")):
        return failure
    images = context.snapshot.get(kinds.MODULE_IMAGES_CONFIG, loader.name, loader.namespace)
    states = _statuses(images, "imagesStates", image)
    if states == ["Exists"]:
        context.cannot_see(reasons.IMAGE_RECORD)
        return _other_key(context, loader, image) or proved(f"{image} exists")
    if "DoesNotExist" in states:
        return found(reasons.IMAGE_MISSING, f"there is no {what}", image=image)
    if failure := context.once(_failed_pull, loader.namespace, loader.name, image):
        return failure
    module = context.snapshot.peek(kinds.MODULE, loader.name, loader.namespace)
    since = timestamps.latest(timestamps.changed(images or module), node.since)
    message = f"{what}: {', '.join(states) or 'not looked up yet'}"
    return found(reasons.IMAGE_BUILDING, message, since, namespace=loader.namespace)


def _not_loaded(
    context: Context, node: JudgedNode, loader: WantedModule, message: str, since: datetime | None
) -> LinkResult:
    title = f"KMM's worker for {loader.name}"
    worker = context.snapshot.peek(
        kinds.POD, kmm.worker_pod(node.name, loader.name), loader.namespace
    )
    since = timestamps.latest(since, timestamps.created(worker))
    waiting = found(reasons.MODULE_NOT_LOADED, f"{loader.name}: {message}", since)
    if worker and not is_working(worker):
        names = pod_names(worker)
        waiting = replace(waiting, names=names).advising(way_to_look(worker))
    return (
        (pod_failure(worker, title) if worker else None)
        or blocking_taint(node, loader.tolerations, title)
        or waiting
    )


def _warn_of_unloader(context: Context, node: JudgedNode, loader: WantedModule) -> None:
    name = kmm.worker_pod(node.name, loader.name)
    worker = context.snapshot.unnoted.peek(kinds.POD, name, loader.namespace)
    if worker and labels_of(worker).get(kmm.ACTION_LABEL) == "Unload":
        message = f"{name} still tries to unload {loader.name}"
        context.warn(reasons.UNLOAD_PENDING, message, node.name, **pod_names(worker))


def check_module(context: Context, node: JudgedNode, loader: WantedModule) -> LinkResult:
    ordered, loaded = _entry(context, node, loader, "spec"), _entry(context, node, loader, "status")
    if is_held_back(context, node, loader):
        command = upgrade_command(node, loader)
        passing = [{"key": key, "effect": "NoSchedule"} for key in kmm.PASSING_TAINTS]
        is_fragile = untolerated(passing, items(ordered, "tolerations") or loader.tolerations)
        risk = ", and a reboot or cordon would leave it with no driver" if is_fragile else ""
        message = f"{loader.name} {loader.difference(loaded)}{risk}. To upgrade: {command}"
        gone = nfd.missing_modules(context, node, loader.kernel_modules, load_time(context, node))
        return gone or hold_back(context, node, message)
    if loaded and not text(loaded, "bootId"):
        return found(reasons.BOOT_UNPROVED, f"{loader.name}: KMM recorded no boot id")
    if loaded and not _is_from_this_boot(loaded, node):
        return _not_loaded(context, node, loader, "last loaded in an earlier boot", node.since)
    difference = loader.difference(loaded) if loaded else "not loaded"
    if difference and (not ordered or loader.difference(ordered)) and (holdup := loader.holdup()):
        return holdup
    if difference or mapping(loaded, "config") != mapping(ordered, "config"):
        config = context.snapshot.peek(kinds.NODE_MODULES_CONFIG, node.name)
        module = context.snapshot.peek(kinds.MODULE, loader.name, loader.namespace)
        since = timestamps.latest(node.since, node.disturbed_by(config), node.disturbed_by(module))
        return _not_loaded(context, node, loader, difference or "is due to be reloaded", since)
    gone = nfd.missing_modules(context, node, loader.kernel_modules, load_time(context, node))
    if gone is None:
        _warn_of_unloader(context, node, loader)
    return gone or proved(f"{loader.name} was loaded in this boot")
