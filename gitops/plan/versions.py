"""The releases of OpenShift and of an operator that a change meets, as far as they are known."""

from gitops.catalog import releases
from gitops.catalog.channels import release_given, release_named
from gitops.catalog.operators import Operator
from gitops.catalog.releases import Version
from gitops.kube import kinds
from gitops.kube.fields import items, text
from gitops.plan.comparison import Comparison
from gitops.plan.revision import Revision
from gitops.stack import olm
from gitops.stack.cluster_version import running_version
from gitops.stack.desired import operator_of


def openshift_version(change: Comparison) -> Version | None:
    """The one that runs during the sync. Git does not start a cluster's upgrade."""
    if change.openshift:
        return change.openshift
    clusters = change.live(kinds.CLUSTER_VERSION)
    stated = [text(entry, "version") for c in clusters for entry in items(c, "status", "history")]
    # A dump that `collect` wrote holds no history.
    stated.append(running_version(change.snapshot))
    stated += [
        revision.desired.expectations.openshift or "" for revision in (change.before, change.after)
    ]
    return next(filter(None, map(release_named, stated)), None)


def channel_release(change: Comparison, revision: Revision, operator: Operator) -> Version | None:
    """The release that Git's channel gives. None if neither its name nor its catalog tells."""
    channel = text(revision.desired.subscription(operator), "spec", "channel")
    return release_given(operator.key, channel, openshift_version(change))


def installed_release(change: Comparison, operator: Operator) -> Version | None:
    """The release that runs, if known. Under manual approval it may lag behind its channel."""
    subscription = change.before.desired.subscription(operator)
    live = (s for s in change.live(kinds.SUBSCRIPTION) if operator_of(s) is operator)
    known = release_named(text(subscription, "spec", "channel"))
    known = known or olm.installed_release(next(live, None))
    if known or olm.is_manual(subscription):
        return known
    return channel_release(change, change.before, operator)


def possible_releases(change: Comparison, operator: Operator) -> list[Version]:
    """The releases that a cluster of this OpenShift version may have installed, oldest first."""
    known, openshift = releases.RELEASES[operator.key], openshift_version(change)
    return [r.version for r in known if openshift is None or r.oldest_openshift <= openshift] or [
        known[0].version
    ]
