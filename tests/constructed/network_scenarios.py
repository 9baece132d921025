"""RDMA and SR-IOV."""

from tests.constructed import changes as c
from tests.constructed.clusters import shared_config
from tests.constructed.parts import FEATURE
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.world import JUST_NOW, LONG_AGO, merge

on, vfs = On("nvidia_rdma"), On("sriov")
NICS, STATE = ("NicClusterPolicy", ""), ("SriovNetworkNodeState", "gpu-1")
DRAINING = {"sriovnetwork.openshift.io/current-state": "Draining"}


def _port(**patch):
    return lambda world: merge(world.get(*STATE)["status"]["interfaces"][0], patch)


RDMA = [
    on.fault(
        "A node whose GPUs are not judged has an empty RDMA resource",
        "RdmaResourceEmpty",
        c.commit("ClusterPolicy", "", "spec.sandboxWorkloads.enabled", True),
        c.commit("ClusterPolicy", "", "spec.sandboxWorkloads.mode", "kata"),
        c.label("nvidia.com/gpu.workload.config", "vm-vgpu"),
        c.advertise("rdma/eth", 0),
    ),
    on.fault(
        "NFD does not see the NIC", "LabelMissing", c.label(f"{FEATURE}pci-15b3.present", None)
    ),
    on.fault(
        "The wait label says false with no DOCA pod", "PodMissing", c.delete("Pod", "mofed-gpu-1")
    ),
    on.fault(
        "The node runs the previous DOCA driver",
        "DriverOutdated",
        c.commit(*NICS, "spec.ofedDriver.version", "25.07"),
        c.new_revision("mofed", "nvcr.io/doca-driver:25.07-rhcos"),
    ),
    on.fault(
        "The DOCA driver has cut the node off",
        "NodeNotReady",
        c.status("Node", "gpu-1", Ready="Unknown"),
        c.unready("mofed"),
        says="mofed-gpu-1",
    ),
    on.fault(
        "The network operator ignores the policy",
        "Rejected",
        c.put(*NICS, "status.state", "ignore"),
        nodes=BOTH,
    ),
    on.fault(
        "The RDMA plugin crashes", "PodCrashing", c.failing("rdma-shared-dp-ds", "CrashLoopBackOff")
    ),
    on.fault(
        "One of two RDMA resources is 0 while every pod runs",
        "RdmaResourceEmpty",
        c.advertise("rdma/eth", 0),
        says="logs rdma-shared-dp-ds-gpu-1",
    ),
    on.fault(
        "The plugin serves other ports than Git names",
        "NotApplied",
        c.put(*NICS, "spec.rdmaSharedDevicePlugin.config", shared_config("eno2")),
        nodes=BOTH,
    ),
    on.fault(
        "The network has no attachment definition",
        "AttachmentMissing",
        c.delete("NetworkAttachmentDefinition"),
        nodes=BOTH,
    ),
    on.fault(
        "The IP pool has no block for the node",
        "NoAddresses",
        c.put("IPPool", "", "status.allocations", [{"nodeName": "gpu-0"}]),
    ),
    on.fault("NV-IPAM's agent is down", "PodNotReady", c.unready("nv-ipam-node")),
    on.wait(
        "The DOCA driver is up, and the wait label has yet to follow",
        "LabelMissing",
        c.label("network.nvidia.com/operator.mofed.wait", "true"),
        c.status("Pod", "mofed-gpu-1", JUST_NOW, Ready=True),
    ),
    on.fault(
        "The policy says ready, and one of its parts does not",
        "PolicyNotReady",
        c.put(*NICS, "status.appliedStates", [{"name": "state-OFED", "state": "notReady"}]),
        nodes=NONE,
        says="state-OFED",
    ),
    on.fault(
        "A new network says ready, and its definition is empty",
        "AttachmentMissing",
        c.made("MacvlanNetwork"),
        c.put("NetworkAttachmentDefinition", "", "spec.config", ""),
        nodes=BOTH,
    ),
]

SRIOV = [
    vfs.wait(
        "The daemon makes the functions again after a reboot",
        "SriovSyncing",
        c.rebooted(JUST_NOW),
        c.put(*STATE, "status.syncStatus", "InProgress"),
        c.put(*STATE, "metadata.annotations", DRAINING),
    ),
    vfs.fault(
        "The daemon has left, and the node state lingers",
        "PodMissing",
        c.delete("Pod", "sriov-network-config-daemon-gpu-1"),
    ),
    vfs.fault(
        "The policy does not select the node", "LabelMissing", c.label("example.com/sriov", None)
    ),
    vfs.fault(
        "The node has no such port",
        "NicNotFound",
        _port(name="eno6"),
        says="eno6",
        cause="NicSelectorMisses",
    ),
    vfs.fault("SR-IOV is off in firmware", "SriovOffInFirmware", _port(totalvfs=None, numVfs=None)),
    vfs.fault(
        "Succeeded, with an empty spec", "SriovSyncing", c.put(*STATE, "spec.interfaces", None)
    ),
    vfs.wait(
        "Succeeded predates the last edit",
        "SriovSyncing",
        c.commit("SriovNetworkNodePolicy", "", "spec.numVfs", 16),
        c.touch("SriovNetworkNodePolicy"),
        nodes=BOTH,
    ),
    vfs.fault(
        "Succeeded, with too few virtual functions",
        "VfCountWrong",
        _port(numVfs=4),
        says="4 VFs, 8 expected",
    ),
    vfs.fault("Succeeded, with another MTU", "VfCountWrong", _port(mtu=1500)),
    vfs.fault(
        "The set-up failed",
        "SriovSyncFailed",
        c.put(
            *STATE, "status", {"syncStatus": "Failed", "lastSyncError": "cannot allocate memory"}
        ),
        says="cannot allocate",
        cause="NoRoomForVfs",
    ),
    vfs.wait(
        "The operator drains the node",
        "OperatorAtWork",
        c.put(*STATE, "metadata.annotations", DRAINING),
        c.cordon(JUST_NOW),
    ),
    vfs.fault("The plugin is not Ready", "PodNotReady", c.unready("sriov-device-plugin")),
    vfs.fault(
        "The attachment definition names another resource",
        "AttachmentMissing",
        c.put(
            "NetworkAttachmentDefinition",
            "",
            "metadata.annotations",
            {"k8s.v1.cni.cncf.io/resourceName": "openshift.io/old"},
        ),
        nodes=BOTH,
    ),
    vfs.wait(
        "The daemon has not yet seen its new order",
        "VfCountWrong",
        _port(numVfs=4),
        c.put(
            *STATE,
            "metadata.managedFields",
            [{"time": JUST_NOW}, {"time": LONG_AGO, "subresource": "status"}],
        ),
    ),
    vfs.fault(
        "The port has another link type",
        "VfCountWrong",
        c.commit("SriovNetworkNodePolicy", "", "spec.linkType", "ib"),
        _port(linkType="ETH"),
    ),
    vfs.fault(
        "The virtual functions are ordered for another driver",
        "SriovSyncing",
        lambda w: w.get(*STATE)["spec"]["interfaces"][0]["vfGroups"][0].update(
            deviceType="vfio-pci"
        ),
    ),
    vfs.fault(
        "The set-up failed before any port was reported",
        "SriovSyncFailed",
        c.put(*STATE, "status", {"syncStatus": "Failed", "interfaces": None}),
    ),
]
