"""Chooses the credentials of each repository, and passes them to Git without showing them.

A token is read anew for each use, so it may rotate.
"""

import base64
import os
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from gitops.errors import BadInputError, Problem
from gitops.sources.git.access import GitAccess, read_credential, ssh_variables
from gitops.sources.git.process import Settings
from gitops.sources.git.urls import RemoteUrl, parse_url

TOKEN_VARIABLE = "GPU_GITOPS_TOKEN"
STATUS_TOKEN_VARIABLE = "GPU_GITOPS_STATUS_TOKEN"
# `https://NAME@host` holds an account's name, unless it is as long as the shortest forge token.
_SHORTEST_TOKEN = 20

TokenSource = Callable[[], str]
# Git asks a helper only for the host that it is set for. An `extraHeader` would instead follow a
# redirect to any host. printf is built into the shell, so the token is no process's argument.
_HELPER = (
    '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" '
    '"$GPU_GITOPS_HELPER_USER" "$GPU_GITOPS_HELPER_TOKEN"; }; f'
)
# GitHub Apps need this name. GitLab and Gitea take any name with a token.
_DEFAULT_USER = "x-access-token"
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
_HIDDEN = "***"


@dataclass(frozen=True)
class _ToolVariables:
    """Variables that a forge's own tools read, and the hosts that those tools send them to."""

    tokens: tuple[str, ...]
    host_variables: tuple[str, ...]
    default_host: str = ""

    def is_for(self, url: RemoteUrl) -> bool:
        named = [value for name in self.host_variables if (value := os.environ.get(name))]
        return url.origin in {_origin(host) for host in named or [self.default_host] if host}


_GITEA = _ToolVariables(
    ("GITEA_TOKEN", "FORGEJO_TOKEN"), ("GITEA_SERVER_URL", "FORGEJO_SERVER_URL")
)
_TOOL_VARIABLES = (
    _ToolVariables(("GH_TOKEN", "GITHUB_TOKEN"), ("GITHUB_SERVER_URL",), "github.com"),
    _ToolVariables(("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"), ("GH_HOST",)),
    _ToolVariables(("GITLAB_TOKEN",), ("GITLAB_HOST", "CI_SERVER_URL"), "gitlab.com"),
    _GITEA,
)


def token_for(url: RemoteUrl, main: RemoteUrl, access: GitAccess) -> TokenSource | None:
    """Returns the function that gives the token for a repository, or None if it has none.

    `main` is the repository that the tokens which name no host were given for.
    """
    if url.password:
        return lambda: _checked(url.password, "the repository's URL")
    if url.origin == main.origin and (given := _main_token(url, access)):
        return given
    if len(url.user) >= _SHORTEST_TOKEN:
        return lambda: _checked(url.user, "the repository's URL")
    tools = [tool for tool in _TOOL_VARIABLES if tool.is_for(url)]
    # Gitea has no public home to default to.
    unplaced = not any(os.environ.get(name) for name in _GITEA.host_variables)
    if unplaced and url.origin == main.origin and (url.is_loopback or access.forge == "gitea"):
        tools.append(_GITEA)
    return _from_variables(*(name for tool in tools for name in tool.tokens))


def status_token(access: GitAccess) -> TokenSource | None:
    if access.status_token_file:
        return _from_file(access.status_token_file, "--status-token-file")
    return _from_variables(STATUS_TOKEN_VARIABLE)


def _main_token(url: RemoteUrl, access: GitAccess) -> TokenSource | None:
    if access.github_app_id or access.github_app_key_file:
        from gitops.sources.git.github_app import InstallationToken

        return InstallationToken(url, access)
    if access.token_file:
        return _from_file(access.token_file, "--token-file")
    return _from_variables(TOKEN_VARIABLE)


def _from_file(path: Path, option: str) -> TokenSource:
    def read() -> str:
        return _checked(read_credential(path, option), f"the file given as {option}")

    read()
    return read


def _from_variables(*names: str) -> TokenSource | None:
    name = next((name for name in names if os.environ.get(name, "").strip()), None)
    if name is None:
        return None
    token = _checked(os.environ[name].strip(), name)
    return lambda: token


def _checked(token: str, place: str) -> str:
    if not re.fullmatch(r"[ -~]+", token):
        raise BadInputError(Problem("should hold one token, on one line of ASCII", place))
    return token


def _origin(host: str) -> str:
    try:
        return parse_url(host if "://" in host else f"https://{host}", "").origin
    except BadInputError:
        return "unreadable"


@dataclass(frozen=True)
class Endpoint:
    """One repository's address with its credentials."""

    url: RemoteUrl
    access: GitAccess
    token: TokenSource | None = field(default=None, repr=False)
    ssh_key_file: Path | None = None
    #: The variable to name when the host wants a token.
    token_variable: str = TOKEN_VARIABLE

    def for_git(self, folder: Path) -> tuple[dict[str, str], Settings, str]:
        """Returns Git's variables and settings, and the token in them. Keys go into `folder`."""
        if self.url.scheme == "ssh":
            return ssh_variables(self.ssh_key_file, self.access, folder), [], ""
        if not self.url.is_http:
            return {}, [], ""
        # Should we be killed, a stalled transfer then ends by itself.
        seconds = round(self.access.git_timeout.total_seconds()) + 1
        settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", str(seconds))]
        variables: dict[str, str] = {}
        if self.access.proxy:
            settings.append(("http.proxy", self.access.proxy))
            variables |= {"no_proxy": "", "NO_PROXY": ""}
        if self.access.ca_file:
            variables["GIT_SSL_CAINFO"] = str(_trust_bundle(self.access.ca_file, folder))
        scope = f"credential.{self.url.origin}"
        user = self.url.user or self.access.git_username
        token = self.token() if self.token else ""
        if token:
            # The empty value drops the user's own helpers, which would store the token.
            settings += [("credential.helper", ""), (f"{scope}.helper", _HELPER)]
            variables["GPU_GITOPS_HELPER_USER"] = user if user and user != token else _DEFAULT_USER
            variables["GPU_GITOPS_HELPER_TOKEN"] = token
        elif user:
            settings.append((f"{scope}.username", user))
        return variables, settings, token

    def scrub(self, text: str, token: str) -> str:
        """Returns the text without credentials, which servers and proxies sometimes repeat."""
        if token:
            users = (self.url.user, self.access.git_username, _DEFAULT_USER)
            basic = (base64.b64encode(f"{user}:{token}".encode()).decode() for user in users)
            for form in (*basic, quote(token, safe=""), token):
                text = text.replace(form, _HIDDEN)
        # curl quotes a proxy's address that it cannot parse, with or without a scheme.
        if proxy_login := (self.access.proxy or "").split("://")[-1].rpartition("@")[0]:
            text = text.replace(f"{proxy_login}@", "")
        return _URL_CREDENTIALS.sub("", text)


def _trust_bundle(ca_file: Path, folder: Path) -> Path:
    """Writes the given authority and the system's into one file, since Git takes only one."""
    system = ssl.get_default_verify_paths().cafile
    public = Path(system).read_bytes() if system else b""
    bundle = folder / "ca.pem"
    bundle.write_bytes(read_credential(ca_file, "--ca-file").encode() + b"\n" + public)
    return bundle


def endpoints(repo: str, status_repo: str | None, access: GitAccess) -> tuple[Endpoint, Endpoint]:
    """Returns the endpoints of the manifests' repository and of the verdicts' repository."""
    url = parse_url(repo, "--repo")
    status_url = parse_url(status_repo, "--status-repo") if status_repo else url
    if status_url == url and not status_url.user:
        status_url = url
    # A local path needs no token, so one that is given can only be for the status repository.
    main = url if url.host or not status_url.host else status_url
    # --forge and --forge-url describe one host, and would lead another's token astray.
    elsewhere = replace(access, forge=None, forge_url=None)
    tracked = Endpoint(
        url,
        access if url is main else elsewhere,
        token_for(url, main, access),
        access.ssh_key_file,
    )
    status = Endpoint(
        status_url,
        access if status_url.origin == main.origin else elsewhere,
        status_token(access) or token_for(status_url, main, access),
        access.status_ssh_key_file or access.ssh_key_file,
    )
    if status_url.origin != main.origin:
        status = replace(status, token_variable=STATUS_TOKEN_VARIABLE)
    return tracked, status
