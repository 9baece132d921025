"""Lists what the judge needs from a live cluster. It sends GET requests and nothing else."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

import tenacity

from gitops.kube import kinds, limits
from gitops.kube.fields import MalformedError, Obj, items, mapping, text
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.sharing import shared
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.sources.cluster import api
from gitops.sources.cluster.api import ApiClient, ApiError, discover

#: The most objects on a page.
PAGE_SIZE = 500
# Only the pages in flight are held whole, at ten times their size as JSON. An object takes from
# one KiB to hundreds, so a short first page is measured, and each page sizes the next.
_FIRST_PAGE, _PAGE_BYTES = 20, limits.MIB
LISTS_AT_ONCE = 6
_RESTARTS = 3
# A server that goes to etcd decodes whole objects, even to send their metadata. Unlike version 0,
# this leaves the list in pages.
_CACHED = {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
#: The cause of a list that RBAC refused.
FORBIDDEN = "forbidden"


@dataclass(frozen=True)
class ListResult:
    need: Need
    #: As the cluster serves it, which may differ from the need's in version, plural and scope.
    kind: Kind
    coverage: Coverage
    objects: list[Obj] = field(default_factory=list)
    #: Where a watch would go on from.
    resource_version: str = ""
    #: Whether RBAC refused the list.
    is_forbidden: bool = False

    @property
    def path(self) -> str:
        return api.collection_path(self.kind, self.need.namespace)

    @property
    def query(self) -> dict[str, str]:
        need = self.need
        selectors = {"labelSelector": need.label_selector, "fieldSelector": need.field_selector}
        return {name: selector for name, selector in selectors.items() if selector}


#: Takes what is kept of a page, and the length of the whole list if the server has told it.
OnPage = Callable[[list[Obj], int | None], None]


class _Reading(NamedTuple):
    only_metadata: bool
    on_page: OnPage | None


def _started(work: Callable[[], bytes]) -> Future[bytes]:
    """An executor would hold up the exit, and a pool's pipe would outlive an error."""
    future: Future[bytes] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _pages(client: ApiClient, listing: ListResult, only_metadata: bool) -> Iterator[Obj]:
    """Yields a list's pages. The server works on the next one while the caller takes one apart."""
    fetch = partial(client.fetch, listing.path, accept=api.METADATA if only_metadata else api.JSON)
    first = {"limit": str(min(_FIRST_PAGE, PAGE_SIZE))} | (_CACHED if only_metadata else {})
    answer = fetch(listing.query | first)
    while True:
        page = client.parse(answer)
        if "items" not in page:
            raise MalformedError("the answer is not a list")
        if not (token := text(page, "metadata", "continue")):
            yield page
            return
        fitting = len(items(page, "items")) * _PAGE_BYTES // len(answer)
        rest = {"limit": str(min(max(fitting, _FIRST_PAGE), PAGE_SIZE)), "continue": token}
        coming = _started(partial(fetch, listing.query | rest))
        yield page
        page.clear()
        answer = coming.result()


def _read_pages(client: ApiClient, need: Need, kind: Kind, how: _Reading) -> ListResult:
    listing = ListResult(need, kind, Coverage.of(need))
    trim, typed = replace(need, kind=kind).trim, {"apiVersion": kind.api_version, "kind": kind.name}
    last, version = None, ""
    for page in _pages(client, listing, how.only_metadata):
        kept = [
            last := shared(trim(obj | typed if how.only_metadata else obj), last)
            for obj in items(page, "items")
        ]
        listing.objects.extend(kept)
        version = text(page, "metadata", "resourceVersion")
        if how.on_page:
            left = mapping(page, "metadata").get("remainingItemCount")
            how.on_page(kept, len(listing.objects) + left if isinstance(left, int) else None)
    return replace(listing, resource_version=version)


def _has_expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == HTTPStatus.GONE


def _read_list(client: ApiClient, need: Need, kind: Kind, how: _Reading) -> ListResult:
    """Reads all pages, and starts over if a page token expires: the rest would be inconsistent."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_has_expired),
        stop=tenacity.stop_after_attempt(1 + _RESTARTS),
        reraise=True,
    )
    return retrying(_read_pages, client, need, kind, how)


def _list_as_served(client: ApiClient, need: Need, how: _Reading) -> ListResult:
    if (need.kind.group, need.kind.name) in kinds.KNOWN:
        try:
            return _read_list(client, need, need.kind, how)
        except ApiError as error:
            # RBAC refuses before the server finds that it has no such API, and no role on plain
            # Kubernetes names OpenShift's.
            may_be_unserved = error.status == HTTPStatus.FORBIDDEN and not need.kind.is_built_in
            if may_be_unserved and not discover(client, need.kind):
                return ListResult(need, need.kind, Coverage.of(need, Outcome.NOT_SERVED))
            if error.status != HTTPStatus.NOT_FOUND:
                raise
    if served := discover(client, need.kind):
        return _read_list(client, need, served, how)
    return ListResult(need, need.kind, Coverage.of(need, Outcome.NOT_SERVED))


def list_need(
    client: ApiClient, need: Need, *, only_metadata: bool = False, on_page: OnPage | None = None
) -> ListResult:
    """Lists the objects of one need.

    A list that fails is unread, with its cause. Only a cluster out of reach raises.
    Metadata alone may come from the server's cache, and so is no proof of any state.
    """
    is_transient = is_forbidden = False
    try:
        return _list_as_served(client, need, _Reading(only_metadata, on_page))
    except ApiError as error:
        is_transient = error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status // 100 == 5
        is_forbidden = error.status == HTTPStatus.FORBIDDEN
        cause = FORBIDDEN if is_forbidden else str(error)
    except MalformedError as error:
        cause = str(error)
    unread = replace(Coverage.of(need, Outcome.UNREAD, cause), is_transient=is_transient)
    return ListResult(need, need.kind, unread, is_forbidden=is_forbidden)


def _require_api_server(client: ApiClient) -> None:
    """Raises if the server is down or is no API server, which would seem to lack every kind."""
    try:
        client.get("/version", timeout=api.CONNECT_TIMEOUT)
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise client.unreachable(str(error)) from error


def listing_pool(client: ApiClient) -> ThreadPool:
    _require_api_server(client)
    # Unlike an executor's, these threads do not hold up the exit after an error or Ctrl-C.
    return ThreadPool(LISTS_AT_ONCE)


def list_all(client: ApiClient, needs: Sequence[Need]) -> list[ListResult]:
    with listing_pool(client) as pool:
        return list(pool.imap(lambda need: list_need(client, need), needs))


def contents(listings: list[ListResult]) -> tuple[Iterator[Obj], list[Coverage], datetime]:
    """What makes a snapshot of lists that were just read."""
    objects = (obj for listing in listings for obj in listing.objects)
    return objects, [each.coverage for each in listings], datetime.now(UTC).replace(microsecond=0)


def read_cluster(client: ApiClient, needs: Sequence[Need]) -> Snapshot:
    return Snapshot(*contents(list_all(client, needs)))
