"""The NodeFeatureDiscovery, and NodeFeatureRules of either API group."""

from collections.abc import Container

from gitops.catalog import marks, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import name_of
from gitops.kube.selectors import describe_taint
from gitops.onboard.common_fields import taints
from gitops.onboard.draft import Draft, fresh_name
from gitops.onboard.vendors import vendor_readers
from gitops.render.parts import given
from gitops.stack.nfd import OPERAND_IMAGE, RULE_KINDS, WORKER_CONFIG


def _read_instance(draft: Draft, instance: Obj) -> None:
    draft.claim(kinds.NODE_FEATURE_DISCOVERY, "nfd-instance", instance)
    implied = [describe_taint(t) for vendor in vendor_readers().values() for t in vendor.own_taints]
    tolerated = taints(instance, "spec", "operand", "workerTolerations")
    draft.settings(operators.NFD).update(
        given(
            instance=True,
            image=text(instance, *OPERAND_IMAGE),
            tolerateTaints=[taint for taint in tolerated if taint not in implied],
            workerConfig=text(instance, *WORKER_CONFIG),
        )
    )


def read_nfd(draft: Draft, rendered_rules: Container[str] = ()) -> None:
    """Reads the instance and the rules, but for `rendered_rules`, which follow from the groups."""
    if instance := draft.first(kinds.NODE_FEATURE_DISCOVERY):
        with draft.attempt():
            _read_instance(draft, instance)
    elif operators.NFD.key in draft.operators:
        draft.settings(operators.NFD)["instance"] = False
    for obj in draft.given.of(*RULE_KINDS):
        if name_of(obj) not in rendered_rules:
            with draft.attempt():
                rules = draft.settings(operators.NFD).setdefault("rules", {})
                name = fresh_name(name_of(obj), {*rules, marks.HARDWARE_RULE, marks.GROUPS_RULE})
                rules[name] = items(obj, "spec", "rules")
                draft.claim(kinds.NODE_FEATURE_RULE, name, obj)
