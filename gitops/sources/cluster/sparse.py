"""Reads the large objects that each node has only for the few nodes that are to be judged.

Which those are is a guess. The snapshot raises if anything else is looked up, so a wrong guess
costs time and never changes a verdict.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from multiprocessing.pool import ThreadPool

from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.objects import name_of
from gitops.kube.snapshot import Outcome, Snapshot
from gitops.sources.cluster import live
from gitops.sources.cluster.api import ApiClient
from gitops.sources.cluster.live import ListResult
from gitops.stack.listings import named

#: A list costs less than a request for each object, unless it holds this many times as many.
LEAST_SAVING = 10
#: A smaller cluster is listed whole.
LEAST_NODES = 100
#: Of a cluster's nodes, the names of those whose objects will be looked up.
Guess = Callable[[Sequence[Obj]], Iterator[str]]


class WithheldError(Exception):
    """None of our errors, so that no reader of a snapshot takes it for an answer."""


class SparseSnapshot(Snapshot):
    """Of the objects that were not asked for, `objects` has the metadata alone."""

    def __init__(self, listings: list[ListResult], asked_for: dict[Need, frozenset[str]]) -> None:
        super().__init__(*live.contents(listings))
        self._listings, self._sparse = listings, asked_for
        self._asked_for = {(n.kind.group, n.kind.name): names for n, names in asked_for.items()}

    def completed(self, client: ApiClient) -> Snapshot:
        whole = (
            live.list_need(client, each.need) if each.need in self._sparse else each
            for each in self._listings
        )
        return Snapshot(*live.contents(list(whole)))

    def _admit(self, kind: Kind, name: str | None = None) -> None:
        asked_for = self._asked_for.get((kind.group, kind.name))
        if asked_for is not None and name not in asked_for:
            raise WithheldError(kind.resource)

    def peek(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        self._admit(kind, name)
        return super().peek(kind, name, namespace)

    def known(self, kind: Kind, namespace: str = "") -> list[Obj]:
        self._admit(kind)
        return super().known(kind, namespace)

    def owned(self, kind: Kind, owner_uid: str) -> list[Obj]:
        self._admit(kind)
        return super().owned(kind, owner_uid)


def _few(guess: Guess, nodes: list[Obj]) -> frozenset[str] | None:
    if len(nodes) < LEAST_NODES:
        return None
    most = len(nodes) // LEAST_SAVING
    names = frozenset(islice(guess(nodes), most + 1))
    return names if len(names) <= most else None


def _list_some(
    client: ApiClient, pool: ThreadPool, need: Need, names: frozenset[str]
) -> ListResult | None:
    """None if anything fails, or the kind is not served: a plain list then says why."""
    outline = live.list_need(client, need, only_metadata=True)
    if outline.coverage.outcome is not Outcome.LISTED:
        return None
    singles = (replace(need, field_selector=named(name)) for name in sorted(names))
    found = list(pool.imap(lambda single: live.list_need(client, single), singles))
    if any(each.coverage.outcome is not Outcome.LISTED for each in found):
        return None
    others = [obj for obj in outline.objects if name_of(obj) not in names]
    return replace(outline, objects=others + [obj for each in found for obj in each.objects])


def read_sparsely(client: ApiClient, needs: Sequence[Need], guess: Guess) -> SparseSnapshot:
    # Outside one namespace, the server goes through every object to find one by name.
    by_node = [need for need in needs if need.is_one_a_node and need.namespace]
    at_once = sorted((n for n in needs if n not in by_node), key=lambda n: n.kind != kinds.NODE)
    asked_for: dict[Need, frozenset[str]] = {}
    with live.listing_pool(client) as pool:
        pending = {need: pool.apply_async(live.list_need, (client, need)) for need in at_once}
        nodes = [o for n in at_once if n.kind == kinds.NODE for o in pending[n].get().objects]
        few, listings = _few(guess, nodes), {}
        for need in by_node:
            if few is not None and (some := _list_some(client, pool, need, few | need.whole)):
                listings[need], asked_for[need] = some, few | need.whole
            else:
                listings[need] = live.list_need(client, need)
        listings |= {need: result.get() for need, result in pending.items()}
    return SparseSnapshot([listings[need] for need in needs], asked_for)
