"""GitHub and GitLab as their documentation describes them, on loopback, for one repository.

Each serves Git too, from `root`. The repository is `team/fleet`, as `Origin` lays it out.
"""

import json
import re
from typing import ClassVar

import jwt

from tests.support.git_hosts import GitHost

# Far below what clients ask for, so that a few entries already take several pages.
PAGE = 2


class _Forge(GitHost):
    def __init__(self, root=None, tls=None):
        super().__init__(root, tls)
        self.pulls, self.comments, self.statuses, self._failures = [], [], [], []

    @property
    def api_url(self):
        return self.url + self.api

    @property
    def repository(self):
        return f"{self.url}/team/fleet.git"

    def fail_next(self, status, headers=None, body=None, method=None):
        """Queues an answer for the next request about the repository, or the next with `method`."""
        self._failures.append((method, (status, headers or {}, {} if body is None else body)))

    def api_requests(self):
        return [request for request in self.requests if request.path.startswith(self.api)]

    def answer(self, request):
        if not request.path.startswith(self.api):
            return super().answer(request)
        status, headers, content = self._answer(request, request.path.removeprefix(self.api))
        headers = {"Content-Type": "application/json", **self.own_headers, **headers}
        return status, headers, json.dumps(content).encode()

    def _answer(self, request, path):
        if refusal := self._admit(request, path):
            return refusal
        if self._failures and self._failures[0][0] in (None, request.method):
            return self._failures.pop(0)[1]
        for route, name in self.routes.items():
            method, pattern = route.split()
            match = re.fullmatch(re.escape(self.project) + pattern, path)
            if match and method == request.method:
                fields = json.loads(request.body) if request.body else request.query
                status, content = getattr(self, name)(fields, *match.groups())
                return (
                    self._page(request, content)
                    if isinstance(content, list)
                    else (status, {}, content)
                )
        return 404, {}, {"message": "Not Found"}

    def _page(self, request, entries):
        page = int(request.query.get("page", 1))
        more = self._next_page(request, page + 1) if len(entries) > page * PAGE else {}
        return 200, more, entries[(page - 1) * PAGE : page * PAGE]

    def _list_comments(self, _, number):
        return 200, [comment for comment in self.comments if comment["on"] == int(number)]

    def _add_comment(self, fields, number):
        if len(fields["body"]) > self.body_limit:
            return self.too_long
        self.comments.append({"id": len(self.comments) + 1, "on": int(number), **fields})
        return 201, self.comments[-1]

    def _edit_comment(self, fields, *numbers):
        comment = self.comments[int(numbers[-1]) - 1]
        if comment.get("foreign"):
            return 403, {"message": "Forbidden"}
        comment.update(fields)
        return 200, comment


def _invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"message": message}]}


class FakeGitHub(_Forge):
    api, project, body_limit = "/api/v3", "/repos/team/fleet", 65_536
    too_long = _invalid("body is too long (maximum is 65536 characters)")
    own_headers: ClassVar = {"X-GitHub-Enterprise-Version": "3.17.0"}
    routes: ClassVar = {
        "GET /pulls": "_list_pulls",
        "POST /pulls": "_add_pull",
        r"PATCH /pulls/(\d+)": "_edit_pull",
        r"GET /issues/(\d+)/comments": "_list_comments",
        r"POST /issues/(\d+)/comments": "_add_comment",
        r"PATCH /issues/comments/(\d+)": "_edit_comment",
        r"GET /commits/(\w+)/statuses": "_list_statuses",
        r"POST /statuses/(\w+)": "_add_status",
    }
    #: The public key of App 7, if it is installed.
    app_key = None

    def close(self, number, merged=False):
        self.pulls[number - 1].update(state="closed", merged_at=merged and "2027-01-01T00:00:00Z")

    def _admit(self, request, path):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if path in (f"{self.project}/installation", "/app/installations/42/access_tokens"):
            return self._as_app(request, bearer)
        return None if bearer == self.token else (401, {}, {"message": "Bad credentials"})

    def _as_app(self, request, bearer):
        try:
            claims = jwt.decode(bearer, self.app_key, ["RS256"], issuer="7")
        except jwt.PyJWTError:
            return 401, {}, {"message": "A JSON web token could not be decoded"}
        if claims["exp"] - claims["iat"] > 600:
            return 401, {}, {"message": "'Expiration time' claim ('exp') is too far in the future"}
        if request.method == "GET":
            return 200, {}, {"id": 42}
        self.token = f"ghs_installation_{len(self.requests)}"
        return 201, {}, {"token": self.token}

    def _next_page(self, request, page):
        return {"Link": f'<{self.url}{request.path}?page={page}>; rel="next"'}

    def _list_pulls(self, query):
        state = query.get("state", "open")
        pulls = [pull for pull in reversed(self.pulls) if state in ("all", pull["state"])]
        return 200, [p for p in pulls if query.get("head") in (None, p["head"]["label"])]

    def _add_pull(self, fields):
        label, number = f"team:{fields['head']}", len(self.pulls) + 1
        if self._list_pulls({"head": label})[1]:
            return _invalid(f"A pull request already exists for {label}.")
        if len(fields["body"]) > self.body_limit:
            return self.too_long
        head = {"ref": fields["head"], "label": label, "repo": {"id": 1}}
        ends = {"head": head, "base": {"ref": fields["base"], "repo": {"id": 1}}}
        own = {"number": number, "state": "open", "html_url": f"{self.url}/pull/{number}"}
        self.pulls.append({**fields, **ends, **own})
        return 201, self.pulls[-1]

    def _edit_pull(self, fields, number):
        pull = self.pulls[int(number) - 1]
        if len(fields.get("body", "")) > self.body_limit:
            return self.too_long
        pull["base"]["ref"] = fields.pop("base", pull["base"]["ref"])
        pull.update(fields)
        return 200, pull

    def _list_statuses(self, _, commit):
        return 200, [status for status in reversed(self.statuses) if status["sha"] == commit]

    def _add_status(self, fields, commit):
        if len(fields["description"]) > 140:
            return _invalid("description is too long (maximum is 140 characters)")
        if fields["state"] not in ("pending", "success", "failure", "error"):
            return _invalid("state is not included in the list")
        self.statuses.append({**fields, "sha": commit})
        return 201, self.statuses[-1]


class FakeGitLab(_Forge):
    api, project, body_limit = "/api/v4", "/projects/team%2Ffleet", 1_000_000
    too_long = 400, {"message": {"note": ["is too long (maximum is 1000000 characters)"]}}
    own_headers: ClassVar = {}
    routes: ClassVar = {
        "GET /merge_requests": "_list_pulls",
        "POST /merge_requests": "_add_pull",
        r"PUT /merge_requests/(\d+)": "_edit_pull",
        r"GET /merge_requests/(\d+)/notes": "_list_comments",
        r"POST /merge_requests/(\d+)/notes": "_add_comment",
        r"PUT /merge_requests/(\d+)/notes/(\d+)": "_edit_comment",
        r"GET /repository/commits/(\w+)/statuses": "_list_statuses",
        r"POST /statuses/(\w+)": "_add_status",
    }

    def close(self, number, merged=False):
        self.pulls[number - 1]["state"] = "merged" if merged else "closed"

    def _admit(self, request, _):
        known = request.headers.get("PRIVATE-TOKEN") == self.token
        return None if known else (401, {}, {"message": "401 Unauthorized"})

    def _next_page(self, _, page):
        return {"X-Next-Page": page}

    def _list_pulls(self, query):
        wanted = {key: query[key] for key in ("state", "source_branch") if key in query}
        return 200, [pull for pull in reversed(self.pulls) if wanted.items() <= pull.items()]

    def _add_pull(self, fields):
        if self._list_pulls({"state": "opened", "source_branch": fields["source_branch"]})[1]:
            return 409, {"message": ["Es gibt bereits einen offenen Merge Request: !1"]}
        number = len(self.pulls) + 1
        own = {"iid": number, "state": "opened", "web_url": f"{self.url}/merge_requests/{number}"}
        self.pulls.append({**fields, **own, "source_project_id": 1, "target_project_id": 1})
        return 201, self.pulls[-1]

    def _edit_pull(self, fields, number):
        if fields.pop("state_event", None) == "close":
            self.close(int(number))
        self.pulls[int(number) - 1].update(fields)
        return 200, self.pulls[int(number) - 1]

    def _list_statuses(self, query, commit):
        named = (s for s in self.statuses if (s["sha"], s["name"]) == (commit, query["name"]))
        return 200, [status for status in named if query.get("ref") in (None, status["ref"])]

    def _add_status(self, fields, commit):
        if fields["state"] not in ("pending", "running", "success", "failed", "canceled"):
            return 400, {"error": "state does not have a valid value"}
        earlier = self._list_statuses(fields, commit)[1]
        if earlier and earlier[-1]["status"] == fields["state"] == "pending":
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}
        own = {"id": len(self.statuses) + 1, "sha": commit, "status": fields["state"]}
        self.statuses.append({"ref": "any-branch-with-the-commit", **fields, **own})
        return 201, self.statuses[-1]
