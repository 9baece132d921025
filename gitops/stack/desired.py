"""The objects that Git holds for one cluster, with their expectations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import ValidationError

from gitops.catalog import marks, operators
from gitops.catalog.operators import Operator
from gitops.contracts.expectations import Expectations
from gitops.errors import BadInputError, Problem
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key, annotation, digest, key_of, namespace_of
from gitops.kube.paths import dotted_path
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.scalars import as_dumped
from gitops.stack.embedded import embedded


class Desired:
    """`fallback_name` names the cluster where the objects hold no expectations.

    `left_out` is what Git holds too and is not to be judged, so that it is no orphan either.
    """

    def __init__(
        self, objects: Iterable[Obj], fallback_name: str = "cluster", left_out: Iterable[Obj] = ()
    ) -> None:
        self.left_out = frozenset(map(key_of, left_out))
        self.by_key: dict[Key, Obj] = dict(sorted({key_of(o): o for o in objects}.items()))
        self._by_kind: dict[tuple[str, str], list[Obj]] = defaultdict(list)
        self._by_name: dict[tuple[str, str, str], list[Obj]] = defaultdict(list)
        for key, obj in self.by_key.items():
            self._by_kind[key.group, key.kind].append(obj)
            self._by_name[key.group, key.kind, key.name].append(obj)
        self._subscriptions: dict[str, Obj | None] = {}
        self._documents: dict[tuple[str, str], Obj] = {}
        self.expectations = self._read_expectations() or Expectations(cluster=fallback_name)

    @property
    def name(self) -> str:
        return self.expectations.cluster

    @property
    def objects(self) -> list[Obj]:
        return list(self.by_key.values())

    @cached_property
    def digest(self) -> str:
        return digest(self.objects)

    def of(self, *wanted: Kind) -> list[Obj]:
        found: list[Obj] = []
        for kind in wanted:
            found += self._by_kind.get((kind.group, kind.name), ())
        return found

    def named(self, kind: Kind, name: str) -> Sequence[Obj]:
        return self._by_name.get((kind.group, kind.name, name), ())

    def get(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        """A namespace that either side leaves out matches any."""
        named = self.named(kind, name)
        return next((o for o in named if not namespace or namespace_of(o) in ("", namespace)), None)

    def document(self, config_map: str, key: str) -> Obj:
        """The YAML or JSON under one key of a ConfigMap. Empty if Git does not hold it."""
        if (config_map, key) not in self._documents:
            holder = self.get(kinds.CONFIG_MAP, config_map)
            self._documents[config_map, key] = embedded(holder, "data", key)
        return self._documents[config_map, key]

    def subscription(self, operator: Operator) -> Obj | None:
        if operator.key not in self._subscriptions:
            found = (s for s in self.of(kinds.SUBSCRIPTION) if operator_of(s) is operator)
            self._subscriptions[operator.key] = next(found, None)
        return self._subscriptions[operator.key]

    def _read_expectations(self) -> Expectations | None:
        config_map = self.get(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME)
        if config_map is None:
            return None
        place = f"{key_of(config_map)}, key {marks.EXPECTATIONS_KEY}"
        content = read_value(text(config_map, "data", marks.EXPECTATIONS_KEY), place, as_dumped)
        try:
            return Expectations.model_validate(content)
        except ValidationError as error:
            causes = (f"{dotted_path(e['loc'])}: {e['msg']}" for e in error.errors())
            raise BadInputError(*(Problem(c.lstrip(": "), place) for c in causes)) from error


def operator_of(subscription: Obj) -> Operator | None:
    return operators.BY_PACKAGE.get(text(subscription, "spec", "name"))


def is_rendered(obj: Obj) -> bool:
    """Whether a manifest came from a spec."""
    return marks.STAGE_LABEL in mapping(obj, "metadata", "labels")


def is_partial(obj: Obj) -> bool:
    """Whether others own the object too, so that Git holds only some of its fields."""
    marked = annotation(obj, marks.PARTIAL_ANNOTATION) not in ("", "false")
    return marked or key_of(obj).is_a(*marks.PARTIAL_KINDS)
