"""Requests to a forge's API: the token, paging, rate limits, and errors in the forge's words."""

import time
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import tenacity

from gitops.errors import UnreachableError
from gitops.kube.fields import Obj
from gitops.kube.quoting import one_line
from gitops.sources.git.credentials import Endpoint
from gitops.sources.git.forge_client import http_client

# A pause this short is sat out once. A longer one is the caller's to schedule.
_SHORT_PAUSE = 3.0
# GitHub asks for a minute where it names no time, and none of its limits outlasts an hour.
_UNNAMED_PAUSE, _LONGEST_PAUSE = 60.0, 3600.0
_MOST_PAGES = 200
_CAUSE_LENGTH = 300


class ForgeError(UnreachableError):
    """The forge answered, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RateLimitedError(UnreachableError):
    def __init__(self, api: str, seconds: float) -> None:
        super().__init__(f"{api}: rate limit reached, for another {seconds:.0f} s")
        self.pause = timedelta(seconds=seconds)


class Transport:
    def __init__(
        self,
        endpoint: Endpoint,
        api: str,
        headers: Callable[[str], Mapping[str, str]],
        before_write: Callable[[], None],
    ) -> None:
        self._endpoint, self.address = endpoint, api
        self._headers, self._before_write = headers, before_write

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._request("GET", path, query))

    def write(self, method: str, path: str, body: Obj) -> Obj:
        answer = self._json(self._request(method, path, None, body))
        return answer if isinstance(answer, dict) else {}

    def pages(self, path: str, most: int = 0, **query: Any) -> Iterator[Obj]:
        """Yields the items of a paged list.

        At most `most` pages, if given. They go by number, since a link could name any host.
        """
        for page in range(1, (most or _MOST_PAGES) + 1):
            response = self._request("GET", path, {**query, "page": page})
            items = self._json(response) or []
            if not isinstance(items, list):
                raise UnreachableError(f"{self.address}{path} did not answer with a list")
            yield from (item for item in items if isinstance(item, dict))
            if not items or not ("next" in response.links or response.headers.get("X-Next-Page")):
                return
        if not most:
            raise UnreachableError(f"{self.address}{path} has more than {_MOST_PAGES} pages")

    def send(self, method: str, path: str, query: Any = None, body: Any = None) -> httpx.Response:
        """Sends one request, and returns the response whatever its status."""
        token = self._token()
        if method != "GET":
            self._before_write()
        # Requests are rare, so a client for each keeps no idle socket and sees a rotated authority.
        with http_client(self._endpoint.access) as http:
            try:
                headers = self._headers(token)
                return http.request(
                    method, self.address + path, params=query, json=body, headers=headers
                )
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = self._endpoint.scrub(str(error), token) or type(error).__name__
                raise UnreachableError(
                    f"{self.address}: {one_line(cause, _CAUSE_LENGTH)}"
                ) from None

    def _request(self, method: str, path: str, query: Any, body: Any = None) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_short_limit),
            wait=_asked_seconds,
            stop=tenacity.stop_after_attempt(2),
            reraise=True,
        )
        return retrying(self._request_once, method, path, query, body)

    def _request_once(self, method: str, path: str, query: Any, body: Any) -> httpx.Response:
        response = self.send(method, path, query, body)
        if (pause := _pause(response)) is not None:
            raise RateLimitedError(self.address, pause)
        if not response.is_success:
            said = one_line(self._endpoint.scrub(_said(response), self._token()), _CAUSE_LENGTH)
            message = f"{method} {self.address}{path}: HTTP {response.status_code} {said}"
            raise ForgeError(message, response.status_code)
        return response

    def _token(self) -> str:
        return self._endpoint.token() if self._endpoint.token else ""

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            message = f"{self.address} did not answer with JSON (is --forge-url the API's address?)"
            raise UnreachableError(message) from None


def _is_short_limit(error: BaseException) -> bool:
    return isinstance(error, RateLimitedError) and error.pause.total_seconds() <= _SHORT_PAUSE


def _asked_seconds(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return error.pause.total_seconds() if isinstance(error, RateLimitedError) else 0


def _pause(response: httpx.Response) -> float | None:
    """Returns the seconds that a rate limit asks for, or None. GitHub may say so with a 403."""
    headers, status = response.headers, response.status_code
    spent = headers.get("X-RateLimit-Remaining") == "0"
    signs = spent or "Retry-After" in headers or "rate limit" in response.text[:2000].lower()
    if status != 429 and not (status == 403 and signs):
        return None
    reset = headers.get("X-RateLimit-Reset" if spent else "RateLimit-Reset", "")
    seconds = _UNNAMED_PAUSE
    if (after := headers.get("Retry-After", "")).isdecimal():
        seconds = float(after)
    elif reset.isdecimal():
        seconds = float(reset) - _forge_time(response)
    return min(max(seconds, 0), _LONGEST_PAUSE)


def _forge_time(response: httpx.Response) -> float:
    try:
        return parsedate_to_datetime(response.headers["Date"]).timestamp()
    except (KeyError, ValueError):
        return time.time()


def _said(response: httpx.Response) -> str:
    if response.is_redirect:
        return "(the repository has moved: give its new address)"
    try:
        answer = response.json()
        # GitHub's own message is only "Validation Failed".
        details = [
            e.get("message") if isinstance(e, dict) else e for e in answer.get("errors") or ()
        ]
        parts = (answer.get("message") or answer.get("error"), *details)
        return ": ".join(str(part) for part in parts if part)
    except (ValueError, AttributeError, TypeError):
        return response.reason_phrase
