"""Lists, fetches and pushes the branches of one remote. For one thread at a time."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

from gitops.errors import BadInputError, Problem, UnreachableError
from gitops.kube.quoting import one_line
from gitops.sources.git.credentials import Endpoint
from gitops.sources.git.process import Finished
from gitops.sources.git.store import ObjectStore
from gitops.sources.work_folder import own_files

_HEADS = "refs/heads/"
# Objects pile up with every transfer. Starting afresh costs one shallow fetch, and needs no gc.
_TRANSFERS_BETWEEN_CLEARING = 200
_RECENT_COMMITS = 50
_CAUSE_LENGTH = 500
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
# The rules of git-check-ref-format, and a leading dash.
_BAD_REF = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^@$|^HEAD$|^$"
)
_WANTS_TOKEN = re.compile(r"could not read (Username|Password)|Authentication failed|error: 40[13]")
_HINTS = {
    "Host key verification failed": "give the host's key in --known-hosts-file",
    "Permission denied (publickey": "give a key that the host accepts in --ssh-key-file",
    "certificate": "give the authority's certificate in --ca-file",
    "No user exists for uid": "install nss_wrapper, or give this UID a passwd entry",
}


class PushRejectedError(UnreachableError):
    """The remote answered, and did not take the commit."""


def branch_name(typed: str, option: str) -> str:
    name = typed.strip().removeprefix(_HEADS)
    if _BAD_REF.search(name):
        raise BadInputError(Problem(f"{one_line(typed, 80)!r} is not a branch name", option))
    return name


class Remote:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.url = endpoint, endpoint.url
        self.store = ObjectStore()
        self._transfers = 0

    def close(self) -> None:
        self.store.close()

    def heads(self, *patterns: str) -> dict[str, str]:
        """Returns the commit at the tip of each branch so named. A pattern may end in `*`."""
        if self._transfers >= _TRANSFERS_BETWEEN_CLEARING:
            self.store.clear()
            self._transfers = 0
        refs = self._list("--heads", self.url.text, *(_HEADS + pattern for pattern in patterns))
        return {ref.removeprefix(_HEADS): commit for commit, ref in refs}

    def default_branch(self) -> str | None:
        refs = self._list("--symref", self.url.text, "HEAD")
        targets = (target for target, ref in refs if ref == "HEAD" and target.startswith("ref: "))
        return next((target.removeprefix(f"ref: {_HEADS}") for target in targets), None)

    def fetch(self, heads: Mapping[str, str]) -> dict[str, str]:
        """Fetches the tips that `heads` listed, and returns them. One may have moved since."""
        if self.store.has(*heads.values()):
            return dict(heads)
        fetched = self._fetch_refs(_HEADS + branch for branch in heads)
        return dict(zip(heads, fetched, strict=True))

    def fetch_revision(self, revision: str) -> str:
        """Fetches a commit, tag or branch, and returns its id. A short id needs all history."""
        name = branch_name(revision, "--revision") if revision != "HEAD" else revision
        refs = self._list("--heads", "--tags", self.url.text)
        try:
            return self._fetch_refs([name])[0]
        except UnreachableError:
            if not re.fullmatch(r"[0-9a-fA-F]{4,64}", name) and any(
                ref.endswith(f"/{name}") for _, ref in refs
            ):
                raise
        self.store.clear()
        self._checked(*_FETCH, self.url.text, f"+{_HEADS}*:refs/all/*", "+refs/tags/*:refs/tags/*")
        found = self.store.attempt("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if found.status:
            raise BadInputError(Problem(f"{self.url} has no commit {name}", "--revision"))
        return found.text

    def fetch_commits(self, branches: Sequence[str], depth: int) -> dict[str, str]:
        """Fetches that many commits of each branch, and returns their tips."""
        tips = self._fetch_refs((_HEADS + branch for branch in branches), depth)
        return dict(zip(branches, tips, strict=True))

    def has_lately_held(self, branch: str, commit: str) -> bool:
        """Whether the commit is in the branch's recent history."""
        [tip] = self._fetch_refs([_HEADS + branch], _RECENT_COMMITS)
        return commit in self.store.run("rev-list", tip).text.split()

    def push(self, commit: str, branch: str) -> None:
        """Pushes the commit to the branch, and never forces."""
        self._transfers += 1
        pushed = self._attempt("push", "--porcelain", self.url.text, f"{commit}:{_HEADS}{branch}")
        if not pushed.status:
            return
        refusals = [line for line in pushed.text.splitlines() if line.startswith("!")]
        if not refusals:
            raise self._failure(pushed)
        cause = one_line(f"{refusals[0].rpartition(chr(9))[2]} {pushed.cause}", _CAUSE_LENGTH)
        raise PushRejectedError(f"{self.url} refused the push to {branch}: {cause}")

    def _list(self, *arguments: str) -> list[tuple[str, str]]:
        lines = self._checked("ls-remote", *arguments).text.splitlines()
        refs = [(value, ref) for value, _, ref in (line.partition("\t") for line in lines)]
        is_sha256 = any(re.fullmatch(r"[0-9a-f]{64}", value) for value, _ in refs)
        if is_sha256 and self.store.object_format != "sha256":
            self.store.object_format = "sha256"
            self.store.clear()
        return refs

    def _fetch_refs(self, sources: Iterable[str], depth: int = 1) -> list[str]:
        self._transfers += 1
        # Hashed names cannot collide on a file system that ignores case.
        local = {s: f"refs/tips/{hashlib.sha256(s.encode()).hexdigest()}" for s in sources}
        specs = (f"+{source}:{target}" for source, target in local.items())
        try:
            self._checked(*_FETCH, f"--depth={depth}", self.url.text, *specs)
        except UnreachableError:
            # Half a pack would pile up with each try.
            self.store.clear()
            raise
        return self.store.run(
            "rev-parse", *(f"{t}^{{commit}}" for t in local.values())
        ).text.split()

    def _checked(self, *arguments: str) -> Finished:
        finished = self._attempt(*arguments)
        if finished.status:
            raise self._failure(finished)
        return finished

    def _attempt(self, *arguments: str) -> Finished:
        with own_files():
            variables, settings, token = self.endpoint.for_git(self.store.work.path)
        timeout = self.endpoint.access.git_timeout.total_seconds()
        try:
            done = self.store.attempt(*arguments, env=variables, settings=settings, timeout=timeout)
        except TimeoutError as error:
            raise UnreachableError(f"{self.url}: {error} (see --git-timeout)") from error
        if not done.status:
            return done
        output, errors = (self.endpoint.scrub(text, token) for text in (done.text, done.errors))
        return Finished(done.status, output.encode(), errors)

    def _failure(self, finished: Finished) -> UnreachableError:
        cause = one_line(finished.cause, _CAUSE_LENGTH) or f"git ended with {finished.status}"
        hint = next((hint for sign, hint in _HINTS.items() if sign in finished.cause), "")
        if _WANTS_TOKEN.search(finished.cause):
            hint = f"set {self.endpoint.token_variable} to a token for {self.url.host}"
            hint = "the token has expired, or lacks the right" if self.endpoint.token else hint
        return UnreachableError(f"{self.url}: {cause} ({hint})" if hint else f"{self.url}: {cause}")
