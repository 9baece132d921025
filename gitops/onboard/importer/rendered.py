"""Recovers the spec of manifests that `render` wrote, starting from their expectations."""

from gitops.catalog import amd, marks, openshift, operators, rdma, sriov
from gitops.catalog.editions import EDITIONS
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import block, blocks, parsed, peek, taints, word
from gitops.onboard.draft import Draft, fresh_name
from gitops.onboard.importer.readers import host
from gitops.onboard.importer.readers import rdma as nics
from gitops.onboard.importer.readers.kmm import read_module
from gitops.onboard.importer.readers.networks import read_networks
from gitops.onboard.importer.readers.nfd import read_nfd
from gitops.onboard.importer.readers.reconciler import read_reconciler
from gitops.onboard.importer.rendered_hosts import read_hosts
from gitops.onboard.installed_operators import read_config_maps, read_operators
from gitops.onboard.regrouped_absent import read_absent_gpu
from gitops.onboard.regrouped_gpus import read_devices
from gitops.onboard.vendors.nvidia import policy_driver, read_cluster_policy
from gitops.render.parts import given, one_of
from gitops.stack.machine_configs import host_config

#: The spec and the expectations write these alike.
_COPIED_SETTINGS = ("maintenance", "deadlines", "ignoreDrift", "healthConditions")


def _members(draft: Draft, name: str, expected: GroupExpectation) -> Obj:
    members = given(nodes=expected.nodes, selector=expected.selector, state=expected.state)
    rules = blocks(draft.given.get(kinds.NODE_FEATURE_RULE, marks.GROUPS_RULE), "spec", "rules")
    has_rule = any(rule.get("name") == name for rule in rules)
    if not has_rule and (expected.labels or expected.selector):
        members["nodeLabels"] = "admin"
    return members | ({"minNodes": expected.min_nodes} if expected.selector else {})


def _is_on_rdma_nodes(draft: Draft, expected: GroupExpectation) -> bool:
    affinity = block(draft.first(kinds.NIC_CLUSTER_POLICY), "spec", "nodeAffinity")
    terms = blocks(affinity, "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    own = [one_of(key, [value]) for key, value in sorted((expected.selector or {}).items())]
    return marks.RDMA_LABEL in expected.labels or {"matchExpressions": own} in terms


def _rdma(draft: Draft, expected: GroupExpectation) -> Obj:
    shared, whole = nics.shared_devices(draft), nics.whole_devices(draft)
    found = given(
        shared={
            n: d for n, d in shared.items() if f"{rdma.SHARED_PREFIX}/{n}" in expected.resources
        },
        hostDevice={
            name: {form: listed[:count] for form, listed in forms.items()}
            for name, forms in whole.items()
            if (count := expected.resources.get(f"{rdma.HOST_DEVICE_PREFIX}/{name}"))
        },
    )
    driver = nics.doca_driver(draft)
    if driver is None or not _is_on_rdma_nodes(draft, expected):
        return found
    # A group that states a manual driver is itself expected to roll out by hand.
    is_stated = driver.get("rollout") != "manual" or expected.rollout == "manual"
    return found | ({"driver": driver} if is_stated else {})


def _read_group(draft: Draft, name: str, expected: GroupExpectation, driver: Obj) -> None:
    draft.groups[name] = group = _members(draft, name, expected)
    group |= read_devices(draft, name, expected, driver) | given(rdma=_rdma(draft, expected))
    if expected.state == "absent":
        group |= read_absent_gpu(draft, name, expected)
        return
    selector = expected.selector or {marks.GROUP_LABEL: name}
    for obj in draft.unclaimed(kinds.MODULE):
        if peek(obj, "spec", "selector") == selector:
            entry = fresh_name(
                name_of(obj).removeprefix(f"{name}-"), group.get("kernelModules", ())
            )
            read_module(draft, name, entry, obj)
    for obj in draft.unclaimed(kinds.SRIOV_NODE_POLICY):
        resource = sriov.RESOURCE_PREFIX + word(obj, "spec", "resourceName")
        if peek(obj, "spec", "nodeSelector") == selector and resource in expected.resources:
            nics.read_sriov_policy(draft, name, obj)


def _is_single_node(draft: Draft) -> bool:
    """No object says so, and only these depend on it."""
    edition = EDITIONS.get(draft.given.expectations.defaults, EDITIONS[1])
    groups = draft.given.expectations.node_groups.values()
    on_master = [group for group in groups if group.pool == openshift.MASTER_POOL]
    bound = {i for c in draft.given.of(kinds.MACHINE_CONFIG) for i in _vfio_ids(c)}
    whole_cards = {i for group in on_master for ids in group.devices for i in ids.split("|")}
    registry_alone = peek(draft.first(kinds.REGISTRY_CONFIG), "spec", "rolloutStrategy")
    return bool(
        peek(draft.first(kinds.SRIOV_OPERATOR_CONFIG), "spec", "disableDrain")
        or (registry_alone and not edition.fits_registry_to_claim)
        or any(pci_id.startswith(amd.VENDOR_ID) for pci_id in bound & whole_cards)
    )


def _vfio_ids(machine_config: Obj) -> set[str]:
    try:
        return host_config(machine_config).vfio_ids
    except MalformedError:
        return set()


def _read_settings(draft: Draft) -> None:
    config_map = draft.given.get(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME) or {}
    document = parsed(config_map, "data", marks.EXPECTATIONS_KEY)
    draft.data |= given(**{key: document.get(key) for key in _COPIED_SETTINGS})
    for key, namespace in draft.given.expectations.operator_namespaces.items():
        if key in operators.BY_KEY:
            draft.settings(operators.BY_KEY[key])["namespace"] = namespace
    # A mirror shows in other images too, but only this one has no field of its own.
    path = "/" + amd.SOURCE_IMAGE.partition("/")[2]
    for config in draft.given.of(kinds.DEVICE_CONFIG):
        if source := word(config, "spec", "driver", "imageBuild", "sourceImageRepo"):
            draft.data["disconnected"] = {"mirror": source.removesuffix(path)}
    if _is_single_node(draft):
        draft.openshift["topology"] = "single-node"
    placement = block(draft.first(kinds.HYPER_CONVERGED), "spec", "workloads", "nodePlacement")
    if tolerated := taints(placement, "tolerations"):
        draft.settings(operators.VIRTUALIZATION)["tolerateTaints"] = tolerated


def guess(draft: Draft) -> None:
    read_operators(draft)
    _read_settings(draft)
    read_nfd(draft, (marks.HARDWARE_RULE, marks.GROUPS_RULE))
    read_cluster_policy(draft)
    nics.read_nic_policy(draft)
    nics.read_sriov_config(draft)
    driver = policy_driver(draft)
    for name, expected in draft.given.expectations.node_groups.items():
        _read_group(draft, name, expected, driver)
    # These hold where no group uses the operator. Otherwise the checks refuse them, and they go.
    if draft.first(kinds.CLUSTER_POLICY):
        draft.settings(operators.NVIDIA_GPU).update(driver)
    if draft.first(kinds.NIC_CLUSTER_POLICY):
        settings = draft.settings(operators.NVIDIA_NETWORK)
        settings |= {"driver": nics.doca_driver(draft), "shared": nics.shared_devices(draft)}
    read_networks(draft)
    read_hosts(draft)
    host.read_registry(draft)
    read_reconciler(draft)
    read_config_maps(draft)
