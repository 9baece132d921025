"""The snapshot as the links read it, which notes each look into a list that was not read.

`get` and `all` raise over such a list. The other lookups give what there is, so a link that finds
nothing wrong with them has proved less than it says. The chain then asks what it looked at.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from gitops.kube.fields import Obj
from gitops.kube.kinds import POD, Kind
from gitops.kube.needs import Need
from gitops.kube.snapshot import Coverage, Snapshot, UnreadError

_T = TypeVar("_T")
Gaps = list[UnreadError]


class Observed(Snapshot):
    """A snapshot that hands each lookup of objects to `look`.

    It holds no objects of its own, so a lookup that it does not know of fails.
    """

    def __init__(self, snapshot: Snapshot, look: Callable[..., Any]) -> None:
        self._coverage, self._look = snapshot._coverage, look

    def peek(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        found: Obj | None = self._look(Snapshot.peek, kind, name, namespace)
        return found

    def known(self, kind: Kind, namespace: str = "") -> list[Obj]:
        return self._listed(Snapshot.known, kind, namespace)

    def owned(self, kind: Kind, owner_uid: str) -> list[Obj]:
        return self._listed(Snapshot.owned, kind, owner_uid)

    def pods_on(self, node: str) -> list[Obj]:
        return self._listed(Snapshot.pods_on, node)

    def _listed(self, *lookup: object) -> list[Obj]:
        found: list[Obj] = self._look(*lookup)
        return found


class Evidence:
    def __init__(self, snapshot: Snapshot, needs: Iterable[Need]) -> None:
        self._snapshot = snapshot
        self.serves, self.require = snapshot.serves, snapshot.require
        self.get, self.all, self.owned = snapshot.get, snapshot.all, snapshot.owned
        #: The unread lists that were looked into, in order.
        self.missed: Gaps = []
        self._unread: dict[tuple[str, str], list[UnreadError]] = defaultdict(list)
        for need in (need for need in needs if not need.only_explains):
            try:
                snapshot.require(need.kind, need.namespace, Coverage.of(need).selector)
            except UnreadError as error:
                # With its traceback, an answer that is kept would keep this snapshot too.
                self._unread[need.kind.group, need.kind.name].append(error.with_traceback(None))

    def _look(self, kind: Kind, namespace: str) -> None:
        for error in self._unread.get((kind.group, kind.name), ()):
            if not namespace or error.namespace in ("", namespace):
                self.missed.append(error)

    def apart(self, work: Callable[..., _T], *arguments: object) -> tuple[_T, Gaps]:
        """The result of some work, and the unread lists that it looked into."""
        outer, self.missed = self.missed, []
        try:
            return work(*arguments), self.missed
        finally:
            self.missed = outer

    def peek(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        found = self._snapshot.peek(kind, name, namespace)
        if found is None:
            self._look(kind, namespace)
        return found

    def known(self, kind: Kind, namespace: str = "") -> list[Obj]:
        self._look(kind, namespace)
        return self._snapshot.known(kind, namespace)

    def pods_on(self, node: str, namespace: str = "") -> list[Obj]:
        """The namespace says where the pods of interest run. Others may come with them."""
        self._look(POD, namespace)
        return self._snapshot.pods_on(node)

    @property
    def unnoted(self) -> Snapshot:
        """The snapshot with no look noted, for timestamps and wording, which decide no state."""
        return self._snapshot
