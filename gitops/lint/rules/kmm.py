"""KMM Modules that collide with another loader, or that KMM refuses."""

from collections.abc import Iterator

from gitops.catalog import amd, kmm, nfd
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping, text
from gitops.kube.objects import key_of
from gitops.kube.selectors import Labels
from gitops.kube.yaml.reader import FieldPath
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.overlap import overlaps
from gitops.lint.rules.shared import REFUSED, UNSUPPORTED
from gitops.stack.amd import read_device_config
from gitops.stack.kmm import Module, kernel_pattern, read_module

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
# Every node that has a use for AMD's driver has these, so they keep no two loaders apart.
_ANY_AMD_GPU = (amd.GPU_LABEL, nfd.pci_label(amd.VENDOR_ID))


@checks(SECOND_LOADER, kinds.MODULE)
def loaded_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    module = read_module(obj)
    for config in manifests.stack.device_configs:
        if (config.namespace, config.name) == (module.namespace, module.name):
            message = f"{key_of(config.manifest)} overwrites and deletes a Module of its own name"
            yield Fault(message, ("metadata", "name"), "Remove or rename the Module")
    for loader, name, selector in _other_loaders(module, manifests):
        if name in module.kernel_modules and _meet(module.selector, selector):
            place = ("spec", "moduleLoader", "container", "modprobe")
            yield Fault(f"{key_of(loader)} loads {name} on the same nodes", place)


def _meet(*selectors: Labels) -> bool:
    return overlaps(*({k: v for k, v in s.items() if k not in _ANY_AMD_GPU} for s in selectors))


def _other_loaders(module: Module, manifests: ManifestSet) -> Iterator[tuple[Obj, str, Labels]]:
    stack = manifests.stack
    for config in stack.device_configs:
        yield config.manifest, config.kernel_module, config.selector
    for other in map(read_module, manifests.before(module.manifest, kinds.MODULE)):
        yield from ((other.manifest, name, other.selector) for name in other.kernel_modules)
    for policy in stack.cluster_policies:
        if "driver" in policy.enabled:
            drivers = stack.nvidia_drivers if policy.uses_driver_objects else [policy.driver]
            yield from ((driver.manifest, "nvidia", driver.selector) for driver in drivers)
    yield from ((nic.manifest, "mlx5_core", {}) for nic in stack.nic_policies if nic.driver)


def _length(obj: Obj) -> int:
    """Of the name and namespace that go into KMM's labels. 0 where there is no Module."""
    key = key_of(obj)
    has_module = key.is_a(kinds.MODULE) or read_device_config(obj).kernel_module
    return len(key.name + key.namespace) if has_module else 0


def _too_long(length: int) -> Fault:
    message = f"name and namespace have {length} characters, and KMM takes {kmm.MAX_NAME_LENGTH}"
    return Fault(message, ("metadata", "name"), "Shorten the name")


@checks(REFUSED, kinds.MODULE, kinds.DEVICE_CONFIG)
def unusable_name(obj: Obj, _: ManifestSet) -> Faults:
    if (length := _length(obj)) > kmm.MAX_NAME_LENGTH + 1:
        yield _too_long(length)
    elif length and "." in key_of(obj).name:
        yield Fault("KMM's labels cannot hold a dot in the name", ("metadata", "name"), "Rename it")


@checks(UNSUPPORTED, kinds.MODULE, kinds.DEVICE_CONFIG)
def name_for_the_latest_releases(obj: Obj, _: ManifestSet) -> Faults:
    """They allow one character more."""
    if (length := _length(obj)) == kmm.MAX_NAME_LENGTH + 1:
        yield _too_long(length)


def _mappings(module: Module) -> Iterator[tuple[FieldPath, Obj, str]]:
    """Each with what the container says for all kernels, and its image."""
    for index, (entry, image) in enumerate(zip(module.mappings, module.images, strict=True)):
        place = ("spec", "moduleLoader", "container", "kernelMappings", index)
        yield place, module.container | entry, image


@checks(REFUSED, kinds.MODULE)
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


@checks(STALE_BUILD, kinds.MODULE)
def one_tag_for_all_kernels(obj: Obj, _: ManifestSet) -> Faults:
    for place, entry, image in _mappings(read_module(obj)):
        takes_many = any(wildcard in text(entry, "regexp") for wildcard in (".+", ".*"))
        if mapping(entry, "build") and takes_many and image and not {"$", "@"} & set(image):
            yield Fault(f"every kernel's build is pushed to {image}", place)
