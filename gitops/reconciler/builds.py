"""The manifests at the tip of the tracked branch, or the reason why there are none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gitops.catalog.marks import EXPECTATIONS_NAME
from gitops.contracts.reasons import Reason
from gitops.contracts.reasons.publishing import MANIFESTS_DO_NOT_BUILD, REPOSITORY_UNREACHABLE
from gitops.errors import BadInputError, GitopsError
from gitops.kube.limits import SPEC_BYTES
from gitops.kube.needs import Need
from gitops.reconciler.settings import Target
from gitops.sources.git.checkouts import WorkTree
from gitops.sources.git.repositories import TrackedBranch
from gitops.sources.manifests import fallback_name
from gitops.sources.work_folder import WorkFolderError, own_files
from gitops.stack.desired import Desired
from gitops.stack.needs import needs
from gitops.workflows.check import load_desired


@dataclass(frozen=True)
class Built:
    revision: str
    desired: Desired
    needs: tuple[Need, ...]

    def after(self, earlier: "Build | None") -> "Built":
        """This build, with the earlier one's manifests if they are the same.

        Most of a fleet's commits are for other clusters, and the judge then keeps its answers.
        """
        if isinstance(earlier, Built) and _identity(earlier.desired) == _identity(self.desired):
            return replace(earlier, revision=self.revision)
        return self


def _identity(desired: Desired) -> object:
    return desired.name, desired.digest, desired.left_out


@dataclass(frozen=True)
class Unbuilt:
    reason: Reason
    cause: str
    revision: str | None = None
    #: The cluster's name, as far as the files tell it.
    likely_name: str | None = None

    @classmethod
    def unfetched(cls, error: GitopsError) -> "Unbuilt":
        return cls(REPOSITORY_UNREACHABLE, str(error))


Build = Built | Unbuilt


def build_tip(tracked: TrackedBranch, target: Target) -> Build:
    """Checks out the tip of the tracked branch, and builds its manifests.

    Raises only if the commit cannot be fetched, or there is no room to build it.
    """
    with tracked.checkout() as tree, own_files():
        try:
            paths = [tree.path(path) for path in target.paths]
            desired = load_desired(
                paths,
                gpu_only=target.gpu_only,
                root=tree.root,
                load_restrictor=target.load_restrictor,
            )
            return Built(tree.revision, desired, needs(desired))
        except WorkFolderError:
            raise
        except GitopsError as error:
            cause = tree.relative(str(error))
            return Unbuilt(MANIFESTS_DO_NOT_BUILD, cause, tree.revision, _name_in(tree, target))


def _name_in(tree: WorkTree, target: Target) -> str:
    """Returns the cluster's name in a commit that does not build. Its expectations may be whole."""
    for file in _files(tree, target):
        if file.stat().st_size < SPEC_BYTES and EXPECTATIONS_NAME.encode() in file.read_bytes():
            with suppress(GitopsError):
                desired = load_desired([file], root=tree.root)
                if desired.name != fallback_name([file]):
                    return desired.name
    return fallback_name([tree.root / path for path in target.paths])


def _files(tree: WorkTree, target: Target) -> Iterator[Path]:
    for relative in target.paths:
        with suppress(BadInputError):
            found = sorted(tree.path(relative).rglob("*.y*ml"))
            yield from (path for path in found if path.is_file())
