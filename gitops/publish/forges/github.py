"""GitHub and GitHub Enterprise."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from gitops.kube.fields import Obj
from gitops.publish.forges.forge import Forge, PullRequest, Status, given, required
from gitops.sources.git.forge_client import GITHUB_HEADERS, owner_and_name


class GitHub(Forge):
    body_limit = 65_536
    _status_key = "state"

    @staticmethod
    def headers(token: str) -> Mapping[str, str]:
        return {**GITHUB_HEADERS, "Authorization": f"Bearer {token}"}

    def page(self, branch: str, path: str) -> str:
        return f"{self.home}/blob/{quote(branch)}/{path}" if self.url.host else ""

    def _project_path(self, api: str) -> str:
        return f"/repos/{owner_and_name(self.url)}"

    def _pulls(self, head: str) -> Iterator[PullRequest]:
        owner = owner_and_name(self.url).partition("/")[0]
        # Newest first, and a branch gets a new one only when none is open: one page is enough.
        found = self.http.pages("/pulls", 1, state="all", head=f"{owner}:{head}", per_page=30)
        return (self._pull(pull) for pull in found if self._is_from(pull, head))

    def _create_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body}
        return self._pull(self.http.write("POST", "/pulls", fields))

    def _edit_pull(self, number: int, body: str, title: str, base: str, close: bool) -> None:
        fields = given(body=body, title=title, base=base, state="closed" if close else "")
        self.http.write("PATCH", f"/pulls/{number}", fields)

    def _keep_status(self, commit: str, status: Status) -> None:
        last = self._last_status(commit, status.context)
        if (last.get(self._status_key), last.get("description")) != (
            status.state,
            status.description,
        ):
            fields = given(state=status.state, context=status.context, target_url=status.link)
            self.http.write(
                "POST", f"/statuses/{commit}", {**fields, "description": status.description}
            )

    def _last_status(self, commit: str, context: str) -> Obj:
        newest_first = self.http.pages(f"/commits/{commit}/statuses", per_page=100)
        return next((status for status in newest_first if status.get("context") == context), {})

    def _comments_path(self, number: int) -> str:
        return f"/issues/{number}/comments"

    def _edit_comment(self, number: int, comment: int, body: str) -> None:
        self.http.write("PATCH", f"/issues/comments/{comment}", {"body": body})

    def _comment_url(self, number: int, comment: Obj) -> str:
        return str(comment.get("html_url", ""))

    @staticmethod
    def _is_from(pull: Obj, branch: str) -> bool:
        """Whether the pull request is from our own branch. A fork's may have the same name."""
        head, base = required(pull, "head", dict), required(pull, "base", dict)
        ours = (head.get("repo") or {}).get("id") == (base.get("repo") or {}).get("id")
        # Once the branch is deleted, Gitea keeps its name only in the label.
        return ours and branch in (head.get("ref"), head.get("label"))

    @staticmethod
    def _pull(pull: Obj) -> PullRequest:
        is_open = required(pull, "state", str) == "open"
        return PullRequest(
            number=required(pull, "number", int),
            state="open" if is_open else "merged" if pull.get("merged_at") else "closed",
            base=required(required(pull, "base", dict), "ref", str),
            body=str(pull.get("body") or ""),
            url=str(pull.get("html_url", "")),
        )
