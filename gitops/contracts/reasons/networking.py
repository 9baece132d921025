"""Reasons about SR-IOV and secondary networks."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import blind_spot, failure, symptom, wait

_NODE_STATE = "oc -n {namespace} get sriovnetworknodestate {node} -o yaml"

NIC_NOT_FOUND = symptom(
    "NicNotFound", "The node reports no port that the SR-IOV policy selects.", _NODE_STATE
)
SRIOV_OFF_IN_FIRMWARE = failure(
    "SriovOffInFirmware",
    "The port reports no possible virtual functions.",
    "Enable SR-IOV in the server's BIOS and in the NIC's firmware",
)
SRIOV_SYNCING = wait(
    "SriovSyncing",
    "The SR-IOV operator has not yet applied the policy to the node. Succeeded may predate it.",
    _NODE_STATE,
    Step.REBOOT,
    "the policy's last change, the node becoming Ready, or the last node to come back configured",
)
SRIOV_SYNC_FAILED = failure("SriovSyncFailed", "The node's SR-IOV set-up failed.", _NODE_STATE)
VF_COUNT_WRONG = wait(
    "VfCountWrong",
    "The node state says Succeeded, and the port has another VF count, MTU or link type.",
    _NODE_STATE,
    Step.SETTLE,
    "the node's last order, if its daemon has not reported since",
)
LINK_DOWN = wait(
    "LinkDown",
    "The node state gives a RoCE port no speed, so it has no link. Its VFs are still advertised.",
    "Check the port's cable and its switch: oc debug node/{node} -- chroot /host ip link",
    Step.SETTLE,
    "the node becoming Ready",
)
RDMA_MODE_WRONG = wait(
    "RdmaModeWrong",
    "The node state says Succeeded, and the kernel's RDMA devices are in the other mode.",
    _NODE_STATE,
    Step.SETTLE,
    "the node's last order, if its daemon has not reported since",
)
ATTACHMENT_MISSING = wait(
    "AttachmentMissing",
    "The network has no attachment definition, or one that is not as the network asks.",
    "oc -n {namespace} get network-attachment-definitions -o yaml",
    Step.SETTLE,
    "the network's last change",
)
NO_ADDRESSES = wait(
    "NoAddresses",
    "The network's IP pool has given this node no block. The pool may be used up.",
    "oc get ippools.nv-ipam.nvidia.com --all-namespaces -o yaml",
    Step.SETTLE,
    "the pool's last change, or the node becoming Ready",
)
LINK_STATE = blind_spot(
    "LinkState",
    "Addresses and the fabric are not in the API, nor is the link of any port but an SR-IOV one "
    "for RoCE. One that is down is still advertised, and one port is enough for a shared resource.",
    "Run ibdev2netdev on the node, and a bandwidth test between two pods",
)
DMA_BUF = blind_spot(
    "DmaBuf",
    "GPUDirect RDMA through DMA-BUF leaves no evidence in the API.",
    "Run a bandwidth test with CUDA memory",
)
