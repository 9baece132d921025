"""Which labels NFD gives a node, and which it takes back, from what is known of the node.

A match is True, False, or None where only the node itself could tell.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from gitops.catalog import nfd, rdma
from gitops.catalog.vendors import GPU_VENDORS
from gitops.kube.fields import Obj, mapping
from gitops.plan.revision import Revision
from gitops.stack.nfd import LabelRule, Worker, wanted_values

_CLASSES = {v.pci_id: v.pci_classes for v in GPU_VENDORS} | {rdma.VENDOR_ID: rdma.PCI_CLASSES}


@dataclass(frozen=True)
class KnownHardware:
    name: str = ""
    #: Vendor and device. With none, it may hold anything.
    devices: tuple[tuple[str, str], ...] = ()
    #: A rule that it is known to match.
    matches: LabelRule | None = None


def _all(results: Iterable[bool | None]) -> bool | None:
    found = set(results)
    return False if False in found else None if None in found else True


def _any(results: Iterable[bool | None]) -> bool | None:
    found = set(results)
    return True if True in found else None if None in found else False


def _holds(expression: object, value: str | None) -> bool | None:
    if value is None:
        return None
    if isinstance(expression, dict) and expression.get("op") == "NotIn":
        return value not in wanted_values(expression | {"op": "In"})
    return value in wanted if (wanted := wanted_values(expression)) else None


def _term(term: Obj, hardware: KnownHardware) -> bool | None:
    expressions = mapping(term, "matchExpressions")
    instances: list[dict[str, str | None]] = [{}]
    if term.get("feature") == nfd.NAME_FEATURE:
        instances = [{"nodename": hardware.name}]
    elif term.get("feature") == nfd.PCI_FEATURE and hardware.devices:
        instances = [{"vendor": vendor, "device": id_ or None} for vendor, id_ in hardware.devices]
    if not expressions:
        return None
    return _any(_all(_holds(e, i.get(key)) for key, e in expressions.items()) for i in instances)


def matches(rule: LabelRule, hardware: KnownHardware) -> bool | None:
    if hardware.matches and _is_as_wide(rule, hardware.matches):
        return True
    return _any(_all(_term(term, hardware) for term in terms) for terms in rule.alternatives)


def _is_as_wide(rule: LabelRule, other: LabelRule) -> bool:
    """Whether it matches every node that the other matches."""

    def follows(term: Obj, known: Obj) -> bool:
        given = mapping(known, "matchExpressions")
        return term == known or (
            term.get("feature") == known.get("feature")
            and "matchName" not in term
            and all(
                given.get(key) == e
                or set() < set(wanted_values(given.get(key))) <= set(wanted_values(e))
                for key, e in mapping(term, "matchExpressions").items()
            )
        )

    return all(
        any(all(any(follows(t, k) for k in known) for t in terms) for terms in rule.alternatives)
        for known in other.alternatives
    )


def _candidates(revision: Revision, hardware: KnownHardware) -> list[LabelRule]:
    return revision.label_rules if hardware.matches else revision.rules_for(hardware.name)


def certain_labels(revision: Revision, hardware: KnownHardware) -> dict[str, str]:
    matching = (rule for rule in _candidates(revision, hardware) if matches(rule, hardware))
    return {key: value for rule in matching for key, value in rule.labels.items()}


def _worker_gives(workers: list[Worker], label: str) -> bool:
    values = nfd.pci_label_values(label)
    for worker in workers if values else ():
        fields = [name for name in nfd.PCI_LABEL_FIELDS if name in worker.fields]
        device = dict(zip(fields, values, strict=False))
        if worker.is_on and len(fields) == len(values) and device.get("vendor") in _CLASSES:
            return worker.covers(*_CLASSES[device["vendor"]])
    return False


def newly_discovered(labels: dict[str, str], before: Revision, after: Revision) -> dict[str, str]:
    """The PCI labels among these that NFD's worker begins to give."""
    return {
        key: value
        for key, value in labels.items()
        if _worker_gives(after.workers, key) and not _worker_gives(before.workers, key)
    }


def labels_after(
    labels: dict[str, str], hardware: KnownHardware, before: Revision, after: Revision
) -> dict[str, str]:
    """A label that NFD may have given goes, unless NFD is sure to give it still."""
    old, new = (
        [rule for rule in _candidates(revision, hardware) if matches(rule, hardware) is not False]
        for revision in (before, after)
    )
    nfd_stops = bool(before.workers) and not after.workers

    def stays(key: str, value: str) -> bool:
        givers = [rule for rule in old if rule.labels.get(key) == value]
        if not (givers or _worker_gives(before.workers, key)):
            return True
        heirs = [] if nfd_stops else [rule for rule in new if rule.labels.get(key) == value]
        # An operator takes any of its labels for another.
        forms = next((v.nfd_labels for v in GPU_VENDORS if key in v.nfd_labels), (key,))
        if any(_worker_gives(after.workers, form) for form in forms):
            return True
        return bool(givers) and all(any(_is_as_wide(h, g) for h in heirs) for g in givers)

    kept = {key: value for key, value in labels.items() if stays(key, value)}
    return kept if nfd_stops else kept | certain_labels(after, hardware)
