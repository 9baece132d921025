"""Whether an operand's pod on one node is current, runs Git's image, and works."""

from functools import partial

from gitops.contracts.reasons import pods as reasons
from gitops.drift.values import same_scalar
from gitops.judge.applied import not_reconciled, unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import (
    OperandPod,
    OperandRef,
    known_daemon_set,
    locate,
    rollout_clock,
)
from gitops.judge.operands.pods import images_of, pod_names, pod_problem, template_of
from gitops.judge.results import LinkResult, Subject, conclude, found, naming, proved
from gitops.kube.fields import Obj, dig, items, mapping, text
from gitops.kube.units import parse_quantity
from gitops.stack.pod_settings import PodSettings


def _outdated(context: Context, located: OperandPod, title: str) -> LinkResult:
    message = f"{title}: the pod is from an earlier revision"
    if text(located.daemon_set, "spec", "updateStrategy", "type") == "OnDelete":
        return found(reasons.POD_OUTDATED, message, **pod_names(located.pod))
    since = rollout_clock(context, located.daemon_set)
    return found(reasons.ROLLING_OUT, message, since, **naming(located.daemon_set))


def env_of(pod_spec: Obj, container: str = "") -> dict[str, str] | None:
    """The variables of one container, or of all. None where the dump did not keep them."""
    containers = [c for c in items(pod_spec, "containers") if container in ("", c.get("name"))]
    variables = [variable for each in containers for variable in items(each, "env")]
    # The first container is the operand's own.
    return {text(v, "name"): text(v, "value") for v in variables[:: 1 if container else -1]} or None


def _has_settings(template: Obj) -> bool:
    """An older dump keeps none of a template's settings."""
    return bool(env_of(template)) or "volumes" in template


def settings_difference(template: Obj, settings: PodSettings, container: str = "") -> str:
    """What a DaemonSet's template lacks. It names no value, since one may be secret."""
    if not _has_settings(template):
        return ""
    env = env_of(template, container) or {}
    # A dump holds a digest in place of a value that no manifest has.
    stale = [k for k, v in settings.env.items() if not same_scalar(("value",), v, env.get(k, ""))]
    mounted = {text(volume, "configMap", "name") for volume in items(template, "volumes")}
    stale += [f"ConfigMap {name}" for name in settings.config_maps if name not in mounted]
    return f"lacks Git's {', '.join(stale)}" if stale else ""


def _minor_difference(template: Obj, settings: PodSettings) -> str:
    """What a template lacks of the settings that leave its pods' work the same."""
    if not _has_settings(template):
        return ""
    held = [mapping(container, "resources") for container in items(template, "containers")]
    stale = [
        f"{name} {part}"
        for part in ("requests", "limits")
        for name, amount in mapping(settings.resources, part).items()
        if parse_quantity(amount) not in (parse_quantity(dig(h, part, name)) for h in held)
    ]
    secrets = {text(secret, "name") for secret in items(template, "imagePullSecrets")}
    stale += [f"pull secret {name}" for name in settings.pull_secrets if name not in secrets]
    return f"lacks Git's {', '.join(stale)}" if stale else ""


def _difference(located: OperandPod, settings: PodSettings) -> str:
    running = images_of(mapping(located.pod, "spec")).values()
    if settings.image and not any(map(settings.image.matches, running)):
        return f"runs {', '.join(running)}, which is not Git's image"
    is_stated = settings.env or settings.config_maps
    return settings_difference(template_of(located.daemon_set), settings) if is_stated else ""


def check_operand(
    context: Context, node: JudgedNode, operand: OperandRef, settings: PodSettings | None = None
) -> LinkResult:
    located = locate(context, node, operand)
    if isinstance(located, LinkResult):
        return located
    problem = pod_problem(context, located.pod, operand.title)
    problem = problem and problem.about(Subject(pod=located.pod, settings=settings))
    if not located.is_current:
        stuck = problem if problem and problem.reason.step is None else None
        return stuck or _outdated(context, located, operand.title)
    if operand.owner and settings and (difference := _difference(located, settings)):
        waiting = not_reconciled(
            context.live(operand.owner) or operand.owner, f"{operand.title} {difference}"
        )
        return unapplied(context, operand.owner, *settings.paths) or waiting
    return problem or proved(f"{operand.title} is current and Ready")


def side_operand(context: Context, node: JudgedNode, operand: OperandRef) -> LinkResult | None:
    """A warning if an operand that devices work without is down. Unread evidence gives none."""
    finding, _ = context.snapshot.apart(
        partial(conclude, partial(check_operand, context, node, operand))
    )
    if finding and finding.falls_short:
        message = f"{operand.title} is not running"
        names = finding.names | {"namespace": operand.namespace}
        advice = finding.advice or finding.reason.advice if "pod" in names else ""
        return (
            found(reasons.SIDE_OPERAND_DOWN, message, **names)
            .about(finding.subject)
            .advising(advice)
        )
    return None


def differing_operand(
    context: Context, node: JudgedNode, operand: OperandRef, settings: PodSettings | None
) -> LinkResult | None:
    """A warning if an operand differs from Git. With no settings, Git has turned it off."""
    daemon_set, _ = context.snapshot.apart(partial(known_daemon_set, context, node, operand))
    if daemon_set is None:
        return None
    template = template_of(daemon_set)
    if settings is None:
        difference = "still runs"
    else:
        difference = settings_difference(template, settings) or _minor_difference(
            template, settings
        )
    message = f"{operand.title} {difference}"
    return (
        found(reasons.OPERAND_ASTRAY, message, namespace=operand.namespace) if difference else None
    )
