"""Gitea and Forgejo, whose API follows GitHub's but cannot search by branch."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from urllib.parse import quote

from gitops.kube.fields import Obj
from gitops.publish.forges.forge import PullRequest
from gitops.publish.forges.github import GitHub

_PAGE = 50
# A closed pull request that has sunk this far down is forgotten, and a new one may open.
_CLOSED_PAGES = 10


class Gitea(GitHub):
    """Gitea and Forgejo. They state no limit on a body, so GitHub's is kept."""

    _status_key = "status"

    @staticmethod
    def headers(token: str) -> Mapping[str, str]:
        return {"Authorization": f"token {token}"}

    def page(self, branch: str, path: str) -> str:
        return f"{self.home}/src/branch/{quote(branch)}/{path}" if self.url.host else ""

    def _pulls(self, head: str) -> Iterator[PullRequest]:
        """Yields the pull requests from a branch.

        Both lists come newest first, and the closed one is read only if none is open.
        """
        found = chain(
            self.http.pages("/pulls", state="open", limit=_PAGE),
            self.http.pages("/pulls", _CLOSED_PAGES, state="closed", limit=_PAGE),
        )
        return islice((self._pull(pull) for pull in found if self._is_from(pull, head)), 1)

    def _last_status(self, commit: str, context: str) -> Obj:
        # The default order is by the second of creation, which ties. This one is newest first.
        path = f"/commits/{commit}/statuses"
        statuses = self.http.pages(path, sort="leastindex", limit=_PAGE)
        return next((status for status in statuses if status.get("context") == context), {})
