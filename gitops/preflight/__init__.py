"""Whether a GPU stack survives an upgrade of OpenShift, and the steps of that upgrade. Pure."""

import re

from gitops.catalog.releases import OLDEST_OPENSHIFT, rhel_of
from gitops.errors import BadInputError, Problem
from gitops.judge import judge
from gitops.kube import kinds
from gitops.kube.snapshot import Snapshot
from gitops.preflight import cluster, drivers, operators, pins, platform
from gitops.preflight.model import Outcome, Preflight, Topic
from gitops.preflight.steps import steps
from gitops.preflight.upgrade import Upgrade
from gitops.stack.cluster_version import running_version
from gitops.stack.desired import Desired
from gitops.stack.known_components import read_stack
from gitops.stack.scope import gpu_only

__all__ = ["preflight"]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,4}", version.partition("-")[0])]


def _refuse_the_impossible(upgrade: Upgrade) -> None:
    start, target = upgrade.from_version, upgrade.to_version
    # A target with no patch number stands for the newest of its minor version.
    if upgrade.start and _numbers(target) < _numbers(start)[: len(_numbers(target))]:
        message = f"--to {target} is older than {start}, and OpenShift does not go back"
        raise BadInputError(Problem(message, hint=f"give {start} or later"))
    # Today's kernel, given by mistake, would make every driver look fine.
    built_for, rhel = re.search(r"\.el(\d+_\d+)", upgrade.kernel), rhel_of(upgrade.target)
    if built_for and upgrade.target >= OLDEST_OPENSHIFT and _numbers(built_for[1]) < _numbers(rhel):
        message = f"--kernel {upgrade.kernel} is older than RHEL {rhel}, which {target} needs"
        raise BadInputError(Problem(message, hint="give the target's kernel, not today's"))


def preflight(
    desired: Desired,
    to_version: str,
    *,
    from_version: str = "",
    kernel: str = "",
    snapshot: Snapshot | None = None,
) -> Preflight:
    """The versions are as `4.20` or `4.20.6`. A snapshot must hold what the judge needs."""
    start = from_version or running_version(snapshot) or desired.expectations.openshift or ""
    upgrade = Upgrade(read_stack(desired), snapshot, start, to_version, kernel)
    _refuse_the_impossible(upgrade)
    if not (upgrade.stack.operators or upgrade.stack.placements):
        message = "the manifests hold no operator, driver or device plugin"
        upgrade.find(Topic.OPENSHIFT, "GPU stack", Outcome.UNKNOWN, message, is_vital=True)
    if snapshot:
        cluster.check(upgrade, snapshot, judge(desired, snapshot, snapshot.time).verdict)
    for rules in (platform, operators, drivers):
        rules.check(upgrade)
    pins.check(upgrade, [*gpu_only(desired.objects), *desired.of(kinds.CATALOG_SOURCE)])
    if not snapshot:
        message = "no cluster was read: its pools, nodes, InstallPlans and registry are not checked"
        upgrade.find(
            Topic.CLUSTER, "cluster", Outcome.UNKNOWN, message, "Give --kubeconfig or --dump"
        )
    findings = sorted(
        dict.fromkeys(upgrade.findings), key=lambda f: (not f.in_the_way, f.outcome.rank)
    )
    return Preflight(
        cluster=desired.name,
        from_=start or None,
        to=to_version,
        outcome=min((f.outcome for f in findings), key=lambda outcome: outcome.rank),
        findings=findings,
        steps=steps(upgrade),
    )
