"""What ResourceSlices and ResourceClaims mean, as the scheduler reads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gitops.catalog.dra import DraDriver
from gitops.catalog.vendors import DRA_DRIVERS
from gitops.kube import kinds
from gitops.kube.device_selectors import Device
from gitops.kube.fields import Obj, flag, items, number, text
from gitops.kube.objects import is_terminating
from gitops.stack.components import Component, Stack
from gitops.stack.listings import Listing

_BARRING_EFFECTS = ("NoSchedule", "NoExecute")


@dataclass(frozen=True)
class Pool:
    """The newest generation of one driver's pool. The scheduler passes over any other."""

    name: str
    generation: int
    slices: list[Obj]

    @property
    def devices(self) -> list[Device]:
        return [
            Device(text(each, "spec", "driver"), self.name, entry)
            for each in self.slices
            for entry in items(each, "spec", "devices")
        ]

    @property
    def defect(self) -> str:
        """Why its devices cannot be counted. Empty if they can."""
        held = len(self.slices)
        stated = {number(each, "spec", "pool", "resourceSliceCount") for each in self.slices}
        if stated != {held}:
            return f"has {held} of {max(stated - {held})} slices"
        names = [device.name for device in self.devices]
        return "lists a device twice" if len(set(names)) < len(names) else ""


def pools_of(slices: Iterable[Obj]) -> list[Pool]:
    """Takes the slices of one driver on one node."""
    by_pool: dict[str, dict[int, list[Obj]]] = defaultdict(lambda: defaultdict(list))
    for each in (each for each in slices if not is_terminating(each)):
        generation = number(each, "spec", "pool", "generation")
        by_pool[text(each, "spec", "pool", "name")][generation].append(each)
    return [Pool(name, max(held), held[max(held)]) for name, held in sorted(by_pool.items())]


def device_type(device: Device) -> object:
    return device.attributes(device.driver).get("type")


def gpus_among(driver: DraDriver, devices: Iterable[Device]) -> list[Device]:
    """Leaves out the devices that are a GPU once more, or a part that could be cut from one."""
    return [
        device
        for device in devices
        if (type_ := device_type(device)) not in driver.other_types
        and (type_ == driver.whole_type or not items(device.fields, "consumesCounters"))
    ]


def bars_claims(taint: Obj) -> bool:
    """A taint with any other effect only informs."""
    return text(taint, "effect") in _BARRING_EFFECTS


def drivers_held(claim: Obj, *, as_admin: bool = False) -> set[str]:
    """The drivers whose devices a claim has taken, or else those that it only has access to."""
    results = items(claim, "status", "allocation", "devices", "results")
    return {text(each, "driver") for each in results if flag(each, "adminAccess") == as_admin}


def is_used(stack: Stack) -> bool:
    """Whether the manifests hand devices out by DRA, or wait for a group to stop doing so."""
    groups = stack.desired.expectations.node_groups.values()
    return any(placement.may_use_dra(stack) for placement in stack.placements) or any(
        name in DRA_DRIVERS for group in groups for name in group.resources
    )


def listings(stack: Stack, components: Iterable[Component]) -> Iterator[Listing]:
    """Nothing where DRA is not used, so that no other cluster is asked for more rights."""
    if is_used(stack):
        yield from map(Listing, (kinds.RESOURCE_SLICE, kinds.DEVICE_CLASS, kinds.DEVICE_TAINT_RULE))
        used = (c for c in components if c.operator in stack.operators)
        yield from (Listing(kind) for component in used for kind in component.dra_kinds)
