"""Recovers the spec of manifests that `render` wrote, starting from their expectations."""

from gitops.catalog import hosted, marks, openshift, operators, rdma, sriov
from gitops.catalog.editions import EDITIONS
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, dig, items, mapping, strings, text
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import embedded_or_empty, taints
from gitops.onboard.draft import Draft, fresh_name
from gitops.onboard.importer.readers import host, tuning
from gitops.onboard.importer.readers import rdma as nics
from gitops.onboard.importer.readers.kmm import read_module
from gitops.onboard.importer.readers.networks import read_networks
from gitops.onboard.importer.readers.nfd import read_nfd
from gitops.onboard.importer.readers.reconciler import read_reconciler
from gitops.onboard.importer.rendered_hosts import read_hosts, read_node_pools
from gitops.onboard.installed_operators import read_config_maps, read_operators
from gitops.onboard.vendors import vendor_readers
from gitops.onboard.vendors.vendor import card_fields
from gitops.render.parts import given, one_of
from gitops.stack.machine_configs import host_config

#: The spec and the expectations write these alike.
_COPIED_SETTINGS = ("maintenance", "deadlines", "ignoreDrift", "healthConditions")


def _members(draft: Draft, name: str, expected: GroupExpectation) -> Obj:
    members = given(nodes=expected.nodes, selector=expected.selector, state=expected.state)
    has_rule = bool(draft.nfd_rule(marks.GROUPS_RULE, name))
    if expected.labels.get(openshift.ARCHITECTURE_LABEL) == openshift.ARM:
        members["cpu"] = "arm"
    labels = expected.labels.keys() - {openshift.ARCHITECTURE_LABEL}
    if not has_rule and (labels or expected.selector):
        members["nodeLabels"] = "admin"
    return members | ({"minNodes": expected.min_nodes} if expected.selector else {})


def _is_on_rdma_nodes(draft: Draft, expected: GroupExpectation) -> bool:
    affinity = mapping(draft.first(kinds.NIC_CLUSTER_POLICY), "spec", "nodeAffinity")
    terms = items(affinity, "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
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


def _devices(draft: Draft, name: str, expected: GroupExpectation) -> Obj:
    """A group's `gpu` and `hostDevices`, from the PCI ids that are expected of it."""
    fields: Obj = {}
    for devices, count in expected.devices.items():
        pci_ids = devices.split("|")
        vendor_id = pci_ids[0].partition(":")[0]
        vendor = vendor_readers().get(vendor_id)
        if vendor and "gpu" not in fields:
            device_ids = [pci_id.partition(":")[2] for pci_id in pci_ids]
            card = card_fields(vendor_id, device_ids) | given(count=count)
            fields |= vendor.rendered_group(draft, name, expected, card, pci_ids[0])
        else:
            resource = text(draft.permitted_device(devices), "resourceName")
            fields.setdefault("hostDevices", {})[resource] = given(id=devices, count=count)
    return fields


def _absent_gpu(draft: Draft, name: str, expected: GroupExpectation) -> Obj:
    """The `gpu` of an absent group whose whole cards went to pods. Any other takes patches."""
    for vendor in vendor_readers().values():
        if vendor.names.gpu_resource in expected.resources:
            return vendor.absent_group(draft, name, expected)
        if vendor.names.dra and vendor.names.dra.name in expected.resources:
            fields = vendor.absent_group(draft, name, expected)
            return fields and fields | {"gpu": fields["gpu"] | {"allocation": "dra"}}
    return {}


def _read_group(draft: Draft, name: str, expected: GroupExpectation) -> None:
    draft.groups[name] = group = _members(draft, name, expected)
    with draft.attempt():
        group |= _devices(draft, name, expected)
    with draft.attempt():
        group |= given(rdma=_rdma(draft, expected))
    if "rdma" in group or "rdma" in strings(group, "gpu", "gpuDirect"):
        draft.used_by_groups.add(operators.NVIDIA_NETWORK)
    if expected.state == "absent":
        group |= _absent_gpu(draft, name, expected)
        return
    selector = expected.selector or {marks.GROUP_LABEL: name}
    for obj in draft.unclaimed(kinds.MODULE):
        with draft.attempt():
            if dig(obj, "spec", "selector") == selector:
                hint = name_of(obj).removeprefix(f"{name}-")
                read_module(draft, name, fresh_name(hint, group.get("kernelModules", ())), obj)
    for obj in draft.unclaimed(kinds.SRIOV_NODE_POLICY):
        with draft.attempt():
            resource = sriov.RESOURCE_PREFIX + text(obj, "spec", "resourceName")
            if dig(obj, "spec", "nodeSelector") == selector and resource in expected.resources:
                nics.read_sriov_policy(draft, name, obj)
    with draft.attempt():
        tuning.read_rdma_mode(draft, name, selector)


def _is_single_node(draft: Draft) -> bool:
    """Whether anything is rendered as it is only for a single node. No object states that."""
    edition = EDITIONS.get(draft.given.expectations.defaults, EDITIONS[1])
    groups = draft.given.expectations.node_groups.values()
    on_master = [group for group in groups if group.pool == openshift.MASTER_POOL]
    bound = {i for c in draft.given.of(kinds.MACHINE_CONFIG) for i in _vfio_ids(c)}
    whole_cards = {i for group in on_master for ids in group.devices for i in ids.split("|")}
    registry_alone = dig(draft.first(kinds.REGISTRY_CONFIG), "spec", "rolloutStrategy")
    return bool(
        dig(draft.first(kinds.SRIOV_OPERATOR_CONFIG), "spec", "disableDrain")
        or (registry_alone and not edition.fits_registry_to_claim)
        or any(v.shows_single_node(bound & whole_cards) for v in vendor_readers().values())
    )


def _vfio_ids(machine_config: Obj) -> set[str]:
    try:
        return host_config(machine_config).vfio_ids
    except MalformedError:
        return set()


def _read_settings(draft: Draft) -> None:
    config_map = draft.given.get(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME) or {}
    document = embedded_or_empty(config_map, "data", marks.EXPECTATIONS_KEY)
    draft.data |= given(**{key: document.get(key) for key in _COPIED_SETTINGS})
    for key, namespace in draft.given.expectations.operator_namespaces.items():
        if key in operators.BY_KEY:
            draft.settings(operators.BY_KEY[key])["namespace"] = namespace
    if draft.given.expectations.is_hosted:
        draft.openshift["topology"] = hosted.TOPOLOGY
    elif _is_single_node(draft):
        draft.openshift["topology"] = "single-node"
    placement = mapping(draft.first(kinds.HYPER_CONVERGED), "spec", "workloads", "nodePlacement")
    if tolerated := taints(placement, "tolerations"):
        draft.settings(operators.VIRTUALIZATION)["tolerateTaints"] = tolerated


def guess(draft: Draft) -> None:
    """Fills the draft from the given objects."""
    read_operators(draft)
    with draft.attempt():
        _read_settings(draft)
    read_nfd(draft, (marks.HARDWARE_RULE, marks.GROUPS_RULE))
    for vendor in vendor_readers().values():
        with draft.attempt():
            vendor.read_rendered_settings(draft)
    with draft.attempt():
        nics.read_nic_policy(draft)
    nics.read_sriov_config(draft)
    for name, expected in draft.given.expectations.node_groups.items():
        _read_group(draft, name, expected)
    nics.read_for_all_nodes(draft)
    for operator in draft.used_by_groups:
        draft.operators.get(operator.key, {}).pop("driver", None)
    read_networks(draft)
    for read in (read_hosts, read_node_pools, host.read_registry, read_reconciler):
        with draft.attempt():
            read(draft)
    read_config_maps(draft)
