"""Whether an operator is installed. A Subscription's own state proves nothing; its CSV does."""

import re
from itertools import takewhile

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.contracts.reasons import platform as reasons
from gitops.judge import charts, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.context import Context
from gitops.judge.results import LinkResult, Subject, conclude, found, naming, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import condition, holds, name_of, namespace_of
from gitops.kube.snapshot import UnreadError
from gitops.kube.units import parse_time
from gitops.stack.desired import operator_of
from gitops.stack.olm import unapproved_plan

_FAILURES = ("ResolutionFailed", "InstallPlanFailed", "BundleUnpackFailed")
# Harmless once the operator runs. The unhealthy catalog may not even be its own.
_IMPAIRMENTS = ("CatalogSourcesUnhealthy", "InstallPlanMissing")
_GROUP_FAILURES = ("TooManyOperatorGroups", "NoOperatorGroup")
_TIMED_OUT = "InstallCheckFailed"
_UNDER_WAY = ("", "Pending", "InstallReady", "Installing", "Replacing")


def _package(subscription: Obj) -> str:
    return text(subscription, "spec", "name")


def _condition_text(subscription: Obj, types: tuple[str, ...]) -> str:
    for type_ in types:
        if holds(subscription, type_):
            detail = text(condition(subscription, type_), "message")
            return f"{_package(subscription)}: {type_}: {detail}".removesuffix(": ")
    return ""


def _failure(subscription: Obj, types: tuple[str, ...]) -> LinkResult | None:
    if complaint := _condition_text(subscription, types):
        failures = [condition(subscription, type_) for type_ in types if holds(subscription, type_)]
        finding = found(reasons.SUBSCRIPTION_FAILED, complaint, package=_package(subscription))
        return finding.dated(timestamps.raised(failures))
    return None


def _group_conflict(context: Context, subscription: Obj) -> LinkResult | None:
    namespace = namespace_of(subscription)
    groups = [name_of(group) for group in context.snapshot.known(kinds.OPERATOR_GROUP, namespace)]
    if len(groups) < 2:
        return None
    message = f"{namespace} has {len(groups)} OperatorGroups: {', '.join(groups)}"
    return found(reasons.OPERATOR_GROUP_CONFLICT, message, namespace=namespace)


def _not_installed(context: Context, subscription: Obj) -> LinkResult:
    package = _package(subscription)
    if failure := _failure(subscription, _FAILURES + _IMPAIRMENTS):
        return failure
    if plan := unapproved_plan(subscription, context.snapshot.peek):
        finding = found(reasons.APPROVAL_REQUIRED, f"{package} awaits approval", None, **plan)
        return finding.dated(timestamps.transition(subscription, "InstallPlanPending"))
    since, names = timestamps.changed(subscription), naming(subscription)
    return found(reasons.OPERATOR_INSTALLING, f"{package} is not installed yet", since, **names)


def _csv_state(csv: Obj) -> LinkResult:
    phase, cause = text(csv, "status", "phase"), text(csv, "status", "reason")
    if cause == "Copied":
        message = f"{name_of(csv)} is only a copy of one in another namespace"
        return found(reasons.OPERATOR_FAILED, message, None, **naming(csv))
    if phase == "Succeeded":
        return proved(f"{name_of(csv)} has succeeded")
    message = ": ".join(filter(None, (name_of(csv), phase, cause, text(csv, "status", "message"))))
    # OLM starts a crashing operator's install anew every five minutes, and the clock with it.
    phases = reversed(items(csv, "status", "conditions"))
    attempts = list(takewhile(lambda entry: entry.get("phase") != "Succeeded", phases))
    first = attempts[-1] if attempts else mapping(csv, "status")
    began = parse_time(first.get("lastTransitionTime"))
    if cause in _GROUP_FAILURES:
        return found(reasons.OPERATOR_GROUP_CONFLICT, message, None, **naming(csv)).dated(began)
    if phase not in _UNDER_WAY:
        return found(reasons.OPERATOR_FAILED, message, None, **naming(csv)).dated(began)
    if any(attempt.get("reason") == _TIMED_OUT for attempt in attempts):
        message += " (timed out before)"
        return found(reasons.OPERATOR_FAILED, message, None, **naming(csv)).dated(began)
    since = began or timestamps.created(csv)
    return found(reasons.OPERATOR_INSTALLING, message, since, **naming(csv))


def _installation(context: Context, subscription: Obj) -> LinkResult:
    if conflict := _group_conflict(context, subscription):
        return conflict
    name, namespace = text(subscription, "status", "installedCSV"), namespace_of(subscription)
    if not name:
        return _not_installed(context, subscription)
    csv = context.snapshot.get(kinds.CSV, name, namespace)
    if csv is None:
        message = f"{name} is recorded as installed, and is not there"
        return found(reasons.OPERATOR_FAILED, message, namespace=namespace, name=name)
    return _csv_state(csv).about(Subject(said=text(csv, "status", "reason")))


def _subscribed(context: Context, manifest: Obj) -> LinkResult:
    return unapplied(context, manifest) or _installation(context, context.live(manifest) or {})


def _is_anothers_fault(subscription: Obj) -> bool:
    """OLM resolves a namespace against every catalog, and writes a failure on each Subscription."""
    failure = condition(subscription, "ResolutionFailed")
    said = text(failure, "message")
    if failure.get("reason") == "ErrorPreventedResolution":
        ours = text(subscription, "spec", "source")
        return not (ours and ours in re.findall(r"[\w.-]+", said))
    blamed = re.findall(r"subscription ([\w.-]*\w)", said)
    return bool(blamed) and name_of(subscription) not in blamed


def check_subscription(context: Context, manifest: Obj) -> LinkResult:
    """The cluster's check of an operator. A failed upgrade shows here alone, as nodes work on."""
    finding = _subscribed(context, manifest)
    if not finding.is_proof:
        return finding
    live = context.live(manifest) or {}
    # A waiting upgrade is no failure, so plans that were not read leave nothing unknown.
    plan, _ = context.snapshot.apart(lambda: unapproved_plan(live, context.snapshot.peek))
    if plan:
        message = f"an upgrade of {_package(live)} awaits approval"
        context.warn(reasons.UPGRADE_AWAITS_APPROVAL, message, "", **plan)
    elsewhere = ("ResolutionFailed",) if _is_anothers_fault(live) else ()
    if complaint := _condition_text(live, _IMPAIRMENTS + elsewhere):
        context.warn(reasons.SUBSCRIPTION_IMPAIRED, complaint, "", **naming(live))
    if text(live, "status", "state") == "UpgradeFailed":
        package = _package(live)
        finding = found(reasons.SUBSCRIPTION_FAILED, f"{package}: UpgradeFailed", package=package)
    return _failure(live, tuple(t for t in _FAILURES if t not in elsewhere)) or finding


def _installed_by_others(context: Context, operator: Operator) -> LinkResult | None:
    """Judges an operator that Git does not install. Only a failure that shows counts against it."""
    live = (s for s in context.snapshot.known(kinds.SUBSCRIPTION) if operator_of(s) is operator)
    try:
        if subscription := next(live, None):
            return _installation(context, subscription)
    except UnreadError:
        pass
    if finding := charts.check_operator(context, operator):
        return finding
    context.cannot_see(reasons.OPERATOR_NOT_SEEN, f"{operator.title}: not installed from this Git")
    return None


def check_operator(context: Context, operator: Operator) -> LinkResult | None:
    if manifest := context.desired.subscription(operator):
        return conclude(lambda: _subscribed(context, manifest))
    if context.stack.deployments[operator]:
        return conclude(lambda: charts.check_operator(context, operator))
    if operator not in context.stack.operators and operator is operators.NFD:
        return None
    return conclude(lambda: _installed_by_others(context, operator))


def check_operators(context: Context, needed: tuple[Operator, ...]) -> LinkResult | None:
    """The worst result among the operators that a node's chain depends on."""
    findings = [f for operator in needed if (f := context.once(check_operator, operator))]
    broken = [finding for finding in findings if not finding.is_proof]
    if broken:
        return min(broken, key=lambda f: (not f.falls_short, f.reason.step is not None))
    return proved(", ".join(finding.message for finding in findings)) if findings else None


def operand_namespace(context: Context, operator: Operator) -> str:
    """Where an operator runs, and so the operands of its cluster-scoped objects."""
    subscriptions = context.snapshot.known(kinds.SUBSCRIPTION)
    installed = (namespace_of(s) for s in subscriptions if operator_of(s) is operator)
    if stated := context.stack.namespace_of(operator) or next(installed, ""):
        return stated
    return next(map(namespace_of, charts.live_deployments(context, operator)), operator.namespace)
