"""A spec in the making, and which of the given objects each part of it is meant to render."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager

from gitops.catalog import marks, openshift
from gitops.catalog.operators import Operator
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, mapping, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key, key_of, labels_of, name_of
from gitops.spec.models.cluster import object_key
from gitops.stack.desired import Desired

_NAME_LENGTH = 50


def fresh_name(hint: str, taken: Container[str], length: int = _NAME_LENGTH) -> str:
    """A Kubernetes name that resembles the hint."""
    stem = re.sub(r"[^a-z0-9]+", "-", hint.lower())[:length].strip("-") or "unnamed"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


class Draft:
    """A spec in the making, which the readers fill.

    Readers only guess. A wrong guess makes a larger patch, and never a different object.
    """

    def __init__(self, head: Obj, given: Desired) -> None:
        self.given = given
        self.openshift: Obj = dict(head["openshift"])
        self.operators: dict[str, Obj] = {}
        self.groups: dict[str, Obj] = {}
        self.networks: dict[str, Obj] = {}
        self.data = head | {
            "openshift": self.openshift,
            "operators": self.operators,
            "nodeGroups": self.groups,
            "networks": self.networks,
        }
        if given.get(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME):
            self.data["defaults"] = given.expectations.defaults
        #: By the stable key of the rendered object.
        self.claims: dict[str, Obj] = {}
        self._claimed: set[Key] = set()
        #: The operators whose driver each group states for itself.
        self.used_by_groups: set[Operator] = set()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Stops reading an object at a field of the wrong type, and drops a group made for it.

        The overlay then patches what the spec renders for the object, or carries it whole.
        """
        groups = set(self.groups)
        try:
            yield
        except MalformedError:
            for name in self.groups.keys() - groups:
                del self.groups[name]

    def add_group(self, hint: str, selector: Obj, otherwise: Obj | None = None) -> str:
        """The name of a new group for an object's selector. With none, it has `otherwise`."""
        name = fresh_name(hint, self.groups)
        usable = {key: value for key, value in selector.items() if isinstance(value, str)}
        self.groups[name] = {
            "selector": usable or otherwise or role_selector(openshift.WORKER_POOL),
            "nodeLabels": "admin",
            # Host settings come from the site's own MachineConfigs, so no new pool is wanted.
            "pool": openshift.WORKER_POOL,
        }
        return name

    def claim(self, kind: Kind, identity: str, obj: Obj) -> None:
        """Notes that what the spec renders as `kind/identity` is meant to be `obj`."""
        self.claims[object_key(kind, identity)] = obj
        self._claimed.add(key_of(obj))

    def unclaimed(self, *wanted: Kind) -> list[Obj]:
        return [obj for obj in self.given.of(*wanted) if key_of(obj) not in self._claimed]

    def first(self, kind: Kind) -> Obj | None:
        return next(iter(self.given.of(kind)), None)

    def settings(self, operator: Operator) -> Obj:
        """The operator's block, made if need be. Without a Subscription it is `install: false`."""
        return self.operators.setdefault(operator.key, {"install": False})

    def namespace_of(self, operator: Operator) -> str:
        return self.operators.get(operator.key, {}).get("namespace") or operator.namespace

    def take_config_map(self, identity: str, name: object, namespace: str, key: str) -> str | None:
        """The text of a ConfigMap that has this one key. No two parts of a spec get the same."""
        found = self.given.get(kinds.CONFIG_MAP, str(name), namespace)
        data = found.get("data") if found and key_of(found) not in self._claimed else None
        if found and isinstance(data, dict) and list(data) == [key] and isinstance(data[key], str):
            self.claim(kinds.CONFIG_MAP, identity, found)
            return str(data[key])
        return None

    def claim_config_map(self, identity: str, name: str, namespace: str) -> Obj:
        """The data of a ConfigMap that follows from other fields of the spec."""
        if found := self.given.get(kinds.CONFIG_MAP, name, namespace):
            self.claim(kinds.CONFIG_MAP, identity, found)
        return mapping(found, "data")

    def object_of_group(
        self, kind: Kind, selector_field: str, name: str, expected: GroupExpectation
    ) -> Obj | None:
        """The object of a rendered group's name, or else a renamed one with its selector."""
        identity = {k: v for k, v in expected.labels.items() if k == marks.GROUP_LABEL}
        selector = (expected.selector or {}) | identity
        matching = [
            obj
            for obj in self.unclaimed(kind)
            if mapping(obj, "spec", selector_field).items() >= selector.items()
        ]
        return min(matching, key=lambda obj: name_of(obj) != name, default=None)

    def permitted_device(self, pci_id: str) -> Obj:
        """The HyperConverged's entry for a `vendor:device` id. Empty if it has none."""
        permitted = mapping(self.first(kinds.HYPER_CONVERGED), "spec", "permittedHostDevices")
        entries = items(permitted, "pciHostDevices")
        return next((e for e in entries if text(e, "pciDeviceSelector").lower() == pci_id), {})

    def nfd_rule(self, object_name: str, rule_name: str) -> Obj:
        """One rule of a NodeFeatureRule. Empty if there is no such rule."""
        rules = items(self.given.get(kinds.NODE_FEATURE_RULE, object_name), "spec", "rules")
        return next((rule for rule in rules if rule.get("name") == rule_name), {})


def is_rendered(obj: Obj) -> bool:
    """Whether `render` wrote the object."""
    return marks.STAGE_LABEL in labels_of(obj)


def role_selector(pool: str) -> Obj:
    return {openshift.NODE_ROLE_PREFIX + pool: ""}
