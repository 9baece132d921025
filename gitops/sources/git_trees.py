"""The files of one commit, in a temporary folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gitops.catalog.marks import STATUS_FOLDER, VERDICT_FILE
from gitops.errors import BadInputError, Problem
from gitops.sources import submodules
from gitops.sources.tree import Tree
from gitops.sources.work_folder import WorkFolder, WorkFolderError, own_files

_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class WorkTree:
    revision: str
    root: Path

    def path(self, relative: str) -> Path:
        """A path that a user or a verdict names, which must lie inside the tree."""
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
        """The text with paths as the repository has them."""
        return text.replace(f"{self.root}/", "").replace(str(self.root), ".")


@contextmanager
def work_tree(revision: str, name: str, git: Callable[..., str]) -> Iterator[WorkTree]:
    """`git` gives the output of a command in the commit's repository. `name` names the folder."""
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
        git("read-tree", "--reset", "-u", "--no-recurse-submodules", revision, env=own)
        entries = git("ls-tree", "-r", "-d", "-z", "--full-tree", revision).split("\0")
        with own_files():
            _break_outward_links(root)
            linked = (e.partition("\t")[2] for e in entries if e.startswith(_SUBMODULE_MODE))
            submodules.declare(root, linked)
            # In a plain folder of manifests, a published verdict would change the next one.
            for verdict in root.glob(f"{STATUS_FOLDER}/*/{VERDICT_FILE}"):
                if verdict.is_file():
                    verdict.unlink()
        yield WorkTree(revision, root)
        # What was read from it may be only a part of the commit.
        if work.is_lost or not root.is_dir():
            raise WorkFolderError("the temporary folder was deleted while it was read")


def _break_outward_links(root: Path) -> None:
    """A commit must not get our own files, such as a token, quoted in a published error."""
    for folder, folders, files in os.walk(root):
        for link in (Path(folder, name) for name in (*folders, *files)):
            if link.is_symlink() and not Path(os.path.realpath(link)).is_relative_to(root):
                link.unlink()
                link.symlink_to("a-target-outside-the-repository")
