"""Puts the tasks and the upgrades in order, each with the plan's forecast of it."""

from collections.abc import Iterable, Iterator

from gitops.catalog.releases import Version, dotted
from gitops.contracts.disruptions import Action, Disruption
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, key_of
from gitops.kube.paths import without
from gitops.kube.yaml.editing import with_value
from gitops.plan import os_update, plan
from gitops.preflight.model import UpgradeStep
from gitops.preflight.upgrade import Edit, Task, Upgrade


def _edited(objects: dict[Key, Obj], edits: Iterable[Edit]) -> dict[Key, Obj]:
    objects = dict(objects)
    for manifest, path, value in edits:
        obj = objects[key_of(manifest)]
        objects[key_of(manifest)] = (
            without(obj, path) if value is None else with_value(obj, path, value)
        )
    return objects


def _unnamed_workloads(disruptions: list[Disruption]) -> list[Disruption]:
    """Only the operators' pods were read, and others will run by then."""
    return [disruption.model_copy(update={"evicts": None}) for disruption in disruptions]


class _Steps:
    def __init__(self, upgrade: Upgrade) -> None:
        self.upgrade = upgrade
        # Where the nodes could not be read, the manifests stand in for them.
        self.snapshot = upgrade.snapshot if upgrade.live(kinds.NODE) else None
        self.objects = dict(upgrade.stack.desired.by_key)

    def of_task(self, task: Task) -> UpgradeStep:
        if not task.edits:
            unknown = Disruption(action=Action.UNKNOWN, cause="it depends on what that changes")
            return UpgradeStep(
                action=task.action, disruptions=[unknown] if task.may_disrupt else []
            )
        before = _edited(self.objects, task.assumed)
        self.objects = _edited(before, task.edits)
        forecast = plan(
            before.values(),
            self.objects.values(),
            snapshot=self.snapshot,
            openshift=task.on or self.upgrade.start,
        )
        return UpgradeStep(action=task.action, disruptions=_unnamed_workloads(forecast.disruptions))

    def of_upgrade(self, stop: Version) -> UpgradeStep:
        upgrade = self.upgrade
        version = upgrade.to_version if stop == upgrade.target else dotted(stop)
        cause = f"the nodes boot OpenShift {version}"
        if any(placement.loads(upgrade.stack) for placement in upgrade.stack.placements):
            cause += ", and each has no devices until its drivers load again"
        objects = list(self.objects.values())
        reboots = os_update(objects, cause, snapshot=self.snapshot)
        reboots = reboots or [
            Disruption(action=Action.REBOOT, cause=cause, other_nodes=["every node"])
        ]
        return UpgradeStep(action=f"Upgrade OpenShift to {version}", disruptions=reboots)

    def all(self) -> Iterator[UpgradeStep]:
        upgrade = self.upgrade
        pending = list({task.action: task for task in upgrade.tasks}.values())
        for stop in upgrade.stops:
            # Within one minor version, the release before the upgrade is the target too.
            due = [t for t in pending if t.on is None or t.on < stop or t.on == upgrade.start]
            pending = [task for task in pending if task not in due]
            yield from map(self.of_task, sorted(due, key=lambda task: task.on is not None))
            yield self.of_upgrade(stop)
        yield from map(self.of_task, pending)
        if upgrade.stack.desired.expectations.openshift not in (None, dotted(upgrade.target)):
            action = f'Say openshift.version: "{dotted(upgrade.target)}" in the spec, and render'
            cause = "defaults may follow the version: read `plan` before you merge"
            unknown = Disruption(action=Action.UNKNOWN, cause=cause, worst_case=True)
            yield UpgradeStep(action=action, disruptions=[unknown])
        yield UpgradeStep(action="Run `check --wait` until every node is Ready")


def steps(upgrade: Upgrade) -> list[UpgradeStep]:
    return list(_Steps(upgrade).all())
