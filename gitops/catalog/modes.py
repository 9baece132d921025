"""The ways in which a node hands out its GPUs. Code asks a mode what it implies."""

from enum import StrEnum


class Mode(StrEnum):
    CONTAINER = "container"
    VF_PASSTHROUGH = "vf-passthrough"
    PF_PASSTHROUGH = "pf-passthrough"

    @property
    def for_vms(self) -> bool:
        """Whether its devices are bound to vfio-pci, and go to virtual machines."""
        return self in (Mode.VF_PASSTHROUGH, Mode.PF_PASSTHROUGH)

    @property
    def makes_vfs(self) -> bool:
        """Whether the host splits each card into virtual functions."""
        return self in (Mode.VF_PASSTHROUGH,)

    @property
    def has_driver(self) -> bool:
        """Whether the vendor's driver runs the cards on the host."""
        return self in (Mode.CONTAINER, Mode.VF_PASSTHROUGH)
