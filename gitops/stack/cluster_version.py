"""The OpenShift that a cluster runs."""

from gitops.kube import kinds
from gitops.kube.fields import text
from gitops.kube.snapshot import Snapshot


def running_version(snapshot: Snapshot | None) -> str:
    """As `4.20.6`, and during an upgrade its target. Empty if it was not read."""
    live = snapshot.peek(kinds.CLUSTER_VERSION, "version") if snapshot else None
    return text(live, "status", "desired", "version")
