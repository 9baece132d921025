"""The HTTP client for a forge's API, with the same authority, proxy and timeout as Git."""

import os
import ssl
from functools import lru_cache
from pathlib import Path

import httpx

from gitops.errors import BadInputError, Problem
from gitops.sources.git.access import GitAccess, read_credential
from gitops.sources.git.urls import RemoteUrl, parse_url

GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def http_client(access: GitAccess) -> httpx.Client:
    """Returns a client for a forge's API.

    It follows no redirect, so a token reaches only the address that it was given for.
    """
    ca_file = access.ca_file or os.environ.get("GIT_SSL_CAINFO")
    trust = _trusting(read_credential(Path(ca_file), "--ca-file") if ca_file else None)
    proxy = access.proxy
    try:
        return httpx.Client(
            verify=trust,
            proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
            timeout=access.git_timeout.total_seconds(),
            headers={"User-Agent": "gpu-gitops"},
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        # The library's own message would repeat the proxy's password.
        raise BadInputError("the proxy's address should be http://HOST:PORT") from None


@lru_cache(maxsize=1)
def _trusting(bundle: str | None) -> ssl.SSLContext:
    """Returns a TLS context that trusts the bundle too. Cached, since making one is slow."""
    trust = ssl.create_default_context()
    if bundle is not None:
        try:
            trust.load_verify_locations(cadata=bundle.encode("ascii", "ignore").decode())
        except (ssl.SSLError, ValueError) as error:
            raise BadInputError(Problem("holds no PEM certificate", "--ca-file")) from error
    return trust


def given_api(access: GitAccess) -> str | None:
    if not access.forge_url:
        return None
    url = parse_url(access.forge_url, "--forge-url")
    if not url.is_http:
        raise BadInputError(Problem("should start with https://", "--forge-url"))
    return url.text.rstrip("/")


def github_api(url: RemoteUrl) -> str:
    if url.host in ("github.com", "ssh.github.com", "www.github.com"):
        return "https://api.github.com"
    return f"https://api.{url.host}" if url.host.endswith(".ghe.com") else f"{url.origin}/api/v3"


def owner_and_name(url: RemoteUrl) -> str:
    return "/".join(url.project.split("/")[-2:])
