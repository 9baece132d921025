"""Finds out which forge holds a repository, and where its API is."""

from collections.abc import Callable
from urllib.parse import urlsplit

import httpx

from gitops.errors import BadInputError, Problem, UnreachableError
from gitops.publish.forges.forge import Forge
from gitops.publish.forges.gitea import Gitea
from gitops.publish.forges.github import GitHub
from gitops.publish.forges.gitlab import GitLab
from gitops.publish.forges.transport import Transport
from gitops.sources.git.credentials import Endpoint
from gitops.sources.git.forge_client import github_api, given_api

_FORGES: dict[str, type[Forge]] = {"gitea": Gitea, "gitlab": GitLab, "github": GitHub}
_API_PATHS = {"gitea": "/api/v1", "gitlab": "/api/v4", "github": "/api/v3"}
_DOMAINS = {"github.com": "github", "ghe.com": "github", "gitlab.com": "gitlab"}


class NoForgeError(UnreachableError):
    """The host answers, and is none of the forges that we know."""


def require_api(endpoint: Endpoint, purpose: str) -> None:
    problems = []
    if not given_api(endpoint.access) and not endpoint.url.host:
        problems.append(Problem(f"{purpose} needs a repository on a forge, not a local path"))
    if not endpoint.token:
        hint = f"set {endpoint.token_variable}, or name a token file"
        problems.append(Problem(f"{purpose} needs a token for {endpoint.url}", hint=hint))
    if problems:
        raise BadInputError(*problems)


def connect(endpoint: Endpoint, before_write: Callable[[], None] = lambda: None) -> Forge:
    given = given_api(endpoint.access)
    if not given and not endpoint.url.host:
        raise NoForgeError(f"{endpoint.url} is on no forge")
    kind = endpoint.access.forge or _known(endpoint, given) or _probed(endpoint, given)
    return _FORGES[kind](endpoint, _api(kind, endpoint, given), before_write)


def _known(endpoint: Endpoint, given: str | None) -> str | None:
    host = f".{urlsplit(given).hostname if given else endpoint.url.host}"
    signs = [kind for kind, path in _API_PATHS.items() if given and given.endswith(path)]
    signs += [kind for domain, kind in _DOMAINS.items() if host.endswith(f".{domain}")]
    return next(iter(signs), "github" if endpoint.access.github_app_id else None)


def _api(kind: str, endpoint: Endpoint, given: str | None) -> str:
    url, path = endpoint.url, _API_PATHS[kind]
    if kind == "github":
        # Some of GitHub's APIs have a host of their own and no path.
        return given or github_api(url)
    if given:
        return given.removesuffix(path) + path
    # Gitea has no subgroups, so whatever precedes owner and name is where it is mounted.
    mount = url.project.split("/")[:-2] if kind == "gitea" and url.is_http else []
    return "/".join([url.origin, *mount]) + path


def _probed(endpoint: Endpoint, given: str | None) -> str:
    """Returns the kind of forge, judged by how it answers a request with no token."""
    for kind in _FORGES:
        api = _api(kind, endpoint, given)
        probe = Transport(Endpoint(endpoint.url, endpoint.access), api, lambda _: {}, lambda: None)
        response = probe.send("GET", "/meta" if kind == "github" else "/version")
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise UnreachableError(f"{api}: HTTP {response.status_code}")
        if _is(kind, response):
            return kind
    raise NoForgeError(
        f"cannot tell which forge holds {endpoint.url} (give --forge, and --forge-url for its API)"
    )


def _is(kind: str, response: httpx.Response) -> bool:
    if kind == "github":
        return any(name.lower().startswith("x-github-") for name in response.headers)
    if "json" not in response.headers.get("Content-Type", ""):
        return False
    if response.is_success:
        return '"version"' in response.text
    # Gitea may be set to answer only those who are signed in. GitLab always is.
    return "signed in" in response.text if kind == "gitea" else "401 Unauthorized" in response.text
