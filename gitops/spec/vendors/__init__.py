"""Every vendor whose cards a spec can name."""

from gitops.spec.models.gpu import Gpu
from gitops.spec.vendors import amd, nvidia
from gitops.spec.vendors.vendor import Vendor

VENDORS: tuple[Vendor, ...] = (amd.VENDOR, nvidia.VENDOR)
_BY_NAME = {vendor.names.name: vendor for vendor in VENDORS}


def vendor_of(gpu: Gpu) -> Vendor:
    return _BY_NAME[gpu.card.vendor]
