import json

from gitops.catalog.marks import RDMA_LABEL
from tests.support.rendering import Rendered, groups

POLICY = "NicClusterPolicy/nic-cluster-policy"


def test_shared_devices_alone_load_no_driver():
    rendered = Rendered(
        groups(
            a="rdma: {shared: {ib: {interfaces: [ib0]}}}",
            b="rdma: {shared: {ib: {interfaces: [ib1]}}}",
        )
    )
    assert "ofedDriver" not in rendered.spec(POLICY)
    assert rendered.plugin_config("rdmaSharedDevicePlugin")["configList"] == [
        {"resourceName": "ib", "rdmaHcaMax": 63, "selectors": {"ifNames": ["ib0", "ib1"]}}
    ]
    assert rendered.expected("a")["resources"] == {"rdma/ib": 63}


def test_doca_env_lies_over_the_defaults():
    rendered = Rendered(groups(a="rdma: {driver: {env: {UNLOAD_STORAGE_MODULES: false}}}"))
    env = {entry["name"]: entry["value"] for entry in rendered.spec(POLICY)["ofedDriver"]["env"]}
    assert (env["UNLOAD_STORAGE_MODULES"], env["CREATE_IFNAMES_UDEV"]) == ("false", "true")


def test_listing_another_group_restarts_no_driver():
    one = Rendered(groups(a="rdma: {driver: {}}"))
    two = Rendered(groups(a="rdma: {driver: {}}", b="rdma: {driver: {}}"))
    assert one[POLICY] == two[POLICY]


def test_vfs_are_counted_over_interfaces_and_ranges():
    rendered = Rendered(groups(a="rdma: {sriov: {RoCE_0: {interfaces: [e0, e1#2-3], vfs: 8}}}"))
    assert rendered.expected("a")["resources"] == {"openshift.io/RoCE_0": 10}
    assert rendered.spec("SriovNetworkNodePolicy/a-roce-0") == {
        "resourceName": "RoCE_0",
        "nodeSelector": {"gpu-gitops/group": "a"},
        "nicSelector": {"pfNames": ["e0", "e1#2-3"]},
        "numVfs": 8,
        "deviceType": "netdevice",
        "isRdma": True,
    }
    assert "configDaemonNodeSelector" not in rendered.spec("SriovOperatorConfig/default")


def test_a_single_node_is_never_drained():
    body = groups(a="rdma: {driver: {}, sriov: {r: {interfaces: [e0], vfs: 2}}}")
    rendered = Rendered(body, "{version: 4.20, topology: single-node}")
    assert rendered.spec("SriovOperatorConfig/default")["disableDrain"] is True
    assert rendered.spec(POLICY)["ofedDriver"]["upgradePolicy"]["drain"]["enable"] is False


def test_ipoib_with_nv_ipam_brings_both_components_and_a_pool():
    rendered = Rendered("""
        networks:
          ib: {type: ipoib, interface: ib0, ipam: nv-ipam, range: 10.0.0.0/24,
               exclude: [10.0.0.0/30]}
        objects: {IPPool/ib: {name: fabric}}
    """)
    assert rendered.spec(POLICY).keys() == {"secondaryNetwork", "nvIpam"}
    assert json.loads(rendered.spec("IPoIBNetwork/ib")["ipam"])["poolName"] == "fabric"
    assert rendered.spec("IPPool/ib")["exclusions"] == [
        {"startIP": "10.0.0.0", "endIP": "10.0.0.3"}
    ]


RAIL = "tolerateTaints: [rail], rdma: {sriov: {rail: {interfaces: [e1], vfs: 2, vendor: 8086}}}"
ON_NV_IPAM = "networks: {n: {type: sriov, resource: rail, range: 10.0.0.0/24, ipam: nv-ipam}}"


def test_nv_ipam_runs_on_a_group_that_has_nothing_else_of_its_operator():
    beside = groups(a="rdma: {shared: {ib: {interfaces: [ib0]}}}", b=RAIL)
    rendered = Rendered(beside + ON_NV_IPAM)
    assert rendered.expected("b")["labels"][RDMA_LABEL] == "true"
    assert RDMA_LABEL in str(rendered.spec(POLICY)["nodeAffinity"])
    assert rendered.spec(POLICY)["tolerations"] == [{"key": "rail", "operator": "Exists"}]

    alone = Rendered(groups(b=RAIL) + ON_NV_IPAM).spec(POLICY)
    assert alone.keys() == {"tolerations", "nvIpam"}
    assert alone["tolerations"] == [{"key": "rail", "operator": "Exists"}]


def test_nv_ipam_moves_no_doca_driver_and_the_group_without_it_is_warned_of():
    body = groups(a="rdma: {driver: {}}", b=RAIL)
    rendered = Rendered(body + ON_NV_IPAM)
    policy = rendered.spec(POLICY)
    assert policy == Rendered(body).spec(POLICY) | {"nvIpam": policy["nvIpam"]}
    assert "b.rdma: gets no NV-IPAM pod" in rendered.warnings


def test_a_host_device_network_names_the_plugins_resource():
    body = groups(a="rdma: {hostDevice: {nic: {interfaces: [e0, e1]}}}")
    rendered = Rendered(body + "networks: {n: {type: host-device, resource: nic}}")
    (entry,) = rendered.plugin_config("sriovDevicePlugin")["resourceList"]
    assert entry["resourceName"] == rendered.spec("HostDeviceNetwork/n")["resourceName"] == "nic"
    assert rendered.expected("a")["resources"] == {"nvidia.com/nic": 2}
