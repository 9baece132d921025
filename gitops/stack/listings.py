"""The lists of a cluster's objects that prove what runs in one namespace."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.kinds import Kind

#: Selects the pods of DaemonSets, where their namespace is not known.
OPERAND_PODS = "controller-revision-hash"
FAILED_CREATE = "reason=FailedCreate"


class Listing(NamedTuple):
    kind: Kind
    namespace: str = ""
    label_selector: str = ""
    field_selector: str = ""


def named(name: str) -> str:
    """The field selector for one object."""
    return f"metadata.name={name}"


def operand_listings(namespace: str) -> Iterator[Listing]:
    yield Listing(kinds.DAEMON_SET, namespace)
    yield Listing(kinds.CONTROLLER_REVISION, namespace)
    yield Listing(kinds.POD, namespace, "" if namespace else OPERAND_PODS)
    yield Listing(kinds.EVENT, namespace, field_selector=FAILED_CREATE)


def module_listings(namespace: str) -> Iterator[Listing]:
    yield Listing(kinds.MODULE_IMAGES_CONFIG, namespace)
    yield Listing(kinds.MODULE_BUILD_SIGN_CONFIG, namespace)
    # KMM's workers belong to no DaemonSet.
    yield Listing(kinds.POD, namespace)


def explaining_listings(proof: Listing) -> Iterator[Listing]:
    """What can tell why the objects of a list fail: what they refer to, and what befell them."""
    if proof.kind == kinds.POD and proof.namespace:
        yield Listing(kinds.CONFIG_MAP, proof.namespace)
        yield Listing(kinds.SERVICE_ACCOUNT, proof.namespace)
        yield Listing(kinds.EVENT, proof.namespace, field_selector="type=Warning")
    if proof.kind == kinds.MODULE_BUILD_SIGN_CONFIG:
        yield Listing(kinds.BUILD, proof.namespace)
    if proof.kind in (kinds.MODULE_BUILD_SIGN_CONFIG, kinds.CONTROLLER_REVISION):
        by_name = named(openshift.DRIVER_TOOLKIT)
        yield Listing(kinds.IMAGE_STREAM, openshift.SHARED_IMAGES, field_selector=by_name)
    if proof.kind == kinds.NETWORK_ATTACHMENT and proof.namespace:
        yield Listing(kinds.NAMESPACE, field_selector=named(proof.namespace))
