"""The two remotes that a command works with, and the branch that holds the manifests."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Self

from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.sources.git.access import GitAccess
from gitops.sources.git.checkouts import WorkTree, work_tree
from gitops.sources.git.credentials import Endpoint, endpoints
from gitops.sources.git.remote import Remote, branch_name


class Repositories:
    """The remote of the manifests and the remote of the verdicts.

    The remotes share nothing even when they are one repository, so each may have a thread.
    """

    def __init__(self, repo: str, status_repo: str | None, access: GitAccess) -> None:
        tracked, status = endpoints(repo, status_repo, access)
        self.tracked, self.status = Remote(tracked), Remote(status)

    @property
    def writing_endpoint(self) -> Endpoint:
        """The manifests' repository. If verdicts go there too, theirs are the rights to write."""
        return (self.status if self.status.url == self.tracked.url else self.tracked).endpoint

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tracked.close()
        self.status.close()


class TrackedBranch:
    """The branch that holds the manifests."""

    def __init__(self, remote: Remote, branch: str | None = None) -> None:
        self._remote = remote
        self._name = branch_name(branch, "--branch") if branch else None

    @property
    def name(self) -> str:
        """The given branch, or else the one that the remote's HEAD names.

        The remote's HEAD is asked for once, so a running reconciler never changes branch.
        """
        self._name = self._name or self._remote.default_branch()
        if not self._name:
            message = f"{self._remote.url} is empty, or its HEAD names no branch"
            raise BadInputError(Problem(message, hint="name the branch with --branch"))
        return self._name

    def poll(self) -> str:
        """Returns the commit at the tip, and fetches nothing."""
        commit = self._remote.heads(self.name).get(self.name)
        if commit is None:
            hint = did_you_mean(self.name, self._remote.heads("*"))
            raise BadInputError(Problem(f"{self._remote.url} has no branch {self.name}", hint=hint))
        return commit

    def checkout(self) -> AbstractContextManager[WorkTree]:
        return checkout_commit(
            self._remote, self._remote.fetch({self.name: self.poll()})[self.name]
        )


def checkout_revision(remote: Remote, revision: str) -> AbstractContextManager[WorkTree]:
    return checkout_commit(remote, remote.fetch_revision(revision))


def checkout_commit(remote: Remote, commit: str) -> AbstractContextManager[WorkTree]:
    """Checks out a commit that has been fetched."""

    def git(*arguments: str, env: Mapping[str, str] | None = None) -> str:
        return remote.store.run(*arguments, env=env).text

    # Manifests at the top of a repository name their cluster after the folder, as in a clone.
    return work_tree(commit, remote.url.project.rpartition("/")[2], git)
