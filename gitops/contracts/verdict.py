"""The verdict: what `check` prints and what the reconciler commits."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from gitops.contracts.base import Contract, Time


class State(StrEnum):
    """Worst first. There will be no others."""

    NOT_READY = "NotReady"
    UNKNOWN = "Unknown"
    PROGRESSING = "Progressing"
    READY = "Ready"


SEVERITY = {state: rank for rank, state in enumerate(reversed(State))}


def worst(states: Iterable[State]) -> State:
    """Of no states at all, Unknown: nothing is Ready by being empty."""
    return max(states, key=SEVERITY.__getitem__, default=State.UNKNOWN)


def _unset(value: object) -> bool:
    return value is None


class Check(Contract):
    check: str = Field(description="The link of the chain.")
    state: State = Field(description="What the evidence shows.")
    reason: str = Field(description="A stable code. `gpu-gitops explain` gives its meaning.")
    cause: str | None = Field(
        None, exclude_if=_unset, description="A stable code for what explains it, where that shows."
    )
    message: str = Field("", description="What was found and wanted. Its wording may change.")
    next: str = Field("", description="The command to run or the step to take.")
    since: Time | None = Field(
        None,
        description="From when it is known to have held, by the cluster's timestamps or the "
        "status branch. Null where neither tells, and absent on a Ready check.",
    )
    deadline: Time | None = Field(
        None, exclude_if=_unset, description="When Progressing turns to NotReady."
    )
    caused_by: str | None = Field(
        None, exclude_if=_unset, description="The earlier link whose failure explains this one."
    )

    # With a return type, pydantic would take that for the model's schema.
    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """A check that an earlier release stored reads back as it was written."""
        fields = dump(self)
        if self.state is State.READY or "since" not in self.model_fields_set:
            fields.pop("since", None)
        return fields


class Excuse(Contract):
    reason: str = Field(description="`Maintenance`, `Joining` or `Leaving`.")
    message: str = Field("", description="Why, in words.")
    until: Time | None = Field(None, description="When the node counts again.")


class NodeVerdict(Contract):
    name: str = Field(description="The node.")
    group: str = Field("", description="Its group, or empty if the expectations give it none.")
    state: State = Field(description="The worst of its checks.")
    checks: list[Check] = Field(default_factory=list, description="Its links, in chain order.")
    excused: Excuse | None = Field(
        None, exclude_if=_unset, description="Why it stays out of the top state and the alerts."
    )

    @property
    def first_broken(self) -> Check | None:
        """The link to mend first: the earliest that has the node's state and no earlier cause."""
        broken = [check for check in self.checks if check.state is not State.READY]
        return min(broken, key=lambda c: (bool(c.caused_by), c.state != self.state), default=None)


class DriftType(StrEnum):
    MISSING = "Missing"
    MODIFIED = "Modified"
    ORPHANED = "Orphaned"


class FieldDrift(Contract):
    path: str = Field(description="The field, such as `spec.driver.version`.")
    desired: Any = Field(None, description="Its value in Git, or null if Git has none.")
    live: Any = Field(None, description="Its value in the cluster, or null if it has none.")
    manager: str | None = Field(None, description="Who set the live value, where known.")
    time: Time | None = Field(None, description="That manager's last change to the object.")


class Drift(Contract):
    api_version: str = Field(description="The object's API version.")
    kind: str = Field(description="Its kind.")
    namespace: str = Field("", description="Its namespace, or empty.")
    name: str = Field(description="Its name.")
    type: DriftType = Field(description="How Git and the cluster differ.")
    fields: list[FieldDrift] = Field(default_factory=list, description="What was modified.")
    ignored_because: str | None = Field(
        None, exclude_if=_unset, description="The reason of the rule that ignores it."
    )


class Notice(Contract):
    reason: str = Field(description="A stable code.")
    message: str = Field("", description="What was found.")
    nodes: list[str] = Field(default_factory=list, description="The nodes concerned, if any.")
    next: str = Field("", description="The command to run or the step to take.")


class Limit(Contract):
    reason: str = Field(description="A stable code.")
    message: str = Field("", description="What the API cannot show, or what was not read.")


class Installed(Contract):
    name: str = Field(description="OpenShift, an operator's package, or a driver.")
    version: str | None = Field(None, description="What runs. Null where none was seen to.")
    in_git: str | None = Field(
        None, exclude_if=_unset, description="What Git asks for, where that is something else."
    )


class NodeSet(Contract):
    card: str | None = Field(None, description="The model of their cards, where it shows.")
    drivers: list[Installed] = Field(default_factory=list, description="Their drivers.")
    kernel: str | None = Field(None, description="The kernel that they run.")
    nodes: list[str] = Field(default_factory=list, description="The nodes, by name.")


class Inventory(Contract):
    openshift: Installed | None = Field(None, description="Its version, where that was read.")
    operators: list[Installed] = Field(default_factory=list, description="The stack's operators.")
    node_sets: list[NodeSet] = Field(
        default_factory=list, description="Each distinct set of card, drivers and kernel."
    )


def versions_by_node(inventory: Inventory | None) -> dict[str, dict[str, str]]:
    """The known versions on each node, by name. The cluster's own stand under the empty name."""
    if inventory is None:
        return {}

    def known(installed: Iterable[Installed | None]) -> dict[str, str]:
        return {each.name: each.version for each in installed if each and each.version}

    found = {"": known([inventory.openshift, *inventory.operators])}
    for each in inventory.node_sets:
        others = (
            Installed(name="kernel", version=each.kernel),
            Installed(name="card", version=each.card),
        )
        found |= dict.fromkeys(each.nodes, known([*each.drivers, *others]))
    return found


class Verdict(Contract):
    api_version: Literal["gpu-gitops/v1"] = Field("gpu-gitops/v1", description="The format.")
    kind: Literal["Verdict"] = Field("Verdict", description="The document's kind.")
    cluster: str = Field(description="The cluster's name.")
    cluster_id: str | None = Field(
        None, exclude_if=_unset, description="The ClusterVersion's `clusterID`, where it was read."
    )
    state: State = Field(description="The worst of the cluster's checks and its unexcused nodes.")
    repository: str | None = Field(None, description="Where the manifests came from.")
    paths: list[str] = Field(default_factory=list, description="The paths that were built.")
    gpu_only: bool = Field(
        False, exclude_if=lambda value: not value, description="Whether `--gpu-only` cut the build."
    )
    load_restrictor: str | None = Field(
        None, exclude_if=_unset, description="`none` if the build had that `--load-restrictor`."
    )
    revision: str | None = Field(None, description="The commit judged.")
    manifest_digest: str | None = Field(None, description="Hash of the built objects.")
    observed_at: Time = Field(description="When the cluster was read.")
    valid_until: Time | None = Field(
        None, description="After this, readers take the verdict as Unknown. Null on a record."
    )
    checks: list[Check] = Field(default_factory=list, description="The cluster's own checks.")
    nodes: list[NodeVerdict] = Field(default_factory=list, description="Judged nodes, by name.")
    drift: list[Drift] = Field(default_factory=list, description="Where Git and cluster differ.")
    ignored_drift: list[Drift] = Field(default_factory=list, description="Drift under a rule.")
    warnings: list[Notice] = Field(default_factory=list, description="What leaves nodes Ready.")
    not_checked: list[Limit] = Field(default_factory=list, description="What is not covered.")
    inventory: Inventory | None = Field(
        None, exclude_if=_unset, description="What runs where. Absent if the cluster was not read."
    )

    @property
    def is_fine(self) -> bool:
        return self.state is State.READY and not self.drift
