"""The host devices that KubeVirt may hand to virtual machines."""

from dataclasses import dataclass

from gitops.kube.fields import Obj, flag, items, mapping, text

# HyperConverged v1beta1, HyperConverged v1, and the KubeVirt object that it writes.
_PARENTS = ((), ("virtualization",), ("configuration",))


@dataclass(frozen=True)
class PermittedDevice:
    #: `vendor:device` in lower case, as virt-handler compares it. Empty for a mediated device.
    pci_id: str
    resource: str
    #: Whether another plugin advertises it. If not, KubeVirt does.
    external: bool
    #: The name of a mediated device's type.
    mdev_name: str = ""


def host_devices(manifest: Obj) -> list[PermittedDevice]:
    """The entries in force on a HyperConverged or KubeVirt object."""
    lists = [mapping(manifest, "spec", *parent, "permittedHostDevices") for parent in _PARENTS]
    return [
        PermittedDevice(
            (text(entry, "pciDeviceSelector") or text(entry, "pciVendorSelector")).lower(),
            text(entry, "resourceName"),
            flag(entry, "externalResourceProvider"),
            text(entry, "mdevNameSelector"),
        )
        for permitted in lists
        for entry in items(permitted, "pciHostDevices") + items(permitted, "mediatedDevices")
        if not flag(entry, "disabled")
    ]
