"""A plan, as every view of it and the JSON document have it."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from gitops.contracts.base import Contract


class Action(StrEnum):
    """Worst first. What the rules do not know may be anything up to a reboot."""

    REBOOT = "Reboot"
    UNKNOWN = "Unknown"
    DRAIN = "Drain"
    DRIVER_RELOAD = "DriverReload"
    POD_RESTART = "PodRestart"
    RESOURCE_REMOVED = "ResourceRemoved"

    @property
    def rank(self) -> int:
        return list(Action).index(self)

    def meets(self, threshold: "Action") -> bool:
        return self is Action.UNKNOWN or self.rank <= threshold.rank


class NoteReason(StrEnum):
    """Why a reviewer should read a note, the most pressing first."""

    STALE_GENERATED = "StaleGenerated"
    ABSENT_FIRST = "AbsentFirst"
    NODE_UNMANAGED = "NodeUnmanaged"
    PORTS_RESET = "PortsReset"
    NODE_MOVED = "NodeMoved"
    DRIVER_OBJECTS = "SwitchToNVIDIADriver"
    OPENSHIFT_VERSION = "OpenShiftVersion"
    MANUAL_STEP = "ManualStep"
    NOT_AUTOMATIC = "NotAutomatic"
    NOT_PRUNED = "NotPruned"
    NO_DRAIN = "NoDrain"
    ASSUMED = "Assumed"
    NOT_READ = "NotRead"


class Note(Contract):
    reason: NoteReason
    message: str


class FieldChange(Contract):
    path: str
    old: Any = None
    new: Any = None


class ChangedObject(Contract):
    type: Literal["Added", "Modified", "Removed"]
    api_version: str
    kind: str
    namespace: str
    name: str
    fields: list[FieldChange]


class Workload(Contract):
    kind: Literal["Pod", "VirtualMachine"]
    namespace: str
    name: str
    node: str


class Disruption(Contract):
    action: Action
    cause: str
    pool: str | None = None
    group: str | None = None
    nodes: list[str] = Field(default_factory=list)
    #: Nodes whose names only the cluster knows, in words.
    other_nodes: list[str] = Field(default_factory=list)
    #: The most that go at one time: a number, a percentage or `all`. None where no node goes.
    at_once: int | str | None = None
    #: Whether it may turn out milder.
    worst_case: bool = False
    #: What must happen first, where the sync alone does not cause it.
    waits_for: str | None = None
    #: The name that workloads can no longer request.
    resource: str | None = None
    #: None where no cluster was read.
    evicts: list[Workload] | None = None


class ClusterPlan(Contract):
    name: str
    type: Literal["Added", "Modified", "Removed"] = "Modified"
    changes: list[ChangedObject] = Field(default_factory=list)
    disruptions: list[Disruption] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.disruptions or self.notes)

    @property
    def rank(self) -> int:
        return min((d.action.rank for d in self.disruptions), default=len(Action))

    def meeting(self, threshold: Action) -> list[Disruption]:
        return [d for d in self.disruptions if d.action.meets(threshold)]


class Plan(Contract):
    api_version: Literal["gpu-gitops/v1"] = "gpu-gitops/v1"
    kind: Literal["Plan"] = "Plan"
    #: The commit that the working tree was compared with.
    base: str = ""
    #: Those that change, worst first.
    clusters: list[ClusterPlan] = Field(default_factory=list)
    unchanged: list[str] = Field(default_factory=list)
