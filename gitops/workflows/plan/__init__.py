"""Plans the change from a commit to the working tree, for each cluster of a repository."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.catalog.marks import GENERATED
from gitops.errors import BadInputError
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.sources.cluster import ClusterSource
from gitops.sources.git.partial_checkouts import partial_checkout
from gitops.sources.tree import real

if TYPE_CHECKING:
    from gitops.plan.model import Plan


def plan_clusters(
    folder: Path,
    ref: str,
    wanted: Sequence[str] = (),
    source: ClusterSource | None = None,
    tell: Callable[[str], None] = lambda _: None,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
) -> "Plan":
    """The plan of the wanted clusters, or of all, from `ref` to the working tree.

    Raises with the mistakes of every cluster whose working tree does not build.
    """
    root = real(folder)
    # The planner takes as long to load as Git does to compare a fleet.
    load_planner = partial(import_module, f"{__name__}.clusters")
    with partial_checkout(root, ref, GENERATED, load_planner) as base:
        from gitops.workflows.plan.clusters import plan_against

        plan, problems = plan_against(root, base, wanted, source, tell, load_restrictor)
    if problems:
        raise BadInputError(*dict.fromkeys(problems))
    return plan
