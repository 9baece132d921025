"""Whether an operator that a Helm chart installs is running. Its Deployment says so."""

from gitops.catalog.operators import Operator
from gitops.contracts.reasons import platform as reasons
from gitops.judge import timestamps
from gitops.judge.applied import unapplied
from gitops.judge.context import Context
from gitops.judge.results import LinkResult, found, naming, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, number, text
from gitops.kube.objects import condition, is_observed, key_of
from gitops.stack.charts import deployments_of

_LOOK = "oc -n {namespace} describe deployment {name}"


def _wanted(live: Obj) -> int:
    return 1 if dig(live, "spec", "replicas") is None else number(live, "spec", "replicas")


def _short_of(live: Obj, shortfall: str, since_when: str) -> LinkResult:
    progress, message = condition(live, "Progressing"), f"{key_of(live)} {shortfall}"
    if progress.get("status") == "False":
        message += f": {text(progress, 'message') or text(progress, 'reason')}"
        finding = found(reasons.OPERATOR_FAILED, message, **naming(live))
        return finding.dated(timestamps.transition(live, "Progressing")).advising(_LOOK)
    since = timestamps.latest(timestamps.transition(live, since_when), timestamps.changed(live))
    return found(reasons.OPERATOR_INSTALLING, message, since, **naming(live)).advising(_LOOK)


def _running(live: Obj) -> LinkResult:
    if not _wanted(live):
        message = f"{key_of(live)} is scaled to zero"
        return found(reasons.OPERATOR_FAILED, message, **naming(live)).advising(_LOOK)
    if number(live, "status", "availableReplicas"):
        return proved(f"{key_of(live)} is available")
    return _short_of(live, "has no available pod", "Available")


def _installed(context: Context, manifest: Obj) -> LinkResult:
    return unapplied(context, manifest) or _running(context.live(manifest) or {})


def check_deployment(context: Context, manifest: Obj) -> LinkResult:
    """The cluster's check. A failed upgrade shows here alone, since the old pod works on."""
    if not (finding := _installed(context, manifest)).is_proof:
        return finding
    live = context.live(manifest) or {}
    pods, updated = (number(live, "status", key) for key in ("replicas", "updatedReplicas"))
    if is_observed(live) and pods == updated:
        return finding
    return _short_of(live, f"has {updated} of {pods} pods of its last change", "Progressing")


def live_deployments(context: Context, operator: Operator) -> list[Obj]:
    """Those of an operator that is installed apart from Git."""
    if not context.may_be_plain:
        return []
    return deployments_of(operator, context.snapshot.known(kinds.DEPLOYMENT))


def check_operator(context: Context, operator: Operator) -> LinkResult | None:
    """None if no chart is known to install it. Of several, one that runs is enough."""
    findings = [_installed(context, each) for each in context.stack.deployments[operator]]
    findings = findings or list(map(_running, live_deployments(context, operator)))
    return max(findings, key=lambda finding: finding.is_proof, default=None)
