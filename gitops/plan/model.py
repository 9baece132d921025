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

    #: `generated/` does not follow the spec. The plan is of the files as they are.
    STALE_GENERATED = "StaleGenerated"
    #: Merge `state: absent` first, or something is left behind or stuck.
    ABSENT_FIRST = "AbsentFirst"
    #: A node would be in two custom pools, or in two SriovNetworkPoolConfigs.
    NODE_UNMANAGED = "NodeUnmanaged"
    #: DOCA loads or unloads, which can cut a management link.
    PORTS_RESET = "PortsReset"
    #: A node goes from one group to another.
    NODE_MOVED = "NodeMoved"
    #: How the driver pods change owners.
    DRIVER_OBJECTS = "SwitchToNVIDIADriver"
    #: A new version, with the operators that do not support it.
    OPENSHIFT_VERSION = "OpenShiftVersion"
    #: An admin must taint, label, approve or restart something.
    MANUAL_STEP = "ManualStep"
    #: An edit does not reach what is already running.
    NOT_AUTOMATIC = "NotAutomatic"
    #: These objects stay until they are deleted by hand.
    NOT_PRUNED = "NotPruned"
    #: Pods are not evicted first.
    NO_DRAIN = "NoDrain"
    #: The forecast rests on a guess, such as the operator's release, or on a policy.
    ASSUMED = "Assumed"
    #: Pods, pools or SR-IOV policies could not be read from the cluster or the dump.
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
