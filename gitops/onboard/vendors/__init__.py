"""What `init` and `import` know of each GPU vendor."""

from gitops.catalog import vendors
from gitops.onboard.vendors import amd, nvidia
from gitops.onboard.vendors.vendor import VendorReader

#: A vendor of the catalogue that is not here is read by the defaults of `VendorReader`.
_OWN_READERS: tuple[VendorReader, ...] = (amd.READER, nvidia.READER)


def vendor_readers() -> dict[str, VendorReader]:
    """A reader for each vendor of the catalogue, by its PCI id."""
    defaults = {names.pci_id: VendorReader(names) for names in vendors.GPU_VENDORS}
    return defaults | {reader.names.pci_id: reader for reader in _OWN_READERS}
