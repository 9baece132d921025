"""Reads the large objects that each node has only for the few nodes that are to be judged.

Which those are is a guess. The snapshot raises if anything else is looked up, so a wrong guess
costs time and never changes a verdict.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import AsyncResult, ThreadPool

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
#: Of some of a cluster's nodes, the names of those whose objects will be looked up.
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


def _are_few(guessed: set[str], nodes: int) -> bool:
    return nodes >= LEAST_NODES and len(guessed) <= nodes // LEAST_SAVING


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
    of_nodes = [need for need in needs if need.kind == kinds.NODE]
    pending: dict[Need, AsyncResult[ListResult]] = {}
    asked_for: dict[Need, frozenset[str]] = {}
    guessed: set[str] = set()

    def start(whole: Iterable[Need]) -> None:
        for need in whole:
            pending[need] = pool.apply_async(live.list_need, (client, need))

    def on_nodes(nodes: list[Obj], total: int | None) -> None:
        """These lists are the server's slowest, so they start as soon as they are certain."""
        if by_node:
            guessed.update(guess(nodes))
            if total is not None and not _are_few(guessed, total):
                start(by_node)
                by_node.clear()

    with live.listing_pool(client) as pool:
        start(need for need in needs if need not in by_node and need not in of_nodes)
        listings = {need: live.list_need(client, need, on_page=on_nodes) for need in of_nodes}
        are_few = _are_few(guessed, sum(len(each.objects) for each in listings.values()))
        for need in by_node:
            names = need.whole | guessed
            if are_few and (some := _list_some(client, pool, need, names)):
                listings[need], asked_for[need] = some, names
            else:
                start([need])
        listings |= {need: result.get() for need, result in pending.items()}
    return SparseSnapshot([listings[need] for need in needs], asked_for)
