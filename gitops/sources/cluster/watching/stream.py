"""One watch request, as a stream of events."""

from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Self

import orjson
from urllib3.exceptions import HTTPError

from gitops.kube.fields import Obj, mapping, number, text
from gitops.kube.quoting import one_line
from gitops.sources.cluster.api import ApiClient, ApiError
from gitops.sources.cluster.live import ListResult

# The server ends each watch on time. Silence for this much longer is a dead connection.
_LATE_SECONDS = 5.0


class WatchStream:
    """The events of one watch request.

    Raises `ApiError` where the server says no, and `UnreachableError` where it says nothing.
    """

    def __init__(self, client: ApiClient, listing: ListResult, version: str, seconds: int) -> None:
        self._client = client
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        query |= listing.query | ({"resourceVersion": version} if version else {})
        timeout = seconds + min(_LATE_SECONDS, 2 * seconds)
        self._response = response = client.request("GET", listing.path, query, timeout=timeout)
        if response.status == HTTPStatus.OK:
            return
        try:
            refusal = ApiError.of(response)
        except (HTTPError, OSError) as error:
            raise client.unreachable(error) from error
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise client.unreachable("it refused the credentials")
        raise refusal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Closes the response. One that was read to its end leaves its connection for reuse."""
        self._response.close()
        self._response.release_conn()

    def interrupt(self) -> None:
        """Ends a read that another thread is blocked in."""
        with suppress(ValueError, RuntimeError, OSError):
            self._response.shutdown()

    def __iter__(self) -> Iterator[tuple[str, Obj]]:
        for line in self._lines():
            event = orjson.loads(line)
            type_, obj = text(event, "type"), mapping(event, "object")
            # An expired version is told this way, after an HTTP 200.
            if type_ == "ERROR":
                raise ApiError(number(obj, "code"), one_line(text(obj, "message"), 300))
            yield type_, obj

    def _lines(self) -> Iterator[bytes]:
        rest = b""
        try:
            while data := self._response.read1(1 << 16):
                *lines, rest = (rest + data).split(b"\n")
                yield from filter(None, lines)
        except (HTTPError, OSError) as error:
            raise self._client.unreachable(error) from error
        if rest:
            raise self._client.unreachable("the connection ended in the middle of an event")
