"""An `ignoreDrift` rule that goes lets the syncer put back what Git holds, with no edit to show."""

from gitops.contracts.expectations import IgnoreRule
from gitops.contracts.verdict import Drift, DriftType, FieldDrift
from gitops.drift.ignoring import split_by_rule
from gitops.kube.objects import Key
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.known_fields import may_disrupt
from gitops.plan.model import Action


def _ignores(rules: list[IgnoreRule], key: Key, path: str | None) -> bool:
    drift = Drift(
        type=DriftType.MODIFIED,
        api_version=key.group,
        kind=key.kind,
        namespace=key.namespace,
        name=key.name,
        fields=[FieldDrift(path=path)] if path else [],
    )
    return all(part.ignored_because for part in split_by_rule(drift, rules))


def forecast(change: Comparison) -> None:
    old, new = (
        revision.desired.expectations.ignore_drift for revision in (change.before, change.after)
    )
    for rule in (rule for rule in old if rule not in new):
        for key in change.after.desired.by_key:
            is_freed = _ignores([rule], key, rule.path) and not _ignores(new, key, rule.path)
            if is_freed and may_disrupt(key, rule.path or "spec"):
                cause = (
                    f"drift in {rule.path or 'any field'} of {key} is no longer ignored, so the"
                    " syncer may put back what Git holds. `check` shows what differs"
                )
                change.forecast.add(Impact(Action.UNKNOWN, cause))
