"""GitLab, where a pull request is a merge request and a comment is a note."""

from collections.abc import Iterator, Mapping
from http import HTTPStatus
from urllib.parse import quote, urlsplit

from gitops.kube.fields import Obj
from gitops.publish.forges.forge import Forge, PullRequest, Status, given, required
from gitops.publish.forges.transport import ForgeError
from gitops.sources.git.forge_client import owner_and_name


class GitLab(Forge):
    # The limit of a note. A description may be a little longer.
    body_limit = 1_000_000

    @staticmethod
    def headers(token: str) -> Mapping[str, str]:
        return {"PRIVATE-TOKEN": token}

    def page(self, branch: str, path: str) -> str:
        return f"{self.home}/-/blob/{quote(branch)}/{path}" if self.url.host else ""

    def _project_path(self, api: str) -> str:
        project = self.url.project if self.url.host else owner_and_name(self.url)
        # An instance under https://host/gitlab has that prefix in its HTTP clone addresses too.
        prefix = urlsplit(api).path.removesuffix("/api/v4").strip("/")
        if prefix and self.url.is_http:
            project = project.removeprefix(f"{prefix}/")
        return f"/projects/{quote(project, safe='')}"

    def _pulls(self, head: str) -> Iterator[PullRequest]:
        found = self.http.pages("/merge_requests", 1, source_branch=head, per_page=100)
        ours = (m for m in found if m.get("source_project_id") == m.get("target_project_id"))
        return map(_pull, ours)

    def _create_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = given(source_branch=head, target_branch=base, title=title, description=body)
        return _pull(self.http.write("POST", "/merge_requests", fields))

    def _edit_pull(self, number: int, body: str, title: str, base: str, close: bool) -> None:
        event = "close" if close else ""
        fields = given(description=body, title=title, target_branch=base, state_event=event)
        self.http.write("PUT", f"/merge_requests/{number}", fields)

    def _keep_status(self, commit: str, status: Status) -> None:
        state = "failed" if status.state in ("failure", "error") else status.state
        path = f"/repository/commits/{commit}/statuses"
        # With no `ref`, GitLab takes any branch that has the commit, and that branch's pipeline.
        place = {"name": status.context, "ref": status.branch}
        posted = self.http.pages(path, 0, **place, per_page=100)
        last = max(posted, key=lambda entry: int(required(entry, "id", int)), default={})
        if (last.get("status"), last.get("description")) == (state, status.description):
            return
        # GitLab will not go from pending to pending, and the commit shows the right state.
        if state == "pending" and last.get("status") in ("pending", "running"):
            return
        fields = given(**place, description=status.description, target_url=status.link)
        try:
            self.http.write("POST", f"/statuses/{commit}", {**fields, "state": state})
        except ForgeError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            hint = f"the token's role must be allowed to merge into {status.branch}"
            raise ForgeError(f"{error} ({hint})", error.status) from error

    def _comments_path(self, number: int) -> str:
        return f"/merge_requests/{number}/notes"

    def _edit_comment(self, number: int, comment: int, body: str) -> None:
        self.http.write("PUT", f"/merge_requests/{number}/notes/{comment}", {"body": body})

    def _comment_url(self, number: int, comment: Obj) -> str:
        return f"{self.home}/-/merge_requests/{number}#note_{comment.get('id')}"


def _pull(request: Obj) -> PullRequest:
    state = required(request, "state", str)
    return PullRequest(
        number=required(request, "iid", int),
        # A request is `locked` while it is being merged.
        state="closed" if state == "closed" else "merged" if state == "merged" else "open",
        base=required(request, "target_branch", str),
        body=str(request.get("description") or ""),
        url=str(request.get("web_url", "")),
    )
