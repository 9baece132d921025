"""A GitHub App's installation token, minted on first use and again before it ends."""

import threading
import time
from typing import Any

import httpx
import jwt

from gitops.errors import BadInputError, Problem, UnreachableError
from gitops.sources.git.access import GitAccess, read_credential
from gitops.sources.git.forge_client import (
    GITHUB_HEADERS,
    github_api,
    given_api,
    http_client,
    owner_and_name,
)
from gitops.sources.git.urls import RemoteUrl

# A token lasts an hour. Our own clock counts, since GitHub's may differ from it.
_REUSE_SECONDS = 45 * 60
# GitHub refuses a JWT from the future, or one that lasts over ten minutes.
_BACKDATE_SECONDS, _JWT_SECONDS = 60, 8 * 60


class InstallationToken:
    def __init__(self, url: RemoteUrl, access: GitAccess) -> None:
        if not (access.github_app_id and access.github_app_key_file):
            raise BadInputError("--github-app-id and --github-app-key-file go together")
        self._url, self._access, self._key_file = url, access, access.github_app_key_file
        self._api = given_api(access) or github_api(url)
        self._token, self._minted = "", 0.0
        self._lock = threading.Lock()
        self._jwt()

    def __call__(self) -> str:
        with self._lock:
            if not self._token or not 0 <= time.time() - self._minted < _REUSE_SECONDS:
                self._token, self._minted = self._mint(), time.time()
            return self._token

    def _jwt(self) -> str:
        key = read_credential(self._key_file, "--github-app-key-file")
        now = int(time.time())
        claims = {"iat": now - _BACKDATE_SECONDS, "exp": now + _JWT_SECONDS}
        try:
            return jwt.encode({**claims, "iss": self._access.github_app_id}, key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadInputError(Problem("is no RSA private key", "--github-app-key-file")) from None

    def _mint(self) -> str:
        project = owner_and_name(self._url)
        with http_client(self._access) as http:
            http.headers.update({**GITHUB_HEADERS, "Authorization": f"Bearer {self._jwt()}"})
            installation = self._ask(http, "GET", f"/repos/{project}/installation", "id")
            # The App may be installed on many repositories, and this token needs one.
            scope = {"repositories": [project.rpartition("/")[2]]}
            path = f"/app/installations/{installation}/access_tokens"
            return self._ask(http, "POST", path, "token", scope)

    def _ask(self, http: httpx.Client, method: str, path: str, key: str, body: Any = None) -> str:
        failure = f"GitHub App {self._access.github_app_id} got no token for {self._url}"
        try:
            response = http.request(method, self._api + path, json=body)
            if not response.is_success:
                advice = "check its id and key, and that it is installed there"
                raise UnreachableError(f"{failure}: HTTP {response.status_code} ({advice})")
            return str(response.json()[key])
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            raise UnreachableError(f"{failure}: {type(error).__name__}") from error
