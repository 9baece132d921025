"""The NodeFeatureDiscovery, and NodeFeatureRules of either API group."""

from collections.abc import Container

from gitops.catalog import amd, marks, operators
from gitops.kube import kinds
from gitops.kube.objects import name_of
from gitops.kube.selectors import describe_taint
from gitops.onboard.common_fields import blocks, taints, word
from gitops.onboard.draft import Draft, fresh_name
from gitops.render.parts import given


def read_nfd(draft: Draft, rendered_rules: Container[str] = ()) -> None:
    """`rendered_rules` are the names of those that follow from the groups."""
    if instance := draft.first(kinds.NODE_FEATURE_DISCOVERY):
        draft.claim(kinds.NODE_FEATURE_DISCOVERY, "nfd-instance", instance)
        tolerated = taints(instance, "spec", "operand", "workerTolerations")
        draft.settings(operators.NFD).update(
            given(
                instance=True,
                image=word(instance, "spec", "operand", "image"),
                tolerateTaints=[t for t in tolerated if t != describe_taint(amd.PARTITION_TAINT)],
                workerConfig=word(instance, "spec", "workerConfig", "configData"),
            )
        )
    elif operators.NFD.key in draft.operators:
        draft.settings(operators.NFD)["instance"] = False
    for obj in draft.given.of(kinds.NODE_FEATURE_RULE, kinds.UPSTREAM_NODE_FEATURE_RULE):
        if name_of(obj) not in rendered_rules:
            rules = draft.settings(operators.NFD).setdefault("rules", {})
            name = fresh_name(name_of(obj), {*rules, marks.HARDWARE_RULE, marks.GROUPS_RULE})
            rules[name] = blocks(obj, "spec", "rules")
            draft.claim(kinds.NODE_FEATURE_RULE, name, obj)
