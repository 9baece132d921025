"""A node under judgement: its live object, and what its group expects of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gitops.catalog.vendors import GPU_VENDORS, is_gpu_resource
from gitops.contracts.expectations import GroupExpectation
from gitops.judge import timestamps
from gitops.kube.fields import MalformedError, Obj, items, mapping, text
from gitops.kube.objects import holds, labels_of
from gitops.kube.units import parse_quantity

#: Stands in for the group of a node that has none. It expects nothing.
NO_GROUP = GroupExpectation(nodes=[])


@dataclass(frozen=True, eq=False)
class JudgedNode:
    name: str
    obj: Obj
    group_name: str = ""
    group: GroupExpectation = NO_GROUP

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels_of(self.obj)

    @cached_property
    def meant_labels(self) -> dict[str, str]:
        """Its labels and those that its group should have. A lost one must not spare it a chain."""
        return self.labels | self.group.labels if self.group.labels else self.labels

    @property
    def is_ready(self) -> bool:
        return holds(self.obj, "Ready")

    @cached_property
    def since(self) -> datetime | None:
        """When it last came up or went down."""
        return timestamps.transition(self.obj, "Ready") or timestamps.created(self.obj)

    @property
    def taints(self) -> list[Obj]:
        return items(self.obj, "spec", "taints")

    def taint(self, key: str) -> Obj:
        return next((taint for taint in self.taints if taint.get("key") == key), {})

    def info(self, key: str) -> str:
        return text(self.obj, "status", "nodeInfo", key)

    @cached_property
    def allocatable(self) -> dict[str, int]:
        return self._devices("allocatable")

    @cached_property
    def capacity(self) -> dict[str, int]:
        return self._devices("capacity")

    @property
    def has_served(self) -> bool:
        """Whether it has ever advertised what is expected of it. The kubelet keeps the key."""
        if names := tuple(self.group.resources):
            return any(resource.startswith(names) for resource in self.capacity)
        return any(map(is_gpu_resource, self.capacity))

    @property
    def offered(self) -> list[str]:
        """The resources of which a plugin reports some, healthy or not."""
        return [name for name, count in self.capacity.items() if count]

    @cached_property
    def advertised_gpus(self) -> list[str]:
        return sorted(
            n for n, count in self.allocatable.items() if count > 0 and is_gpu_resource(n)
        )

    @cached_property
    def gpu_vendors(self) -> set[str]:
        """The PCI vendors whose GPUs its labels or its resources show."""
        return {
            vendor.pci_id
            for vendor in GPU_VENDORS
            if vendor.is_labelled(self.labels) or any(map(vendor.is_gpu_resource, self.capacity))
        }

    def disturbed_by(self, obj: Obj | None) -> datetime | None:
        """The last write to an object that can explain why the node lacks something."""
        return timestamps.edited(obj) if self.has_served else timestamps.changed(obj)

    def expects(self, resources: Iterable[str]) -> bool:
        return any(self.group.resources.get(resource, 0) != 0 for resource in resources)

    def _devices(self, field: str) -> dict[str, int]:
        counts = {}
        for resource, value in mapping(self.obj, "status", field).items():
            if "/" in resource:
                quantity = parse_quantity(value)
                if quantity is None or quantity != int(quantity):
                    raise MalformedError(f"{field} {resource} is no whole quantity")
                counts[resource] = int(quantity)
        return counts
