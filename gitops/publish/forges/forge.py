"""What publishing asks of a forge, and the steps that are the same on all of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from gitops.errors import UnreachableError
from gitops.kube.fields import Obj
from gitops.kube.quoting import one_line
from gitops.publish.forges.transport import ForgeError, Transport
from gitops.sources.git.credentials import Endpoint

_TITLE_LENGTH = 255
# GitHub's limit, and the lowest.
_STATUS_LENGTH = 140
_LINK_LENGTH = 255


@dataclass(frozen=True)
class PullRequest:
    number: int
    state: Literal["open", "closed", "merged"]
    base: str
    body: str
    url: str


@dataclass(frozen=True)
class Status:
    context: str
    #: In GitHub's words: pending, success, failure or error.
    state: str
    description: str
    link: str
    #: The tracked branch, on which the commit was judged.
    branch: str


class Forge(ABC):
    #: Characters in a pull request's body or in a comment.
    body_limit: int

    def __init__(self, endpoint: Endpoint, api: str, before_write: Callable[[], None]) -> None:
        self.url = endpoint.url
        self.http = Transport(endpoint, api + self._project_path(api), self.headers, before_write)

    def latest_pull(self, head: str) -> PullRequest | None:
        """Returns the open pull request from our own branch `head`, or else the newest."""
        pulls = list(self._pulls(head))
        return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        """Opens a pull request. If another writer was quicker, returns theirs."""
        try:
            return self._create_pull(head, base, one_line(title, _TITLE_LENGTH), body)
        except ForgeError as error:
            existing = self.latest_pull(head) if error.status in (409, 422) else None
            if existing is None or existing.state != "open":
                raise
            return existing

    def edit_pull(
        self, pull: PullRequest, body: str, title: str = "", base: str = "", close: bool = False
    ) -> None:
        moved = base if base != pull.base else ""
        self._edit_pull(pull.number, body, one_line(title, _TITLE_LENGTH), moved, close)

    def keep_status(self, commit: str, status: Status) -> None:
        status = replace(
            status,
            description=one_line(status.description, _STATUS_LENGTH),
            link=status.link if len(status.link) <= _LINK_LENGTH else "",
        )
        self._keep_status(commit, status)

    def keep_comment(self, number: int, marker: str, body: str) -> str:
        """Writes or updates the comment that starts with the marker, and returns its address.

        A reply that quotes our comment holds the marker too, but does not start with it.
        """
        path = self._comments_path(number)
        for comment in self.http.pages(path, per_page=100):
            found = str(comment.get("body") or "")
            if not found.startswith(marker):
                continue
            if found.strip() == body.strip():
                return self._comment_url(number, comment)
            try:
                self._edit_comment(number, required(comment, "id", int), body)
            except ForgeError as error:
                # Somebody else's, or deleted meanwhile.
                if error.status not in (403, 404):
                    raise
            else:
                return self._comment_url(number, comment)
        return self._comment_url(number, self.http.write("POST", path, {"body": body}))

    @property
    def home(self) -> str:
        return f"{self.url.origin}/{self.url.project}"

    @staticmethod
    @abstractmethod
    def headers(token: str) -> Mapping[str, str]: ...

    @abstractmethod
    def page(self, branch: str, path: str) -> str:
        """Returns the address at which a browser shows a file."""

    @abstractmethod
    def _project_path(self, api: str) -> str: ...

    @abstractmethod
    def _pulls(self, head: str) -> Iterator[PullRequest]: ...

    @abstractmethod
    def _create_pull(self, head: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def _edit_pull(self, number: int, body: str, title: str, base: str, close: bool) -> None:
        """Changes a pull request. An empty title or base stays as it is."""

    @abstractmethod
    def _keep_status(self, commit: str, status: Status) -> None: ...

    @abstractmethod
    def _comments_path(self, number: int) -> str: ...

    @abstractmethod
    def _edit_comment(self, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    def _comment_url(self, number: int, comment: Obj) -> str: ...


def required(answer: Obj, key: str, kind: type) -> Any:
    if not isinstance(answer.get(key), kind):
        raise UnreachableError(f"the forge's answer has no {key} (is --forge right?)")
    return answer[key]


def given(**fields: str) -> dict[str, str]:
    return {key: value for key, value in fields.items() if value}
