"""What stands in the way in the cluster as it is now."""

from collections.abc import Iterator

from gitops.catalog import openshift
from gitops.contracts.reasons import host, platform
from gitops.contracts.verdict import Check, State, Verdict
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, mapping, text
from gitops.kube.objects import condition, holds, name_of
from gitops.kube.quoting import counted, some
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Task, Upgrade
from gitops.stack.desired import operator_of
from gitops.stack.olm import unapproved_plan

_NAMED = 5
_READ = (kinds.CLUSTER_VERSION, kinds.MACHINE_CONFIG_POOL, kinds.NODE, kinds.SUBSCRIPTION)
#: The verdict's words for what is found here at its source.
_SAID_HERE = (host.POOL_PAUSED, host.POOL_DEGRADED, platform.APPROVAL_REQUIRED)


def _said(obj: Obj, type_: str) -> str:
    detail = text(condition(obj, type_), "message") or text(condition(obj, type_), "reason")
    return f": {detail}" if detail else ""


def _check_version(upgrade: Upgrade, version: Obj) -> None:
    is_minor = upgrade.start != upgrade.target
    is_refused = is_minor and condition(version, "Upgradeable").get("status") == "False"
    for type_, holds_back, words in (
        ("Upgradeable", is_refused, "refuses a minor upgrade"),
        ("Failing", holds(version, "Failing"), "is failing"),
        ("Progressing", holds(version, "Progressing"), "is in an upgrade already"),
    ):
        if holds_back:
            task = Task("Clear what `oc adm upgrade` reports")
            upgrade.block(Topic.CLUSTER, "OpenShift", words + _said(version, type_), task)


def _check_pool(upgrade: Upgrade, pool: Obj) -> None:
    name = name_of(pool)
    if flag(pool, "spec", "paused"):
        task = Task(
            f"Unpause pool {name}, unless it is to take the upgrade later", may_disrupt=True
        )
        upgrade.block(
            Topic.CLUSTER, f"pool {name}", "is paused, so its nodes would not upgrade", task
        )
    types = ("NodeDegraded", "RenderDegraded", "Degraded")
    if degraded := next((type_ for type_ in types if holds(pool, type_)), ""):
        task = Task(f"Mend pool {name}: oc describe machineconfigpool {name}", may_disrupt=True)
        upgrade.block(Topic.CLUSTER, f"pool {name}", "is degraded" + _said(pool, degraded), task)
    elif holds(pool, "Updating"):
        task = Task(f"Wait for pool {name} to finish", may_disrupt=True)
        upgrade.block(Topic.CLUSTER, f"pool {name}", "is updating its nodes", task)


def _check_nodes(upgrade: Upgrade, nodes: list[Obj]) -> set[str]:
    """Gives the nodes that are down. Each uses up a place in its pool's maxUnavailable."""
    down = [name_of(node) for node in nodes if not holds(node, "Ready")]
    cordoned = [
        name_of(n) for n in nodes if flag(n, "spec", "unschedulable") and name_of(n) not in down
    ]
    for names, state, verb in (
        (down, "not Ready", "Bring back or remove"),
        (cordoned, "cordoned", "Uncordon"),
    ):
        if names:
            message = f"{state}, which can keep a whole pool from updating"
            upgrade.block(
                Topic.CLUSTER, some(names, _NAMED), message, Task(f"{verb} {some(names, _NAMED)}")
            )
    return set(down)


def _check_plans(upgrade: Upgrade, snapshot: Snapshot) -> None:
    for subscription in snapshot.known(kinds.SUBSCRIPTION):
        operator = operator_of(subscription)
        if operator and (plan := unapproved_plan(subscription, snapshot.peek)):
            name = "{namespace}/{name}".format(**plan)
            task = Task(
                f"Approve InstallPlan {name}, or pin the version that runs", may_disrupt=True
            )
            upgrade.block(
                Topic.CLUSTER, operator.title, f"InstallPlan {name} is not approved", task
            )


def _check_registry(upgrade: Upgrade, snapshot: Snapshot) -> None:
    """A registry that is off is a check of the verdict's."""
    config = snapshot.peek(kinds.REGISTRY_CONFIG, openshift.REGISTRY_CONFIG_NAME)
    if upgrade.stack.uses_internal_registry and "emptyDir" in mapping(config, "spec", "storage"):
        message = "is an emptyDir, and loses every build when its node drains. Each is made again"
        upgrade.find(Topic.CLUSTER, "image registry", Outcome.CHANGES, message, "Give it a claim")


def _broken(verdict: Verdict, down: set[str]) -> Iterator[tuple[str, State, str, str]]:
    """Each cause in the verdict: where, its state, what and the next step."""
    skipped = {reason.code for reason in _SAID_HERE}
    nodes: dict[tuple[State, str, str | None], list[str]] = {}
    first: dict[tuple[State, str, str | None], Check] = {}
    for node in verdict.nodes:
        if (check := node.first_broken) and node.name not in down and not node.excused:
            key = check.state, check.reason, check.cause
            nodes.setdefault(key, []).append(node.name)
            first.setdefault(key, check)
    for check in verdict.checks:
        if check.state is not State.READY and check.reason not in skipped and not check.caused_by:
            skipped.add(check.reason)
            yield check.check, check.state, f"{check.reason}: {check.message}", check.next
    for (state, reason, cause), names in nodes.items():
        if reason not in skipped:
            check = first[state, reason, cause]
            yield (
                some(names, _NAMED),
                state,
                f"{state} at {check.check}, {reason}: {check.message}",
                check.next,
            )


def check(upgrade: Upgrade, snapshot: Snapshot, verdict: Verdict) -> None:
    before = len(upgrade.findings)
    for kind in _READ:
        try:
            snapshot.require(kind)
        except UnreadError as error:
            # A dump may lack a kind and still serve. One that was refused may hide anything.
            is_vital = error.has_failed
            upgrade.find(Topic.CLUSTER, kind.name, Outcome.UNKNOWN, str(error), is_vital=is_vital)
    for version in snapshot.known(kinds.CLUSTER_VERSION):
        _check_version(upgrade, version)
    for pool in snapshot.known(kinds.MACHINE_CONFIG_POOL):
        _check_pool(upgrade, pool)
    down = _check_nodes(upgrade, snapshot.known(kinds.NODE))
    _check_plans(upgrade, snapshot)
    for subject, state, message, step in _broken(verdict, down):
        if state is State.UNKNOWN:
            upgrade.find(Topic.CLUSTER, subject, Outcome.UNKNOWN, message, step, is_vital=True)
        else:
            upgrade.find(Topic.CLUSTER, subject, Outcome.BLOCKED, message, step)
            upgrade.tasks.append(
                Task(f"Get {subject} Ready: `check` has the cause", may_disrupt=True)
            )
    excused = (node for node in verdict.nodes if node.excused and node.state is not State.READY)
    if names := [node.name for node in excused if node.name not in down]:
        message = "excused and not Ready, so nothing shows how the stack fares there"
        upgrade.find(Topic.CLUSTER, some(names, _NAMED), Outcome.UNKNOWN, message)
    if len(upgrade.findings) == before:
        pools = counted(len(snapshot.known(kinds.MACHINE_CONFIG_POOL)), "pool")
        nodes = counted(len(snapshot.known(kinds.NODE)), "node")
        message = f"{pools} at rest, {nodes} up, and the stack Ready"
        upgrade.find(Topic.CLUSTER, "cluster", Outcome.FINE, message)
    _check_registry(upgrade, snapshot)
