"""The files for a hosted cluster's NodePools lie outside its build, so they are compared apart."""

from pathlib import Path

from gitops.catalog import hosted
from gitops.catalog.marks import GENERATED
from gitops.plan.components.host.node_pools import ROLLS_OUT, applying
from gitops.plan.model import Action, ClusterPlan, Disruption
from gitops.workflows.plan.trees import Trees


def edited(root: Path, trees: Trees, cluster: str) -> list[str]:
    """The NodePools whose file both trees have, and in which it differs."""
    files = sorted((root / GENERATED / cluster / hosted.FOLDER).glob("*.yaml"))
    return [f.stem for f in files if not trees.same_file(f) and trees.at_base(f).is_file()]


def unannounced(pools: list[str], found: ClusterPlan) -> list[Disruption]:
    """For the files whose change the build does not show, as after an edit by hand."""
    announced = {d.pool for d in found.disruptions if d.action is Action.REBOOT}
    return [
        Disruption(
            action=Action.REBOOT,
            cause=f"{hosted.file_of(pool)} changes: {ROLLS_OUT}",
            pool=pool,
            worst_case=True,
            waits_for=applying(pool),
        )
        for pool in pools
        if pool not in announced
    ]
