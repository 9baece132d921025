"""KMM Modules that collide with another loader, or that KMM refuses."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from gitops.catalog import kmm, nfd
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping, text
from gitops.kube.label_index import Required, required_by
from gitops.kube.objects import key_of, name_of
from gitops.kube.selectors import Labels
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import Rivals, overlaps
from gitops.lint.rules.shared import REFUSED, UNSUPPORTED
from gitops.stack.components import Placement
from gitops.stack.kmm import Module, kernel_pattern, read_module
from gitops.stack.known_components import MODULE_OWNERS

SECOND_LOADER = error(
    "second-loader",
    "A Module loads a kernel module that an operator or another Module loads on the same nodes, "
    "or has the name of the AMD operator's own.",
    "Remove the Module, or switch off the other driver",
)
STALE_BUILD = warning(
    "stale-build",
    "A Module builds for many kernels into one tag, so that a new kernel gets the old build.",
    "Put ${KERNEL_FULL_VERSION} in the tag",
)


def _by_name(manifests: ManifestSet) -> Iterator[tuple[str, int]]:
    placements = enumerate(manifests.stack.placements)
    return ((name_of(placement.manifest), index) for index, placement in placements)


def _by_loaded(manifests: ManifestSet) -> Iterator[tuple[str, int]]:
    for index, placement in enumerate(manifests.stack.placements):
        # It is reported at its own object.
        with suppress(MalformedError):
            yield from ((name, index) for name in placement.loads(manifests.stack))


def _loaders(manifests: ManifestSet, kernel_module: str) -> Rivals[int]:
    def required(index: int) -> Required:
        return required_by(_own(kernel_module, manifests.stack.placements[index].selector))

    return Rivals(manifests.under(kernel_module, _by_loaded), required)


def _near(module: Module, manifests: ManifestSet) -> Iterator[Placement]:
    """The placements that have its name, or that may load one of its kernel modules beside it."""
    loaders = (
        manifests.once(_loaders, name).beside(required_by(_own(name, module.selector)))
        for name in module.kernel_modules
    )
    for index, _ in groupby(heapq.merge(manifests.under(module.name, _by_name), *loaders)):
        yield manifests.stack.placements[index]


@checks(SECOND_LOADER, kinds.MODULE)
@pairwise
def loaded_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    module, stack = read_module(obj), manifests.stack
    for other in _near(module, manifests):
        key = key_of(other.manifest)
        if key.is_a(kinds.MODULE) and key >= key_of(obj):
            continue
        if key.is_a(*MODULE_OWNERS) and (key.namespace, key.name) == (
            module.namespace,
            module.name,
        ):
            message = f"{key} overwrites and deletes a Module of its own name"
            yield Fault(message, ("metadata", "name"), "Remove or rename the Module")
        for name in other.loads(stack):
            if name in module.kernel_modules and _meet(name, module.selector, other.selector):
                place = ("spec", "moduleLoader", "container", "modprobe")
                yield Fault(f"{key} loads {name} on the same nodes", place)


def _own(kernel_module: str, selector: Labels) -> Labels:
    """Each node with a use for a vendor's driver has its label, which keeps no loaders apart."""
    makers = [vendor for vendor in GPU_VENDORS if kernel_module in vendor.kernel_modules]
    common = [key for v in makers for key in (v.nfd_labels[0], nfd.pci_label(v.pci_id))]
    return {key: value for key, value in selector.items() if key not in common}


def _meet(kernel_module: str, *selectors: Labels) -> bool:
    return overlaps(*(_own(kernel_module, selector) for selector in selectors))


def _length(obj: Obj, manifests: ManifestSet) -> int:
    """The length of the name and namespace in KMM's labels. 0 where there is no Module."""
    key, placement = key_of(obj), manifests.placement(obj)
    has_module = key.is_a(kinds.MODULE) or (placement and placement.kmm_images())
    return len(key.name + key.namespace) if has_module else 0


def _too_long(length: int) -> Fault:
    message = f"name and namespace have {length} characters, and KMM takes {kmm.MAX_NAME_LENGTH}"
    return Fault(message, ("metadata", "name"), "Shorten the name")


@checks(
    REFUSED,
    *MODULE_OWNERS,
    shows_as=symptoms.REFUSED | symptoms.IGNORED | symptoms.NOT_APPLIED.at("Accepted"),
)
def unusable_name(obj: Obj, manifests: ManifestSet) -> Faults:
    if (length := _length(obj, manifests)) > kmm.MAX_NAME_LENGTH + 1:
        yield _too_long(length)
    elif length and "." in key_of(obj).name:
        yield Fault("KMM's labels cannot hold a dot in the name", ("metadata", "name"), "Rename it")


@checks(UNSUPPORTED, *MODULE_OWNERS)
def name_for_the_latest_releases(obj: Obj, manifests: ManifestSet) -> Faults:
    """KMM's latest releases allow one character more than the others."""
    if (length := _length(obj, manifests)) == kmm.MAX_NAME_LENGTH + 1:
        yield _too_long(length)


def _mappings(module: Module) -> Iterator[tuple[FieldPath, Obj, str]]:
    """Each kernel mapping's place, its settings over those for all kernels, and its image."""
    for index, (entry, image) in enumerate(zip(module.mappings, module.images, strict=True)):
        place = ("spec", "moduleLoader", "container", "kernelMappings", index)
        yield place, module.container | entry, image


@checks(REFUSED, kinds.MODULE, shows_as=symptoms.NOT_APPLIED.at("Accepted"))
def unusable_mapping(obj: Obj, _: ManifestSet) -> Faults:
    module = read_module(obj)
    for place, entry, image in _mappings(module):
        pattern = text(entry, "regexp")
        try:
            kernel_pattern(pattern)
        except MalformedError as fault:
            yield Fault(str(fault), (*place, "regexp"), "Correct the expression")
        builds, signs = mapping(entry, "build"), mapping(entry, "sign")
        if (builds or signs) and "@" in image:
            yield Fault("a build cannot be pushed to a digest", place, "Give a tag")
        if signs and not (
            builds
            or text(signs, "unsignedImage")
            or text(module.container, "sign", "unsignedImage")
        ):
            yield Fault("it has nothing to sign", place, "Add build or sign.unsignedImage")


@checks(STALE_BUILD, kinds.MODULE, shows_as=symptoms.POD_FAILS.at("Module"))
def one_tag_for_all_kernels(obj: Obj, _: ManifestSet) -> Faults:
    for place, entry, image in _mappings(read_module(obj)):
        takes_many = any(wildcard in text(entry, "regexp") for wildcard in (".+", ".*"))
        if mapping(entry, "build") and takes_many and image and not {"$", "@"} & set(image):
            yield Fault(f"every kernel's build is pushed to {image}", place)
