"""A plan, as every view of it and the JSON document have it."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from gitops.contracts.base import Contract
from gitops.contracts.disruptions import Action as Action
from gitops.contracts.disruptions import Disruption as Disruption
from gitops.contracts.disruptions import Workload as Workload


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
