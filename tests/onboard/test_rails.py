"""`init` writes the rails that a cluster shows, and `import` reads them back."""

import yaml

from tests.onboard.test_init import features, init_from, worker
from tests.onboard.test_round_trip import import_rendered
from tests.plan.test_spec_fields import SPECS
from tests.support.objects import make

CARDS = ("0302:10de:2901", "0200:15b3:1021")


def port(bus, model="1021", speed=400_000, **fields):
    known = {"vendor": "15b3", "deviceID": model, "linkSpeed": f"{speed} Mb/s", "totalvfs": 16}
    return {"pciAddress": f"0000:{bus}:00.0", "name": f"p{bus}"} | known | fields


def node_with(name, *ports, spec=None, labels=None):
    fields = {"spec": spec or {}, "status": {"interfaces": list(ports)}}
    state = make("sriovnetwork.openshift.io/v1", "SriovNetworkNodeState", name, "sriov", **fields)
    return worker(name, labels), features(name, *CARDS), state


def first_group(tmp_path, *objects):
    spec, text = init_from(tmp_path, *objects)
    return next(iter(spec["nodeGroups"].values())), text


def test_the_fastest_like_ports_are_the_rails(tmp_path):
    slower = [port(bus, "a2dc", 200_000) for bus in ("01", "02", "03")]
    rails = [port("40", linkType="IB", mtu=4092, totalvfs=4), port("18", linkType="IB")]
    ports = (*slower, *rails, port("05", vendor="8086"))
    group, text = first_group(tmp_path, *node_with("a", *ports), *node_with("b", *ports[:4]))
    assert group["rdma"]["sriov"] == {
        "rail0": {"pciAddresses": ["0000:18:00.0"], "vfs": 8, "linkType": "ib"},
        "rail1": {"pciAddresses": ["0000:40:00.0"], "vfs": 4, "linkType": "ib", "mtu": 4092},
    }
    assert "Not every node shows these rails" in text


def test_rails_with_no_link_yet_do_not_lose_to_the_ports_in_use(tmp_path):
    in_use = [port(bus, "101d", 100_000) for bus in ("01", "02")]
    uncabled = [port(bus, speed=-1) for bus in ("18", "40", "4f")]
    rails = first_group(tmp_path, *node_with("a", *in_use, *uncabled))[0]["rdma"]["sriov"]
    assert [rail["pciAddresses"] for rail in rails.values()] == [
        [p["pciAddress"]] for p in uncabled
    ]


def test_rails_that_run_keep_their_name_count_and_mode(tmp_path):
    order = {"pciAddress": "0000:18:00.0", "numVfs": 2, "vfGroups": [{"resourceName": "roce"}]}
    spec = {"interfaces": [order], "system": {"rdmaMode": "exclusive"}}
    group, text = first_group(tmp_path, *node_with("a", port("18"), port("40"), spec=spec))
    rail = {"pciAddresses": ["0000:18:00.0"], "vfs": 2}
    assert group["rdma"] == {"mode": "exclusive", "sriov": {"roce": rail}}
    assert "take these ports already" in text


def test_a_lone_port_may_be_the_nodes_own_and_is_no_rail(tmp_path):
    arm = {"kubernetes.io/arch": "arm64"}
    group, text = first_group(tmp_path, *node_with("a", port("18"), labels=arm))
    assert "rdma" not in group and "Mellanox NICs" in text
    assert group["cpu"] == "arm"


def test_with_no_node_state_nfd_names_the_rails(tmp_path):
    seen = features("a", *CARDS)
    speeds = {"eno1": "25000", "eno2": "25000", "ens1": "400000", "ens2": "400000"}
    ports = [
        {"attributes": {"name": n, "speed": s, "sriov_totalvfs": "8"}} for n, s in speeds.items()
    ]
    seen["spec"]["features"]["instances"]["network.device"] = {"elements": ports}
    rails = first_group(tmp_path, worker("a"), seen)[0]["rdma"]["sriov"]
    assert [rail["interfaces"] for rail in rails.values()] == [["ens1"], ["ens2"]]


def test_every_field_of_a_training_cluster_is_imported(tmp_path):
    body = {key: SPECS["training"][key] for key in ("defaults", "nodeGroups", "networks")}
    imported = import_rendered(tmp_path, yaml.safe_dump(body))
    assert imported.files("patches") == imported.files("resources") == {}
    group, original = imported.spec["nodeGroups"]["grace"], body["nodeGroups"]["grace"]
    assert [group[key] for key in ("cpu", "host", "rdma")] == [
        original[key] for key in ("cpu", "host", "rdma")
    ]
    assert imported.spec["networks"] == body["networks"]
