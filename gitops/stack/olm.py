"""What OLM's objects say of an operator: its release, its limit, and what waits for a person."""

import re
from collections.abc import Callable

from gitops.catalog import channels, openshift
from gitops.catalog.releases import Version
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import annotation, condition, holds, namespace_of

_NEWEST = re.compile(
    rf"""{re.escape(openshift.MAX_VERSION_PROPERTY)}"\s*,\s*"value"\s*:\s*"?([\d.]+)"""
)


def installed_version(subscription: Obj | None) -> str:
    """From the name of its CSV, which may lack the `v`, as `nfd.4.19.0` does. Empty if none."""
    return text(subscription, "status", "installedCSV").partition(".")[2].removeprefix("v")


def installed_release(subscription: Obj | None) -> Version | None:
    return channels.release_named(installed_version(subscription))


def newest_openshift(csv: Obj) -> Version | None:
    """The last minor version that OLM allows beside this ClusterServiceVersion, if it names one."""
    # Not parsed as JSON: authors write the value as a number too, and 4.20 would read as 4.2.
    named = (_NEWEST.search(annotation(csv, key)) for key in openshift.OPERATOR_PROPERTIES)
    return next((channels.release_named(match[1]) for match in named if match), None)


def is_manual(subscription: Obj | None) -> bool:
    return text(subscription, "spec", "installPlanApproval") == "Manual"


def unapproved_plan(
    subscription: Obj, peek: Callable[[Kind, str, str], Obj | None]
) -> dict[str, str] | None:
    """The plan decides, not the Subscription: one made under Manual stays manual."""
    name = text(subscription, "status", "installPlanRef", "name")
    names = {"namespace": namespace_of(subscription), "name": name}
    if plan := peek(kinds.INSTALL_PLAN, name, namespace_of(subscription)):
        waits = text(plan, "spec", "approval") == "Manual" and not flag(plan, "spec", "approved")
        return names if waits or text(plan, "status", "phase") == "RequiresApproval" else None
    pending = condition(subscription, "InstallPlanPending")
    if pending:
        waits = (
            holds(subscription, "InstallPlanPending")
            and pending.get("reason") == "RequiresApproval"
        )
    else:
        waits = (
            is_manual(subscription) and text(subscription, "status", "state") == "UpgradePending"
        )
    return names if waits else None
