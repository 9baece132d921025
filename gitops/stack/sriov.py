"""What a SriovNetworkNodePolicy asks of the SR-IOV operator."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from gitops.catalog import operators, rdma, releases, sriov
from gitops.catalog.releases import Version
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, number, strings, text, text_map
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.selectors import Labels
from gitops.stack.components import Component, Placement, Stack
from gitops.stack.field_effects import fields_under
from gitops.stack.listings import Listing, operand_listings
from gitops.stack.resources import Offer

_VF_RANGE = re.compile(r"(\d{1,5})-(\d{1,5})")


def vf_range(pf_name: str, vfs: int) -> tuple[str, range]:
    """The port of an entry such as `eno1#0-3`, and the VFs that it takes: none if malformed."""
    port, mark, span = pf_name.partition("#")
    bounds = _VF_RANGE.fullmatch(span)
    if bounds:
        return port, range(int(bounds[1]), int(bounds[2]) + 1)
    return port, range(0 if mark else vfs)


def range_fault(pf_name: str, vfs: int) -> str:
    port, span = vf_range(pf_name, vfs)
    is_wrong = "#" in pf_name and (not span or span[-1] >= vfs)
    return f"the range of {port} is not within 0-{vfs - 1}" if is_wrong else ""


def rdma_fault(device_type: str, is_rdma: bool) -> str:
    return "a VF on vfio-pci has no RDMA device" if device_type == "vfio-pci" and is_rdma else ""


def infiniband_fault(device_type: str, link_type: str, openshift: Version | None) -> str:
    since = releases.OPENSHIFT_INFINIBAND_ON_VFIO
    if device_type != "vfio-pci" or link_type != "ib" or (openshift and openshift >= since):
        return ""
    return (
        f"before OpenShift {releases.dotted(since)} the webhook turns RDMA on for InfiniBand, "
        "and then refuses vfio-pci"
    )


def count_fault(vendor: str, vfs: int) -> str:
    """A NIC of no stated vendor is taken for a Mellanox."""
    is_over = vendor.lower() in ("", rdma.VENDOR_ID) and vfs > sriov.MAX_MELLANOX_VFS
    return f"a Mellanox NIC has at most {sriov.MAX_MELLANOX_VFS} VFs" if is_over else ""


@dataclass(frozen=True)
class SriovPolicy(Placement):
    manifest: Obj
    name: str
    namespace: str
    selector: dict[str, str]
    resource_name: str
    vfs: int
    mtu: int
    device_type: str
    #: In lower case. Empty if any will do.
    link_type: str
    nic_selector: Obj

    @property
    def resource(self) -> str:
        return sriov.RESOURCE_PREFIX + self.resource_name

    def ranges(self) -> Iterator[tuple[str, range]]:
        """Each port that it names, with the VFs that it takes. An address takes them all."""
        for name in strings(self.nic_selector, "pfNames") or strings(
            self.nic_selector, "rootDevices"
        ):
            yield vf_range(name, self.vfs)

    def contested_port(self, other: "SriovPolicy") -> str:
        """The first port of which both take a VF, on a node that both select. Else empty."""
        pairs = product(self.ranges(), other.ranges())
        return next(
            (
                port
                for (port, ours), (other_port, theirs) in pairs
                if port == other_port
                and max(ours.start, theirs.start) < min(ours.stop, theirs.stop)
            ),
            "",
        )

    def takes(self, interface: Obj) -> bool:
        """Whether it selects a port that a node state reports."""
        names = [name.partition("#")[0] for name in strings(self.nic_selector, "pfNames")]
        addresses = strings(self.nic_selector, "rootDevices")
        known_as = [text(interface, "name"), *strings(interface, "altNames")]
        return (
            all(
                text(self.nic_selector, key).lower() in ("", text(interface, key).lower())
                for key in ("vendor", "deviceID", "netFilter")
            )
            and (not names or any(name in names for name in known_as))
            and (not addresses or text(interface, "pciAddress") in addresses)
        )

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        return Offer(frozenset({self.resource} if self.vfs else ()))

    def owns_resource_name(self, resource: str) -> bool:
        return resource.startswith(sriov.RESOURCE_PREFIX)

    def toleration_fields(self) -> Sequence[str]:
        """The operator's pods tolerate every taint."""
        return ()


def read_sriov_policy(manifest: Obj) -> SriovPolicy:
    spec = mapping(manifest, "spec")
    return SriovPolicy(
        manifest=manifest,
        name=name_of(manifest),
        namespace=namespace_of(manifest) or operators.SRIOV.namespace,
        selector=text_map(spec, "nodeSelector"),
        resource_name=text(spec, "resourceName"),
        vfs=number(spec, "numVfs"),
        mtu=number(spec, "mtu"),
        device_type=text(spec, "deviceType") or "netdevice",
        link_type=text(spec, "linkType").lower(),
        nic_selector=mapping(spec, "nicSelector"),
    )


def _listings(component: Component, stack: Stack) -> Iterator[Listing]:
    for policy in stack.of(SriovPolicy):
        yield from operand_listings(policy.namespace)
    pool_configs = stack.desired.of(kinds.SRIOV_POOL_CONFIG)
    for config in pool_configs:
        yield from operand_listings(namespace_of(config) or operators.SRIOV.namespace)
    if pool_configs or operators.SRIOV in stack.operators:
        yield Listing(kinds.SRIOV_NODE_STATE)


COMPONENT = Component(
    operator=operators.SRIOV,
    deployment="sriov-network-operator",
    kinds=(
        *(kinds.SRIOV_OPERATOR_CONFIG, kinds.SRIOV_NODE_POLICY),
        *(kinds.SRIOV_NETWORK, kinds.SRIOV_IB_NETWORK),
    ),
    readers={kinds.SRIOV_NODE_POLICY: read_sriov_policy},
    nic_resource_prefixes=(sriov.RESOURCE_PREFIX,),
    listings=_listings,
    effects={
        kinds.SRIOV_NODE_POLICY: fields_under(
            "",
            read="nodeSelector nicSelector numVfs linkType deviceType isRdma mtu eSwitchMode"
            " priority needVhostNet externallyManaged",
            pods="resourceName excludeTopology",
        ),
        kinds.SRIOV_OPERATOR_CONFIG: fields_under(
            "",
            read="configDaemonNodeSelector disableDrain",
            none="enableInjector enableOperatorWebhook logLevel",
        ),
        kinds.SRIOV_POOL_CONFIG: fields_under("", read="nodeSelector maxUnavailable rdmaMode"),
    },
    finalized_kinds=(kinds.SRIOV_NETWORK, kinds.SRIOV_IB_NETWORK, kinds.SRIOV_OPERATOR_CONFIG),
    operator_namespace_kinds=(kinds.SRIOV_NODE_POLICY, kinds.SRIOV_POOL_CONFIG),
)
