"""Every component that we know, and what shared code asks of them all."""

from gitops.catalog import operators, vendors
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.stack import amd, amd_nics, device_plugins, kmm, nfd, nvidia, rdma, sriov
from gitops.stack.components import Component, Stack
from gitops.stack.desired import Desired

COMPONENTS = (
    nfd.COMPONENT,
    amd.COMPONENT,
    kmm.COMPONENT,
    nvidia.COMPONENT,
    rdma.COMPONENT,
    sriov.COMPONENT,
    amd_nics.COMPONENT,
    device_plugins.COMPONENT,
    Component(operator=operators.VIRTUALIZATION, kinds=(kinds.HYPER_CONVERGED, kinds.KUBEVIRT)),
)

BY_OPERATOR: dict[Operator, Component] = {c.operator: c for c in COMPONENTS if c.operator}
#: Those that load the GPU vendors' drivers.
GPU_COMPONENTS = tuple(dict.fromkeys(BY_OPERATOR[v.operator] for v in vendors.GPU_VENDORS))
STACK_KINDS = tuple(kind for o in operators.OPERATORS for kind in BY_OPERATOR[o].kinds)
DRA_KINDS = tuple(kind for c in COMPONENTS for kind in c.dra_kinds)
UNJUDGED_KINDS = tuple(kind for c in COMPONENTS for kind in c.unjudged_kinds)
#: The kinds whose objects are KMM Modules, or have one of the same name made for them.
MODULE_OWNERS = tuple(c.driver_kind for c in COMPONENTS if c.driver_kind and c.loads_through_kmm)
NIC_RESOURCE_PREFIXES = tuple(prefix for c in COMPONENTS for prefix in c.nic_resource_prefixes)


UPGRADE_TAINTS = tuple(c.rollout.taint for c in COMPONENTS if c.rollout.taint)


def read_stack(desired: Desired) -> Stack:
    return Stack(desired, COMPONENTS)
