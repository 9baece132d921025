"""A cluster at one moment, with a record of what was and was not read.

A lookup gives an object, gives None for one that is proved absent, or raises `UnreadError`. It
raises so that no caller can take "not read" for "not there" by forgetting a case.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from gitops.errors import GitopsError
from gitops.kube.fields import MalformedError, Obj, text
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.objects import Key, key_of, owner_of


class Outcome(StrEnum):
    LISTED = "listed"
    NOT_SERVED = "notServed"
    UNREAD = "unread"


@dataclass(frozen=True)
class Coverage:
    """How the reading of one kind went, in one namespace or (if empty) the whole cluster."""

    group: str
    kind: str
    namespace: str = ""
    selector: str = ""
    outcome: Outcome = Outcome.LISTED
    cause: str = ""
    #: Whether the server was busy or failing, so that the same read may soon succeed.
    is_transient: bool = False

    @classmethod
    def of(cls, need: Need, outcome: Outcome = Outcome.LISTED, cause: str = "") -> Self:
        selector = ",".join(filter(None, (need.label_selector, need.field_selector)))
        return cls(need.kind.group, need.kind.name, need.namespace, selector, outcome, cause)


class UnreadError(GitopsError):
    """A list that was not read.

    With no cause nothing tried to, as where a dump does not hold it.
    """

    def __init__(self, kind: Kind, namespace: str, cause: str | None) -> None:
        self.has_failed = cause is not None
        cause = cause or "not collected"
        self.kind, self.namespace, self.cause = kind, namespace, cause
        place = f" in {namespace}" if namespace else ""
        super().__init__(f"{kind.resource}{place} could not be read: {cause}")


class Snapshot:
    """Leave out the objects of a list that is unread: whatever is here counts as current.

    Objects are shared with the caller, and nobody may change them.
    """

    def __init__(self, objects: Iterable[Obj], coverage: Iterable[Coverage], time: datetime):
        self.time = time
        self.coverage = tuple(coverage)
        self._objects = dict(sorted({key_of(obj): obj for obj in objects}.items()))
        self._coverage: dict[tuple[str, str], list[Coverage]] = defaultdict(list)
        self._by_scope: dict[tuple[str, str, str], list[Obj]] = defaultdict(list)
        self._by_owner: dict[tuple[str, str, str], list[Obj]] = defaultdict(list)
        self._by_node: dict[str, list[Obj]] = defaultdict(list)
        for entry in self.coverage:
            self._coverage[entry.group, entry.kind].append(entry)
        for key, obj in self._objects.items():
            self._index(key, obj)

    def _index(self, key: Key, obj: Obj) -> None:
        for namespace in {"", key.namespace}:
            self._by_scope[key.group, key.kind, namespace].append(obj)
        # An object whose owner or node is unreadable is proof for none.
        with suppress(MalformedError):
            if owner := text(owner_of(obj), "uid"):
                self._by_owner[key.group, key.kind, owner].append(obj)
            if key.kind == "Pod" and (node := text(obj, "spec", "nodeName")):
                self._by_node[node].append(obj)

    @property
    def objects(self) -> Iterable[Obj]:
        return self._objects.values()

    def serves(self, kind: Kind) -> bool:
        """Whether the cluster may have this API: false only where it said that it has not."""
        entries = self._coverage.get((kind.group, kind.name), ())
        return not any(entry.outcome is Outcome.NOT_SERVED for entry in entries)

    def require(self, kind: Kind, namespace: str = "", selector: str = "") -> None:
        """Raises unless every such object is known."""
        cause = None
        for entry in self._coverage.get((kind.group, kind.name), ()):
            if entry.outcome is Outcome.NOT_SERVED:
                return
            if entry.namespace in ("", namespace) and entry.selector in ("", selector):
                if entry.outcome is Outcome.LISTED:
                    return
                cause = entry.cause
        raise UnreadError(kind, namespace, cause)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        """A manifest may leave its namespace to the syncer: then any namespace will do."""
        found = self.peek(kind, name, namespace)
        if found is None:
            self.require(kind, namespace if kind.namespaced else "")
        return found

    def all(self, kind: Kind, namespace: str = "", selector: str = "") -> list[Obj]:
        """A complete list. With a selector, it holds at least the objects that match."""
        self.require(kind, namespace, selector)
        return self.known(kind, namespace)

    def peek(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        """The object if it was read.

        None may also mean unread, so this explains and never proves.
        """
        home = namespace if kind.namespaced else ""
        found = self._objects.get(Key(kind.group, kind.name, home, name))
        if found is None and kind.namespaced and not namespace:
            return next((o for o in self.known(kind) if o["metadata"]["name"] == name), None)
        if found is None and home:
            # The server drops the namespace of a global kind, such as upstream NFD's rules.
            return self._objects.get(Key(kind.group, kind.name, "", name))
        return found

    def known(self, kind: Kind, namespace: str = "") -> list[Obj]:
        """Whatever was read of a kind, in order of namespace and name. It may be incomplete."""
        return self._by_scope.get((kind.group, kind.name, namespace), [])

    def owned(self, kind: Kind, owner_uid: str) -> list[Obj]:
        """Whatever was read of a kind that belongs to one owner."""
        return self._by_owner.get((kind.group, kind.name, owner_uid), [])

    def pods_on(self, node: str) -> list[Obj]:
        """Whatever pods were read that are bound to a node."""
        return self._by_node.get(node, [])
