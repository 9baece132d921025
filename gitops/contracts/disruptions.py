"""What a change does to running work, as `plan` and `preflight` both state it."""

from enum import StrEnum
from typing import Literal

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
