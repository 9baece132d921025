"""The ConfigMap that tells the judge what no operator's object says."""

from collections.abc import Container

from gitops.catalog import marks
from gitops.kube import kinds, units
from gitops.kube.fields import Obj
from gitops.kube.yaml.writer import write_yaml
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import hosts, installation, usage
from gitops.spec.labels import labelling
from gitops.spec.models.cluster import Cluster
from gitops.spec.node_pools import node_pools
from gitops.spec.resources import devices_of, resources_of
from gitops.spec.vendors import vendor_of


def _group(spec: Cluster, name: str, with_settings: Container[str]) -> Obj:
    group = spec.node_groups[name]
    members: Obj = {"nodes": sorted(group.nodes or ())}
    if group.selector:
        members = {"selector": dict(sorted(group.selector.items())), "minNodes": group.min_nodes}
    resources = resources_of(group)
    if (node_pool := hosts.pool_of(spec, name)) in with_settings and (
        group.present or not group.pool
    ):
        members["nodePool"] = node_pool
    if not group.present:
        pool = hosts.pool_of(spec, name) if hosts.has_own_pool(spec, group) else None
        return members | given(state=group.state, resources=dict.fromkeys(resources, 0), pool=pool)
    has_pool = hosts.host_needs(spec, group) and not spec.openshift.is_hosted
    doca = group.rdma.driver
    rollouts = (group.gpu and vendor_of(group.gpu).rollout(spec, group.gpu), doca and doca.rollout)
    return members | given(
        resources=resources,
        devices=devices_of(group),
        labels=labelling(spec, name).expected,
        pool=hosts.pool_of(spec, name) if has_pool else None,
        rollout="manual" if "manual" in rollouts else None,
    )


def _document(spec: Cluster) -> Obj:
    elsewhere = {
        operator.key: installation.namespace_of(spec, operator)
        for operator in usage.used_operators(spec)
        if not installation.is_installed(spec, operator)
        or spec.omits(kinds.SUBSCRIPTION, operator.key)
    }
    settings = node_pools(spec)
    groups = {name: _group(spec, name, settings) for name in spec.described_groups}
    return given(
        apiVersion=marks.API_VERSION,
        kind="Expectations",
        cluster=spec.name,
        openshift=spec.openshift.version,
        topology=spec.openshift.topology if spec.openshift.is_hosted else None,
        defaults=spec.defaults if spec.defaults > 1 else None,
        operatorNamespaces=None if spec.adopted else elsewhere,
        nodeGroups=None if spec.adopted else groups,
        addedGroups=groups if spec.adopted else None,
        nodePools={name: given(**pool.model_dump()) for name, pool in settings.items()},
        maintenance={
            node: excuse.model_dump(mode="json")
            for node, excuse in sorted(spec.maintenance.items())
        },
        deadlines={
            step: units.format_duration(limit) for step, limit in sorted(spec.deadlines.items())
        },
        ignoreDrift=[rule.model_dump(exclude_none=True) for rule in spec.ignore_drift],
        healthConditions=given(
            fail=sorted(spec.health_conditions.fail), ignore=sorted(spec.health_conditions.ignore)
        ),
    )


def render(out: Rendering) -> None:
    why = "Holds the expectations, and the reconciler where there is one."
    out.add(kinds.NAMESPACE, marks.NAMESPACE, Wave.OWN_NAMESPACE, why, {}, fixed_name=True)
    out.add(
        kinds.CONFIG_MAP,
        marks.EXPECTATIONS_NAME,
        Wave.REPORTING,
        "Tells `check` and the reconciler which nodes to judge, and what each must advertise.",
        {"data": {marks.EXPECTATIONS_KEY: write_yaml(_document(out.spec))}},
        namespace=marks.NAMESPACE,
        fixed_name=True,
    )
