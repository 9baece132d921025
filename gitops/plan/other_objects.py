"""Objects that act on no node of their own, and all that the rules do not know."""

from gitops.catalog import marks, sriov
from gitops.drift.changes import Change
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import Key, key_of, labels_of, name_of
from gitops.plan.comparison import Comparison
from gitops.plan.defaults import restates_a_default
from gitops.plan.edits import contents, in_words, is_mark
from gitops.plan.forecast import Impact
from gitops.plan.known_fields import NFD_RULE_FIELDS, effect_of, knows
from gitops.plan.model import Action, NoteReason
from gitops.plan.revision import is_expectations
from gitops.stack.desired import operator_of
from gitops.stack.field_effects import FieldEffect

# A pod outlives a grant that is revoked, and monitoring only looks on.
_HARMLESS = (
    *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    *(kinds.SERVICE_ACCOUNT, kinds.SCC, kinds.SERVICE_MONITOR, kinds.PROMETHEUS_RULE),
)
_KNOWN_IF_OURS = (
    *(kinds.CONFIG_MAP, kinds.DEPLOYMENT, kinds.SERVICE),
    *(kinds.BUILD_CONFIG, kinds.IMAGE_STREAM),
)
_SHARED = (
    *(kinds.HYPER_CONVERGED, kinds.KUBEVIRT),
    *(kinds.REGISTRY_CONFIG, kinds.MACHINE_CONFIGURATION),
)
_CLUSTER_WIDE = (
    *(kinds.NODE_FEATURE_DISCOVERY, kinds.REGISTRY_CONFIG),
    *(kinds.SUBSCRIPTION, kinds.OPERATOR_GROUP, kinds.HYPER_CONVERGED),
)


def _is_followed(change: Comparison, obj: Obj) -> bool:
    """Whether it is a ConfigMap whose data other rules read."""
    placements = (*change.before.placements, *change.after.placements)
    in_use = (name for placement in placements for name in placement.config_maps())
    return is_expectations(obj) or (key_of(obj).is_a(kinds.CONFIG_MAP) and name_of(obj) in in_use)


def _is_understood_whole(change: Comparison, obj: Obj) -> bool:
    key = key_of(obj)
    is_ours = marks.STAGE_LABEL in labels_of(obj)
    is_known = key.is_a(*_HARMLESS) or (is_ours and key.is_a(*_KNOWN_IF_OURS))
    return is_known or _is_followed(change, obj)


def _is_unknown_kind(obj: Obj) -> bool:
    key = key_of(obj)
    return not knows(key) or (key.is_a(kinds.SUBSCRIPTION) and operator_of(obj) is None)


def _unknown(change: Comparison, cause: str) -> None:
    change.forecast.add(Impact(Action.UNKNOWN, cause))


def _unknown_fields(change: Comparison, obj: Obj, changes: list[Change]) -> None:
    key = key_of(obj)
    if _is_unknown_kind(obj):
        strange = [c for c in changes if not is_mark(c)]
    else:
        strange = [c for c in changes if not _is_known(key, c)]
    if strange:
        _unknown(change, f"{in_words(key, strange)}, and the plan does not know the effect")


def _is_known(key: Key, edit: Change) -> bool:
    if edit.steps[0] == "metadata":
        # HyperConverged applies such an annotation to the objects that it makes.
        return not edit.steps[-1].endswith("/jsonpatch")
    is_package = key.is_a(kinds.SUBSCRIPTION) and edit.steps == ("spec", "name")
    return effect_of(key, edit.steps) is not None and not (is_package and edit.old)


def forecast(change: Comparison) -> None:
    for key, obj in change.edits.added.items():
        if _is_understood_whole(change, obj):
            continue
        if _is_unknown_kind(obj):
            _unknown(change, f"{key} is added, and the plan does not know the effect")
        else:
            unlisted = (c for c in contents(obj) if not _is_known(key, c))
            stated = [c for c in unlisted if not restates_a_default(obj, c.steps)]
            _unknown_fields(change, obj, stated)
    for obj in change.pruned:
        key = key_of(obj)
        if key.is_a(kinds.NAMESPACE) and key.name != marks.NAMESPACE:
            _unknown(change, f"{key} is removed, and with it all that runs there")
        elif _is_unknown_kind(obj) and not _is_understood_whole(change, obj):
            _unknown(change, f"{key} is removed, and the plan does not know the effect")
        elif key.is_a(*_SHARED):
            _unknown(change, f"{key} is shared with others, and is pruned whole")
        elif key.is_a(kinds.MACHINE_CONFIG):
            _unknown_fields(change, obj, contents(obj))
    for key, changes in change.edits.modified.items():
        obj = change.after.desired.by_key[key]
        if not _is_understood_whole(change, obj):
            _unknown_fields(change, obj, changes)
        _restarts(change, obj, changes)
    _opaque_label_rules(change)


def _restarts(change: Comparison, obj: Obj, changes: list[Change]) -> None:
    key = key_of(obj)
    if key.is_a(*_CLUSTER_WIDE) and (cause := change.edits.cause(obj, FieldEffect.PODS)):
        if change.edits.with_effect(obj, FieldEffect.PODS, "storage", "managementState"):
            cause += ", and the drivers that were built into the registry may be lost"
        change.forecast.add(Impact(Action.POD_RESTART, cause))
    if cause := change.edits.cause(obj, FieldEffect.NEW_PODS):
        change.forecast.note(NoteReason.NOT_AUTOMATIC, f"{cause}, for new pods only")
    if any(edit.steps[-1] == sriov.RESOURCE_ANNOTATION for edit in changes):
        message = f"{key} names another resource, for new pods only"
        change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
    is_ours = marks.STAGE_LABEL in labels_of(obj)
    if key.is_a(kinds.CONFIG_MAP) and is_ours and not _is_followed(change, obj):
        for cause in change.edited_data(key.name, key.namespace):
            change.forecast.add(Impact(Action.POD_RESTART, cause, may=True))
    template = [edit for edit in changes if edit.steps[:2] == ("spec", "template")]
    if template and key.is_a(kinds.DEPLOYMENT) and is_ours:
        change.forecast.add(Impact(Action.POD_RESTART, in_words(key, template)))


def _opaque_label_rules(change: Comparison) -> None:
    """A rule that taints nodes, or makes labels from a template, does what only NFD can tell."""
    for revision, other in ((change.before, change.after), (change.after, change.before)):
        for rule in revision.label_rules:
            strange = sorted(k for k in rule.source.keys() - NFD_RULE_FIELDS if rule.source[k])
            if strange and all(rule.source != twin.source for twin in other.label_rules):
                name = f"{key_of(rule.manifest)}: rule {text(rule.source, 'name')}"
                _unknown(change, f"{name} changes, and the effect of its {strange[0]} is not known")
