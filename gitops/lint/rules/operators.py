"""OLM's objects, and where and under what name each operator looks for its own."""

from collections.abc import Iterator, Sequence

from gitops.catalog import channels, kubevirt, operators, rdma, sriov
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, number, strings, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key, key_of, kind_of, name_of, namespace_of
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import overlaps
from gitops.lint.rules.shared import OVERLAP, REFUSED, UNSUPPORTED
from gitops.stack.components import Scope
from gitops.stack.desired import operator_of
from gitops.stack.known_components import BY_OPERATOR, COMPONENTS

_REGISTRY_NAMESPACE = "openshift-image-registry"
# The reason that OLM gives a ClusterServiceVersion for it.
_WRONG_MODE = "UnsupportedOperatorGroup"
TWO_GROUPS = error(
    "two-operator-groups",
    f"A second OperatorGroup in a namespace stops every operator there. "
    f"`{operators.SHARED_NAMESPACE}` comes with one.",
    "Keep one OperatorGroup in a namespace",
)
NO_GROUP = warning(
    "no-operator-group",
    "The manifests make a namespace and subscribe in it, with no OperatorGroup.",
    "Add an OperatorGroup to the namespace",
)
INSTALL_MODE = error(
    "install-mode",
    "An OperatorGroup watches namespaces in a way that its operator does not support.",
    "Change the OperatorGroup's targetNamespaces",
)
SINGLETON = error(
    "duplicate-singleton",
    "A second NodeFeatureDiscovery fights the first, and a second ClusterPolicy is ignored.",
    "Merge the two into one",
)
MISPLACED = error(
    "misplaced-object",
    "An object has a name or a namespace under which its operator does not act on it.",
    "Rename or move the object",
)
_ONLY_NAMES = {
    kinds.NIC_CLUSTER_POLICY.name: rdma.POLICY_NAME,
    kinds.SRIOV_OPERATOR_CONFIG.name: sriov.CONFIG_NAME,
    kinds.HYPER_CONVERGED.name: kubevirt.HYPER_CONVERGED_NAME,
}
_KEPT_BESIDE = {
    kind: operator for operator, c in BY_OPERATOR.items() for kind in c.operator_namespace_kinds
}


def _by_namespace(manifests: ManifestSet) -> Iterator[tuple[tuple[Kind, str], Obj]]:
    for kind in (kinds.OPERATOR_GROUP, kinds.SUBSCRIPTION):
        yield from (((kind, namespace_of(obj)), obj) for obj in manifests.desired.of(kind))


def _in_same_namespace(obj: Obj, kind: Kind, manifests: ManifestSet) -> Sequence[Obj]:
    """Those in an object's namespace. None if it leaves its namespace to the syncer."""
    namespace = namespace_of(obj)
    return manifests.under((kind, namespace), _by_namespace) if namespace else ()


@checks(TWO_GROUPS, kinds.OPERATOR_GROUP, shows_as=symptoms.NO_GROUP)
def second_group(group: Obj, manifests: ManifestSet) -> Faults:
    namespace = namespace_of(group)
    if namespace == operators.SHARED_NAMESPACE and name_of(group) != "global-operators":
        yield Fault(f"{namespace} comes with an OperatorGroup", fix="Remove this one")
    for first in _in_same_namespace(group, kinds.OPERATOR_GROUP, manifests)[:1]:
        if first is not group:
            yield Fault(f"{namespace} also has the OperatorGroup {name_of(first)}")


@checks(NO_GROUP, kinds.SUBSCRIPTION, shows_as=symptoms.NO_GROUP | symptoms.INSTALLING)
def no_group(subscription: Obj, manifests: ManifestSet) -> Faults:
    namespace, desired = namespace_of(subscription), manifests.desired
    is_ours = desired.get(kinds.NAMESPACE, namespace) and namespace != operators.SHARED_NAMESPACE
    places = ((kinds.OPERATOR_GROUP, place) for place in ("", namespace))
    if is_ours and not any(manifests.under(place, _by_namespace) for place in places):
        yield Fault(f"{namespace} has no OperatorGroup, so nothing installs")


@checks(INSTALL_MODE, kinds.OPERATOR_GROUP, shows_as=symptoms.NOT_INSTALLED)
def watched_namespaces(group: Obj, manifests: ManifestSet) -> Faults:
    targets, place = strings(group, "spec", "targetNamespaces"), ("spec", "targetNamespaces")
    watches_all = not any(targets) and not mapping(group, "spec", "selector")
    for subscription in _in_same_namespace(group, kinds.SUBSCRIPTION, manifests):
        if (operator := operator_of(subscription)) is None:
            continue
        if not (watches_all or operator.own_namespace):
            message = f"{operator.title} must watch all namespaces"
            yield Fault(message, place, "Remove targetNamespaces and selector", about=_WRONG_MODE)
        elif (watches_all and not operator.all_namespaces) or len(targets) > 1:
            fix = f"Set targetNamespaces to [{namespace_of(group)}]"
            yield Fault(
                f"{operator.title} can watch only one namespace", place, fix, about=_WRONG_MODE
            )


@checks(INSTALL_MODE, kinds.SUBSCRIPTION, shows_as=symptoms.NOT_INSTALLED)
def in_shared_namespace(subscription: Obj, _: ManifestSet) -> Faults:
    operator, shared = operator_of(subscription), operators.SHARED_NAMESPACE
    if operator and not operator.all_namespaces and namespace_of(subscription) == shared:
        message = f"{operator.title} cannot watch all namespaces, as those in {shared} do"
        yield Fault(
            message,
            ("metadata", "namespace"),
            f"Install it in {operator.namespace}",
            about=_WRONG_MODE,
        )


@checks(SINGLETON, *(kind for component in COMPONENTS for kind in component.singletons))
def second_of_its_kind(obj: Obj, manifests: ManifestSet) -> Faults:
    for other in manifests.before(obj, kind_of(obj))[:1]:
        yield Fault(f"a cluster takes one, and there is also {key_of(other)}")


@checks(
    MISPLACED,
    kinds.NIC_CLUSTER_POLICY,
    kinds.SRIOV_OPERATOR_CONFIG,
    kinds.HYPER_CONVERGED,
    shows_as=symptoms.REFUSED | symptoms.IGNORED.at("SriovDaemon", "Accepted"),
)
def wrong_name(obj: Obj, _: ManifestSet) -> Faults:
    if name_of(obj) != (wanted := _ONLY_NAMES[obj["kind"]]):
        message = f"the operator acts only on the one named {wanted}"
        yield Fault(message, ("metadata", "name"), f"Name it {wanted}")


@checks(MISPLACED, *_KEPT_BESIDE, shows_as=symptoms.IGNORED | symptoms.NO_POD | symptoms.NO_VFS)
def wrong_namespace(obj: Obj, manifests: ManifestSet) -> Faults:
    operator = next(op for kind, op in _KEPT_BESIDE.items() if kind.name == obj["kind"])
    home = manifests.stack.namespace_of(operator)
    if home and namespace_of(obj) not in ("", home):
        message = f"it must be beside {operator.title}, which is in {home}"
        yield Fault(message, ("metadata", "namespace"), f"Move it to {home}")


@checks(UNSUPPORTED, kinds.SUBSCRIPTION, shows_as=symptoms.UNRESOLVED)
def channel_not_in_the_catalog(subscription: Obj, manifests: ManifestSet) -> Faults:
    operator, channel = operator_of(subscription), text(subscription, "spec", "channel")
    is_public = operator and text(subscription, "spec", "source") == operator.catalog
    if not (operator and is_public and channel and manifests.openshift):
        return
    if instead := channels.channel_instead(operator.key, channel, manifests.openshift):
        defect = channels.lack_of(channel, manifests.openshift)
        yield Fault(defect, ("spec", "channel"), f"Use {instead}", defect)


@checks(REFUSED, kinds.REGISTRY_CONFIG, shows_as=symptoms.NO_REGISTRY)
def registry_claim(config: Obj, manifests: ManifestSet) -> Faults:
    """The registry's operator rolls its pods unless told otherwise, so two would mount it."""
    name = text(config, "spec", "storage", "pvc", "claim")
    claim = manifests.by_key.get(Key("", "PersistentVolumeClaim", _REGISTRY_NAMESPACE, name))
    modes = strings(claim, "spec", "accessModes")
    is_recreated = text(config, "spec", "rolloutStrategy") == "Recreate"
    runs_alone = is_recreated and number(config, "spec", "replicas") <= 1
    if modes and "ReadWriteMany" not in modes and not runs_alone:
        fix = "Set rolloutStrategy: Recreate and replicas: 1"
        yield Fault(f"its claim {name} is not ReadWriteMany", ("spec", "storage"), fix)


@checks(
    OVERLAP,
    *(kind for component in COMPONENTS for kind in component.readers),
    shows_as=symptoms.CONFLICT,
)
@pairwise
def two_for_one_node(obj: Obj, manifests: ManifestSet) -> Faults:
    placement = manifests.placement(obj)
    if not (placement and placement.scope is Scope.ONE_A_NODE):
        return
    for other in map(manifests.placement, manifests.rivals(obj, kind_of(obj))):
        if other and overlaps(placement.selector, other.selector):
            message = (
                f"{obj['kind']} {name_of(other.manifest)} takes the same nodes, and only one may"
            )
            yield Fault(message, ("spec", "selector"))
