"""The one statement of what is read: it drives lists, watches, RBAC, dumps and trimming."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gitops.catalog import amd, marks, operators
from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.needs import Need
from gitops.kube.objects import kind_of, namespace_of
from gitops.stack.components import Stack
from gitops.stack.desired import Desired
from gitops.stack.kept_fields import kept_fields
from gitops.stack.scope import STACK_KINDS

#: Selects the pods of DaemonSets, where their namespace is not known.
OPERAND_PODS = "controller-revision-hash"
FAILED_CREATE = "reason=FailedCreate"

# Few enough to list whole, so that whatever left Git shows.
_ALWAYS = (
    *STACK_KINDS,
    *(kinds.NODE, kinds.MACHINE_CONFIG, kinds.MACHINE_CONFIG_POOL, kinds.NODE_MODULES_CONFIG),
    *(kinds.SUBSCRIPTION, kinds.OPERATOR_GROUP, kinds.SCC, kinds.REGISTRY_CONFIG),
    *(kinds.CLUSTER_VERSION, kinds.CLUSTER_OPERATOR),
)
# A cluster has thousands of these, so leftovers are looked for by our label.
_BY_LABEL = (
    *(kinds.NAMESPACE, kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT, kinds.SERVICE, kinds.DEPLOYMENT),
    *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    *(kinds.SERVICE_MONITOR, kinds.PROMETHEUS_RULE),
)


class _List(NamedTuple):
    kind: Kind
    namespace: str = ""
    label_selector: str = ""
    field_selector: str = ""


def _operands(namespace: str) -> Iterator[_List]:
    yield _List(kinds.DAEMON_SET, namespace)
    yield _List(kinds.CONTROLLER_REVISION, namespace)
    yield _List(kinds.POD, namespace, "" if namespace else OPERAND_PODS)
    yield _List(kinds.EVENT, namespace, field_selector=FAILED_CREATE)


def _modules(namespace: str) -> Iterator[_List]:
    yield _List(kinds.MODULE_IMAGES_CONFIG, namespace)
    yield _List(kinds.MODULE_BUILD_SIGN_CONFIG, namespace)
    # KMM's workers belong to no DaemonSet.
    yield _List(kinds.POD, namespace)


def nfd_namespace(stack: Stack) -> str:
    instances = stack.desired.of(kinds.NODE_FEATURE_DISCOVERY)
    stated = stack.namespace_of(operators.NFD) or next(map(namespace_of, instances), "")
    return stated or operators.NFD.namespace


def _operator_evidence(stack: Stack) -> Iterator[_List]:
    installed = [namespace_of(obj) for obj in stack.desired.of(kinds.SUBSCRIPTION)]
    used = [stack.namespace_of(operator) or operator.namespace for operator in stack.operators]
    for namespace in installed + used:
        yield _List(kinds.CSV, namespace)
        yield _List(kinds.INSTALL_PLAN, namespace)
    if stack.operators or stack.desired.expectations.node_groups:
        discovery = nfd_namespace(stack)
        yield from (_List(kind, discovery) for kind in (kinds.DAEMON_SET, kinds.POD))
        yield _List(kinds.NODE_FEATURE, discovery)
        yield _List(kinds.UPSTREAM_NODE_FEATURE, discovery)
    for operator in (operators.NVIDIA_GPU, operators.NVIDIA_NETWORK):
        if operator in stack.operators:
            yield from _operands(stack.namespace_of(operator))


def _driver_evidence(stack: Stack) -> Iterator[_List]:
    for config in stack.device_configs:
        yield from _operands(config.namespace)
        yield from _modules(config.namespace)
    if operators.AMD_GPU in stack.operators and (home := stack.namespace_of(operators.AMD_GPU)):
        # A DeviceConfig that has left Git can be held up by a pod of its own.
        yield _List(kinds.POD, home)
    for plugin in stack.own_plugins:
        yield from _operands(plugin.namespace)
    for module in stack.modules:
        yield from _modules(module.namespace)
        if module.has_plugin:
            yield from _operands(module.namespace)
    for policy in stack.sriov_policies:
        yield from _operands(policy.namespace)
    if operators.SRIOV in stack.operators:
        yield _List(kinds.SRIOV_NODE_STATE)
    for network in stack.networks:
        yield _List(kinds.NETWORK_ATTACHMENT, network.target_namespace)


def _vfio_labels(stack: Stack) -> tuple[str, ...]:
    configs = (c for c in stack.device_configs if c.is_passthrough and c.manages_driver)
    home = stack.namespace_of(operators.AMD_GPU) or operators.AMD_GPU.namespace
    return tuple(amd.vfio_ready_label(c.namespace or home, c.name) for c in configs)


def needs(desired: Desired) -> tuple[Need, ...]:
    """Secrets are never among them. All needs of one kind keep the same fields."""
    stack = Stack(desired)
    held: dict[tuple[str, str], set[str]] = defaultdict(set)
    #: A kind that Git holds is read in Git's version, so that the fields compare.
    versions: dict[tuple[str, str], Kind] = {}
    lists = {*map(_List, _ALWAYS), *_operator_evidence(stack), *_driver_evidence(stack)}
    lists |= {_List(kind, label_selector=marks.STAGE_LABEL) for kind in _BY_LABEL}
    for key, obj in desired.by_key.items():
        if not key.is_a(kinds.SECRET):
            held[key.group, key.kind].add(key.name)
            lists.add(
                _List(versions.setdefault((key.group, key.kind), kind_of(obj)), key.namespace)
            )
    lists = {e._replace(kind=versions.get((e.kind.group, e.kind.name), e.kind)) for e in lists}
    return tuple(
        Need(
            *entry,
            kept_fields(entry.kind),
            frozenset(held[entry.kind.group, entry.kind.name]),
            _vfio_labels(stack) if entry.kind == kinds.NODE else (),
        )
        for entry in sorted(lists, key=lambda entry: (entry.kind.resource, entry[1:]))
        if not _is_covered(entry, lists)
    )


def _is_covered(entry: _List, lists: set[_List]) -> bool:
    wider = (_List(entry.kind), _List(entry.kind, entry.namespace), entry._replace(namespace=""))
    return any(other != entry and other in lists for other in wider)
