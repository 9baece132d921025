"""What a change of manifests will do to running work. Values in, values out."""

from collections.abc import Iterable

from gitops.catalog.releases import Version
from gitops.kube.fields import Obj
from gitops.kube.snapshot import Snapshot
from gitops.plan import (
    allocation,
    components,
    groups,
    ignored_drift,
    olm,
    other_objects,
    removals,
    resources,
    workloads,
)
from gitops.plan.comparison import Comparison
from gitops.plan.components import host
from gitops.plan.model import ClusterPlan, Disruption

__all__ = ["os_update", "plan"]

#: Each has `forecast(change: Comparison) -> None`.
_RULES = (
    *components.RULES,
    resources,
    allocation,
    olm,
    groups,
    removals,
    ignored_drift,
    other_objects,
)


def plan(
    before: Iterable[Obj],
    after: Iterable[Obj],
    name: str = "cluster",
    *,
    topology: str = "",
    snapshot: Snapshot | None = None,
    openshift: Version | None = None,
) -> ClusterPlan:
    """Forecasts a sync from `before` to `after`. Raises `BadInputError` on malformed manifests.

    A snapshot gives the real nodes and workloads. Without one, `topology` is the spec's.
    `openshift` is the release at the time of the sync, if that is not today's.
    """
    comparison = Comparison(list(before), list(after), topology, snapshot, openshift)
    if comparison.before.desired.by_key != comparison.after.desired.by_key or comparison.kept:
        for rules in _RULES:
            rules.forecast(comparison)
    forecast = comparison.forecast
    disruptions = forecast.disruptions()
    if snapshot is not None:
        disruptions = workloads.with_evictions(disruptions, snapshot, comparison)
    return ClusterPlan(
        name=name, changes=comparison.edits.shown(), disruptions=disruptions, notes=forecast.notes
    )


def os_update(
    objects: list[Obj], cause: str, *, topology: str = "", snapshot: Snapshot | None = None
) -> list[Disruption]:
    """Forecasts a new OS image on every node, pool by pool, as an upgrade of OpenShift brings."""
    comparison = Comparison(objects, objects, topology, snapshot)
    host.reboot_all(comparison, cause)
    return comparison.forecast.disruptions()
