"""Checks out a commit without the folders that the working tree has alike, until they are wanted.

Writing and deleting a fleet's generated files costs more than planning a change to one cluster.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gitops.sources.git.checkouts import LocalCommit, work_tree
from gitops.sources.work_folder import own_files

_FILE_MODE = b"100"
_LINK_MODE = b"120"


class PartialCheckout:
    """A commit's files in `base`, which stands for the top of the working tree."""

    base: Path

    def __init__(self, commit: LocalCommit) -> None:
        self.commit = commit
        #: By the folder in the working tree, the files that are not written yet.
        self.postponed: dict[Path, list[bytes]] = {}
        self._env: Mapping[str, str] = {}

    def complete(self, folders: Iterable[Path]) -> None:
        """Writes those of the folders that are postponed."""
        if files := [file for folder in list(folders) for file in self.postponed.pop(folder, ())]:
            self._for_files(files, "update-index", "--no-skip-worktree")
            self._for_files(files, "checkout-index")

    def names_in(self, folder: Path) -> list[str]:
        """The files of a postponed folder, by their paths inside it."""
        start = len(os.fsencode(folder.relative_to(self.commit.top))) + 1
        return [os.fsdecode(file[start:]) for file in self.postponed[folder]]

    def start(self, env: Mapping[str, str], parent: Path, meanwhile: Callable[[], object]) -> None:
        """Writes all files but those of the folders in `parent` that are alike."""
        git, top = self.commit.git, self.commit.top
        self._env, inside = env, parent.relative_to(top).as_posix()
        read_tree = ("read-tree", "--reset", "--no-recurse-submodules")
        git(*read_tree, self.commit.revision, env=env)
        entries = git("ls-files", "--stage", "-z", env=env).output.split(b"\0")[:-1]
        files = {entry.partition(b"\t")[2]: entry[:3] for entry in entries}
        # A new index has no times to go by, so Git compares the contents. Ignored files count.
        compare = ("--modified", "--others", "--full-name", "-z", f":(top,literal){inside}")
        in_place = {**env, "GIT_WORK_TREE": str(top)}
        differing = git("ls-files", *compare, env=in_place, meanwhile=meanwhile).output.split(b"\0")
        # A link into a postponed folder would dangle, and read as something that the commit lacks.
        if _LINK_MODE not in files.values():
            submodules = [file for file, mode in files.items() if mode != _FILE_MODE]
            unlike = _by_folder([*differing, *submodules], inside)
            self.postponed = {
                parent / os.fsdecode(name): held
                for name, held in _by_folder(files, inside).items()
                if name not in unlike and (parent / os.fsdecode(name)).is_dir()
            }
        if self.postponed:
            with own_files():
                Path(env["GIT_WORK_TREE"], inside).mkdir(parents=True)
            later = [file for held in self.postponed.values() for file in held]
            self._for_files(later, "update-index", "--skip-worktree")
        # Unlike `checkout-index`, this fetches all that a partial clone lacks in one request.
        git(*read_tree, "-u", self.commit.revision, env=env)

    def _for_files(self, files: list[bytes], *command: str) -> None:
        listed = b"".join(file + b"\0" for file in files)
        self.commit.git(*command, "-z", "--stdin", env=self._env, stdin=listed)


def _by_folder(files: Iterable[bytes], parent: str) -> dict[bytes, list[bytes]]:
    """The files below `parent`, by the name of its child that is or holds them."""
    prefix, found = os.fsencode(f"{parent}/"), defaultdict(list)
    for file in files:
        if file.startswith(prefix):
            found[file.removeprefix(prefix).partition(b"/")[0]].append(file)
    return found


@contextmanager
def partial_checkout(
    folder: Path, ref: str, parent: str, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[PartialCheckout]:
    """Checks out a ref of the user's own repository for the length of the block.

    Only folders in `folder / parent` are postponed. `meanwhile` is called while Git compares them.
    """
    commit = LocalCommit(folder, ref)
    checkout = PartialCheckout(commit)

    def write(env: Mapping[str, str]) -> None:
        checkout.start(env, folder.resolve() / parent, meanwhile)

    with work_tree(commit.revision, commit.top.name, commit.text, write) as tree:
        checkout.base = tree.root
        yield checkout
