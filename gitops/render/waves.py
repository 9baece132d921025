"""The order of a first install, as Argo CD's sync waves."""

from enum import IntEnum

from gitops.catalog.marks import Stage

_STAGES = tuple(Stage)


class Wave(IntEnum):
    """The sync waves. All come before or at 0, which is the wave of an overlay's own resources."""

    OWN_NAMESPACE = -49
    #: Before anything that can stall, so that a stuck sync is reported.
    REPORTING = -48
    NAMESPACES = -43
    OPERATOR_GROUPS = -42
    SUBSCRIPTIONS = -41
    #: A pool that came before its MachineConfig would reboot its nodes twice.
    MACHINE_CONFIGS = -32
    POOLS = -31
    DISCOVERY = -21
    #: Pruning runs in reverse, so an account outlives the Module that unloads with it.
    DRIVER_INPUTS = -13
    DRIVERS = -12
    #: SR-IOV's webhook refuses a policy until its daemon has found the NIC, which can take DOCA.
    #: Flux applies a stage whole or not at all, so among the drivers it could block their fix.
    NIC_POLICIES = -1
    CONSUMERS = 0

    @property
    def stage(self) -> Stage:
        """Each stage has ten waves."""
        return _STAGES[(self + 49) // 10]
