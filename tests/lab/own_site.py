"""Hardware that suits an overlay of one's own, from its expectations and its RDMA objects.

It follows from the manifests, so unlike that of `sites.py` it cannot show a wrong PCI id.
"""

import json
import re
from dataclasses import replace

import yaml

from tests.lab import sites
from tests.lab.hardware import AMD, NVIDIA, RELEASES, Device, Machine
from tests.lab.objects import dig, name

KNOWN = [each for each in vars(sites).values() if isinstance(each, Device)]
PCI_CLASSES = {AMD: "1200", NVIDIA: "0302"}
ROLE = "node-role.kubernetes.io/"
NIC_RESOURCES = ("rdma/", "openshift.io/")


class NoSiteError(Exception):
    """The lab has no cluster for these manifests."""


def site_for(objects):
    expected = _expectations(objects)
    if expected.get("topology") == "hosted":
        raise NoSiteError("the nodes of a hosted cluster have to be written in tests/lab/sites.py")
    ports = _ports(objects)
    machines = [
        machine
        for called, group in expected.get("nodeGroups", {}).items()
        for machine in _machines(called, group, ports)
    ]
    if not machines:
        raise NoSiteError("the spec has no group with nodes, so there is nothing to simulate")
    if not any("master" in machine.roles for machine in machines):
        machines.insert(0, Machine("master-0", [], sites.MASTER.roles, sites.MASTER.taints))
    packages = {dig(each, "spec.name") for each in _of_kind(objects, "Subscription")}
    return sites.Site(
        _release(expected["openshift"]),
        machines,
        has_registry=not _of_kind(objects, "Config"),
        has_virtualization=bool(_of_kind(objects, "HyperConverged"))
        and "kubevirt-hyperconverged" not in packages,
        namespaces=tuple(
            sorted({dig(each, "spec.networkNamespace") for each in objects} - {None, "default"})
        ),
    )


def _of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def _expectations(objects):
    for each in _of_kind(objects, "ConfigMap"):
        if name(each) == "gpu-gitops-expectations":
            return yaml.safe_load(each["data"]["expectations.yaml"])
    raise NoSiteError("the build has no expectations: give an overlay that `render` has written")


def _release(minor):
    for version in RELEASES:
        if version.startswith(f"{minor}."):
            return version
    known = sorted({version.rpartition(".")[0] for version in RELEASES})
    raise NoSiteError(f"the lab has OpenShift {', '.join(known)}, and not {minor}")


def _machines(called, group, ports):
    devices = []
    for pci_ids, count in group.get("devices", {}).items():
        device = _device(pci_ids.split("|"))
        devices += [device] * (count or _cards_for_vgpus(device, group) or 1)
    if any(resource.startswith(NIC_RESOURCES) for resource in group.get("resources", {})):
        devices += ports
    selector = group.get("selector", {})
    roles = ["worker", *(key.removeprefix(ROLE) for key in selector if key.startswith(ROLE))]
    if group.get("pool") == "master":
        roles += sites.MASTER.roles
    numbered = [f"{called}-{index}" for index in range(group.get("minNodes") or 1)]
    for node in group.get("nodes") or numbered:
        # AMD's IOMMU needs no kernel argument, so these hosts suit a spec with any `cpu`.
        yield Machine(node, [*devices], tuple(dict.fromkeys(roles)), cpu="amd", labels={**selector})


def _cards_for_vgpus(card, group):
    """Their virtual functions share the card's id, so the expectations count only the vGPUs."""
    _, memory = card.vgpu
    for resource, count in group.get("resources", {}).items():
        if memory and count and (gigabytes := re.search(r"-(\d+)[A-Z]$", resource)):
            return count // (memory // int(gigabytes[1]))
    return 0


def _device(pci_ids):
    """The lab's own model of a card with one of these ids, or else a plain one."""
    for each in KNOWN:
        if f"{each.vendor}:{each.id}" in pci_ids:
            return each
    vendor, device_id = pci_ids[0].split(":")
    return Device(vendor, device_id, PCI_CLASSES.get(vendor, "0200"), f"device-{device_id}")


def _ports(objects):
    """A ConnectX port for each interface or address that a policy or the shared plugin names."""
    ports = {}

    def add(interface, link, bus=None):
        ports[interface] = replace(sites.CONNECTX_7, interface=interface, link=link, bus=bus)

    for policy in _of_kind(objects, "NicClusterPolicy"):
        config = json.loads(dig(policy, "spec.rdmaSharedDevicePlugin.config", "{}"))
        for resource in config.get("configList", []):
            for interface in dig(resource, "selectors.ifNames", []):
                add(interface, "IB" if interface.startswith("ib") else "ETH")
    for policy in _of_kind(objects, "SriovNetworkNodePolicy"):
        link = dig(policy, "spec.linkType", "eth").upper()
        for interface in dig(policy, "spec.nicSelector.pfNames", []):
            add(interface.partition("#")[0], link)
        for address in dig(policy, "spec.nicSelector.rootDevices", []):
            bus = address.split(":")[1]
            add(f"enp{int(bus, 16)}s0np0", link, bus)
    return list(ports.values())
