"""A Git remote for tests, and a person's clone of it."""

import shutil
import subprocess
from pathlib import Path

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE = object()
IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


def git(folder, *arguments):
    command = ["git", *IDENTITY, "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Origin:
    """A bare repository under `folder`, or the empty remote at `url`."""

    def __init__(self, folder, url=None, name="fleet"):
        self.path = Path(folder) / "team" / f"{name}.git"
        self.clone = Path(folder) / f"{name}-clone"
        self.url = url or str(self.path)
        self._is_local = url is None
        self.clone.mkdir(parents=True)
        git(self.clone, "init", "--quiet", "--template=")
        if self._is_local:
            git(folder, "init", "--quiet", "--bare", "--template=", "-b", "main", self.path)

    def commit(self, files, branch="main", message="Change", rewrite=False):
        """Pushes `{path: text}`, where None deletes. `rewrite` replaces the branch's history.

        A path in place of a text makes a symbolic link, and SUBMODULE makes one of those.
        """
        parent = None if rewrite else self.branches().get(branch)
        if parent:
            git(self.clone, "fetch", "--quiet", self.url, f"refs/heads/{branch}")
        git(self.clone, "read-tree", "--reset", "-u", parent or EMPTY_TREE)
        for name, content in files.items():
            path = self.clone / name
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is SUBMODULE:
                path.mkdir()
                git(self.clone, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{name}")
            elif content is not None:
                path.write_text(content)
        git(self.clone, "add", "--all")
        tree = git(self.clone, "write-tree")
        commit = git(
            self.clone, "commit-tree", tree, "-m", message, *(("-p", parent) * bool(parent))
        )
        git(self.clone, "push", "--quiet", "--force", self.url, f"{commit}:refs/heads/{branch}")
        return commit

    def delete(self, branch):
        git(self.clone, "push", "--quiet", self.url, f":refs/heads/{branch}")

    def branches(self):
        lines = git(self.clone, "ls-remote", "--heads", self.url).splitlines()
        return {ref.removeprefix("refs/heads/"): tip for tip, ref in map(str.split, lines)}

    def git(self, *arguments):
        """Runs a command that reads, with the remote's branches under their own names."""
        if self._is_local:
            return git(self.path, *arguments)
        git(
            self.clone,
            "fetch",
            "--quiet",
            "--update-head-ok",
            self.url,
            "+refs/heads/*:refs/heads/*",
        )
        return git(self.clone, *arguments)

    def subjects(self, branch):
        """Oldest first."""
        return self.git(
            "log", "--reverse", "--first-parent", "--format=%s", branch, "--"
        ).splitlines()

    def read(self, branch, path):
        return self.git("show", f"{branch}:{path}")

    def files(self, branch):
        return self.git("ls-tree", "-r", "--name-only", branch).splitlines()

    def hook(self, name, script):
        hook = self.path / "hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)
        return hook
