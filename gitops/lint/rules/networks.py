"""Secondary networks: what they ride on, and their addresses."""

from collections.abc import Iterable, Sequence

from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, number, strings, text
from gitops.kube.objects import key_of
from gitops.kube.paths import dotted_path
from gitops.lint.findings import MESSAGE_LENGTH, error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import REFUSED, RESOURCE_MISMATCH
from gitops.stack.embedded import embedded
from gitops.stack.networks import (
    NETWORK_KINDS,
    SRIOV_KINDS,
    address_faults,
    main_plugin,
    read_network,
    route_fault,
)
from gitops.stack.rdma import NicPolicy
from gitops.stack.sriov import SriovPolicy

BAD_ADDRESS = error(
    "bad-address",
    "A range, an exclusion, a route or a gateway that is no address, or lies outside its network.",
    "Correct the address",
)


class Offered:
    def __init__(self, resources: Iterable[str]) -> None:
        self.resources = set(resources)
        # A finding is cut shorter than that anyway.
        self._listed = ", ".join(sorted(self.resources)[:MESSAGE_LENGTH])

    def lack_of(self, resource: str) -> str:
        """Empty if it is among them, or if there are none."""
        is_lacking = self.resources and resource not in self.resources
        return (
            f"nothing advertises {resource}; the plugins give {self._listed}" if is_lacking else ""
        )


def _of_sriov_policies(manifests: ManifestSet) -> Offered:
    return Offered(policy.resource for policy in manifests.stack.of(SriovPolicy))


@checks(RESOURCE_MISMATCH, kinds.HOST_DEVICE_NETWORK, *SRIOV_KINDS)
def network_resource(obj: Obj, manifests: ManifestSet) -> Faults:
    resource, stack = manifests.read(read_network, obj).resource, manifests.stack
    if key_of(obj).is_a(*SRIOV_KINDS):
        offered = manifests.once(_of_sriov_policies)
    else:
        offered = Offered(name for policy in stack.of(NicPolicy) for name in policy.resources)
    if resource and (message := offered.lack_of(resource)):
        yield Fault(message, ("spec", "resourceName"))


def _link_types(manifests: ManifestSet, resource: str) -> set[str]:
    return {policy.link_type for policy in manifests.policies_for(resource)}


@checks(RESOURCE_MISMATCH, *SRIOV_KINDS)
def link_type(obj: Obj, manifests: ManifestSet) -> Faults:
    resource = manifests.read(read_network, obj).resource
    wrong = "ib" if key_of(obj).is_a(kinds.SRIOV_NETWORK) else "eth"
    if wrong in manifests.once(_link_types, resource):
        fix = "Use a SriovIBNetwork for InfiniBand, and a SriovNetwork for Ethernet"
        yield Fault(f"{resource} has linkType {wrong}", ("spec", "resourceName"), fix)


@checks(REFUSED, kinds.IPOIB_NETWORK, kinds.HOST_DEVICE_NETWORK, *SRIOV_KINDS)
def attached_to_nothing(obj: Obj, _: ManifestSet) -> Faults:
    """A macvlan with no master takes the default route's interface."""
    field = "master" if key_of(obj).is_a(kinds.IPOIB_NETWORK) else "resourceName"
    if not text(obj, "spec", field):
        yield Fault(f"it has no {field} to attach pods to", ("spec",), f"Set {field}")


def _faults(
    place: tuple[str, ...], subnet: str, gateway: str, excluded: Sequence[str], block_size: int = 0
) -> Faults:
    try:
        for fault in address_faults(subnet, gateway, excluded, block_size):
            yield Fault(f"{dotted_path(fault.place)}: {fault.message}", place)
    except ValueError as cause:
        yield Fault(str(cause), place)


def _route_faults(place: tuple[str, ...], subnet: str, routes: list[Obj]) -> Faults:
    for route in routes:
        try:
            fault = route_fault(subnet, text(route, "dst"), text(route, "gw"))
        except ValueError as cause:
            fault = str(cause)
        if fault:
            yield Fault(f"routes: {fault}", place)


@checks(BAD_ADDRESS, kinds.NETWORK_ATTACHMENT, *NETWORK_KINDS)
def whereabouts(obj: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "config" if key_of(obj).is_a(kinds.NETWORK_ATTACHMENT) else "ipam")
    ipam = embedded(obj, *place)
    if place[-1] == "config":
        ipam = mapping(main_plugin(ipam), "ipam")
    if ipam.get("type") == "whereabouts":
        for entry in (ipam, *items(ipam, "ipRanges")):
            # A range may open with its first address, as 10.0.0.5-10.0.0.9/24.
            if subnet := text(entry, "range").rpartition("-")[2]:
                gateway = text(ipam, "gateway") if entry is ipam else ""
                faults = list(_faults(place, subnet, gateway, strings(entry, "exclude")))
                # With several ranges, a route may go by any of them.
                routes = [] if ipam.get("ipRanges") else items(ipam, "routes")
                yield from faults or _route_faults(place, subnet, routes)


@checks(BAD_ADDRESS, kinds.IP_POOL)
def ip_pool(obj: Obj, _: ManifestSet) -> Faults:
    if subnet := text(obj, "spec", "subnet"):
        excluded = [
            text(e, end) for e in items(obj, "spec", "exclusions") for end in ("startIP", "endIP")
        ]
        gateway, block_size = text(obj, "spec", "gateway"), number(obj, "spec", "perNodeBlockSize")
        yield from _faults(("spec",), subnet, gateway, excluded, block_size)
