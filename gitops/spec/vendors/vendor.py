"""A vendor turns a group's `gpu:` block into operators, labels, resources and host settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gitops.catalog import nfd, operators
from gitops.catalog.modes import Mode
from gitops.catalog.operators import Operator
from gitops.catalog.vendors import VendorNames
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import Driver
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup


@dataclass(frozen=True)
class GpuHostNeeds:
    blacklist: frozenset[str] = frozenset()
    #: The `vendor:device` ids that vfio-pci claims at boot, and its other options.
    vfio_ids: frozenset[str] = frozenset()
    vfio_options: frozenset[str] = frozenset()
    #: The modules that must load by themselves, and so may not be blacklisted.
    inbox_modules: frozenset[str] = frozenset()


class DriverObject(NamedTuple):
    """An object that is named after its group, in the namespace of the vendor's operator."""

    kind: Kind
    #: One sentence, for the head of its file.
    why: str
    spec: Obj


class UnreadField(NamedTuple):
    obj: Obj
    steps: tuple[str, ...]
    #: The kind that would have to say it instead.
    instead: Kind


class Vendor:
    """The defaults describe whole cards that go to containers. A vendor overrides the rest."""

    names: VendorNames
    modes: tuple[Mode, ...] = (Mode.CONTAINER,)
    #: The fields under `gpu` that it reads, beside those that name and count the card. One that a
    #: spec sets and that is not here is refused.
    fields: tuple[str, ...] = ()
    #: Those of their first words that it also reads under `allocation: dra`.
    dra_fields: tuple[str, ...] = ()
    #: Whether its operator cleans up only the nodes that still have the group's label.
    keeps_label_when_absent = False
    #: Whether the driver under its operator serves every node while no group uses the operator.
    has_driver_without_groups = False

    @property
    def operators(self) -> tuple[Operator, ...]:
        """The operators that its cards need."""
        return operators.NFD, self.names.operator

    @property
    def has_own_operator(self) -> bool:
        """Whether it has an operator, and its driver is no plain KMM Module."""
        return self.names.operator is not operators.KMM

    def is_operated(self, gpu: Gpu) -> bool:
        """Whether its operator prepares these cards, and not the host alone."""
        return True

    def groups(self, spec: Cluster) -> dict[str, NodeGroup]:
        """The groups that its operator serves, absent ones too."""
        return {
            name: group
            for name, group in spec.groups.items()
            if group.gpu and group.gpu.card.vendor == self.names.name
            if self.is_operated(group.gpu)
        }

    def gpus(self, spec: Cluster) -> dict[str, Gpu]:
        """The GPUs of each present group that its operator serves."""
        return {name: g.gpu for name, g in self.groups(spec).items() if g.present and g.gpu}

    def is_used(self, spec: Cluster) -> bool:
        is_listed = self.has_own_operator and spec.operators.listed(self.names.operator)
        return bool(is_listed or self.groups(spec))

    def stands_alone(self, spec: Cluster) -> bool:
        """Whether its operator is listed and no group uses it, so that it serves any node."""
        return self.is_used(spec) and not self.groups(spec)

    def unfit_defaults(self, gpu: Gpu, default: Driver) -> set[str]:
        """The fields of its default driver that are not for these cards, which have them all."""
        return set() if gpu.mode.has_driver else set(Driver.model_fields)

    def with_settings(self, spec: Cluster, gpu: Gpu) -> Gpu:
        """The cards as if they stated what their operator's other settings give every group."""
        return gpu

    def mode_refusal(self, gpu: Gpu) -> tuple[str, str]:
        """Why a mode that is not among `modes` is refused, and what to say instead."""
        return f"is not rendered for {gpu.card.name}", f"use {' or '.join(self.modes)}"

    def container_resources(self, gpu: Gpu) -> dict[str, int]:
        """What one node advertises. With no count, as if it had one card."""
        return {self.names.gpu_resource: gpu.count or 1}

    def passthrough_name(self, gpu: Gpu) -> str:
        """What VMs request, unless the spec gives a name. Empty where none is known."""
        return self.names.passthrough_resources.get(gpu.mode, "")

    def hardware_rules(self, spec: Cluster) -> dict[str, dict[str, list[str]]]:
        """The labels that NFD is to give, each with the attributes of a device that earns it."""
        match = {"vendor": [self.names.pci_id], "class": list(self.names.pci_classes)}
        return {nfd.pci_label(self.names.pci_id): match}

    def hardware_labels(self, gpu: Gpu) -> dict[str, str]:
        """The labels from `hardware_rules` that a group's driver selects on too."""
        return {}

    def setting_labels(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> dict[str, str]:
        """The labels that tell its operator what to do with a node."""
        return {}

    def unchecked_labels(self, spec: Cluster) -> dict[str, dict[str, str]]:
        """Each group's labels that its operator sets too, so that the verdict expects none."""
        return {}

    def unread_fields(self, spec: Cluster, built: list[Obj]) -> list[UnreadField]:
        """What a built overlay sets in vain, since the groups' drivers differ."""
        return []

    def host_needs(self, spec: Cluster, group: NodeGroup, gpu: Gpu) -> GpuHostNeeds:
        return GpuHostNeeds()

    def eviction_taint(self, gpu: Gpu) -> Obj | None:
        """A taint that empties a node while its cards are set up, which NFD must outlast."""
        return None

    def rollout(self, spec: Cluster, gpu: Gpu) -> str:
        """`automatic` or `manual`: the stated one, unless it cannot work on this cluster."""
        return gpu.driver.rollout

    def module_kind(self, gpu: Gpu) -> Kind | None:
        """The kind of the group's object whose name KMM puts into labels, if there is one."""
        return None

    def driver_objects(
        self, name: str, gpu: Gpu, selector: dict[str, str], image: Callable[[str], str]
    ) -> Iterable[DriverObject]:
        """The manifests of one group. `image` gives the name by which the cluster pulls an image.

        A vendor that needs more than this has a module in `render`, and gives none here.
        """
        return ()
