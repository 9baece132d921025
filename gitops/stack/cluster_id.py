"""What tells one cluster from another of the same name."""

from contextlib import suppress

from gitops.kube import kinds
from gitops.kube.fields import MalformedError, text
from gitops.kube.needs import Need
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.stack.kept_fields import NAME_AND_LABELS, kept_fields
from gitops.stack.listings import named

ID_NAMESPACE = "kube-system"
#: Enough for the id, where no manifests say what to read.
ID_NEEDS = (
    Need(kinds.CLUSTER_VERSION, fields=kept_fields(kinds.CLUSTER_VERSION)),
    Need(kinds.NAMESPACE, field_selector=named(ID_NAMESPACE), fields=NAME_AND_LABELS),
)


def cluster_id(snapshot: Snapshot) -> str | None:
    """OpenShift's own id. A cluster that is proved to have none goes by the uid of kube-system."""
    with suppress(UnreadError, MalformedError):
        if version := snapshot.get(kinds.CLUSTER_VERSION, "version"):
            return text(version, "spec", "clusterID") or None
        return text(snapshot.peek(kinds.NAMESPACE, ID_NAMESPACE), "metadata", "uid") or None
    return None
