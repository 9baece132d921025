"""What `delivery:` must agree with elsewhere in the spec."""

from collections.abc import Iterable

from gitops.spec.findings import SpecFinding, warning
from gitops.spec.models.cluster import Cluster

# Before 3.0, Argo CD tracks objects by a label that holds the Application's name.
_LONGEST_NAME = 63


def check(spec: Cluster) -> Iterable[SpecFinding]:
    delivery, reconciler = spec.delivery, spec.reconciler
    if delivery is None:
        return
    if delivery.argocd and len(delivery.application_name(spec.name)) > _LONGEST_NAME:
        message = f"the Application's name would be longer than {_LONGEST_NAME} characters"
        yield SpecFinding(("delivery", "argocd"), message, "set name")
    if reconciler is None:
        return
    if reconciler.branch not in (None, delivery.branch):
        message = f"{reconciler.branch} would be judged, and {delivery.branch} applied"
        yield warning(("reconciler", "branch"), message, "leave it out")
    if reconciler.path not in (None, applied := delivery.path(f"overlays/{spec.name}")):
        message = f"{reconciler.path} would be judged, and {applied} applied"
        yield warning(("reconciler", "path"), message, "leave it out")
