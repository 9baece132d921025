"""The one statement of what is read from a cluster: by the judge, by `plan` and by `init`.

The judge's needs drive lists, watches, RBAC, dumps and trimming.
"""

from collections import defaultdict
from collections.abc import Iterator

from gitops.catalog import charts, marks, nfd, operators
from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.objects import kind_of, namespace_of
from gitops.kube.selectors import describe
from gitops.stack import dra
from gitops.stack.charts import nfd_workers
from gitops.stack.cluster_id import ID_NAMESPACE
from gitops.stack.components import Stack
from gitops.stack.desired import Desired
from gitops.stack.kept_fields import NAME_AND_LABELS, kept_fields, tallies
from gitops.stack.known_components import (
    COMPONENTS,
    DRA_KINDS,
    GPU_COMPONENTS,
    STACK_KINDS,
    read_stack,
)
from gitops.stack.listings import Listing, explaining_listings, named
from gitops.stack.node_pools import MACHINE_CONFIG_KINDS

NODE_FEATURE_KINDS = (kinds.NODE_FEATURE, kinds.UPSTREAM_NODE_FEATURE)
# Few enough to list whole, so that whatever left Git shows.
_ALWAYS = (
    *(kind for kind in STACK_KINDS if kind not in DRA_KINDS),
    *(kinds.NODE, kinds.MACHINE_CONFIG, kinds.MACHINE_CONFIG_POOL, kinds.NODE_MODULES_CONFIG),
    *(kinds.SUBSCRIPTION, kinds.OPERATOR_GROUP, kinds.SCC, kinds.REGISTRY_CONFIG),
    *(kinds.CLUSTER_VERSION, kinds.CLUSTER_OPERATOR),
    *(kinds.KUBELET_CONFIG, kinds.SRIOV_POOL_CONFIG),
)
# A cluster has thousands of these, so leftovers are looked for by our label.
_BY_LABEL = (
    *(kinds.NAMESPACE, kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT, kinds.SERVICE, kinds.DEPLOYMENT),
    *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    *(kinds.SERVICE_MONITOR, kinds.PROMETHEUS_RULE),
)


def nfd_namespace(stack: Stack) -> str:
    instances = stack.desired.of(kinds.NODE_FEATURE_DISCOVERY)
    stated = stack.namespace_of(operators.NFD) or next(map(namespace_of, instances), "")
    return stated or operators.NFD.namespace


def _evidence(stack: Stack) -> Iterator[Listing]:
    installed = [namespace_of(obj) for obj in stack.desired.of(kinds.SUBSCRIPTION)]
    used = [stack.namespace_of(operator) or operator.namespace for operator in stack.operators]
    for namespace in installed + used:
        yield Listing(kinds.CSV, namespace)
        yield Listing(kinds.INSTALL_PLAN, namespace)
    if stack.operators or stack.desired.expectations.node_groups:
        discovery = nfd_namespace(stack)
        yield from (Listing(kind, discovery) for kind in (kinds.DAEMON_SET, kinds.POD))
        yield Listing(kinds.NODE_FEATURE, discovery)
        yield Listing(kinds.UPSTREAM_NODE_FEATURE, discovery)
    for component in COMPONENTS:
        yield from component.listings(component, stack)
    yield from dra.listings(stack, COMPONENTS)
    for network in stack.networks:
        yield Listing(kinds.NETWORK_ATTACHMENT, network.target_namespace)


def _of_charts(stack: Stack) -> Iterator[Listing]:
    """A chart goes into any namespace. Where Git does not say which, its labels must find it."""
    for operator in stack.operators:
        if operator in charts.DEPLOYMENTS and not stack.deployments[operator]:
            yield Listing(kinds.DEPLOYMENT, "", describe(charts.DEPLOYMENTS[operator]))
    if stack.operators or stack.desired.expectations.node_groups:
        workers = nfd_workers(stack.desired.of(kinds.DAEMON_SET))
        for home in set(map(namespace_of, workers)) or {stack.namespace_of(operators.NFD)}:
            yield Listing(kinds.DAEMON_SET, home, describe(charts.NFD))
            yield Listing(kinds.POD, home, describe(charts.NFD))
            yield Listing(kinds.UPSTREAM_NODE_FEATURE, home)


def _chart_explanations(stack: Stack) -> Iterator[Listing]:
    yield Listing(kinds.NAMESPACE, field_selector=named(ID_NAMESPACE))
    for operator in (operator for operator in stack.operators if operator in charts.DEPLOYMENTS):
        labels = describe(charts.DEPLOYMENTS[operator])
        yield Listing(kinds.POD, stack.namespace_of(operator), labels)


def _explanations(stack: Stack, proofs: set[Listing]) -> Iterator[Listing]:
    for proof in proofs:
        yield from explaining_listings(proof)
    # KMM's own pods, and virt-handler's. Neither is beside the operands of another chain.
    for obj in (
        stack.desired.subscription(operators.KMM),
        *stack.desired.of(kinds.HYPER_CONVERGED),
    ):
        if obj and namespace_of(obj):
            yield Listing(kinds.POD, namespace_of(obj))


def needs(desired: Desired, *, is_openshift: bool = False) -> tuple[Need, ...]:
    """What the judge reads for these manifests: never Secrets, and the same fields of one kind.

    With `is_openshift`, it leaves out what only another Kubernetes is judged by.
    """
    stack = read_stack(desired)
    may_be_plain = not (is_openshift or stack.names_openshift)
    held: dict[tuple[str, str], set[str]] = defaultdict(set)
    #: A kind that Git holds is read in Git's version, so that the fields compare.
    versions: dict[tuple[str, str], Kind] = {}
    evidence = set(_evidence(stack))
    unserved = MACHINE_CONFIG_KINDS if desired.expectations.is_hosted else ()
    lists = {*(Listing(kind) for kind in _ALWAYS if kind not in unserved), *evidence}
    lists.update(_of_charts(stack) if may_be_plain else ())
    explaining = [
        *_explanations(stack, evidence),
        *(_chart_explanations(stack) if may_be_plain else ()),
    ]
    lists |= {Listing(kind, label_selector=marks.STAGE_LABEL) for kind in _BY_LABEL}
    for key, obj in desired.by_key.items():
        if not key.is_a(kinds.SECRET):
            held[key.group, key.kind].add(key.name)
            lists.add(
                Listing(versions.setdefault((key.group, key.kind), kind_of(obj)), key.namespace)
            )
    proofs, explanations = (
        {e._replace(kind=versions.get((e.kind.group, e.kind.name), e.kind)) for e in entries}
        for entries in (lists, explaining)
    )
    lists = proofs | explanations
    dated_labels = tuple(label for c in COMPONENTS for label in c.dated_labels(stack))
    return tuple(
        Need(
            *entry,
            kept_fields(entry.kind),
            frozenset(held[entry.kind.group, entry.kind.name]),
            dated_labels if entry.kind == kinds.NODE else (),
            only_explains=entry not in proofs,
            is_one_a_node=entry.kind in NODE_FEATURE_KINDS,
            tallies=tallies(entry.kind),
        )
        for entry in sorted(lists, key=lambda entry: (entry.kind.resource, entry[1:]))
        if not _is_covered(entry, proofs if entry in proofs else lists)
    )


def _is_covered(entry: Listing, lists: set[Listing]) -> bool:
    wider = (
        Listing(entry.kind),
        Listing(entry.kind, entry.namespace),
        entry._replace(namespace=""),
    )
    return any(other != entry and other in lists for other in wider)


def _as_judged(kind: Kind, *more_fields: str) -> Need:
    return Need(kind, fields=(*kept_fields(kind), *more_fields))


def _only(kind: Kind, *fields: str) -> Need:
    return Need(kind, fields=(*NAME_AND_LABELS, *fields))


#: What `plan` reads of a cluster, to name the nodes, pods and VMs that a change touches.
PLAN_NEEDS = (
    _as_judged(kinds.NODE),
    # Every pod of the cluster is listed, so far less is kept than the judge keeps of its few.
    _only(
        kinds.POD,
        *("metadata.ownerReferences", "spec.nodeName", "spec.resourceClaims", "status.phase"),
        *("spec.containers.resources", "spec.initContainers.resources", "spec.volumes.emptyDir"),
    ),
    _only(kinds.RESOURCE_CLAIM, "status.allocation.devices.results", "status.reservedFor.uid"),
    Need(kinds.MACHINE_CONFIG_POOL),
    _as_judged(kinds.MACHINE_CONFIG),
    Need(kinds.CONFIG_MAP, marks.NAMESPACE),
    _as_judged(kinds.CLUSTER_VERSION, "status.history.version"),
    _as_judged(kinds.SUBSCRIPTION),
    _only(kinds.MACHINE_OS_CONFIG, "spec"),
    _as_judged(kinds.KUBELET_CONFIG),
    _only(kinds.PERFORMANCE_PROFILE, "spec"),
    _only(kinds.CONTAINER_RUNTIME_CONFIG, "spec.machineConfigPoolSelector"),
    _only(kinds.MACHINE_CONFIGURATION, "status.nodeDisruptionPolicyStatus"),
    _only(kinds.SRIOV_OPERATOR_CONFIG, "spec"),
    _only(kinds.SRIOV_NODE_POLICY, "spec"),
    _only(kinds.SRIOV_POOL_CONFIG, "spec"),
)

#: The kinds whose objects show that a site runs a GPU stack already.
GPU_CONFIGURATIONS = tuple(kind for component in GPU_COMPONENTS for kind in component.readers)
_CPU_VENDOR = f"spec.features.attributes[{nfd.CPU_FEATURE}].elements.vendor_id"
_PORTS = tuple(
    f"spec.features.instances[network.device].elements.attributes.{name}"
    for name in ("speed", "mtu", "sriov_totalvfs")
)
#: What `init` reads of a cluster, to write a first spec of its hardware.
INIT_NEEDS = (
    *(_as_judged(kind, _CPU_VENDOR, *_PORTS) for kind in NODE_FEATURE_KINDS),
    _as_judged(kinds.SRIOV_NODE_STATE),
    *map(_as_judged, (kinds.NODE, kinds.CLUSTER_VERSION)),
    *map(Need, (kinds.MACHINE_CONFIG_POOL, kinds.SUBSCRIPTION, kinds.HYPER_CONVERGED)),
    _only(kinds.MACHINE_CONFIG, "spec.kernelArguments"),
    *map(Need, GPU_CONFIGURATIONS),
)
