"""Whether an install or an upgrade of an operator waits for a person."""

from collections.abc import Callable

from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import condition, holds, namespace_of


def unapproved_plan(
    subscription: Obj, peek: Callable[[Kind, str, str], Obj | None]
) -> dict[str, str] | None:
    """The plan decides, not the Subscription: one made under Manual stays manual."""
    name = text(subscription, "status", "installPlanRef", "name")
    names = {"namespace": namespace_of(subscription), "name": name}
    if plan := peek(kinds.INSTALL_PLAN, name, namespace_of(subscription)):
        waits = text(plan, "spec", "approval") == "Manual" and not flag(plan, "spec", "approved")
        return names if waits or text(plan, "status", "phase") == "RequiresApproval" else None
    pending = condition(subscription, "InstallPlanPending")
    if pending:
        waits = (
            holds(subscription, "InstallPlanPending")
            and pending.get("reason") == "RequiresApproval"
        )
    else:
        is_manual = text(subscription, "spec", "installPlanApproval") == "Manual"
        waits = is_manual and text(subscription, "status", "state") == "UpgradePending"
    return names if waits else None
