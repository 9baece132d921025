"""A spec in the making, and which of the given objects each part of it is meant to render."""

import re
from collections.abc import Container

from gitops.catalog import marks
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key, key_of, labels_of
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

    def claim(self, kind: Kind, identity: str, obj: Obj) -> None:
        self.claims[object_key(kind, identity)] = obj
        self._claimed.add(key_of(obj))

    def unclaimed(self, *wanted: Kind) -> list[Obj]:
        return [obj for obj in self.given.of(*wanted) if key_of(obj) not in self._claimed]

    def first(self, kind: Kind) -> Obj | None:
        return next(iter(self.given.of(kind)), None)

    def settings(self, operator: Operator) -> Obj:
        """Lists the operator. Somebody else installs it, until its Subscription is found."""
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


def is_ours(obj: Obj) -> bool:
    return marks.STAGE_LABEL in labels_of(obj)
