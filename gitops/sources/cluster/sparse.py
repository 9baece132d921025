"""Reads the large objects that each node has only for the few nodes that are to be judged.

Which those are is a guess. The snapshot raises if anything else is looked up, so a wrong guess
costs time and never changes a verdict.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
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


def _key(kind: Kind) -> tuple[str, str]:
    return kind.group, kind.name


class SparseSnapshot(Snapshot):
    """Of the objects that were not asked for, `objects` has the metadata alone."""

    def __init__(self, listings: list[ListResult], asked_for: dict[Need, frozenset[str]]) -> None:
        super().__init__(*live.contents(listings))
        self._listings = listings
        self._asked_for = {_key(need.kind): names for need, names in asked_for.items()}

    def completed(self, client: ApiClient) -> Snapshot:
        whole = (
            live.list_need(client, each.need) if _key(each.need.kind) in self._asked_for else each
            for each in self._listings
        )
        return Snapshot(*live.contents(list(whole)))

    def _admit(self, kind: Kind, name: str | None = None) -> None:
        asked_for = self._asked_for.get(_key(kind))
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


class _SparseReader:
    """Lists the nodes, and starts the lists that depend on them as soon as their pages allow."""

    def __init__(
        self, client: ApiClient, pool: ThreadPool, by_node: list[Need], guess: Guess
    ) -> None:
        self._client, self._pool, self._by_node, self._guess = client, pool, by_node, guess
        self._guessed: set[str] = set()
        self._nodes = 0
        #: By the need, and whether the metadata is enough.
        self._started: dict[tuple[Need, bool], AsyncResult[ListResult]] = {}
        self.asked_for: dict[Need, frozenset[str]] = {}

    def start(self, need: Need, only_metadata: bool = False) -> AsyncResult[ListResult]:
        if (key := (need, only_metadata)) not in self._started:
            work = partial(live.list_need, self._client, need, only_metadata=only_metadata)
            self._started[key] = self._pool.apply_async(work)
        return self._started[key]

    def list_nodes(self, need: Need) -> ListResult:
        return live.list_need(self._client, need, on_page=self._take_nodes)

    def list_other(self, need: Need) -> ListResult:
        """For once the nodes are listed."""
        is_sparse = need in self._by_node and self._are_few(self._nodes)
        return (is_sparse and self._list_some(need)) or self.start(need).get()

    def _are_few(self, nodes: int) -> bool:
        return nodes >= LEAST_NODES and len(self._guessed) <= nodes // LEAST_SAVING

    def _take_nodes(self, nodes: list[Obj], total: int | None) -> None:
        self._nodes += len(nodes)
        self._guessed.update(self._guess(nodes) if self._by_node else ())
        if total is None:
            return
        # Many is certain as soon as it is seen. Few is likely after a quarter of the nodes.
        if not (are_few := self._are_few(total)) or self._nodes > total // 4:
            for need in self._by_node:
                self.start(need, only_metadata=are_few)

    def _list_some(self, need: Need) -> ListResult | None:
        """None if anything fails, or the kind is not served: a plain list then says why."""
        outline, names = self.start(need, only_metadata=True).get(), need.whole | self._guessed
        if outline.coverage.outcome is not Outcome.LISTED:
            return None
        singles = [self.start(replace(need, field_selector=named(name))) for name in sorted(names)]
        found = [single.get() for single in singles]
        if any(each.coverage.outcome is not Outcome.LISTED for each in found):
            return None
        self.asked_for[need] = names
        others = [obj for obj in outline.objects if name_of(obj) not in names]
        return replace(outline, objects=others + [obj for each in found for obj in each.objects])


def read_sparsely(client: ApiClient, needs: Sequence[Need], guess: Guess) -> SparseSnapshot:
    # Outside one namespace, the server goes through every object to find one by name.
    by_node = [need for need in needs if need.is_one_a_node and need.namespace]
    with live.listing_pool(client) as pool:
        reader = _SparseReader(client, pool, by_node, guess)
        for need in needs:
            if need not in by_node and need.kind != kinds.NODE:
                reader.start(need)
        nodes = {need: reader.list_nodes(need) for need in needs if need.kind == kinds.NODE}
        listings = [nodes.get(need) or reader.list_other(need) for need in needs]
    return SparseSnapshot(listings, reader.asked_for)
