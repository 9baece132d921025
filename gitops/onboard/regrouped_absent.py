"""The GPUs of an absent group, of which render leaves only traces."""

from gitops.catalog import amd, cards, marks, nvidia
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.onboard.common_fields import blocks, words
from gitops.onboard.draft import Draft
from gitops.onboard.init.hardware import card_fields


def _rule(draft: Draft, object_name: str, rule_name: str) -> Obj:
    rules = blocks(draft.given.get(kinds.NODE_FEATURE_RULE, object_name), "spec", "rules")
    return next((rule for rule in rules if rule.get("name") == rule_name), {})


def _matched_ids(rule: Obj) -> list[str]:
    features = blocks(rule, "matchFeatures")
    return [id_ for each in features for id_ in words(each, "matchExpressions", "device", "value")]


def _amd_card(draft: Draft) -> Obj:
    """The hardware rule still matches it, and mostly no present group accounts for that."""
    ids = _matched_ids(_rule(draft, marks.HARDWARE_RULE, amd.GPU_LABEL.rpartition("/")[2]))
    groups = draft.given.expectations.node_groups.values()
    present = " ".join(devices for group in groups for devices in group.devices)
    matched = [c for c in cards.CARDS if c.vendor == "amd" and set(c.ids) <= set(ids)]
    card = min(matched, key=lambda card: (card.ids[0] in present, -len(card.ids)), default=None)
    return {"model": card.name} if card else {}


def read_absent_gpu(draft: Draft, name: str, expected: GroupExpectation) -> Obj:
    """Only of cards that went whole to pods. For any other group, patches say what is left."""
    if amd.GPU_RESOURCE in expected.resources and (card := _amd_card(draft)):
        # Its own pool came with the blacklist that the operator's driver needs.
        return {"gpu": card | ({} if expected.pool else {"driver": {"source": "inbox"}})}
    if nvidia.GPU_RESOURCE not in expected.resources:
        return {}
    rule = _rule(draft, marks.GROUPS_RULE, name)
    ids = _matched_ids(rule)
    gpu = card_fields(nvidia.VENDOR_ID, ids) if ids else {"vendor": "nvidia"}
    return {"gpu": gpu} | ({} if rule else {"nodeLabels": "admin"})
