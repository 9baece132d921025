"""A Namespace, an OperatorGroup and a Subscription for each operator that we install."""

from gitops.catalog import openshift, operators
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation, usage

_MONITORED = {"openshift.io/cluster-monitoring": "true"}


def _operator_group(out: Rendering, operator: Operator, namespace: str) -> None:
    watches = "its own namespace" if operator.own_namespace else "all namespaces"
    out.add(
        kinds.OPERATOR_GROUP,
        operator.key,
        Wave.OPERATOR_GROUPS,
        f"OLM needs exactly one in a namespace. {operator.title} watches {watches}.",
        {"spec": {"targetNamespaces": [namespace]} if operator.own_namespace else {}},
        name=namespace,
        namespace=namespace,
    )


def _subscription(out: Rendering, operator: Operator, namespace: str) -> None:
    settings = installation.settings_of(out.spec, operator)
    config = settings.config
    if out.spec.openshift.is_hosted and operator in operators.ON_CONTROL_PLANE:
        config = {"nodeSelector": {openshift.WORKER_LABEL: ""}} | (config or {})
    spec = given(
        name=operator.package,
        channel=installation.channel_of(out.spec, operator),
        source=installation.catalog_of(out.spec, operator),
        sourceNamespace=settings.catalog_namespace,
        installPlanApproval=settings.approval,
        startingCSV=settings.starting_csv,
        config=config,
    )
    out.add(
        kinds.SUBSCRIPTION,
        operator.key,
        Wave.SUBSCRIPTIONS,
        f"Has OLM install and upgrade {operator.title}.",
        {"spec": spec},
        name=operator.package,
        namespace=namespace,
    )


def _config_maps(out: Rendering, operator: Operator, namespace: str) -> None:
    why = f"Settings for {operator.title}, which the spec gives verbatim."
    for name, data in sorted(installation.settings_of(out.spec, operator).config_maps.items()):
        body = {"data": dict(data)}
        out.add(kinds.CONFIG_MAP, name, Wave.DRIVER_INPUTS, why, body, namespace=namespace)


def render(out: Rendering) -> None:
    grouped = {operators.SHARED_NAMESPACE}
    for operator in usage.used_operators(out.spec):
        namespace = installation.namespace_of(out.spec, operator)
        _config_maps(out, operator, namespace)
        if not installation.is_installed(out.spec, operator):
            continue
        out.add_namespace(namespace, operator.key, f"Holds {operator.title}.", **_MONITORED)
        if namespace not in grouped:
            grouped.add(namespace)
            _operator_group(out, operator, namespace)
        _subscription(out, operator, namespace)
