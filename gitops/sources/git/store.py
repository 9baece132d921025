"""A bare repository in a temporary folder: reads files and makes commits with no work tree."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.errors import BadInputError, Problem, UnreachableError
from gitops.kube.quoting import one_line
from gitops.sources.git.access import account_variables, private_copy
from gitops.sources.git.process import Finished, Settings, run_git
from gitops.sources.work_folder import WorkFolder, WorkFolderError, own_files, sweep

if TYPE_CHECKING:
    from gitops.sources.git.objects import ObjectReader

# Local commands wait for no network, so this only ends one that hangs.
LOCAL_SECONDS = 300
_GIT_DIR = "objects.git"
_WHOLE = ("rev-list", "--objects", "--no-walk", "--quiet", "--stdin")
_PLAIN_FILE = "100644"

#: Contents by path. None removes a file.
Files = Mapping[str, str | bytes | None]


@dataclass(frozen=True)
class Author:
    name: str = "gpu-gitops"
    email: str = "gpu-gitops@noreply.invalid"
    signing_key_file: Path | None = None


class ObjectStore:
    """A bare repository for the commits of one remote.

    Holds only copies. After any failure it starts afresh, so that no damage lasts.
    """

    def __init__(self) -> None:
        sweep()
        self.work = WorkFolder()
        self.object_format = "sha1"

    def close(self) -> None:
        self.work.close()

    def clear(self) -> None:
        self.work.empty(_GIT_DIR)

    def attempt(
        self,
        *arguments: str,
        env: Mapping[str, str] | None = None,
        settings: Settings | None = None,
        stdin: bytes = b"",
        timeout: float = LOCAL_SECONDS,
    ) -> Finished:
        """Runs a Git command here, and returns how it ended.

        Raises WorkFolderError if the command failed where nothing can be written.
        """
        try:
            folder = self._prepared()
            finished = run_git(
                *arguments,
                folder=folder,
                timeout=timeout,
                env={"GIT_DIR": str(folder / _GIT_DIR), **(env or {})},
                settings=settings,
                stdin=stdin,
            )
            if finished.status:
                self.work.require_room()
        except (TimeoutError, WorkFolderError):
            # The command may have left a lock file, or what fills the disk.
            self.clear()
            raise
        return finished

    def _prepared(self) -> Path:
        folder = self.work.path
        with own_files():
            if (folder / _GIT_DIR / "HEAD").exists():
                return folder
            self.clear()
            (folder / _GIT_DIR).mkdir()
            (folder / _GIT_DIR / "HEAD").write_text("ref: refs/heads/main\n")
        self.run("init", "--bare", "--template=", f"--object-format={self.object_format}")
        return folder

    def run(
        self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Finished:
        try:
            finished = self.attempt(*arguments, env=env, stdin=stdin)
        except TimeoutError as error:
            raise UnreachableError(str(error)) from error
        if finished.status:
            self.clear()
            raise UnreachableError(f"git {arguments[0]} failed: {finished.cause}")
        return finished

    def answers(self, arguments: Sequence[str], questions: Iterable[str]) -> bytes:
        """Returns the output of a command that reads one question from each line."""
        return self.run(*arguments, stdin=_lines(questions)).output

    def has(self, *commits: str) -> bool:
        """Whether each is here with all of its files. A fetch that was cut leaves only some."""
        try:
            return not self.attempt(*_WHOLE, stdin=_lines(commits)).status
        except TimeoutError:
            return False

    def folders(self, commit: str, parent: str) -> list[str]:
        """Returns the names of the folders and submodules in a folder of the commit."""
        with self._reader() as reader:
            kinds = reader.kinds(commit, f"{parent}/")
        return [path.removeprefix(f"{parent}/") for path, kind in kinds.items() if kind != "blob"]

    def holds_file(self, commit: str, path: str) -> bool:
        """Whether the commit has anything but a folder at the path."""
        with self._reader() as reader:
            return reader.kinds(commit, path).get(path, "tree") != "tree"

    def read(self, files: Sequence[tuple[str, str]], limit: int) -> list[bytes | None]:
        """Returns the bytes of each (commit, path), as `ObjectReader.file` does."""
        with self._reader() as reader:
            contents = [reader.file(commit, path, limit) for commit, path in files]
        if None in contents:
            # An object that the store has lost is called missing too.
            self.run(*_WHOLE, stdin=_lines({commit for commit, _ in files}))
        return contents

    def message(self, commit: str) -> str:
        with self._reader() as reader:
            return reader.message(commit)

    @contextmanager
    def _reader(self) -> Iterator["ObjectReader"]:
        git_dir = self._prepared() / _GIT_DIR
        from gitops.sources.git.objects import READ_ERRORS, ObjectReader

        try:
            with closing(ObjectReader(git_dir)) as reader:
                yield reader
        except READ_ERRORS as error:
            self.clear()
            self.work.require_room()
            raise UnreachableError(f"git cannot read a commit: {one_line(str(error))}") from error

    def commit(self, files: Files, message: str, parents: Sequence[str], author: Author) -> str:
        """Commits `files` over the last parent's, and returns the new commit's id."""
        index = {"GIT_INDEX_FILE": str(self.work.path / _GIT_DIR / "next-commit")}
        self.run("read-tree", parents[-1] if parents else "--empty", env=index)
        # Bytes are an edit of somebody's file, which stays executable if it was.
        edited = [f":(literal){path}" for path, data in files.items() if isinstance(data, bytes)]
        listed = self.run("ls-files", "--stage", "-z", *edited, env=index).text if edited else ""
        modes = {entry.partition("\t")[2]: entry[:6] for entry in listed.split("\0")}
        entries = []
        for path, content in files.items():
            data = content.encode(errors="replace") if isinstance(content, str) else content
            blob = self.run("hash-object", "-w", "--stdin", stdin=data or b"").text
            mode = "0" if data is None else modes.get(path, _PLAIN_FILE)
            entries.append(f"{mode} {blob}\t{path}\0")
        self.run(
            "update-index", "-z", "--index-info", env=index, stdin=os.fsencode("".join(entries))
        )
        tree = self.run("write-tree", env=index).text
        return self._commit_tree(tree, message, parents, author)

    def _commit_tree(self, tree: str, message: str, parents: Sequence[str], author: Author) -> str:
        variables = {f"GIT_{role}_NAME": author.name for role in ("AUTHOR", "COMMITTER")}
        variables |= {f"GIT_{role}_EMAIL": author.email for role in ("AUTHOR", "COMMITTER")}
        arguments = ["commit-tree", tree, *(word for p in parents for word in ("-p", p))]
        if not author.signing_key_file:
            return self.run(*arguments, env=variables, stdin=message.encode()).text
        with own_files():
            key = private_copy(author.signing_key_file, "--signing-key-file", self.work.path)
            variables |= account_variables(self.work.path)
        signed = self.attempt(
            *arguments,
            f"--gpg-sign={key}",
            env=variables,
            settings=[("gpg.format", "ssh"), ("gpg.ssh.program", "ssh-keygen")],
            stdin=message.encode(),
        )
        if signed.status:
            hint = "give a private SSH key with no passphrase"
            raise BadInputError(Problem(signed.cause, "--signing-key-file", hint=hint))
        return signed.text


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
