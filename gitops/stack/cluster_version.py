"""The OpenShift that a cluster runs."""

from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.snapshot import Snapshot


def version_in(cluster_version: Obj | None) -> str:
    """As `4.20.6`, and during an upgrade its target."""
    return text(cluster_version, "status", "desired", "version")


def running_version(snapshot: Snapshot | None) -> str:
    """Empty if it was not read."""
    return version_in(snapshot.peek(kinds.CLUSTER_VERSION, "version")) if snapshot else ""
