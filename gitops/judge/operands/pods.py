"""Why one pod is not working."""

from collections.abc import Iterable
from datetime import datetime

from gitops.contracts.reasons import Reason
from gitops.contracts.reasons import pods as reasons
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.operands.containers import (
    PULL_FAILURES,
    crashed_container,
    describe_failure,
    failing_container,
    has_log,
    has_started_nothing,
    required_mounts,
    statuses_of,
    telling_container,
    unfinished_init_container,
    waits_for,
)
from gitops.judge.results import LinkResult, found
from gitops.kube.fields import Obj, flag, items, mapping, text
from gitops.kube.objects import condition, holds, is_terminating, labels_of, name_of, namespace_of
from gitops.kube.quoting import some
from gitops.kube.selectors import has_labels
from gitops.stack.components import Component
from gitops.stack.known_components import COMPONENTS


def pod_names(pod: Obj) -> dict[str, str]:
    return {
        "namespace": namespace_of(pod),
        "pod": name_of(pod),
        "container": telling_container(pod),
    }


def way_to_look(pod: Obj) -> str:
    """The command that shows why a pod does not work, with placeholders for `pod_names`."""
    return reasons.LOGS if has_log(pod) else reasons.DESCRIBE_POD


def template_of(daemon_set: Obj) -> Obj:
    return mapping(daemon_set, "spec", "template", "spec")


def images_of(pod_spec: Obj) -> dict[str, str]:
    return {text(c, "name"): text(c, "image") for c in items(pod_spec, "containers")}


def is_working(pod: Obj) -> bool:
    statuses = items(pod, "status", "containerStatuses")
    return (
        holds(pod, "Ready")
        and text(pod, "status", "phase") == "Running"
        and all(flag(status, "ready") for status in statuses)
        and not is_terminating(pod)
    )


def pod_failure(pod: Obj, title: str) -> LinkResult | None:
    """A cause that waiting will not mend."""
    for status in statuses_of(pod):
        if (waiting := waits_for(status)) in PULL_FAILURES:
            detail = text(status, "state", "waiting", "message") or text(status, "name")
            message = f"{title}: {waiting}: {detail}"
            return found(reasons.IMAGE_PULL_FAILED, message, **pod_names(pod))
    if failing := failing_container(pod):
        message = f"{title}: {describe_failure(failing)}"
        return found(reasons.POD_CRASHING, message, **pod_names(pod)).advising(way_to_look(pod))
    if text(pod, "status", "phase") == "Failed":
        said = filter(None, (text(pod, "status", key) for key in ("reason", "message")))
        message = ": ".join((title, "the pod has failed", *said))
        return found(reasons.POD_CRASHING, message, **pod_names(pod))
    return None


def _holdup(pod: Obj) -> str:
    if unscheduled := text(condition(pod, "PodScheduled"), "message"):
        return unscheduled
    if has_started_nothing(pod):
        mounted = [f"{kind} {name}" for kind, name in required_mounts(pod)]
        return "no container has started" + (
            f", and it mounts {some(mounted, 4)}" if mounted else ""
        )
    if crashed := crashed_container(pod):
        return describe_failure(crashed)
    if waiting := unfinished_init_container(pod):
        return f"init container {waiting} has not finished"
    unready = (s for s in items(pod, "status", "containerStatuses") if not flag(s, "ready"))
    return next(
        (f"container {text(s, 'name')} is not ready" for s in unready), "the pod is not Ready"
    )


def holds_driver(pod: Obj, components: Iterable[Component]) -> bool:
    wanted = (component.rollout.pod_labels for component in components)
    return any(labels and has_labels(labels, labels_of(pod)) for labels in wanted)


def _drivers_came_up(context: Context, node: str) -> datetime | None:
    """Other operands wait for a driver, so their time starts when it is there."""
    pods = context.snapshot.unnoted.pods_on(node)
    drivers = (pod for pod in pods if holds(pod, "Ready") and holds_driver(pod, COMPONENTS))
    return timestamps.latest(*(timestamps.transition(pod, "Ready") for pod in drivers))


def pod_problem(
    context: Context, pod: Obj, title: str, waiting: Reason = reasons.POD_NOT_READY
) -> LinkResult | None:
    if failure := pod_failure(pod, title):
        return failure
    if is_working(pod):
        return None
    since = timestamps.transition(pod, "Ready") or timestamps.created(pod)
    since = timestamps.latest(since, _drivers_came_up(context, text(pod, "spec", "nodeName")))
    return found(waiting, f"{title}: {_holdup(pod)}", since, **pod_names(pod)).advising(
        way_to_look(pod)
    )
