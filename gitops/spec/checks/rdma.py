"""The DOCA driver, RDMA resources and virtual functions."""

from collections.abc import Iterator

from gitops.catalog import operators, releases
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.checks.fields import without_effect
from gitops.spec.checks.operators import only_without_groups
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.operators import NvidiaNetwork
from gitops.spec.nics import doca_driver, needs_nv_ipam, on_rdma_nodes
from gitops.stack.rdma import PORT_NAME_DEFECT, shared_plugin_defect
from gitops.stack.sriov import count_fault, infiniband_fault, range_fault, rdma_fault

_SETTINGS = ("operators", operators.NVIDIA_NETWORK.key)


def _doca(spec: Cluster) -> Iterator[SpecFinding]:
    driver = doca_driver(spec)
    if driver is None:
        return
    groups = spec.present_groups
    stating = [name for name, group in groups.items() if group.rdma.driver]
    path: FieldPath = in_group(stating[0], "rdma", "driver") if stating else (*_SETTINGS, "driver")
    yield from without_effect(
        driver.upgrade, (*path, "upgrade"), ["max_unavailable", "reboot"], "on DOCA"
    )
    is_selective = any(group.wants_doca for group in groups.values())
    for name, group in groups.items():
        if group.rdma.driver not in (None, driver):
            message = f"differs from group {stating[0]}, and the cluster has one DOCA driver"
            yield SpecFinding(in_group(name, "rdma", "driver"), message, "make them alike")
        if on_rdma_nodes(spec, group) and not group.wants_doca:
            message = "gets the cluster's DOCA driver too, which resets its ConnectX ports"
            yield warning(in_group(name, "rdma"), message, "say driver: {} to accept that")
        elif is_selective and needs_nv_ipam(spec, group) and not on_rdma_nodes(spec, group):
            message = "gets no NV-IPAM pod, which runs only where the DOCA driver does"
            yield warning(in_group(name, "rdma"), message, "give its network ipam: whereabouts")
    release = installation.release_of(spec, operators.NVIDIA_NETWORK)
    version = driver.version or release.tag("driver")
    if failure := releases.FAILING.get(("doca", version)):
        hint = f"say rdma.driver.version: {failure.way_out}"
        yield warning(
            (*path, "version"), f"DOCA {version} {failure.symptom}", hint, failure.symptom
        )
    stated = installation.stated_release(spec, operators.NVIDIA_NETWORK)
    if not driver.version and stated not in (None, release.version):
        message = "the catalogue has no default DOCA driver for this operator release"
        yield SpecFinding(path, message, "give rdma.driver.version")


def _shared(spec: Cluster) -> Iterator[SpecFinding]:
    image = (spec.operators.nvidia_network or NvidiaNetwork.blank()).images.get(
        "rdmaSharedDevicePlugin"
    )
    if image and (defect := shared_plugin_defect(image.rpartition(":")[2])):
        yield warning((*_SETTINGS, "images"), defect, "use v1.5.2 or later", defect)
    first: dict[str, tuple[str, int]] = {}
    for name, group in spec.present_groups.items():
        for resource, devices in group.rdma.shared.items():
            other, most = first.setdefault(resource, (name, devices.rdma_hca_max))
            if most != devices.rdma_hca_max:
                path = in_group(name, "rdma", "shared", resource, "rdmaHcaMax")
                yield SpecFinding(path, f"is {most} in group {other}", "use another resource name")


def _functions(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    taken: dict[str, tuple[str, int, set[int]]] = {}
    for resource, functions in group.rdma.sriov.items():
        path = in_group(name, "rdma", "sriov", resource)
        # An imported policy may pick its NICs by address or id, in a patch.
        if not (functions.ports or spec.adopted):
            yield SpecFinding((*path, "interfaces"), "should not be empty", "or give pciAddresses")
        elif functions.interfaces and functions.pci_addresses:
            yield SpecFinding(path, "needs either pciAddresses or interfaces")
        device_type = functions.device_type
        if fault := rdma_fault(device_type, bool(functions.rdma)):
            yield SpecFinding((*path, "rdma"), fault, "leave it out")
        elif fault := infiniband_fault(device_type, functions.link_type or "", spec.platform):
            yield warning(
                (*path, "deviceType"), fault, "use netdevice, or leave linkType out", fault
            )
        if fault := count_fault(functions.vendor or "", functions.vfs):
            yield SpecFinding(
                (*path, "vfs"), fault, "" if functions.vendor else "or give its vendor"
            )
        for entry, (interface, span) in zip(functions.ports, functions.ranges(), strict=True):
            other, vfs, used = taken.setdefault(interface, (resource, functions.vfs, set()))
            if fault := range_fault(entry, functions.vfs):
                yield SpecFinding((*path, "interfaces"), fault)
            elif used and not functions.interfaces:
                message = f"takes {interface}, as {other} does"
                yield SpecFinding((*path, "pciAddresses"), message, "split it under interfaces")
            elif used.intersection(span):
                message = f"takes VFs of {interface} that {other} takes"
                yield SpecFinding((*path, "interfaces"), message, f"split them, as {interface}#0-3")
            elif vfs != functions.vfs:
                yield SpecFinding((*path, "vfs"), f"{other} makes {vfs} on {interface}")
            used.update(span)


def _whole_nics(name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    owners = {port: "" for functions in group.rdma.sriov.values() for port, _ in functions.ranges()}
    for resource, devices in group.rdma.host_device.items():
        field = "interfaces" if devices.interfaces else "pciAddresses"
        path = in_group(name, "rdma", "hostDevice", resource, field)
        for nic in devices.nics:
            if owners.setdefault(nic, resource) != resource:
                yield SpecFinding(
                    path, f"{nic} cannot go whole to a pod and serve another resource"
                )
        if devices.interfaces:
            message = f"{PORT_NAME_DEFECT}, so no NIC is advertised"
            yield warning(path, message, "give pciAddresses instead", PORT_NAME_DEFECT)


def _mixed_selectors(spec: Cluster) -> Iterator[SpecFinding]:
    """Groups that share a name share one selector, all of whose parts must match."""
    first: dict[str, tuple[str, bool]] = {}
    for name, group in spec.present_groups.items():
        for resource, devices in group.rdma.host_device.items():
            other, by_name = first.setdefault(resource, (name, bool(devices.interfaces)))
            if by_name != bool(devices.interfaces):
                message = f"names its NICs in another way than group {other}"
                path = in_group(name, "rdma", "hostDevice", resource)
                yield SpecFinding(path, message, "give pciAddresses in both")


def _other_vendors(name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    others = [functions for functions in group.rdma.sriov.values() if not functions.is_mellanox]
    ports = {port for functions in others for port, _ in functions.ranges()}
    for resource, devices in group.rdma.shared.items():
        if ports.issuperset(devices.interfaces):
            message = "NVIDIA's plugin runs only on nodes with a Mellanox NIC, and these are none"
            yield warning(in_group(name, "rdma", "shared", resource), message, "use rdma.sriov")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    if own := spec.operators.nvidia_network:
        operator = operators.NVIDIA_NETWORK
        yield from only_without_groups(spec, operator, "rdma", shared=own.shared)
    yield from _doca(spec)
    yield from _shared(spec)
    yield from _mixed_selectors(spec)
    for name, group in spec.groups.items():
        yield from _functions(spec, name, group)
        yield from _whole_nics(name, group)
        yield from _other_vendors(name, group)
