"""Operators that a Helm chart installs, with no OLM to speak for them."""

from collections.abc import Iterable

from gitops.catalog import charts
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig
from gitops.kube.objects import key_of
from gitops.kube.selectors import Labels, has_labels
from gitops.stack.desired import Desired


def is_labelled(obj: Obj, wanted: Labels) -> bool:
    """An object whose labels cannot be read is no chart's."""
    labels = dig(obj, "metadata", "labels")
    return isinstance(labels, dict) and has_labels(wanted, labels)


def deployments_of(operator: Operator, deployments: Iterable[Obj]) -> list[Obj]:
    labels = charts.DEPLOYMENTS.get(operator)
    return [each for each in deployments if labels and is_labelled(each, labels)]


def operator_in(deployment: Obj) -> Operator | None:
    return next((o for o in charts.DEPLOYMENTS if deployments_of(o, [deployment])), None)


def nfd_workers(daemon_sets: Iterable[Obj]) -> list[Obj]:
    """Each vendor's chart brings an NFD of its own, so there may be several."""
    return [each for each in daemon_sets if is_labelled(each, charts.NFD_WORKER)]


def is_worker_config(obj: Obj) -> bool:
    data = obj.get("data")
    has_key = isinstance(data, dict) and charts.NFD_WORKER_KEY in data
    return has_key and key_of(obj).is_a(kinds.CONFIG_MAP) and is_labelled(obj, charts.NFD)


def names_openshift(desired: Desired) -> bool:
    """Whether the manifests can be for nothing but OpenShift."""
    # Upstream's SR-IOV operator has such a group too.
    groups = {key.group for key in desired.by_key} - {kinds.SRIOV_NODE_POLICY.group}
    is_stated = desired.expectations.openshift or desired.of(kinds.SUBSCRIPTION)
    return bool(is_stated) or any(group.endswith(".openshift.io") for group in groups)
