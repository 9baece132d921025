"""A group's GPUs: the card, how it is handed out, and how it is split."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    model_validator,
)

from gitops.catalog import cards, mig, vendors
from gitops.catalog import vgpu as vgpu_types
from gitops.catalog.cards import Card
from gitops.catalog.mig_layouts import Part, filled_with
from gitops.catalog.modes import Mode
from gitops.errors import did_you_mean
from gitops.spec.models import values as v
from gitops.spec.models.drivers import Driver
from gitops.spec.models.values import ANY_CASE, DISTINCT, Model, OneOf


def _card_name(name: str, gpu: ValidationInfo) -> str:
    found = cards.named(name)
    if len(found) > 1:
        raise v.invalid(f"{name!r} is ambiguous", "say " + " or ".join(c.name for c in found))
    if not found:
        last_word = name.rpartition(" ")[2]
        known = [card.name for card in cards.of_same_maker(name, gpu.data.get("vendor"))]
        nearest = did_you_mean(name, known) or did_you_mean(last_word, known)
        hint = nearest or "give vendor and deviceIds instead of model"
        raise v.invalid(f"{name!r} is no card in the catalogue", hint)
    return found[0].name


def _vendor_name(value: Any) -> Any:
    known = vendors.BY_PCI_ID.get(value.lower()) if isinstance(value, str) else None
    return known.name if known else value


def _short_form(key: str) -> Any:
    return lambda value: value if isinstance(value, dict | Model) else {key: value}


GpuDirect = Annotated[Literal["rdma", "dma-buf", "storage", "gdrcopy"], ANY_CASE]
_Vendor = Annotated[str, OneOf(vendors.BY_NAME), BeforeValidator(_vendor_name)]
_Profile = Annotated[
    str,
    AfterValidator(lambda text: text.lower().removeprefix("all-")),
    v.shaped(rf"\dg\.\d+gb|{mig.BALANCED}", "a MIG profile, such as 1g.10gb"),
]
_Partition = Annotated[str, AfterValidator(lambda text: text.lower().replace("_", "-"))]


class MigCards(Model):
    cards: Annotated[list[NonNegativeInt], DISTINCT] | None = Field(
        None, min_length=1, description="Indexes of the cards, from 0. Absent means all."
    )
    profiles: dict[_Profile, v.Count] = Field(
        min_length=1, description="Instances on each of these cards, by profile."
    )


class Mig(Model):
    profile: _Profile | None = Field(
        None, description="Fill every card with one profile, or with the `balanced` mix."
    )
    layout: list[MigCards] = Field([], description="A custom layout. Other cards stay whole.")
    strategy: Annotated[Literal["single", "mixed"], ANY_CASE] | None = Field(
        None,
        description="`single` advertises nvidia.com/gpu, and `mixed` a name for each profile. "
        "Absent is `single` for one `profile`. All groups must agree.",
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.profile) == bool(self.layout):
            raise v.invalid("needs either profile or layout")
        return self

    @property
    def naming(self) -> str:
        return self.strategy or ("mixed" if self.profile in (None, mig.BALANCED) else "single")

    def parts(self, card: Card) -> list[Part]:
        if self.profile:
            return filled_with(card, self.profile)
        return [Part(part.cards, part.profiles) for part in self.layout]


class TimeSlicing(Model):
    replicas: int = Field(ge=2, le=1000, description="Pods that share one GPU or MIG instance.")
    rename: bool = Field(False, description="Add `.shared` to the resource's name.")


class Mps(Model):
    replicas: int = Field(
        ge=2,
        le=cards.MOST_MPS_CLIENTS,
        description="Pods that share one card, each with an equal part of its memory and threads.",
    )
    rename: bool = Field(False, description="Add `.shared` to the resource's name.")


def _vgpu_type(text: str) -> str:
    """Also takes a host's name for it, such as `NVIDIA A10-4Q`, in any case."""
    word = "".join(text.split()[-1:]).upper()
    return next((name for name in vgpu_types.BY_NAME if name.upper() == word), text)


class Vgpu(Model):
    type: Annotated[str, Field(max_length=100), AfterValidator(_vgpu_type)] = Field(
        description="What fills each card, such as `A10-4Q`. The support table lists them."
    )
    manager_image: v.Image = Field(
        description="Your build of the vGPU manager. The operator adds the nodes' OS to a tag."
    )
    pull_secret: v.DottedName | None = Field(None, description="For that image.")


class DevicePlugin(Model):
    enabled: bool = Field(
        True,
        description="Off in a passthrough mode, KubeVirt advertises the devices. An NVIDIA card "
        "is then bound to vfio-pci by the MachineConfig, with no vendor operator.",
    )
    image: v.Image | None = Field(None, description="AMD: the plugin. Passthrough needs one.")
    naming: Annotated[Literal["single", "mixed"], ANY_CASE] | None = Field(
        None,
        description="AMD: `single` advertises amd.com/gpu, and `mixed` a name for the partition "
        "or mode. Absent is `single` for containers and `mixed` for passthrough.",
    )


class Gpu(Model):
    vendor: _Vendor | None = Field(None, description="For a card that the catalogue lacks.")
    model: Annotated[str, Field(max_length=100), AfterValidator(_card_name)] | None = Field(
        None, description="The card, by its name in the support table or its marketing name."
    )
    device_ids: Annotated[list[v.PciId], DISTINCT] = Field([], description="That card's PCI ids.")
    vf_device_id: v.PciId | None = Field(None, description="The id of its virtual functions.")
    count: int | None = Field(
        None, ge=1, le=256, description="PCI devices in each node. Absent passes any above zero."
    )
    mode: Annotated[Mode, OneOf(Mode)] = Field(
        Mode.CONTAINER,
        description="Who uses it: pods, or VMs by VF, whole or as vGPUs.",
    )
    allocation: Annotated[Literal["device-plugin", "dra"], ANY_CASE] = Field(
        "device-plugin", description="`dra` offers the cards to ResourceClaims, with no plugin."
    )
    selector: dict[v.LabelKey, v.LabelValue] | None = Field(
        None,
        min_length=1,
        description="What its DeviceConfig or NVIDIADriver selects, if not the group's own labels. "
        "The nodes must have these. Groups with one selector and driver share an NVIDIADriver.",
    )
    driver: Driver = Field(default_factory=Driver.blank, description="The kernel driver.")
    device_plugin: DevicePlugin = Field(
        default_factory=DevicePlugin.blank, description="What advertises the devices."
    )
    resource_name: v.ResourceName | None = Field(
        None, description="The name that VMs request, where KubeVirt or NVIDIA advertises it."
    )
    metrics: bool | None = Field(
        None,
        description="Run the metrics exporter. Absent is off for AMD and on for NVIDIA, whose "
        "exporter serves all groups if one wants it.",
    )
    labeller: bool = Field(True, description="AMD: run the node labeller.")
    guest: bool = Field(False, description="AMD: the nodes are VMs that see virtual functions.")
    vfs: int = Field(1, ge=1, le=32, description="AMD: virtual functions that GIM makes per card.")
    partition: _Partition | None = Field(None, description="AMD: such as `cpx-nps4`.")
    gpu_direct: Annotated[list[GpuDirect], DISTINCT] = Field(
        [], description="NVIDIA: GPUDirect features. `rdma` brings the DOCA driver."
    )
    mig: (
        Annotated[Mig, BeforeValidator(_short_form("profile"), json_schema_input_type=Mig | str)]
        | None
    ) = Field(None, description="NVIDIA: MIG. A bare profile stands for `profile`.")
    time_slicing: (
        Annotated[
            TimeSlicing,
            BeforeValidator(_short_form("replicas"), json_schema_input_type=TimeSlicing | int),
        ]
        | None
    ) = Field(None, description="NVIDIA: time slicing. A bare number stands for `replicas`.")
    mps: (
        Annotated[Mps, BeforeValidator(_short_form("replicas"), json_schema_input_type=Mps | int)]
        | None
    ) = Field(None, description="NVIDIA: sharing by MPS. A bare number stands for `replicas`.")

    vgpu: Vgpu | None = Field(None, description="NVIDIA: what the mode `vgpu` needs.")

    @model_validator(mode="after")
    def _names_one_card(self) -> Self:
        if not self.model:
            if not self.vendor:
                raise v.invalid("needs a model, or a vendor and deviceIds")
        elif self.device_ids or self.vf_device_id:
            raise v.invalid("has both a model and PCI ids", "the model gives the ids: keep one")
        elif self.vendor not in (None, self.card.vendor):
            raise v.invalid(f"{self.model} is not made by {self.vendor}", "leave vendor out")
        return self

    @property
    def card(self) -> Card:
        if self.model:
            return cards.BY_NAME[self.model]
        ids = tuple(sorted(self.device_ids))
        name = f"card {ids[0]}" if ids else "GPU"
        return Card(name, self.vendor or "", ids, self.vf_device_id or "")

    @property
    def uses_dra(self) -> bool:
        return self.allocation == "dra"

    @property
    def has_device_plugin(self) -> bool:
        return self.device_plugin.enabled and not self.uses_dra

    @property
    def sharing(self) -> TimeSlicing | Mps | None:
        return self.mps or self.time_slicing

    @property
    def sharing_method(self) -> str:
        """The key of that field, which the device plugin's config has too."""
        return "mps" if self.mps else "timeSlicing"

    @property
    def visible_ids(self) -> tuple[str, ...]:
        """The device ids that a node shows before any driver runs."""
        return (self.card.vf_id,) if self.guest else self.card.ids

    @property
    def passed_ids(self) -> tuple[str, ...]:
        """The device ids that go to VMs on vfio-pci."""
        if not self.mode.binds_vfio:
            return ()
        return (self.card.vf_id,) if self.mode.makes_vfs else self.card.ids

    @property
    def vgpu_type(self) -> vgpu_types.VgpuType | None:
        """None in another mode, or for a type that no card has."""
        stated = self.vgpu if self.mode is Mode.VGPU else None
        return vgpu_types.BY_NAME.get(stated.type) if stated else None

    @property
    def unknown_mig_profiles(self) -> list[str]:
        """The stated profiles that the card lacks. While there are any, nothing can be counted."""
        if self.mig is None or (self.mig.profile == mig.BALANCED and self.card.mig):
            return []
        named = {profile for part in self.mig.layout for profile in part.profiles}
        return sorted((named or {self.mig.profile or ""}) - self.card.mig.keys())

    def mig_instances(self) -> tuple[Counter[str], int]:
        """One node's MIG instances by profile, and the cards left whole. No count means one."""
        total = self.count or 1
        if self.mig is None:
            return Counter(), total
        parts = [
            (len(p.cards) if p.cards else total, p.profiles) for p in self.mig.parts(self.card)
        ]
        instances: Counter[str] = Counter()
        for split, profiles in parts:
            instances.update({profile: split * each for profile, each in profiles.items()})
        return instances, total - sum(split for split, _ in parts)
