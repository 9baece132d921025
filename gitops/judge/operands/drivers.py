"""A driver that runs in an OnDelete DaemonSet, and that an upgrade's state label goes with."""

from dataclasses import dataclass, replace

from gitops.catalog.upgrade_states import DONE, FAILED, QUEUED
from gitops.contracts.reasons import drivers as reasons
from gitops.contracts.reasons.pods import DRIVER_STARTING
from gitops.judge import nfd, timestamps
from gitops.judge.applied import not_reconciled, unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandPod, OperandRef, locate, rollout_clock
from gitops.judge.operands.pods import images_of, is_working, pod_problem, template_of
from gitops.judge.operands.running import settings_difference
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import labels_of, name_of, namespace_of, owner_of
from gitops.kube.quoting import shell_word
from gitops.kube.selectors import has_labels
from gitops.stack.components import RolloutSigns
from gitops.stack.pod_settings import ImageSpec, PodSettings

_SETTLED = ("", DONE)


@dataclass(frozen=True)
class PodDriver:
    operand: OperandRef
    manifest: Obj
    container: str
    sidecars: tuple[str, ...]
    kernel_modules: tuple[str, ...]
    settings: PodSettings
    #: The images of the sidecars whose image Git chooses.
    sidecar_images: dict[str, ImageSpec]
    #: The sidecars that Git could ask for, and does not.
    unwanted: tuple[str, ...]
    rollout: RolloutSigns
    upgrades_itself: bool
    #: Paths in the manifest whose effect a dump may not show.
    hidden_settings: tuple[str, ...]

    def difference(self, pod_spec: Obj) -> str:
        images = images_of(pod_spec)
        if absent := [name for name in (self.container, *self.sidecars) if name not in images]:
            return f"lacks {', '.join(absent)}"
        for name, image in ({self.container: self.settings.image} | self.sidecar_images).items():
            if image and not image.matches(images[name]):
                return f"runs {images[name]}, Git has {image.version or image.path}"
        extra = [name for name in self.unwanted if name in images]
        return f"still runs {', '.join(extra)}" if extra else ""

    def template_difference(self, daemon_set: Obj) -> str:
        template = template_of(daemon_set)
        return self.difference(template) or settings_difference(
            template, self.settings, self.container
        )


def is_upgrading(node: JudgedNode, rollout: RolloutSigns) -> bool:
    return node.labels.get(rollout.state_label, "") not in (*_SETTLED, QUEUED, FAILED)


def failed_upgrade(node: JudgedNode, rollout: RolloutSigns) -> LinkResult | None:
    if node.labels.get(rollout.state_label) != FAILED:
        return None
    retry = f"{rollout.state_label}={QUEUED}"
    return found(reasons.UPGRADE_FAILED, f"{rollout.title}: {FAILED}", retry=retry)


def hold_back(context: Context, node: JudgedNode, message: str) -> LinkResult:
    """Passes a node that a manual rollout leaves on the previous driver, with a warning."""
    context.hold_back(node.name)
    context.warn(reasons.PREVIOUS_DRIVER, message, node.name)
    return proved("the previous driver works, and the rollout is manual")


def _upgrading(context: Context, located: OperandPod, message: str) -> LinkResult:
    since = rollout_clock(context, located.daemon_set)
    return found(reasons.DRIVER_UPGRADING, message, since, namespace=namespace_of(located.pod))


def _gone_modules(
    context: Context, node: JudgedNode, driver: PodDriver, pod: Obj
) -> LinkResult | None:
    """The pod's probe has passed once, and does not see a module go."""
    since = timestamps.latest(timestamps.transition(pod, "Ready"), node.since)
    has_sidecars = set(driver.sidecars) <= set(images_of(mapping(pod, "spec")))
    modules = driver.kernel_modules if has_sidecars else driver.kernel_modules[:1]
    return nfd.missing_modules(context, node, modules, since)


def _predecessor(
    context: Context, node: JudgedNode, driver: PodDriver, located: OperandPod
) -> Obj | None:
    """The working pod of an earlier DaemonSet, which keeps the new one from being scheduled."""
    if text(located.pod, "spec", "nodeName"):
        return None
    pods = context.snapshot.pods_on(node.name, driver.operand.namespace)
    drivers = (pod for pod in pods if has_labels(driver.operand.component, labels_of(pod)))
    alike = (pod for pod in drivers if driver.container in images_of(mapping(pod, "spec")))
    return next(filter(is_working, alike), None)


def _if_passed_over(node: JudgedNode, driver: PodDriver, pod: Obj) -> str:
    """An operator may look for orphans just before the pod becomes one, and never look again."""
    label = driver.rollout.state_label
    if owner_of(pod) or node.labels.get(label, "") not in _SETTLED:
        return ""
    queue = f"oc label node {shell_word(node.name)} {label}={QUEUED} --overwrite"
    return f", and the operator has not queued the node. If that lasts: {queue}"


def _behind(
    context: Context, node: JudgedNode, driver: PodDriver, located: OperandPod, how: str
) -> LinkResult:
    message = f"{driver.operand.title} {how}"
    namespace, pod = (shell_word(read(located.pod)) for read in (namespace_of, name_of))
    by_hand = f"{message}. To upgrade: oc -n {namespace} delete pod {pod}"
    if driver.template_difference(located.daemon_set):
        live = context.live(driver.manifest) or driver.manifest
        problem = unapplied(context, driver.manifest, *driver.settings.paths)
        return problem or not_reconciled(live, message)
    if node.group.rollout == "manual" and not is_upgrading(node, driver.rollout):
        return _gone_modules(context, node, driver, located.pod) or hold_back(
            context, node, by_hand
        )
    if driver.upgrades_itself or is_upgrading(node, driver.rollout):
        return _upgrading(context, located, message + _if_passed_over(node, driver, located.pod))
    return found(reasons.DRIVER_OUTDATED, by_hand)


def check_driver(context: Context, node: JudgedNode, driver: PodDriver) -> LinkResult:
    title, upgrade = driver.operand.title, node.labels.get(driver.rollout.state_label, "")
    failed = failed_upgrade(node, driver.rollout)
    located = locate(context, node, driver.operand)
    if isinstance(located, LinkResult):
        return failed or located
    if predecessor := _predecessor(context, node, driver, located):
        earlier = replace(located, pod=predecessor)
        return failed or _behind(context, node, driver, earlier, "is from an earlier DaemonSet")
    problem = pod_problem(context, located.pod, title, DRIVER_STARTING)
    if problem and not problem.reason.is_symptom:
        return problem
    if problem := failed or problem:
        return problem.about(Subject(pod=located.pod, settings=driver.settings))
    difference = driver.difference(mapping(located.pod, "spec"))
    difference = difference or driver.template_difference(located.daemon_set)
    if difference or not located.is_current:
        return _behind(context, node, driver, located, difference or "is from an earlier revision")
    if upgrade == QUEUED:
        message, done = (
            f"{title} is current, and {upgrade}",
            f"{driver.rollout.state_label}={DONE}",
        )
        context.warn(reasons.UPGRADE_QUEUED, message, node.name, done=done)
    elif upgrade not in _SETTLED:
        return _upgrading(context, located, f"{title}: {upgrade}")
    hidden = unapplied(context, driver.manifest, *driver.hidden_settings)
    gone = _gone_modules(context, node, driver, located.pod)
    return hidden or gone or proved(f"{title} is current and Ready")
