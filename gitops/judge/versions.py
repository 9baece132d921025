"""Warns of an OpenShift version that the manifests were not made for, or an operator is not."""

from contextlib import suppress

from gitops.catalog import channels, releases
from gitops.catalog.releases import Version, dotted
from gitops.contracts.reasons import platform as reasons
from gitops.judge.context import Context
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, text
from gitops.kube.objects import name_of, namespace_of
from gitops.stack.cluster_version import running_version
from gitops.stack.desired import operator_of
from gitops.stack.olm import installed_release, newest_openshift


def running_openshift(context: Context) -> Version | None:
    return channels.release_named(running_version(context.snapshot.unnoted))


def _warn_of_operator(context: Context, subscription: Obj, running: Version) -> None:
    operator, name = operator_of(subscription), text(subscription, "status", "installedCSV")
    if operator is None or operator not in context.stack.operators or not name:
        return
    installed = installed_release(subscription)
    known = next(
        (r for r in releases.RELEASES.get(operator.key, ()) if r.version == installed), None
    )
    csv = context.snapshot.unnoted.peek(kinds.CSV, name, namespace_of(subscription))
    newest = newest_openshift(csv) if csv else None
    if newest and running > newest:
        declared = f"up to {dotted(newest)}"
    elif known and not _may_support(context, operator.key, known, running):
        declared = f"{dotted(known.oldest_openshift)} to {dotted(known.newest_openshift)}"
    else:
        return
    message = f"{name} supports OpenShift {declared}, and the cluster runs {dotted(running)}"
    context.warn(
        reasons.OPERATOR_UNSUPPORTED, message, name=name_of(subscription), key=operator.key
    )


def _may_support(context: Context, key: str, release: releases.Release, running: Version) -> bool:
    """A patch release often adds the next minor version, which the table does not record.

    Manifests that state their OpenShift are held to the table, as `render` holds their spec.
    """
    major, minor = release.newest_openshift
    is_next = running == (major, minor + 1) and not context.expectations.openshift
    return is_next or bool(channels.supports(key, release.version, running))


def warn_of_versions(context: Context) -> None:
    with suppress(MalformedError):
        if (running := running_openshift(context)) is None:
            return
        stated = channels.release_named(context.expectations.openshift or "")
        if stated and stated != running:
            message = f"the manifests are for OpenShift {dotted(stated)}"
            message += f", and the cluster runs {dotted(running)}"
            context.warn(reasons.OPENSHIFT_DIFFERS, message, version=dotted(running))
        for subscription in context.snapshot.unnoted.known(kinds.SUBSCRIPTION):
            _warn_of_operator(context, subscription, running)
