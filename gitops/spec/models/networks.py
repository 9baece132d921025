"""A group's RDMA devices, and the secondary networks that pods attach to."""

import ipaddress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gitops.catalog import rdma
from gitops.spec.models import values as v
from gitops.spec.models.drivers import DocaDriver
from gitops.spec.models.values import ANY_CASE, DISTINCT, Model
from gitops.stack.sriov import vf_range


def _range(text: str) -> str:
    try:
        interface = ipaddress.ip_interface(text)
    except ValueError:
        interface = None
    if interface is None or "/" not in text or "%" in text:
        raise v.invalid(f"{text!r} is not a range such as 192.168.2.0/24")
    if interface.ip != interface.network.network_address:
        raise v.invalid(f"{text} has host bits set", f"did you mean {interface.network}?")
    return str(interface.network)


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text.replace("%", " ")))
    except ValueError:
        raise v.invalid(f"{text!r} is not an IP address") from None


_INTERFACE = r"[\w.-]{1,15}"
Interface = Annotated[str, v.shaped(_INTERFACE, "an interface's name, of at most 15 characters")]
_VfRange = Annotated[
    str, v.shaped(rf"{_INTERFACE}(?:#\d{{1,3}}-\d{{1,3}})?", "an interface, or one as eno1#0-3")
]
PoolName = Annotated[
    str, v.shaped(r"[A-Za-z0-9](?:\w*[A-Za-z0-9])?", "made of letters, digits and underscores", 63)
]
_PciAddress = Annotated[
    str,
    # lspci leaves out the domain unless it is asked.
    AfterValidator(lambda text: (f"0000:{text}" if text.count(":") == 1 else text).lower()),
    v.shaped(r"[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]", "a PCI address such as 0000:18:00.0"),
]
_Range = Annotated[str, AfterValidator(_range)]
_Mtu = Annotated[int, Field(ge=576, le=65_520)]


class SharedDevices(Model):
    interfaces: Annotated[list[Interface], DISTINCT] = Field(
        min_length=1, description="The NICs that pods share."
    )
    rdma_hca_max: v.Count = Field(63, description="Pods that may share them on one node.")


class WholeDevices(Model):
    pci_addresses: Annotated[list[_PciAddress], DISTINCT] = Field(
        [], description="The NICs, as `lspci -D` prints them. Each goes whole to one pod."
    )
    interfaces: Annotated[list[Interface], DISTINCT] = Field(
        [], description="Matches only the VFs of these NICs, never a NIC. Use `pciAddresses`."
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.pci_addresses) == bool(self.interfaces):
            raise v.invalid("needs either pciAddresses or interfaces")
        return self

    @property
    def nics(self) -> list[str]:
        return self.pci_addresses or self.interfaces


class VirtualFunctions(Model):
    interfaces: Annotated[list[_VfRange], DISTINCT] = Field(
        [], description="The physical functions. `eno1#0-3` takes some of one's VFs."
    )
    pci_addresses: Annotated[list[_PciAddress], DISTINCT] = Field(
        [], description="The physical functions by address, instead of `interfaces`."
    )
    vfs: int = Field(ge=1, le=256, description="Virtual functions to make on each.")
    mtu: _Mtu | None = Field(None, description="MTU of the virtual functions.")
    link_type: Annotated[Literal["eth", "ib"], ANY_CASE] | None = Field(
        None, description="Sets the port's link type. Absent leaves it."
    )
    device_type: Annotated[Literal["netdevice", "vfio-pci"], ANY_CASE] = Field(
        "netdevice", description="`vfio-pci` is for VMs and DPDK, and has no RDMA."
    )
    rdma: bool | None = Field(None, description="Expose RDMA. Absent is on for `netdevice`.")
    vendor: v.PciId | None = Field(None, description="The NIC's vendor. Absent assumes Mellanox.")

    @property
    def is_mellanox(self) -> bool:
        return self.vendor in (None, rdma.VENDOR_ID)

    @property
    def has_rdma(self) -> bool:
        return self.device_type == "netdevice" and self.rdma is not False

    @property
    def ports(self) -> list[str]:
        return self.interfaces or self.pci_addresses

    def ranges(self) -> list[tuple[str, range]]:
        """Each physical function, with the indexes of its VFs that this resource takes."""
        return [vf_range(port, self.vfs) for port in self.ports]


class Rdma(Model):
    driver: DocaDriver | None = Field(
        None, description="Load the DOCA driver, which resets every ConnectX port of the node."
    )
    mode: Annotated[Literal["shared", "exclusive"], ANY_CASE] | None = Field(
        None, description="`exclusive` shows a pod only its own RDMA devices. A change reboots."
    )
    shared: dict[PoolName, SharedDevices] = Field({}, description="Resources `rdma/<name>`.")
    sriov: dict[PoolName, VirtualFunctions] = Field(
        {}, description="Resources `openshift.io/<name>`."
    )
    host_device: dict[PoolName, WholeDevices] = Field(
        {}, description="Resources `nvidia.com/<name>`."
    )

    @property
    def uses_sriov_operator(self) -> bool:
        return bool(self.sriov or self.mode)


class Route(Model):
    dst: _Range = Field(description="Where it leads, as a CIDR.")
    gw: Annotated[str, AfterValidator(_address)] | None = Field(
        None, description="The router, in the range. No pod gets its address. Absent is `gateway`."
    )


class Network(Model):
    type: Annotated[Literal["macvlan", "ipoib", "sriov", "sriov-ib", "host-device"], ANY_CASE] = (
        Field(description="How pods attach.")
    )
    namespace: v.Name = Field("default", description="Where pods use it. It must exist.")
    interface: Interface | None = Field(None, description="macvlan, ipoib: the host's interface.")
    resource: PoolName | None = Field(
        None, description="sriov, sriov-ib, host-device: a name under some group's `rdma`."
    )
    mtu: _Mtu | None = Field(None, description="macvlan: the MTU.")
    mode: Annotated[Literal["bridge", "private", "vepa", "passthru"], ANY_CASE] = Field(
        "bridge", description="macvlan: the mode."
    )
    vlan: int | None = Field(None, ge=0, le=4094, description="sriov: the VLAN id.")
    range: _Range | None = Field(None, description="Pod addresses, as a CIDR. Absent gives none.")
    gateway: Annotated[str, AfterValidator(_address)] | None = Field(
        None,
        description="An address in the range. Unless a route uses it, `exclude` it: Whereabouts "
        "would give it to a pod.",
    )
    routes: list[Route] = Field([], description="What pods reach by way of this network.")
    exclude: list[_Range] = Field([], description="Parts of the range that pods never get.")
    ipam: Annotated[Literal["whereabouts", "nv-ipam"], ANY_CASE] = Field(
        "whereabouts", description="What hands out the addresses."
    )
    per_node_block_size: int = Field(16, ge=2, le=65_536, description="nv-ipam: one node's share.")

    @property
    def is_sriov(self) -> bool:
        return self.type in ("sriov", "sriov-ib")

    @property
    def uses_network_operator(self) -> bool:
        return not self.is_sriov or self.ipam == "nv-ipam"
