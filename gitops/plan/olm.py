"""What a change of a Subscription does. Each operator's rules add what its upgrade does."""

from typing import NamedTuple

from gitops.catalog.channels import channel_instead
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import text
from gitops.kube.objects import key_of
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.versions import channel_release, installed_release, openshift_version
from gitops.stack.desired import operator_of
from gitops.stack.field_effects import FieldEffect
from gitops.stack.olm import is_manual

VIA_ABSENT = "Merge `state: absent` for the group first, and wait until its verdict is Ready"
_APPROVAL = "its InstallPlan to be approved"


class OperatorUpgrade(NamedTuple):
    cause: str
    waits_for: str


def upgrade_of(change: Comparison, operator: Operator) -> OperatorUpgrade | None:
    """Where OLM may move an installed operator to another version."""
    old, new = (
        revision.desired.subscription(operator) for revision in (change.before, change.after)
    )
    if not (old and new):
        return None
    causes = [
        f"its {field} goes from {first or 'the default'} to {last or 'the default'}"
        for field in ("channel", "source", "sourceNamespace")
        if (first := text(old, "spec", field)) != (last := text(new, "spec", field))
    ]
    if moves := key_of(old).namespace != key_of(new).namespace:
        causes.append(f"it is installed anew in {key_of(new).namespace}")
    if is_manual(old) and not is_manual(new):
        causes.append("its approval becomes automatic")
    if not causes:
        return None
    cause = f"the {operator.title} may be upgraded: {', and '.join(causes)}"
    # A channel that the catalog lacks has installed nothing.
    openshift, channel = openshift_version(change), text(old, "spec", "channel")
    is_installed = not (openshift and channel_instead(operator.key, channel, openshift))
    was, now = installed_release(change, operator), channel_release(change, change.after, operator)
    if is_installed and was and now and now < was and not moves:
        return OperatorUpgrade(
            cause, "the operator to be installed anew by hand: OLM does not downgrade"
        )
    return OperatorUpgrade(cause, _APPROVAL if is_manual(new) else "")


def forecast(change: Comparison) -> None:
    for operator in change.after.operators:
        if upgrade := upgrade_of(change, operator):
            impact = Impact(Action.POD_RESTART, upgrade.cause, may=True)
            change.forecast.add(impact.after(upgrade.waits_for))
    for subscription in change.after.desired.of(kinds.SUBSCRIPTION):
        key, known = key_of(subscription), operator_of(subscription)
        is_due = key in change.edits.added or (known and upgrade_of(change, known))
        if is_due and is_manual(subscription):
            change.forecast.note(NoteReason.MANUAL_STEP, f"approve the InstallPlan of {key}")
        if change.edits.with_effect(subscription, FieldEffect.NONE):
            message = f"{key}: startingCSV counts only before the first install"
            change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
