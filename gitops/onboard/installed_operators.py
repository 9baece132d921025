"""Subscriptions with their namespaces and OperatorGroups, and each operator's ConfigMaps."""

import re

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.catalog.releases import RELEASES, dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text, text_map, text_or_number
from gitops.kube.objects import kind_of, name_of, namespace_of
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.cluster import version_of
from gitops.stack.known_components import BY_OPERATOR


def nearest_release(operator: Operator, version: str) -> str | None:
    """The catalogue's release for a version, or for a channel that names one."""
    known = [release.version for release in RELEASES.get(operator.key, ())]
    named = re.fullmatch(r"v?(\d{1,3}\.\d{1,3})", version)
    if not (known and named):
        return None
    return dotted(max((v for v in known if v <= version_of(named[1])), default=known[0]))


def _install(operator: Operator, spec: Obj) -> Obj:
    return given(
        channel=text_or_number(spec, "channel"),
        release=nearest_release(operator, text_or_number(spec, "channel")),
        approval=text(spec, "installPlanApproval"),
        catalog=text(spec, "source"),
        catalogNamespace=text(spec, "sourceNamespace"),
        startingCSV=text(spec, "startingCSV"),
        config=mapping(spec, "config"),
    )


def _read_operator(draft: Draft, operator: Operator) -> None:
    subscriptions = draft.given.of(kinds.SUBSCRIPTION)
    subscription = next(
        (s for s in subscriptions if text(s, "spec", "name") == operator.package), None
    )
    # A Module may stand in any namespace, so it says nothing of KMM's.
    telling = () if operator is operators.KMM else BY_OPERATOR[operator].kinds
    own = [obj for obj in draft.given.of(*telling) if kind_of(obj).namespaced]
    homes = (namespace_of(obj) for obj in ([subscription] if subscription else own))
    home = next(filter(None, homes), operator.namespace)
    places = (home, "") if subscription else (home,)
    group = next(
        (g for g in draft.given.of(kinds.OPERATOR_GROUP) if namespace_of(g) in places), None
    )
    has_home = group or draft.given.get(kinds.NAMESPACE, home)
    if subscription or (has_home and home != operators.SHARED_NAMESPACE):
        draft.operators[operator.key] = _install(operator, mapping(subscription, "spec"))
        for kind, obj in ((kinds.SUBSCRIPTION, subscription), (kinds.OPERATOR_GROUP, group)):
            if obj:
                draft.claim(kind, operator.key, obj)
    if home != operator.namespace:
        draft.settings(operator)["namespace"] = home


def read_operators(draft: Draft) -> None:
    for operator in operators.OPERATORS:
        with draft.attempt():
            _read_operator(draft, operator)


def read_config_maps(draft: Draft) -> None:
    """Takes the ConfigMaps in an operator's namespace that no reader before it has claimed."""
    homes = {draft.namespace_of(operator): operator for operator in operators.OPERATORS}
    homes.pop(operators.SHARED_NAMESPACE, None)
    taken = {key.partition("/")[2] for key in draft.claims if key.startswith("ConfigMap/")}
    for obj in draft.unclaimed(kinds.CONFIG_MAP):
        operator, name = homes.get(namespace_of(obj)), name_of(obj)
        if operator is None or name in taken:
            continue
        with draft.attempt():
            data = text_map(obj, "data")
            taken.add(name)
            draft.settings(operator).setdefault("configMaps", {})[name] = data
            draft.claim(kinds.CONFIG_MAP, name, obj)
