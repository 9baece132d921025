"""What the expectations tell: nodes that move, labels to set, and a new OpenShift version."""

from gitops.catalog import operators, releases
from gitops.catalog.channels import release_named
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import text
from gitops.kube.objects import key_of
from gitops.kube.selectors import describe
from gitops.plan import olm, versions
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.field_effects import FieldEffect


def forecast(change: Comparison) -> None:
    for node in change.nodes:
        if node.old_group and node.new_group and node.old_group != node.new_group:
            message = f"moved from group {node.old_group} to group {node.new_group}"
            change.forecast.note(NoteReason.NODE_MOVED, message, node)
        if node.by_admin:
            message = f"an admin must set {describe(node.by_admin)}, which no NFD rule gives"
            change.forecast.note(NoteReason.MANUAL_STEP, message, node)
    _openshift_version(change)
    _restart_of_nfd(change)


def _has_driver(revision: Revision, node: PlannedNode) -> bool:
    placements = revision.reaching(node.name, node.after)
    return any(placement.has_driver_on(revision, node.after) for placement in placements)


def _unsupported(revision: Revision, operator: Operator, openshift: releases.Version) -> str:
    """A channel that names no release may hold any."""
    known = releases.RELEASES.get(operator.key, ())
    channel = release_named(text(revision.desired.subscription(operator), "spec", "channel"))
    candidates = [release for release in known if channel in (None, release.version)]
    if not candidates or any(release.supports(openshift) for release in candidates):
        return ""
    return f"{operator.title} {releases.dotted(channel)}" if channel else operator.title


def _openshift_version(change: Comparison) -> None:
    old, new = (
        revision.desired.expectations.openshift for revision in (change.before, change.after)
    )
    if not (old and (version := release_named(new or ""))) or old == new:
        return
    cause = f"OpenShift goes from {old} to {new}, and drivers are rebuilt for its kernel"
    message = f"{cause}. Git does not start that upgrade, which reboots every node"
    lagging = [_unsupported(change.after, o, version) for o in change.after.operators]
    if names := ", ".join(filter(None, lagging)):
        message += f". These do not support {new}: {names}"
    change.forecast.note(NoteReason.OPENSHIFT_VERSION, message)
    impact = Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for="the cluster's upgrade")
    for node in change.nodes:
        if _has_driver(change.after, node):
            change.forecast.add(impact, node)


def _restart_of_nfd(change: Comparison) -> None:
    """An older NFD drops a node's labels with its worker pod, and drivers select on them."""
    version = versions.openshift_version(change)
    if version is None or version >= releases.OPENSHIFT_NFD_KEEPS_LABELS:
        return
    instances = change.after.desired.of(kinds.NODE_FEATURE_DISCOVERY)
    edited = [key_of(i) for i in instances if change.edits.with_effect(i, FieldEffect.PODS)]
    upgrade = olm.upgrade_of(change, operators.NFD)
    if edited or upgrade:
        cause = f"NFD's workers restart, which drops their labels on {releases.dotted(version)}"
        step = upgrade.waits_for if upgrade and not edited else ""
        for node in change.nodes:
            if _has_driver(change.after, node):
                change.forecast.add(Impact(Action.DRIVER_RELOAD, cause, (), True, step), node)
