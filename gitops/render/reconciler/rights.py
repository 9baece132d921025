"""The reconciler's RBAC: reading what the judge needs, and writing one Lease."""

import re
from collections import defaultdict

from gitops.catalog import marks, operators
from gitops.catalog.reconciler import NAME
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import key_of, name_of, namespace_of
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.stack.desired import Desired
from gitops.stack.needs import needs

_READ = ["get", "list", "watch"]
_LEASE_RULE = {
    "apiGroups": [kinds.LEASE.group],
    "resources": [kinds.LEASE.plural],
    "resourceNames": [NAME],
    "verbs": ["create", "get", "update"],
}
_BUILT_IN_NAMESPACES = ("default", operators.SHARED_NAMESPACE, operators.CATALOG_NAMESPACE)
_CLUSTER = ""

#: An API group and a plural.
_Resource = tuple[str, str]


def render_rights(out: Rendering, account: str) -> None:
    desired = Desired(out.overlay or out.objects)
    homes = _sure_namespaces(out, desired)
    reads: dict[str, set[_Resource]] = defaultdict(set, {marks.NAMESPACE: set()})
    for need in needs(desired):
        if resource := _resource(need.kind, desired):
            # A Role in a namespace that does not exist would fail the sync.
            reads[need.namespace if need.namespace in homes else _CLUSTER].add(resource)

    everywhere = reads.pop(_CLUSTER)
    _grant(out, account, _CLUSTER, Wave.REPORTING, _rules(everywhere))
    for namespace, resources in sorted(reads.items()):
        lease = [_LEASE_RULE] if namespace == marks.NAMESPACE else []
        if rules := _rules(resources - everywhere) + lease:
            _grant(out, account, namespace, homes[namespace], rules)


def _sure_namespaces(out: Rendering, desired: Desired) -> dict[str, Wave]:
    """The namespaces that are sure to exist, each with the first wave in which it does."""
    ours = {key_of(manifest.obj): manifest.wave for manifest in out.manifests.values()}
    in_git = {name_of(n): ours.get(key_of(n), Wave.CONSUMERS) for n in desired.of(kinds.NAMESPACE)}
    # A HyperConverged cannot be applied without its namespace either.
    edited = filter(None, map(namespace_of, desired.of(kinds.HYPER_CONVERGED)))
    in_git = dict.fromkeys(edited, Wave.CONSUMERS) | in_git
    return in_git | dict.fromkeys((marks.NAMESPACE, *_BUILT_IN_NAMESPACES), Wave.REPORTING)


def _resource(kind: Kind, desired: Desired) -> _Resource | None:
    """A kind's group and plural. None if that would grant Secrets, a subresource or a wildcard."""
    definitions = desired.of(kinds.CUSTOM_RESOURCE_DEFINITION)
    plurals = (
        text(crd, "spec", "names", "plural")
        for crd in definitions
        if (text(crd, "spec", "group"), text(crd, "spec", "names", "kind"))
        == (kind.group, kind.name)
    )
    resource = kind.group, next(plurals, kind.plural)
    is_plain = re.fullmatch(r"[a-z0-9.-]* [a-z0-9-]+", " ".join(resource))
    return resource if is_plain and resource != ("", kinds.SECRET.plural) else None


def _rules(resources: set[_Resource]) -> list[Obj]:
    by_group = defaultdict(list)
    for group, plural in sorted(resources):
        by_group[group].append(plural)
    return [
        {"apiGroups": [group], "resources": plurals, "verbs": list(_READ)}
        for group, plurals in by_group.items()
    ]


def _grant(out: Rendering, account: str, namespace: str, wave: Wave, rules: list[Obj]) -> None:
    role_kind, binding_kind = kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING
    identity, where = NAME, "across the cluster"
    if namespace:
        role_kind, binding_kind = kinds.ROLE, kinds.ROLE_BINDING
        identity, where = f"{NAME}-{namespace}", "in this namespace"
    why = f"What the reconciler needs {where}. It follows from the built overlay."
    role = out.add(role_kind, identity, wave, why, {"rules": rules}, name=NAME, namespace=namespace)
    binding = {
        "roleRef": {"apiGroup": role_kind.group, "kind": role_kind.name, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": marks.NAMESPACE}],
    }
    why = f"Gives the reconciler its role {where}."
    out.add(binding_kind, identity, wave, why, binding, name=NAME, namespace=namespace)
