"""Reads the commits, trees and blobs of a local repository through GitPython.

It uses `git.Git` and not `git.Repo`, whose objects refuse the ids of a SHA-256 repository.
Importing this module imports GitPython, which is slow and fails where Git is not installed.
"""

from pathlib import Path
from typing import Any

from git import Git, GitError

from gitops.sources.git.process import clean_environment

#: What a read raises if the repository is damaged, or Git has been killed.
READ_ERRORS = (GitError, OSError, ValueError)


class _MissingError(Exception):
    """The repository has no object of that name."""


class _Git(Git):
    """GitPython with our environment, and with ids of any length."""

    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        prefix, variables = clean_environment({"GIT_DIR": str(self.working_dir)})
        return super().execute([*prefix, *command], **options, env=variables)

    def _parse_object_header(self, header_line: Any) -> tuple[str, str, int]:
        # GitPython's own takes only SHA-1, and has one error for a missing object and a dead Git.
        if header_line.endswith((b" missing\n", b" submodule\n")):
            raise _MissingError
        name, kind, size = header_line.decode().split()
        return name, kind, int(size)


class ObjectReader:
    """One session of reading. GitPython keeps `git cat-file` running until `close`."""

    def __init__(self, git_dir: Path) -> None:
        self._git = _Git(git_dir)

    def close(self) -> None:
        self._git.clear_cache()

    def message(self, commit: str) -> str:
        """Returns a commit's message."""
        try:
            content = self._content(commit)
        except _MissingError:
            raise ValueError(f"the commit {commit} is missing") from None
        return content.decode(errors="replace").strip().partition("\n\n")[2]

    def kinds(self, commit: str, path: str) -> dict[str, str]:
        """Returns `tree`, `blob` or `commit` for the path, or for its children if it ends in /."""
        entries = filter(None, self._git.ls_tree("-z", commit, path).split("\0"))
        return {entry.partition("\t")[2]: entry.split()[1] for entry in entries}

    def file(self, commit: str, path: str, limit: int) -> bytes | None:
        """Returns a file's bytes: None if absent, and empty if it is no file or above the limit."""
        try:
            name, kind, size = self._git.get_object_header(f"{commit}:{path}")
            return self._content(name) if kind == "blob" and size <= limit else b""
        except _MissingError:
            return None

    def _content(self, name: str) -> bytes:
        _, _, size, content = self._git.get_object_data(name)
        if len(content) != size:
            raise ValueError(f"the object {name} was cut short")
        return content
