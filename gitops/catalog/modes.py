"""The ways in which a node hands out its GPUs. Code asks a mode what it implies."""

from enum import StrEnum


class Mode(StrEnum):
    CONTAINER = "container"
    VF_PASSTHROUGH = "vf-passthrough"
    PF_PASSTHROUGH = "pf-passthrough"
    VGPU = "vgpu"

    @property
    def for_vms(self) -> bool:
        """Whether its devices go to virtual machines."""
        return self in (Mode.VF_PASSTHROUGH, Mode.PF_PASSTHROUGH, Mode.VGPU)

    @property
    def binds_vfio(self) -> bool:
        """Whether those are PCI functions on vfio-pci, and not mediated devices."""
        return self in (Mode.VF_PASSTHROUGH, Mode.PF_PASSTHROUGH)

    @property
    def makes_vfs(self) -> bool:
        """Whether the host splits each card into virtual functions."""
        return self in (Mode.VF_PASSTHROUGH,)

    @property
    def has_driver(self) -> bool:
        """Whether the driver that `gpu.driver` describes runs the cards on the host."""
        return self in (Mode.CONTAINER, Mode.VF_PASSTHROUGH)
