"""The objects of one cluster, or of a part of one, as the rules see them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar, cast

from gitops.catalog import channels, marks, openshift, operators
from gitops.catalog.operators import Operator
from gitops.catalog.releases import Version
from gitops.contracts.reasons.symptoms import Symptom
from gitops.errors import BadInputError
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping, text
from gitops.kube.kinds import Kind
from gitops.kube.label_index import Required, required_by
from gitops.kube.objects import Key, key_of, labels_of
from gitops.kube.selectors import Labels
from gitops.kube.yaml.reader import FieldPath
from gitops.lint import hardware
from gitops.lint.findings import Rule
from gitops.lint.overlap import Rivals, allowed_by_selector
from gitops.stack.components import Placement
from gitops.stack.desired import Desired
from gitops.stack.embedded import embedded, require_json
from gitops.stack.known_components import BY_OPERATOR, COMPONENTS, read_stack
from gitops.stack.machine_configs import in_merge_order
from gitops.stack.nfd import LabelRule, configures_worker, read_label_rules
from gitops.stack.pools import read_pools, taken_by_each
from gitops.stack.sriov import SriovPolicy

_R = TypeVar("_R")
#: The faults that one rule gives one object for others, before the last that it gives.
MOST_PAIRS = 20
NFD_KINDS = BY_OPERATOR[operators.NFD].kinds
# What names it, the block of that object's spec, and the one key that is read, if not all are.
_DOCUMENTS = [
    (c.kinds[0], block, key) for c in COMPONENTS for block, key in c.config_map_keys.items()
]


class ManifestSet:
    """An object that cannot be read is set aside, so that the rest is still checked."""

    def __init__(self, objects: Iterable[Obj], releases: Mapping[str, Version]) -> None:
        self._releases = releases
        self._answers: dict[Hashable, object] = {}
        self.by_key = {key_of(obj): obj for obj in objects}
        self.unreadable: dict[Key, str] = {}
        self.label_rules: list[LabelRule] = []
        self._read_label_rules()
        self.desired = self._read_desired()
        if unparsable := list(_unparsable_documents(self.desired)):
            for key, fault in unparsable:
                self.unreadable.setdefault(key, str(fault))
            self.desired = self._read_desired()
        try:
            self.stack = read_stack(self.desired)
        except BadInputError as error:
            # An object's printed name leaves out its group, so a stranger may share it.
            keys = {str(key): key for key in self.by_key if (key.group, key.kind) in kinds.KNOWN}
            self.unreadable |= {keys[problem.file]: problem.message for problem in error.problems}
            self.desired = self._read_desired()
            self.stack = read_stack(self.desired)
        self.groups = self.desired.expectations.node_groups
        self.pools = read_pools(self.desired.of(kinds.MACHINE_CONFIG_POOL))

    def _read_label_rules(self) -> None:
        for key, obj in self.by_key.items():
            if key.is_a(*NFD_KINDS) or configures_worker(obj):
                try:
                    self.label_rules += read_label_rules(obj)
                except BadInputError as error:
                    self._set_aside(key, error)

    def _read_desired(self) -> Desired:
        readable = {key: obj for key, obj in self.by_key.items() if key not in self.unreadable}
        try:
            return Desired(readable.values())
        except BadInputError as error:
            named = (key for key in sorted(readable) if key.name == marks.EXPECTATIONS_NAME)
            self._set_aside(next(key for key in named if key.is_a(kinds.CONFIG_MAP)), error)
            return self._read_desired()

    def _set_aside(self, key: Key, error: BadInputError) -> None:
        self.unreadable[key] = "; ".join(problem.message for problem in error.problems)

    @cached_property
    def taken_by_pool(self) -> dict[str, list[Obj]]:
        return taken_by_each(self.pools.values(), self.stack.machine_configs)

    def once(self, question: Callable[..., _R], *arguments: Hashable) -> _R:
        """`question(self, *arguments)`, worked out for the first object that asks."""
        key = (question, *arguments)
        if key not in self._answers:
            self._answers[key] = question(self, *arguments)
        return cast(_R, self._answers[key])

    def read(self, reader: Callable[[Obj], _R], obj: Obj) -> _R:
        """`reader(obj)` for one of these objects, worked out for the first rule that asks."""
        key = (reader, id(obj))
        if key not in self._answers:
            self._answers[key] = reader(obj)
        return cast(_R, self._answers[key])

    @cached_property
    def merged_together(self) -> list[list[Obj]]:
        """The MachineConfigs of each pool, and of each role whose pool may be kept elsewhere."""
        configs, by_role = self.stack.machine_configs, defaultdict(list)
        for config in configs:
            if role := self.role_of(config):
                by_role[role].append(config)
        lists = [*self.taken_by_pool.values(), *by_role.values()]
        return [in_merge_order(merged) for merged in lists if len(merged) > 1]

    def under(self, key: Hashable, pairs: "_Pairs[_R]") -> Sequence[_R]:
        """The values that `pairs(self)` gives with this key, in their order.

        A rule runs for each object, so one that went through all others would cost their square.
        """
        return cast("Sequence[_R]", self.once(_filed, pairs).get(key, ()))

    def rules_in(self, obj: Obj) -> Sequence[LabelRule]:
        return self.under(id(obj), _rules_by_manifest)

    def rules_giving(self, label: str) -> Sequence[LabelRule]:
        return self.under(label, _rules_by_label)

    def policies_for(self, resource: str) -> Sequence[SriovPolicy]:
        return self.under(resource, _policies_by_resource)

    @cached_property
    def openshift(self) -> Version | None:
        return channels.release_named(self.desired.expectations.openshift or "")

    def release_of(self, operator: Operator) -> Version | None:
        """What its Subscription installs, where the manifests tell."""
        channel = text(self.desired.subscription(operator), "spec", "channel")
        stated = self._releases.get(operator.key)
        return stated or channels.release_given(operator.key, channel, self.openshift)

    def nodes_under(self, selector: Labels, vendor_id: str) -> list[hardware.CardNodes]:
        stated = self.once(_groups_with_cards, vendor_id)
        return hardware.nodes_under(selector, vendor_id, stated, self.rules_giving)

    @staticmethod
    def role_of(machine_config: Obj) -> str:
        return str(labels_of(machine_config).get(openshift.ROLE_LABEL) or "")

    def lacks(self, *wanted: Kind) -> bool:
        """Whether an object of these kinds was set aside, so that its absence proves nothing."""
        return self.once(_lacks, *wanted)

    def before(self, obj: Obj, kind: Kind) -> list[Obj]:
        """The objects of a kind that sort ahead of this one. A pair is reported at its second."""
        return self.desired.of(kind)[: self.once(_places, kind).get(id(obj), 0)]

    def rivals(self, obj: Obj, kind: Kind) -> Iterable[Obj]:
        """Those of `before` whose selector does not plainly keep them off this one's nodes."""
        return self.once(_rivals, kind).before(self.once(_places, kind).get(id(obj), 0))

    @cached_property
    def _placements(self) -> dict[Key, Placement]:
        return {key_of(placement.manifest): placement for placement in self.stack.placements}

    def placement(self, obj: Obj) -> Placement | None:
        """What an object puts on nodes. None if it puts nothing there, or was set aside."""
        return self._placements.get(key_of(obj))


_Pairs = Callable[[ManifestSet], Iterable[tuple[Hashable, _R]]]


def _filed(manifests: ManifestSet, pairs: _Pairs[object]) -> dict[Hashable, list[object]]:
    filed: dict[Hashable, list[object]] = defaultdict(list)
    for key, value in pairs(manifests):
        filed[key].append(value)
    return filed


def _rules_by_manifest(manifests: ManifestSet) -> Iterator[tuple[int, LabelRule]]:
    return ((id(rule.manifest), rule) for rule in manifests.label_rules)


def _rules_by_label(manifests: ManifestSet) -> Iterator[tuple[str, LabelRule]]:
    return ((label, rule) for rule in manifests.label_rules for label in rule.labels)


def _policies_by_resource(manifests: ManifestSet) -> Iterator[tuple[str, SriovPolicy]]:
    return ((policy.resource, policy) for policy in manifests.stack.of(SriovPolicy))


def _groups_with_cards(manifests: ManifestSet, vendor_id: str) -> list[hardware.CardNodes]:
    groups = manifests.groups.values()
    return [nodes for group in groups for nodes in hardware.of_group(group, vendor_id)]


def _lacks(manifests: ManifestSet, *wanted: Kind) -> bool:
    return any(key.is_a(*wanted) for key in manifests.unreadable)


def _places(manifests: ManifestSet, kind: Kind) -> dict[int, int]:
    return {id(obj): index for index, obj in enumerate(manifests.desired.of(kind))}


def _ports(placement: Placement) -> dict[str, set[str]]:
    """Policies for different ports do not meet either. No label has such a name."""
    if not isinstance(placement, SriovPolicy):
        return {}
    return {"the ports": {port for port, _ in placement.ranges()}}


def _rivals(manifests: ManifestSet, kind: Kind) -> Rivals[Obj]:
    def allowed(obj: Obj) -> Required:
        if placement := manifests.placement(obj):
            return required_by(placement.selector) | _ports(placement)
        is_pool = kind in (kinds.MACHINE_CONFIG_POOL, kinds.SRIOV_POOL_CONFIG)
        return allowed_by_selector(mapping(obj, "spec", "nodeSelector")) if is_pool else {}

    return Rivals(manifests.desired.of(kind), allowed)


class Fault(NamedTuple):
    message: str
    path: FieldPath = ()
    #: Where there is better advice than the rule's own.
    fix: str = ""
    defect: str = ""
    #: The resource, label, label's value or status reason that it is limited to, if any.
    about: str = ""


Faults = Iterator[Fault]
_Test = Callable[[Obj, ManifestSet], Faults]
_T = TypeVar("_T", bound=_Test)


@dataclass(frozen=True)
class RuleCheck:
    rule: Rule
    test: _Test
    #: How its faults show on a cluster. With none, `check` never cites them.
    symptom: Symptom | None


#: By group and kind.
CHECKS: dict[tuple[str, str], list[RuleCheck]] = {}


def checks(rule: Rule, *subjects: Kind, shows_as: Symptom | None = None) -> Callable[[_T], _T]:
    """Runs the function on each object of these kinds, and reports its faults under the rule."""

    def register(test: _T) -> _T:
        for kind in subjects:
            CHECKS.setdefault((kind.group, kind.name), []).append(RuleCheck(rule, test, shows_as))
        return test

    return register


def pairwise(test: _Test) -> _Test:
    """For a rule with a fault for each other object. 5,000 that all clash would give millions."""

    def bounded(obj: Obj, manifests: ManifestSet) -> Faults:
        faults = test(obj, manifests)
        yield from islice(faults, MOST_PAIRS)
        for fault in islice(faults, 1):
            yield fault._replace(message=f"{fault.message}. Any further ones are not listed")

    return bounded


def _parse_document(config_map: Obj, only: str) -> None:
    data = mapping(config_map, "data")
    if only and only not in data:
        raise MalformedError(f"it has no key {only}, which is the one that the operator reads")
    for key in [only] if only else data:
        if only.endswith(".json"):
            require_json(config_map, "data", key)
        embedded(config_map, "data", key)


def _unparsable_documents(desired: Desired) -> Iterator[tuple[Key, MalformedError]]:
    for kind, block, only in _DOCUMENTS:
        for obj in desired.of(kind):
            try:
                name = text(obj, "spec", block, "config", "name")
            except MalformedError as error:
                yield key_of(obj), error
                continue
            if config_map := desired.get(kinds.CONFIG_MAP, name):
                try:
                    _parse_document(config_map, only)
                except MalformedError as error:
                    yield key_of(config_map), error
