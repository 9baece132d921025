"""The result of `preflight`, of which every output is a view."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from gitops.contracts.base import Contract
from gitops.contracts.disruptions import Disruption


class Outcome(StrEnum):
    """Worst first."""

    BLOCKED = "Blocked"
    UNKNOWN = "Unknown"
    #: Something happens, and needs no help.
    CHANGES = "Changes"
    FINE = "Fine"

    @property
    def rank(self) -> int:
        return list(Outcome).index(self)


class Topic(StrEnum):
    OPENSHIFT = "OpenShift"
    CHANNEL = "Channel"
    SUPPORT = "Support"
    KERNEL = "Kernel"
    DRIVER = "Driver"
    PIN = "Pin"
    CLUSTER = "Cluster"


class PreflightFinding(Contract):
    topic: Topic
    #: An operator, an object, a pool or a node.
    subject: str
    outcome: Outcome
    message: str
    next: str = ""
    #: True of all that is blocked, and of what is unknown and would cost nodes their devices.
    in_the_way: bool = False


class UpgradeStep(Contract):
    action: str
    disruptions: list[Disruption] = Field(default_factory=list)


class Preflight(Contract):
    api_version: Literal["gpu-gitops/v1"] = "gpu-gitops/v1"
    kind: Literal["Preflight"] = "Preflight"
    cluster: str
    #: None where neither the cluster nor the manifests say.
    from_: str | None = Field(alias="from")
    to: str
    outcome: Outcome
    findings: list[PreflightFinding]
    steps: list[UpgradeStep]

    @property
    def obstacles(self) -> list[PreflightFinding]:
        return [finding for finding in self.findings if finding.in_the_way]
