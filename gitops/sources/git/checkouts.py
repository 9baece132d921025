"""Checks out one commit into a temporary folder, and leaves the user's index and files alone."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitops.catalog.marks import STATUS_FOLDER, VERDICT_FILE
from gitops.errors import BadInputError, Problem, UnreachableError
from gitops.kube.quoting import one_line
from gitops.sources import tree as submodules
from gitops.sources.git.process import Finished, run_git
from gitops.sources.git.store import LOCAL_SECONDS
from gitops.sources.tree import Tree
from gitops.sources.work_folder import WorkFolder, WorkFolderError, own_files

_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class WorkTree:
    revision: str
    root: Path

    def path(self, relative: str) -> Path:
        """Resolves a path that a user or a verdict names. Raises unless the tree holds it."""
        path = Path(os.path.normpath(self.root / relative))
        if not path.is_relative_to(self.root):
            raise BadInputError(Problem("lies outside the repository", relative))
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
            fault = Tree(self.root).submodule_fault(path)
            raise BadInputError(
                Problem(fault or f"not found in commit {self.revision[:12]}", relative)
            )
        return path

    def relative(self, text: str) -> str:
        """Returns the text with the temporary folder taken out of its paths."""
        return text.replace(f"{self.root}/", "").replace(str(self.root), ".")


@contextmanager
def work_tree(
    revision: str,
    name: str,
    git: Callable[..., str],
    write: Callable[[Mapping[str, str]], None] | None = None,
) -> Iterator[WorkTree]:
    """Checks out a commit for the length of the block.

    `git` gives the output of a command in the commit's repository. `name` names the folder.
    `write` writes the files in place of a whole checkout, given the variables that Git needs.
    """
    with WorkFolder() as work:
        folder = work.path
        root = folder / "tree" / (name if name.strip(".") else "repository")
        with own_files():
            root.mkdir(parents=True)
        own: Mapping[str, str] = {
            "GIT_WORK_TREE": str(root),
            "GIT_INDEX_FILE": str(folder / "index"),
            "GIT_LFS_SKIP_SMUDGE": "1",
        }
        if write:
            write(own)
        else:
            git("read-tree", "--reset", "-u", "--no-recurse-submodules", revision, env=own)
        entries = git("ls-tree", "-r", "-d", "-z", "--full-tree", revision).split("\0")
        with own_files():
            _break_outward_links(root)
            linked = (e.partition("\t")[2] for e in entries if e.startswith(_SUBMODULE_MODE))
            submodules.declare_submodules(root, linked)
            # In a plain folder of manifests, a published verdict would change the next one.
            for verdict in root.glob(f"{STATUS_FOLDER}/*/{VERDICT_FILE}"):
                if verdict.is_file():
                    verdict.unlink()
        yield WorkTree(revision, root)
        # What was read from it may be only a part of the commit.
        if work.is_lost or not root.is_dir():
            raise WorkFolderError("the temporary folder was deleted while it was read")


def _break_outward_links(root: Path) -> None:
    """Makes each link that leads out of the checkout dangle.

    A commit must not get our own files, such as a token, quoted in a published error.
    """
    for link in _links(str(root)):
        if not Path(os.path.realpath(link)).is_relative_to(root):
            link.unlink()
            link.symlink_to("a-target-outside-the-repository")


def _links(folder: str) -> Iterator[Path]:
    """The links below a folder. A listing tells them, with no stat of each file."""
    folders = [folder]
    while folders:
        # A folder that cannot be listed cannot be read by a build either.
        with suppress(OSError), os.scandir(folders.pop()) as listing:
            entries = list(listing)
            folders += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
            yield from (Path(entry.path) for entry in entries if entry.is_symlink())


class LocalCommit:
    """The commit that a ref names in the user's own repository, which `folder` lies in."""

    def __init__(self, folder: Path, ref: str) -> None:
        if not folder.is_dir():
            raise BadInputError(Problem("is not a folder", str(folder)))
        self._folder, self._ref = folder, ref
        self.top = Path(self.text("rev-parse", "--show-toplevel")).resolve()
        verify = ("--verify", "--quiet", "--end-of-options", f"{one_line(ref)}^{{commit}}")
        self.revision = self.text("rev-parse", *verify, hint="in a shallow clone, fetch it first")

    def git(self, *arguments: str, hint: str = "", **options: Any) -> Finished:
        """Takes the options of `run_git`. Raises if the command fails."""
        try:
            finished = run_git(*arguments, folder=self._folder, timeout=LOCAL_SECONDS, **options)
        except TimeoutError as error:
            raise UnreachableError(str(error)) from error
        if finished.status:
            cause = finished.cause or f"has no commit {one_line(self._ref, 80)!r}"
            raise BadInputError(Problem(cause, str(self._folder), hint=hint))
        return finished

    def text(self, *arguments: str, **options: Any) -> str:
        return self.git(*arguments, **options).text


@contextmanager
def checkout_ref(folder: Path, ref: str) -> Iterator[WorkTree]:
    """Checks out a ref of the user's own repository for the length of the block.

    The tree's root is what `folder` was at `ref`, and is absent if `folder` is newer.
    """
    commit = LocalCommit(folder, ref)
    with work_tree(commit.revision, commit.top.name, commit.text) as tree:
        yield WorkTree(commit.revision, tree.root / folder.resolve().relative_to(commit.top))
