"""Lists what the judge needs from a live cluster. It sends GET requests and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from http import HTTPStatus
from multiprocessing.pool import ThreadPool

import orjson
import tenacity

from gitops.kube import kinds, limits
from gitops.kube.fields import MalformedError, Obj, items, text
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


def _next_limit(page: Obj) -> int:
    fitting = len(items(page, "items")) * _PAGE_BYTES // len(orjson.dumps(page))
    return min(max(fitting, _FIRST_PAGE), PAGE_SIZE)


def _read_pages(client: ApiClient, need: Need, kind: Kind) -> ListResult:
    listing = ListResult(need, kind, Coverage.of(need))
    query = listing.query | {"limit": str(min(_FIRST_PAGE, PAGE_SIZE))}
    trim = replace(need, kind=kind).trim
    last = None
    while True:
        page = client.get(listing.path, query)
        if "items" not in page:
            raise MalformedError("the answer is not a list")
        for obj in map(trim, items(page, "items")):
            listing.objects.append(last := shared(obj, last))
        if not (token := text(page, "metadata", "continue")):
            return replace(listing, resource_version=text(page, "metadata", "resourceVersion"))
        query |= {"continue": token, "limit": str(_next_limit(page))}
        del page


def _has_expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == HTTPStatus.GONE


def _read_list(client: ApiClient, need: Need, kind: Kind) -> ListResult:
    """Reads all pages, and starts over if a page token expires: the rest would be inconsistent."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_has_expired),
        stop=tenacity.stop_after_attempt(1 + _RESTARTS),
        reraise=True,
    )
    return retrying(_read_pages, client, need, kind)


def _list_as_served(client: ApiClient, need: Need) -> ListResult:
    if (need.kind.group, need.kind.name) in kinds.KNOWN:
        try:
            return _read_list(client, need, need.kind)
        except ApiError as error:
            # RBAC refuses before the server finds that it has no such API, and no role on plain
            # Kubernetes names OpenShift's.
            may_be_unserved = error.status == HTTPStatus.FORBIDDEN and not need.kind.is_built_in
            if may_be_unserved and not discover(client, need.kind):
                return ListResult(need, need.kind, Coverage.of(need, Outcome.NOT_SERVED))
            if error.status != HTTPStatus.NOT_FOUND:
                raise
    if served := discover(client, need.kind):
        return _read_list(client, need, served)
    return ListResult(need, need.kind, Coverage.of(need, Outcome.NOT_SERVED))


def list_need(client: ApiClient, need: Need) -> ListResult:
    """Lists the objects of one need.

    A list that fails is unread, with its cause. Only a cluster out of reach raises.
    """
    is_transient = is_forbidden = False
    try:
        return _list_as_served(client, need)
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


def list_all(client: ApiClient, needs: Sequence[Need]) -> list[ListResult]:
    _require_api_server(client)
    # Unlike an executor's, these threads do not hold up the exit after an error or Ctrl-C.
    with ThreadPool(LISTS_AT_ONCE) as pool:
        return list(pool.imap(lambda need: list_need(client, need), needs))


def read_cluster(client: ApiClient, needs: Sequence[Need]) -> Snapshot:
    listings = list_all(client, needs)
    return Snapshot(
        (obj for listing in listings for obj in listing.objects),
        (listing.coverage for listing in listings),
        datetime.now(UTC).replace(microsecond=0),
    )
