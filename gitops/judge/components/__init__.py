"""The links that each part of the GPU stack adds to a node's chain."""

from gitops.judge.components.amd import AmdChecks
from gitops.judge.components.amd_nics import AmdNicChecks
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.kmm import KmmChecks
from gitops.judge.components.kubevirt import KubeVirtChecks
from gitops.judge.components.node_pods import NodePodChecks
from gitops.judge.components.nvidia import NvidiaChecks
from gitops.judge.components.own_plugins import OwnPluginChecks
from gitops.judge.components.rdma import RdmaChecks
from gitops.judge.components.sriov import SriovChecks
from gitops.stack.known_components import COMPONENTS

#: Each sees the tracks of those before it. The chain then puts them in the order of their roles.
CHECKS: tuple[ComponentChecks, ...] = (
    KmmChecks(),
    AmdChecks(),
    NvidiaChecks(),
    *(NodePodChecks(component) for component in COMPONENTS if component.is_judged_by_its_pods),
    RdmaChecks(),
    SriovChecks(),
    AmdNicChecks(),
    OwnPluginChecks(),
    KubeVirtChecks(),
)
