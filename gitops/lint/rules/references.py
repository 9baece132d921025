"""Objects that others need, and that the manifests lack or hold in the wrong place."""

from collections.abc import Iterator

from gitops.catalog import operators, sriov
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, name_of, namespace_of
from gitops.lint.findings import warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.components import Component
from gitops.stack.known_components import COMPONENTS

MISSING = warning(
    "missing-object",
    "A ConfigMap is in another namespace than the pods that mount it, or lacks the key that is "
    "picked. Or the SR-IOV operator has no SriovOperatorConfig.",
    "Add it where its operator looks",
)
#: From this OpenShift on, the SR-IOV operator does not make its own config.
_SRIOV_NEEDS_CONFIG = (4, 16)


def _users(manifests: ManifestSet) -> Iterator[tuple[str, tuple[Component, Obj]]]:
    """The objects that name a ConfigMap, by its name."""
    for component in COMPONENTS:
        for user in manifests.stack.of_component(component):
            yield from ((name, (component, user.manifest)) for name in set(user.config_maps()))


def _namespaces_with(manifests: ManifestSet, config_map: str) -> set[str]:
    return set(map(namespace_of, manifests.desired.named(kinds.CONFIG_MAP, config_map)))


@checks(
    MISSING, kinds.CONFIG_MAP, shows_as=symptoms.POD_FAILS | symptoms.REFUSED | symptoms.NO_IMAGE
)
def in_another_namespace(config_map: Obj, manifests: ManifestSet) -> Faults:
    name, stack = name_of(config_map), manifests.stack
    places = manifests.once(_namespaces_with, name)
    for component, user in manifests.under(name, _users) if places and "" not in places else ():
        beside = stack.namespace_of(component.operator) if component.operator else ""
        is_placed = any(key_of(user).is_a(k) and k.namespaced for k in component.readers)
        home = namespace_of(user) if is_placed else beside
        if home and home not in places:
            message = f"{key_of(user)} looks for {name} in {home}"
            yield Fault(message, ("metadata", "namespace"), f"Move it to {home}")


@checks(MISSING, kinds.SRIOV_NODE_POLICY, shows_as=symptoms.IGNORED.at("SriovDaemon"))
def no_operator_config(policy: Obj, manifests: ManifestSet) -> Faults:
    """Whoever installs the operator configures it."""
    desired, is_first = manifests.desired, not manifests.before(policy, kinds.SRIOV_NODE_POLICY)
    makes_its_own = manifests.openshift and manifests.openshift < _SRIOV_NEEDS_CONFIG
    is_held = desired.of(kinds.SRIOV_OPERATOR_CONFIG) or manifests.lacks(
        kinds.SRIOV_OPERATOR_CONFIG
    )
    if is_first and desired.subscription(operators.SRIOV) and not (is_held or makes_its_own):
        message = "the operator is installed with no SriovOperatorConfig, so no daemon applies this"
        yield Fault(message, fix=f"Add a SriovOperatorConfig named {sriov.CONFIG_NAME}")
