"""The Hardware link: the labels that operators select on, and the devices that a group states."""

import re
from contextlib import suppress
from datetime import datetime

from gitops.catalog import nfd as names
from gitops.catalog import operators
from gitops.contracts.expectations import Step
from gitops.contracts.reasons import host as reasons
from gitops.judge import nfd, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.kube.fields import items, mapping, text
from gitops.kube.selectors import Labels, describe, lacking
from gitops.kube.snapshot import UnreadError
from gitops.stack.known_components import BY_OPERATOR
from gitops.stack.nfd import RULE_KINDS


def _rules_clock(context: Context, edits_only: bool) -> datetime | None:
    objects = (
        obj for kind in BY_OPERATOR[operators.NFD].kinds for obj in context.snapshot.known(kind)
    )
    return timestamps.latest(*map(timestamps.edited if edits_only else timestamps.changed, objects))


def label_clock(context: Context, node: JudgedNode, *, edits_only: bool = False) -> datetime | None:
    worker_ready = timestamps.transition(nfd.worker_of(context, node), "Ready")
    return timestamps.latest(node.since, worker_ready, context.once(_rules_clock, edits_only))


def _unapplied_rule(context: Context, label: str) -> LinkResult | None:
    spellings = {label, label.removeprefix(names.LABEL_PREFIX)}
    for manifest in context.desired.of(*RULE_KINDS):
        rules = items(manifest, "spec", "rules")
        with suppress(UnreadError):
            if any(spellings.intersection(mapping(rule, "labels")) for rule in rules) and (
                problem := unapplied(context, manifest, "spec.rules")
            ):
                return problem
    return None


def _missing(
    context: Context, node: JudgedNode, label: str, message: str, since: datetime | None
) -> LinkResult:
    """A node that has served has lost the label, and is not waiting for a first one."""
    since = timestamps.latest(since, label_clock(context, node, edits_only=node.has_served))
    if rule := context.once(_unapplied_rule, label):
        message += f"; {rule.message}"
        if node.has_served or not context.is_within(Step.SETTLE, since):
            return found(rule.reason, message, **rule.names)
    return found(reasons.LABEL_MISSING, message, since)


def missing_labels(
    context: Context, node: JudgedNode, wanted: Labels, since: datetime | None = None
) -> LinkResult | None:
    """`since` is for a label that an operator sets: when it had cause to."""
    if missing := lacking(wanted, node.labels):
        others = {key: node.labels[key] for key in missing if key in node.labels}
        has = f", and has {describe(others)}" if others else ""
        message = f"lacks the label {describe(missing)}{has}"
        return _missing(context, node, min(missing), message, since).about(Subject(labels=missing))
    return None


def renamed_label(node: JudgedNode, vendor: str) -> str:
    """A change to NFD's deviceLabelFields renames the vendor's label, and blinds its operator."""
    devices = {key: names.labelled_device(key, vendor) for key in node.labels if vendor in key}
    # NICs and displays. The vendor's bridges and audio functions are no sign of a card.
    fitting = (key for key, d in devices.items() if d and d.pci_class[:2] in ("", "02", "03"))
    return min(fitting, default="")


def missing_vendor_label(
    context: Context, node: JudgedNode, accepted: tuple[str, ...], vendor: str
) -> LinkResult | None:
    if no_card := nfd.missing_vendor(context, node, vendor):
        return no_card
    if any(node.labels.get(label) == "true" for label in accepted):
        return None
    near = renamed_label(node, vendor)
    has = f", and has {near}: see NFD's deviceLabelFields" if near not in ("", *accepted) else ""
    finding = _missing(context, node, accepted[0], f"lacks the label {accepted[0]}=true{has}", None)
    return finding.about(Subject(labels={accepted[0]: "true"}))


def stale_os_labels(context: Context, node: JudgedNode) -> LinkResult | None:
    for label, key in ((names.OSTREE_LABEL, "osImage"), (names.KERNEL_LABEL, "kernelVersion")):
        said, actual = text(node.labels, label), node.info(key)
        # NFD replaces what a label value may not hold.
        if said and actual and said not in re.sub(r"[^\w.-]", "_", actual):
            message = f"{label} is {said}, and the node runs {actual}"
            return found(reasons.LABEL_STALE, message, node.since, namespace=context.once(nfd.home))
    return None


def check_group_hardware(context: Context, node: JudgedNode) -> LinkResult | None:
    """What the expectations say of the node's devices and labels."""
    seen = nfd.features(context, node) if node.group.devices else nfd.Features()
    for pci_ids, wanted in node.group.devices.items() if seen.devices else ():
        count = seen.count(pci_ids.split("|"))
        if count != wanted and (wanted is not None or not count):
            message = f"{pci_ids}: {count} seen, {'some' if wanted is None else wanted} expected"
            message += "" if count else seen.instead_of(pci_ids)
            return nfd.as_reported(context, node, found(reasons.DEVICES_DIFFER, message))
    if not (node.group.labels or seen.devices):
        return None
    return missing_labels(context, node, node.group.labels) or proved("is as its group states")
