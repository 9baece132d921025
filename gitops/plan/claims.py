"""Which DRA drivers' devices each pod holds."""

from collections import defaultdict

from gitops.catalog.vendors import DRA_DRIVERS
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import uid_of
from gitops.kube.snapshot import Snapshot
from gitops.stack.dra import drivers_held


class Claims:
    def __init__(self, snapshot: Snapshot | None) -> None:
        self._by_pod: dict[str, set[str]] = defaultdict(set)
        for claim in snapshot.known(kinds.RESOURCE_CLAIM) if snapshot else ():
            for user in items(claim, "status", "reservedFor"):
                self._by_pod[text(user, "uid")] |= drivers_held(claim)

    def held_by(self, pod: Obj) -> set[str]:
        """A pod whose claims were not read may hold any GPU."""
        if text(pod, "status", "phase") in ("Succeeded", "Failed"):
            return set()
        unread = set(DRA_DRIVERS) if items(pod, "spec", "resourceClaims") else set()
        return self._by_pod.get(uid_of(pod), unread)
