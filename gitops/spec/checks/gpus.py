"""What holds for the GPUs of any vendor: the card, its mode, and the fields that have an effect."""

from collections.abc import Iterator

from gitops.catalog import card_limits, releases
from gitops.spec import installation
from gitops.spec.checks.fields import unread
from gitops.spec.driver_defaults import default_driver
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import Driver
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.vendors import VENDORS, vendor_of
from gitops.spec.vendors.vendor import Vendor

_OF_EVERY_VENDOR = ("model", "vendor", "deviceIds", "count", "mode", "selector")


def on_a_card_of(vendor: Vendor) -> str:
    """Completes "has no effect ..."."""
    title = vendor.names.title
    # A name in capitals is spoken letter by letter.
    vowels = "AEFHILMNORSX" if title.isupper() else "AEIOU"
    return f"on {'an' if title[0] in vowels else 'a'} {title} card"


def _group(spec: Cluster, name: str, group: NodeGroup, gpu: Gpu) -> Iterator[SpecFinding]:
    vendor, path = vendor_of(gpu), in_group(name, "gpu")
    yield from unread(gpu, path, (*_OF_EVERY_VENDOR, *vendor.fields), on_a_card_of(vendor))
    if gpu.mode not in vendor.modes:
        yield SpecFinding((*path, "mode"), *vendor.mode_refusal(gpu))
    # NFD finds a group by its card, unless its nodes are listed or labelled by an admin.
    is_gone = not group.present and (group.nodes or group.node_labels == "admin")
    if not (gpu.card.ids or spec.adopted or (is_gone and not vendor.keeps_label_when_absent)):
        yield SpecFinding(path, "needs a model, or a vendor and deviceIds")


def _unsupported_cards(spec: Cluster, vendor: Vendor) -> Iterator[SpecFinding]:
    operator = vendor.names.operator
    has_releases = operator.key in releases.RELEASES
    release = installation.release_of(spec, operator).version if has_releases else None
    for name, gpu in vendor.gpus(spec).items():
        for limit in (
            card_limits.platform_too_old(gpu.card, spec.platform),
            card_limits.operator_too_old(gpu.card, release),
        ):
            if limit:
                yield warning(in_group(name, "gpu", "model"), limit, defect=limit)


def _default_driver(spec: Cluster, vendor: Vendor) -> Iterator[SpecFinding]:
    operator = vendor.names.operator
    if isinstance(driver := default_driver(spec, operator), Driver):
        as_in_a_group, path = Gpu.model_construct(driver=driver), ("operators", operator.key)
        yield from unread(as_in_a_group, path, vendor.fields, on_a_card_of(vendor))


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if group.gpu:
            yield from _group(spec, name, group, group.gpu)
    for vendor in VENDORS:
        yield from _unsupported_cards(spec, vendor)
        yield from _default_driver(spec, vendor)
