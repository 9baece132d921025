"""Which DRA drivers' devices each pod holds."""

from collections import defaultdict

from gitops.catalog.vendors import DRA_DRIVERS
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import uid_of
from gitops.kube.snapshot import Snapshot
from gitops.stack.dra import drivers_held


def has_ended(pod: Obj) -> bool:
    return text(pod, "status", "phase") in ("Succeeded", "Failed")


class Claims:
    def __init__(self, snapshot: Snapshot | None) -> None:
        self._by_pod: dict[str, set[str]] = defaultdict(set)
        self._as_admin: dict[str, set[str]] = defaultdict(set)
        for claim in snapshot.known(kinds.RESOURCE_CLAIM) if snapshot else ():
            for user in items(claim, "status", "reservedFor"):
                self._by_pod[text(user, "uid")] |= drivers_held(claim)
                self._as_admin[text(user, "uid")] |= drivers_held(claim, as_admin=True)

    def held_by(self, pod: Obj) -> set[str]:
        """A pod whose claims were not read may hold any GPU."""
        if has_ended(pod):
            return set()
        unread = set(DRA_DRIVERS) if items(pod, "spec", "resourceClaims") else set()
        return self._by_pod.get(uid_of(pod), unread)

    def watched_by(self, pod: Obj) -> set[str]:
        """The drivers to whose devices it has an admin's access, which takes none of them."""
        return set() if has_ended(pod) else self._as_admin.get(uid_of(pod), set())
