"""The cards that manifests show to be under a selector. Most hand-written ones show none."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Concatenate, ParamSpec

from gitops.catalog import cards, nfd, vendors
from gitops.catalog.cards import Card
from gitops.contracts.expectations import GroupExpectation
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.nfd import LabelRule

_P = ParamSpec("_P")
#: The rules that give a label.
_Giving = Callable[[str], Iterable[LabelRule]]


@dataclass(frozen=True)
class CardNodes:
    """Like nodes: a group of the expectations, or those that a selector picks by their card."""

    labels: Labels
    #: They have one of these, and so a fault is certain only if it holds for all.
    cards: tuple[Card, ...]
    count: int | None = None
    group: GroupExpectation | None = None

    def lack(
        self, limit: Callable[Concatenate[Card, _P], str], *args: _P.args, **named: _P.kwargs
    ) -> str:
        reasons = [limit(card, *args, **named) for card in self.cards]
        return reasons[0] if all(reasons) else ""


def _cards_with(vendor_id: str, devices: Iterable[str]) -> tuple[Card, ...]:
    """The cards with these ids.

    Empty if the catalogue lacks one, which may be able to do anything.
    """
    found = [cards.with_device(vendor_id, device) for device in devices]
    return tuple(card for same in found for card in same) if all(found) else ()


def of_group(group: GroupExpectation, vendor_id: str) -> Iterator[CardNodes]:
    labels = {nfd.pci_label(vendor_id): "true"} | (group.selector or {}) | group.labels
    for devices, count in group.devices.items():
        if known := _cards_with(vendor_id, re.findall(rf"{vendor_id}:(\w+)", devices.lower())):
            yield CardNodes(labels, known, count, group)


def _by_label(key: str, value: str, vendor_id: str, giving: _Giving) -> tuple[Card, ...]:
    if (device := nfd.labelled_device(key, vendor_id)) and device.device_id:
        return _cards_with(vendor_id, [device.device_id])
    if key == vendors.BY_PCI_ID[vendor_id].product_label:
        return tuple(card for card in cards.named(value) if card.vendor_id == vendor_id)
    givers = [r.pci_values.get("device", []) for r in giving(key) if r.labels[key] == value]
    return _cards_with(vendor_id, sorted(set().union(*givers))) if all(givers) else ()


def nodes_under(
    selector: Labels, vendor_id: str, stated: Iterable[CardNodes], giving: _Giving
) -> list[CardNodes]:
    by_labels = (_by_label(key, value, vendor_id, giving) for key, value in selector.items())
    return [nodes for nodes in stated if has_labels(selector, nodes.labels)] or [
        CardNodes(selector, known) for known in by_labels if known
    ]
