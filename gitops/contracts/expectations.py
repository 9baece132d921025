"""What the judge must know that no operator's object says."""

from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from gitops.contracts.base import Contract, Duration, Time
from gitops.kube.fields import Obj
from gitops.kube.objects import labels_of, name_of
from gitops.kube.selectors import has_labels


class Step(StrEnum):
    """The kinds of waiting, each with its own deadline."""

    SYNC = "sync"
    INSTALL = "install"
    REBOOT = "reboot"
    BUILD = "build"
    DRIVER = "driver"
    POD = "pod"
    SETTLE = "settle"


DEFAULT_DEADLINES = {
    # Argo CD polls every three minutes, and an operator then needs a pass of its own.
    Step.SYNC: timedelta(minutes=10),
    Step.INSTALL: timedelta(minutes=15),
    # A drain, and a server that takes a quarter of an hour to test its memory.
    Step.REBOOT: timedelta(minutes=60),
    Step.BUILD: timedelta(minutes=45),
    # NVIDIA's and DOCA's driver pods compile their modules as they start.
    Step.DRIVER: timedelta(minutes=30),
    Step.POD: timedelta(minutes=10),
    # NFD looks once a minute, and the kubelet reports devices within seconds.
    Step.SETTLE: timedelta(minutes=5),
}


class Maintenance(Contract):
    reason: str = Field(min_length=1, description="Why the node is out of service.")
    until: Time = Field(description="When the node counts again. A date means 00:00 UTC.")


class IgnoreRule(Contract):
    kind: str = Field(min_length=1, description="Kind of the objects whose drift is ignored.")
    name: str | None = Field(None, description="One object's name. Absent means any.")
    namespace: str | None = Field(None, description="One namespace. Absent means any.")
    path: str | None = Field(
        None, description="A field and all below it, as reports print it. Absent means all drift."
    )
    reason: str = Field(min_length=1, description="Why this drift is accepted.")


class HealthConditions(Contract):
    fail: list[str] = Field(
        default_factory=list, description="More types that fail a node while they are True."
    )
    ignore: list[str] = Field(default_factory=list, description="Types that never fail a node.")


class GroupExpectation(Contract):
    nodes: list[str] | None = Field(None, description="The group's nodes, by name.")
    selector: dict[str, str] | None = Field(None, description="Labels that select its nodes.")
    min_nodes: NonNegativeInt = Field(1, description="The fewest nodes the selector may match.")
    state: Literal["present", "absent"] = Field(
        "present", description="`absent` wants nothing left of the group's drivers and devices."
    )
    resources: dict[str, NonNegativeInt | None] = Field(
        default_factory=dict,
        description="Allocatable count on each node, by resource or by DRA driver. Null is any "
        "above zero.",
    )
    devices: dict[str, NonNegativeInt | None] = Field(
        default_factory=dict,
        description="PCI functions in each node, by `vendor:device`; `a|b` counts both ids "
        "together. Null is any number above zero.",
    )
    labels: dict[str, str] = Field(
        default_factory=dict,
        description="Labels that each node must carry for the operators to select it.",
    )
    pool: str | None = Field(None, description="The MachineConfigPool that its nodes belong in.")
    node_pool: str | None = Field(None, description="Its entry in `nodePools`.")
    rollout: Literal["automatic", "manual"] = Field(
        "automatic", description="Under `manual`, a working node may stay on the previous driver."
    )

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if (self.nodes is None) == (self.selector is None):
            raise ValueError("needs either nodes or a selector")
        return self

    def holds(self, node: Obj) -> bool:
        if self.selector is None:
            return name_of(node) in self._listed
        return has_labels(self.selector, labels_of(node))

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.nodes or ())


class NodePoolSettings(Contract):
    machine_configs: dict[str, dict[str, Any]] = Field(
        default_factory=dict, description="The `spec` of each MachineConfig, by its name."
    )
    kubelet: dict[str, Any] = Field(default_factory=dict, description="The kubelet's settings.")


class Expectations(Contract):
    api_version: Literal["gpu-gitops/v1"] = Field("gpu-gitops/v1", description="The format.")
    kind: Literal["Expectations"] = Field("Expectations", description="The document's kind.")
    cluster: str = Field(min_length=1, description="The name that verdicts carry.")
    openshift: str | None = Field(None, description="The OpenShift release rendered for.")
    topology: str | None = Field(None, description="`hosted` where the control plane is.")
    defaults: int = Field(1, description="The edition rendered under, which `import` keeps.")
    operator_namespaces: dict[str, str] = Field(
        default_factory=dict,
        description="Where each operator runs that the manifests use and do not install.",
    )
    node_groups: dict[str, GroupExpectation] = Field(
        default_factory=dict,
        description="The nodes to judge. With none, those that the manifests select are judged.",
    )
    added_groups: dict[str, GroupExpectation] = Field(
        default_factory=dict,
        description="In place of `nodeGroups`: groups beside the nodes that the manifests select.",
    )
    node_pools: dict[str, NodePoolSettings] = Field(
        default_factory=dict,
        description="A hosted cluster's host settings, as its NodePools are to hold them.",
    )
    maintenance: dict[str, Maintenance] = Field(
        default_factory=dict, description="Nodes that stay out of the top state for a time."
    )
    deadlines: dict[str, Duration] = Field(
        default_factory=dict, description="How long each step may be Progressing."
    )
    ignore_drift: list[IgnoreRule] = Field(
        default_factory=list, description="Drift that is counted, and is no finding."
    )
    health_conditions: HealthConditions = Field(
        default_factory=HealthConditions,
        description="Node conditions of a site's own health monitors, beside the built-in ones.",
    )

    @model_validator(mode="before")
    @classmethod
    def _added_groups_are_groups(cls, data: Any) -> Any:
        """They have a key of their own, or an older reader would judge no other node."""
        added = data.get("addedGroups") if isinstance(data, dict) else None
        return {"nodeGroups": added} | data if added else data

    @property
    def lists_every_node(self) -> bool:
        """Whether a node that is in no group is none of Git's concern."""
        return bool(self.node_groups and not self.added_groups)

    @property
    def is_hosted(self) -> bool:
        return self.topology == "hosted"

    def deadline(self, step: Step) -> timedelta:
        return self.deadlines.get(step, DEFAULT_DEADLINES[step])
