"""Which cards a node has, by the names that a spec would give them."""

from collections.abc import Iterator
from functools import lru_cache

from gitops.catalog import cards
from gitops.catalog.vendors import GPU_VENDORS
from gitops.judge import nfd
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode


@lru_cache(maxsize=1024)
def _with_id(pci_id: str) -> str:
    vendor, _, device = pci_id.partition(":")
    return " or ".join(card.name for card in cards.with_device(vendor, device))


@lru_cache(maxsize=256)
def _of_product(product: str) -> str:
    known = cards.named(product)
    return known[0].name if len(known) == 1 else product


def _labelled(node: JudgedNode) -> Iterator[str]:
    for vendor in GPU_VENDORS:
        if product := node.labels.get(vendor.product_label):
            yield _of_product(vendor.card_in_product(str(product)))
        for device in filter(None, map(node.labels.get, vendor.device_id_labels)):
            yield _with_id(f"{vendor.pci_id}:{device}") or f"{vendor.title} {device}"


def card_of(context: Context, node: JudgedNode) -> str:
    """NFD's devices come first, since an operator's labels come and go with its driver."""
    seen = {name for pci_id in nfd.features(context, node).devices if (name := _with_id(pci_id))}
    return ", ".join(sorted(seen or set(_labelled(node))))
