"""Whether NFD gives the labels that the operators select on."""

import re
from collections.abc import Iterator
from contextlib import suppress

from gitops.catalog import cards, nfd, operators, rdma
from gitops.catalog.operators import Operator
from gitops.catalog.vendors import BY_PCI_ID, GPU_VENDORS
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping
from gitops.kube.objects import key_of
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import NFD_KINDS, Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import PCI_ID_FORM, PCI_ID_MISMATCH, UNSUPPORTED
from gitops.stack.nfd import (
    DEFAULT_LABEL_FIELDS,
    OPERAND_IMAGE,
    Worker,
    config_path,
    configures_worker,
    pinned_image_defect,
)
from gitops.stack.rdma import NicPolicy

BLINDS = error(
    "nfd-blinds-operator",
    "NFD's worker config does not give the PCI label by which an operator finds its nodes.",
    'Use deviceLabelFields [vendor] with the classes "02", "03" and "12", '
    "and get labels by device id from a NodeFeatureRule",
)
NO_INFINIBAND = warning(
    "nfd-misses-infiniband",
    "The manifests use InfiniBand, and NFD does not label its PCI class.",
    'Add "0207" to deviceClassWhitelist',
)
NO_LABEL = warning(
    "label-without-rule",
    "A DeviceConfig selects on a label that only an NFD rule gives, and none here does.",
    "Add a NodeFeatureRule that gives the label for the card's PCI id",
)
_WORKER_KINDS = (kinds.NODE_FEATURE_DISCOVERY, kinds.CONFIG_MAP)
_INFINIBAND = "0207"
_VENDORS = (*BY_PCI_ID, rdma.VENDOR_ID)


def is_given(manifests: ManifestSet, *labels: str) -> bool:
    """Whether a rule gives one of these labels, or an admin does as the expectations say."""
    may_be, by_admin = manifests.once(_given_otherwise)
    return may_be or any(label in by_admin or manifests.rules_giving(label) for label in labels)


def _given_otherwise(manifests: ManifestSet) -> tuple[bool, set[str]]:
    """Whether a rule that cannot be read may give any label, and the labels of the groups."""
    may_be = manifests.lacks(*NFD_KINDS) or any(r.is_templated for r in manifests.label_rules)
    return may_be, {label for group in manifests.groups.values() for label in group.labels}


def _is_only_worker(obj: Obj, manifests: ManifestSet) -> bool:
    """Where two charts bring an NFD each, a node has the labels of both."""
    if not configures_worker(obj):
        return False
    others = (each for each in manifests.desired.of(kinds.CONFIG_MAP) if each is not obj)
    return not any(map(configures_worker, others))


def _finders() -> Iterator[tuple[Operator, tuple[str, ...], tuple[str, ...]]]:
    """Each operator that finds nodes by the worker's PCI labels, with the labels and classes."""
    for vendor in GPU_VENDORS:
        if vendor.worker_labels and vendor.operator is not operators.KMM:
            yield vendor.operator, vendor.nfd_labels, vendor.pci_classes
    yield operators.NVIDIA_NETWORK, (rdma.NFD_LABEL,), rdma.PCI_CLASSES


@checks(BLINDS, *_WORKER_KINDS, shows_as=symptoms.NO_LABEL)
def blinds_an_operator(discovery: Obj, manifests: ManifestSet) -> Faults:
    if not _is_only_worker(discovery, manifests):
        return
    worker = Worker(discovery)
    for operator, labels, classes in _finders():
        # A label has the vendor alone, or the class and the vendor.
        fields = [DEFAULT_LABEL_FIELDS[-len(nfd.pci_label_values(label)) :] for label in labels]
        is_needed = operator in manifests.stack.operators and not is_given(manifests, *labels)
        if is_needed and (cause := worker.shortfall(fields, classes)):
            yield Fault(
                f"{cause}, so the {operator.title} never sees {labels[0]}",
                config_path(discovery),
                about=labels[0],
            )
    for obj, label in _selected_labels(manifests):
        values = nfd.pci_label_values(label)
        if values and not _fits(values, worker) and not is_given(manifests, label):
            fields_now = ", ".join(worker.fields)
            message = f"deviceLabelFields is [{fields_now}], so {key_of(obj)} never sees {label}"
            yield Fault(message, config_path(discovery), about=label)


def _fits(values: list[str], worker: Worker) -> bool:
    """A label has a value for each field, and only the class stands before the vendor."""
    if len(values) != len(worker.fields):
        return False
    names_a_vendor = "vendor" in worker.fields and any(value in _VENDORS for value in values)
    return not names_a_vendor or values[1 if "class" in worker.fields else 0] in _VENDORS


def _selected_labels(manifests: ManifestSet) -> Iterator[tuple[Obj, str]]:
    for placement in manifests.stack.operated:
        yield from ((placement.manifest, label) for label in placement.selector)
    for config in manifests.desired.of(kinds.SRIOV_OPERATOR_CONFIG):
        # The schema's rule reports one that is malformed.
        with suppress(MalformedError):
            selector = mapping(config, "spec", "configDaemonNodeSelector")
            yield from ((config, label) for label in selector)


@checks(NO_INFINIBAND, *_WORKER_KINDS, shows_as=symptoms.NO_LABEL)
def misses_infiniband(discovery: Obj, manifests: ManifestSet) -> Faults:
    if not _is_only_worker(discovery, manifests):
        return
    policies, worker = manifests.stack.of(NicPolicy), Worker(discovery)
    if not policies or worker.covers(_INFINIBAND) or is_given(manifests, rdma.NFD_LABEL):
        return
    plugins = (plugin for policy in policies for plugin in policy.plugins)
    selectors = [
        entry.get("selectors") for plugin in plugins for entry in plugin.resources.values()
    ]
    names_it = re.search(r"'(?:ib[ps]?\d|infiniband')", str(selectors))
    if names_it or manifests.desired.of(kinds.IPOIB_NETWORK, kinds.SRIOV_IB_NETWORK):
        yield Fault(
            f"a node with only InfiniBand ports never gets {rdma.NFD_LABEL}",
            config_path(discovery),
            about=rdma.NFD_LABEL,
        )


@checks(PCI_ID_FORM, *NFD_KINDS, kinds.CONFIG_MAP, shows_as=symptoms.NO_LABEL)
def unmatchable_ids(obj: Obj, manifests: ManifestSet) -> Faults:
    for rule in manifests.rules_in(obj):
        for attribute in nfd.PCI_LABEL_FIELDS:
            for value in rule.pci_values.get(attribute, ()):
                if not re.fullmatch("[0-9a-f]{4}", value):
                    yield Fault(
                        f"{attribute} {value} matches no PCI device",
                        rule.path,
                        about=min(rule.labels, default=""),
                    )


@checks(PCI_ID_MISMATCH, *NFD_KINDS, kinds.CONFIG_MAP, shows_as=symptoms.NO_LABEL)
def device_of_another_vendor(obj: Obj, manifests: ManifestSet) -> Faults:
    for rule in manifests.rules_in(obj):
        vendors = rule.pci_values.get("vendor", [])
        if not vendors or not set(vendors) <= set(BY_PCI_ID):
            continue
        for device in rule.pci_values.get("device", ()):
            known = [card for vendor in _VENDORS for card in cards.with_device(vendor, device)]
            if known and all(card.vendor_id not in vendors for card in known):
                message = f"{device} is the {known[0].name}, and not of vendor {vendors[0]}"
                yield Fault(
                    message,
                    rule.path,
                    f"Match vendor {known[0].vendor_id}",
                    about=min(rule.labels, default=""),
                )


@checks(UNSUPPORTED, kinds.NODE_FEATURE_DISCOVERY, shows_as=symptoms.IGNORED.at("Discovery"))
def pinned_image(discovery: Obj, manifests: ManifestSet) -> Faults:
    if defect := pinned_image_defect(discovery, manifests.openshift):
        fix = "Remove it from OpenShift 4.17 on. Before that, use the tag of your OpenShift version"
        yield Fault(defect, OPERAND_IMAGE, fix, defect)
