"""A component is one part of the GPU stack, such as an operator with its kinds.

The judge, the plan and the linter learn what manifests mean through these classes alone, so they
cannot disagree. `known_components.py` lists the components.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar, cast

from gitops.catalog import marks, openshift, operators
from gitops.catalog.operators import Operator
from gitops.contracts.expectations import GroupExpectation
from gitops.errors import BadInputError, Problem
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.kinds import Kind
from gitops.kube.label_index import LabelIndex, Required, required_by
from gitops.kube.objects import key_of, namespace_of
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.charts import deployments_of, names_openshift
from gitops.stack.defaults.table import Defaults
from gitops.stack.desired import Desired
from gitops.stack.field_effects import FieldEffect, Steps
from gitops.stack.kubevirt import host_devices
from gitops.stack.listings import Listing, operand_listings
from gitops.stack.machine_configs import host_config
from gitops.stack.networks import NETWORK_KINDS, read_network
from gitops.stack.node_pools import NodePool, read_node_pools
from gitops.stack.pod_settings import PodSettings
from gitops.stack.pools import read_pools
from gitops.stack.resources import Offer

_T = TypeVar("_T")
_P = TypeVar("_P", bound="Placement")

#: To test so many costs no more than to look a node's labels up.
_FEW_PLACEMENTS = 20


class Scope(Enum):
    """How many placements of one type can act on a node."""

    #: All that select it.
    ANY_NUMBER = auto()
    ONE_A_NODE = auto()
    #: One for the whole cluster, which finds its nodes by their hardware.
    ONE_A_CLUSTER = auto()
    #: None by itself: it is a part of another placement, which answers for it.
    PART = auto()


class NodePod(NamedTuple):
    """A DaemonSet that an operator makes for a placement, in that object's namespace."""

    daemon_set: str
    settings: PodSettings
    holds_driver: bool = False


class Placement:
    """An object in the manifests that puts a driver or a device plugin on nodes."""

    scope: ClassVar[Scope] = Scope.ANY_NUMBER
    #: What its operator wants of a node beside the selector.
    hardware_labels: ClassVar[Labels] = {}
    manifest: Obj
    #: Empty where it has none, which takes every node.
    selector: dict[str, str]

    def reaches(self, node: str, labels: Labels) -> bool:
        return has_labels(self.selector, labels)

    def example_labels(self) -> Iterator[dict[str, str]]:
        """The labels of each kind of node that it reaches."""
        yield {**self.hardware_labels, **self.selector}

    def profiles(self, stack: "Stack") -> Iterator[tuple[dict[str, str], object]]:
        """Each setting that a node picks by a label, with all the labels of such a node."""
        yield from ()

    def offer(self, stack: "Stack", labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        """What it advertises on a node that it reaches. With no labels, on any node.

        `pci_ids` are the node's devices, as `vendor:device`, where something states them.
        """
        return Offer()

    def may_advertise(self, stack: "Stack", resource: str, labels: Labels) -> bool:
        """Whether it accounts for a name that a node with these labels shows."""
        return self.reaches("", labels) and self.offer(stack, labels).allows(resource)

    def owns_resource_name(self, resource: str) -> bool:
        """Whether the name is of the form that only its plugin gives, whatever its settings."""
        return False

    def may_use_dra(self, stack: "Stack") -> bool:
        """Whether the devices of its nodes go, or may go, through DRA."""
        return False

    def bound_ids(self) -> list[str] | None:
        """The `vendor:device` ids that it puts on vfio-pci. None if it passes nothing through."""
        return None

    def loads(self, stack: "Stack") -> Sequence[str]:
        """The kernel modules that it loads."""
        return ()

    def has_driver_on(self, stack: "Stack", labels: Labels) -> bool:
        """Whether it loads a driver on a node that it reaches, which has these labels."""
        return bool(self.loads(stack))

    def kmm_images(self) -> Sequence[str]:
        """The images from which KMM loads its modules, with variables left in."""
        return ()

    def config_maps(self) -> Iterable[str]:
        """The names of those whose data counts as part of it."""
        return ()

    def toleration_fields(self) -> Sequence[str]:
        """Where it must tolerate a taint, for its driver and its plugin to run under that."""
        return ("spec.tolerations",)

    def node_pods(self) -> Sequence[NodePod]:
        """The pods that it runs on each node, in the order in which they come up.

        Only for a component that `is_judged_by_its_pods`. The last one advertises the devices.
        """
        return ()


@dataclass(frozen=True)
class RolloutSigns:
    """How a node shows that a component is changing its driver."""

    #: As messages call the driver.
    title: str = ""
    #: The labels of the pod that holds the driver.
    pod_labels: Labels = field(default_factory=dict)
    #: The node label that has the state of an upgrade.
    state_label: str = ""
    #: The key of a taint that it uses as a cordon.
    taint: str = ""
    #: How the labels start by which it pauses an operand on one node.
    switch_prefix: str = ""


def operands_beside_operator(component: "Component", stack: "Stack") -> Iterable[Listing]:
    operator = component.operator
    is_used = operator in stack.operators
    return operand_listings(stack.namespace_of(operator)) if operator and is_used else ()


def operands_beside_objects(component: "Component", stack: "Stack") -> Iterable[Listing]:
    for placement in stack.of_component(component):
        yield from operand_listings(namespace_of(placement.manifest))


@dataclass(frozen=True, eq=False, kw_only=True)
class Component:
    operator: Operator | None
    #: The Deployment in which that operator runs, where a failure of its pod is looked for.
    deployment: str = ""
    #: The kinds by which it is configured, the main one first.
    kinds: tuple[Kind, ...] = ()
    #: Those of its kinds that only DRA has. They are read and waited for only where that is used.
    dra_kinds: tuple[Kind, ...] = ()
    #: For each kind that acts on nodes. A reader gives None for an object that does not.
    readers: Mapping[Kind, Callable[[Obj], Placement | None]] = field(default_factory=dict)
    #: Groups and kinds that act on nodes in ways that have no chain, and so read Unknown.
    unjudged_kinds: tuple[tuple[str, str], ...] = ()
    #: How the names start under which it advertises NICs.
    nic_resource_prefixes: tuple[str, ...] = ()

    #: True where its placements' `node_pods` are all that the judge and the plan need. Otherwise
    #: each of the two has a module for it.
    is_judged_by_its_pods: bool = False

    #: What the judge must read of a cluster for it, beside its own kinds.
    listings: Callable[["Component", "Stack"], Iterable[Listing]] = operands_beside_objects
    #: The node labels of which the judge must know when they were written.
    dated_labels: Callable[["Stack"], Iterable[str]] = lambda _: ()

    rollout: RolloutSigns = RolloutSigns()
    effects: Mapping[Kind, Mapping[Steps, FieldEffect]] = field(default_factory=dict)
    #: What its CRDs and its operator take an absent field for.
    field_defaults: Mapping[Kind, Defaults] = field(default_factory=dict)

    #: The kind that gives some nodes a driver, which they keep until the object is gone.
    driver_kind: Kind | None = None
    #: Whether KMM loads that driver, as a Module with the object's name.
    loads_through_kmm: bool = False
    #: The namespace and name of the object whose work a node's label calls ready.
    ready_label_owner: Callable[[str], tuple[str, str] | None] = lambda _: None
    #: The script in `render/delivery/checks/` by which a sync waits for its placements, if any.
    health_check: str = ""
    #: The kinds that can be deleted only while its operator runs.
    finalized_kinds: tuple[Kind, ...] = ()
    #: The kinds that its operator acts on only in its own namespace.
    operator_namespace_kinds: tuple[Kind, ...] = ()
    #: The kinds that a cluster may have only one of.
    singletons: tuple[Kind, ...] = ()
    #: Where it reads YAML or JSON from a ConfigMap: the block of its main kind's spec that names
    #: one, and the key that is read. An empty key stands for all.
    config_map_keys: Mapping[str, str] = field(default_factory=dict)


class Stack:
    """All that a cluster's manifests hold of the GPU stack, each object read once.

    Raises `BadInputError`, naming each object, if the manifests have fields of a wrong type.
    """

    def __init__(self, desired: Desired, components: Sequence[Component]) -> None:
        self.desired = desired
        self._problems: list[Problem] = []
        self._by_component = {
            c: [p for kind, reader in c.readers.items() for p in self._read(reader, kind) if p]
            for c in components
        }
        self.placements = [p for found in self._by_component.values() for p in found]
        #: Those that an operator acts on.
        self.operated = [p for c, found in self._by_component.items() if c.kinds for p in found]
        self._by_type: dict[type, list[Placement]] = {}
        self._indexes: dict[type, LabelIndex[Placement]] = {}
        for placement in self.placements:
            self._by_type.setdefault(type(placement), []).append(placement)
        self.networks = self._read(read_network, *NETWORK_KINDS)
        permitted = self._read(host_devices, kinds.HYPER_CONVERGED, kinds.KUBEVIRT)
        self.host_devices = [device for devices in permitted for device in devices]
        self.machine_configs = desired.of(kinds.MACHINE_CONFIG)
        self._read(host_config, kinds.MACHINE_CONFIG)
        self._read(lambda pool: read_pools([pool]), kinds.MACHINE_CONFIG_POOL)
        #: Those in which the manifests themselves run each operator, as its Helm chart does.
        self.deployments = {
            operator: deployments_of(operator, desired.of(kinds.DEPLOYMENT))
            for operator in operators.OPERATORS
        }
        self.node_pools: dict[str, NodePool] = {}
        try:
            self.node_pools = read_node_pools(desired.expectations.node_pools)
        except MalformedError as error:
            holder = desired.get(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME) or {}
            self._problems.append(Problem(f"nodePools: {error}", str(key_of(holder))))
        if self._problems:
            raise BadInputError(*self._problems)

    def _read(self, reader: Callable[[Obj], _T], *wanted: Kind) -> list[_T]:
        found = []
        for manifest in self.desired.of(*wanted):
            try:
                found.append(reader(manifest))
            except MalformedError as error:
                self._problems.append(Problem(str(error), str(key_of(manifest))))
        return found

    def of(self, type_: type[_P]) -> list[_P]:
        return cast("list[_P]", self._by_type.get(type_, []))

    def selecting(self, type_: type[_P], labels: Labels) -> list[_P]:
        """Those of a type whose selector these labels satisfy."""
        found = self.of(type_)
        if len(found) > _FEW_PLACEMENTS:
            if type_ not in self._indexes:
                self._indexes[type_] = LabelIndex(found, lambda p: required_by(p.selector))
            found = cast("list[_P]", self._indexes[type_].candidates(labels))
        return [placement for placement in found if has_labels(placement.selector, labels)]

    def of_component(self, component: Component) -> list[Placement]:
        return self._by_component[component]

    def node_pool_of(self, group: GroupExpectation) -> NodePool | None:
        """The host settings of a hosted cluster's group, if it has any."""
        return self.node_pools.get(group.node_pool or "")

    @cached_property
    def _by_selector(self) -> LabelIndex[Placement]:
        """One that reaches its nodes in a way of its own is a candidate for all."""

        def required(placement: Placement) -> Required:
            is_plain = type(placement).reaches is Placement.reaches
            return required_by(placement.selector) if is_plain else {}

        return LabelIndex(self.operated, required)

    def reaching(self, node: str, labels: Labels) -> list[Placement]:
        """The operators' placements that act on a node. Of rivals, the first."""
        found: list[Placement] = []
        is_few = len(self.operated) <= _FEW_PLACEMENTS
        for placement in self.operated if is_few else self._by_selector.candidates(labels):
            is_rival = placement.scope is not Scope.ANY_NUMBER and type(placement) in map(
                type, found
            )
            if (
                placement.scope is not Scope.PART
                and not is_rival
                and placement.reaches(node, labels)
            ):
                found.append(placement)
        return found

    def offers_on(self, node: str, labels: Labels, pci_ids: Iterable[str] = ()) -> list[Offer]:
        """What each operator's plugin advertises on a node."""
        return [placement.offer(self, labels, pci_ids) for placement in self.reaching(node, labels)]

    def offers_anywhere(self) -> list[Offer]:
        """What each plugin in the manifests advertises on some node, KubeVirt's own among them."""
        served = Offer(frozenset(d.resource for d in self.host_devices if not d.external))
        return [*(placement.offer(self, None) for placement in self.placements), served]

    @cached_property
    def operators(self) -> list[Operator]:
        """The operators that the manifests install, or that must act on them."""
        acting = {c.operator for c in self._by_component if self.desired.of(*c.kinds)}
        acting |= {operator for operator, found in self.deployments.items() if found}
        if any(placement.kmm_images() for placement in self.placements):
            acting.add(operators.KMM)
        return [o for o in operators.OPERATORS if o in acting or self.desired.subscription(o)]

    def namespace_of(self, operator: Operator) -> str:
        """Where the manifests say that an operator runs. Empty if they do not say."""
        subscription = self.desired.subscription(operator)
        stated = self.desired.expectations.operator_namespaces.get(operator.key, "")
        deployed = next(map(namespace_of, self.deployments[operator]), "")
        return namespace_of(subscription) if subscription else deployed or stated

    @cached_property
    def names_openshift(self) -> bool:
        return names_openshift(self.desired)

    @property
    def is_for_plain_kubernetes(self) -> bool:
        return not self.names_openshift and any(self.deployments.values())

    @cached_property
    def uses_internal_registry(self) -> bool:
        images = (image for placement in self.placements for image in placement.kmm_images())
        return any(image.startswith(openshift.INTERNAL_REGISTRY) for image in images)
