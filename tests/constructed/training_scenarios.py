"""Tuned hosts, the RDMA mode, and AMD's NICs."""

import json

from tests.constructed import changes as c
from tests.constructed.clusters import SRIOV
from tests.constructed.parts import FEATURE, ROLE, host_spec
from tests.constructed.table import BOTH, NONE, On
from tests.constructed.training_clusters import PAGES, POOL_LABEL, ROUTES, attachment, kubelet_file
from tests.constructed.world import JUST_NOW, manifest

host, rails, nics = On("tuned_host"), On("exclusive_rdma"), On("amd_nics")
KUBELET, MADE = ("KubeletConfig", ""), ("MachineConfig", "generated-kubelet")
STATE, MODE = ("SriovNetworkNodeState", "gpu-1"), ("SriovNetworkPoolConfig", "gpu")
DEFINITION, CONFIG = ("NetworkAttachmentDefinition", "", "spec.config"), ("NetworkConfig", "")
WORKER_LABEL = "pools.operator.machineconfiguration.openshift.io/worker"
RIVAL = manifest(
    "MachineConfig", "99-gpu-generated-kubelet-1", labels={ROLE: "gpu"}, spec=kubelet_file("other")
)


def _profile(count):
    spec = {"nodeSelector": {"node-role.kubernetes.io/gpu": ""}}
    spec["hugepages"] = {"defaultHugepagesSize": "2M", "pages": [{"count": count, "node": 0}] * 2}
    return lambda world: world.sync(manifest("PerformanceProfile", "gpu", spec=spec))


def _of_the_workers(world):
    selector = {"matchLabels": dict.fromkeys(POOL_LABEL) | {WORKER_LABEL: ""}}
    world.commit(*KUBELET, "spec.machineConfigPoolSelector", selector)
    world.set(*MADE, "metadata.labels", {ROLE: "worker"})


def _small_pages(world):
    for node in BOTH:
        world.advertise("hugepages-2Mi", "2Gi", node=node)


HOSTS = [
    host.fault(
        "The kernel found memory for fewer huge pages",
        "HugePagesWrong",
        c.advertise("hugepages-1Gi", "63Gi"),
        says="63 pages, 64 expected",
    ),
    host.fault(
        "The node has more huge pages than Git",
        "HugePagesWrong",
        c.advertise("hugepages-1Gi", "1Ti"),
        says="1024 pages",
    ),
    host.fine("Both nodes have a profile's huge pages", _profile(512), _small_pages),
    host.fault(
        "A profile's huge pages are not all there",
        "HugePagesWrong",
        _profile(513),
        _small_pages,
        nodes=BOTH,
        says="hugepages-2Mi: 1024 pages, 1026 expected",
    ),
    host.fault(
        "The node booted before its KubeletConfig came",
        "ConfigQueued",
        c.booted(host_spec(PAGES)),
        says="lacks KubeletConfig gpu",
    ),
    host.fault(
        "The node booted before the KubeletConfig that its pool inherits",
        "ConfigQueued",
        _of_the_workers,
        c.booted(host_spec(PAGES)),
    ),
    host.fine(
        "A pool has kubelet settings of its own, in place of the worker's from Git",
        _of_the_workers,
        c.store(RIVAL),
        c.put("MachineConfig", "rendered-gpu-1", "spec", kubelet_file("other", PAGES)),
    ),
    host.fault(
        "An edit of the KubeletConfig is not synced",
        "NotApplied",
        c.edit_git(*KUBELET, "spec.kubeletConfig.cpuManagerPolicy", "none"),
        nodes=BOTH,
    ),
    host.wait(
        "The KubeletConfig says Success of its previous generation",
        "NotReconciled",
        c.put(*KUBELET, "metadata.generation", 2),
        c.touch(*KUBELET),
        nodes=BOTH,
    ),
    host.fault(
        "The KubeletConfig succeeded once, and now fails",
        "Rejected",
        c.status(*KUBELET, Success=True, Failure=(False, "", "could not find any pool")),
        nodes=BOTH,
        says="could not find any pool",
    ),
    host.fault(
        "The KubeletConfig has no MachineConfig", "NotReconciled", c.delete(*MADE), nodes=BOTH
    ),
    host.wait(
        "The pool has not yet rendered the kubelet's new settings",
        "ConfigNotRendered",
        c.put(*MADE, "spec", kubelet_file("new")),
        c.touch(*MADE),
        nodes=BOTH,
    ),
    host.fault(
        "A later KubeletConfig replaces Git's",
        "ConfigOverridden",
        c.store(RIVAL),
        c.put("MachineConfig", "rendered-gpu-1", "spec", kubelet_file("other", PAGES)),
        nodes=BOTH,
        says="99-gpu-generated-kubelet-1",
    ),
    host.fault(
        "The node has left a pool that has only a KubeletConfig",
        "WrongPool",
        c.forget("MachineConfig"),
        c.label("node-role.kubernetes.io/gpu", None),
        says="misses KubeletConfig gpu",
    ),
    host.unknown(
        "KubeletConfigs cannot be read", "EvidenceUnread", c.unread("KubeletConfig"), nodes=BOTH
    ),
]

WITHOUT_IOMMU = host_spec((), {"/etc/modprobe.d/vfio.conf": "options vfio-pci ids=10de:1eb8\n"})
HOSTS += [
    On("vfio_passthrough").fault(
        "With no IOMMU argument, an Arm host passes cards through and an x86 host does not",
        "HostSettingWrong",
        c.host_everywhere(WITHOUT_IOMMU),
        c.label("kubernetes.io/arch", "arm64", node="gpu-0"),
        says="IOMMU",
    )
]


def _port_speed(speed, link_type="ETH"):
    def change(world):
        world.commit("SriovNetworkNodePolicy", "", "spec.isRdma", True)
        world.get(*STATE)["status"]["interfaces"][0] |= {"linkSpeed": speed, "linkType": link_type}

    return change


def _ordered_range(span):
    def change(world):
        world.group["resources"] = {}
        world.get(*STATE)["spec"]["interfaces"][0]["vfGroups"][0]["vfRange"] = span

    return change


def _ordered_with_rdma(is_on):
    def change(world):
        world.commit("SriovNetworkNodePolicy", "", "spec.isRdma", True)
        group = world.get(*STATE)["spec"]["interfaces"][0]["vfGroups"][0]
        group |= {"policyName": "roce", "isRdma": is_on}

    return change


def _attached_with(stated, made):
    def change(world):
        ipam = {"routes": ROUTES} | stated.get("ipam", {})
        world.commit("SriovNetwork", "", "spec", stated | {"ipam": json.dumps(ipam)})
        plugin = {"type": "sriov"} | made | {"ipam": {"routes": ROUTES} | made.get("ipam", {})}
        world.set(*DEFINITION, json.dumps({"plugins": [plugin, {"type": "rdma"}]}))

    return change


RAILS = [
    rails.fault("A rail's cable is out", "LinkDown", _port_speed("-1 Mb/s"), says="eno5"),
    rails.fine("A rail has its link", _port_speed("400000 Mb/s")),
    rails.fine("IPoIB has no carrier", _port_speed("-1 Mb/s", "IB")),
    rails.fault(
        "The plugin finds fewer VFs than were made, and no count is stated",
        "CountMismatch",
        _ordered_range("0-7"),
        c.advertise("openshift.io/roce", 7),
        says="7 allocatable, 8 expected",
    ),
    rails.fine("The plugin finds each VF, and no count is stated", _ordered_range("0-7")),
    rails.fault(
        "The attachment definition has the previous range",
        "AttachmentMissing",
        _attached_with({"ipam": {"range": "10.0.1.0/24"}}, {"ipam": {"range": "10.0.0.0/24"}}),
        nodes=BOTH,
        says="ipam.range",
    ),
    rails.fault(
        "The attachment definition has the previous VLAN",
        "AttachmentMissing",
        _attached_with({"vlan": 100}, {"vlan": 0}),
        nodes=BOTH,
        says="vlan",
    ),
    rails.fault(
        "The attachment definition was emptied",
        "AttachmentMissing",
        c.put(*DEFINITION, ""),
        nodes=BOTH,
        says="is empty",
    ),
    rails.fault("The node's order lacks Git's isRdma", "SriovSyncing", _ordered_with_rdma(False)),
    rails.fine("The node's order has Git's isRdma", _ordered_with_rdma(True)),
    rails.fine("The attachment definition has Git's VLAN", _attached_with(*[{"vlan": 100}] * 2)),
    rails.fault(
        "The node state says Succeeded, and the RDMA devices are shared",
        "RdmaModeWrong",
        c.put(*STATE, "status.system.rdmaMode", "shared"),
        says="is shared, exclusive expected",
    ),
    rails.wait(
        "The operator has not yet ordered the RDMA mode",
        "SriovSyncing",
        c.put(*STATE, "spec.system", None),
        c.touch(*MODE),
    ),
    rails.fault(
        "The RDMA mode has left Git, and the nodes keep it",
        "SriovSyncing",
        c.forget(MODE[0]),
        c.delete(*MODE),
        nodes=BOTH,
        says="the default expected",
    ),
    rails.fine("Another team's pool config sets the RDMA mode", c.forget(MODE[0])),
    rails.fault("The pool config is not synced", "NotApplied", c.delete(*MODE), nodes=BOTH),
    rails.fault(
        "Another team's pool config selects the nodes too",
        "SelectorConflict",
        c.store(manifest(MODE[0], "all", SRIOV, spec={}), at=JUST_NOW),
        nodes=BOTH,
    ),
    rails.fault(
        "The attachment definition lacks the rdma plugin",
        "AttachmentMissing",
        c.put(*DEFINITION, attachment(ROUTES)),
        nodes=BOTH,
        says="lacks the rdma plugin",
    ),
    rails.fault(
        "The attachment definition has the previous routes",
        "AttachmentMissing",
        c.put(*DEFINITION, attachment([], "rdma")),
        nodes=BOTH,
        says="other routes",
    ),
]

AMD_NICS = [
    nics.fault(
        "One of AMD's NICs is unhealthy",
        "CountMismatch",
        c.advertise("amd.com/nic", 7, 8),
        says="amd.com/nic: 7 allocatable, 8 expected",
    ),
    nics.fault("AMD's NIC plugin advertises none", "NotAdvertised", c.advertise("amd.com/nic", 0)),
    nics.fault(
        "AMD's NIC plugin crashes",
        "PodCrashing",
        c.failing("nics-device-plugin", "CrashLoopBackOff"),
    ),
    nics.fault("AMD's CNI plugins are gone", "PodMissing", c.delete("Pod", "cni-plugins-gpu-1")),
    nics.fault("NFD no longer sees AMD's NICs", "LabelMissing", c.label(f"{FEATURE}amd-nic", None)),
    nics.fault(
        "ionic was loaded in an earlier boot",
        "ModuleNotLoaded",
        c.loaded({"bootId": "boot-1"}, "status"),
    ),
    nics.fault(
        "The nodes run the previous ionic",
        "ModuleNotLoaded",
        c.commit(*CONFIG, "spec.driver.version", "1.117.6"),
        nodes=BOTH,
        says="Git has 1.117.6",
    ),
    nics.fault(
        "The host's own ionic has no RDMA",
        "ModuleNotInKernel",
        c.commit(*CONFIG, "spec.driver.enable", False),
        c.kernel_modules(ionic_rdma=False),
    ),
    nics.fault(
        "The operator refuses the NetworkConfig",
        "Rejected",
        c.status(*CONFIG, Error=(True, "ValidationError", "no such secret")),
        nodes=BOTH,
        says="no such secret",
    ),
    nics.fault(
        "The NetworkConfig selects no node",
        "NoNodesSelected",
        c.commit(*CONFIG, "spec.selector", {"example.com/nics": "typo"}),
        nodes=NONE,
    ),
]
