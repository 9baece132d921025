"""NIC plugins and SR-IOV policies."""

import re
from collections import Counter
from collections.abc import Iterator

from gitops.catalog import rdma
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, strings, text
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import overlaps
from gitops.lint.rules.shared import (
    BAD_VERSION,
    IGNORED_FIELD,
    OVERLAP,
    REFUSED,
    REPORTED_VERSION,
    UNSUPPORTED,
    reported,
)
from gitops.stack.embedded import embedded
from gitops.stack.rdma import PORT_NAME_DEFECT, read_nic_policy, shared_plugin_defect
from gitops.stack.sriov import (
    SriovPolicy,
    count_fault,
    infiniband_fault,
    range_fault,
    rdma_fault,
    read_sriov_policy,
)

_RESOURCE_NAME = re.compile(r"[a-zA-Z0-9_]*")


@checks(BAD_VERSION, kinds.NIC_CLUSTER_POLICY)
def old_shared_plugin(policy: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "rdmaSharedDevicePlugin", "version")
    version = text(policy, *place)
    if defect := shared_plugin_defect(version):
        message = f"plugin {version} drops Ethernet ports, so their resource stays at 0"
        yield Fault(message, place, "Use v1.5.2 or later", defect)


@checks(REPORTED_VERSION, kinds.NIC_CLUSTER_POLICY, shows_as=symptoms.PULL_FAILS.at("RdmaDriver"))
def doca_version(policy: Obj, _: ManifestSet) -> Faults:
    yield from reported("doca", policy, "spec", "ofedDriver", "version")


@checks(REFUSED, kinds.NIC_CLUSTER_POLICY, shows_as=symptoms.NIC_PLUGIN_FAILS)
def plugin_resource_names(policy: Obj, _: ManifestSet) -> Faults:
    for plugin in read_nic_policy(policy).plugins:
        for entry in plugin.resources.values():
            yield from _bad_name(text(entry, "resourceName"), "spec", plugin.component, "config")


@checks(REFUSED, kinds.NIC_CLUSTER_POLICY, shows_as=symptoms.NIC_PLUGIN_FAILS)
def shared_resource_twice(policy: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "rdmaSharedDevicePlugin", "config")
    entries = items(embedded(policy, *place), "configList")
    for name, count in Counter(text(entry, "resourceName") for entry in entries).items():
        if count > 1:
            yield Fault(f"{name} is listed {count} times", place, "Give each entry its own name")


def _bad_name(name: str, *place: str) -> Faults:
    if not _RESOURCE_NAME.fullmatch(name):
        yield Fault(f"{name} is no valid resource name", place, "Use letters, digits and _")


def _selectors(policy: Obj, component: str) -> Iterator[tuple[str, Obj]]:
    """A plugin's selectors, each with its resource. The SR-IOV plugin takes a list of them too."""
    for plugin in read_nic_policy(policy).plugins:
        for resource, entry in plugin.resources.items() if plugin.component == component else ():
            is_list = isinstance(entry.get("selectors"), list)
            for each in items(entry, "selectors") if is_list else [mapping(entry, "selectors")]:
                yield resource, each


@checks(IGNORED_FIELD, kinds.NIC_CLUSTER_POLICY, shows_as=symptoms.WRONG_COUNT)
def matches_no_nic(policy: Obj, manifests: ManifestSet) -> Faults:
    for resource, selector in _selectors(policy, "sriovDevicePlugin"):
        if strings(selector, "pfNames") and not manifests.stack.of(SriovPolicy):
            message = f"pfNames matches only VFs, so {resource} gets no whole NIC"
            fix = "Select by pciAddresses, unless something else makes the VFs"
            yield Fault(
                message, ("spec", "sriovDevicePlugin", "config"), fix, PORT_NAME_DEFECT, resource
            )
    for resource, selector in _selectors(policy, "rdmaSharedDevicePlugin"):
        if (vendors := strings(selector, "vendors")) and rdma.VENDOR_ID not in vendors:
            message = (
                f"{resource} is for another vendor, and the plugin runs only beside a Mellanox NIC"
            )
            yield Fault(
                message,
                ("spec", "rdmaSharedDevicePlugin", "config"),
                "Run a plugin of your own",
                about=resource,
            )


@checks(OVERLAP, kinds.NIC_CLUSTER_POLICY, shows_as=symptoms.WRONG_COUNT)
def one_nic_twice(policy: Obj, manifests: ManifestSet) -> Faults:
    """Groups of other nodes may have the same address for NICs of other uses."""
    owners: dict[str, str] = {}
    for resource, selector in _selectors(policy, "sriovDevicePlugin"):
        for address in strings(selector, "pciAddresses"):
            other = owners.setdefault(address, resource)
            wanted = (group.resources.keys() for group in manifests.groups.values())
            is_on_one_node = not manifests.groups or any({other, resource} <= w for w in wanted)
            if other != resource and is_on_one_node:
                message = f"{other} takes {address}, so {resource} does not get it"
                yield Fault(
                    message, ("spec", "sriovDevicePlugin", "config"), "List it once", about=resource
                )


@checks(REFUSED, kinds.SRIOV_NODE_POLICY, shows_as=symptoms.NOT_APPLIED.at("VirtualFunctions"))
def refused_policy(obj: Obj, _: ManifestSet) -> Faults:
    policy, place = read_sriov_policy(obj), ("spec", "nicSelector")
    yield from _bad_name(policy.resource_name, "spec", "resourceName")
    if fault := rdma_fault(policy.device_type, flag(obj, "spec", "isRdma")):
        yield Fault(fault, ("spec", "isRdma"), "Remove isRdma")
    if not any(policy.nic_selector.values()):
        yield Fault("nicSelector is empty", place, "Name the NICs, as with pfNames")
    if (vendor := text(obj, *place, "vendor")) and (fault := count_fault(vendor, policy.vfs)):
        yield Fault(fault, ("spec", "numVfs"), "Make fewer")
    for name in strings(obj, *place, "pfNames"):
        if fault := range_fault(name, policy.vfs):
            yield Fault(fault, (*place, "pfNames"), "Write it as eno1#0-3, below numVfs")


@checks(UNSUPPORTED, kinds.SRIOV_NODE_POLICY, shows_as=symptoms.NOT_APPLIED.at("VirtualFunctions"))
def infiniband_for_vms(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = read_sriov_policy(obj)
    if fault := infiniband_fault(policy.device_type, policy.link_type, manifests.openshift):
        yield Fault(fault, ("spec", "deviceType"), "Use netdevice, or leave linkType out", fault)


@checks(UNSUPPORTED, kinds.SRIOV_NODE_POLICY)
def many_vfs_of_any_vendor(obj: Obj, _: ManifestSet) -> Faults:
    policy = read_sriov_policy(obj)
    if not text(policy.nic_selector, "vendor") and (fault := count_fault("", policy.vfs)):
        yield Fault(fault, ("spec", "numVfs"), "Make fewer, or set nicSelector.vendor")


@checks(
    OVERLAP,
    kinds.SRIOV_NODE_POLICY,
    shows_as=symptoms.NO_VFS | symptoms.NOT_APPLIED.at("VirtualFunctions"),
)
@pairwise
def shared_vfs(obj: Obj, manifests: ManifestSet) -> Faults:
    policy, place = read_sriov_policy(obj), ("spec", "nicSelector")
    for other in map(read_sriov_policy, manifests.rivals(obj, kinds.SRIOV_NODE_POLICY)):
        if not overlaps(policy.selector, other.selector):
            continue
        shared = sorted(dict(policy.ranges()).keys() & dict(other.ranges()).keys())
        if port := policy.contested_port(other):
            message = f"policy {other.name} takes some of the same VFs of {port}"
            yield Fault(message, place, f"Give each policy its own range, as {port}#0-3")
        elif shared and policy.vfs != other.vfs:
            message = f"policy {other.name} makes {other.vfs} VFs on {shared[0]}"
            yield Fault(message, ("spec", "numVfs"), "Give both the same numVfs")
