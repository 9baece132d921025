"""The client of a Kubernetes API server: requests, logging in again, and discovery of kinds."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from time import time
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

import orjson
import urllib3
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt
from urllib3.exceptions import HTTPError

from gitops.errors import BadInputError, GitopsError, UnreachableError
from gitops.kube.fields import MalformedError, Obj, flag, items, text
from gitops.kube.kinds import Kind
from gitops.kube.quoting import one_line
from gitops.sources.cluster.credentials import Credentials, impersonation, load_credentials
from gitops.sources.cluster.kubeconfig import KubeContext, load_context
from gitops.sources.cluster.transport import open_pool

CONNECT_TIMEOUT = 10.0
#: The longest silence within one answer.
READ_TIMEOUT = 30.0
_ATTEMPTS = 5
_LONGEST_PAUSE = 5.0

Query = Mapping[str, str]
JSON = "application/json"
#: A list of its objects' metadata, or of whole objects from a server that cannot do that.
METADATA = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"


class ApiError(GitopsError):
    """The server answered, and said no. Callers choose by `status` what that means."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        self.status, self.message, self.retry_after = status, message, retry_after
        super().__init__(f"HTTP {status}: {message}")

    @classmethod
    def of(cls, response: urllib3.BaseHTTPResponse) -> Self:
        message = response.reason or ""
        with suppress(orjson.JSONDecodeError, LookupError, TypeError):
            message = str(orjson.loads(response.data)["message"])
        pause = response.headers.get("Retry-After", "")
        busy = 1.0 if response.status == HTTPStatus.TOO_MANY_REQUESTS else None
        return cls(
            response.status, one_line(message, 300), float(pause) if pause.isdecimal() else busy
        )


def api_path(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


def collection_path(kind: Kind, namespace: str = "") -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and kind.namespaced else ""
    return f"{api_path(kind.api_version)}{scope}/{quote(kind.plural, safe='')}"


def _asks_to_retry(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.retry_after is not None


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return min(error.retry_after or 0, _LONGEST_PAUSE) if isinstance(error, ApiError) else 0


def _plain_cause(error: BaseException) -> str:
    if isinstance(error, urllib3.exceptions.SSLError):
        return f"TLS failed: {error}"
    if isinstance(error, urllib3.exceptions.ProxyError):
        inner = error.original_error
        said = str(inner) if type(inner) is OSError else _plain_cause(inner)
        return f"its proxy failed: {one_line(said, 200)}"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, TimeoutError):
            return "it did not answer in time"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return f"the connection failed ({type(error).__name__})"


@dataclass(frozen=True, eq=False)
class _Login:
    context: KubeContext
    credentials: Credentials
    headers: list[tuple[str, str]] = field(repr=False)
    pool: urllib3.PoolManager


def _log_in(context: KubeContext, last: _Login | None) -> _Login:
    """Returns the credentials and the connection pool for a context.

    Keeps the connections of the `last` one if only a token has changed.
    """
    try:
        headers, credentials = impersonation(context), load_credentials(context)
        if credentials.authorization:
            headers.append(("Authorization", one_line(credentials.authorization)))
        way = context.cluster, credentials.certificate
        if last and way == (last.context.cluster, last.credentials.certificate):
            return _Login(context, credentials, headers, last.pool)
        return _Login(context, credentials, headers, open_pool(context, credentials.certificate))
    except MalformedError as error:
        raise context.refusal(f"not a kubeconfig: {error}") from None
    except (HTTPError, OSError, ValueError):
        # The libraries' messages may quote a password.
        message = "the credentials cannot be loaded, or an address cannot be used"
        raise context.refusal(message, "try them with kubectl version") from None


class ApiClient:
    """Sends requests to one API server. It is safe to share between threads."""

    def __init__(self, load: Callable[[], KubeContext]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self._login = _log_in(load(), None)
        address = urlsplit(self._login.context.server)
        #: For messages: without any user or password.
        self.host = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"

    @classmethod
    def connect(cls, kubeconfig: Path | None = None, context: str | None = None) -> Self:
        """Returns a client with its credentials loaded. The first request connects."""
        return cls(partial(load_context, kubeconfig, context))

    def _renewed(self, spent: _Login) -> _Login:
        """Reads the credentials again. A file that is being replaced leaves the old ones."""
        with self._lock, suppress(BadInputError):
            if self._login is spent:
                self._login = _log_in(self._load(), spent)
        return self._login

    def unreachable(self, cause: str | BaseException) -> UnreachableError:
        said = cause if isinstance(cause, str) else _plain_cause(cause)
        return UnreachableError(f"the cluster at {self.host} is out of reach: {said}")

    def _send(
        self,
        login: _Login,
        method: str,
        target: str,
        body: Obj | None,
        timeout: float,
        compress: bool,
        accept: str,
    ) -> urllib3.BaseHTTPResponse:
        headers = urllib3.HTTPHeaderDict({"Accept": accept, "User-Agent": "gpu-gitops"})
        if compress:
            headers["Accept-Encoding"] = "gzip"
        if body is not None:
            headers["Content-Type"] = JSON
        for name, value in login.headers:
            headers.add(name, value)
        try:
            return login.pool.request(
                method,
                login.context.server + target,
                body=None if body is None else orjson.dumps(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=min(CONNECT_TIMEOUT, timeout), read=timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )
        except (HTTPError, OSError, ValueError) as error:
            raise self.unreachable(error) from error

    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        body: Obj | None = None,
        timeout: float = READ_TIMEOUT,
        compress: bool = False,
        accept: str = JSON,
    ) -> urllib3.BaseHTTPResponse:
        """Returns the response unread, of any status. Reading it may raise urllib3's errors."""
        target = f"{path}?{urlencode(query)}" if query else path
        used = self._login
        if used.credentials.expiry <= time():
            used = self._renewed(used)
        response = self._send(used, method, target, body, timeout, compress, accept)
        if (
            response.status == HTTPStatus.UNAUTHORIZED
            and (fresh := self._renewed(used)) is not used
        ):
            response.drain_conn()
            response = self._send(fresh, method, target, body, timeout, compress, accept)
        return response

    def _fetch_once(self, path: str, query: Query | None, timeout: float, accept: str) -> bytes:
        response = self.request("GET", path, query, timeout=timeout, compress=True, accept=accept)
        try:
            data = response.data
        except (HTTPError, OSError) as error:
            raise self.unreachable(error) from error
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise self.unreachable("it refused the credentials (log in again)")
        if response.status != HTTPStatus.OK:
            raise ApiError.of(response)
        return data

    def fetch(
        self,
        path: str,
        query: Query | None = None,
        timeout: float = READ_TIMEOUT,
        accept: str = JSON,
    ) -> bytes:
        """Returns the answer at a path, and tries again where the server asks for that."""
        retrying = Retrying(
            retry=retry_if_exception(_asks_to_retry),
            wait=_pause,
            stop=stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return retrying(self._fetch_once, path, query, timeout, accept)

    def parse(self, answer: bytes) -> Obj:
        with suppress(orjson.JSONDecodeError):
            if isinstance(obj := orjson.loads(answer), dict):
                return obj
        raise self.unreachable("its answer is not that of a Kubernetes API server")

    def get(self, path: str, query: Query | None = None, timeout: float = READ_TIMEOUT) -> Obj:
        return self.parse(self.fetch(path, query, timeout))


def _page(client: ApiClient, path: str) -> Obj:
    try:
        return client.get(path)
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            return {}
        raise


def _versions(client: ApiClient, kind: Kind) -> Iterator[str]:
    """Yields the kind's own version, then the server's others, most preferred first."""
    yield kind.version
    if not kind.group:
        yield "v1"
        return
    for entry in items(_page(client, f"/apis/{quote(kind.group, safe='')}"), "versions"):
        if (version := text(entry, "version")) != kind.version:
            yield version


def discover(client: ApiClient, kind: Kind) -> Kind | None:
    """Returns the kind as the cluster serves it, or None. Never cached: CRDs come and go."""
    for version in _versions(client, kind):
        candidate = replace(kind, version=version)
        for resource in items(_page(client, api_path(candidate.api_version)), "resources"):
            plural = text(resource, "name")
            if resource.get("kind") == kind.name and "/" not in plural:
                return replace(candidate, plural=plural, namespaced=flag(resource, "namespaced"))
    return None
