"""What a KMM Module loads, where, and from which image."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import Template
from typing import Any

from gitops.catalog import kmm, operators
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, mapping, strings, text, text_map
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.quoting import one_line
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.components import Component, Placement, Stack
from gitops.stack.defaults.others import MODULE
from gitops.stack.field_effects import fields_under
from gitops.stack.listings import Listing, module_listings, operand_listings
from gitops.stack.machine_configs import module_name

_MAX_REPEAT = 1000
_TOKEN = re.compile(r"\\.|\[:\w+:\]|\(\?<?[=!]|\(\?<|\{[\d,]+\}", re.DOTALL)
_IN_PYTHON = {
    r"\z": r"\Z",
    "(?<": "(?P<",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:alpha:]": "A-Za-z",
    "[:alnum:]": "0-9A-Za-z",
    "[:word:]": r"\w",
}


def kernel_name(kernel: str) -> str:
    """KMM drops the plus that marks a kernel built from a changed tree."""
    return kernel.removesuffix("+")


def tag_kernel(kernel: str) -> str:
    """A kernel's name as KMM writes it into a tag, which cannot hold the plus of `+rt`."""
    return re.sub(r"[^A-Za-z0-9._-]", "_", kernel_name(kernel))


@dataclass(frozen=True)
class Module(Placement):
    manifest: Obj
    name: str
    namespace: str
    selector: dict[str, str]
    tolerations: list[Obj]
    container: Obj
    modprobe: Obj
    mappings: list[Obj]
    version: str
    #: Whether KMM runs a device plugin for it.
    has_plugin: bool

    @property
    def kernel_modules(self) -> list[str]:
        order = strings(self.modprobe, "modulesLoadingOrder")
        return [module_name(m) for m in order or [text(self.modprobe, "moduleName")] if m]

    @property
    def images(self) -> list[str]:
        """Every image that it names, with variables left in."""
        return [self._image(entry) for entry in self.mappings]

    def mapping_for(self, kernel: str) -> Obj | None:
        return next((m for m in self.mappings if _maps(m, kernel_name(kernel))), None)

    def setting_for(self, kernel: str, name: str) -> Any:
        """A mapping's own value stands before that of the Module."""
        return (self.mapping_for(kernel) or {}).get(name) or self.container.get(name)

    def image_for(self, kernel: str) -> str:
        """The image that a node with this kernel loads. Empty if no mapping takes the kernel."""
        entry = self.mapping_for(kernel)
        if entry is None:
            return ""
        kernel = tag_kernel(kernel)
        x, y, z, *_ = [*re.split(r"[.,-]", kernel), "", ""]
        return Template(self._image(entry)).safe_substitute(
            KERNEL_FULL_VERSION=kernel,
            KERNEL_VERSION=kernel,
            KERNEL_XYZ=f"{x}.{y}.{z}",
            KERNEL_X=x,
            KERNEL_Y=y,
            KERNEL_Z=z,
            MOD_NAME=self.name,
            MOD_NAMESPACE=self.namespace,
        )

    def _image(self, entry: Obj) -> str:
        return text(entry, "containerImage") or text(self.container, "containerImage")

    def may_advertise(self, stack: Stack, resource: str, labels: Labels) -> bool:
        """Nothing in a Module says what its plugin advertises."""
        return self.has_plugin and has_labels(self.selector, labels)

    def loads(self, stack: Stack) -> Sequence[str]:
        return self.kernel_modules

    def has_driver_on(self, stack: Stack, labels: Labels) -> bool:
        return bool(self.container)

    def kmm_images(self) -> Sequence[str]:
        return self.images

    def config_maps(self) -> Iterable[str]:
        entries = (self.container, *self.mappings)
        return [text(entry, "build", "dockerfileConfigMap", "name") for entry in entries]


def _maps(entry: Obj, kernel: str) -> bool:
    if literal := text(entry, "literal"):
        return literal == kernel
    pattern = text(entry, "regexp")
    return bool(pattern) and kernel_pattern(pattern).search(kernel) is not None


def read_module(manifest: Obj) -> Module:
    container = mapping(manifest, "spec", "moduleLoader", "container")
    return Module(
        manifest=manifest,
        name=name_of(manifest),
        namespace=namespace_of(manifest),
        selector=text_map(manifest, "spec", "selector"),
        tolerations=items(manifest, "spec", "tolerations"),
        container=container,
        modprobe=mapping(container, "modprobe"),
        mappings=items(container, "kernelMappings"),
        version=text(container, "version"),
        has_plugin=bool(mapping(manifest, "spec", "devicePlugin")),
    )


def _translated(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("{") and any(int(n or 0) > _MAX_REPEAT for n in token[1:-1].split(",")):
        raise ValueError(f"a count is above {_MAX_REPEAT}")
    if token.startswith("(") and token.endswith(("=", "!")):
        raise ValueError("Go has no lookahead or lookbehind")
    return _IN_PYTHON.get(token, token)


@lru_cache(maxsize=256)
def kernel_pattern(pattern: str) -> re.Pattern[str]:
    """The regular expression of a kernel mapping, which KMM reads as Go does."""
    try:
        # Python warns of brackets that a later version may read otherwise.
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_TOKEN.sub(_translated, pattern))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        shown = one_line(pattern, 100)
        raise MalformedError(
            f"kernel mapping {shown!r} is no regular expression: {error}"
        ) from error


def _listings(component: Component, stack: Stack) -> Iterator[Listing]:
    for module in stack.of(Module):
        yield from module_listings(module.namespace)
        if module.has_plugin:
            yield from operand_listings(module.namespace)


_EFFECTS = (
    fields_under("", read="selector", pods="devicePlugin tolerations imageRepoSecret")
    | fields_under("", none="imageRebuildTriggerGeneration moduleLoader.serviceAccountName")
    | fields_under(
        "moduleLoader.container",
        driver="modprobe imagePullPolicy version",
        read="kernelMappings containerImage inTreeModulesToRemove inTreeModuleToRemove registryTLS",
        new_images="build sign kernelMappings.build kernelMappings.sign",
    )
)

COMPONENT = Component(
    operator=operators.KMM,
    deployment="kmm-operator-controller",
    kinds=(kinds.MODULE,),
    readers={kinds.MODULE: read_module},
    listings=_listings,
    effects={kinds.MODULE: _EFFECTS},
    field_defaults={kinds.MODULE: MODULE},
    driver_kind=kinds.MODULE,
    loads_through_kmm=True,
    ready_label_owner=kmm.owner_of_label,
    health_check="kmm",
)
