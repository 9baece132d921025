"""A repository's address, with any credentials that were typed into it set apart."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gitops.errors import BadInputError, Problem
from gitops.sources.hosts import is_loopback

_DEFAULT_PORTS = {"http": 80, "https": 443, "ssh": 22, "git": 9418}
_HOST = r"(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
_SCP_FORM = re.compile(rf"(?:\w[\w.+-]*@)?(?P<host>{_HOST}):(?!:)(?P<path>[^@]+)")
_FORMS = "write https://HOST/OWNER/NAME.git, git@HOST:OWNER/NAME.git or a local path"


@dataclass(frozen=True)
class RemoteUrl:
    #: What Git is given, and what may be shown.
    text: str
    scheme: str = "file"
    host: str = ""
    port: int | None = None
    path: str = ""
    user: str = field(default="", repr=False, compare=False)
    password: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def origin(self) -> str:
        """Where the forge's pages are. For SSH, that is taken to be HTTPS on the same host."""
        if not self.is_http:
            return f"https://{self.host}" if self.host else ""
        port = "" if self.port in (None, _DEFAULT_PORTS[self.scheme]) else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    @property
    def project(self) -> str:
        return self.path.strip("/").removesuffix(".git")

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


def parse_url(typed: str, option: str) -> RemoteUrl:
    """Parses a repository's address in any form that Git takes.

    Errors name the option and never repeat its value, which may hold a password.
    """
    text = typed.strip()
    refusal = BadInputError(Problem("is not the address of a repository", option, hint=_FORMS))
    if not text or not text.isprintable():
        raise refusal
    if text.startswith("file://"):
        return RemoteUrl(text, path=unquote(text.removeprefix("file://")))
    if "://" in text:
        try:
            return _with_scheme(text)
        except ValueError:
            raise refusal from None
    if ":" not in text.partition("/")[0] or text.startswith("."):
        path = str(Path(text).absolute())
        return RemoteUrl(path, path=path)
    if match := _SCP_FORM.fullmatch(text):
        return RemoteUrl(text, "ssh", match["host"].lower(), path=match["path"])
    raise refusal


def _with_scheme(text: str) -> RemoteUrl:
    parts = urlsplit(text)
    address = parts.netloc.rpartition("@")[2].lower()
    match = re.fullmatch(rf"({_HOST})(?::\d+)?", address)
    # A password with a bare `/`, `?` or `#` ends the host early, and leaves its `@` further on.
    stray = "@" in parts.path or parts.query or parts.fragment
    if parts.scheme not in _DEFAULT_PORTS or not match or stray:
        raise ValueError
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if parts.scheme == "ssh" and parts.username:
        address, user, password = f"{parts.username}@{address}", "", ""
    clean = f"{parts.scheme}://{address}{parts.path}"
    return RemoteUrl(clean, parts.scheme, match[1], parts.port, parts.path, user, password)
