"""MIG layouts, held to the cards that they are for."""

import re
from collections.abc import Iterator

from gitops.catalog import cards, mig, mig_layouts, nvidia, operators
from gitops.catalog.cards import Card
from gitops.catalog.mig_layouts import Part
from gitops.contracts.reasons import symptoms
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, number, text
from gitops.lint.hardware import CardNodes
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import CARD_MISMATCH
from gitops.stack import nvidia as nvidia_meaning
from gitops.stack.nvidia import ClusterPolicy, read_cluster_policy

_PLACE = ("spec", "migManager")
# The catalogue has no profile with a suffix such as `+me`, and no compute instance.
_PLAIN_PROFILE = re.compile(rf"\dg\.\d+gb|{mig.BALANCED}")


def _filtered_ids(entry: Obj) -> list[str]:
    return re.findall(rf"0x(\w{{4}}){nvidia.VENDOR_ID}", str(entry.get("device-filter")).lower())


def _part(entry: Obj) -> Part:
    indexes, profiles = entry.get("devices"), mapping(entry, "mig-devices")
    listed = [i for i in indexes if type(i) is int] if isinstance(indexes, list) else None
    return Part(listed, {name: number(profiles, name) for name in profiles})


def _is_for(entry: Obj, card: Card) -> bool:
    is_taken = "device-filter" not in entry or not set(card.ids).isdisjoint(_filtered_ids(entry))
    return is_taken and flag(entry, "mig-enabled")


def _misfit(card: Card, parts: list[Part], count: int | None, strategy: str = "") -> str:
    if not (parts and all(_PLAIN_PROFILE.fullmatch(n) for part in parts for n in part.profiles)):
        return ""
    # The catalogue lacks the profiles of a card whose ids differ in them.
    if not (card.mig or card.sandbox_name):
        return ""
    found = next(mig_layouts.misfits(card, parts, count), None)
    if found:
        return found.message
    return mig_layouts.mixture(parts, count) if strategy == "single" else ""


def _faults_on(nodes: CardNodes, policy: ClusterPolicy, manifests: ManifestSet) -> Iterator[str]:
    layout, own = (
        policy.mig_layout(nodes.labels),
        nvidia_meaning.mig_layouts(manifests.desired, policy),
    )
    is_stock = text(policy.manifest, *_PLACE, "config", "name") in ("", nvidia.STOCK_MIG_LAYOUTS)
    profile, release = layout.removeprefix("all-"), manifests.release_of(operators.NVIDIA_GPU)
    if nvidia.MIG_CONFIG_LABEL not in nodes.labels or not layout:
        return
    if own and layout not in own:
        hint = did_you_mean(layout, own)
        yield f"its ConfigMap has no layout {layout}" + (f" ({hint})" if hint else "")
    elif own or (is_stock and _PLAIN_PROFILE.fullmatch(profile)):

        def limit(card: Card) -> str:
            entries = [entry for entry in items(own, layout) if _is_for(entry, card)]
            parts = list(map(_part, entries)) if own else mig_layouts.filled_with(card, profile)
            if not own and release and card.mig and not mig.in_stock(release, card.ids[0], profile):
                return f"this release's own table lacks it for {card.name}"
            return _misfit(card, parts, nodes.count, policy.mig_strategy)

        if reason := nodes.lack(limit):
            yield f"layout {layout}: {reason}"


@checks(CARD_MISMATCH, kinds.CLUSTER_POLICY, shows_as=symptoms.LAYOUT_FAILS)
def layouts_for_the_cards(obj: Obj, manifests: ManifestSet) -> Faults:
    """Checks the layouts that nodes are labelled for, and each entry that names its own cards."""
    policy = manifests.read(read_cluster_policy, obj)
    for nodes in manifests.nodes_under({}, nvidia.VENDOR_ID):
        for message in _faults_on(nodes, policy, manifests):
            yield Fault(message, _PLACE, about=policy.mig_layout(nodes.labels))
    layouts = nvidia_meaning.mig_layouts(manifests.desired, policy)
    for name in layouts:
        for entry in items(layouts, name):
            known = [cards.with_device(nvidia.VENDOR_ID, id_) for id_ in _filtered_ids(entry)]
            if known and all(known) and flag(entry, "mig-enabled"):
                nodes = CardNodes({}, tuple(same[0] for same in known))
                if reason := nodes.lack(_misfit, [_part(entry)], None):
                    yield Fault(f"layout {name}: {reason}", _PLACE, about=name)
