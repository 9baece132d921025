"""The table of known causes. A rule explains a broken link, and changes no state."""

from gitops.judge.causes import (
    amd,
    devices,
    dra,
    images,
    kubevirt,
    labels,
    networks,
    nvidia,
    operators,
    pods,
    rdma,
    sriov,
)
from gitops.judge.causes.nvidia import vgpu

#: In the order in which they are asked: what a pod says of itself, what a component knows, and
#: last what may be behind any link.
_TABLES = (
    *(operators.first, pods.rule, dra.rule, vgpu.rule),
    *(nvidia.rule, amd.rule, images.rule, rdma.rule, sriov.rule, kubevirt.rule),
    *(networks.rule, devices.rule, labels.rule, operators.rule),
)
CAUSES = {rule.code: rule for table in _TABLES for rule in table.rules}
